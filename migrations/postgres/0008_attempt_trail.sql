ALTER TABLE applications ADD COLUMN followed_until BIGINT;
ALTER TABLE applications ADD COLUMN last_trail_batch BIGINT NOT NULL DEFAULT 0;
CREATE INDEX applications_followed ON applications (followed_until) WHERE followed_until IS NOT NULL;

CREATE TABLE attempt_trail (
    application_id BIGINT NOT NULL REFERENCES applications ON DELETE CASCADE,
    batch BIGINT NOT NULL,
    delivery_id BIGINT NOT NULL,
    number BIGINT NOT NULL,
    PRIMARY KEY (application_id, batch, delivery_id, number)
);
