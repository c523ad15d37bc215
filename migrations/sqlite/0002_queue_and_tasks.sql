-- The renamed columns make every write of a process from before this migration fail, and its /readyz too.
ALTER TABLE instance RENAME COLUMN version TO settings_version;
ALTER TABLE instance RENAME COLUMN master_key_id TO store_key_id;
ALTER TABLE audit RENAME COLUMN target TO target_id;

-- Raised when a key may have stopped working.
ALTER TABLE instance ADD COLUMN keys_version INTEGER NOT NULL DEFAULT 0;
-- New events get ids above this, even if the newest ones were erased.
ALTER TABLE instance ADD COLUMN event_id_floor INTEGER NOT NULL DEFAULT 0;

-- Each running server rewrites its row every few seconds, which also proves that the store can be written.
CREATE TABLE processes (
    id INTEGER PRIMARY KEY,
    master_key_id TEXT NOT NULL,
    pulses INTEGER NOT NULL,
    seen_at INTEGER NOT NULL,
    -- Filled after a failure, since a full disk may still take a small write.
    ballast BLOB
);

-- Holds after a 429 since the last success.
ALTER TABLE lanes ADD COLUMN holds INTEGER NOT NULL DEFAULT 0;
-- Set while the endpoint is given more requests at once, step by step, after a hold.
ALTER TABLE lanes ADD COLUMN successes_since_hold INTEGER;

-- A bit for each of its last ten attempts that failed, how many those are, and since when there has been one.
ALTER TABLE lanes ADD COLUMN recent_outcomes INTEGER NOT NULL DEFAULT 0;
ALTER TABLE lanes ADD COLUMN recent_failures INTEGER NOT NULL DEFAULT 0;
ALTER TABLE lanes ADD COLUMN shaky_since INTEGER;

DROP INDEX lanes_failing;
CREATE INDEX lanes_troubled ON lanes (endpoint_id) WHERE off_reason IS NOT NULL OR failures > 0 OR recent_failures > 5;

-- URL and description in lower case. The engine fills it in, since lower() may know only ASCII.
ALTER TABLE endpoints ADD COLUMN search_text TEXT NOT NULL DEFAULT '';

ALTER TABLE endpoints ADD COLUMN channels TEXT NOT NULL DEFAULT '[]';
ALTER TABLE endpoints ADD COLUMN filter_json TEXT;
-- As JSON, and its id in `templates`.
ALTER TABLE endpoints ADD COLUMN template TEXT;
ALTER TABLE endpoints ADD COLUMN template_id INTEGER;
-- What may be shown of the credentials in `sealed`.
ALTER TABLE endpoints ADD COLUMN credentials TEXT NOT NULL DEFAULT '{}';

-- Every version that a kept attempt may have been rendered with.
CREATE TABLE templates (
    id INTEGER PRIMARY KEY,
    endpoint_id INTEGER NOT NULL REFERENCES endpoints ON DELETE CASCADE,
    template TEXT NOT NULL,
    replaced_at INTEGER
);

CREATE INDEX templates_by_endpoint ON templates (endpoint_id);
CREATE INDEX templates_replaced ON templates (replaced_at) WHERE replaced_at IS NOT NULL;

ALTER TABLE lanes ADD COLUMN ordered BOOLEAN NOT NULL DEFAULT FALSE;
-- Nothing is sent until a task has put what was pending into lines.
ALTER TABLE lanes ADD COLUMN is_forming_lines BOOLEAN NOT NULL DEFAULT FALSE;
-- The `place` of the entry that last joined any of its lines.
ALTER TABLE lanes ADD COLUMN last_place INTEGER NOT NULL DEFAULT 0;
ALTER TABLE lanes ADD COLUMN filter_skipped_at INTEGER;

ALTER TABLE events ADD COLUMN test BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE events SET test = TRUE WHERE id IN (SELECT event_id FROM deliveries WHERE test);

ALTER TABLE events ADD COLUMN channels TEXT NOT NULL DEFAULT '[]';

ALTER TABLE audit ADD COLUMN target_name TEXT;
-- Shown once the application is deleted.
ALTER TABLE audit ADD COLUMN application_name_then TEXT;
-- Each changed field's value before and after, as JSON.
ALTER TABLE audit ADD COLUMN changes TEXT;
ALTER TABLE audit ADD COLUMN portal BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE audit SET portal = TRUE WHERE actor_name = 'Portal visitor';

CREATE INDEX audit_of_portal ON audit (id) WHERE portal;

-- Mail about an endpoint is dropped if the endpoint is well again before held_until.
ALTER TABLE mails ADD COLUMN endpoint_id INTEGER REFERENCES endpoints ON DELETE CASCADE;
ALTER TABLE mails ADD COLUMN held_until INTEGER;
-- Whether it is the first news of its outage.
ALTER TABLE mails ADD COLUMN is_first BOOLEAN NOT NULL DEFAULT FALSE;

CREATE INDEX mails_by_endpoint ON mails (endpoint_id);

-- The deliveries that are owed an attempt. It holds all that the dispatcher reads but the body.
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
);

INSERT INTO queue
SELECT d.id, endpoint_id, event_id, size, d.test, status, attempts, step, next_trigger, due_at, NULL, leased_at,
    last_attempt_at, NULL, NULL
FROM deliveries d JOIN events e ON e.id = d.event_id WHERE due_at IS NOT NULL ORDER BY d.id;

CREATE INDEX queue_lines ON queue (endpoint_id, line, place, delivery_id) WHERE line IS NOT NULL;
CREATE INDEX queue_due ON queue (endpoint_id, due_at);

