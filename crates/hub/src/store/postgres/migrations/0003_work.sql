-- The same changes as SQLite's migration of this number.

CREATE TABLE channels (
    id             BIGINT PRIMARY KEY,
    team_id        BIGINT NOT NULL REFERENCES teams,
    name           TEXT COLLATE "C" NOT NULL UNIQUE,
    coordinator_id BIGINT NOT NULL REFERENCES agents,
    last_seq       BIGINT NOT NULL,
    unread         BIGINT NOT NULL,
    kept           BIGINT NOT NULL,
    finished       BIGINT NOT NULL,
    active_at      BIGINT NOT NULL,
    urgent_at      BIGINT,
    urgent_hops    BIGINT NOT NULL
);
CREATE INDEX channels_of_team ON channels (team_id, id);
CREATE INDEX channels_urgent ON channels (urgent_at) WHERE urgent_at IS NOT NULL;

CREATE TABLE channel_tokens (
    channel_id BIGINT NOT NULL REFERENCES channels,
    hash       BYTEA NOT NULL,
    PRIMARY KEY (channel_id, hash)
);

CREATE TABLE workers (
    channel_id  BIGINT NOT NULL REFERENCES channels,
    name_key    TEXT COLLATE "C" NOT NULL,
    name        TEXT COLLATE "C" NOT NULL,
    declared    BIGINT NOT NULL,
    last_kind   TEXT COLLATE "C",
    last_at     BIGINT NOT NULL,
    quiet_since BIGINT NOT NULL,
    PRIMARY KEY (channel_id, name_key)
);

CREATE TABLE worker_events (
    channel_id  BIGINT NOT NULL REFERENCES channels,
    seq         BIGINT NOT NULL,
    worker      TEXT COLLATE "C" NOT NULL,
    kind        TEXT COLLATE "C" NOT NULL,
    summary     TEXT COLLATE "C" NOT NULL,
    reported_at BIGINT NOT NULL,
    unread      BIGINT NOT NULL,
    untold      BIGINT NOT NULL,
    notice_id   BIGINT,
    has_message BIGINT NOT NULL,
    message     BYTEA,
    PRIMARY KEY (channel_id, seq)
);
CREATE INDEX worker_events_by_state ON worker_events (channel_id, unread, seq);
CREATE INDEX worker_events_unread_of ON worker_events (channel_id, worker, seq) WHERE unread = 1;
CREATE INDEX worker_events_untold ON worker_events (channel_id, seq) WHERE untold = 1;

CREATE TABLE tasks (
    id          BIGINT PRIMARY KEY,
    team_id     BIGINT NOT NULL REFERENCES teams,
    position    BIGINT NOT NULL,
    title       TEXT COLLATE "C" NOT NULL,
    status      TEXT COLLATE "C" NOT NULL,
    author_id   BIGINT NOT NULL REFERENCES agents,
    assignee_id BIGINT REFERENCES agents,
    holder_id   BIGINT REFERENCES agents,
    trusted     BIGINT NOT NULL,
    pending     BIGINT NOT NULL,
    notes       BIGINT NOT NULL,
    lease       BIGINT NOT NULL,
    lease_ms    BIGINT NOT NULL,
    expires_at  BIGINT,
    updated_at  BIGINT NOT NULL
);
CREATE INDEX tasks_in_order ON tasks (team_id, position, id);
CREATE INDEX tasks_by_status ON tasks (team_id, status, position, id);
CREATE INDEX tasks_ready ON tasks (team_id, assignee_id, position) WHERE status = 'open' AND pending = 0;
CREATE INDEX tasks_assigned ON tasks (assignee_id) WHERE status = 'open';
CREATE INDEX tasks_held ON tasks (holder_id) WHERE expires_at IS NOT NULL;
CREATE INDEX tasks_due ON tasks (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE task_details (
    task_id BIGINT PRIMARY KEY REFERENCES tasks,
    detail  BYTEA NOT NULL
);

CREATE TABLE task_dependencies (
    task_id  BIGINT NOT NULL REFERENCES tasks,
    needs_id BIGINT NOT NULL REFERENCES tasks,
    PRIMARY KEY (task_id, needs_id)
);
CREATE INDEX task_dependents ON task_dependencies (needs_id);

CREATE TABLE task_notes (
    task_id   BIGINT NOT NULL REFERENCES tasks,
    number    BIGINT NOT NULL,
    author_id BIGINT NOT NULL REFERENCES agents,
    noted_at  BIGINT NOT NULL,
    text      BYTEA NOT NULL,
    PRIMARY KEY (task_id, number)
);
