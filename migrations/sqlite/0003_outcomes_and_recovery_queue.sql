-- The new name makes every round of a process from before this migration fail, and its /readyz too.
ALTER TABLE instance RENAME COLUMN reset_version TO all_outdated_version;
-- Raised by every change of the catalogue.
ALTER TABLE instance ADD COLUMN catalogue_version INTEGER NOT NULL DEFAULT 0;

ALTER TABLE lanes DROP COLUMN filter_skipped_at;
-- A bit for each of its last ten finished deliveries that was abandoned, and how many those are.
ALTER TABLE lanes ADD COLUMN recent_endings INTEGER NOT NULL DEFAULT 0;
ALTER TABLE lanes ADD COLUMN recent_losses INTEGER NOT NULL DEFAULT 0;
-- From `endpoint.failing` until it is well again.
ALTER TABLE lanes ADD COLUMN is_reported BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE lanes SET is_reported = TRUE WHERE failures >= 5;
-- Failures have switched it off, and it has had no success since. The next one catches it up.
ALTER TABLE lanes ADD COLUMN awaits_healing BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE lanes ADD COLUMN healed_at INTEGER;
-- Healing has become the default, and no probe may be planned for these.
UPDATE lanes SET awaits_healing = TRUE, wake_at = COALESCE(wake_at, last_off_at) WHERE off_reason = 'failures';

DROP INDEX lanes_troubled;
CREATE INDEX lanes_troubled ON lanes (endpoint_id)
    WHERE off_reason IS NOT NULL OR failures > 0 OR recent_failures > 5 OR recent_losses > 5;
CREATE INDEX lanes_ordered ON lanes (endpoint_id) WHERE ordered;

-- The entries of lines that have failed: at the receiver, or with this due_at on their template.
CREATE INDEX queue_failed_in_line ON queue (endpoint_id)
    WHERE line IS NOT NULL AND (step > 0 OR due_at = 253402300799001);

-- It serves a search in any letter case, and an exact one.
DROP INDEX events_by_subject;
CREATE INDEX events_by_subject ON events (lower(subject), application_id) WHERE subject IS NOT NULL;

-- The newest event, tests aside, that retention has taken from an application's feed.
CREATE TABLE feed_horizons (
    application_id INTEGER PRIMARY KEY REFERENCES applications ON DELETE CASCADE,
    event_id INTEGER NOT NULL
);

-- The deliveries that retention has taken undelivered, until it has taken none for a day.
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

-- What an import had brought, and somebody then deleted here.
CREATE TABLE deleted_imports (
    name TEXT PRIMARY KEY
);

-- The last endpoint to abandon a delivery, for the digest's link.
ALTER TABLE digests ADD COLUMN endpoint_id INTEGER;

ALTER TABLE tokens ADD COLUMN by_password BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE tokens SET by_password = TRUE WHERE kind = 'session' AND user_id IN (SELECT id FROM users WHERE password_hash <> '');
-- Of a portal link or visit that HOOKPOST_ADMIN_KEY made.
ALTER TABLE tokens ADD COLUMN admin_key_digest BLOB;
DELETE FROM tokens WHERE application_id = 1 AND key_id IN (SELECT id FROM api_keys WHERE scope = 'provision');

-- At their last sign-in, their groups earned no role.
ALTER TABLE users ADD COLUMN is_shut_out BOOLEAN NOT NULL DEFAULT FALSE;

-- They held a count for a caller who is gone.
DELETE FROM tasks WHERE kind = 'erased';

-- A recovery's plan becomes a list of simple ones: itself, the range that healing had joined to it, and what it had
-- put off. Each is counted again.
UPDATE tasks SET plan = json_object('paced_until_micros', plan ->> 'paced_until_micros', 'plans', json((
    SELECT json_group_array(json_patch(
        '{"include": ["abandoned", "missed"], "types": [], "hides_internal": false}',
        json_remove(value, '$.then', '$.asked_from', '$.asked_before', '$.paced_until_micros')
    ))
    FROM json_each(json_array(
        json(plan),
        CASE WHEN plan ->> 'tried_since_millis' IS NOT NULL AND plan ->> 'asked_from' < plan ->> 'asked_before'
            THEN json_object('from_event', max(plan ->> 'asked_from', plan ->> 'from_event'),
                'before_event', plan ->> 'asked_before', 'rate', plan ->> 'rate') END,
        plan -> 'then'
    ))
    WHERE type = 'object' AND running
))) WHERE kind = 'recovery';

