//! A scripted model provider on loopback, for tests. It is as strict as the strictest real ones.
//!
//! It speaks all three protocols, and answers 400 to a call without its result, a result without its call, past
//! arguments that are not JSON, a system message that is not first, and a prompt over its window.

mod reply;
mod request;
mod server;
#[cfg(unix)]
mod services;
mod site;

pub use self::reply::{Reply, call, calls, chunk, error, say, sse};
pub use self::request::{Message, Request};
pub use self::server::Provider;
#[cfg(unix)]
pub use self::services::{PgBouncer, Postgres, Temporal, free_port};
pub use self::site::{Site, Visit, page, redirect};
