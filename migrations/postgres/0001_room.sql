CREATE TABLE room_format (version BIGINT NOT NULL);
INSERT INTO room_format VALUES (1);

-- The end of the chain. `directory` is the hash of the last event that changed identities or roles.
CREATE TABLE head (seq BIGINT NOT NULL, hash TEXT NOT NULL, directory TEXT NOT NULL);
INSERT INTO head VALUES (0, '', '');

CREATE TABLE events (
    seq        BIGINT PRIMARY KEY,
    created_at TEXT NOT NULL,
    actor      TEXT NOT NULL,
    action     TEXT NOT NULL,
    kind       TEXT NOT NULL,
    subject    TEXT COLLATE "C" NOT NULL,
    record     BIGINT,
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
    seq     BIGINT NOT NULL,
    -- NULL stands for the built-in profile.
    profile TEXT
);

CREATE TABLE identities (
    name           TEXT PRIMARY KEY,
    seq            BIGINT NOT NULL,
    provider       TEXT NOT NULL,
    class          TEXT NOT NULL,
    role           TEXT REFERENCES roles (name),
    auto_approve   TEXT NOT NULL,
    revoked        BIGINT NOT NULL,
    token_hash     TEXT UNIQUE,
    adopted_length BIGINT,
    created_at     TEXT NOT NULL,
    last_seen      TEXT,
    readiness      TEXT
);

CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);

CREATE TABLE topics (
    id         TEXT COLLATE "C" PRIMARY KEY,
    first_seq  BIGINT NOT NULL,
    seq        BIGINT NOT NULL,
    created_by TEXT NOT NULL,
    status     TEXT NOT NULL,
    members    TEXT NOT NULL,
    streak     BIGINT NOT NULL,
    paused     BIGINT NOT NULL,
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL,
    title      TEXT NOT NULL
);
CREATE INDEX topics_by_activity ON topics (status, seq);

CREATE TABLE comments (
    id         BIGINT PRIMARY KEY,
    topic_id   TEXT COLLATE "C" NOT NULL REFERENCES topics (id),
    seq        BIGINT NOT NULL,
    actor      TEXT NOT NULL,
    provider   TEXT NOT NULL,
    role       TEXT NOT NULL,
    reply_to   BIGINT,
    created_at TEXT NOT NULL,
    body       TEXT NOT NULL
);
CREATE INDEX comments_of_topic ON comments (topic_id, id);

CREATE TABLE checkpoints (
    id          BIGINT PRIMARY KEY,
    seq         BIGINT NOT NULL,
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
    id          TEXT COLLATE "C" PRIMARY KEY,
    seq         BIGINT NOT NULL,
    status      TEXT NOT NULL,
    assigned_to TEXT NOT NULL,
    -- The role whose unfinished work this is.
    active_role TEXT,
    stalls_at   TEXT COLLATE "C",
    result_seq  BIGINT,
    note_seq    BIGINT,
    remark_seq  BIGINT,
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
    task_id TEXT COLLATE "C" NOT NULL REFERENCES tasks (id),
    address TEXT NOT NULL,
    status  TEXT NOT NULL,
    seq     BIGINT NOT NULL,
    PRIMARY KEY (task_id, address)
);
CREATE INDEX task_viewers_by_activity ON task_viewers (address, seq);
CREATE INDEX task_viewers_by_status ON task_viewers (address, status, seq);

CREATE TABLE task_dependencies (
    task_id    TEXT COLLATE "C" NOT NULL REFERENCES tasks (id),
    depends_on TEXT COLLATE "C" NOT NULL REFERENCES tasks (id),
    PRIMARY KEY (task_id, depends_on)
);
CREATE INDEX task_dependents ON task_dependencies (depends_on);

-- What needs whom right now. `seq` is the event that submitted the task or posted the comment.
CREATE TABLE inbox (
    address TEXT NOT NULL,
    rank    BIGINT NOT NULL,
    seq     BIGINT NOT NULL,
    reason  TEXT NOT NULL,
    subject TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (address, rank, seq)
);
CREATE INDEX inbox_by_subject ON inbox (subject, address);

-- Idempotency keys. The first reply is rebuilt from event `seq`, so no text is stored twice.
CREATE TABLE retries (
    actor       TEXT NOT NULL,
    retry_key   TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    seq         BIGINT NOT NULL,
    PRIMARY KEY (actor, retry_key)
);

