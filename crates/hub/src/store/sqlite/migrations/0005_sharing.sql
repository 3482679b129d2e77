-- Once set it stays, since the record may hold several owners' mail.
ALTER TABLE teams ADD COLUMN shared INTEGER NOT NULL DEFAULT 0;

-- Those who have joined a team that another owner made.
CREATE TABLE team_owners (
    team_id   INTEGER NOT NULL REFERENCES teams,
    owner_id  INTEGER NOT NULL REFERENCES owners,
    joined_at INTEGER NOT NULL,
    PRIMARY KEY (team_id, owner_id)
) STRICT;

CREATE INDEX team_owners_by_owner ON team_owners (owner_id);

ALTER TABLE agents ADD COLUMN takes_foreign INTEGER NOT NULL DEFAULT 0;

-- In each of these, the other owner whose text it is, or is about.
ALTER TABLE deliveries ADD COLUMN foreign_id INTEGER;
ALTER TABLE runners ADD COLUMN foreign_id INTEGER;
ALTER TABLE tokens ADD COLUMN foreign_id INTEGER;

ALTER TABLE runners ADD COLUMN confines INTEGER NOT NULL DEFAULT 0;

-- A runner has one team, and these have one access. Its own conversation is in its row.
CREATE TABLE foreign_conversations (
    agent_id     INTEGER NOT NULL REFERENCES agents,
    owner_id     INTEGER NOT NULL REFERENCES owners,
    conversation TEXT NOT NULL,
    PRIMARY KEY (agent_id, owner_id)
) STRICT;

ALTER TABLE tokens ADD COLUMN scope TEXT NOT NULL DEFAULT 'agent';
ALTER TABLE tokens ADD COLUMN device_id INTEGER;
ALTER TABLE tokens ADD COLUMN expires_at INTEGER;
ALTER TABLE tokens ADD COLUMN parent BLOB;
UPDATE tokens SET scope = 'owner' WHERE agent_id IS NULL;

CREATE INDEX tokens_of_owner ON tokens (owner_id) WHERE lasts_for IS NULL;

-- A row exists from a device's approval until its revocation.
CREATE TABLE paired_devices (
    id        INTEGER PRIMARY KEY REFERENCES devices,
    owner_id  INTEGER NOT NULL REFERENCES owners,
    name      TEXT NOT NULL,
    paired_at INTEGER NOT NULL,
    seen_at   INTEGER NOT NULL,
    check_at  INTEGER,
    doubted   INTEGER NOT NULL
) STRICT;

CREATE INDEX paired_devices_of_owner ON paired_devices (owner_id);
CREATE INDEX paired_devices_due ON paired_devices (check_at) WHERE check_at IS NOT NULL;

ALTER TABLE seats ADD COLUMN away_state TEXT;

-- A row exists until its device has had the verdict, or it has expired.
CREATE TABLE pairings (
    user_code  TEXT PRIMARY KEY,
    hash       BLOB NOT NULL UNIQUE,
    name       TEXT NOT NULL,
    address    TEXT NOT NULL,
    expires_at INTEGER NOT NULL,
    polled_at  INTEGER NOT NULL,
    owner_id   INTEGER REFERENCES owners,
    denied     INTEGER NOT NULL
) STRICT;

-- One row, from the first pairing on: the seed of the key that signs wakes, which replicas share.
CREATE TABLE hub_keys (
    id   INTEGER PRIMARY KEY,
    seed BLOB NOT NULL
) STRICT;

CREATE TABLE audit (
    id       INTEGER NOT NULL,
    done_at  INTEGER NOT NULL,
    owner_id INTEGER NOT NULL REFERENCES owners,
    actor    TEXT NOT NULL,
    action   TEXT NOT NULL,
    subject  TEXT NOT NULL,
    refused  INTEGER NOT NULL,
    PRIMARY KEY (owner_id, id)
) STRICT;

CREATE INDEX audit_in_order ON audit (id);
