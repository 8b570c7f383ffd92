ALTER TABLE patterns ADD COLUMN shared INTEGER NOT NULL DEFAULT 0;  -- in the team's own files