CREATE TABLE sign_ins (token_hash TEXT PRIMARY KEY, expires_at TEXT NOT NULL);

-- OAuth. A client that registered itself expires unless the owner approves it.
CREATE TABLE clients (
    id            TEXT PRIMARY KEY,
    name          TEXT NOT NULL,
    redirect_uris TEXT NOT NULL,
    secret_hash   TEXT,
    by_owner      BIGINT NOT NULL,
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
    generation   BIGINT NOT NULL,
    created_at   TEXT NOT NULL,
    rotated_at   TEXT NOT NULL,
    expires_at   TEXT NOT NULL
);

CREATE TABLE grant_tokens (
    hash       TEXT PRIMARY KEY,
    grant_id   TEXT NOT NULL REFERENCES grants (id) ON DELETE CASCADE,
    kind       TEXT NOT NULL,
    generation BIGINT NOT NULL,
    expires_at TEXT NOT NULL
);
CREATE INDEX grant_tokens_by_grant ON grant_tokens (grant_id);
CREATE INDEX grant_tokens_by_kind ON grant_tokens (kind, expires_at);

-- Where events are pushed to. Each has received those up to `position`.
CREATE TABLE endpoints (
    id           TEXT PRIMARY KEY,
    seq          BIGINT NOT NULL,
    identity     TEXT NOT NULL REFERENCES identities (name),
    grant_id     TEXT REFERENCES grants (id) ON DELETE CASCADE,
    feed         TEXT NOT NULL,
    target       TEXT NOT NULL,
    expires_at   TEXT,
    position     BIGINT NOT NULL,
    failures     BIGINT NOT NULL,
    last_error   TEXT,
    delivered_at TEXT
);

-- The server that delivers keeps changing `beat`. It is empty when none does.
CREATE TABLE courier (beat TEXT NOT NULL);
INSERT INTO courier VALUES ('');

-- The terms of each event's text, up to `search_position`.
CREATE TABLE search (seq BIGINT PRIMARY KEY, terms TEXT[] NOT NULL);
CREATE INDEX search_by_term ON search USING gin (terms);
CREATE TABLE search_position (seq BIGINT NOT NULL);
INSERT INTO search_position VALUES (0);

-- The record is append-only. Text may become the marker, once its redaction is in the log.
CREATE OR REPLACE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN RAISE EXCEPTION '% are append-only', TG_TABLE_NAME; END $$;

CREATE TRIGGER events_stay BEFORE DELETE OR TRUNCATE ON events EXECUTE FUNCTION refuse_change();
CREATE TRIGGER comments_stay BEFORE DELETE OR TRUNCATE ON comments EXECUTE FUNCTION refuse_change();
CREATE TRIGGER checkpoints_stay BEFORE DELETE OR TRUNCATE ON checkpoints EXECUTE FUNCTION refuse_change();

-- The trigger's arguments name the text columns.
CREATE OR REPLACE FUNCTION allow_only_redaction() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    redacted jsonb := to_jsonb(OLD);
    text_column text;
BEGIN
    FOREACH text_column IN ARRAY TG_ARGV LOOP
        IF redacted ->> text_column IS NOT NULL THEN
            redacted := redacted || jsonb_build_object(text_column, '[redacted]');
        END IF;
    END LOOP;
    IF TG_TABLE_NAME = 'events' THEN
        redacted := redacted || '{"salt": null}';
    END IF;
    IF to_jsonb(NEW) = redacted AND EXISTS (
        SELECT 1 FROM events e JOIN events r ON r.action = 'redacted' AND r.kind = e.kind AND r.subject = e.subject
        WHERE e.seq = OLD.seq AND r.record IS NOT DISTINCT FROM e.record AND r.seq > e.seq
    ) THEN
        RETURN NEW;
    END IF;
    RAISE EXCEPTION '% are append-only', TG_TABLE_NAME;
END $$;

CREATE TRIGGER events_are_only_redacted BEFORE UPDATE ON events
FOR EACH ROW EXECUTE FUNCTION allow_only_redaction('details');
CREATE TRIGGER comments_are_only_redacted BEFORE UPDATE ON comments
FOR EACH ROW EXECUTE FUNCTION allow_only_redaction('body');
CREATE TRIGGER checkpoints_are_only_redacted BEFORE UPDATE ON checkpoints
FOR EACH ROW EXECUTE FUNCTION allow_only_redaction('summary', 'next_action', 'blockers', 'artifacts');
