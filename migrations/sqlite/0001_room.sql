CREATE TABLE room_format (version INTEGER NOT NULL);
INSERT INTO room_format VALUES (1);

-- The end of the chain. `directory` is the hash of the last event that changed identities or roles.
CREATE TABLE head (seq INTEGER NOT NULL, hash TEXT NOT NULL, directory TEXT NOT NULL);
INSERT INTO head VALUES (0, '', '');

CREATE TABLE events (
    seq        INTEGER PRIMARY KEY,
    created_at TEXT NOT NULL,
    actor      TEXT NOT NULL,
    action     TEXT NOT NULL,
    kind       TEXT NOT NULL,
    subject    TEXT NOT NULL,
    record     INTEGER,
    audience   TEXT NOT NULL,
    facts      TEXT NOT NULL,
    salt       TEXT,
    digest     TEXT NOT NULL,
    hash       TEXT NOT NULL,
    details    TEXT
);
CREATE INDEX events_of_task ON events (subject, seq) WHERE kind = 'task';
CREATE INDEX events_redacting ON events (kind, subject) WHERE action = 'redacted';

CREATE TABLE roles (
    name    TEXT PRIMARY KEY,
    seq     INTEGER NOT NULL,
    -- NULL stands for the built-in profile.
    profile TEXT
);

CREATE TABLE identities (
    name           TEXT PRIMARY KEY,
    seq            INTEGER NOT NULL,
    provider       TEXT NOT NULL,
    class          TEXT NOT NULL,
    role           TEXT REFERENCES roles (name),
    auto_approve   TEXT NOT NULL,
    revoked        INTEGER NOT NULL,
    token_hash     TEXT UNIQUE,
    adopted_length INTEGER,
    created_at     TEXT NOT NULL,
    last_seen      TEXT,
    readiness      TEXT
);

CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);

CREATE TABLE topics (
    id         TEXT PRIMARY KEY,
    first_seq  INTEGER NOT NULL,
    seq        INTEGER NOT NULL,
    created_by TEXT NOT NULL,
    status     TEXT NOT NULL,
    members    TEXT NOT NULL,
    streak     INTEGER NOT NULL,
    paused     INTEGER NOT NULL,
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL,
    title      TEXT NOT NULL
);
CREATE INDEX topics_by_activity ON topics (status, seq);

CREATE TABLE comments (
    id         INTEGER PRIMARY KEY,
    topic_id   TEXT NOT NULL REFERENCES topics (id),
    seq        INTEGER NOT NULL,
    actor      TEXT NOT NULL,
    provider   TEXT NOT NULL,
    role       TEXT NOT NULL,
    reply_to   INTEGER,
    created_at TEXT NOT NULL,
    body       TEXT NOT NULL
);
CREATE INDEX comments_of_topic ON comments (topic_id, id);

CREATE TABLE checkpoints (
    id          INTEGER PRIMARY KEY,
    seq         INTEGER NOT NULL,
    role        TEXT NOT NULL REFERENCES roles (name),
    actor       TEXT NOT NULL,
    provider    TEXT NOT NULL,
    created_at  TEXT NOT NULL,
    summary     TEXT NOT NULL,
    next_action TEXT NOT NULL,
    blockers    TEXT,
    artifacts   TEXT
);
CREATE INDEX checkpoints_of_role ON checkpoints (role, id);

-- A task's state is the facts of event `seq`. The columns before `title` only serve to find it.
CREATE TABLE tasks (
    id          TEXT PRIMARY KEY,
    seq         INTEGER NOT NULL,
    status      TEXT NOT NULL,
    assigned_to TEXT NOT NULL,
    -- The role whose unfinished work this is.
    active_role TEXT,
    stalls_at   TEXT,
    result_seq  INTEGER,
    note_seq    INTEGER,
    remark_seq  INTEGER,
    fingerprint TEXT,
    title        TEXT NOT NULL,
    instructions TEXT NOT NULL
);
CREATE INDEX tasks_by_assignee ON tasks (assigned_to, seq);
CREATE INDEX tasks_by_assignee_and_status ON tasks (assigned_to, status, seq);
CREATE INDEX tasks_of_role ON tasks (active_role, seq) WHERE active_role IS NOT NULL;
CREATE INDEX tasks_by_lease ON tasks (stalls_at) WHERE stalls_at IS NOT NULL;
CREATE INDEX tasks_by_fingerprint ON tasks (fingerprint) WHERE fingerprint IS NOT NULL;

