-- One agent's work on its way to a branch. `details` is JSON. The ids of tasks and agents are not
-- references, since retention can delete those first.
CREATE TABLE landings (
    id          INTEGER PRIMARY KEY,
    team_id     INTEGER NOT NULL REFERENCES teams,
    owner_id    INTEGER NOT NULL REFERENCES owners,
    device_id   INTEGER NOT NULL,
    order_id    TEXT NOT NULL,
    task_id     INTEGER,
    agent_id    INTEGER,
    reviewer_id INTEGER,
    approval_id INTEGER,
    is_active   INTEGER NOT NULL,
    revision    INTEGER NOT NULL,
    updated_at  INTEGER NOT NULL,
    details     BLOB NOT NULL
) STRICT;

CREATE INDEX landings_of_team ON landings (team_id, is_active, updated_at);
CREATE INDEX landings_of_order ON landings (order_id);
CREATE INDEX landings_of_task ON landings (task_id);
CREATE INDEX landings_of_agent ON landings (agent_id);
CREATE INDEX landings_of_reviewer ON landings (reviewer_id) WHERE reviewer_id IS NOT NULL;
CREATE INDEX landings_to_approve ON landings (owner_id) WHERE approval_id IS NOT NULL;

-- A command that a landing ran, or a verdict, as JSON.
CREATE TABLE evidence (
    id         INTEGER PRIMARY KEY,
    landing_id INTEGER NOT NULL REFERENCES landings,
    entry      BLOB NOT NULL
) STRICT;

CREATE INDEX evidence_of_landing ON evidence (landing_id);
