ALTER TABLE queue ADD COLUMN replayed_after BIGINT;
