//! `Idempotency-Key`: a request that is repeated under one key is carried out once.
//!
//! The key is claimed in the accounts' database before the work, and marked as done after it. So the promise holds
//! across restarts, and among servers that share a store.

use std::sync::Arc;
use std::time::Duration;

use aide::OperationInput;
use aide::generate::GenContext;
use aide::openapi::Operation;
use aide::operation::{ParamLocation, add_parameters, parameters_from_schema};
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use longhaul_store::{Accounts, RequestClaim};
use schemars::json_schema;
use serde::Serialize;

use crate::app::{App, log};
use crate::error::{Outcome, Problem};

const HEADER: &str = "Idempotency-Key";
const MOST_KEY_BYTES: usize = 255;
/// A repeat waits five seconds for the first request to finish.
const LOOKS: u32 = 50;
const PAUSE: Duration = Duration::from_millis(100);
const RUN_ID_DIGITS: usize = 12;

/// The header, if the request has it.
pub(crate) struct IdempotencyKey {
    key: Option<Vec<u8>>,
    path: String,
    accounts: Accounts,
}

impl FromRequestParts<Arc<App>> for IdempotencyKey {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Outcome<Self> {
        let key = parts.headers.get(HEADER).map(|value| value.as_bytes().to_vec());
        if key.as_ref().is_some_and(|key| key.is_empty() || key.len() > MOST_KEY_BYTES) {
            return Err(Problem::bad_request(format!("An {HEADER} has from 1 to {MOST_KEY_BYTES} bytes.")));
        }
        Ok(Self { key, path: parts.uri.path().to_owned(), accounts: app.accounts.clone() })
    }
}

impl OperationInput for IdempotencyKey {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        let headers = json_schema!({
            "type": "object",
            "properties": {
                "Idempotency-Key": {
                    "type": "string",
                    "description": "Any text of up to 255 bytes. A request that is repeated with it within 7 days is carried out once."
                }
            }
        });
        let parameters = parameters_from_schema(context, headers, ParamLocation::Header);
        add_parameters(context, operation, parameters);
    }
}

impl IdempotencyKey {
    /// The request that `user` has made with this key and `body`.
    pub(crate) fn request(self, user: u64, body: &impl Serialize) -> Outcome<Request> {
        let Some(key) = self.key else { return Ok(Request(None)) };
        let content = serde_json::to_vec(&(user, &key, &self.path, body)).map_err(Problem::internal)?;
        Ok(Request(Some(Keyed {
            accounts: self.accounts,
            user,
            key_hash: blake3::hash(&key).to_hex().to_string(),
            fingerprint: blake3::hash(&content).to_hex().to_string(),
        })))
    }
}

/// A request that may be a repeat. One without a key never is.
pub(crate) struct Request(Option<Keyed>);

struct Keyed {
    accounts: Accounts,
    user: u64,
    key_hash: String,
    fingerprint: String,
}

/// What to do when the first request under a key has not finished, perhaps because its server was killed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IfUnfinished {
    /// The work itself can tell whether it has been done.
    Repeat,
    Refuse,
}

impl Request {
    /// The id for the run that it starts. Every repeat gets the same, and the store takes an id only once.
    pub(crate) fn run_id(&self) -> String {
        match &self.0 {
            Some(keyed) => keyed.fingerprint[..RUN_ID_DIGITS].to_owned(),
            None => longhaul_engine::new_run_id(),
        }
    }

    /// Does `work`, unless an earlier request has. If it fails, the key is free for another try.
    pub(crate) async fn once(
        &self,
        if_unfinished: IfUnfinished,
        work: impl Future<Output = Outcome<()>>,
    ) -> Outcome<()> {
        let Some(keyed) = &self.0 else { return work.await };
        let claim = keyed.claim().await?;
        match claim {
            RequestClaim::Done => return Ok(()),
            RequestClaim::Mismatch => {
                return Err(Problem::conflict(format!("That {HEADER} was used for another request. Use a new one.")));
            }
            RequestClaim::Pending if if_unfinished == IfUnfinished::Refuse => {
                return Err(Problem::conflict(format!(
                    "The first request with that {HEADER} has not finished, and may have arrived. \
                     Look at the run before you send it again."
                )));
            }
            RequestClaim::Pending | RequestClaim::Granted => {}
        }
        let outcome = work.await;
        let noted = match &outcome {
            Ok(()) => keyed.accounts.finish_request(keyed.user, &keyed.key_hash).await,
            Err(_) if claim == RequestClaim::Granted => {
                keyed.accounts.release_request(keyed.user, &keyed.key_hash).await
            }
            Err(_) => Ok(false),
        };
        // The key then stays claimed, which doubles nothing.
        if let Err(error) = noted {
            log(&format!("The outcome of a request with an {HEADER} was not stored: {error}"));
        }
        outcome
    }
}

impl Keyed {
    async fn claim(&self) -> Outcome<RequestClaim> {
        for _ in 0..LOOKS {
            let claim = self.accounts.claim_request(self.user, &self.key_hash, &self.fingerprint).await?;
            if claim != RequestClaim::Pending {
                return Ok(claim);
            }
            tokio::time::sleep(PAUSE).await;
        }
        Ok(RequestClaim::Pending)
    }
}
