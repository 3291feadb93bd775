//! A connection and its rows, of either database. Values are those of SQLite, and parameters are `?` or `?N`.

use std::path::Path;

use rusqlite::types::{FromSql, FromSqlError, ValueRef};
use rusqlite::{Connection, params_from_iter};

use super::Values;
use crate::StoreError;
use crate::postgres::{self, Cell};

pub(crate) type Sql<T> = Result<T, Fault>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error("{}", postgres::explain(.0))]
    Postgres(#[from] tokio_postgres::Error),
    #[error(transparent)]
    Value(#[from] FromSqlError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Fault {
    pub(crate) fn at(self, place: &Path) -> StoreError {
        match self {
            Self::Sqlite(error) => StoreError::sqlite(place, &error),
            Self::Postgres(error) if postgres::is_full(&error) => StoreError::Full(place.to_owned()),
            Self::Store(error) => error,
            other => StoreError::Unusable { path: place.to_owned(), problem: other.to_string() },
        }
    }
}

pub(crate) enum Link<'a> {
    Sqlite(&'a Connection),
    Postgres(&'a postgres::Session),
}

pub(crate) enum Row<'a> {
    Sqlite(&'a rusqlite::Row<'a>),
    Postgres(&'a tokio_postgres::Row),
}

impl Link<'_> {
    pub(crate) fn is_postgres(&self) -> bool {
        matches!(self, Self::Postgres(_))
    }

    /// Runs statements that have no parameters and are not worth keeping.
    pub(crate) fn script(&self, sql: &str) -> Sql<()> {
        match self {
            Self::Sqlite(connection) => Ok(connection.execute_batch(sql)?),
            Self::Postgres(session) => session.script(sql),
        }
    }

    /// Returns how many rows it changed.
    pub(crate) fn execute(&self, sql: &str, values: Values) -> Sql<u64> {
        match self {
            Self::Sqlite(connection) => Ok(connection.prepare_cached(sql)?.execute(bound(values))? as u64),
            Self::Postgres(session) => session.execute(sql, values),
        }
    }

    /// Holds one row at a time. `visit` must not use this link.
    pub(crate) fn each(&self, sql: &str, values: Values, mut visit: impl FnMut(&Row) -> Sql<()>) -> Sql<()> {
        self.visit(sql, values, &mut visit)
    }

    fn visit(&self, sql: &str, values: Values, visit: &mut dyn FnMut(&Row) -> Sql<()>) -> Sql<()> {
        match self {
            Self::Sqlite(connection) => {
                let mut statement = connection.prepare_cached(sql)?;
                let mut rows = statement.query(bound(values))?;
                while let Some(row) = rows.next()? {
                    visit(&Row::Sqlite(row))?;
                }
                Ok(())
            }
            Self::Postgres(session) => session.each(sql, values, visit),
        }
    }

    pub(crate) fn all<T>(&self, sql: &str, values: Values, read: impl Fn(&Row) -> Sql<T>) -> Sql<Vec<T>> {
        let mut all = Vec::new();
        self.each(sql, values, |row| read(row).map(|item| all.push(item)))?;
        Ok(all)
    }

    /// For a query of one row at most.
    pub(crate) fn row<T>(&self, sql: &str, values: Values, read: impl Fn(&Row) -> Sql<T>) -> Sql<Option<T>> {
        Ok(self.all(sql, values, read)?.pop())
    }

    pub(crate) fn value<T: FromSql>(&self, sql: &str, values: Values) -> Sql<Option<T>> {
        self.row(sql, values, |row| row.get(0))
    }

    /// Waits for the other transactions that have named `subject`. In SQLite, all that write take turns anyway.
    pub(crate) fn take_turn(&self, subject: &str) -> Sql<()> {
        // The form with two keys, which is apart from the locks of processes.
        let sql = "SELECT pg_advisory_xact_lock(hashtext(current_schema), hashtext(?))";
        if self.is_postgres() { self.execute(sql, &[&subject]).map(drop) } else { Ok(()) }
    }
}

fn bound(values: Values) -> impl rusqlite::Params {
    params_from_iter(values.iter().map(|value| value.value()))
}

/// A position or a name.
pub(crate) trait Column: rusqlite::RowIndex + tokio_postgres::row::RowIndex + std::fmt::Display {}
impl Column for usize {}
impl Column for &str {}

impl Row<'_> {
    pub(crate) fn cell(&self, column: impl Column) -> Sql<ValueRef<'_>> {
        match self {
            Self::Sqlite(row) => Ok(row.get_ref(column)?),
            Self::Postgres(row) => Ok(row.try_get::<_, Cell>(column)?.0),
        }
    }

    pub(crate) fn get<T: FromSql>(&self, column: impl Column) -> Sql<T> {
        Ok(T::column_result(self.cell(column)?)?)
    }

    pub(crate) fn count(&self, column: impl Column) -> Sql<u64> {
        self.get(column).map(i64::unsigned_abs)
    }

    /// `None` if it is damaged.
    pub(crate) fn json<T: serde::de::DeserializeOwned>(&self, column: impl Column) -> Option<T> {
        serde_json::from_slice(self.cell(column).ok()?.as_bytes().ok()?).ok()
    }
}
