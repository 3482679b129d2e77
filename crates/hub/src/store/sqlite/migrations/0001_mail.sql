-- Times are milliseconds since 1970. Switches are 0 or 1. Ids are made by the hub and rise with
-- time, so rows are appended and no index takes random writes.

CREATE TABLE owners (
    id         INTEGER PRIMARY KEY,
    name       TEXT NOT NULL UNIQUE,
    created_at INTEGER NOT NULL
) STRICT;

CREATE TABLE devices (
    id         INTEGER PRIMARY KEY,
    owner_id   INTEGER NOT NULL REFERENCES owners,
    created_at INTEGER NOT NULL
) STRICT;

-- A repository's team has a device and a root. A named team has neither.
CREATE TABLE teams (
    id         INTEGER PRIMARY KEY,
    owner_id   INTEGER NOT NULL REFERENCES owners,
    name       TEXT NOT NULL,
    name_key   TEXT NOT NULL,
    device_id  INTEGER REFERENCES devices,
    root       TEXT,
    last_seq   INTEGER NOT NULL DEFAULT 0,
    -- Its record is in the search index up to here.
    index_seq  INTEGER NOT NULL DEFAULT 0,
    created_at INTEGER NOT NULL,
    UNIQUE (owner_id, name_key),
    UNIQUE (owner_id, device_id, root)
) STRICT;

-- Every owner has one agent of kind 'human' and one of kind 'crewline', which are in no team.
CREATE TABLE agents (
    id            INTEGER PRIMARY KEY,
    owner_id      INTEGER NOT NULL REFERENCES owners,
    kind          TEXT NOT NULL,
    team_id       INTEGER REFERENCES teams,
    client        TEXT,
    successor_id  INTEGER REFERENCES agents,
    unread        INTEGER NOT NULL DEFAULT 0,
    last_position INTEGER NOT NULL DEFAULT 0,
    hops          INTEGER NOT NULL DEFAULT 0,
    guard         TEXT,
    guarded_at    INTEGER,
    muted         INTEGER NOT NULL DEFAULT 0,
    created_at    INTEGER NOT NULL
) STRICT;
CREATE UNIQUE INDEX agents_of_owner ON agents (owner_id, kind) WHERE kind <> 'agent';
CREATE INDEX agents_guarded ON agents (id) WHERE guard IS NOT NULL;

CREATE TABLE members (
    team_id  INTEGER NOT NULL REFERENCES teams,
    agent_id INTEGER NOT NULL REFERENCES agents,
    name     TEXT NOT NULL,
    name_key TEXT NOT NULL,
    naming   TEXT NOT NULL,
    role     TEXT,
    remark   TEXT,
    PRIMARY KEY (team_id, agent_id),
    UNIQUE (team_id, name_key)
) STRICT, WITHOUT ROWID;
CREATE INDEX members_listed ON members (team_id, name_key) WHERE naming <> 'retired';
CREATE INDEX members_by_name ON members (name_key);

