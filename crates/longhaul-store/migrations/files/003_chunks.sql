-- `scope` says what a snapshot looked at: `*` for the whole workspace, or a JSON list of paths. Earlier snapshots have
-- none. They looked at all that was not ignored, and their contents stay in `file_contents`.
ALTER TABLE file_snapshots ADD COLUMN scope TEXT NOT NULL DEFAULT '';
ALTER TABLE file_snapshots ADD COLUMN run TEXT NOT NULL DEFAULT '';

-- The hash of the chunk that holds a file's extended attributes, or empty if it has none.
ALTER TABLE file_versions ADD COLUMN attributes TEXT NOT NULL DEFAULT '';

CREATE TABLE file_chunks (
    folder TEXT NOT NULL,
    hash   TEXT NOT NULL,
    data   BLOB NOT NULL,
    PRIMARY KEY (folder, hash)
) STRICT;

-- The chunks of a content, in order. A content of one chunk has that chunk's hash, and no row here.
CREATE TABLE file_parts (
    folder  TEXT NOT NULL,
    content TEXT NOT NULL,
    number  INTEGER NOT NULL,
    chunk   TEXT NOT NULL,
    PRIMARY KEY (folder, content, number)
) STRICT, WITHOUT ROWID;
