-- The section of an owner's config.toml that holds a team's settings. Without a row, that is the
-- team's name. A row is never deleted, so a section never passes to another team.
CREATE TABLE team_sections (
    owner_id INTEGER NOT NULL REFERENCES owners,
    team_id  INTEGER NOT NULL REFERENCES teams,
    section  TEXT NOT NULL,
    PRIMARY KEY (owner_id, team_id),
    UNIQUE (owner_id, section)
) STRICT;

-- The paired device on which their invitation was made.
ALTER TABLE team_owners ADD COLUMN invited_from INTEGER;