CREATE TABLE task_viewers (
    task_id TEXT NOT NULL REFERENCES tasks (id),
    address TEXT NOT NULL,
    status  TEXT NOT NULL,
    seq     INTEGER NOT NULL,
    PRIMARY KEY (task_id, address)
) WITHOUT ROWID;
CREATE INDEX task_viewers_by_activity ON task_viewers (address, seq);
CREATE INDEX task_viewers_by_status ON task_viewers (address, status, seq);

CREATE TABLE task_dependencies (
    task_id    TEXT NOT NULL REFERENCES tasks (id),
    depends_on TEXT NOT NULL REFERENCES tasks (id),
    PRIMARY KEY (task_id, depends_on)
) WITHOUT ROWID;
CREATE INDEX task_dependents ON task_dependencies (depends_on);

-- What needs whom right now. `seq` is the event that submitted the task or posted the comment.
CREATE TABLE inbox (
    address TEXT NOT NULL,
    rank    INTEGER NOT NULL,
    seq     INTEGER NOT NULL,
    reason  TEXT NOT NULL,
    subject TEXT NOT NULL,
    PRIMARY KEY (address, rank, seq)
) WITHOUT ROWID;
CREATE INDEX inbox_by_subject ON inbox (subject, address);

-- Idempotency keys. The first reply is rebuilt from event `seq`, so no text is stored twice.
CREATE TABLE retries (
    actor       TEXT NOT NULL,
    retry_key   TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    seq         INTEGER NOT NULL,
    PRIMARY KEY (actor, retry_key)
) WITHOUT ROWID;

CREATE TABLE sign_ins (token_hash TEXT PRIMARY KEY, expires_at TEXT NOT NULL);

-- OAuth. A client that registered itself expires unless the owner approves it.
CREATE TABLE clients (
    id            TEXT PRIMARY KEY,
    name          TEXT NOT NULL,
    redirect_uris TEXT NOT NULL,
    secret_hash   TEXT,
    by_owner      INTEGER NOT NULL,
    created_at    TEXT NOT NULL,
    expires_at    TEXT
);

CREATE TABLE grants (
    id           TEXT PRIMARY KEY,
    identity     TEXT NOT NULL REFERENCES identities (name),
    client_id    TEXT NOT NULL REFERENCES clients (id),
    redirect_uri TEXT NOT NULL,
    resource     TEXT NOT NULL,
    challenge    TEXT NOT NULL,
    generation   INTEGER NOT NULL,
    created_at   TEXT NOT NULL,
    rotated_at   TEXT NOT NULL,
    expires_at   TEXT NOT NULL
);

CREATE TABLE grant_tokens (
    hash       TEXT PRIMARY KEY,
    grant_id   TEXT NOT NULL REFERENCES grants (id) ON DELETE CASCADE,
    kind       TEXT NOT NULL,
    generation INTEGER NOT NULL,
    expires_at TEXT NOT NULL
);
CREATE INDEX grant_tokens_by_grant ON grant_tokens (grant_id);
CREATE INDEX grant_tokens_by_kind ON grant_tokens (kind, expires_at);

-- Where events are pushed to. Each has received those up to `position`.
CREATE TABLE endpoints (
    id           TEXT PRIMARY KEY,
    seq          INTEGER NOT NULL,
    identity     TEXT NOT NULL REFERENCES identities (name),
    grant_id     TEXT REFERENCES grants (id) ON DELETE CASCADE,
    feed         TEXT NOT NULL,
    target       TEXT NOT NULL,
    expires_at   TEXT,
    position     INTEGER NOT NULL,
    failures     INTEGER NOT NULL,
    last_error   TEXT,
    delivered_at TEXT
);

