//! Sends notifications and requests to the program at the other end of the connection.

use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::{Client, UntypedMessage, is_incoming_transport_closed};
use serde_json::Value;

#[derive(Clone)]
pub(super) struct Peer {
    connection: ConnectionTo<Client>,
}

impl Peer {
    pub(super) fn new(connection: ConnectionTo<Client>) -> Self {
        Self { connection }
    }

    /// It does not matter if the peer has gone, since the journal has everything.
    pub(super) fn notify(&self, method: &str, params: Value) {
        let _ = self.connection.send_notification(UntypedMessage { method: method.to_owned(), params });
    }

    /// `None` if the peer has gone.
    pub(super) async fn request(&self, method: &str, params: Value) -> Option<Result<Value, String>> {
        let request = UntypedMessage { method: method.to_owned(), params };
        match self.connection.send_request(request).block_task().await {
            Ok(response) => Some(Ok(response)),
            Err(error) if is_incoming_transport_closed(&error) || self.connection.termination().is_some() => None,
            Err(error) => Some(Err(error.message)),
        }
    }
}