-- An application's version now counts by itself, and each round reads those of its own.
DROP INDEX applications_by_version;
ALTER TABLE instance DROP COLUMN settings_version;

-- `body` is the data alone, and the envelope is put around it on the way out. `size` counts both.
ALTER TABLE events ADD COLUMN needs_envelope BOOLEAN NOT NULL DEFAULT FALSE;

-- These take the place of `stamp` and `response_headers`, which stay for the attempts that have them.
ALTER TABLE attempts ADD COLUMN packed_request BLOB;
ALTER TABLE attempts ADD COLUMN packed_response BLOB;

-- An object that holds each setting's JSON as text. `description` stays, as a copy for queries.
ALTER TABLE endpoints ADD COLUMN settings TEXT NOT NULL DEFAULT '{}';
UPDATE endpoints SET settings = json_object(
    'description', json_quote(description) || '', 'events', events, 'channels', channels, 'metadata', metadata,
    'max_in_flight', CAST(max_in_flight AS TEXT), 'rate_limit', json_quote(rate_limit) || '',
    'filter', COALESCE(filter_json, 'null'), 'template', COALESCE(template, 'null')
);
ALTER TABLE endpoints DROP COLUMN events;
ALTER TABLE endpoints DROP COLUMN channels;
ALTER TABLE endpoints DROP COLUMN metadata;
ALTER TABLE endpoints DROP COLUMN max_in_flight;
ALTER TABLE endpoints DROP COLUMN rate_limit;
ALTER TABLE endpoints DROP COLUMN filter_json;
ALTER TABLE endpoints DROP COLUMN template;

-- The first release counted in fourteen coarse buckets. Each moves to the fine one at its middle.
INSERT INTO hourly_stats AS fine (hour, owner_id, bucket, succeeded, failed)
SELECT hour, owner_id, CASE bucket WHEN 0 THEN 101 WHEN 1 THEN 103 WHEN 2 THEN 107 WHEN 3 THEN 117 WHEN 4 THEN 131 WHEN 5 THEN 141 WHEN 6 THEN 153
    WHEN 7 THEN 163 WHEN 8 THEN 172 WHEN 9 THEN 183 WHEN 10 THEN 193 WHEN 11 THEN 202 WHEN 12 THEN 215 ELSE 225 END,
    sum(succeeded), sum(failed)
FROM hourly_stats WHERE bucket < 100 GROUP BY 1, 2, 3
ON CONFLICT (hour, owner_id, bucket) DO UPDATE SET succeeded = fine.succeeded + excluded.succeeded, failed = fine.failed + excluded.failed;
DELETE FROM hourly_stats WHERE bucket < 100;

-- Its endpoints had no search_text. lower() knows only A to Z.
WITH RECURSIVE lowered (id, text, place) AS (
    SELECT id, lower(url || ' ' || description), 1 FROM endpoints WHERE search_text = ''
    UNION ALL
    SELECT id, replace(text,
        substr('ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÐÑÒÓÔÕÖØÙÚÛÜÝÞĀĂĄĆĈĊČĎĐĒĔĖĘĚĜĞĠĢĤĦĨĪĬĮĲĴĶĹĻĽĿŁŃŅŇŊŌŎŐŒŔŖŘŚŜŞŠŢŤŦŨŪŬŮŰŲŴŶŸŹŻŽΆΈΉΊΌΎΏΑΒΓΔΕΖΗΘΙΚΛΜΝΞΟΠΡΣΤΥΦΧΨΩΪΫЀЁЂЃЄЅІЇЈЉЊЋЌЍЎЏАБВГДЕЖЗИЙКЛМНОПРСТУФХЦЧШЩЪЫЬЭЮЯ', place, 1),
        substr('àáâãäåæçèéêëìíîïðñòóôõöøùúûüýþāăąćĉċčďđēĕėęěĝğġģĥħĩīĭįĳĵķĺļľŀłńņňŋōŏőœŕŗřśŝşšţťŧũūŭůűųŵŷÿźżžάέήίόύώαβγδεζηθικλμνξοπρστυφχψωϊϋѐёђѓєѕіїјљњћќѝўџабвгдежзийклмнопрстуфхцчшщъыьэюя', place, 1)
    ), place + 1 FROM lowered WHERE place <= 173
)
UPDATE endpoints SET search_text = text FROM lowered WHERE lowered.id = endpoints.id AND place > 173;
