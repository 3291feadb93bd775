//! Copying a home's SQLite files into PostgreSQL, in one transaction that commits only if the copy reads back the same.

use std::collections::BTreeMap;
use std::path::PathBuf;

use rusqlite::types::ValueRef;

use crate::database::{Database, Fault, Link, ONCE, READ, Row, Sql, blocking, params, sqlite};
use crate::{JOURNAL, MIGRATIONS, Result, Store, StoreError, accounts, backup, postgres, snapshots};

/// Each table comes after those that it refers to. The search index is built anew instead.
const JOURNAL_TABLES: &[&str] = &["runs", "events", "snapshots", "inbox", "blobs", "views", "tasks", "schedules"];
const SERVER_TABLES: &[&str] = &["users", "credentials", "spending", "driven", "options", "requests"];
const FILE_TABLES: &[&str] = &["file_snapshots", "file_contents", "file_chunks", "file_parts", "file_versions"];

struct Source {
    file: PathBuf,
    migrations: &'static [&'static str],
    tables: &'static [&'static str],
    schema: String,
}

/// Of a table's rows, in any order.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
struct Digest {
    rows: u64,
    sum: u128,
}

impl Digest {
    fn add(&mut self, row: &[ValueRef]) {
        let mut hasher = blake3::Hasher::new();
        for value in row {
            let (kind, bytes) = match *value {
                ValueRef::Null => (0, blake3::hash(&[])),
                ValueRef::Integer(number) => (1, blake3::hash(&number.to_le_bytes())),
                ValueRef::Real(number) => (2, blake3::hash(&number.to_le_bytes())),
                ValueRef::Text(text) => (3, blake3::hash(postgres::text(text).as_bytes())),
                ValueRef::Blob(bytes) => (4, blake3::hash(bytes)),
            };
            hasher.update(&[kind]).update(bytes.as_bytes());
        }
        let mut start = [0; 16];
        hasher.finalize_xof().fill(&mut start);
        *self = Self { rows: self.rows + 1, sum: self.sum.wrapping_add(u128::from_le_bytes(start)) };
    }
}

/// By a table's full name: its columns, and what was read for it.
type Digests = BTreeMap<String, (Vec<String>, Digest)>;

impl Store {
    /// Copies all that the home's SQLite files hold, members' too, into this store, which must have none of its own.
    /// The files stay. Returns how many rows each table got.
    pub async fn import(&self) -> Result<BTreeMap<String, u64>> {
        let store = self.clone();
        blocking(move || {
            let sources = store.sources()?;
            store.journal.with_here(ONCE, |link| store.copy(link, &sources))
        })
        .await
    }

    fn refusal(&self, problem: impl Into<String>) -> StoreError {
        StoreError::Unusable { path: self.journal.place(), problem: problem.into() }
    }

    fn sources(&self) -> Result<Vec<Source>> {
        let Some(root) = self.journal.postgres() else {
            return Err(self.refusal("there is nowhere to copy it to. Set `store.url` to a postgres:// address first."));
        };
        let (file, schema) = (self.home.join(accounts::FILE), root.name.clone());
        let mut sources = vec![Source { file, migrations: accounts::MIGRATIONS, tables: SERVER_TABLES, schema }];
        let members = backup::members(&self.home).into_iter().map(|(id, home)| (Some(id), home));
        for (member, home) in [(None, self.home.clone())].into_iter().chain(members) {
            let schema = root.server.schema(member);
            schema.run(READ, |_| Ok(()))?;
            if sqlite::is_open_elsewhere(&home.join(JOURNAL)) {
                return Err(self.refusal("the home is in use, so nothing was copied. Stop every Longhaul on it first."));
            }
            let source = |file, migrations, tables| Source { file, migrations, tables, schema: schema.name.clone() };
            sources.push(source(home.join(JOURNAL), MIGRATIONS, JOURNAL_TABLES));
            let files =
                std::fs::read_dir(home.join(snapshots::FOLDER)).into_iter().flatten().flatten().map(|file| file.path());
            let files = files.filter(|file| file.extension().is_some_and(|extension| extension == "db"));
            sources.extend(files.map(|file| source(file, snapshots::MIGRATIONS, FILE_TABLES)));
        }
        sources.retain(|source| source.file.is_file());
        if sources.is_empty() {
            return Err(StoreError::Unusable {
                path: self.home.clone(),
                problem: "it has no SQLite data to copy.".to_owned(),
            });
        }
        Ok(sources)
    }

