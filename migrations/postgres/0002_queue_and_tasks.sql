-- The same tables as in ../sqlite, where they are explained.

-- The lock that every write of an older process takes, so that this waits for those and deadlocks with none.
SELECT pg_advisory_xact_lock(4001);
-- All at the start. An older process's read that holds one and waits for another would otherwise deadlock with this,
-- on every try and after all the work.
LOCK TABLE recoveries, purges, deliveries, lanes, endpoints, instance, audit, mails, events, applications, event_types, tokens;

ALTER TABLE instance RENAME COLUMN version TO settings_version;
ALTER TABLE instance RENAME COLUMN master_key_id TO store_key_id;
ALTER TABLE audit RENAME COLUMN target TO target_id;

ALTER TABLE instance ADD COLUMN keys_version BIGINT NOT NULL DEFAULT 0;
ALTER TABLE instance ADD COLUMN event_id_floor BIGINT NOT NULL DEFAULT 0;

CREATE TABLE processes (
    id BIGINT PRIMARY KEY,
    master_key_id TEXT NOT NULL,
    pulses BIGINT NOT NULL,
    seen_at BIGINT NOT NULL,
    ballast BYTEA
);

ALTER TABLE lanes ADD COLUMN holds BIGINT NOT NULL DEFAULT 0;
ALTER TABLE lanes ADD COLUMN successes_since_hold BIGINT;

ALTER TABLE lanes ADD COLUMN recent_outcomes BIGINT NOT NULL DEFAULT 0;
ALTER TABLE lanes ADD COLUMN recent_failures BIGINT NOT NULL DEFAULT 0;
ALTER TABLE lanes ADD COLUMN shaky_since BIGINT;

DROP INDEX lanes_failing;
CREATE INDEX lanes_troubled ON lanes (endpoint_id) WHERE off_reason IS NOT NULL OR failures > 0 OR recent_failures > 5;

ALTER TABLE endpoints ADD COLUMN search_text TEXT NOT NULL DEFAULT '';

ALTER TABLE endpoints ADD COLUMN channels TEXT NOT NULL DEFAULT '[]';
ALTER TABLE endpoints ADD COLUMN filter_json TEXT;
ALTER TABLE endpoints ADD COLUMN template TEXT;
ALTER TABLE endpoints ADD COLUMN template_id BIGINT;
ALTER TABLE endpoints ADD COLUMN credentials TEXT NOT NULL DEFAULT '{}';

CREATE TABLE templates (
    id BIGINT PRIMARY KEY,
    endpoint_id BIGINT NOT NULL REFERENCES endpoints ON DELETE CASCADE,
    template TEXT NOT NULL,
    replaced_at BIGINT
);

CREATE INDEX templates_by_endpoint ON templates (endpoint_id);
CREATE INDEX templates_replaced ON templates (replaced_at) WHERE replaced_at IS NOT NULL;

ALTER TABLE lanes ADD COLUMN ordered BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE lanes ADD COLUMN is_forming_lines BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE lanes ADD COLUMN last_place BIGINT NOT NULL DEFAULT 0;
ALTER TABLE lanes ADD COLUMN filter_skipped_at BIGINT;

ALTER TABLE events ADD COLUMN test BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE events SET test = TRUE WHERE id IN (SELECT event_id FROM deliveries WHERE test);

ALTER TABLE events ADD COLUMN channels TEXT NOT NULL DEFAULT '[]';

ALTER TABLE audit ADD COLUMN target_name TEXT;
ALTER TABLE audit ADD COLUMN application_name_then TEXT;
ALTER TABLE audit ADD COLUMN changes TEXT;
ALTER TABLE audit ADD COLUMN portal BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE audit SET portal = TRUE WHERE actor_name = 'Portal visitor';

CREATE INDEX audit_of_portal ON audit (id) WHERE portal;

ALTER TABLE mails ADD COLUMN endpoint_id BIGINT REFERENCES endpoints ON DELETE CASCADE;
ALTER TABLE mails ADD COLUMN held_until BIGINT;
ALTER TABLE mails ADD COLUMN is_first BOOLEAN NOT NULL DEFAULT FALSE;

