-- As in 005_deleted_runs.sql.
CREATE TABLE deleted_runs (
    number    bigint PRIMARY KEY,
    workspace text NOT NULL,
    updated   bigint NOT NULL,
    tally     text NOT NULL
);
