ALTER TABLE agents ADD COLUMN client_name TEXT;
ALTER TABLE agents ADD COLUMN model TEXT;

ALTER TABLE members ADD COLUMN preamble TEXT;
ALTER TABLE members ADD COLUMN preamble_count INTEGER NOT NULL DEFAULT 0;
ALTER TABLE members ADD COLUMN borrowed INTEGER NOT NULL DEFAULT 0;
CREATE INDEX members_of_agent ON members (agent_id);

ALTER TABLE seats ADD COLUMN hold TEXT;
ALTER TABLE seats ADD COLUMN routes TEXT;

-- Not in `messages`, where a new column would come after the body.
ALTER TABLE deliveries ADD COLUMN preamble TEXT;
ALTER TABLE deliveries ADD COLUMN screen_lines INTEGER;
ALTER TABLE deliveries ADD COLUMN truncated INTEGER NOT NULL DEFAULT 0;

-- A row exists only while the tmux pane does.
CREATE TABLE panes (
    agent_id  INTEGER PRIMARY KEY REFERENCES agents,
    device_id INTEGER NOT NULL REFERENCES devices,
    key       TEXT NOT NULL,
    label     TEXT NOT NULL,
    locator   TEXT NOT NULL,
    UNIQUE (device_id, key)
) STRICT;

-- A row is of use only for as long as its caller waits.
CREATE TABLE pokes (
    id         INTEGER PRIMARY KEY,
    device_id  INTEGER NOT NULL,
    seat_key   TEXT NOT NULL,
    taken      INTEGER NOT NULL,
    result     TEXT,
    created_at INTEGER NOT NULL
) STRICT;
