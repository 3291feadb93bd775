//! A scripted model provider on loopback, for tests. It is as strict as the strictest real ones.
//!
//! It speaks all three protocols, and answers 400 to a call without its result, a result without its call, past
//! arguments that are not JSON, a system message that is not first, and a prompt over its window.

mod http;
mod provider;
mod reply;
mod request;
#[cfg(unix)]
mod services;
mod site;
mod streams;

pub use self::http::Visit;
pub use self::provider::Provider;
pub use self::reply::{Reply, call, calls, chunk, error, say, sse};
pub use self::request::{Message, Request};
#[cfg(unix)]
pub use self::services::{PgBouncer, Postgres, Temporal, free_port};
pub use self::site::{Site, page, redirect};
