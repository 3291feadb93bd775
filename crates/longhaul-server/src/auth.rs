//! Who is calling: passwords, logins, tokens and one-time codes.

use std::net::{IpAddr, SocketAddr};
use std::ops::{Deref, RangeInclusive};
use std::sync::Arc;

use aide::OperationInput;
use aide::generate::GenContext;
use aide::openapi::Operation;
use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use axum::extract::{ConnectInfo, FromRequestParts};
use axum::http::HeaderMap;
use axum::http::request::Parts;
use axum_extra::extract::CookieJar;
use longhaul_store::{Account, CredentialKind, OWNER};
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use crate::app::{App, blocking};
use crate::error::{Outcome, Problem};
use crate::guard::text;
use crate::tenant::Tenant;

pub(crate) const COOKIE: &str = "longhaul_login";
const PASSWORD_CHARACTERS: RangeInclusive<usize> = 10..=1024;

/// 244 random bits.
pub(crate) fn new_secret() -> String {
    [(); 2].map(|()| uuid::Uuid::new_v4().simple().to_string()).concat()
}

/// Only this is stored of a login or a token. They are random, so a fast hash is enough.
pub(crate) fn digest(secret: &str) -> String {
    blake3::hash(secret.as_bytes()).to_hex().to_string()
}

/// In constant time.
fn is_same(one: &str, other: &str) -> bool {
    blake3::hash(one.as_bytes()) == blake3::hash(other.as_bytes())
}

#[derive(Default)]
pub(crate) struct OneTime(Mutex<Option<String>>);

impl OneTime {
    pub(crate) fn issue(&self) -> String {
        self.0.lock().insert(new_secret()).clone()
    }

    pub(crate) fn code(&self) -> Option<String> {
        self.0.lock().clone()
    }

    /// Does `work` if `given` is the code, which is then spent unless the work fails.
    pub(crate) async fn redeem<T>(&self, given: &str, work: impl Future<Output = Outcome<T>>) -> Outcome<T> {
        let code = self.0.lock().take_if(|code| is_same(code, given));
        let code = code
            .ok_or_else(|| Problem::forbidden("That link has been used, or is from before the server's last start."))?;
        work.await.inspect_err(|_| *self.0.lock() = Some(code))
    }
}

/// Each hash takes 19 MB, so few are worked out at once.
pub(crate) struct Passwords(Semaphore);

impl Default for Passwords {
    fn default() -> Self {
        Self(Semaphore::new(2))
    }
}

impl Passwords {
    pub(crate) async fn hash(&self, password: String) -> Outcome<String> {
        if !PASSWORD_CHARACTERS.contains(&password.chars().count()) {
            let (least, most) = PASSWORD_CHARACTERS.into_inner();
            return Err(Problem::bad_request(format!("A password has from {least} to {most} characters.")));
        }
        let _turn = self.0.acquire().await;
        blocking(move || {
            Ok(Argon2::default().hash_password(password.as_bytes()).map_err(Problem::internal)?.to_string())
        })
        .await
    }

    /// It takes as long without a `hash`, so that the time does not tell which names exist.
    async fn verify(&self, password: String, hash: Option<String>) -> bool {
        let _turn = self.0.acquire().await;
        blocking(move || match hash.and_then(|hash| PasswordHash::new(&hash).ok()) {
            Some(hash) => Argon2::default().verify_password(password.as_bytes(), &hash).is_ok(),
            None => std::hint::black_box(Argon2::default().hash_password(password.as_bytes())).is_ok_and(|_| false),
        })
        .await
    }
}

/// Where a request comes from.
pub(crate) struct Peer {
    pub(crate) address: String,
    /// Whether it reached the proxy in front by HTTPS.
    pub(crate) is_secure: bool,
}

impl OperationInput for Peer {}

