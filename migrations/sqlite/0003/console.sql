-- The console reads a schedule's recent ticks, and the name of a client that may be gone.
CREATE INDEX events_of_schedule ON events (subject, seq) WHERE kind = 'schedule';
CREATE INDEX events_of_client ON events (subject, seq) WHERE kind = 'client';

-- The owner has read the task's change as event `seq` left it. There is a row for each revision that they have read.
CREATE TABLE looks (task_id TEXT NOT NULL, seq INTEGER NOT NULL, PRIMARY KEY (task_id, seq));

-- The sign-ins of one browser share this hash, and end together.
ALTER TABLE sign_ins ADD COLUMN browser TEXT;
