-- The same tables as in ../sqlite, where they are explained. SQLite ends each index with the row's id by itself.

CREATE TABLE instance (
    id BIGINT PRIMARY KEY CHECK (id = 1),
    policy TEXT NOT NULL DEFAULT '{}',
    version BIGINT NOT NULL DEFAULT 0,
    reset_version BIGINT NOT NULL DEFAULT 0,
    processes_started BIGINT NOT NULL DEFAULT 0,
    master_key_id TEXT
);

INSERT INTO instance (id) VALUES (1);

CREATE TABLE applications (
    id BIGINT PRIMARY KEY,
    name TEXT NOT NULL,
    client_id TEXT NOT NULL UNIQUE,
    search_text TEXT NOT NULL,
    policy TEXT NOT NULL DEFAULT '{}',
    alert_emails TEXT NOT NULL DEFAULT '[]',
    trusted BOOLEAN NOT NULL,
    version BIGINT NOT NULL DEFAULT 0,
    created_at BIGINT NOT NULL
);

CREATE INDEX applications_by_version ON applications (version);

INSERT INTO applications (id, name, client_id, search_text, trusted, created_at) VALUES
    (1, 'Default', 'default', 'default', TRUE, extract(epoch FROM now()) * 1000),
    (2, 'System', 'system', 'system', TRUE, extract(epoch FROM now()) * 1000);

CREATE TABLE endpoints (
    id BIGINT PRIMARY KEY,
    application_id BIGINT NOT NULL REFERENCES applications ON DELETE CASCADE,
    url TEXT NOT NULL,
    description TEXT NOT NULL,
    events TEXT NOT NULL,
    events_changed_at BIGINT,
    header_names TEXT NOT NULL,
    max_in_flight BIGINT NOT NULL,
    rate_limit DOUBLE PRECISION,
    previous_secret_expires_at BIGINT,
    master_key_id TEXT NOT NULL,
    sealed BYTEA NOT NULL
);

CREATE INDEX endpoints_by_application ON endpoints (application_id, id);

CREATE TABLE lanes (
    endpoint_id BIGINT PRIMARY KEY REFERENCES endpoints ON DELETE CASCADE,
    application_id BIGINT NOT NULL,
    off_reason TEXT CHECK (off_reason IN ('failures', 'gone', 'manual')),
    last_off_at BIGINT,
    failures BIGINT NOT NULL DEFAULT 0,
    failing_since BIGINT,
    epoch BIGINT NOT NULL DEFAULT 0,
    next_due BIGINT,
    wake_at BIGINT,
    held_until BIGINT,
    paced_until_micros BIGINT NOT NULL DEFAULT 0,
    probes BIGINT NOT NULL DEFAULT 0,
    probed_at BIGINT
);