impl FromRequestParts<Arc<App>> for Peer {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Outcome<Self> {
        let direct = parts.extensions.get::<ConnectInfo<SocketAddr>>().map(|peer| peer.ip().to_canonical());
        // Only the last entry is the proxy's own word, and only a proxy on this machine is believed.
        let is_proxy = !app.options.public_urls.is_empty() && direct.is_some_and(|ip| ip.is_loopback());
        let forwarded = text(&parts.headers, "x-forwarded-for").filter(|_| is_proxy);
        let address = match forwarded.and_then(|list| list.rsplit(',').next()?.trim().parse().ok()).or(direct) {
            // One customer has a whole /64.
            Some(IpAddr::V6(ip)) => format!("{:x?}", &ip.segments()[..4]),
            other => format!("{other:?}"),
        };
        Ok(Self {
            address,
            is_secure: text(&parts.headers, "origin").is_some_and(|origin| origin.starts_with("https:")),
        })
    }
}

impl App {
    /// The user with this name, if the password is theirs. Wrong guesses are throttled.
    pub(crate) async fn check_password(&self, peer: &Peer, name: &str, password: String) -> Outcome<Option<Account>> {
        let name_key = digest(&longhaul_core::terms::fold(name.trim()));
        let keys = [format!("{} {name_key}", peer.address), peer.address.clone(), name_key];
        // Counted beforehand, or many guesses at once would all get through.
        self.throttles.guesses.iter().zip(&keys).try_for_each(|(throttle, key)| throttle.take(key))?;
        let account = self.accounts.named(name.trim()).await?;
        if !self.passwords.verify(password, account.as_ref().and_then(|account| account.password.clone())).await {
            return Ok(None);
        }
        self.throttles.guesses.iter().zip(&keys).for_each(|(throttle, key)| throttle.refund(key));
        Ok(account)
    }

    pub(crate) async fn holder(&self, credential: &Credential) -> Outcome<Option<Account>> {
        let Credential(kind, secret) = credential;
        if *kind == CredentialKind::Token
            && self.options.owner_token.as_ref().is_some_and(|token| is_same(token, secret))
        {
            return Ok(self.accounts.get(OWNER).await?);
        }
        Ok(self.accounts.holder(*kind, &digest(secret)).await?)
    }
}

#[derive(Clone)]
pub(crate) struct Credential(CredentialKind, String);

impl Credential {
    pub(crate) fn of(headers: &HeaderMap) -> Option<Self> {
        // A proxy may have a login of its own in this header.
        let bearer = text(headers, "authorization").and_then(|value| value.split_once(' '));
        let token = bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let login =
            || Some(Self(CredentialKind::Login, CookieJar::from_headers(headers).get(COOKIE)?.value().to_owned()));
        token.map(|(_, token)| Self(CredentialKind::Token, token.trim().to_owned())).or_else(login)
    }

    pub(crate) fn digest(&self) -> String {
        digest(&self.1)
    }
}

/// A user who has shown a credential. It stands for their [`Tenant`], so a route has nobody else's within reach.
pub(crate) struct Caller {
    pub(crate) account: Account,
    pub(crate) credential: Credential,
    pub(crate) tenant: Arc<Tenant>,
}

impl Deref for Caller {
    type Target = Arc<Tenant>;

    fn deref(&self) -> &Arc<Tenant> {
        &self.tenant
    }
}

impl FromRequestParts<Arc<App>> for Caller {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Outcome<Self> {
        let unknown = || Problem::unauthorized("Log in, or send `Authorization: Bearer` with a token.");
        let credential = Credential::of(&parts.headers).ok_or_else(unknown)?;
        let account = app.holder(&credential).await?.ok_or_else(unknown)?;
        app.throttles.requests.take(&account.id.to_string())?;
        Ok(Self { tenant: app.tenant(&account).await?, account, credential })
    }
}

impl OperationInput for Caller {
    fn operation_input(_: &mut GenContext, operation: &mut Operation) {
        operation.security = ["token", "login"].map(|scheme| [(scheme.to_owned(), Vec::new())].into()).into();
    }
}

/// A caller who is the admin.
pub(crate) struct Admin(pub(crate) Caller);

impl FromRequestParts<Arc<App>> for Admin {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Outcome<Self> {
        let caller = Some(Caller::from_request_parts(parts, app).await?).filter(|caller| caller.is_admin());
        caller.map(Self).ok_or_else(|| Problem::forbidden("Only the server's admin can do that."))
    }
}

impl OperationInput for Admin {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        Caller::operation_input(context, operation);
        operation.description = Some("Only for the admin.".to_owned());
    }
}
