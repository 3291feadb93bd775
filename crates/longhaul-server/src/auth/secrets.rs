//! Random secrets: making, hashing and comparing them, and codes that work once.

use parking_lot::Mutex;
use uuid::Uuid;

use crate::error::{ApiError, ApiResult};

/// Makes a secret of 244 random bits.
pub(crate) fn new_secret() -> String {
    format!("{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple())
}

/// The hash that is stored instead of a login or a token. Those are random, so a fast hash is enough.
pub(crate) fn digest(secret: &str) -> String {
    blake3::hash(secret.as_bytes()).to_hex().to_string()
}

pub(super) fn constant_time_eq(one: &str, other: &str) -> bool {
    blake3::hash(one.as_bytes()) == blake3::hash(other.as_bytes())
}

/// The secret in a link that works once. It is kept only in memory.
#[derive(Default)]
pub(crate) struct OneTimeCode(Mutex<Option<String>>);

impl OneTimeCode {
    /// Makes a new code, which replaces any earlier one.
    pub(crate) fn issue(&self) -> String {
        let code = new_secret();
        *self.0.lock() = Some(code.clone());
        code
    }

    pub(crate) fn current(&self) -> Option<String> {
        self.0.lock().clone()
    }

    /// Does `work` if `given` is the code, which is then spent unless the work fails.
    pub(crate) async fn redeem<T>(&self, given: &str, work: impl Future<Output = ApiResult<T>>) -> ApiResult<T> {
        let taken = self.0.lock().take_if(|code| constant_time_eq(code, given));
        let Some(code) = taken else {
            return Err(ApiError::forbidden("That link has been used, or is from before the server's last start."));
        };

        let result = work.await;
        if result.is_err() {
            *self.0.lock() = Some(code);
        }
        result
    }
}
