CREATE TABLE sources (
    id BIGINT PRIMARY KEY,
    application_id BIGINT NOT NULL REFERENCES applications ON DELETE CASCADE,
    token TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    provider TEXT NOT NULL,
    type_prefix TEXT NOT NULL,
    options TEXT NOT NULL,
    active BOOLEAN NOT NULL,
    master_key_id TEXT NOT NULL,
    sealed BYTEA NOT NULL,
    last_received_at BIGINT,
    refusals_in_a_row BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX sources_by_application ON sources (application_id, id);

CREATE TABLE refusals (
    source_id BIGINT NOT NULL REFERENCES sources ON DELETE CASCADE,
    id BIGINT NOT NULL,
    code TEXT NOT NULL,
    detail TEXT NOT NULL,
    header_names TEXT NOT NULL,
    size BIGINT NOT NULL,
    PRIMARY KEY (source_id, id)
);

CREATE TABLE receipts (
    digest BYTEA PRIMARY KEY,
    expires_at BIGINT NOT NULL
);
CREATE INDEX receipts_by_expiry ON receipts (expires_at);

ALTER TABLE events ADD COLUMN source_id BIGINT;
ALTER TABLE events ADD COLUMN request BYTEA;
