-- The same tables as in ../sqlite, where they are explained.

-- All at the start, so that this deadlocks with an older process before its work and not after it.
LOCK TABLE instance, lanes, queue, events, attempts, hourly_stats, endpoints, applications, digests, tokens, users, tasks;

ALTER TABLE instance RENAME COLUMN reset_version TO all_outdated_version;
ALTER TABLE instance ADD COLUMN catalogue_version BIGINT NOT NULL DEFAULT 0;

ALTER TABLE lanes DROP COLUMN filter_skipped_at,
    ADD COLUMN recent_endings BIGINT NOT NULL DEFAULT 0,
    ADD COLUMN recent_losses BIGINT NOT NULL DEFAULT 0,
    ADD COLUMN is_reported BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE lanes SET is_reported = TRUE WHERE failures >= 5;
ALTER TABLE lanes ADD COLUMN awaits_healing BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE lanes ADD COLUMN healed_at BIGINT;
-- Healing has become the default, and no probe may be planned for these.
UPDATE lanes SET awaits_healing = TRUE, wake_at = COALESCE(wake_at, last_off_at) WHERE off_reason = 'failures';

DROP INDEX lanes_troubled;
CREATE INDEX lanes_troubled ON lanes (endpoint_id)
    WHERE off_reason IS NOT NULL OR failures > 0 OR recent_failures > 5 OR recent_losses > 5;
CREATE INDEX lanes_ordered ON lanes (endpoint_id) WHERE ordered;

CREATE INDEX queue_failed_in_line ON queue (endpoint_id)
    WHERE line IS NOT NULL AND (step > 0 OR due_at = 253402300799001);

DROP INDEX events_by_subject;
CREATE INDEX events_by_subject ON events (lower(subject COLLATE "C"), application_id, (id + 0)) WHERE subject IS NOT NULL;

CREATE TABLE feed_horizons (
    application_id BIGINT PRIMARY KEY REFERENCES applications ON DELETE CASCADE,
    event_id BIGINT NOT NULL
) WITH (fillfactor = 70);

CREATE TABLE expiries (
    endpoint_id BIGINT PRIMARY KEY REFERENCES endpoints ON DELETE CASCADE,
    total BIGINT NOT NULL,
    last_at BIGINT NOT NULL,
    untold BIGINT NOT NULL,
    telling BIGINT NOT NULL,
    due_at BIGINT NOT NULL
);

CREATE TABLE deleted_imports (
    name TEXT PRIMARY KEY
);

ALTER TABLE digests ADD COLUMN endpoint_id BIGINT;

ALTER TABLE tokens ADD COLUMN by_password BOOLEAN NOT NULL DEFAULT FALSE, ADD COLUMN admin_key_digest BYTEA;
UPDATE tokens SET by_password = TRUE WHERE kind = 'session' AND user_id IN (SELECT id FROM users WHERE password_hash <> '');
DELETE FROM tokens WHERE application_id = 1 AND key_id IN (SELECT id FROM api_keys WHERE scope = 'provision');

ALTER TABLE users ADD COLUMN is_shut_out BOOLEAN NOT NULL DEFAULT FALSE;

DELETE FROM tasks WHERE kind = 'erased';

UPDATE tasks SET plan = (
    SELECT jsonb_build_object('paced_until_micros', was -> 'paced_until_micros', 'plans', (
        SELECT COALESCE(jsonb_agg(
            '{"include": ["abandoned", "missed"], "types": [], "hides_internal": false}'::jsonb
                || (part - 'then' - 'asked_from' - 'asked_before' - 'paced_until_micros') ORDER BY place
        ), '[]')
        FROM unnest(ARRAY[
            was,
            CASE WHEN was ->> 'tried_since_millis' IS NOT NULL AND was -> 'asked_from' < was -> 'asked_before'
                THEN jsonb_build_object('from_event', greatest(was -> 'asked_from', was -> 'from_event'),
                    'before_event', was -> 'asked_before', 'rate', was -> 'rate') END,
            was -> 'then'
        ]) WITH ORDINALITY AS parts (part, place)
        WHERE jsonb_typeof(part) = 'object' AND running
    ))::text
    FROM CAST(plan AS jsonb) AS was
) WHERE kind = 'recovery';

DROP INDEX applications_by_version;
ALTER TABLE instance DROP COLUMN settings_version;

ALTER TABLE events ADD COLUMN needs_envelope BOOLEAN NOT NULL DEFAULT FALSE;

ALTER TABLE attempts ADD COLUMN packed_request BYTEA, ADD COLUMN packed_response BYTEA;

ALTER TABLE endpoints ADD COLUMN settings TEXT NOT NULL DEFAULT '{}';
UPDATE endpoints SET settings = json_build_object(
    'description', to_json(description)::text, 'events', events, 'channels', channels, 'metadata', metadata,
    'max_in_flight', max_in_flight::text, 'rate_limit', COALESCE(rate_limit::text, 'null'),
    'filter', COALESCE(filter_json, 'null'), 'template', COALESCE(template, 'null')
)::text;
ALTER TABLE endpoints DROP COLUMN events, DROP COLUMN channels, DROP COLUMN metadata, DROP COLUMN max_in_flight,
    DROP COLUMN rate_limit, DROP COLUMN filter_json, DROP COLUMN template;

INSERT INTO hourly_stats AS fine (hour, owner_id, bucket, succeeded, failed)
SELECT hour, owner_id, CASE bucket WHEN 0 THEN 101 WHEN 1 THEN 103 WHEN 2 THEN 107 WHEN 3 THEN 117 WHEN 4 THEN 131 WHEN 5 THEN 141 WHEN 6 THEN 153
    WHEN 7 THEN 163 WHEN 8 THEN 172 WHEN 9 THEN 183 WHEN 10 THEN 193 WHEN 11 THEN 202 WHEN 12 THEN 215 ELSE 225 END,
    sum(succeeded), sum(failed)
FROM hourly_stats WHERE bucket < 100 GROUP BY 1, 2, 3
ON CONFLICT (hour, owner_id, bucket) DO UPDATE SET succeeded = fine.succeeded + excluded.succeeded, failed = fine.failed + excluded.failed;
DELETE FROM hourly_stats WHERE bucket < 100;

-- lower() goes by the database's locale, which may know only A to Z.
UPDATE endpoints SET search_text = lower(url || ' ' || description) WHERE search_text = '';
UPDATE endpoints SET search_text = translate(search_text, capitals, letters) FROM (
    SELECT string_agg(chr(code), '') AS capitals,
        string_agg(chr(code + CASE WHEN code BETWEEN 256 AND 381 THEN 1 WHEN code BETWEEN 1024 AND 1039 THEN 80 ELSE 32 END), '') AS letters
    FROM generate_series(192, 1071) AS code
    WHERE current_setting('server_encoding') = 'UTF8' AND (
        (code <= 222 AND code <> 215) OR code BETWEEN 913 AND 937 OR code >= 1024
        OR (code % 2 = 0 AND code <> 304 AND (code BETWEEN 256 AND 310 OR code BETWEEN 330 AND 374))
        OR (code % 2 = 1 AND (code BETWEEN 313 AND 327 OR code BETWEEN 377 AND 381))
    )
) AS alphabet WHERE search_text <> translate(search_text, capitals, letters);
