-- Generated from the migrations: SAVE_SCHEMA=1 scripts/with-postgres cargo test schema::

CREATE TABLE allowances (
    application_id INTEGER PRIMARY KEY REFERENCES applications ON DELETE CASCADE,
    paced_until_micros INTEGER NOT NULL,
    month INTEGER NOT NULL,
    used INTEGER NOT NULL,
    -- The share of the month's limit that the last alert was about.
    told_percent INTEGER NOT NULL
);

CREATE TABLE answers (
    digest BLOB PRIMARY KEY,
    -- Null while the first is being worked on.
    sealed BLOB,
    expires_at INTEGER NOT NULL
, target TEXT);

CREATE INDEX answers_by_expiry ON answers (expires_at);

CREATE TABLE api_keys (
    id INTEGER PRIMARY KEY,
    digest BLOB NOT NULL UNIQUE,
    name TEXT NOT NULL,
    scope TEXT NOT NULL,
    application_id INTEGER REFERENCES applications ON DELETE CASCADE,
    hint TEXT NOT NULL,
    last_used_at INTEGER,
    expires_at INTEGER
, rate_limit REAL);

CREATE INDEX api_keys_by_application ON api_keys (application_id);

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
, metadata TEXT NOT NULL DEFAULT '{}', alias TEXT, imported_id TEXT, updated_at INTEGER, suspended BOOLEAN NOT NULL DEFAULT FALSE, max_endpoints INTEGER, max_per_second REAL, max_per_month INTEGER, retention_seconds INTEGER, by_compatible_api BOOLEAN NOT NULL DEFAULT FALSE, followed_until INTEGER, last_trail_batch INTEGER NOT NULL DEFAULT 0);

CREATE UNIQUE INDEX applications_by_alias ON applications (alias);

CREATE UNIQUE INDEX applications_by_imported_id ON applications (imported_id);

CREATE INDEX applications_by_retention ON applications (retention_seconds) WHERE retention_seconds IS NOT NULL;

CREATE INDEX applications_followed ON applications (followed_until) WHERE followed_until IS NOT NULL;

CREATE TABLE attempt_trail (
    application_id INTEGER NOT NULL REFERENCES applications ON DELETE CASCADE,
    -- 0 until a reader has taken it.
    batch INTEGER NOT NULL,
    delivery_id INTEGER NOT NULL,
    number INTEGER NOT NULL,
    PRIMARY KEY (application_id, batch, delivery_id, number)
) STRICT, WITHOUT ROWID;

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
    response_body BLOB, packed_request BLOB, packed_response BLOB,
    PRIMARY KEY (delivery_id, number)
);

CREATE TABLE audit (
    id INTEGER PRIMARY KEY,
    actor TEXT NOT NULL,
    actor_name TEXT NOT NULL,
    action TEXT NOT NULL,
    target_id TEXT NOT NULL,
    application_id INTEGER
, target_name TEXT, application_name_then TEXT, changes TEXT, portal BOOLEAN NOT NULL DEFAULT FALSE);

CREATE INDEX audit_by_action ON audit (action, id);

CREATE INDEX audit_by_actor ON audit (actor, id);

CREATE INDEX audit_by_application ON audit (application_id, id);

CREATE INDEX audit_of_portal ON audit (id) WHERE portal;

CREATE TABLE body_expiries (
    event_id INTEGER PRIMARY KEY,
    application_id INTEGER NOT NULL,
    due_at INTEGER NOT NULL
);

CREATE INDEX body_expiries_due ON body_expiries (due_at);

CREATE TABLE branding (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    name TEXT,
    color TEXT,
    support_url TEXT,
    public_docs BOOLEAN NOT NULL,
    -- It changes with the logo, so that browsers may keep what it serves.
    logo_path TEXT,
    logo TEXT
);

CREATE TABLE deleted_applications (
    id INTEGER PRIMARY KEY,
    client_id TEXT NOT NULL,
    deleted_at INTEGER NOT NULL
);

CREATE TABLE deleted_imports (
    name TEXT PRIMARY KEY
);

CREATE TABLE deliveries (
    id INTEGER PRIMARY KEY,
    application_id INTEGER NOT NULL,
    endpoint_id INTEGER NOT NULL,
    event_id INTEGER NOT NULL,
    test BOOLEAN NOT NULL,
    -- 'abandoned' or 'missed'.
    loss TEXT,
    -- When a lost one was last tried.
    tried_at INTEGER,
    -- Somebody abandoned it, so healing leaves it alone.
    given_up BOOLEAN NOT NULL DEFAULT FALSE
, is_uncounted BOOLEAN NOT NULL DEFAULT FALSE);

