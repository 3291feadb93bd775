//! Copying a home's SQLite files into PostgreSQL, in one transaction that commits only if the copy reads back the same.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rusqlite::types::ValueRef;

use crate::database::{Connection, Database, ONCE, READ, Row, SqlError, SqlResult, blocking, params, sqlite};
use crate::machine::MachineLock;
use crate::{JOURNAL, MIGRATIONS, Result, Store, StoreError, accounts, backup, postgres, snapshots};

/// Each table comes after those that it refers to. The search index is built anew instead.
const JOURNAL_TABLES: &[&str] =
    &["runs", "deleted_runs", "events", "snapshots", "inbox", "blobs", "views", "tasks", "schedules"];
const SERVER_TABLES: &[&str] = &["users", "credentials", "spending", "driven", "options", "requests"];
const FILE_TABLES: &[&str] = &["file_snapshots", "file_contents", "file_chunks", "file_parts", "file_versions"];

/// An SQLite file, and the schema that it is copied into.
struct Source {
    file: PathBuf,
    migrations: &'static [&'static str],
    tables: &'static [&'static str],
    schema: String,
}

/// A checksum of a table's rows that does not depend on their order.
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
        self.rows += 1;
        self.sum = self.sum.wrapping_add(u128::from_le_bytes(start));
    }
}

/// What was read for one table of the target.
struct CopiedTable {
    columns: Vec<String>,
    digest: Digest,
}

/// By `SCHEMA.TABLE`.
type CopiedTables = BTreeMap<String, CopiedTable>;

impl Store {
    /// Copies all that the home's SQLite files hold, members' too, into this store, which must have none of its own.
    /// The files stay. Returns how many rows each table got.
    pub async fn import(&self) -> Result<BTreeMap<String, u64>> {
        let store = self.clone();
        blocking(move || {
            let _machine_lock = MachineLock::acquire(&store.home)?;
            let sources = store.sources()?;
            store.database.run_blocking(ONCE, |connection| store.copy(connection, &sources))
        })
        .await
    }

    fn refusal(&self, problem: impl Into<String>) -> StoreError {
        StoreError::Unusable { path: self.database.location(), problem: problem.into() }
    }

    fn sources(&self) -> Result<Vec<Source>> {
        let Some(root) = self.database.postgres() else {
            return Err(self.refusal("there is nowhere to copy it to. Set `store.url` to a postgres:// address first."));
        };
        let mut sources = vec![Source {
            file: self.home.join(accounts::FILE),
            migrations: accounts::MIGRATIONS,
            tables: SERVER_TABLES,
            schema: root.name.clone(),
        }];

        let mut homes = vec![(None, self.home.clone())];
        homes.extend(backup::members(&self.home).into_iter().map(|(id, home)| (Some(id), home)));
        for (member, home) in homes {
            let schema = root.server.schema(member);
            // The first work on a schema creates and migrates it.
            schema.run(READ, |_| Ok(()))?;
            if sqlite::is_open_elsewhere(&home.join(JOURNAL)) {
                return Err(self.refusal("the home is in use, so nothing was copied. Stop every Longhaul on it first."));
            }
            sources.push(Source {
                file: home.join(JOURNAL),
                migrations: MIGRATIONS,
                tables: JOURNAL_TABLES,
                schema: schema.name.clone(),
            });
            for file in snapshot_databases(&home) {
                sources.push(Source {
                    file,
                    migrations: snapshots::MIGRATIONS,
                    tables: FILE_TABLES,
                    schema: schema.name.clone(),
                });
            }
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

    fn copy(&self, target: &Connection, sources: &[Source]) -> SqlResult<BTreeMap<String, u64>> {
        target.script("SET LOCAL idle_in_transaction_session_timeout = 0; LOCK users, runs IN EXCLUSIVE MODE")?;
        let used = "SELECT EXISTS (SELECT FROM runs) OR EXISTS (SELECT FROM tasks) OR EXISTS (SELECT FROM schedules)
                    OR EXISTS (SELECT FROM deleted_runs)
                    OR EXISTS (SELECT FROM credentials) OR EXISTS (SELECT FROM users WHERE password IS NOT NULL)";
        if target.value(used, &[])? == Some(true) {
            let problem = "it has had runs or users already, so nothing was copied. Name an empty database.";
            return Err(self.refusal(problem).into());
        }

        let mut copied = CopiedTables::new();
        for source in sources {
            copy_source(source, target, &mut copied)?;
        }

        let mut counts = BTreeMap::new();
        for (table, CopiedTable { columns, digest }) in copied {
            if read_digest(target, &table, &columns)? != digest {
                let problem = format!("{table} did not read back as it was written, so nothing was copied.");
                return Err(self.refusal(problem).into());
            }
            let (_, short_name) = table.split_once('.').unwrap_or_default();
            *counts.entry(short_name.to_owned()).or_default() += digest.rows;
        }
        Ok(counts)
    }
}

fn snapshot_databases(home: &Path) -> Vec<PathBuf> {
    let Ok(entries) = std::fs::read_dir(home.join(snapshots::FOLDER)) else { return Vec::new() };
    let files = entries.flatten().map(|entry| entry.path());
    files.filter(|file| file.extension().is_some_and(|extension| extension == "db")).collect()
}

fn read_digest(target: &Connection, table: &str, columns: &[String]) -> SqlResult<Digest> {
    let mut digest = Digest::default();
    target.for_each_row(&format!("SELECT {} FROM {table}", columns.join(", ")), &[], |row| {
        digest.add(&cells(row, columns.len())?);
        Ok(())
    })?;
    Ok(digest)
}

fn cells<'a>(row: &'a Row, count: usize) -> SqlResult<Vec<ValueRef<'a>>> {
    (0..count).map(|column| row.cell(column)).collect()
}

