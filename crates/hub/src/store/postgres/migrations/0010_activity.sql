-- Where a conversation ran, so that a window that is gone can be opened again.
ALTER TABLE conversations ADD COLUMN cwd TEXT;
-- A window that resumes a headless agent's conversation does not become that agent.
ALTER TABLE conversations ADD COLUMN is_headless BIGINT NOT NULL DEFAULT 0;
UPDATE conversations SET cwd = (
    SELECT cwd FROM seats
    WHERE seats.agent_id = conversations.agent_id AND seats.conversation = conversations.conversation
);

-- The usage of windows does not count toward budgets.
ALTER TABLE usage_events ADD COLUMN is_window BIGINT NOT NULL DEFAULT 0;

-- The uncommitted files that an agent has changed, as JSON.
ALTER TABLE agents ADD COLUMN changed_files TEXT;
