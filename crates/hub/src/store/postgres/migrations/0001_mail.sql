-- The same tables as SQLite's migration of this number, whose comments explain them. Text is
-- compared by its bytes, as it is there, whatever the server's locale.

CREATE TABLE format (version BIGINT NOT NULL);
INSERT INTO format VALUES (0);

CREATE TABLE owners (
    id         BIGINT PRIMARY KEY,
    name       TEXT COLLATE "C" NOT NULL UNIQUE,
    created_at BIGINT NOT NULL
);

CREATE TABLE devices (
    id         BIGINT PRIMARY KEY,
    owner_id   BIGINT NOT NULL REFERENCES owners,
    created_at BIGINT NOT NULL
);

CREATE TABLE teams (
    id         BIGINT PRIMARY KEY,
    owner_id   BIGINT NOT NULL REFERENCES owners,
    name       TEXT COLLATE "C" NOT NULL,
    name_key   TEXT COLLATE "C" NOT NULL,
    device_id  BIGINT REFERENCES devices,
    root       TEXT COLLATE "C",
    last_seq   BIGINT NOT NULL DEFAULT 0,
    index_seq  BIGINT NOT NULL DEFAULT 0,
    created_at BIGINT NOT NULL,
    UNIQUE (owner_id, name_key),
    UNIQUE (owner_id, device_id, root)
);

CREATE TABLE agents (
    id            BIGINT PRIMARY KEY,
    owner_id      BIGINT NOT NULL REFERENCES owners,
    kind          TEXT COLLATE "C" NOT NULL,
    team_id       BIGINT REFERENCES teams,
    client        TEXT COLLATE "C",
    successor_id  BIGINT REFERENCES agents,
    unread        BIGINT NOT NULL DEFAULT 0,
    last_position BIGINT NOT NULL DEFAULT 0,
    hops          BIGINT NOT NULL DEFAULT 0,
    guard         TEXT COLLATE "C",
    guarded_at    BIGINT,
    muted         BIGINT NOT NULL DEFAULT 0,
    created_at    BIGINT NOT NULL
);
CREATE UNIQUE INDEX agents_of_owner ON agents (owner_id, kind) WHERE kind <> 'agent';
CREATE INDEX agents_guarded ON agents (id) WHERE guard IS NOT NULL;

CREATE TABLE members (
    team_id  BIGINT NOT NULL REFERENCES teams,
    agent_id BIGINT NOT NULL REFERENCES agents,
    name     TEXT COLLATE "C" NOT NULL,
    name_key TEXT COLLATE "C" NOT NULL,
    naming   TEXT COLLATE "C" NOT NULL,
    role     TEXT COLLATE "C",
    remark   TEXT COLLATE "C",
    PRIMARY KEY (team_id, agent_id),
    UNIQUE (team_id, name_key)
);
CREATE INDEX members_listed ON members (team_id, name_key) WHERE naming <> 'retired';
CREATE INDEX members_by_name ON members (name_key);

CREATE TABLE tokens (
    hash       BYTEA PRIMARY KEY,
    owner_id   BIGINT NOT NULL REFERENCES owners,
    agent_id   BIGINT REFERENCES agents,
    team_id    BIGINT REFERENCES teams,
    created_at BIGINT NOT NULL
);

CREATE TABLE mcp_bindings (
    hash       BYTEA PRIMARY KEY,
    agent_id   BIGINT REFERENCES agents,
    via        BYTEA,
    held_until BIGINT NOT NULL
);
CREATE INDEX mcp_bindings_by_age ON mcp_bindings (held_until);
CREATE INDEX mcp_bindings_of_agent ON mcp_bindings (agent_id) WHERE agent_id IS NOT NULL;

CREATE TABLE mcp_cancellations (
    hash         BYTEA PRIMARY KEY,
    cancelled_at BIGINT NOT NULL
);

CREATE TABLE seats (
    agent_id       BIGINT PRIMARY KEY REFERENCES agents,
    device_id      BIGINT NOT NULL REFERENCES devices,
    key            TEXT COLLATE "C" NOT NULL,
    client         TEXT COLLATE "C" NOT NULL,
    locator        TEXT COLLATE "C" NOT NULL,
    conversation   TEXT COLLATE "C",
    cwd            TEXT COLLATE "C" NOT NULL,
    branch         TEXT COLLATE "C",
    git_commit     TEXT COLLATE "C",
    last_asked     TEXT COLLATE "C",
    state          TEXT COLLATE "C" NOT NULL,
    state_at       BIGINT NOT NULL,
    alerted        BIGINT NOT NULL,
    unrestricted   BIGINT NOT NULL,
    reports_turns  BIGINT NOT NULL,
    obstacle       TEXT COLLATE "C",
    turn           TEXT COLLATE "C",
    turn_open      BIGINT NOT NULL,
    turn_wake_id   BIGINT,
    turn_questions BIGINT NOT NULL,
    wake_id        BIGINT,
    wake_at        BIGINT NOT NULL,
    failures       BIGINT NOT NULL,
    retry_at       BIGINT NOT NULL,
    problem        TEXT COLLATE "C",
    report_id      BIGINT,
    UNIQUE (device_id, key)
);
CREATE INDEX seats_waiting ON seats (state_at) WHERE state = 'waiting' AND alerted = 0;