CREATE INDEX mails_by_endpoint ON mails (endpoint_id);

CREATE TABLE queue (
    delivery_id BIGINT PRIMARY KEY,
    endpoint_id BIGINT NOT NULL,
    event_id BIGINT NOT NULL,
    size BIGINT NOT NULL,
    test BOOLEAN NOT NULL,
    status TEXT NOT NULL,
    attempts BIGINT NOT NULL,
    step BIGINT NOT NULL,
    next_trigger TEXT NOT NULL,
    due_at BIGINT NOT NULL,
    resume_at BIGINT,
    leased_at BIGINT,
    tried_at BIGINT,
    line TEXT COLLATE "C",
    place BIGINT
-- Nearly every row is soon dead, and giving the room back would take a lock that stops deliveries.
) WITH (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_cost_delay = 0, vacuum_truncate = false);

INSERT INTO queue
SELECT d.id, endpoint_id, event_id, size, d.test, status, attempts, step, next_trigger, due_at, NULL, leased_at,
    last_attempt_at, NULL, NULL
FROM deliveries d JOIN events e ON e.id = d.event_id WHERE due_at IS NOT NULL ORDER BY d.id;

CREATE INDEX queue_lines ON queue (endpoint_id, line, place, delivery_id) WHERE line IS NOT NULL;
-- With the bare id, a plan that was made on an empty queue may walk all of this index to find one delivery.
CREATE INDEX queue_due ON queue (endpoint_id, due_at, (delivery_id + 0));

CREATE TABLE hourly_deliveries (
    hour BIGINT NOT NULL,
    owner_id BIGINT NOT NULL,
    pending BIGINT NOT NULL,
    delivered BIGINT NOT NULL,
    abandoned BIGINT NOT NULL,
    missed BIGINT NOT NULL,
    PRIMARY KEY (hour, owner_id)
) WITH (fillfactor = 70);

WITH counted AS MATERIALIZED (
    SELECT (event_id >> 21) / 3600000 * 3600000 AS hour, application_id, endpoint_id,
        count(*) FILTER (WHERE status = 'pending') AS pending,
        count(*) FILTER (WHERE status = 'delivered') AS delivered,
        count(*) FILTER (WHERE status = 'abandoned') AS abandoned,
        count(*) FILTER (WHERE status = 'missed') AS missed
    FROM deliveries WHERE NOT test GROUP BY 1, 2, 3
)
INSERT INTO hourly_deliveries
SELECT hour, owner_id, sum(pending), sum(delivered), sum(abandoned), sum(missed) FROM (
    SELECT endpoint_id AS owner_id, * FROM counted
    UNION ALL SELECT application_id, * FROM counted
    UNION ALL SELECT 0, * FROM counted WHERE application_id <> 2
) AS owned GROUP BY 1, 2;

INSERT INTO hourly_stats
SELECT hour, 0, bucket, sum(succeeded), sum(failed) FROM hourly_stats
WHERE owner_id IN (SELECT id FROM applications WHERE id <> 2) GROUP BY hour, bucket;

CREATE TABLE tallies (
    id BIGINT PRIMARY KEY,
    changes BYTEA NOT NULL
) WITH (vacuum_truncate = false);

ALTER TABLE tallies ALTER COLUMN changes SET STORAGE EXTERNAL;

DROP INDEX deliveries_by_application, deliveries_due, deliveries_lost;
ALTER TABLE deliveries ADD COLUMN loss TEXT, ADD COLUMN tried_at BIGINT,
    ADD COLUMN given_up BOOLEAN NOT NULL DEFAULT FALSE;

UPDATE deliveries SET loss = status, tried_at = last_attempt_at
WHERE status IN ('abandoned', 'missed');

ALTER TABLE deliveries DROP COLUMN status, DROP COLUMN attempts, DROP COLUMN step, DROP COLUMN next_trigger,
    DROP COLUMN due_at, DROP COLUMN leased_at, DROP COLUMN response_code, DROP COLUMN error,
    DROP COLUMN last_attempt_at;

