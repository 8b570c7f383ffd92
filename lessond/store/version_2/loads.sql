-- What a conversation was given: by our hook, or by a file that the agent's log lists as loaded.
CREATE TABLE loads (
    agent TEXT NOT NULL,
    conversation TEXT NOT NULL,
    at TEXT NOT NULL,
    file TEXT NOT NULL,  -- '' for the hook
    tags TEXT NOT NULL,  -- those of our rules, with spaces between
    project TEXT,
    cwd TEXT,  -- erased with the conversation's text
    PRIMARY KEY (agent, conversation, at, file)
) WITHOUT ROWID;

-- Where in its project the agent ran. Format 1 did not keep this, so it reads as the root.
ALTER TABLE turns ADD COLUMN worktree TEXT;
ALTER TABLE turns ADD COLUMN in_subfolder INTEGER NOT NULL DEFAULT 0;

-- Each stretch of time for which a rule stood in a file that an agent, or its hook, reads.
CREATE TABLE presence (
    id INTEGER PRIMARY KEY,
    pattern_id INTEGER NOT NULL REFERENCES patterns ON DELETE CASCADE,
    tag TEXT NOT NULL,
    agent TEXT NOT NULL,
    worktree TEXT,  -- NULL for the main checkout, and for a rule that holds everywhere
    via_hook INTEGER NOT NULL DEFAULT 0,
    since TEXT NOT NULL,
    until TEXT
);
CREATE INDEX presence_by_pattern ON presence (pattern_id);

-- Format 1 knew when a line was written, but not when it was deleted.
INSERT INTO presence (pattern_id, tag, agent, since, until)
SELECT pattern_id, tag, coalesce(agents.value, '*'), written_at,
    CASE WHEN state != 'written' THEN written_at END
FROM deliveries LEFT JOIN json_each(target, '$.agents') AS agents WHERE written_at IS NOT NULL;
INSERT INTO presence (pattern_id, tag, agent, since, until)
SELECT patterns.id, '', agents.key, agents.value, retired_at
FROM patterns, json_each(had_reached) AS agents WHERE stage = 'archived' AND retired_at IS NOT NULL;
