-- The recent requests that came with an Idempotency-Key. Neither the key nor the request can be read from its hash.
CREATE TABLE requests (
    user        INTEGER NOT NULL REFERENCES users ON DELETE CASCADE,
    key_hash    TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    done        INTEGER NOT NULL,
    created     INTEGER NOT NULL,
    PRIMARY KEY (user, key_hash)
) STRICT;
CREATE INDEX requests_by_age ON requests (created);
