CREATE TABLE sources (
    id INTEGER PRIMARY KEY,
    application_id INTEGER NOT NULL REFERENCES applications ON DELETE CASCADE,
    -- The end of its URL.
    token TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    provider TEXT NOT NULL,
    type_prefix TEXT NOT NULL,
    options TEXT NOT NULL,
    active BOOLEAN NOT NULL,
    master_key_id TEXT NOT NULL,
    -- Its secret and those that it has replaced, under AES-256-GCM.
    sealed BLOB NOT NULL,
    last_received_at INTEGER,
    -- Of requests that had the signature's header.
    refusals_in_a_row INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX sources_by_application ON sources (application_id, id);

CREATE TABLE refusals (
    source_id INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE,
    id INTEGER NOT NULL,
    code TEXT NOT NULL,
    detail TEXT NOT NULL,
    header_names TEXT NOT NULL,
    size INTEGER NOT NULL,
    PRIMARY KEY (source_id, id)
);

-- The providers' ids that sources have taken in. They outlive their events.
CREATE TABLE receipts (
    digest BLOB PRIMARY KEY,
    expires_at INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX receipts_by_expiry ON receipts (expires_at);

ALTER TABLE events ADD COLUMN source_id INTEGER;
ALTER TABLE events ADD COLUMN request BLOB;
