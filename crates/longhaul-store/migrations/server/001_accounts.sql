-- An id names its user's folder, so it is never given again.
CREATE TABLE users (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    name        TEXT NOT NULL,
    -- The name as it is compared: without case or width.
    folded_name TEXT NOT NULL UNIQUE,
    -- Argon2, in the PHC format. The owner has none until the set-up link is used.
    password    TEXT,
    disabled    INTEGER NOT NULL DEFAULT 0,
    server_keys INTEGER NOT NULL DEFAULT 0,
    most_cost   REAL,
    most_tokens INTEGER,
    created     INTEGER NOT NULL
) STRICT;
INSERT INTO users (name, folded_name, server_keys, created) VALUES ('owner', 'owner', 1, unixepoch());

-- Logins and API tokens.
CREATE TABLE credentials (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    user      INTEGER NOT NULL REFERENCES users ON DELETE CASCADE,
    kind      TEXT NOT NULL,
    hash      TEXT NOT NULL UNIQUE,
    name      TEXT NOT NULL,
    created   INTEGER NOT NULL,
    last_used INTEGER
) STRICT;
CREATE INDEX credentials_by_user ON credentials (user, kind);

-- Apart from the journals, so that deleting a run gives nothing back.
CREATE TABLE spending (
    user   INTEGER NOT NULL REFERENCES users ON DELETE CASCADE,
    month  TEXT NOT NULL,
    cost   REAL NOT NULL,
    tokens INTEGER NOT NULL,
    PRIMARY KEY (user, month)
) STRICT;

-- The runs that the server drives, and so resumes when it starts.
CREATE TABLE driven (
    user INTEGER NOT NULL REFERENCES users ON DELETE CASCADE,
    run  TEXT NOT NULL,
    PRIMARY KEY (user, run)
) STRICT;

CREATE TABLE options (registration INTEGER NOT NULL) STRICT;
INSERT INTO options VALUES (0);
