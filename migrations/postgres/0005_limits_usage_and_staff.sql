ALTER TABLE applications ADD COLUMN suspended BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE applications ADD COLUMN max_endpoints BIGINT;
ALTER TABLE applications ADD COLUMN max_per_second DOUBLE PRECISION;
ALTER TABLE applications ADD COLUMN max_per_month BIGINT;
ALTER TABLE applications ADD COLUMN retention_seconds BIGINT;
CREATE INDEX applications_by_retention ON applications (retention_seconds) WHERE retention_seconds IS NOT NULL;

CREATE TABLE allowances (
    application_id BIGINT PRIMARY KEY REFERENCES applications ON DELETE CASCADE,
    paced_until_micros BIGINT NOT NULL,
    month BIGINT NOT NULL,
    used BIGINT NOT NULL,
    told_percent BIGINT NOT NULL
);

UPDATE applications SET max_per_second = least(substring(annotations FROM '"throttle_rate": *([0-9]+)')::float8, 100000)
WHERE substring(annotations FROM '"throttle_rate": *([0-9]+)')::float8 > 0;
INSERT INTO allowances SELECT id, 0, 0, 0, 0 FROM applications WHERE max_per_second IS NOT NULL;
ALTER TABLE applications ADD COLUMN by_compatible_api BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE applications SET by_compatible_api = TRUE WHERE annotations IS NOT NULL;
ALTER TABLE applications DROP COLUMN annotations;

ALTER TABLE queue ADD COLUMN is_uncounted BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE deliveries ADD COLUMN is_uncounted BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE lanes ADD COLUMN uncounted BIGINT NOT NULL DEFAULT 0;

CREATE TABLE body_expiries (
    event_id BIGINT PRIMARY KEY,
    application_id BIGINT NOT NULL,
    due_at BIGINT NOT NULL
);
CREATE INDEX body_expiries_due ON body_expiries (due_at);

ALTER TABLE tallies ADD COLUMN usage BYTEA;

CREATE TABLE usage (
    period TEXT NOT NULL,
    starts_at BIGINT NOT NULL,
    application_id BIGINT NOT NULL,
    events BIGINT NOT NULL,
    deliveries BIGINT NOT NULL,
    attempts BIGINT NOT NULL,
    bytes BIGINT NOT NULL,
    PRIMARY KEY (period, starts_at, application_id)
);
CREATE INDEX usage_by_application ON usage (application_id, period, starts_at);

CREATE TABLE deleted_applications (
    id BIGINT PRIMARY KEY,
    client_id TEXT NOT NULL,
    deleted_at BIGINT NOT NULL
);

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
SELECT 'month', extract(epoch FROM date_trunc('month', to_timestamp(starts_at / 1000) AT TIME ZONE 'UTC'))::bigint * 1000, application_id,
    sum(events), sum(deliveries), sum(attempts), sum(bytes)
FROM usage GROUP BY 2, 3;

ALTER TABLE api_keys ADD COLUMN rate_limit DOUBLE PRECISION;

ALTER TABLE users ADD COLUMN applications TEXT;
ALTER TABLE users ADD COLUMN sees_payloads BOOLEAN NOT NULL DEFAULT TRUE;
ALTER TABLE users ADD COLUMN last_sign_in_at BIGINT;

ALTER TABLE tokens ADD COLUMN invitee_id BIGINT;
ALTER TABLE tokens ADD COLUMN applications TEXT;
ALTER TABLE tokens ADD COLUMN sees_payloads BOOLEAN NOT NULL DEFAULT TRUE;
UPDATE tokens SET invitee_id = ((expires_at - 604800000) << 21)
    + (SELECT count(*) FROM tokens other WHERE other.expires_at = tokens.expires_at AND other.email < tokens.email)
WHERE email IS NOT NULL;
CREATE INDEX tokens_by_invitee ON tokens (invitee_id) WHERE invitee_id IS NOT NULL;

CREATE TABLE second_factors (
    id BIGINT PRIMARY KEY REFERENCES users ON DELETE CASCADE,
    master_key_id TEXT NOT NULL,
    sealed BYTEA NOT NULL,
    is_confirmed BOOLEAN NOT NULL
);
ALTER TABLE instance ADD COLUMN demands_second_factor BOOLEAN NOT NULL DEFAULT FALSE;

CREATE INDEX audit_by_action ON audit (action, (id + 0));
CREATE INDEX audit_by_application ON audit (application_id, (id + 0));
