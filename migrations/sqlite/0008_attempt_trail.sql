-- While somebody follows an application, its attempts are also noted in the trail.
ALTER TABLE applications ADD COLUMN followed_until INTEGER;
ALTER TABLE applications ADD COLUMN last_trail_batch INTEGER NOT NULL DEFAULT 0;
CREATE INDEX applications_followed ON applications (followed_until) WHERE followed_until IS NOT NULL;

CREATE TABLE attempt_trail (
    application_id INTEGER NOT NULL REFERENCES applications ON DELETE CASCADE,
    -- 0 until a reader has taken it.
    batch INTEGER NOT NULL,
    delivery_id INTEGER NOT NULL,
    number INTEGER NOT NULL,
    PRIMARY KEY (application_id, batch, delivery_id, number)
) STRICT, WITHOUT ROWID;