CREATE INDEX deliveries_by_event ON deliveries (application_id, (event_id + 0), id);
CREATE INDEX deliveries_lost ON deliveries (endpoint_id, event_id, loss, tried_at, given_up)
    WHERE loss IS NOT NULL AND NOT test;

CREATE TABLE tasks (
    owner_id BIGINT NOT NULL,
    kind TEXT NOT NULL,
    application_id BIGINT,
    plan TEXT NOT NULL,
    total BIGINT,
    done BIGINT NOT NULL,
    running BOOLEAN NOT NULL,
    PRIMARY KEY (owner_id, kind)
);

CREATE INDEX tasks_running ON tasks (owner_id) WHERE running;

INSERT INTO tasks
SELECT endpoint_id, 'recovery', application_id,
    json_build_object('from_event', from_event, 'before_event', before_event, 'asked_from', asked_from,
        'asked_before', asked_before, 'tried_since_millis', tried_since, 'rate', rate,
        'paced_until_micros', paced_until_micros)::text,
    count, replayed, running
FROM recoveries JOIN endpoints ON id = endpoint_id;

INSERT INTO tasks
SELECT owner_id, CASE WHEN is_application THEN 'application_purge' ELSE 'endpoint_purge' END, NULL, '{}', NULL, 0, TRUE
FROM purges;

DROP TABLE recoveries;
DROP TABLE purges;

ALTER TABLE applications ADD COLUMN metadata TEXT NOT NULL DEFAULT '{}';
ALTER TABLE endpoints ADD COLUMN metadata TEXT NOT NULL DEFAULT '{}';

ALTER TABLE event_types ADD COLUMN deprecated BOOLEAN NOT NULL DEFAULT FALSE,
    ADD COLUMN internal BOOLEAN NOT NULL DEFAULT FALSE;

ALTER TABLE tokens ADD COLUMN actor TEXT, ADD COLUMN return_url TEXT, ADD COLUMN theme TEXT;

CREATE TABLE branding (
    id BIGINT PRIMARY KEY CHECK (id = 1),
    name TEXT,
    color TEXT,
    support_url TEXT,
    public_docs BOOLEAN NOT NULL,
    logo_path TEXT,
    logo TEXT
);

ALTER TABLE events ADD COLUMN trace TEXT;

ALTER TABLE users ADD COLUMN issuer TEXT, ADD COLUMN subject TEXT,
    ADD COLUMN role_is_claimed BOOLEAN NOT NULL DEFAULT FALSE;

CREATE UNIQUE INDEX users_by_subject ON users (issuer, subject);

ALTER TABLE applications ADD COLUMN alias TEXT, ADD COLUMN imported_id TEXT, ADD COLUMN annotations TEXT,
    ADD COLUMN updated_at BIGINT;

UPDATE applications SET alias = client_id WHERE substr(client_id, 1, 4) <> 'app_';

CREATE UNIQUE INDEX applications_by_alias ON applications (alias);
CREATE UNIQUE INDEX applications_by_imported_id ON applications (imported_id);

ALTER TABLE endpoints ADD COLUMN alias TEXT, ADD COLUMN imported_id TEXT,
    ADD COLUMN bare_body BOOLEAN NOT NULL DEFAULT FALSE, ADD COLUMN readable_secret BOOLEAN NOT NULL DEFAULT FALSE,
    ADD COLUMN twin_prefix TEXT, ADD COLUMN updated_at BIGINT;

ALTER TABLE events ADD COLUMN alias TEXT, ADD COLUMN erased BOOLEAN NOT NULL DEFAULT FALSE;

CREATE UNIQUE INDEX events_by_alias ON events (alias, application_id) WHERE alias IS NOT NULL;

ALTER TABLE event_types ADD COLUMN annotations TEXT, ADD COLUMN updated_at BIGINT;

ALTER TABLE tokens ADD COLUMN visit_ends_by BIGINT;

CREATE TABLE answers (
    digest BYTEA PRIMARY KEY,
    sealed BYTEA,
    expires_at BIGINT NOT NULL
);

CREATE INDEX answers_by_expiry ON answers (expires_at);
