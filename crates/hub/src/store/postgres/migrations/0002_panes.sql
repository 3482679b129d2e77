-- The same changes as SQLite's migration of this number.

ALTER TABLE agents ADD COLUMN client_name TEXT COLLATE "C";
ALTER TABLE agents ADD COLUMN model TEXT COLLATE "C";

ALTER TABLE members ADD COLUMN preamble TEXT COLLATE "C";
ALTER TABLE members ADD COLUMN preamble_count BIGINT NOT NULL DEFAULT 0;
ALTER TABLE members ADD COLUMN borrowed BIGINT NOT NULL DEFAULT 0;
CREATE INDEX members_of_agent ON members (agent_id);

ALTER TABLE seats ADD COLUMN hold TEXT COLLATE "C";
ALTER TABLE seats ADD COLUMN routes TEXT COLLATE "C";

ALTER TABLE deliveries ADD COLUMN preamble TEXT COLLATE "C";
ALTER TABLE deliveries ADD COLUMN screen_lines BIGINT;
ALTER TABLE deliveries ADD COLUMN truncated BIGINT NOT NULL DEFAULT 0;

CREATE TABLE panes (
    agent_id  BIGINT PRIMARY KEY REFERENCES agents,
    device_id BIGINT NOT NULL REFERENCES devices,
    key       TEXT COLLATE "C" NOT NULL,
    label     TEXT COLLATE "C" NOT NULL,
    locator   TEXT COLLATE "C" NOT NULL,
    UNIQUE (device_id, key)
);

CREATE TABLE pokes (
    id         BIGINT PRIMARY KEY,
    device_id  BIGINT NOT NULL,
    seat_key   TEXT COLLATE "C" NOT NULL,
    taken      BIGINT NOT NULL,
    result     TEXT COLLATE "C",
    created_at BIGINT NOT NULL
);
