-- Generated from the migrations: SAVE_SCHEMA=1 scripts/with-postgres cargo test schema::

CREATE TABLE allowances (
    application_id bigint NOT NULL,
    paced_until_micros bigint NOT NULL,
    month bigint NOT NULL,
    used bigint NOT NULL,
    told_percent bigint NOT NULL
);
CREATE TABLE answers (
    digest bytea NOT NULL,
    sealed bytea,
    expires_at bigint NOT NULL,
    target text
);
CREATE TABLE api_keys (
    id bigint NOT NULL,
    digest bytea NOT NULL,
    name text NOT NULL,
    scope text NOT NULL,
    application_id bigint,
    hint text NOT NULL,
    last_used_at bigint,
    expires_at bigint,
    rate_limit double precision
);
CREATE TABLE applications (
    id bigint NOT NULL,
    name text NOT NULL,
    client_id text NOT NULL,
    search_text text NOT NULL,
    policy text DEFAULT '{}'::text NOT NULL,
    alert_emails text DEFAULT '[]'::text NOT NULL,
    trusted boolean NOT NULL,
    version bigint DEFAULT 0 NOT NULL,
    created_at bigint NOT NULL,
    metadata text DEFAULT '{}'::text NOT NULL,
    alias text,
    imported_id text,
    updated_at bigint,
    suspended boolean DEFAULT false NOT NULL,
    max_endpoints bigint,
    max_per_second double precision,
    max_per_month bigint,
    retention_seconds bigint,
    by_compatible_api boolean DEFAULT false NOT NULL,
    followed_until bigint,
    last_trail_batch bigint DEFAULT 0 NOT NULL
);
CREATE TABLE attempt_trail (
    application_id bigint NOT NULL,
    batch bigint NOT NULL,
    delivery_id bigint NOT NULL,
    number bigint NOT NULL
);
CREATE TABLE attempts (
    delivery_id bigint NOT NULL,
    number bigint NOT NULL,
    triggered_by text NOT NULL,
    started_at bigint NOT NULL,
    duration_ms bigint NOT NULL,
    url text NOT NULL,
    stamp text,
    response_code bigint,
    error text,
    error_detail text,
    response_headers text,
    response_body bytea,
    packed_request bytea,
    packed_response bytea
);
CREATE TABLE audit (
    id bigint NOT NULL,
    actor text NOT NULL,
    actor_name text NOT NULL,
    action text NOT NULL,
    target_id text NOT NULL,
    application_id bigint,
    target_name text,
    application_name_then text,
    changes text,
    portal boolean DEFAULT false NOT NULL
);
CREATE TABLE body_expiries (
    event_id bigint NOT NULL,
    application_id bigint NOT NULL,
    due_at bigint NOT NULL
);
CREATE TABLE branding (
    id bigint NOT NULL,
    name text,
    color text,
    support_url text,
    public_docs boolean NOT NULL,
    logo_path text,
    logo text,
    CONSTRAINT branding_id_check CHECK ((id = 1))
);
CREATE TABLE deleted_applications (
    id bigint NOT NULL,
    client_id text NOT NULL,
    deleted_at bigint NOT NULL
);
CREATE TABLE deleted_imports (
    name text NOT NULL
);
CREATE TABLE deliveries (
    id bigint NOT NULL,
    application_id bigint NOT NULL,
    endpoint_id bigint NOT NULL,
    event_id bigint NOT NULL,
    test boolean NOT NULL,
    loss text,
    tried_at bigint,
    given_up boolean DEFAULT false NOT NULL,
    is_uncounted boolean DEFAULT false NOT NULL
);
CREATE TABLE digests (
    application_id bigint NOT NULL,
    abandoned bigint NOT NULL,
    due_at bigint NOT NULL,
    endpoint_id bigint
);
CREATE TABLE endpoints (
    id bigint NOT NULL,
    application_id bigint NOT NULL,
    url text NOT NULL,
    description text NOT NULL,
    events_changed_at bigint,
    header_names text NOT NULL,
    previous_secret_expires_at bigint,
    master_key_id text NOT NULL,
    sealed bytea NOT NULL,
    search_text text DEFAULT ''::text NOT NULL,
    template_id bigint,
    credentials text DEFAULT '{}'::text NOT NULL,
    alias text,
    imported_id text,
    bare_body boolean DEFAULT false NOT NULL,
    readable_secret boolean DEFAULT false NOT NULL,
    twin_prefix text,
    updated_at bigint,
    settings text DEFAULT '{}'::text NOT NULL
);
CREATE TABLE event_types (
    lower_name text NOT NULL,
    id bigint NOT NULL,
    name text NOT NULL,
    description text NOT NULL,
    schema text,
    example text,
    deprecated boolean DEFAULT false NOT NULL,
    internal boolean DEFAULT false NOT NULL,
    annotations text,
    updated_at bigint
);
CREATE TABLE events (
    id bigint NOT NULL,
    application_id bigint NOT NULL,
    event_type text NOT NULL,
    occurred_at bigint NOT NULL,
    subject text,
    idempotency_key text,
    fingerprint bytea,
    delivery_count bigint NOT NULL,
    size bigint NOT NULL,
    body bytea NOT NULL,
    test boolean DEFAULT false NOT NULL,
    channels text DEFAULT '[]'::text NOT NULL,
    trace text,
    alias text,
    erased boolean DEFAULT false NOT NULL,
    needs_envelope boolean DEFAULT false NOT NULL,
    source_id bigint,
    request bytea
);
CREATE TABLE expiries (
    endpoint_id bigint NOT NULL,
    total bigint NOT NULL,
    last_at bigint NOT NULL,
    untold bigint NOT NULL,
    telling bigint NOT NULL,
    due_at bigint NOT NULL
);
CREATE TABLE feed_horizons (
    application_id bigint NOT NULL,
    event_id bigint NOT NULL
)
WITH (fillfactor='70');
CREATE TABLE hourly_deliveries (
    hour bigint NOT NULL,
    owner_id bigint NOT NULL,
    pending bigint NOT NULL,
    delivered bigint NOT NULL,
    abandoned bigint NOT NULL,
    missed bigint NOT NULL
)
WITH (fillfactor='70');
CREATE TABLE hourly_stats (
    hour bigint NOT NULL,
    owner_id bigint NOT NULL,
    bucket bigint NOT NULL,
    succeeded bigint NOT NULL,
    failed bigint NOT NULL
)
WITH (fillfactor='70');
CREATE TABLE instance (
    id bigint NOT NULL,
    policy text DEFAULT '{}'::text NOT NULL,
    all_outdated_version bigint DEFAULT 0 NOT NULL,
    processes_started bigint DEFAULT 0 NOT NULL,
    store_key_id text,
    keys_version bigint DEFAULT 0 NOT NULL,
    event_id_floor bigint DEFAULT 0 NOT NULL,
    catalogue_version bigint DEFAULT 0 NOT NULL,
    may_have_bare_lists boolean DEFAULT false NOT NULL,
    demands_second_factor boolean DEFAULT false NOT NULL,
    CONSTRAINT instance_id_check CHECK ((id = 1))
);
CREATE TABLE lanes (
    endpoint_id bigint NOT NULL,
    application_id bigint NOT NULL,
    off_reason text,
    last_off_at bigint,
    failures bigint DEFAULT 0 NOT NULL,
    failing_since bigint,
    epoch bigint DEFAULT 0 NOT NULL,
    next_due bigint,
    wake_at bigint,
    held_until bigint,
    paced_until_micros bigint DEFAULT 0 NOT NULL,
    probes bigint DEFAULT 0 NOT NULL,
    probed_at bigint,
    holds bigint DEFAULT 0 NOT NULL,
    successes_since_hold bigint,
    recent_outcomes bigint DEFAULT 0 NOT NULL,
    recent_failures bigint DEFAULT 0 NOT NULL,
    shaky_since bigint,
    ordered boolean DEFAULT false NOT NULL,
    is_forming_lines boolean DEFAULT false NOT NULL,
    last_place bigint DEFAULT 0 NOT NULL,
    recent_endings bigint DEFAULT 0 NOT NULL,
    recent_losses bigint DEFAULT 0 NOT NULL,
    is_reported boolean DEFAULT false NOT NULL,
    awaits_healing boolean DEFAULT false NOT NULL,
    healed_at bigint,
    uncounted bigint DEFAULT 0 NOT NULL,
    CONSTRAINT lanes_off_reason_check CHECK ((off_reason = ANY (ARRAY['failures'::text, 'gone'::text, 'manual'::text])))
);
CREATE TABLE mails (
    id bigint NOT NULL,
    application_id bigint NOT NULL,
    recipient text NOT NULL,
    subject text NOT NULL,
    body text NOT NULL,
    tries bigint DEFAULT 0 NOT NULL,
    due_at bigint NOT NULL,
    endpoint_id bigint,
    held_until bigint,
    is_first boolean DEFAULT false NOT NULL
);
CREATE TABLE processes (
    id bigint NOT NULL,
    master_key_id text NOT NULL,
    pulses bigint NOT NULL,
    seen_at bigint NOT NULL,
    ballast bytea
);
CREATE TABLE queue (
    delivery_id bigint NOT NULL,
    endpoint_id bigint NOT NULL,
    event_id bigint NOT NULL,
    size bigint NOT NULL,
    test boolean NOT NULL,
    status text NOT NULL,
    attempts bigint NOT NULL,
    step bigint NOT NULL,
    next_trigger text NOT NULL,
    due_at bigint NOT NULL,
    resume_at bigint,
    leased_at bigint,
    tried_at bigint,
    line text COLLATE pg_catalog."C",
    place bigint,
    is_uncounted boolean DEFAULT false NOT NULL,
    replayed_after bigint
)
WITH (autovacuum_vacuum_scale_factor='0.02', autovacuum_vacuum_cost_delay='0', vacuum_truncate='false');
CREATE TABLE receipts (
    digest bytea NOT NULL,
    expires_at bigint NOT NULL
);
CREATE TABLE refusals (
    source_id bigint NOT NULL,
    id bigint NOT NULL,
    code text NOT NULL,
    detail text NOT NULL,
    header_names text NOT NULL,
    size bigint NOT NULL
);
CREATE TABLE second_factors (
    id bigint NOT NULL,
    master_key_id text NOT NULL,
    sealed bytea NOT NULL,
    is_confirmed boolean NOT NULL
);
CREATE TABLE sources (
    id bigint NOT NULL,
    application_id bigint NOT NULL,
    token text NOT NULL,
    name text NOT NULL,
    provider text NOT NULL,
    type_prefix text NOT NULL,
    options text NOT NULL,
    active boolean NOT NULL,
    master_key_id text NOT NULL,
    sealed bytea NOT NULL,
    last_received_at bigint,
    refusals_in_a_row bigint DEFAULT 0 NOT NULL
);
CREATE TABLE tallies (
    id bigint NOT NULL,
    changes bytea NOT NULL,
    usage bytea
)
WITH (vacuum_truncate='false');
ALTER TABLE ONLY tallies ALTER COLUMN changes SET STORAGE EXTERNAL;
CREATE TABLE tasks (
    owner_id bigint NOT NULL,
    kind text NOT NULL,
    application_id bigint,
    plan text NOT NULL,
    total bigint,
    done bigint NOT NULL,
    running boolean NOT NULL
);
CREATE TABLE templates (
    id bigint NOT NULL,
    endpoint_id bigint NOT NULL,
    template text NOT NULL,
    replaced_at bigint
);
CREATE TABLE throttles (
    digest bytea NOT NULL,
    used bigint NOT NULL,
    expires_at bigint NOT NULL
);
CREATE TABLE tokens (
    digest bytea NOT NULL,
    kind text NOT NULL,
    user_id bigint,
    key_id bigint,
    application_id bigint,
    read_only boolean NOT NULL,
    email text,
    role text,
    expires_at bigint NOT NULL,
    actor text,
    return_url text,
    theme text,
    visit_ends_by bigint,
    by_password boolean DEFAULT false NOT NULL,
    admin_key_digest bytea,
    invitee_id bigint,
    applications text,
    sees_payloads boolean DEFAULT true NOT NULL
);
CREATE TABLE usage (
    period text NOT NULL,
    starts_at bigint NOT NULL,
    application_id bigint NOT NULL,
    events bigint NOT NULL,
    deliveries bigint NOT NULL,
    attempts bigint NOT NULL,
    bytes bigint NOT NULL
);
CREATE TABLE users (
    id bigint NOT NULL,
    email text NOT NULL,
    role text NOT NULL,
    password_hash text NOT NULL,
    issuer text,
    subject text,
    role_is_claimed boolean DEFAULT false NOT NULL,
    is_shut_out boolean DEFAULT false NOT NULL,
    applications text,
    sees_payloads boolean DEFAULT true NOT NULL,
    last_sign_in_at bigint
);
ALTER TABLE ONLY allowances
    ADD CONSTRAINT allowances_pkey PRIMARY KEY (application_id);
