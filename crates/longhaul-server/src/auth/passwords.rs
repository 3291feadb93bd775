//! Hashing and checking passwords.

use std::ops::RangeInclusive;

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use longhaul_store::{Account, blocking};
use tokio::sync::Semaphore;

use super::peer::Peer;
use super::secrets::digest;
use crate::app::App;
use crate::error::{ApiError, ApiResult};

const PASSWORD_CHARACTERS: RangeInclusive<usize> = 10..=1024;
/// Each hash takes 19 MB of memory.
const MAX_CONCURRENT_HASHES: usize = 2;

pub(crate) struct Passwords {
    permits: Semaphore,
}

impl Default for Passwords {
    fn default() -> Self {
        Self { permits: Semaphore::new(MAX_CONCURRENT_HASHES) }
    }
}

impl Passwords {
    pub(crate) async fn hash(&self, password: String) -> ApiResult<String> {
        if !PASSWORD_CHARACTERS.contains(&password.chars().count()) {
            let (min, max) = PASSWORD_CHARACTERS.into_inner();
            return Err(ApiError::bad_request(format!("A password has from {min} to {max} characters.")));
        }

        let _permit = self.permits.acquire().await;
        blocking(move || {
            let hash = Argon2::default().hash_password(password.as_bytes()).map_err(ApiError::internal)?;
            Ok(hash.to_string())
        })
        .await
    }

    async fn verify(&self, password: String, hash: Option<String>) -> bool {
        let _permit = self.permits.acquire().await;
        blocking(move || match hash.and_then(|hash| PasswordHash::new(&hash).ok()) {
            Some(hash) => Argon2::default().verify_password(password.as_bytes(), &hash).is_ok(),
            None => {
                // Hashing anyway takes the same time, so that the delay does not tell which names exist.
                let _ = std::hint::black_box(Argon2::default().hash_password(password.as_bytes()));
                false
            }
        })
        .await
    }
}

impl App {
    /// The user with this name, if the password is theirs. Wrong guesses are throttled.
    pub(crate) async fn check_password(&self, peer: &Peer, name: &str, password: String) -> ApiResult<Option<Account>> {
        let name = name.trim();
        let name_key = digest(&longhaul_core::text::terms::fold(name));
        let limits = [
            (&self.throttles.guesses_by_address_and_name, format!("{} {name_key}", peer.address)),
            (&self.throttles.guesses_by_address, peer.address.clone()),
            (&self.throttles.guesses_by_name, name_key),
        ];

        // A guess is counted before it is checked, or many guesses at once would all get through.
        for (throttle, key) in &limits {
            throttle.take(key)?;
        }

        let account = self.accounts.named(name).await?;
        let hash = account.as_ref().and_then(|account| account.password.clone());
        if !self.passwords.verify(password, hash).await {
            return Ok(None);
        }

        for (throttle, key) in &limits {
            throttle.refund(key);
        }
        Ok(account)
    }
}
