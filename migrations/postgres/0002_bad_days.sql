-- Holds after a 429 since the last success.
ALTER TABLE lanes ADD COLUMN holds BIGINT NOT NULL DEFAULT 0;
-- Set while the endpoint is given more requests at once, step by step, after a hold.
ALTER TABLE lanes ADD COLUMN successes_since_hold BIGINT;

DROP INDEX lanes_failing;
CREATE INDEX lanes_troubled ON lanes (failures) WHERE failing_since IS NOT NULL;

-- During an extra attempt: when the schedule's next one is due.
ALTER TABLE deliveries ADD COLUMN resume_at BIGINT;

-- Mail about an endpoint is dropped if the endpoint is well again before held_until.
ALTER TABLE mails ADD COLUMN endpoint_id BIGINT REFERENCES endpoints ON DELETE CASCADE;
ALTER TABLE mails ADD COLUMN held_until BIGINT;
-- Whether it is the first news of its outage.
ALTER TABLE mails ADD COLUMN is_first BOOLEAN NOT NULL DEFAULT FALSE;

CREATE INDEX mails_by_endpoint ON mails (endpoint_id);