ALTER TABLE ONLY answers
    ADD CONSTRAINT answers_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY api_keys
    ADD CONSTRAINT api_keys_digest_key UNIQUE (digest);
ALTER TABLE ONLY api_keys
    ADD CONSTRAINT api_keys_pkey PRIMARY KEY (id);
ALTER TABLE ONLY applications
    ADD CONSTRAINT applications_client_id_key UNIQUE (client_id);
ALTER TABLE ONLY applications
    ADD CONSTRAINT applications_pkey PRIMARY KEY (id);
ALTER TABLE ONLY attempt_trail
    ADD CONSTRAINT attempt_trail_pkey PRIMARY KEY (application_id, batch, delivery_id, number);
ALTER TABLE ONLY attempts
    ADD CONSTRAINT attempts_pkey PRIMARY KEY (delivery_id, number);
ALTER TABLE ONLY audit
    ADD CONSTRAINT audit_pkey PRIMARY KEY (id);
ALTER TABLE ONLY body_expiries
    ADD CONSTRAINT body_expiries_pkey PRIMARY KEY (event_id);
ALTER TABLE ONLY branding
    ADD CONSTRAINT branding_pkey PRIMARY KEY (id);
ALTER TABLE ONLY deleted_applications
    ADD CONSTRAINT deleted_applications_pkey PRIMARY KEY (id);
