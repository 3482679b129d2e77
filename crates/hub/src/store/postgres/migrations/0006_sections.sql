-- The same changes as SQLite's migration of this number.

CREATE TABLE team_sections (
    owner_id BIGINT NOT NULL REFERENCES owners,
    team_id  BIGINT NOT NULL REFERENCES teams,
    section  TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (owner_id, team_id),
    UNIQUE (owner_id, section)
);

ALTER TABLE team_owners ADD COLUMN invited_from BIGINT;
