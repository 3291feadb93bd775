-- A removed task keeps its row, so that its number, which names its git branch, is never given again.
CREATE TABLE tasks (
    workspace TEXT NOT NULL,
    id        INTEGER NOT NULL,
    title     TEXT NOT NULL,
    details   TEXT NOT NULL,
    -- A JSON list of the ids that must be done first.
    after     TEXT NOT NULL,
    worktree  INTEGER NOT NULL,
    -- The call that made it, so that the same call after a crash makes no second.
    origin    TEXT UNIQUE,
    status    TEXT NOT NULL DEFAULT 'open',
    run       TEXT,
    holder    TEXT,
    result    TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (workspace, id)
) STRICT;
CREATE INDEX tasks_by_run ON tasks (run) WHERE status = 'claimed';

CREATE TABLE schedules (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    workspace TEXT NOT NULL,
    origin    TEXT UNIQUE,
    -- Raised by every change, so that of two processes only one fires a time.
    revision  INTEGER NOT NULL DEFAULT 0,
    body      TEXT NOT NULL
) STRICT;