CREATE UNIQUE INDEX deliveries_by_endpoint ON deliveries (endpoint_id, event_id);

CREATE INDEX deliveries_by_event ON deliveries (application_id, event_id);

CREATE INDEX deliveries_lost ON deliveries (endpoint_id, event_id, loss, tried_at, given_up)
    WHERE loss IS NOT NULL AND NOT test;

CREATE TABLE digests (
    application_id INTEGER PRIMARY KEY REFERENCES applications ON DELETE CASCADE,
    abandoned INTEGER NOT NULL,
    due_at INTEGER NOT NULL
, endpoint_id INTEGER);

CREATE INDEX digests_due ON digests (due_at) WHERE abandoned > 0;

CREATE TABLE endpoints (
    id INTEGER PRIMARY KEY,
    application_id INTEGER NOT NULL REFERENCES applications ON DELETE CASCADE,
    url TEXT NOT NULL,
    description TEXT NOT NULL,
    events_changed_at INTEGER,
    header_names TEXT NOT NULL,
    previous_secret_expires_at INTEGER,
    master_key_id TEXT NOT NULL,
    -- Its secrets and custom headers, under AES-256-GCM.
    sealed BLOB NOT NULL
, search_text TEXT NOT NULL DEFAULT '', template_id INTEGER, credentials TEXT NOT NULL DEFAULT '{}', alias TEXT, imported_id TEXT, bare_body BOOLEAN NOT NULL DEFAULT FALSE, readable_secret BOOLEAN NOT NULL DEFAULT FALSE, twin_prefix TEXT, updated_at INTEGER, settings TEXT NOT NULL DEFAULT '{}');

CREATE INDEX endpoints_by_application ON endpoints (application_id, id);

CREATE TABLE event_types (
    lower_name TEXT PRIMARY KEY,
    id INTEGER NOT NULL UNIQUE,
    name TEXT NOT NULL,
    description TEXT NOT NULL,
    schema TEXT,
    example TEXT
, deprecated BOOLEAN NOT NULL DEFAULT FALSE, internal BOOLEAN NOT NULL DEFAULT FALSE, annotations TEXT, updated_at INTEGER);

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
, test BOOLEAN NOT NULL DEFAULT FALSE, channels TEXT NOT NULL DEFAULT '[]', trace TEXT, alias TEXT, erased BOOLEAN NOT NULL DEFAULT FALSE, needs_envelope BOOLEAN NOT NULL DEFAULT FALSE, source_id INTEGER, request BLOB);

CREATE UNIQUE INDEX events_by_alias ON events (alias, application_id) WHERE alias IS NOT NULL;

CREATE INDEX events_by_application ON events (application_id);

CREATE UNIQUE INDEX events_by_idempotency_key ON events (idempotency_key, application_id)
    WHERE idempotency_key IS NOT NULL;

CREATE INDEX events_by_subject ON events (lower(subject), application_id) WHERE subject IS NOT NULL;

CREATE TABLE expiries (
    endpoint_id INTEGER PRIMARY KEY REFERENCES endpoints ON DELETE CASCADE,
    total INTEGER NOT NULL,
    last_at INTEGER NOT NULL,
    -- How many no alert has told of yet.
    untold INTEGER NOT NULL,
    -- The count of the alert that is being raised.
    telling INTEGER NOT NULL,
    -- When the next may be.
    due_at INTEGER NOT NULL
);

CREATE TABLE feed_horizons (
    application_id INTEGER PRIMARY KEY REFERENCES applications ON DELETE CASCADE,
    event_id INTEGER NOT NULL
);

CREATE TABLE hourly_deliveries (
    hour INTEGER NOT NULL,
    owner_id INTEGER NOT NULL,
    pending INTEGER NOT NULL,
    delivered INTEGER NOT NULL,
    abandoned INTEGER NOT NULL,
    missed INTEGER NOT NULL,
    PRIMARY KEY (hour, owner_id)
) WITHOUT ROWID;

