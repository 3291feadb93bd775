CREATE TABLE snapshots (id INTEGER PRIMARY KEY AUTOINCREMENT, time INTEGER NOT NULL) STRICT;
CREATE TABLE contents (hash TEXT PRIMARY KEY, data BLOB NOT NULL) STRICT;

-- In the snapshots from `since` up to but not including `until`.
CREATE TABLE versions (
    path  TEXT NOT NULL,
    since INTEGER NOT NULL,
    until INTEGER,
    hash  TEXT NOT NULL,
    mode  INTEGER NOT NULL,
    stamp TEXT NOT NULL,
    time  INTEGER NOT NULL,
    PRIMARY KEY (path, since)
) STRICT, WITHOUT ROWID;
CREATE INDEX versions_by_end ON versions (until) WHERE until IS NOT NULL;
CREATE INDEX versions_by_start ON versions (since);
