-- Hookpost's outbox. Insert a row in the transaction that makes the change:
--   INSERT INTO hookpost_outbox (application, type, subject, data) VALUES ('acme', 'order.paid', 'ord_1', '{"id": 1}');
CREATE TABLE IF NOT EXISTS hookpost_outbox (
    id BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- An id or a client id.
    application TEXT NOT NULL DEFAULT 'default',
    type TEXT NOT NULL,
    subject TEXT,
    channels TEXT[],
    idempotency_key TEXT,
    -- Unlike JSONB, JSON keeps its bytes.
    data JSON NOT NULL,
    -- Why the row could not be published. Set it to NULL to have it tried again.
    error TEXT,
    -- The event's timestamp.
    created_at TIMESTAMPTZ NOT NULL DEFAULT clock_timestamp(),
    -- Makes a row one event, however often a crash has it published.
    uid UUID NOT NULL DEFAULT gen_random_uuid(),
    size INTEGER GENERATED ALWAYS AS (octet_length(data::text)) STORED
-- Nearly every row is soon dead, and giving the room back would take a lock that stops inserts.
) WITH (autovacuum_vacuum_scale_factor = 0.02, vacuum_truncate = false);

CREATE INDEX IF NOT EXISTS hookpost_outbox_by_state ON hookpost_outbox ((error IS NULL), (id + 0));

-- Whoever can insert can publish to every application. A database's default privileges may grant that widely, as
-- Supabase's do to the roles of its public API.
REVOKE ALL ON hookpost_outbox FROM PUBLIC;
DO $$
DECLARE public_role NAME;
BEGIN
    FOR public_role IN SELECT rolname FROM pg_roles WHERE rolname IN ('anon', 'authenticated') LOOP
        EXECUTE format('REVOKE ALL ON hookpost_outbox FROM %I', public_role);
    END LOOP;
END $$;