ALTER TABLE ONLY deleted_imports
    ADD CONSTRAINT deleted_imports_pkey PRIMARY KEY (name);
ALTER TABLE ONLY deliveries
    ADD CONSTRAINT deliveries_pkey PRIMARY KEY (id);
ALTER TABLE ONLY digests
    ADD CONSTRAINT digests_pkey PRIMARY KEY (application_id);
ALTER TABLE ONLY endpoints
    ADD CONSTRAINT endpoints_pkey PRIMARY KEY (id);
ALTER TABLE ONLY event_types
    ADD CONSTRAINT event_types_id_key UNIQUE (id);
ALTER TABLE ONLY event_types
    ADD CONSTRAINT event_types_pkey PRIMARY KEY (lower_name);
ALTER TABLE ONLY events
    ADD CONSTRAINT events_pkey PRIMARY KEY (id);
ALTER TABLE ONLY expiries
    ADD CONSTRAINT expiries_pkey PRIMARY KEY (endpoint_id);
ALTER TABLE ONLY feed_horizons
    ADD CONSTRAINT feed_horizons_pkey PRIMARY KEY (application_id);
ALTER TABLE ONLY hourly_deliveries
    ADD CONSTRAINT hourly_deliveries_pkey PRIMARY KEY (hour, owner_id);
