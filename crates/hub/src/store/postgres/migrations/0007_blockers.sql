-- What keeps a seat's client from running turns.
ALTER TABLE seats ADD COLUMN cause TEXT;
ALTER TABLE seats ADD COLUMN resets_at BIGINT;
ALTER TABLE seats ADD COLUMN blocked_at BIGINT;

-- These columns now hold a whole chain, whose count of hops is above its lowest bit.
UPDATE agents SET hops = hops * 2 WHERE hops > 0;
UPDATE deliveries SET hops = hops * 2 WHERE stage <> 'done';
UPDATE channels SET urgent_hops = urgent_hops * 2;
