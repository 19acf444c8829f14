-- A database of Agent Handoff Bridge 0.5. In an id, `~` stands for the rest of a UUID; in a time, `@` for the day and hour.
PRAGMA journal_mode = WAL;

CREATE TABLE tasks (
    id TEXT PRIMARY KEY, title TEXT NOT NULL, instructions TEXT NOT NULL, created_by TEXT NOT NULL, assigned_to TEXT NOT NULL,
    claimed_by TEXT, claimed_role TEXT, status TEXT NOT NULL, requires_completion_approval INTEGER NOT NULL,
    result TEXT, approval_note TEXT, created_at TEXT NOT NULL, updated_at TEXT NOT NULL
);
CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT, task_id TEXT NOT NULL REFERENCES tasks(id), actor TEXT NOT NULL,
    action TEXT NOT NULL, details TEXT, created_at TEXT NOT NULL
);
CREATE TABLE topics (
    id TEXT PRIMARY KEY, title TEXT NOT NULL, created_by TEXT NOT NULL, status TEXT NOT NULL,
    created_at TEXT NOT NULL, updated_at TEXT NOT NULL
);
CREATE TABLE comments (
    id INTEGER PRIMARY KEY AUTOINCREMENT, topic_id TEXT NOT NULL REFERENCES topics(id), actor TEXT NOT NULL, role TEXT NOT NULL,
    body TEXT NOT NULL, reply_to INTEGER REFERENCES comments(id), created_at TEXT NOT NULL
);
CREATE TABLE role_checkpoints (
    id INTEGER PRIMARY KEY AUTOINCREMENT, role TEXT NOT NULL, actor TEXT NOT NULL, summary TEXT NOT NULL,
    next_action TEXT NOT NULL, blockers TEXT, artifacts TEXT, created_at TEXT NOT NULL
);

INSERT INTO tasks VALUES
    ('aaaaaaa1~', 'Proposed', 'Do 1', 'codex', 'ops', NULL, NULL, 'pending_approval', 1, NULL, NULL, '@:01:00.001Z', '@:01:00.001Z'),
    ('aaaaaaa2~', 'Queued', 'Do 2', 'owner', 'any', NULL, NULL, 'queued', 0, NULL, NULL, '@:02:00.000Z', '@:02:00.000Z'),
    ('aaaaaaa3~', 'Held', 'Do 3', 'owner', 'engineering', 'codex', 'engineering', 'claimed', 1, NULL, NULL, '@:03:00.100Z', '@:04:00.100Z'),
    ('aaaaaaa4~', 'Reported', 'Do 4', 'owner', 'ops', 'ops', 'ops', 'approval_required', 1, 'Draft ready', NULL, '@:05:00.001Z', '@:07:00.001Z'),
    ('aaaaaaa5~', 'Done', 'Do 5', 'dot', 'ops', 'ops', 'ops', 'completed', 1, 'Shipped', 'Good', '@:08:00.001Z', '@:12:00.001Z'),
    ('aaaaaaa6~', 'Dropped', 'Do 6', 'owner', 'dot', NULL, NULL, 'cancelled', 1, NULL, 'Not needed', '@:13:00.001Z', '@:14:00.001Z');
INSERT INTO events (task_id, actor, action, details, created_at) VALUES
    ('aaaaaaa1~', 'codex', 'submitted', 'Owner approval required before claim', '@:01:00.002Z'),
    ('aaaaaaa2~', 'owner', 'submitted', NULL, '@:02:00.002Z'),
    ('aaaaaaa3~', 'owner', 'submitted', NULL, '@:03:00.102Z'),
    ('aaaaaaa3~', 'codex', 'claimed', 'role=engineering', '@:04:00.102Z'),
    ('aaaaaaa4~', 'owner', 'submitted', NULL, '@:05:00.002Z'),
    ('aaaaaaa4~', 'ops', 'claimed', NULL, '@:06:00.002Z'),
    ('aaaaaaa4~', 'ops', 'result_reported', NULL, '@:07:00.002Z'),
    ('aaaaaaa5~', 'dot', 'submitted', 'Owner approval required before claim', '@:08:00.002Z'),
    ('aaaaaaa5~', 'owner', 'dispatch_approved', 'Go', '@:09:00.002Z'),
    ('aaaaaaa5~', 'ops', 'claimed', NULL, '@:10:00.002Z'),
    ('aaaaaaa5~', 'ops', 'result_reported', NULL, '@:11:00.002Z'),
    ('aaaaaaa5~', 'owner', 'completion_approved', 'Good', '@:12:00.002Z'),
    ('aaaaaaa6~', 'owner', 'submitted', NULL, '@:13:00.002Z'),
    ('aaaaaaa6~', 'owner', 'cancelled', 'Not needed', '@:14:00.002Z');
INSERT INTO topics VALUES
    ('bbbbbbb1~', 'What next?', 'codex', 'open', '@:00:01.001Z', '@:00:07.001Z'),
    ('bbbbbbb2~', 'Settled, naïve 日本語 🚀', 'owner', 'closed', '@:00:02.001Z', '@:00:08.001Z');
-- The ids have gaps, and the clock stepped back before the last.
INSERT INTO comments VALUES
    (3, 'bbbbbbb1~', 'codex', 'codex', 'The build is green.', NULL, '@:00:03.001Z'),
    (40, 'bbbbbbb1~', 'dot', 'engineering', 'Agreed.' || char(10) || 'Ship the zeppelin.', 3, '@:00:07.001Z'),
    (41, 'bbbbbbb2~', 'owner', 'owner', 'Done here.', NULL, '@:00:05.001Z'),
    (900, 'bbbbbbb1~', 'qa-release', 'qa-release', 'Verified.', NULL, '@:00:04.001Z');
INSERT INTO role_checkpoints VALUES
    (7, 'engineering', 'engineering', 'Draft is ready.', 'Verify it.', NULL, 'PR 42', '@:20:00.001Z'),
    (9, 'engineering', 'codex', 'Taken over.', 'Rebase.', 'CI red', NULL, '@:21:00.001Z');
