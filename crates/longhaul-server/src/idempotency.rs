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

use crate::app::App;
use crate::error::{ApiError, ApiResult};
use crate::log;

const HEADER: &str = "Idempotency-Key";
const MAX_KEY_BYTES: usize = 255;
/// A repeat waits five seconds for the first request to finish.
const CLAIM_ATTEMPTS: u32 = 50;
const CLAIM_INTERVAL: Duration = Duration::from_millis(100);
const RUN_ID_DIGITS: usize = 12;

/// Extracts the header, which a request may lack.
pub(crate) struct IdempotencyKey {
    key: Option<Vec<u8>>,
    path: String,
    accounts: Accounts,
}

impl FromRequestParts<Arc<App>> for IdempotencyKey {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> ApiResult<Self> {
        let key = parts.headers.get(HEADER).map(|value| value.as_bytes().to_vec());
        if key.as_ref().is_some_and(|key| key.is_empty() || key.len() > MAX_KEY_BYTES) {
            return Err(ApiError::bad_request(format!("An {HEADER} has from 1 to {MAX_KEY_BYTES} bytes.")));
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
    pub(crate) fn request(self, user: u64, body: &impl Serialize) -> ApiResult<IdempotentRequest> {
        let Some(key) = self.key else { return Ok(IdempotentRequest(None)) };
        let content = serde_json::to_vec(&(user, &key, &self.path, body)).map_err(ApiError::internal)?;
        Ok(IdempotentRequest(Some(KeyedRequest {
            accounts: self.accounts,
            user,
            key_hash: blake3::hash(&key).to_hex().to_string(),
            fingerprint: blake3::hash(&content).to_hex().to_string(),
        })))
    }
}

/// A request that may be a repeat. One without a key never is.
pub(crate) struct IdempotentRequest(Option<KeyedRequest>);

struct KeyedRequest {
    accounts: Accounts,
    user: u64,
    key_hash: String,
    /// A hash of the user, the key, the path and the body. It tells a repeat from another request under the same key.
    fingerprint: String,
}

/// What to do when the first request under a key has not finished, perhaps because its server was killed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IfUnfinished {
    /// Do the work again, since it can tell by itself whether it has been done.
    Repeat,
    /// Answer with a conflict, since the work might otherwise be done twice.
    Refuse,
}

impl IdempotentRequest {
    /// The id for the run that it starts. Every repeat gets the same, and the store takes an id only once.
    pub(crate) fn run_id(&self) -> String {
        match &self.0 {
            Some(keyed) => keyed.fingerprint[..RUN_ID_DIGITS].to_owned(),
            None => longhaul_engine::admin::new_run_id().into(),
        }
    }

    /// Does `work`, unless an earlier request has. If it fails, the key is free for another try.
    pub(crate) async fn once(
        &self,
        if_unfinished: IfUnfinished,
        work: impl Future<Output = ApiResult<()>>,
    ) -> ApiResult<()> {
        let Some(keyed) = &self.0 else { return work.await };
        let claim = keyed.claim().await?;
        match claim {
            RequestClaim::Done => return Ok(()),
            RequestClaim::Mismatch => {
                return Err(ApiError::conflict(format!("That {HEADER} was used for another request. Use a new one.")));
            }
            RequestClaim::Pending if if_unfinished == IfUnfinished::Refuse => {
                return Err(ApiError::conflict(format!(
                    "The first request with that {HEADER} has not finished, and may have arrived. \
                     Look at the run before you send it again."
                )));
            }
            RequestClaim::Pending | RequestClaim::Granted => {}
        }

        let result = work.await;
        let stored = match &result {
            Ok(()) => keyed.accounts.finish_request(keyed.user, &keyed.key_hash).await,
            Err(_) if claim == RequestClaim::Granted => {
                keyed.accounts.release_request(keyed.user, &keyed.key_hash).await
            }
            Err(_) => Ok(false),
        };
        // The key then stays claimed, so the work is still not done twice.
        if let Err(error) = stored {
            log(&format!("The outcome of a request with an {HEADER} was not stored: {error}"));
        }
        result
    }
}

impl KeyedRequest {
    /// Claims the key. While an earlier request with it is under way, this waits for a time.
    async fn claim(&self) -> ApiResult<RequestClaim> {
        for _ in 0..CLAIM_ATTEMPTS {
            let claim = self.accounts.claim_request(self.user, &self.key_hash, &self.fingerprint).await?;
            if claim != RequestClaim::Pending {
                return Ok(claim);
            }
            tokio::time::sleep(CLAIM_INTERVAL).await;
        }
        Ok(RequestClaim::Pending)
    }
}
