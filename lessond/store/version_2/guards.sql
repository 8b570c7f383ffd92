-- A guard or a reminder is its approved proposal. These tables hold what goes with one.

-- Each time that one met an action or a prompt, of which nothing is kept.
CREATE TABLE stops (
    proposal_id INTEGER NOT NULL REFERENCES proposals ON DELETE CASCADE,
    agent TEXT NOT NULL,
    conversation TEXT NOT NULL,
    at TEXT NOT NULL,
    project TEXT,
    outcome TEXT NOT NULL,  -- see `guarding.Outcome`
    PRIMARY KEY (proposal_id, at, agent, conversation)
) WITHOUT ROWID;

-- A few of the past actions that it would have stopped, for its card.
CREATE TABLE guard_samples (
    proposal_id INTEGER NOT NULL REFERENCES proposals ON DELETE CASCADE,
    agent TEXT NOT NULL,
    conversation TEXT NOT NULL,
    at TEXT NOT NULL,
    project TEXT,
    text TEXT NOT NULL
);
CREATE INDEX samples_by_proposal ON guard_samples (proposal_id);

-- Rules for which one is to be drafted, once for each wording.
CREATE TABLE guard_requests (
    pattern_id INTEGER PRIMARY KEY REFERENCES patterns ON DELETE CASCADE,
    wording TEXT NOT NULL,
    waits_since TEXT  -- NULL once it has been dealt with
);
