-- A headless agent's requests for a permission. A row is deleted once its decision has been used.
CREATE TABLE approvals (
    id         INTEGER PRIMARY KEY,
    agent_id   INTEGER NOT NULL REFERENCES agents,
    owner_id   INTEGER NOT NULL REFERENCES owners,
    request_id TEXT NOT NULL,
    request    BLOB NOT NULL,
    status     TEXT NOT NULL,
    denial     BLOB,
    asked_at   INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    is_used    INTEGER NOT NULL,
    notice_id  INTEGER
) STRICT;

CREATE INDEX approvals_of_agent ON approvals (agent_id);
CREATE INDEX approvals_of_owner ON approvals (owner_id);

-- The branch that a finished task's work is on.
ALTER TABLE tasks ADD COLUMN branch TEXT;
