-- A project is described by event `seq`.
CREATE TABLE projects (name TEXT PRIMARY KEY, seq INTEGER NOT NULL);
CREATE INDEX events_of_project ON events (subject) WHERE kind = 'project';

ALTER TABLE tasks ADD COLUMN project TEXT;
CREATE INDEX tasks_of_project ON tasks (project, seq) WHERE project IS NOT NULL;

-- Where a worker last said that it works.
ALTER TABLE identities ADD COLUMN scope TEXT;

-- `usage` counts how often work passes at the first try.
CREATE INDEX events_of_verdicts ON events (seq)
    WHERE action IN ('check_passed', 'check_failed', 'review_passed', 'review_failed');
