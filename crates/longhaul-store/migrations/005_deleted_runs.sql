-- What each deleted run cost and did, without its words. No events are left to rebuild it from.
CREATE TABLE deleted_runs (
    -- The number that it had in `runs`, which is never given again.
    number    INTEGER PRIMARY KEY,
    -- A hash of the folder's path.
    workspace TEXT NOT NULL,
    updated   INTEGER NOT NULL,
    tally     TEXT NOT NULL
) STRICT;
