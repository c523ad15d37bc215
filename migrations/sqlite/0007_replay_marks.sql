-- How many attempts it had when it was last replayed, if ever. Services that drop duplicates tell a replay from a retry by it.
ALTER TABLE queue ADD COLUMN replayed_after INTEGER;