    fn copy(&self, target: &Link, sources: &[Source]) -> Sql<BTreeMap<String, u64>> {
        target.script("SET LOCAL idle_in_transaction_session_timeout = 0; LOCK users, runs IN EXCLUSIVE MODE")?;
        let used = "SELECT EXISTS (SELECT FROM runs) OR EXISTS (SELECT FROM tasks) OR EXISTS (SELECT FROM schedules)
                    OR EXISTS (SELECT FROM credentials) OR EXISTS (SELECT FROM users WHERE password IS NOT NULL)";
        if target.value(used, &[])? == Some(true) {
            return Err(self
                .refusal("it has runs or users already, so nothing was copied. Name an empty database.")
                .into());
        }
        let mut digests = Digests::new();
        for source in sources {
            // What a new database starts with.
            if source.tables == SERVER_TABLES {
                target.script("DELETE FROM users; DELETE FROM options")?;
            }
            let database = Database::open(&source.file, source.migrations)?;
            // As a write, which keeps the file as it is meanwhile. Errors are the target's as often as the file's.
            let mut failure = None;
            let read = database.with_here(ONCE, |file| match copy_file(source, file, target, &mut digests) {
                Err(Fault::Postgres(error)) => {
                    failure = Some(error);
                    Ok(())
                }
                outcome => outcome,
            });
            failure.map_or(read.map_err(Fault::from), |error| Err(error.into()))?;
        }
        let mut counts = BTreeMap::new();
        for (table, (columns, read)) in digests {
            let mut written = Digest::default();
            target.each(&format!("SELECT {} FROM {table}", columns.join(", ")), &[], |row| {
                cells(row, columns.len()).map(|row| written.add(&row))
            })?;
            if written != read {
                return Err(self
                    .refusal(format!("{table} did not read back as it was written, so nothing was copied."))
                    .into());
            }
            *counts.entry(table.split_once('.').unwrap_or_default().1.to_owned()).or_default() += read.rows;
        }
        Ok(counts)
    }
}

fn cells<'a>(row: &'a Row, count: usize) -> Sql<Vec<ValueRef<'a>>> {
    (0..count).map(|column| row.cell(column)).collect()
}

fn copy_file(source: &Source, file: &Link, target: &Link, digests: &mut Digests) -> Sql<()> {
    let Link::Postgres(session) = target else { unreachable!("`sources` has refused any other target") };
    let folder = source.file.file_stem().unwrap_or_default().to_string_lossy();
    for table in source.tables {
        let columns: Vec<String> =
            file.all(r#"SELECT '"' || name || '"' FROM pragma_table_info(?)"#, params![table], |row| row.get(0))?;
        let (name, list) = (format!("{}.{table}", source.schema), columns.join(", "));
        let folder_column = columns.iter().position(|column| column == r#""folder""#);
        let (_, digest) = digests.entry(name.clone()).or_insert((columns.clone(), Digest::default()));
        session.copy_into(&name, &list, |write| {
            file.each(&format!("SELECT {list} FROM {table}"), &[], |row| {
                let mut row = cells(row, columns.len())?;
                folder_column.into_iter().for_each(|column| row[column] = ValueRef::from(&*folder));
                digest.add(&row);
                write(&row)
            })
        })?;
        // Ids that were given and deleted stay used.
        let last: Option<i64> = file.value("SELECT seq FROM sqlite_sequence WHERE name = ?", params![table])?;
        if let Some(last) = last.filter(|last| *last > 0 && folder_column.is_none()) {
            let column = columns[0].trim_matches('"');
            target.execute("SELECT setval(pg_get_serial_sequence(?, ?), ?)", params![name, column, last])?;
        }
    }
    Ok(())
}