-- A token with no agent is the owner's.
CREATE TABLE tokens (
    hash       BLOB PRIMARY KEY,
    owner_id   INTEGER NOT NULL REFERENCES owners,
    agent_id   INTEGER REFERENCES agents,
    team_id    INTEGER REFERENCES teams,
    created_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- The sessions and Codex threads of MCP over HTTP. The hash covers the token too, so an id is of no
-- use with another. `via` is the session in which it was last used.
CREATE TABLE mcp_bindings (
    hash       BLOB PRIMARY KEY,
    agent_id   INTEGER REFERENCES agents,
    via        BLOB,
    held_until INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX mcp_bindings_by_age ON mcp_bindings (held_until);
CREATE INDEX mcp_bindings_of_agent ON mcp_bindings (agent_id) WHERE agent_id IS NOT NULL;

-- Calls that a client has cancelled by a notification, which can reach another hub than the call.
CREATE TABLE mcp_cancellations (
    hash         BLOB PRIMARY KEY,
    cancelled_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- A row exists only while the seat is live.
CREATE TABLE seats (
    agent_id       INTEGER PRIMARY KEY REFERENCES agents,
    device_id      INTEGER NOT NULL REFERENCES devices,
    key            TEXT NOT NULL,
    client         TEXT NOT NULL,
    locator        TEXT NOT NULL,
    conversation   TEXT,
    cwd            TEXT NOT NULL,
    branch         TEXT,
    git_commit     TEXT,
    last_asked     TEXT,
    state          TEXT NOT NULL,
    state_at       INTEGER NOT NULL,
    alerted        INTEGER NOT NULL,
    unrestricted   INTEGER NOT NULL,
    reports_turns  INTEGER NOT NULL,
    obstacle       TEXT,
    turn           TEXT,
    turn_open      INTEGER NOT NULL,
    turn_wake_id   INTEGER,
    turn_questions INTEGER NOT NULL,
    wake_id        INTEGER,
    wake_at        INTEGER NOT NULL,
    failures       INTEGER NOT NULL,
    retry_at       INTEGER NOT NULL,
    problem        TEXT,
    report_id      INTEGER,
    UNIQUE (device_id, key)
) STRICT;
CREATE INDEX seats_waiting ON seats (state_at) WHERE state = 'waiting' AND alerted = 0;

CREATE TABLE conversations (
    device_id    INTEGER NOT NULL REFERENCES devices,
    client       TEXT NOT NULL,
    conversation TEXT NOT NULL,
    agent_id     INTEGER NOT NULL REFERENCES agents,
    PRIMARY KEY (device_id, client, conversation)
) STRICT, WITHOUT ROWID;

-- The body is a blob because it may hold NUL, which PostgreSQL's text cannot. It comes last so
-- that reading the other columns never walks its overflow pages.
CREATE TABLE messages (
    id            INTEGER PRIMARY KEY,
    owner_id      INTEGER NOT NULL REFERENCES owners,
    team_id       INTEGER NOT NULL REFERENCES teams,
    seq           INTEGER NOT NULL,
    guest_team_id INTEGER REFERENCES teams,
    guest_seq     INTEGER,
    thread_id     INTEGER NOT NULL,
    sender_id     INTEGER NOT NULL REFERENCES agents,
    address       TEXT NOT NULL,
    question      INTEGER NOT NULL,
    reply_to      INTEGER,
    implicit      INTEGER NOT NULL,
    sent_at       INTEGER NOT NULL,
    cwd           TEXT,
    branch        TEXT,
    git_commit    TEXT,
    body          BLOB NOT NULL,
    UNIQUE (team_id, seq)
) STRICT;
CREATE INDEX messages_of_guests ON messages (guest_team_id, guest_seq) WHERE guest_team_id IS NOT NULL;
CREATE INDEX messages_in_thread ON messages (thread_id) WHERE reply_to IS NOT NULL;

-- By message id: which grams its body holds. It keeps no text, and only narrows a search.
CREATE VIRTUAL TABLE message_grams USING fts5 (
    grams, content = '', contentless_delete = 1, detail = none, tokenize = 'ascii'
);

CREATE TABLE deliveries (
    message_id  INTEGER NOT NULL REFERENCES messages,
    agent_id    INTEGER NOT NULL REFERENCES agents,
    position    INTEGER NOT NULL,
    team_id     INTEGER NOT NULL,
    sender_id   INTEGER NOT NULL,
    purpose     TEXT NOT NULL,
    stage       TEXT NOT NULL,
    may_wake    INTEGER NOT NULL,
    trusted     INTEGER NOT NULL,
    by_agent    INTEGER NOT NULL,
    for_label   INTEGER NOT NULL,
    redelivered INTEGER NOT NULL,
    hops        INTEGER NOT NULL,
    wakes       INTEGER NOT NULL,
    wake_id     INTEGER,
    carried_by  INTEGER,
    route       TEXT,
    ending      TEXT,
    ending_id   INTEGER,
    due_at      INTEGER,
    woken_at    INTEGER,
    read_at     INTEGER,
    done_at     INTEGER,
    PRIMARY KEY (message_id, agent_id)
) STRICT, WITHOUT ROWID;
-- Mail that is done leaves all three, so their cost does not grow with history.
CREATE INDEX deliveries_open ON deliveries (agent_id, stage, position) WHERE stage <> 'done';
CREATE INDEX deliveries_asked ON deliveries (sender_id) WHERE purpose = 'question' AND ending IS NULL;
CREATE INDEX deliveries_due ON deliveries (due_at) WHERE due_at IS NOT NULL;

-- The last hour's wakes that agents caused, for the loop guard.
CREATE TABLE recent_wakes (
    agent_id INTEGER NOT NULL REFERENCES agents,
    wake_id  INTEGER NOT NULL,
    at       INTEGER NOT NULL,
    PRIMARY KEY (agent_id, wake_id)
) STRICT, WITHOUT ROWID;

CREATE TABLE retry_keys (
    agent_id    INTEGER NOT NULL REFERENCES agents,
    key         TEXT NOT NULL,
    fingerprint BLOB NOT NULL,
    result      TEXT NOT NULL,
    created_at  INTEGER NOT NULL,
    PRIMARY KEY (agent_id, key)
) STRICT, WITHOUT ROWID;
CREATE INDEX retry_keys_by_age ON retry_keys (created_at);

-- A row exists only until a station has taken it.
CREATE TABLE alerts (
    id         INTEGER PRIMARY KEY,
    owner_id   INTEGER NOT NULL REFERENCES owners,
    kind       TEXT NOT NULL,
    agent_id   INTEGER NOT NULL REFERENCES agents,
    message_id INTEGER NOT NULL,
    due_at     INTEGER NOT NULL
) STRICT;
CREATE INDEX alerts_due ON alerts (owner_id, due_at);

-- Written and removed again to learn whether writes work.
CREATE TABLE probes (
    id      INTEGER PRIMARY KEY,
    padding BLOB NOT NULL
) STRICT;
