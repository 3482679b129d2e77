-- A headless agent's requests for a permission. A row is deleted once its decision has been used.
CREATE TABLE approvals (
    id         BIGINT PRIMARY KEY,
    agent_id   BIGINT NOT NULL REFERENCES agents,
    owner_id   BIGINT NOT NULL REFERENCES owners,
    request_id TEXT COLLATE "C" NOT NULL,
    request    BYTEA NOT NULL,
    status     TEXT COLLATE "C" NOT NULL,
    denial     BYTEA,
    asked_at   BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    is_used    BIGINT NOT NULL,
    notice_id  BIGINT
);

CREATE INDEX approvals_of_agent ON approvals (agent_id);
CREATE INDEX approvals_of_owner ON approvals (owner_id);

-- The branch that a finished task's work is on.
ALTER TABLE tasks ADD COLUMN branch TEXT;