CREATE TABLE conversations (
    device_id    BIGINT NOT NULL REFERENCES devices,
    client       TEXT COLLATE "C" NOT NULL,
    conversation TEXT COLLATE "C" NOT NULL,
    agent_id     BIGINT NOT NULL REFERENCES agents,
    PRIMARY KEY (device_id, client, conversation)
);

CREATE TABLE messages (
    id            BIGINT PRIMARY KEY,
    owner_id      BIGINT NOT NULL REFERENCES owners,
    team_id       BIGINT NOT NULL REFERENCES teams,
    seq           BIGINT NOT NULL,
    guest_team_id BIGINT REFERENCES teams,
    guest_seq     BIGINT,
    thread_id     BIGINT NOT NULL,
    sender_id     BIGINT NOT NULL REFERENCES agents,
    address       TEXT COLLATE "C" NOT NULL,
    question      BIGINT NOT NULL,
    reply_to      BIGINT,
    implicit      BIGINT NOT NULL,
    sent_at       BIGINT NOT NULL,
    cwd           TEXT COLLATE "C",
    branch        TEXT COLLATE "C",
    git_commit    TEXT COLLATE "C",
    body          BYTEA NOT NULL,
    UNIQUE (team_id, seq)
);
CREATE INDEX messages_of_guests ON messages (guest_team_id, guest_seq) WHERE guest_team_id IS NOT NULL;
CREATE INDEX messages_in_thread ON messages (thread_id) WHERE reply_to IS NOT NULL;

-- A row for each team whose record the message stands in. See `search.rs` for what `grams` holds.
CREATE TABLE message_grams (
    message_id BIGINT NOT NULL REFERENCES messages,
    team_id    BIGINT NOT NULL,
    seq        BIGINT NOT NULL,
    grams      INTEGER[] NOT NULL,
    PRIMARY KEY (message_id, team_id)
);
-- Every search reads the whole list of entries that are pending, so that is kept short.
CREATE INDEX message_grams_held ON message_grams USING gin (grams) WITH (gin_pending_list_limit = 256);

CREATE TABLE deliveries (
    message_id  BIGINT NOT NULL REFERENCES messages,
    agent_id    BIGINT NOT NULL REFERENCES agents,
    position    BIGINT NOT NULL,
    team_id     BIGINT NOT NULL,
    sender_id   BIGINT NOT NULL,
    purpose     TEXT COLLATE "C" NOT NULL,
    stage       TEXT COLLATE "C" NOT NULL,
    may_wake    BIGINT NOT NULL,
    trusted     BIGINT NOT NULL,
    by_agent    BIGINT NOT NULL,
    for_label   BIGINT NOT NULL,
    redelivered BIGINT NOT NULL,
    hops        BIGINT NOT NULL,
    wakes       BIGINT NOT NULL,
    wake_id     BIGINT,
    carried_by  BIGINT,
    route       TEXT COLLATE "C",
    ending      TEXT COLLATE "C",
    ending_id   BIGINT,
    due_at      BIGINT,
    woken_at    BIGINT,
    read_at     BIGINT,
    done_at     BIGINT,
    PRIMARY KEY (message_id, agent_id)
);
CREATE INDEX deliveries_open ON deliveries (agent_id, stage, position) WHERE stage <> 'done';
CREATE INDEX deliveries_asked ON deliveries (sender_id) WHERE purpose = 'question' AND ending IS NULL;
CREATE INDEX deliveries_due ON deliveries (due_at) WHERE due_at IS NOT NULL;

CREATE TABLE recent_wakes (
    agent_id BIGINT NOT NULL REFERENCES agents,
    wake_id  BIGINT NOT NULL,
    at       BIGINT NOT NULL,
    PRIMARY KEY (agent_id, wake_id)
);

CREATE TABLE retry_keys (
    agent_id    BIGINT NOT NULL REFERENCES agents,
    key         TEXT COLLATE "C" NOT NULL,
    fingerprint BYTEA NOT NULL,
    result      TEXT COLLATE "C" NOT NULL,
    created_at  BIGINT NOT NULL,
    PRIMARY KEY (agent_id, key)
);
CREATE INDEX retry_keys_by_age ON retry_keys (created_at);

CREATE TABLE alerts (
    id         BIGINT PRIMARY KEY,
    owner_id   BIGINT NOT NULL REFERENCES owners,
    kind       TEXT COLLATE "C" NOT NULL,
    agent_id   BIGINT NOT NULL REFERENCES agents,
    message_id BIGINT NOT NULL,
    due_at     BIGINT NOT NULL
);
CREATE INDEX alerts_due ON alerts (owner_id, due_at);

CREATE TABLE probes (
    id      BIGINT PRIMARY KEY,
    padding BYTEA NOT NULL
);