-- The server that delivers keeps changing `beat`. It is empty when none does.
CREATE TABLE courier (beat TEXT NOT NULL);
INSERT INTO courier VALUES ('');

-- The terms of each event's text, under its `seq`, up to `search_position`.
CREATE VIRTUAL TABLE search USING fts5 (terms, content = '', contentless_delete = 1, detail = none, tokenize = 'ascii');
CREATE TABLE search_position (seq INTEGER NOT NULL);
INSERT INTO search_position VALUES (0);

-- The record is append-only. Text may become the marker, once its redaction is in the log.
CREATE TRIGGER events_stay BEFORE DELETE ON events
BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
CREATE TRIGGER comments_stay BEFORE DELETE ON comments
BEGIN SELECT RAISE(ABORT, 'comments are append-only'); END;
CREATE TRIGGER checkpoints_stay BEFORE DELETE ON checkpoints
BEGIN SELECT RAISE(ABORT, 'checkpoints are append-only'); END;

-- INSERT OR REPLACE skips delete triggers on a connection without recursive_triggers.
CREATE TRIGGER events_are_not_replaced BEFORE INSERT ON events WHEN EXISTS (SELECT 1 FROM events WHERE seq = new.seq)
BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
CREATE TRIGGER comments_are_not_replaced BEFORE INSERT ON comments WHEN EXISTS (SELECT 1 FROM comments WHERE id = new.id)
BEGIN SELECT RAISE(ABORT, 'comments are append-only'); END;
CREATE TRIGGER checkpoints_are_not_replaced BEFORE INSERT ON checkpoints WHEN EXISTS (SELECT 1 FROM checkpoints WHERE id = new.id)
BEGIN SELECT RAISE(ABORT, 'checkpoints are append-only'); END;

CREATE TRIGGER events_are_only_redacted BEFORE UPDATE ON events WHEN NOT (
    (new.seq, new.created_at, new.actor, new.action, new.kind, new.subject, new.record, new.audience, new.facts, new.digest, new.hash)
    IS (old.seq, old.created_at, old.actor, old.action, old.kind, old.subject, old.record, old.audience, old.facts, old.digest, old.hash)
    AND new.salt IS NULL
    AND new.details IS CASE WHEN old.details IS NOT NULL THEN '[redacted]' END
    AND EXISTS (SELECT 1 FROM events r WHERE r.action = 'redacted' AND r.kind = old.kind AND r.subject = old.subject
                AND r.record IS old.record AND r.seq > old.seq))
BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;

CREATE TRIGGER comments_are_only_redacted BEFORE UPDATE ON comments WHEN NOT (
    (new.id, new.topic_id, new.seq, new.actor, new.provider, new.role, new.reply_to, new.created_at, new.body)
    IS (old.id, old.topic_id, old.seq, old.actor, old.provider, old.role, old.reply_to, old.created_at, '[redacted]')
    AND EXISTS (SELECT 1 FROM events WHERE seq = old.seq AND salt IS NULL))
BEGIN SELECT RAISE(ABORT, 'comments are append-only'); END;

CREATE TRIGGER checkpoints_are_only_redacted BEFORE UPDATE ON checkpoints WHEN NOT (
    (new.id, new.seq, new.role, new.actor, new.provider, new.created_at, new.summary, new.next_action)
    IS (old.id, old.seq, old.role, old.actor, old.provider, old.created_at, '[redacted]', '[redacted]')
    AND new.blockers IS CASE WHEN old.blockers IS NOT NULL THEN '[redacted]' END
    AND new.artifacts IS CASE WHEN old.artifacts IS NOT NULL THEN '[redacted]' END
    AND EXISTS (SELECT 1 FROM events WHERE seq = old.seq AND salt IS NULL))
BEGIN SELECT RAISE(ABORT, 'checkpoints are append-only'); END;
