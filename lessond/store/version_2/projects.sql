-- How each project's folder is known again after it has moved.
CREATE TABLE projects (
    root TEXT PRIMARY KEY,
    identity TEXT NOT NULL,  -- JSON: see `places.Identity`
    device INTEGER,  -- NULL if the folder was never seen, and a log has only named its remote
    noted_at TEXT NOT NULL,
    lost INTEGER NOT NULL DEFAULT 0  -- it has been looked for in vain
);

-- Other folders that logs may name for a project: its former ones, and its worktrees.
CREATE TABLE aliases (
    alias TEXT NOT NULL,
    until TEXT NOT NULL,  -- when the project left it, or '' for a worktree
    project TEXT NOT NULL,
    PRIMARY KEY (alias, until)
) WITHOUT ROWID;