CREATE TABLE hourly_stats (
    hour INTEGER NOT NULL,
    owner_id INTEGER NOT NULL,
    bucket INTEGER NOT NULL,
    succeeded INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    PRIMARY KEY (hour, owner_id, bucket)
) WITHOUT ROWID;

CREATE TABLE instance (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    policy TEXT NOT NULL DEFAULT '{}',
    -- Raised by every change to keys, policies, applications and endpoints.
    all_outdated_version INTEGER NOT NULL DEFAULT 0,
    processes_started INTEGER NOT NULL DEFAULT 0,
    store_key_id TEXT
, keys_version INTEGER NOT NULL DEFAULT 0, event_id_floor INTEGER NOT NULL DEFAULT 0, catalogue_version INTEGER NOT NULL DEFAULT 0, may_have_bare_lists BOOLEAN NOT NULL DEFAULT FALSE, demands_second_factor BOOLEAN NOT NULL DEFAULT FALSE);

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
, holds INTEGER NOT NULL DEFAULT 0, successes_since_hold INTEGER, recent_outcomes INTEGER NOT NULL DEFAULT 0, recent_failures INTEGER NOT NULL DEFAULT 0, shaky_since INTEGER, ordered BOOLEAN NOT NULL DEFAULT FALSE, is_forming_lines BOOLEAN NOT NULL DEFAULT FALSE, last_place INTEGER NOT NULL DEFAULT 0, recent_endings INTEGER NOT NULL DEFAULT 0, recent_losses INTEGER NOT NULL DEFAULT 0, is_reported BOOLEAN NOT NULL DEFAULT FALSE, awaits_healing BOOLEAN NOT NULL DEFAULT FALSE, healed_at INTEGER, uncounted INTEGER NOT NULL DEFAULT 0);

CREATE INDEX lanes_by_application ON lanes (application_id);

CREATE INDEX lanes_ordered ON lanes (endpoint_id) WHERE ordered;

CREATE INDEX lanes_troubled ON lanes (endpoint_id)
    WHERE off_reason IS NOT NULL OR failures > 0 OR recent_failures > 5 OR recent_losses > 5;

CREATE INDEX lanes_waking ON lanes (wake_at) WHERE wake_at IS NOT NULL;

CREATE TABLE mails (
    id INTEGER PRIMARY KEY,
    application_id INTEGER NOT NULL REFERENCES applications ON DELETE CASCADE,
    recipient TEXT NOT NULL,
    subject TEXT NOT NULL,
    body TEXT NOT NULL,
    tries INTEGER NOT NULL DEFAULT 0,
    due_at INTEGER NOT NULL
, endpoint_id INTEGER REFERENCES endpoints ON DELETE CASCADE, held_until INTEGER, is_first BOOLEAN NOT NULL DEFAULT FALSE);

CREATE INDEX mails_by_endpoint ON mails (endpoint_id);

CREATE INDEX mails_due ON mails (due_at);

CREATE TABLE processes (
    id INTEGER PRIMARY KEY,
    master_key_id TEXT NOT NULL,
    pulses INTEGER NOT NULL,
    seen_at INTEGER NOT NULL,
    -- Filled after a failure, since a full disk may still take a small write.
    ballast BLOB
);

CREATE TABLE queue (
    delivery_id INTEGER PRIMARY KEY,
    endpoint_id INTEGER NOT NULL,
    event_id INTEGER NOT NULL,
    -- Of the event's body.
    size INTEGER NOT NULL,
    test BOOLEAN NOT NULL,
    -- Pending, except for a forced replay of a delivered one and a probe with a lost one.
    status TEXT NOT NULL,
    attempts INTEGER NOT NULL,
    -- How many of the schedule's waits are used up.
    step INTEGER NOT NULL,
    next_trigger TEXT NOT NULL,
    -- During an attempt, the end of the lease.
    due_at INTEGER NOT NULL,
    -- During an extra attempt: when the schedule's next one is due.
    resume_at INTEGER,
    -- With `attempts`, the token of the lease.
    leased_at INTEGER,
    tried_at INTEGER,
    -- At an ordered endpoint: the event's subject, or '', and its rank among the entries with the same.
    line TEXT,
    place INTEGER
, is_uncounted BOOLEAN NOT NULL DEFAULT FALSE, replayed_after INTEGER);

CREATE INDEX queue_due ON queue (endpoint_id, due_at);

