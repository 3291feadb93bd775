-- Folds for people, each with the last event that is in it. They are only shortcuts: the events rebuild them.
CREATE TABLE views (
    run     INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    name    TEXT NOT NULL,
    version INTEGER NOT NULL,
    seq     INTEGER NOT NULL,
    body    TEXT NOT NULL,
    PRIMARY KEY (run, name)
) STRICT;

ALTER TABLE runs ADD COLUMN system TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN degraded INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN questions INTEGER NOT NULL DEFAULT 0;
CREATE INDEX runs_with_questions ON runs (number) WHERE questions > 0;

-- The number of questions is exact again from the run's next event on.
UPDATE runs SET
    system = coalesce(
        (SELECT body ->> '$.setup.system.name' FROM events WHERE run = number AND seq = 1 AND json_valid(body)), ''
    ),
    degraded = EXISTS (SELECT 1 FROM events WHERE run = number AND body LIKE '{"type":"fell_back"%'),
    questions = status = 'waiting';
