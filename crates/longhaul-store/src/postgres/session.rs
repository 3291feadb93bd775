//! One connection of the pool. Its methods block.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use deadpool::managed::{Manager, Metrics, RecycleError, RecycleResult};
use futures_util::TryStreamExt;
use rusqlite::types::ValueRef;
use tokio_postgres::binary_copy::BinaryCopyInWriter;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Statement};

use super::presence::IDLE_TIMEOUT;
use super::{Address, Cell, REACTOR};
use crate::database::{Connection, Row, SqlResult, Values};

pub(crate) struct Session {
    pub(super) client: Client,
    statements: RefCell<HashMap<String, Statement>>,
    is_in_transaction: std::cell::Cell<bool>,
}

pub(super) struct Connector(pub(super) Arc<Address>);

impl Manager for Connector {
    type Type = Session;
    type Error = tokio_postgres::Error;

    async fn create(&self) -> Result<Session, Self::Error> {
        let (client, connection) = self.0.config.connect(self.0.tls.clone()).await?;
        REACTOR.spawn(connection);
        // A process that freezes in a transaction must not keep its rows locked.
        let timeout = IDLE_TIMEOUT.as_millis();
        let limits = format!("SET idle_in_transaction_session_timeout = {timeout}; SET tcp_user_timeout = {timeout}");
        client.batch_execute(&limits).await?;
        Ok(Session { client, statements: RefCell::default(), is_in_transaction: std::cell::Cell::new(false) })
    }

    async fn recycle(&self, session: &mut Session, _: &Metrics) -> RecycleResult<Self::Error> {
        let is_unfit = session.client.is_closed() || session.is_in_transaction.get();
        if is_unfit { Err(RecycleError::message("unfit")) } else { Ok(()) }
    }
}

impl Session {
    /// All work goes through here, reads too. The schema is chosen within the transaction, so that no statement depends
    /// on what a session was told earlier, whatever lies between this process and the server.
    pub(super) fn transaction(&self, schema: &str, work: impl FnOnce(&Connection) -> SqlResult<()>) -> SqlResult<()> {
        self.is_in_transaction.set(true);
        self.script(&format!("BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL search_path = {schema}"))?;
        let outcome = work(&Connection::Postgres(self));
        let ended = self.script(if outcome.is_ok() { "COMMIT" } else { "ROLLBACK" });
        self.is_in_transaction.set(ended.is_err());
        outcome.and(ended)
    }

    pub(crate) fn script(&self, sql: &str) -> SqlResult<()> {
        Ok(REACTOR.block_on(self.client.batch_execute(sql))?)
    }

    fn prepare(&self, sql: &str) -> SqlResult<Statement> {
        if let Some(statement) = self.statements.borrow().get(sql) {
            return Ok(statement.clone());
        }
        let statement = REACTOR.block_on(self.client.prepare(&number_parameters(sql)))?;
        self.statements.borrow_mut().insert(sql.to_owned(), statement.clone());
        Ok(statement)
    }

    pub(crate) fn execute(&self, sql: &str, values: Values) -> SqlResult<u64> {
        let statement = self.prepare(sql)?;
        Ok(REACTOR.block_on(self.client.execute_raw(&statement, cells(values)))?)
    }

    pub(crate) fn for_each_row(
        &self,
        sql: &str,
        values: Values,
        visit: &mut dyn FnMut(&Row) -> SqlResult<()>,
    ) -> SqlResult<()> {
        let statement = self.prepare(sql)?;
        let mut rows = std::pin::pin!(REACTOR.block_on(self.client.query_raw(&statement, cells(values)))?);
        while let Some(row) = REACTOR.block_on(rows.try_next())? {
            visit(&Row::Postgres(&row))?;
        }
        Ok(())
    }

    /// Adds the rows that `fill` gives, in bulk.
    pub(crate) fn copy_into(
        &self,
        table: &str,
        columns: &str,
        fill: impl FnOnce(&mut dyn FnMut(&[ValueRef]) -> SqlResult<()>) -> SqlResult<()>,
    ) -> SqlResult<()> {
        let shape = self.prepare(&format!("SELECT {columns} FROM {table}"))?;
        let kinds: Vec<Type> = shape.columns().iter().map(|column| column.type_().clone()).collect();
        let sink = REACTOR.block_on(self.client.copy_in(&format!("COPY {table} ({columns}) FROM STDIN BINARY")))?;
        let mut writer = std::pin::pin!(BinaryCopyInWriter::new(sink, &kinds));
        fill(&mut |row| Ok(REACTOR.block_on(writer.as_mut().write_raw(row.iter().copied().map(Cell)))?))?;
        REACTOR.block_on(writer.finish())?;
        Ok(())
    }
}

fn cells(values: Values<'_>) -> impl ExactSizeIterator<Item = Cell<'_>> {
    values.iter().map(|value| Cell(value.value()))
}

/// `?3` becomes `$3`, and a bare `?` takes the number after the highest so far, as in SQLite.
fn number_parameters(sql: &str) -> String {
    let mut pieces = sql.split('?');
    let mut highest = 0;
    let mut whole = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let rest = piece.trim_start_matches(|letter: char| letter.is_ascii_digit());
        let digits = &piece[..piece.len() - rest.len()];
        let number = digits.parse().unwrap_or(highest + 1);
        highest = highest.max(number);
        whole += &format!("${number}{rest}");
    }
    whole
}
