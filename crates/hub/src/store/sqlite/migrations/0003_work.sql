CREATE TABLE channels (
    id             INTEGER PRIMARY KEY,
    team_id        INTEGER NOT NULL REFERENCES teams,
    name           TEXT NOT NULL UNIQUE,
    coordinator_id INTEGER NOT NULL REFERENCES agents,
    last_seq       INTEGER NOT NULL,
    unread         INTEGER NOT NULL,
    kept           INTEGER NOT NULL,
    finished       INTEGER NOT NULL,
    active_at      INTEGER NOT NULL,
    urgent_at      INTEGER,
    urgent_hops    INTEGER NOT NULL
) STRICT;
CREATE INDEX channels_of_team ON channels (team_id, id);
CREATE INDEX channels_urgent ON channels (urgent_at) WHERE urgent_at IS NOT NULL;

-- A retried open_channel gets a second token, since the first cannot be given again.
CREATE TABLE channel_tokens (
    channel_id INTEGER NOT NULL REFERENCES channels,
    hash       BLOB NOT NULL,
    PRIMARY KEY (channel_id, hash)
) STRICT;

CREATE TABLE workers (
    channel_id  INTEGER NOT NULL REFERENCES channels,
    name_key    TEXT NOT NULL,
    name        TEXT NOT NULL,
    declared    INTEGER NOT NULL,
    last_kind   TEXT,
    last_at     INTEGER NOT NULL,
    quiet_since INTEGER NOT NULL,
    PRIMARY KEY (channel_id, name_key)
) STRICT;

CREATE TABLE worker_events (
    channel_id  INTEGER NOT NULL REFERENCES channels,
    seq         INTEGER NOT NULL,
    worker      TEXT NOT NULL,
    kind        TEXT NOT NULL,
    summary     TEXT NOT NULL,
    reported_at INTEGER NOT NULL,
    unread      INTEGER NOT NULL,
    untold      INTEGER NOT NULL,
    notice_id   INTEGER,
    has_message INTEGER NOT NULL,
    message     BLOB,
    PRIMARY KEY (channel_id, seq)
) STRICT;
CREATE INDEX worker_events_by_state ON worker_events (channel_id, unread, seq);
CREATE INDEX worker_events_unread_of ON worker_events (channel_id, worker, seq) WHERE unread = 1;
CREATE INDEX worker_events_untold ON worker_events (channel_id, seq) WHERE untold = 1;

CREATE TABLE tasks (
    id          INTEGER PRIMARY KEY,
    team_id     INTEGER NOT NULL REFERENCES teams,
    position    INTEGER NOT NULL,
    title       TEXT NOT NULL,
    status      TEXT NOT NULL,
    author_id   INTEGER NOT NULL REFERENCES agents,
    assignee_id INTEGER REFERENCES agents,
    holder_id   INTEGER REFERENCES agents,
    trusted     INTEGER NOT NULL,
    pending     INTEGER NOT NULL,
    notes       INTEGER NOT NULL,
    lease       INTEGER NOT NULL,
    lease_ms    INTEGER NOT NULL,
    expires_at  INTEGER,
    updated_at  INTEGER NOT NULL
) STRICT;
CREATE INDEX tasks_in_order ON tasks (team_id, position, id);
CREATE INDEX tasks_by_status ON tasks (team_id, status, position, id);
CREATE INDEX tasks_ready ON tasks (team_id, assignee_id, position) WHERE status = 'open' AND pending = 0;
CREATE INDEX tasks_assigned ON tasks (assignee_id) WHERE status = 'open';
CREATE INDEX tasks_held ON tasks (holder_id) WHERE expires_at IS NOT NULL;
CREATE INDEX tasks_due ON tasks (expires_at) WHERE expires_at IS NOT NULL;

-- Apart from its task, whose row is written at every renewal.
CREATE TABLE task_details (
    task_id INTEGER PRIMARY KEY REFERENCES tasks,
    detail  BLOB NOT NULL
) STRICT;

CREATE TABLE task_dependencies (
    task_id  INTEGER NOT NULL REFERENCES tasks,
    needs_id INTEGER NOT NULL REFERENCES tasks,
    PRIMARY KEY (task_id, needs_id)
) STRICT;
CREATE INDEX task_dependents ON task_dependencies (needs_id);

CREATE TABLE task_notes (
    task_id   INTEGER NOT NULL REFERENCES tasks,
    number    INTEGER NOT NULL,
    author_id INTEGER NOT NULL REFERENCES agents,
    noted_at  INTEGER NOT NULL,
    text      BLOB NOT NULL,
    PRIMARY KEY (task_id, number)
) STRICT;
