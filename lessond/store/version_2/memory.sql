ALTER TABLE memories ADD COLUMN project TEXT;
ALTER TABLE memories ADD COLUMN written INTEGER;  -- the file's time, in nanoseconds
UPDATE memories SET signature = '';  -- so that each file is read again
CREATE INDEX memories_by_scope ON memories (user, layer, project, written DESC);