ALTER TABLE ONLY hourly_stats
    ADD CONSTRAINT hourly_stats_pkey PRIMARY KEY (hour, owner_id, bucket);
ALTER TABLE ONLY instance
    ADD CONSTRAINT instance_pkey PRIMARY KEY (id);
ALTER TABLE ONLY lanes
    ADD CONSTRAINT lanes_pkey PRIMARY KEY (endpoint_id);
ALTER TABLE ONLY mails
    ADD CONSTRAINT mails_pkey PRIMARY KEY (id);
ALTER TABLE ONLY processes
    ADD CONSTRAINT processes_pkey PRIMARY KEY (id);
ALTER TABLE ONLY queue
    ADD CONSTRAINT queue_pkey PRIMARY KEY (delivery_id);
ALTER TABLE ONLY receipts
    ADD CONSTRAINT receipts_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY refusals
    ADD CONSTRAINT refusals_pkey PRIMARY KEY (source_id, id);
ALTER TABLE ONLY second_factors
    ADD CONSTRAINT second_factors_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sources
    ADD CONSTRAINT sources_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sources
    ADD CONSTRAINT sources_token_key UNIQUE (token);
ALTER TABLE ONLY tallies
    ADD CONSTRAINT tallies_pkey PRIMARY KEY (id);