fn copy_source(source: &Source, target: &Connection, copied: &mut CopiedTables) -> SqlResult<()> {
    if source.tables == SERVER_TABLES {
        // A new database starts with an admin and with options, which the file has too.
        target.script("DELETE FROM users; DELETE FROM options")?;
    }
    let database = Database::open(&source.file, source.migrations)?;

    // PostgreSQL's errors are kept apart, since they would otherwise be reported as the file's.
    let mut target_error = None;
    // The file is read in a write transaction, so that nobody changes it meanwhile.
    let outcome = database.run_blocking(ONCE, |file| {
        for table in source.tables {
            match copy_table(source, table, file, target, copied) {
                Ok(()) => {}
                Err(SqlError::Postgres(error)) => {
                    target_error = Some(error);
                    break;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    });
    match target_error {
        Some(error) => Err(SqlError::Postgres(error)),
        None => outcome.map_err(SqlError::Store),
    }
}

fn copy_table(
    source: &Source,
    table: &str,
    file: &Connection,
    target: &Connection,
    copied: &mut CopiedTables,
) -> SqlResult<()> {
    let Connection::Postgres(session) = target else { unreachable!("`sources` has refused any other target") };
    let sql = r#"SELECT '"' || name || '"' FROM pragma_table_info(?)"#;
    let columns: Vec<String> = file.all(sql, params![table], |row| row.get(0))?;
    let list = columns.join(", ");
    let full_name = format!("{}.{table}", source.schema);
    // In PostgreSQL, all workspaces share the tables of file snapshots. This column holds what was the file's name.
    let folder_column = columns.iter().position(|column| column == r#""folder""#);
    let folder = source.file.file_stem().unwrap_or_default().to_string_lossy();

    let empty = CopiedTable { columns: columns.clone(), digest: Digest::default() };
    let digest = &mut copied.entry(full_name.clone()).or_insert(empty).digest;
    session.copy_into(&full_name, &list, |write| {
        file.for_each_row(&format!("SELECT {list} FROM {table}"), &[], |row| {
            let mut row = cells(row, columns.len())?;
            if let Some(column) = folder_column {
                row[column] = ValueRef::from(&*folder);
            }
            digest.add(&row);
            write(&row)
        })
    })?;

    // Ids that were given and deleted stay used.
    let last_id: Option<i64> = file.value("SELECT seq FROM sqlite_sequence WHERE name = ?", params![table])?;
    if let Some(last_id) = last_id
        && last_id > 0
        && folder_column.is_none()
    {
        let column = columns[0].trim_matches('"');
        target.execute("SELECT setval(pg_get_serial_sequence(?, ?), ?)", params![full_name, column, last_id])?;
    }
    Ok(())
}