CREATE INDEX lanes_by_application ON lanes (application_id);
CREATE INDEX lanes_waking ON lanes (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX lanes_failing ON lanes (failures) WHERE failures > 0;

CREATE TABLE events (
    id BIGINT PRIMARY KEY,
    application_id BIGINT NOT NULL,
    event_type TEXT NOT NULL,
    occurred_at BIGINT NOT NULL,
    subject TEXT,
    idempotency_key TEXT,
    fingerprint BYTEA,
    delivery_count BIGINT NOT NULL,
    size BIGINT NOT NULL,
    body BYTEA NOT NULL
);

-- Lists are ordered by `id + 0`, which the primary key cannot serve. Otherwise the planner may walk that key, through
-- the rows of every other application.
CREATE INDEX events_by_application ON events (application_id, (id + 0));
CREATE INDEX events_by_subject ON events (subject, application_id, (id + 0)) WHERE subject IS NOT NULL;
CREATE UNIQUE INDEX events_by_idempotency_key ON events (idempotency_key, application_id)
    WHERE idempotency_key IS NOT NULL;

CREATE TABLE deliveries (
    id BIGINT PRIMARY KEY,
    application_id BIGINT NOT NULL,
    endpoint_id BIGINT NOT NULL,
    event_id BIGINT NOT NULL,
    test BOOLEAN NOT NULL,
    status TEXT NOT NULL CHECK (status IN ('pending', 'delivered', 'abandoned', 'missed')),
    attempts BIGINT NOT NULL DEFAULT 0,
    step BIGINT NOT NULL DEFAULT 0,
    next_trigger TEXT NOT NULL,
    due_at BIGINT,
    leased_at BIGINT,
    response_code BIGINT,
    error TEXT,
    last_attempt_at BIGINT,
    CHECK (status <> 'pending' OR due_at IS NOT NULL)
);

CREATE UNIQUE INDEX deliveries_by_endpoint ON deliveries (endpoint_id, event_id);
CREATE INDEX deliveries_by_application ON deliveries (application_id, (id + 0));
CREATE INDEX deliveries_due ON deliveries (endpoint_id, due_at, id) WHERE due_at IS NOT NULL;
CREATE INDEX deliveries_lost ON deliveries (endpoint_id, event_id, status)
    WHERE status IN ('abandoned', 'missed') AND NOT test;

CREATE TABLE attempts (
    delivery_id BIGINT NOT NULL,
    number BIGINT NOT NULL,
    triggered_by TEXT NOT NULL,
    started_at BIGINT NOT NULL,
    duration_ms BIGINT NOT NULL,
    url TEXT NOT NULL,
    stamp TEXT,
    response_code BIGINT,
    error TEXT,
    error_detail TEXT,
    response_headers TEXT,
    response_body BYTEA,
    PRIMARY KEY (delivery_id, number)
);

CREATE TABLE hourly_stats (
    hour BIGINT NOT NULL,
    owner_id BIGINT NOT NULL,
    bucket BIGINT NOT NULL,
    succeeded BIGINT NOT NULL,
    failed BIGINT NOT NULL,
    PRIMARY KEY (hour, owner_id, bucket)
) WITH (fillfactor = 70);

CREATE TABLE recoveries (
    endpoint_id BIGINT PRIMARY KEY REFERENCES endpoints ON DELETE CASCADE,
    from_event BIGINT NOT NULL,
    before_event BIGINT NOT NULL,
    asked_from BIGINT NOT NULL,
    asked_before BIGINT NOT NULL,
    tried_since BIGINT,
    rate DOUBLE PRECISION NOT NULL,
    paced_until_micros BIGINT NOT NULL,
    count BIGINT,
    replayed BIGINT NOT NULL,
    running BOOLEAN NOT NULL
);

CREATE INDEX recoveries_running ON recoveries (endpoint_id) WHERE running;

CREATE TABLE purges (
    owner_id BIGINT PRIMARY KEY,
    is_application BOOLEAN NOT NULL
);

CREATE TABLE event_types (
    lower_name TEXT PRIMARY KEY,
    id BIGINT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    description TEXT NOT NULL,
    schema TEXT,
    example TEXT
);

CREATE TABLE mails (
    id BIGINT PRIMARY KEY,
    application_id BIGINT NOT NULL REFERENCES applications ON DELETE CASCADE,
    recipient TEXT NOT NULL,
    subject TEXT NOT NULL,
    body TEXT NOT NULL,
    tries BIGINT NOT NULL DEFAULT 0,
    due_at BIGINT NOT NULL
);

CREATE INDEX mails_due ON mails (due_at);

CREATE TABLE digests (
    application_id BIGINT PRIMARY KEY REFERENCES applications ON DELETE CASCADE,
    abandoned BIGINT NOT NULL,
    due_at BIGINT NOT NULL
);

CREATE INDEX digests_due ON digests (due_at) WHERE abandoned > 0;

CREATE TABLE api_keys (
    id BIGINT PRIMARY KEY,
    digest BYTEA NOT NULL UNIQUE,
    name TEXT NOT NULL,
    scope TEXT NOT NULL,
    application_id BIGINT REFERENCES applications ON DELETE CASCADE,
    hint TEXT NOT NULL,
    last_used_at BIGINT,
    expires_at BIGINT
);

CREATE INDEX api_keys_by_application ON api_keys (application_id);

CREATE TABLE users (
    id BIGINT PRIMARY KEY,
    email TEXT NOT NULL UNIQUE,
    role TEXT NOT NULL,
    password_hash TEXT NOT NULL
);

CREATE TABLE tokens (
    digest BYTEA PRIMARY KEY,
    kind TEXT NOT NULL,
    user_id BIGINT REFERENCES users ON DELETE CASCADE,
    key_id BIGINT REFERENCES api_keys ON DELETE CASCADE,
    application_id BIGINT REFERENCES applications ON DELETE CASCADE,
    read_only BOOLEAN NOT NULL,
    email TEXT,
    role TEXT,
    expires_at BIGINT NOT NULL
);

CREATE INDEX tokens_by_user ON tokens (user_id);
CREATE INDEX tokens_by_key ON tokens (key_id);
CREATE INDEX tokens_by_application ON tokens (application_id);
CREATE INDEX tokens_by_expiry ON tokens (expires_at);

CREATE TABLE throttles (
    digest BYTEA PRIMARY KEY,
    used BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);

CREATE INDEX throttles_by_expiry ON throttles (expires_at);

CREATE TABLE audit (
    id BIGINT PRIMARY KEY,
    actor TEXT NOT NULL,
    actor_name TEXT NOT NULL,
    action TEXT NOT NULL,
    target TEXT NOT NULL,
    application_id BIGINT
);

CREATE INDEX audit_by_actor ON audit (actor, (id + 0));
