-- What keeps a seat's client from running turns.
ALTER TABLE seats ADD COLUMN cause TEXT;
ALTER TABLE seats ADD COLUMN resets_at INTEGER;
ALTER TABLE seats ADD COLUMN blocked_at INTEGER;

-- These columns now hold a whole chain, whose count of hops is above its lowest bit.
UPDATE agents SET hops = hops * 2 WHERE hops > 0;
UPDATE deliveries SET hops = hops * 2 WHERE stage <> 'done';
UPDATE channels SET urgent_hops = urgent_hops * 2;

-- Deleting an agent checks that no row refers to it. Without these, each check reads a whole table.
CREATE INDEX messages_of_sender ON messages (sender_id);
CREATE INDEX deliveries_of_agent ON deliveries (agent_id);
CREATE INDEX conversations_of_agent ON conversations (agent_id);
CREATE INDEX agents_of_successor ON agents (successor_id) WHERE successor_id IS NOT NULL;
CREATE INDEX task_notes_of_author ON task_notes (author_id);

-- When each was last used, for retention. For those that are there already, it starts now.
ALTER TABLE conversations ADD COLUMN used_at INTEGER NOT NULL DEFAULT 0;
UPDATE conversations SET used_at = unixepoch() * 1000;
ALTER TABLE usage_marks ADD COLUMN used_at INTEGER NOT NULL DEFAULT 0;
UPDATE usage_marks SET used_at = unixepoch() * 1000;
