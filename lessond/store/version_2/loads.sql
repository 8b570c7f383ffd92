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