CREATE INDEX queue_failed_in_line ON queue (endpoint_id)
    WHERE line IS NOT NULL AND (step > 0 OR due_at = 253402300799001);

CREATE INDEX queue_lines ON queue (endpoint_id, line, place, delivery_id) WHERE line IS NOT NULL;

CREATE TABLE receipts (
    digest BLOB PRIMARY KEY,
    expires_at INTEGER NOT NULL
) WITHOUT ROWID;

CREATE INDEX receipts_by_expiry ON receipts (expires_at);

CREATE TABLE refusals (
    source_id INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE,
    id INTEGER NOT NULL,
    code TEXT NOT NULL,
    detail TEXT NOT NULL,
    header_names TEXT NOT NULL,
    size INTEGER NOT NULL,
    PRIMARY KEY (source_id, id)
);

CREATE TABLE second_factors (
    id INTEGER PRIMARY KEY REFERENCES users ON DELETE CASCADE,
    master_key_id TEXT NOT NULL,
    -- Its secret and what has been used of it, under AES-256-GCM.
    sealed BLOB NOT NULL,
    -- False until its user has given a first code.
    is_confirmed BOOLEAN NOT NULL
);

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

CREATE TABLE tallies (
    id INTEGER PRIMARY KEY,
    changes BLOB NOT NULL
, usage BLOB);

CREATE TABLE tasks (
    -- The endpoint or application that it is about, or an id of its own.
    owner_id INTEGER NOT NULL,
    kind TEXT NOT NULL,
    -- The application whose lock each step takes, if one does.
    application_id INTEGER,
    -- What is left to do, as JSON.
    plan TEXT NOT NULL,
    -- Null until it has been counted.
    total INTEGER,
    done INTEGER NOT NULL,
    running BOOLEAN NOT NULL,
    PRIMARY KEY (owner_id, kind)
);

CREATE INDEX tasks_running ON tasks (owner_id) WHERE running;

CREATE TABLE templates (
    id INTEGER PRIMARY KEY,
    endpoint_id INTEGER NOT NULL REFERENCES endpoints ON DELETE CASCADE,
    template TEXT NOT NULL,
    replaced_at INTEGER
);

CREATE INDEX templates_by_endpoint ON templates (endpoint_id);

CREATE INDEX templates_replaced ON templates (replaced_at) WHERE replaced_at IS NOT NULL;

CREATE TABLE throttles (
    digest BLOB PRIMARY KEY,
    used INTEGER NOT NULL,
    expires_at INTEGER NOT NULL
);

CREATE INDEX throttles_by_expiry ON throttles (expires_at);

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
, actor TEXT, return_url TEXT, theme TEXT, visit_ends_by INTEGER, by_password BOOLEAN NOT NULL DEFAULT FALSE, admin_key_digest BLOB, invitee_id INTEGER, applications TEXT, sees_payloads BOOLEAN NOT NULL DEFAULT TRUE);

CREATE INDEX tokens_by_application ON tokens (application_id);

CREATE INDEX tokens_by_expiry ON tokens (expires_at);

CREATE INDEX tokens_by_invitee ON tokens (invitee_id) WHERE invitee_id IS NOT NULL;

CREATE INDEX tokens_by_key ON tokens (key_id);

CREATE INDEX tokens_by_user ON tokens (user_id);

CREATE TABLE usage (
    -- 'day' or 'month'.
    period TEXT NOT NULL,
    starts_at INTEGER NOT NULL,
    -- 0 has the sums over every application but `system`.
    application_id INTEGER NOT NULL,
    events INTEGER NOT NULL,
    deliveries INTEGER NOT NULL,
    attempts INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    PRIMARY KEY (period, starts_at, application_id)
) WITHOUT ROWID;

CREATE INDEX usage_by_application ON usage (application_id, period, starts_at);

CREATE TABLE users (
    id INTEGER PRIMARY KEY,
    email TEXT NOT NULL UNIQUE,
    role TEXT NOT NULL,
    password_hash TEXT NOT NULL
, issuer TEXT, subject TEXT, role_is_claimed BOOLEAN NOT NULL DEFAULT FALSE, is_shut_out BOOLEAN NOT NULL DEFAULT FALSE, applications TEXT, sees_payloads BOOLEAN NOT NULL DEFAULT TRUE, last_sign_in_at INTEGER);

CREATE UNIQUE INDEX users_by_subject ON users (issuer, subject);
