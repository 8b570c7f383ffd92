-- Jobs of several steps that the user asks for. See `lessons.workflows`.
CREATE TABLE workflows (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    steps TEXT NOT NULL,  -- one sentence
    compared INTEGER NOT NULL DEFAULT 0,  -- the model has seen it beside the others
    tried_at_count INTEGER NOT NULL DEFAULT 0,  -- conversations, when the model last wrote for it
    proposal_id INTEGER REFERENCES proposals ON DELETE SET NULL,  -- its draft
    declined INTEGER NOT NULL DEFAULT 0,  -- outlasts a proposal that `forget` deletes
    skill TEXT,  -- the name of the installed skill that covers it
    since TEXT  -- when the user approved that skill, or its description
);

CREATE TABLE workflow_requests (
    workflow_id INTEGER NOT NULL REFERENCES workflows ON DELETE CASCADE,
    agent TEXT NOT NULL,
    message TEXT NOT NULL,
    conversation TEXT NOT NULL,
    at TEXT NOT NULL,
    day TEXT NOT NULL,
    project TEXT,
    skill TEXT,
    folder TEXT,
    quote TEXT NOT NULL,
    template TEXT,  -- a digest of its message, if that is long
    noted_at TEXT NOT NULL,  -- when the model read it, from which it expires
    PRIMARY KEY (workflow_id, agent, message)
) WITHOUT ROWID;
