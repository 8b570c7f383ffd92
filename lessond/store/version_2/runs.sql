-- Digests by which a copied conversation is known. See `app/copies.py`.
CREATE TABLE runs (digest TEXT PRIMARY KEY, first TEXT NOT NULL) WITHOUT ROWID;

ALTER TABLE logs ADD COLUMN passed_over TEXT NOT NULL DEFAULT '{}';  -- JSON: a count by reason