-- Today's status of the deliveries, tests aside, whose events were published in an hour. Here and in hourly_stats,
-- the owner 0 is every application but `system`.
CREATE TABLE hourly_deliveries (
    hour INTEGER NOT NULL,
    owner_id INTEGER NOT NULL,
    pending INTEGER NOT NULL,
    delivered INTEGER NOT NULL,
    abandoned INTEGER NOT NULL,
    missed INTEGER NOT NULL,
    PRIMARY KEY (hour, owner_id)
) WITHOUT ROWID;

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

-- What one transaction adds to the two hourly tables, until a chore folds it in.
CREATE TABLE tallies (
    id INTEGER PRIMARY KEY,
    changes BLOB NOT NULL
);

-- A delivery that is neither in the queue nor lost was delivered, so a success changes no row here.
ALTER TABLE deliveries RENAME TO wide_deliveries;
DROP INDEX deliveries_by_endpoint;
DROP INDEX deliveries_by_application;
DROP INDEX deliveries_lost;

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
);

INSERT INTO deliveries
SELECT id, application_id, endpoint_id, event_id, test,
    CASE WHEN status IN ('abandoned', 'missed') THEN status END,
    CASE WHEN status IN ('abandoned', 'missed') THEN last_attempt_at END, FALSE
FROM wide_deliveries ORDER BY id;

DROP TABLE wide_deliveries;

CREATE UNIQUE INDEX deliveries_by_endpoint ON deliveries (endpoint_id, event_id);
CREATE INDEX deliveries_by_event ON deliveries (application_id, event_id);
CREATE INDEX deliveries_lost ON deliveries (endpoint_id, event_id, loss, tried_at, given_up)
    WHERE loss IS NOT NULL AND NOT test;

-- Work that is too long for one transaction.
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

INSERT INTO tasks
SELECT endpoint_id, 'recovery', application_id,
    json_object('from_event', from_event, 'before_event', before_event, 'asked_from', asked_from,
        'asked_before', asked_before, 'tried_since_millis', tried_since, 'rate', rate,
        'paced_until_micros', paced_until_micros),
    count, replayed, running
FROM recoveries JOIN endpoints ON id = endpoint_id;

INSERT INTO tasks
SELECT owner_id, CASE WHEN is_application THEN 'application_purge' ELSE 'endpoint_purge' END, NULL, '{}', NULL, 0, TRUE
FROM purges;

DROP TABLE recoveries;
DROP TABLE purges;

ALTER TABLE applications ADD COLUMN metadata TEXT NOT NULL DEFAULT '{}';
ALTER TABLE endpoints ADD COLUMN metadata TEXT NOT NULL DEFAULT '{}';

ALTER TABLE event_types ADD COLUMN deprecated BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE event_types ADD COLUMN internal BOOLEAN NOT NULL DEFAULT FALSE;

-- Of portal links and visits.
ALTER TABLE tokens ADD COLUMN actor TEXT;
ALTER TABLE tokens ADD COLUMN return_url TEXT;
ALTER TABLE tokens ADD COLUMN theme TEXT;

-- At most one row. It is apart from `instance`, which every round reads, since a logo is large.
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

-- The publish's traceparent.
ALTER TABLE events ADD COLUMN trace TEXT;

-- Who the user is to an identity provider. One who has no password has an empty password_hash.
ALTER TABLE users ADD COLUMN issuer TEXT;
ALTER TABLE users ADD COLUMN subject TEXT;
ALTER TABLE users ADD COLUMN role_is_claimed BOOLEAN NOT NULL DEFAULT FALSE;

CREATE UNIQUE INDEX users_by_subject ON users (issuer, subject);

-- An alias is a name that its owner may change. An imported id is the one that another sender gave it. No two
-- applications share any of their ids, client ids and aliases, and neither do two endpoints of one.
ALTER TABLE applications ADD COLUMN alias TEXT;
ALTER TABLE applications ADD COLUMN imported_id TEXT;
-- JSON that a translating API gives back, and that nothing acts on.
ALTER TABLE applications ADD COLUMN annotations TEXT;
ALTER TABLE applications ADD COLUMN updated_at INTEGER;

UPDATE applications SET alias = client_id WHERE substr(client_id, 1, 4) <> 'app_';

CREATE UNIQUE INDEX applications_by_alias ON applications (alias);
CREATE UNIQUE INDEX applications_by_imported_id ON applications (imported_id);

ALTER TABLE endpoints ADD COLUMN alias TEXT;
ALTER TABLE endpoints ADD COLUMN imported_id TEXT;
ALTER TABLE endpoints ADD COLUMN bare_body BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE endpoints ADD COLUMN readable_secret BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE endpoints ADD COLUMN twin_prefix TEXT;
ALTER TABLE endpoints ADD COLUMN updated_at INTEGER;

ALTER TABLE events ADD COLUMN alias TEXT;
-- Its body is gone, and it is never sent again.
ALTER TABLE events ADD COLUMN erased BOOLEAN NOT NULL DEFAULT FALSE;

CREATE UNIQUE INDEX events_by_alias ON events (alias, application_id) WHERE alias IS NOT NULL;

ALTER TABLE event_types ADD COLUMN annotations TEXT;
ALTER TABLE event_types ADD COLUMN updated_at INTEGER;

-- Of a portal link: the latest that its visit may end.
ALTER TABLE tokens ADD COLUMN visit_ends_by INTEGER;

-- What to answer if a request comes again. Only that request can decrypt it.
CREATE TABLE answers (
    digest BLOB PRIMARY KEY,
    -- Null while the first is being worked on.
    sealed BLOB,
    expires_at INTEGER NOT NULL
);

CREATE INDEX answers_by_expiry ON answers (expires_at);
