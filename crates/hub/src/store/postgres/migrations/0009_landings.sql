-- One agent's work on its way to a branch. `details` is JSON. The ids of tasks and agents are not
-- references, since retention can delete those first.
CREATE TABLE landings (
    id          BIGINT PRIMARY KEY,
    team_id     BIGINT NOT NULL REFERENCES teams,
    owner_id    BIGINT NOT NULL REFERENCES owners,
    device_id   BIGINT NOT NULL,
    order_id    TEXT COLLATE "C" NOT NULL,
    task_id     BIGINT,
    agent_id    BIGINT,
    reviewer_id BIGINT,
    approval_id BIGINT,
    is_active   BIGINT NOT NULL,
    revision    BIGINT NOT NULL,
    updated_at  BIGINT NOT NULL,
    details     BYTEA NOT NULL
);

CREATE INDEX landings_of_team ON landings (team_id, is_active, updated_at);
CREATE INDEX landings_of_order ON landings (order_id);
CREATE INDEX landings_of_task ON landings (task_id);
CREATE INDEX landings_of_agent ON landings (agent_id);
CREATE INDEX landings_of_reviewer ON landings (reviewer_id) WHERE reviewer_id IS NOT NULL;
CREATE INDEX landings_to_approve ON landings (owner_id) WHERE approval_id IS NOT NULL;

-- A command that a landing ran, or a verdict, as JSON.
CREATE TABLE evidence (
    id         BIGINT PRIMARY KEY,
    landing_id BIGINT NOT NULL REFERENCES landings,
    entry      BYTEA NOT NULL
);

CREATE INDEX evidence_of_landing ON evidence (landing_id);
