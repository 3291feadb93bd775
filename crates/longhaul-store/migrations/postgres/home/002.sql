-- Events and settings have new kinds, which an earlier release would take for damage. Raising the version makes it
-- refuse them instead. The saved states are those of an earlier fold, and are made anew from the events.
DELETE FROM snapshots;

-- File snapshots, as in files/003_chunks.sql. A folder's files are found as a range of paths, which needs byte order.
ALTER TABLE file_snapshots ADD COLUMN scope text NOT NULL DEFAULT '', ADD COLUMN run text NOT NULL DEFAULT '';
ALTER TABLE file_versions ALTER COLUMN path TYPE text COLLATE "C";
ALTER TABLE file_versions ADD COLUMN attributes text NOT NULL DEFAULT '';

CREATE TABLE file_chunks (
    folder text NOT NULL,
    hash   text NOT NULL,
    data   bytea NOT NULL,
    PRIMARY KEY (folder, hash)
);

CREATE TABLE file_parts (
    folder  text NOT NULL,
    content text NOT NULL,
    number  bigint NOT NULL,
    chunk   text NOT NULL,
    PRIMARY KEY (folder, content, number)
);
