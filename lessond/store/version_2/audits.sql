-- What the last audit found of each rule, so that the report needs neither a model nor the logs.
CREATE TABLE audits (
    file TEXT NOT NULL,
    rule TEXT NOT NULL,
    at TEXT NOT NULL,
    details TEXT NOT NULL,  -- see `guards.audit.records.Record`
    PRIMARY KEY (file, rule)
);
