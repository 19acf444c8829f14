
-- What a job or a check has printed so far. Once it ends, its pieces become the file `file_id`, and stay only until
-- those who follow it have read them.
CREATE TABLE log_pieces (
    task_id    TEXT NOT NULL,
    stream     TEXT NOT NULL,
    position   INTEGER NOT NULL,
    writer     TEXT NOT NULL,
    changed_at TEXT NOT NULL,
    file_id    TEXT,
    content    TEXT NOT NULL,
    PRIMARY KEY (task_id, stream, position)
);

ALTER TABLE activities ADD COLUMN is_steerable INTEGER NOT NULL DEFAULT 0;
