-- Times are Unix milliseconds. An id shifted right by 21 bits is the time it was made.
-- The busy tables (events, deliveries, attempts, hourly_stats) have no foreign keys: their rows outlive a deleted
-- endpoint or application until the sweep, told by `purges`, has removed them in small batches.

CREATE TABLE instance (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    policy TEXT NOT NULL DEFAULT '{}',
    -- Raised by every change to keys, policies, applications and endpoints.
    version INTEGER NOT NULL DEFAULT 0,
    -- The last version that outdated everything cached, not just one application.
    reset_version INTEGER NOT NULL DEFAULT 0,
    processes_started INTEGER NOT NULL DEFAULT 0,
    master_key_id TEXT
);

INSERT INTO instance (id) VALUES (1);

CREATE TABLE applications (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    client_id TEXT NOT NULL UNIQUE,
    -- Name and client id in lower case, which the two databases would each fold in their own way.
    search_text TEXT NOT NULL,
    policy TEXT NOT NULL DEFAULT '{}',
    alert_emails TEXT NOT NULL DEFAULT '[]',
    trusted BOOLEAN NOT NULL,
    version INTEGER NOT NULL DEFAULT 0,
    created_at INTEGER NOT NULL
);

CREATE INDEX applications_by_version ON applications (version);

INSERT INTO applications (id, name, client_id, search_text, trusted, created_at) VALUES
    (1, 'Default', 'default', 'default', TRUE, unixepoch() * 1000),
    (2, 'System', 'system', 'system', TRUE, unixepoch() * 1000);

CREATE TABLE endpoints (
    id INTEGER PRIMARY KEY,
    application_id INTEGER NOT NULL REFERENCES applications ON DELETE CASCADE,
    url TEXT NOT NULL,
    description TEXT NOT NULL,
    events TEXT NOT NULL,
    events_changed_at INTEGER,
    header_names TEXT NOT NULL,
    max_in_flight INTEGER NOT NULL,
    rate_limit REAL,
    previous_secret_expires_at INTEGER,
    master_key_id TEXT NOT NULL,
    -- Its secrets and custom headers, under AES-256-GCM.
    sealed BLOB NOT NULL
);

CREATE INDEX endpoints_by_application ON endpoints (application_id, id);

-- The part of an endpoint that changes as it is served.
CREATE TABLE lanes (
    endpoint_id INTEGER PRIMARY KEY REFERENCES endpoints ON DELETE CASCADE,
    application_id INTEGER NOT NULL,
    -- Null while the endpoint is on.
    off_reason TEXT CHECK (off_reason IN ('failures', 'gone', 'manual')),
    last_off_at INTEGER,
    failures INTEGER NOT NULL DEFAULT 0,
    failing_since INTEGER,
    -- Raised by a switch or a new URL, so that requests begun before it leave the lane alone.
    epoch INTEGER NOT NULL DEFAULT 0,
    -- Never later than the earliest due_at of its deliveries.
    next_due INTEGER,
    -- Never later than the moment it may next be served or probed; also its place in the line.
    wake_at INTEGER,
    held_until INTEGER,
    paced_until_micros INTEGER NOT NULL DEFAULT 0,
    probes INTEGER NOT NULL DEFAULT 0,
    probed_at INTEGER
);

CREATE INDEX lanes_by_application ON lanes (application_id);
CREATE INDEX lanes_waking ON lanes (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX lanes_failing ON lanes (failures) WHERE failures > 0;

CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    application_id INTEGER NOT NULL,
    event_type TEXT NOT NULL,
    occurred_at INTEGER NOT NULL,
    subject TEXT,
    idempotency_key TEXT,
    fingerprint BLOB,
    -- Its deliveries have the ids that follow its own, 1,024 apart, so they need no index by event.
    delivery_count INTEGER NOT NULL,
    size INTEGER NOT NULL,
    body BLOB NOT NULL
);

CREATE INDEX events_by_application ON events (application_id);
CREATE INDEX events_by_subject ON events (subject, application_id) WHERE subject IS NOT NULL;
CREATE UNIQUE INDEX events_by_idempotency_key ON events (idempotency_key, application_id)
    WHERE idempotency_key IS NOT NULL;

CREATE TABLE deliveries (
    id INTEGER PRIMARY KEY,
    application_id INTEGER NOT NULL,
    endpoint_id INTEGER NOT NULL,
    event_id INTEGER NOT NULL,
    test BOOLEAN NOT NULL,
    status TEXT NOT NULL
        CHECK (status = 'pending' OR status = 'delivered' OR status = 'abandoned' OR status = 'missed'),
    attempts INTEGER NOT NULL DEFAULT 0,
    -- How many of the schedule's waits are used up.
    step INTEGER NOT NULL DEFAULT 0,
    next_trigger TEXT NOT NULL,
    -- Set whenever an attempt is owed. During one, it is the end of the lease.
    due_at INTEGER,
    -- With `attempts`, the token of the lease.
    leased_at INTEGER,
    response_code INTEGER,
    error TEXT,
    last_attempt_at INTEGER,
    CHECK (status <> 'pending' OR due_at IS NOT NULL)
);

