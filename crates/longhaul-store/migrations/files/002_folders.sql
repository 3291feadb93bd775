-- The names and columns that PostgreSQL has, where all workspaces share these tables. Here `folder` is always empty.
ALTER TABLE snapshots RENAME TO file_snapshots;
ALTER TABLE contents RENAME TO file_contents;
ALTER TABLE versions RENAME TO file_versions;
ALTER TABLE file_snapshots ADD COLUMN folder TEXT NOT NULL DEFAULT '';
ALTER TABLE file_contents ADD COLUMN folder TEXT NOT NULL DEFAULT '';
ALTER TABLE file_versions ADD COLUMN folder TEXT NOT NULL DEFAULT '';
