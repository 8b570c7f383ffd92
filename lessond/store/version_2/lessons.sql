-- A message can give several sightings, though only one of each pattern.
ALTER TABLE sightings RENAME TO old_sightings;
CREATE TABLE sightings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    pattern_id INTEGER NOT NULL REFERENCES patterns ON DELETE CASCADE,
    agent TEXT NOT NULL,
    message TEXT NOT NULL,
    conversation TEXT NOT NULL,
    at TEXT NOT NULL,
    day TEXT NOT NULL,
    project TEXT,
    skill TEXT,
    quote TEXT NOT NULL,  -- the words that show the lesson, not the whole message
    previous TEXT NOT NULL,  -- kept only under a skill, whose test cases need it
    durable INTEGER NOT NULL,
    weight REAL NOT NULL,  -- the heaviest sighting words its pattern
    rule TEXT NOT NULL,
    standing INTEGER NOT NULL,  -- worth asking about at once
    lesson TEXT NOT NULL,  -- JSON: type, scope, subject and keywords
    found_by TEXT NOT NULL,  -- see `sightings.Finder`
    template TEXT,  -- a digest of its message, if that is long
    UNIQUE (agent, message, pattern_id)
);
INSERT INTO sightings
SELECT id, pattern_id, agent, message, conversation, at, day, project, skill, quote,
    CASE WHEN skill IS NULL THEN '' ELSE previous END, durable, weight, rule, standing, lesson,
    CASE WHEN agent IN ('import', 'api') THEN 'given' WHEN weight >= 4 THEN 'model' ELSE 'offline' END,
    NULL
FROM old_sightings;
DROP TABLE old_sightings;
CREATE INDEX sightings_by_pattern
    ON sightings (pattern_id, at, day, conversation, agent, durable, standing, found_by, project);
CREATE INDEX sightings_by_weight ON sightings (pattern_id, weight DESC, at);
CREATE INDEX sightings_by_template ON sightings (template) WHERE template IS NOT NULL;

ALTER TABLE patterns ADD COLUMN meant_for TEXT;  -- the scope that the model suggests
ALTER TABLE patterns ADD COLUMN verdict TEXT;  -- see `patterns.Verdict`
ALTER TABLE patterns ADD COLUMN judged_at_count INTEGER;  -- NULL until the model has compared it
ALTER TABLE patterns ADD COLUMN own_line TEXT;  -- JSON: see `patterns.OwnLine`
UPDATE patterns SET verdict = 'settled' WHERE worded;

ALTER TABLE turns ADD COLUMN folder TEXT;  -- where the agent ran, which logs.ignore can name
ALTER TABLE turns ADD COLUMN memories TEXT;  -- JSON: what the model found, until it is captured

-- A model read these one at a time, which shows no habit. Those that are still here go to it again.
UPDATE turns SET read_by = 'offline' WHERE read_by = 'model' AND text != '';
UPDATE turns SET failed_readings = 0 WHERE failed_readings;

-- The cursors of agents' databases held their sessions' ids, and a valid log could be warned of.
-- Reading those again doubles nothing.
DELETE FROM logs WHERE instr(cursor, '"marks"') OR problem IS NOT NULL;
