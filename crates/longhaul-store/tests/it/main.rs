//! The store on real SQLite files and, with `system-tests`, on a real PostgreSQL.

#[cfg(any(target_os = "linux", target_os = "macos"))]
mod attributes;
mod contract;
mod deletion;
#[cfg(all(unix, feature = "system-tests"))]
mod postgres;
mod sqlite;
mod support;
