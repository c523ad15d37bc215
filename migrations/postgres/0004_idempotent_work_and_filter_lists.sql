-- What a request's work made or changed. It commits with that work.
ALTER TABLE answers ADD COLUMN target TEXT;

-- The next process to open the store puts each bare list in a filter under `$eq`, and clears this.
ALTER TABLE instance ADD COLUMN may_have_bare_lists BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE instance SET may_have_bare_lists = TRUE WHERE EXISTS (SELECT 1 FROM endpoints);
