//! Works out who is calling, from a login cookie or a bearer token.

pub(crate) mod passwords;
pub(crate) mod peer;
pub(crate) mod secrets;

use std::ops::Deref;
use std::sync::Arc;

use aide::OperationInput;
use aide::generate::GenContext;
use aide::openapi::Operation;
use axum::extract::FromRequestParts;
use axum::http::HeaderMap;
use axum::http::request::Parts;
use axum_extra::extract::CookieJar;
use longhaul_store::{Account, CredentialKind, OWNER};

use self::secrets::{constant_time_eq, digest};
use crate::app::App;
use crate::error::{ApiError, ApiResult};
use crate::guard::header_text;
use crate::tenant::Tenant;

pub(crate) const COOKIE: &str = "longhaul_login";

/// A token or a login as a request gives it, which may not be valid.
#[derive(Clone)]
pub(crate) struct Credential {
    kind: CredentialKind,
    secret: String,
}

impl Credential {
    pub(crate) fn from_headers(headers: &HeaderMap) -> Option<Self> {
        // Other schemes are passed over, because a proxy may have a login of its own in this header.
        if let Some(authorization) = header_text(headers, "authorization")
            && let Some((scheme, token)) = authorization.split_once(' ')
            && scheme.eq_ignore_ascii_case("bearer")
        {
            return Some(Self { kind: CredentialKind::Token, secret: token.trim().to_owned() });
        }

        let cookies = CookieJar::from_headers(headers);
        let secret = cookies.get(COOKIE)?.value().to_owned();
        Some(Self { kind: CredentialKind::Login, secret })
    }

    pub(crate) fn digest(&self) -> String {
        digest(&self.secret)
    }
}

impl App {
    /// The user whom `credential` belongs to, if it is valid.
    pub(crate) async fn authenticate(&self, credential: &Credential) -> ApiResult<Option<Account>> {
        if credential.kind == CredentialKind::Token
            && let Some(owner_token) = &self.options.owner_token
            && constant_time_eq(owner_token, &credential.secret)
        {
            return Ok(self.accounts.get(OWNER).await?);
        }
        Ok(self.accounts.holder(credential.kind, &credential.digest()).await?)
    }
}

/// A user with a valid credential. It dereferences to their [`Tenant`], so a route cannot reach anybody else's.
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
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> ApiResult<Self> {
        let unknown = || ApiError::unauthorized("Log in, or send `Authorization: Bearer` with a token.");
        let credential = Credential::from_headers(&parts.headers).ok_or_else(unknown)?;
        let account = app.authenticate(&credential).await?.ok_or_else(unknown)?;
        app.throttles.requests.take(&account.id.to_string())?;
        let tenant = app.tenant(&account).await?;
        Ok(Self { account, credential, tenant })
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
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> ApiResult<Self> {
        let caller = Caller::from_request_parts(parts, app).await?;
        if !caller.is_admin() {
            return Err(ApiError::forbidden("Only the server's admin can do that."));
        }
        Ok(Self(caller))
    }
}

impl OperationInput for Admin {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        Caller::operation_input(context, operation);
        operation.description = Some("Only for the admin.".to_owned());
    }
}