ALTER TABLE ONLY tasks
    ADD CONSTRAINT tasks_pkey PRIMARY KEY (owner_id, kind);
ALTER TABLE ONLY templates
    ADD CONSTRAINT templates_pkey PRIMARY KEY (id);
ALTER TABLE ONLY throttles
    ADD CONSTRAINT throttles_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY usage
    ADD CONSTRAINT usage_pkey PRIMARY KEY (period, starts_at, application_id);
ALTER TABLE ONLY users
    ADD CONSTRAINT users_email_key UNIQUE (email);
ALTER TABLE ONLY users
    ADD CONSTRAINT users_pkey PRIMARY KEY (id);
CREATE INDEX answers_by_expiry ON answers USING btree (expires_at);
CREATE INDEX api_keys_by_application ON api_keys USING btree (application_id);
CREATE UNIQUE INDEX applications_by_alias ON applications USING btree (alias);
CREATE UNIQUE INDEX applications_by_imported_id ON applications USING btree (imported_id);
CREATE INDEX applications_by_retention ON applications USING btree (retention_seconds) WHERE (retention_seconds IS NOT NULL);
CREATE INDEX applications_followed ON applications USING btree (followed_until) WHERE (followed_until IS NOT NULL);
CREATE INDEX audit_by_action ON audit USING btree (action, ((id + 0)));
CREATE INDEX audit_by_actor ON audit USING btree (actor, ((id + 0)));
CREATE INDEX audit_by_application ON audit USING btree (application_id, ((id + 0)));
CREATE INDEX audit_of_portal ON audit USING btree (id) WHERE portal;
CREATE INDEX body_expiries_due ON body_expiries USING btree (due_at);
CREATE UNIQUE INDEX deliveries_by_endpoint ON deliveries USING btree (endpoint_id, event_id);
CREATE INDEX deliveries_by_event ON deliveries USING btree (application_id, ((event_id + 0)), id);
CREATE INDEX deliveries_lost ON deliveries USING btree (endpoint_id, event_id, loss, tried_at, given_up) WHERE ((loss IS NOT NULL) AND (NOT test));
CREATE INDEX digests_due ON digests USING btree (due_at) WHERE (abandoned > 0);
CREATE INDEX endpoints_by_application ON endpoints USING btree (application_id, id);
CREATE UNIQUE INDEX events_by_alias ON events USING btree (alias, application_id) WHERE (alias IS NOT NULL);
CREATE INDEX events_by_application ON events USING btree (application_id, ((id + 0)));
CREATE UNIQUE INDEX events_by_idempotency_key ON events USING btree (idempotency_key, application_id) WHERE (idempotency_key IS NOT NULL);
CREATE INDEX events_by_subject ON events USING btree (lower((subject COLLATE "C")), application_id, ((id + 0))) WHERE (subject IS NOT NULL);
CREATE INDEX lanes_by_application ON lanes USING btree (application_id);
CREATE INDEX lanes_ordered ON lanes USING btree (endpoint_id) WHERE ordered;
CREATE INDEX lanes_troubled ON lanes USING btree (endpoint_id) WHERE ((off_reason IS NOT NULL) OR (failures > 0) OR (recent_failures > 5) OR (recent_losses > 5));
CREATE INDEX lanes_waking ON lanes USING btree (wake_at) WHERE (wake_at IS NOT NULL);
CREATE INDEX mails_by_endpoint ON mails USING btree (endpoint_id);
CREATE INDEX mails_due ON mails USING btree (due_at);
CREATE INDEX queue_due ON queue USING btree (endpoint_id, due_at, ((delivery_id + 0)));
CREATE INDEX queue_failed_in_line ON queue USING btree (endpoint_id) WHERE ((line IS NOT NULL) AND ((step > 0) OR (due_at = '253402300799001'::bigint)));
CREATE INDEX queue_lines ON queue USING btree (endpoint_id, line, place, delivery_id) WHERE (line IS NOT NULL);
CREATE INDEX receipts_by_expiry ON receipts USING btree (expires_at);
CREATE INDEX sources_by_application ON sources USING btree (application_id, id);
CREATE INDEX tasks_running ON tasks USING btree (owner_id) WHERE running;
CREATE INDEX templates_by_endpoint ON templates USING btree (endpoint_id);
CREATE INDEX templates_replaced ON templates USING btree (replaced_at) WHERE (replaced_at IS NOT NULL);
CREATE INDEX throttles_by_expiry ON throttles USING btree (expires_at);
CREATE INDEX tokens_by_application ON tokens USING btree (application_id);
CREATE INDEX tokens_by_expiry ON tokens USING btree (expires_at);
CREATE INDEX tokens_by_invitee ON tokens USING btree (invitee_id) WHERE (invitee_id IS NOT NULL);
CREATE INDEX tokens_by_key ON tokens USING btree (key_id);
CREATE INDEX tokens_by_user ON tokens USING btree (user_id);
CREATE INDEX usage_by_application ON usage USING btree (application_id, period, starts_at);
CREATE UNIQUE INDEX users_by_subject ON users USING btree (issuer, subject);
ALTER TABLE ONLY allowances
    ADD CONSTRAINT allowances_application_id_fkey FOREIGN KEY (application_id) REFERENCES applications(id) ON DELETE CASCADE;
