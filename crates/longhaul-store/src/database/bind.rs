//! The values that a statement is given.

use longhaul_core::ids::RunId;
use rusqlite::types::ValueRef;

/// Unlike rusqlite's `ToSql`, it shows its value, which PostgreSQL can then be given too.
pub(crate) trait Bind {
    fn value(&self) -> ValueRef<'_>;
}

pub(crate) type Values<'a> = &'a [&'a dyn Bind];

/// Makes [`Values`] from expressions of different types.
macro_rules! params {
    ($($value:expr),* $(,)?) => {
        &[$(&$value as &dyn $crate::database::Bind),*]
    };
}
pub(crate) use params;

macro_rules! bind {
    ($($kind:ty),+ => |$value:ident| $bound:expr) => {$(
        impl Bind for $kind {
            fn value(&self) -> ValueRef<'_> {
                let $value = self;
                $bound
            }
        }
    )+};
}

bind!(bool, u32 => |number| ValueRef::Integer(i64::from(*number)));
bind!(i64 => |number| ValueRef::Integer(*number));
bind!(f64 => |number| ValueRef::Real(*number));
bind!(str, String, RunId => |text| ValueRef::Text(text.as_bytes()));
bind!([u8], [u8; 32], Vec<u8> => |bytes| ValueRef::Blob(bytes));

impl<T: Bind + ?Sized> Bind for &T {
    fn value(&self) -> ValueRef<'_> {
        (**self).value()
    }
}

impl<T: Bind> Bind for Option<T> {
    fn value(&self) -> ValueRef<'_> {
        match self {
            Some(inner) => inner.value(),
            None => ValueRef::Null,
        }
    }
}
