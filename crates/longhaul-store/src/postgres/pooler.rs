//! Telling whether a connection has a session of its own.
//!
//! A pooler in transaction or statement mode, such as PgBouncer, lends a session for one transaction at a time. Locks
//! that show a process to be alive would then outlast it, and one process would run another's prepared statements.

use std::time::Duration;

use tokio_postgres::{AsyncMessage, Client};

use super::Address;

/// A notification takes milliseconds, if it comes at all.
const NOTIFICATION_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) const REFUSAL: &str = "a test notification did not arrive, so this address leads to a pooler that shares \
    sessions between its clients. Connect to PostgreSQL directly, or give PgBouncer `pool_mode = session`.";

/// Has `sender` notify a connection that is idle. Behind such a pooler, an idle one has no session to receive it on.
pub(super) async fn keeps_sessions(address: &Address, sender: &Client) -> Result<bool, tokio_postgres::Error> {
    let channel = format!("longhaul_test_{}", fastrand::u64(..));
    let (listener, mut connection) = address.config.connect(address.tls.clone()).await?;
    let receive = async {
        while let Some(message) = std::future::poll_fn(|context| connection.poll_message(context)).await {
            if matches!(message?, AsyncMessage::Notification(notification) if notification.channel() == channel) {
                return Ok(true);
            }
        }
        Ok::<bool, tokio_postgres::Error>(false)
    };
    let notify = async {
        listener.batch_execute(&format!("LISTEN {channel}")).await?;
        sender.batch_execute(&format!("NOTIFY {channel}")).await?;
        tokio::time::sleep(NOTIFICATION_TIMEOUT).await;
        Ok::<bool, tokio_postgres::Error>(false)
    };
    tokio::select! {
        biased;
        outcome = receive => outcome,
        outcome = notify => outcome,
    }
}
