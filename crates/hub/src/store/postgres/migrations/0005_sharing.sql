-- The same changes as SQLite's migration of this number.

ALTER TABLE teams ADD COLUMN shared BIGINT NOT NULL DEFAULT 0;

CREATE TABLE team_owners (
    team_id   BIGINT NOT NULL REFERENCES teams,
    owner_id  BIGINT NOT NULL REFERENCES owners,
    joined_at BIGINT NOT NULL,
    PRIMARY KEY (team_id, owner_id)
);

CREATE INDEX team_owners_by_owner ON team_owners (owner_id);

ALTER TABLE agents ADD COLUMN takes_foreign BIGINT NOT NULL DEFAULT 0;

ALTER TABLE deliveries ADD COLUMN foreign_id BIGINT;
ALTER TABLE runners ADD COLUMN foreign_id BIGINT;
ALTER TABLE tokens ADD COLUMN foreign_id BIGINT;

ALTER TABLE runners ADD COLUMN confines BIGINT NOT NULL DEFAULT 0;

CREATE TABLE foreign_conversations (
    agent_id     BIGINT NOT NULL REFERENCES agents,
    owner_id     BIGINT NOT NULL REFERENCES owners,
    conversation TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (agent_id, owner_id)
);

ALTER TABLE tokens ADD COLUMN scope TEXT COLLATE "C" NOT NULL DEFAULT 'agent';
ALTER TABLE tokens ADD COLUMN device_id BIGINT;
ALTER TABLE tokens ADD COLUMN expires_at BIGINT;
ALTER TABLE tokens ADD COLUMN parent BYTEA;
UPDATE tokens SET scope = 'owner' WHERE agent_id IS NULL;

CREATE INDEX tokens_of_owner ON tokens (owner_id) WHERE lasts_for IS NULL;

CREATE TABLE paired_devices (
    id        BIGINT PRIMARY KEY REFERENCES devices,
    owner_id  BIGINT NOT NULL REFERENCES owners,
    name      TEXT COLLATE "C" NOT NULL,
    paired_at BIGINT NOT NULL,
    seen_at   BIGINT NOT NULL,
    check_at  BIGINT,
    doubted   BIGINT NOT NULL
);

CREATE INDEX paired_devices_of_owner ON paired_devices (owner_id);
CREATE INDEX paired_devices_due ON paired_devices (check_at) WHERE check_at IS NOT NULL;

ALTER TABLE seats ADD COLUMN away_state TEXT COLLATE "C";

CREATE TABLE pairings (
    user_code  TEXT COLLATE "C" PRIMARY KEY,
    hash       BYTEA NOT NULL UNIQUE,
    name       TEXT COLLATE "C" NOT NULL,
    address    TEXT COLLATE "C" NOT NULL,
    expires_at BIGINT NOT NULL,
    polled_at  BIGINT NOT NULL,
    owner_id   BIGINT REFERENCES owners,
    denied     BIGINT NOT NULL
);

CREATE TABLE hub_keys (
    id   BIGINT PRIMARY KEY,
    seed BYTEA NOT NULL
);

CREATE TABLE audit (
    id       BIGINT NOT NULL,
    done_at  BIGINT NOT NULL,
    owner_id BIGINT NOT NULL REFERENCES owners,
    actor    TEXT COLLATE "C" NOT NULL,
    action   TEXT COLLATE "C" NOT NULL,
    subject  TEXT COLLATE "C" NOT NULL,
    refused  BIGINT NOT NULL,
    PRIMARY KEY (owner_id, id)
);

CREATE INDEX audit_in_order ON audit (id);
