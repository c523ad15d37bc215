ALTER TABLE applications ADD COLUMN suspended BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE applications ADD COLUMN max_endpoints INTEGER;
ALTER TABLE applications ADD COLUMN max_per_second REAL;
ALTER TABLE applications ADD COLUMN max_per_month INTEGER;
ALTER TABLE applications ADD COLUMN retention_seconds INTEGER;
CREATE INDEX applications_by_retention ON applications (retention_seconds) WHERE retention_seconds IS NOT NULL;

-- What is left of an application's pace and of its month. Only one with such a limit has a row.
CREATE TABLE allowances (
    application_id INTEGER PRIMARY KEY REFERENCES applications ON DELETE CASCADE,
    paced_until_micros INTEGER NOT NULL,
    month INTEGER NOT NULL,
    used INTEGER NOT NULL,
    -- The share of the month's limit that the last alert was about.
    told_percent INTEGER NOT NULL
);

-- Svix's rate of an application was only kept. It now is a limit.
UPDATE applications SET max_per_second = min(annotations ->> 'throttle_rate', 100000)
WHERE json_valid(annotations) AND annotations ->> 'throttle_rate' > 0;
INSERT INTO allowances SELECT id, 0, 0, 0, 0 FROM applications WHERE max_per_second IS NOT NULL;
ALTER TABLE applications ADD COLUMN by_compatible_api BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE applications SET by_compatible_api = TRUE WHERE annotations IS NOT NULL;
ALTER TABLE applications DROP COLUMN annotations;

-- It came past the monthly limit, and counts when it is first sent.
ALTER TABLE queue ADD COLUMN is_uncounted BOOLEAN NOT NULL DEFAULT FALSE;
-- The same, of one that was given up.
ALTER TABLE deliveries ADD COLUMN is_uncounted BOOLEAN NOT NULL DEFAULT FALSE;
-- How many of those its queue holds, at most.
ALTER TABLE lanes ADD COLUMN uncounted INTEGER NOT NULL DEFAULT 0;

-- Events whose bodies go sooner than they do.
CREATE TABLE body_expiries (
    event_id INTEGER PRIMARY KEY,
    application_id INTEGER NOT NULL,
    due_at INTEGER NOT NULL
);
CREATE INDEX body_expiries_due ON body_expiries (due_at);

ALTER TABLE tallies ADD COLUMN usage BLOB;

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

-- They name the usage that outlives them.
CREATE TABLE deleted_applications (
    id INTEGER PRIMARY KEY,
    client_id TEXT NOT NULL,
    deleted_at INTEGER NOT NULL
);

-- Usage starts with what the store still holds.
INSERT INTO usage
SELECT 'day', day_number * 86400000, application_id, sum(events), sum(deliveries), sum(attempts), sum(bytes) FROM (
    SELECT (id >> 21) / 86400000 AS day_number, application_id,
        count(*) AS events, 0 AS deliveries, 0 AS attempts, sum(octet_length(body)) AS bytes
    FROM events WHERE NOT test GROUP BY 1, 2
    UNION ALL
    SELECT (id >> 21) / 86400000, application_id, 0, count(*), 0, 0
    FROM deliveries WHERE NOT test AND COALESCE(loss, '') <> 'missed' GROUP BY 1, 2
    UNION ALL
    SELECT hour / 86400000, owner_id, 0, 0, sum(succeeded + failed), 0 FROM hourly_stats GROUP BY 1, 2
) AS parts WHERE application_id IN (SELECT id FROM applications) GROUP BY day_number, application_id;
INSERT INTO usage
SELECT 'day', starts_at, 0, sum(events), sum(deliveries), sum(attempts), sum(bytes)
FROM usage WHERE application_id <> 2 GROUP BY starts_at;
INSERT INTO usage
SELECT 'month', unixepoch(starts_at / 1000, 'unixepoch', 'start of month') * 1000, application_id,
    sum(events), sum(deliveries), sum(attempts), sum(bytes)
FROM usage GROUP BY 2, 3;

-- Requests a second, for each process.
ALTER TABLE api_keys ADD COLUMN rate_limit REAL;

-- A JSON list of ids. Null means all.
ALTER TABLE users ADD COLUMN applications TEXT;
ALTER TABLE users ADD COLUMN sees_payloads BOOLEAN NOT NULL DEFAULT TRUE;
ALTER TABLE users ADD COLUMN last_sign_in_at INTEGER;

-- Of an invitation: the id that its user will have, and the same two.
ALTER TABLE tokens ADD COLUMN invitee_id INTEGER;
ALTER TABLE tokens ADD COLUMN applications TEXT;
ALTER TABLE tokens ADD COLUMN sees_payloads BOOLEAN NOT NULL DEFAULT TRUE;
UPDATE tokens SET invitee_id = ((expires_at - 604800000) << 21)
    + (SELECT count(*) FROM tokens other WHERE other.expires_at = tokens.expires_at AND other.email < tokens.email)
WHERE email IS NOT NULL;
CREATE INDEX tokens_by_invitee ON tokens (invitee_id) WHERE invitee_id IS NOT NULL;

CREATE TABLE second_factors (
    id INTEGER PRIMARY KEY REFERENCES users ON DELETE CASCADE,
    master_key_id TEXT NOT NULL,
    -- Its secret and what has been used of it, under AES-256-GCM.
    sealed BLOB NOT NULL,
    -- False until its user has given a first code.
    is_confirmed BOOLEAN NOT NULL
);
ALTER TABLE instance ADD COLUMN demands_second_factor BOOLEAN NOT NULL DEFAULT FALSE;

CREATE INDEX audit_by_action ON audit (action, id);
CREATE INDEX audit_by_application ON audit (application_id, id);
