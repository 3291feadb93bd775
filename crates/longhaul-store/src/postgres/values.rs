//! SQLite's five kinds of value, in PostgreSQL's types.

use std::borrow::Cow;
use std::error::Error;

use rusqlite::types::ValueRef;
use tokio_postgres::types::private::BytesMut;
use tokio_postgres::types::{FromSql, IsNull, ToSql, Type, to_sql_checked};

type Converted<T> = Result<T, Box<dyn Error + Sync + Send>>;

/// One value of a row, on its way to or from PostgreSQL.
#[derive(Debug)]
pub(crate) struct Cell<'a>(pub(crate) ValueRef<'a>);

/// PostgreSQL's text cannot hold NUL. Events are not touched by this, since JSON escapes it.
pub(crate) fn text(bytes: &[u8]) -> Cow<'_, str> {
    let text = String::from_utf8_lossy(bytes);
    if text.contains('\0') { text.replace('\0', "\u{fffd}").into() } else { text }
}

impl ToSql for Cell<'_> {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> Converted<IsNull> {
        match self.0 {
            ValueRef::Null => Ok(IsNull::Yes),
            ValueRef::Integer(number) if *kind == Type::BOOL => (number != 0).to_sql(kind, out),
            ValueRef::Integer(number) => number.to_sql_checked(kind, out),
            ValueRef::Real(number) => number.to_sql_checked(kind, out),
            ValueRef::Text(bytes) => text(bytes).to_sql_checked(kind, out),
            ValueRef::Blob(bytes) => bytes.to_sql_checked(kind, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl<'a> FromSql<'a> for Cell<'a> {
    fn from_sql(kind: &Type, raw: &'a [u8]) -> Converted<Self> {
        let value = match *kind {
            Type::BOOL => ValueRef::Integer(bool::from_sql(kind, raw)?.into()),
            Type::INT8 => ValueRef::Integer(i64::from_sql(kind, raw)?),
            Type::FLOAT8 => ValueRef::Real(f64::from_sql(kind, raw)?),
            Type::TEXT => ValueRef::Text(raw),
            _ => ValueRef::Blob(raw),
        };
        Ok(Self(value))
    }

    fn from_sql_null(_: &Type) -> Converted<Self> {
        Ok(Self(ValueRef::Null))
    }

    fn accepts(kind: &Type) -> bool {
        [Type::BOOL, Type::INT8, Type::FLOAT8, Type::TEXT, Type::BYTEA].contains(kind)
    }
}
