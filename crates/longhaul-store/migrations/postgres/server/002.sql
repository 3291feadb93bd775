-- The recent requests that came with an Idempotency-Key. Neither the key nor the request can be read from its hash.
CREATE TABLE requests (
    "user"      bigint NOT NULL REFERENCES users ON DELETE CASCADE,
    key_hash    text NOT NULL,
    fingerprint text NOT NULL,
    done        boolean NOT NULL,
    created     bigint NOT NULL,
    PRIMARY KEY ("user", key_hash)
);
CREATE INDEX requests_by_age ON requests (created);
