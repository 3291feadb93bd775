//! A connection and its rows, of either database. Values are those of SQLite, and parameters are `?` or `?N`.

use std::path::Path;

use rusqlite::params_from_iter;
use rusqlite::types::{FromSql, FromSqlError, ValueRef};

use super::Values;
use crate::StoreError;
use crate::postgres::{self, Cell};

pub(crate) type SqlResult<T> = Result<T, SqlError>;

/// An error within a transaction. It becomes a [`StoreError`] once the database's location is added.
#[derive(Debug, thiserror::Error)]
pub(crate) enum SqlError {
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error("{}", postgres::explain(.0))]
    Postgres(#[from] tokio_postgres::Error),
    #[error(transparent)]
    Value(#[from] FromSqlError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl SqlError {
    pub(crate) fn into_store_error(self, location: &Path) -> StoreError {
        match self {
            Self::Sqlite(error) => StoreError::sqlite(location, &error),
            Self::Postgres(error) if postgres::is_full(&error) => StoreError::Full(location.to_owned()),
            Self::Store(error) => error,
            other => StoreError::Unusable { path: location.to_owned(), problem: other.to_string() },
        }
    }
}

pub(crate) enum Connection<'a> {
    Sqlite(&'a rusqlite::Connection),
    Postgres(&'a postgres::Session),
}

pub(crate) enum Row<'a> {
    Sqlite(&'a rusqlite::Row<'a>),
    Postgres(&'a tokio_postgres::Row),
}

impl Connection<'_> {
    pub(crate) fn is_postgres(&self) -> bool {
        matches!(self, Self::Postgres(_))
    }

    /// Runs statements that have no parameters and are not worth caching.
    pub(crate) fn script(&self, sql: &str) -> SqlResult<()> {
        match self {
            Self::Sqlite(connection) => Ok(connection.execute_batch(sql)?),
            Self::Postgres(session) => session.script(sql),
        }
    }

    /// Returns how many rows it changed.
    pub(crate) fn execute(&self, sql: &str, values: Values) -> SqlResult<u64> {
        match self {
            Self::Sqlite(connection) => {
                let mut statement = connection.prepare_cached(sql)?;
                let changed = statement.execute(sqlite_params(values))?;
                Ok(changed as u64)
            }
            Self::Postgres(session) => session.execute(sql, values),
        }
    }

    /// Holds one row at a time. `visit` must not use this connection.
    pub(crate) fn for_each_row(
        &self,
        sql: &str,
        values: Values,
        mut visit: impl FnMut(&Row) -> SqlResult<()>,
    ) -> SqlResult<()> {
        self.visit_rows(sql, values, &mut visit)
    }

    /// It is not generic, so that it is compiled once and not for every query.
    fn visit_rows(&self, sql: &str, values: Values, visit: &mut dyn FnMut(&Row) -> SqlResult<()>) -> SqlResult<()> {
        match self {
            Self::Sqlite(connection) => {
                let mut statement = connection.prepare_cached(sql)?;
                let mut rows = statement.query(sqlite_params(values))?;
                while let Some(row) = rows.next()? {
                    visit(&Row::Sqlite(row))?;
                }
                Ok(())
            }
            Self::Postgres(session) => session.for_each_row(sql, values, visit),
        }
    }

    pub(crate) fn all<T>(&self, sql: &str, values: Values, read: impl Fn(&Row) -> SqlResult<T>) -> SqlResult<Vec<T>> {
        let mut items = Vec::new();
        self.for_each_row(sql, values, |row| {
            items.push(read(row)?);
            Ok(())
        })?;
        Ok(items)
    }

    /// For a query of one row at most.
    pub(crate) fn row<T>(
        &self,
        sql: &str,
        values: Values,
        read: impl Fn(&Row) -> SqlResult<T>,
    ) -> SqlResult<Option<T>> {
        Ok(self.all(sql, values, read)?.pop())
    }

    /// The first column, for a query of one row at most.
    pub(crate) fn value<T: FromSql>(&self, sql: &str, values: Values) -> SqlResult<Option<T>> {
        self.row(sql, values, |row| row.get(0))
    }

    /// Locks `subject` until this transaction ends. SQLite needs no such lock, since it has one writer at a time.
    pub(crate) fn advisory_lock(&self, subject: &str) -> SqlResult<()> {
        if self.is_postgres() {
            // Locks with two keys never collide with the one-key locks that show a process to be alive.
            let sql = "SELECT pg_advisory_xact_lock(hashtext(current_schema), hashtext(?))";
            self.execute(sql, &[&subject])?;
        }
        Ok(())
    }
}

fn sqlite_params(values: Values) -> impl rusqlite::Params {
    params_from_iter(values.iter().map(|value| value.value()))
}

/// A position or a name.
pub(crate) trait Column: rusqlite::RowIndex + tokio_postgres::row::RowIndex + std::fmt::Display {}
impl Column for usize {}
impl Column for &str {}

impl Row<'_> {
    pub(crate) fn cell(&self, column: impl Column) -> SqlResult<ValueRef<'_>> {
        match self {
            Self::Sqlite(row) => Ok(row.get_ref(column)?),
            Self::Postgres(row) => Ok(row.try_get::<_, Cell>(column)?.0),
        }
    }

    pub(crate) fn get<T: FromSql>(&self, column: impl Column) -> SqlResult<T> {
        Ok(T::column_result(self.cell(column)?)?)
    }

    pub(crate) fn unsigned(&self, column: impl Column) -> SqlResult<u64> {
        self.get(column).map(i64::unsigned_abs)
    }

    /// `None` if it is damaged.
    pub(crate) fn json<T: serde::de::DeserializeOwned>(&self, column: impl Column) -> Option<T> {
        let cell = self.cell(column).ok()?;
        let bytes = cell.as_bytes().ok()?;
        serde_json::from_slice(bytes).ok()
    }
}