ALTER TABLE ONLY api_keys
    ADD CONSTRAINT api_keys_application_id_fkey FOREIGN KEY (application_id) REFERENCES applications(id) ON DELETE CASCADE;
ALTER TABLE ONLY attempt_trail
    ADD CONSTRAINT attempt_trail_application_id_fkey FOREIGN KEY (application_id) REFERENCES applications(id) ON DELETE CASCADE;
ALTER TABLE ONLY digests
    ADD CONSTRAINT digests_application_id_fkey FOREIGN KEY (application_id) REFERENCES applications(id) ON DELETE CASCADE;
ALTER TABLE ONLY endpoints
    ADD CONSTRAINT endpoints_application_id_fkey FOREIGN KEY (application_id) REFERENCES applications(id) ON DELETE CASCADE;
ALTER TABLE ONLY expiries
    ADD CONSTRAINT expiries_endpoint_id_fkey FOREIGN KEY (endpoint_id) REFERENCES endpoints(id) ON DELETE CASCADE;
ALTER TABLE ONLY feed_horizons
    ADD CONSTRAINT feed_horizons_application_id_fkey FOREIGN KEY (application_id) REFERENCES applications(id) ON DELETE CASCADE;
ALTER TABLE ONLY lanes
    ADD CONSTRAINT lanes_endpoint_id_fkey FOREIGN KEY (endpoint_id) REFERENCES endpoints(id) ON DELETE CASCADE;
ALTER TABLE ONLY mails
    ADD CONSTRAINT mails_application_id_fkey FOREIGN KEY (application_id) REFERENCES applications(id) ON DELETE CASCADE;
ALTER TABLE ONLY mails
    ADD CONSTRAINT mails_endpoint_id_fkey FOREIGN KEY (endpoint_id) REFERENCES endpoints(id) ON DELETE CASCADE;
ALTER TABLE ONLY refusals
    ADD CONSTRAINT refusals_source_id_fkey FOREIGN KEY (source_id) REFERENCES sources(id) ON DELETE CASCADE;
ALTER TABLE ONLY second_factors
    ADD CONSTRAINT second_factors_id_fkey FOREIGN KEY (id) REFERENCES users(id) ON DELETE CASCADE;
ALTER TABLE ONLY sources
    ADD CONSTRAINT sources_application_id_fkey FOREIGN KEY (application_id) REFERENCES applications(id) ON DELETE CASCADE;
ALTER TABLE ONLY templates
    ADD CONSTRAINT templates_endpoint_id_fkey FOREIGN KEY (endpoint_id) REFERENCES endpoints(id) ON DELETE CASCADE;
ALTER TABLE ONLY tokens
    ADD CONSTRAINT tokens_application_id_fkey FOREIGN KEY (application_id) REFERENCES applications(id) ON DELETE CASCADE;
ALTER TABLE ONLY tokens
    ADD CONSTRAINT tokens_key_id_fkey FOREIGN KEY (key_id) REFERENCES api_keys(id) ON DELETE CASCADE;
ALTER TABLE ONLY tokens
    ADD CONSTRAINT tokens_user_id_fkey FOREIGN KEY (user_id) REFERENCES users(id) ON DELETE CASCADE;
