//! Extended attributes in file snapshots.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use longhaul_store::{Erasure, Limits, Moment, Progress, Replacement, Scope, SnapshotId, Snapshots};
use rustix::fs::{XattrFlags, getxattr, setxattr};
use tempfile::TempDir;

use crate::support::Home;

fn set(file: &Path, name: &str, value: &[u8]) {
    setxattr(file, name, value, XattrFlags::empty()).unwrap();
}

fn get(file: &Path, name: &str) -> Option<Vec<u8>> {
    let mut value = [0_u8; 64];
    let length = getxattr(file, name, value.as_mut_slice()).ok()?;
    Some(value[..length].to_vec())
}

fn take(snapshots: &mut Snapshots) -> SnapshotId {
    let limits = Limits { files: 100, bytes: 1 << 30, file_bytes: 1 << 30 };
    snapshots.take("r1", &Scope::Whole, Moment::BeforeChange, &limits, &Progress::default()).unwrap().id
}

/// Takes back all that changed between two snapshots.
fn rewind(snapshots: &Snapshots, root: &Path, from: SnapshotId, to: SnapshotId) {
    let mut replacements = BTreeMap::new();
    for change in snapshots.changes(from, to).unwrap() {
        replacements.insert(change.path, Replacement::new(change.after, change.before));
    }
    assert_eq!(snapshots.restore(root, &replacements).unwrap(), BTreeMap::new());
}

fn attributes_come_back_with_their_files(home: &Home) {
    let root = TempDir::new().unwrap();
    let mut snapshots = home.open().snapshots("a", root.path()).unwrap();
    let read_only = root.path().join("read-only");
    let empty = root.path().join("empty");
    fs::write(&read_only, "old").unwrap();
    set(&read_only, "user.标签", b"\0red\xff");
    set(&read_only, "user.flag", b"");
    fs::set_permissions(&read_only, Permissions::from_mode(0o444)).unwrap();
    fs::write(&empty, "").unwrap();
    set(&empty, "user.origin", b"here");
    fs::write(root.path().join("scratch"), "soon gone").unwrap();
    take(&mut snapshots);
    fs::remove_file(root.path().join("scratch")).unwrap();
    let before = take(&mut snapshots);

    fs::remove_file(&read_only).unwrap();
    fs::write(&read_only, "new").unwrap();
    set(&read_only, "user.later", b"x");
    fs::remove_file(&empty).unwrap();
    let after = take(&mut snapshots);
    // This drops the version of `scratch`, and then every chunk that seems unused.
    snapshots.prune(Duration::from_secs(3600), 2).unwrap();
    rewind(&snapshots, root.path(), before, after);

    assert_eq!(fs::read_to_string(&read_only).unwrap(), "old");
    assert_eq!(get(&read_only, "user.标签").unwrap(), b"\0red\xff");
    assert_eq!(get(&read_only, "user.flag"), Some(Vec::new()));
    assert_eq!(get(&read_only, "user.later"), None);
    assert_eq!(get(&empty, "user.origin").unwrap(), b"here");
}

#[test]
fn attributes_come_back_from_sqlite() {
    attributes_come_back_with_their_files(&Home::sqlite());
}

#[cfg(feature = "system-tests")]
#[test]
fn attributes_come_back_from_postgres() {
    attributes_come_back_with_their_files(&Home::postgres());
}

#[test]
fn a_new_attribute_makes_a_new_version_that_equals_the_old() {
    let home = Home::sqlite();
    let root = TempDir::new().unwrap();
    let mut snapshots = home.open().snapshots("a", root.path()).unwrap();
    let file = root.path().join("notes");
    fs::write(&file, "text").unwrap();
    let untagged = take(&mut snapshots);
    set(&file, "user.tag", b"green");
    let tagged = take(&mut snapshots);
    let change = snapshots.changes(untagged, tagged).unwrap().remove(0);
    assert_eq!(change.before, change.after);
    assert!(snapshots.attributes(&change.before.unwrap()).unwrap().is_empty());
    assert_eq!(snapshots.attributes(&change.after.unwrap()).unwrap()[b"user.tag".as_slice()], b"green");

    fs::remove_file(&file).unwrap();
    let removed = take(&mut snapshots);
    rewind(&snapshots, root.path(), tagged, removed);
    assert_eq!(get(&file, "user.tag").unwrap(), b"green");
}

#[test]
fn attributes_are_erased_with_their_run() {
    let home = Home::sqlite();
    let store = home.open();
    let root = TempDir::new().unwrap();
    let mut snapshots = store.snapshots("a", root.path()).unwrap();
    let file = root.path().join("notes");
    fs::write(&file, "text").unwrap();
    set(&file, "user.tag", b"private");
    take(&mut snapshots);

    let count_chunks = || -> i64 {
        let database = rusqlite::Connection::open(home.folder.path().join("snapshots/a.db")).unwrap();
        database.query_row("SELECT count(*) FROM file_chunks", [], |row| row.get(0)).unwrap()
    };
    assert_eq!(count_chunks(), 2);
    store.erase_snapshots("a", root.path(), &Erasure { run: "r1".to_owned(), ..Erasure::default() }).unwrap();
    assert_eq!(count_chunks(), 0);
}