CREATE UNIQUE INDEX deliveries_by_endpoint ON deliveries (endpoint_id, event_id);
CREATE INDEX deliveries_by_application ON deliveries (application_id);
CREATE INDEX deliveries_due ON deliveries (endpoint_id, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX deliveries_lost ON deliveries (endpoint_id, event_id, status)
    WHERE status IN ('abandoned', 'missed') AND NOT test;

CREATE TABLE attempts (
    delivery_id INTEGER NOT NULL,
    number INTEGER NOT NULL,
    triggered_by TEXT NOT NULL,
    started_at INTEGER NOT NULL,
    duration_ms INTEGER NOT NULL,
    url TEXT NOT NULL,
    -- What the request's headers cannot be rebuilt without, as JSON. Null if no request is known to have left.
    stamp TEXT,
    response_code INTEGER,
    error TEXT,
    error_detail TEXT,
    response_headers TEXT,
    response_body BLOB,
    PRIMARY KEY (delivery_id, number)
);

-- Each attempt counts once for its endpoint and once for its application. The hour leads the key, so that a
-- commit writes a few neighbouring pages however long the history.
CREATE TABLE hourly_stats (
    hour INTEGER NOT NULL,
    owner_id INTEGER NOT NULL,
    bucket INTEGER NOT NULL,
    succeeded INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    PRIMARY KEY (hour, owner_id, bucket)
) WITHOUT ROWID;

CREATE TABLE recoveries (
    endpoint_id INTEGER PRIMARY KEY REFERENCES endpoints ON DELETE CASCADE,
    -- The events that are left to look at.
    from_event INTEGER NOT NULL,
    before_event INTEGER NOT NULL,
    -- Of their lost deliveries, it replays those in the range that someone asked for and, after healing, those
    -- last tried or made no earlier than tried_since.
    asked_from INTEGER NOT NULL,
    asked_before INTEGER NOT NULL,
    tried_since INTEGER,
    rate REAL NOT NULL,
    paced_until_micros INTEGER NOT NULL,
    -- Null until it has been counted.
    count INTEGER,
    replayed INTEGER NOT NULL,
    running BOOLEAN NOT NULL
);

CREATE INDEX recoveries_running ON recoveries (endpoint_id) WHERE running;

CREATE TABLE purges (
    owner_id INTEGER PRIMARY KEY,
    is_application BOOLEAN NOT NULL
);

CREATE TABLE event_types (
    lower_name TEXT PRIMARY KEY,
    id INTEGER NOT NULL UNIQUE,
    name TEXT NOT NULL,
    description TEXT NOT NULL,
    schema TEXT,
    example TEXT
);

CREATE TABLE mails (
    id INTEGER PRIMARY KEY,
    application_id INTEGER NOT NULL REFERENCES applications ON DELETE CASCADE,
    recipient TEXT NOT NULL,
    subject TEXT NOT NULL,
    body TEXT NOT NULL,
    tries INTEGER NOT NULL DEFAULT 0,
    due_at INTEGER NOT NULL
);

CREATE INDEX mails_due ON mails (due_at);

CREATE TABLE digests (
    application_id INTEGER PRIMARY KEY REFERENCES applications ON DELETE CASCADE,
    abandoned INTEGER NOT NULL,
    due_at INTEGER NOT NULL
);

CREATE INDEX digests_due ON digests (due_at) WHERE abandoned > 0;

CREATE TABLE api_keys (
    id INTEGER PRIMARY KEY,
    digest BLOB NOT NULL UNIQUE,
    name TEXT NOT NULL,
    scope TEXT NOT NULL,
    application_id INTEGER REFERENCES applications ON DELETE CASCADE,
    hint TEXT NOT NULL,
    last_used_at INTEGER,
    expires_at INTEGER
);

CREATE INDEX api_keys_by_application ON api_keys (application_id);

CREATE TABLE users (
    id INTEGER PRIMARY KEY,
    email TEXT NOT NULL UNIQUE,
    role TEXT NOT NULL,
    password_hash TEXT NOT NULL
);

-- Sessions and one-time links. Each ends with the user, key or application that it names.
CREATE TABLE tokens (
    digest BLOB PRIMARY KEY,
    kind TEXT NOT NULL,
    user_id INTEGER REFERENCES users ON DELETE CASCADE,
    key_id INTEGER REFERENCES api_keys ON DELETE CASCADE,
    application_id INTEGER REFERENCES applications ON DELETE CASCADE,
    read_only BOOLEAN NOT NULL,
    email TEXT,
    role TEXT,
    expires_at INTEGER NOT NULL
);

CREATE INDEX tokens_by_user ON tokens (user_id);
CREATE INDEX tokens_by_key ON tokens (key_id);
CREATE INDEX tokens_by_application ON tokens (application_id);
CREATE INDEX tokens_by_expiry ON tokens (expires_at);

CREATE TABLE throttles (
    digest BLOB PRIMARY KEY,
    used INTEGER NOT NULL,
    expires_at INTEGER NOT NULL
);

CREATE INDEX throttles_by_expiry ON throttles (expires_at);

CREATE TABLE audit (
    id INTEGER PRIMARY KEY,
    actor TEXT NOT NULL,
    actor_name TEXT NOT NULL,
    action TEXT NOT NULL,
    target TEXT NOT NULL,
    application_id INTEGER
);

CREATE INDEX audit_by_actor ON audit (actor, id);
