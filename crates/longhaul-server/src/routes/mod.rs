//! The router, and the parameters that several routes share.
//!
//! The OpenAPI document is made from the handlers. It shows their names, and the names and doc comments of their types.

/// The operations of one path, each named after its handler.
macro_rules! route {
    ($first:ident($handler:ident, $summary:literal) $(.$method:ident($more:ident, $about:literal))*) => {
        aide::axum::routing::$first($handler, |operation| operation.id(stringify!($handler)).summary($summary))
            $(.$method($more, |operation| operation.id(stringify!($more)).summary($about)))*
    };
}

mod channels;
mod content;
mod dependents;
mod events;
mod figures;
mod files;
mod history;
mod mcp;
mod models;
mod names;
mod packages;
mod questions;
mod run_options;
mod runs;
mod schedules;
mod session;
mod settings;
mod skills;
mod systems;
mod tasks;
mod users;
mod workspaces;

use std::marker::PhantomData;
use std::sync::Arc;

use aide::OperationOutput;
use aide::axum::ApiRouter;
use aide::generate::GenContext;
use aide::openapi::{self, ApiKeyLocation, OpenApi, Operation, SecurityScheme};
use aide::transform::TransformOpenApi;
use axum::body::Bytes;
use axum::extract::DefaultBodyLimit;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::app::App;
use crate::auth::{COOKIE, Caller};
use crate::error::ErrorBody;
use crate::{assets, guard};

type Routes = ApiRouter<Arc<App>>;
type State = axum::extract::State<Arc<App>>;

const MAX_JSON_BYTES: usize = 2 << 20;
const UPLOAD_LIMIT: DefaultBodyLimit = DefaultBodyLimit::max(64 << 20);

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Id")]
struct IdPath {
    id: String,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Number")]
struct NumericIdPath {
    id: u64,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Name")]
struct NamePath {
    name: String,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Creating")]
struct CreateQuery {
    /// Refuse a name that is in use, instead of replacing what has it.
    #[serde(default)]
    create: bool,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Place")]
struct WorkspaceQuery {
    /// A folder's path, or for a member its name. Defaults to the server's for the owner, and else to the user's own.
    workspace: Option<String>,
}

/// A response that is put together by hand, and documented as a `T`.
struct DocumentedAs<T>(Response, PhantomData<fn() -> T>);

impl<T> DocumentedAs<T> {
    fn new(response: impl IntoResponse) -> Self {
        Self(response.into_response(), PhantomData)
    }
}

impl<T> IntoResponse for DocumentedAs<T> {
    fn into_response(self) -> Response {
        self.0
    }
}

impl<T: OperationOutput> OperationOutput for DocumentedAs<T> {
    type Inner = T::Inner;

    fn inferred_responses(
        context: &mut GenContext,
        operation: &mut Operation,
    ) -> Vec<(Option<openapi::StatusCode>, openapi::Response)> {
        T::inferred_responses(context, operation)
    }
}

fn describe(api: TransformOpenApi<'_>) -> TransformOpenApi<'_> {
    let token = SecurityScheme::Http {
        scheme: "bearer".to_owned(),
        bearer_format: None,
        description: None,
        extensions: Default::default(),
    };
    let login = SecurityScheme::ApiKey {
        location: ApiKeyLocation::Cookie,
        name: COOKIE.to_owned(),
        description: None,
        extensions: Default::default(),
    };
    api.title("Longhaul")
        .version(env!("CARGO_PKG_VERSION"))
        .description("Start, follow and steer runs. Each user reaches only their own. Lists come in pages. A JSON body is at most \
             2 MB, and a user can make 30,000 requests a minute.")
        .security_scheme("token", token)
        .security_scheme("login", login)
        .default_response_with::<Json<ErrorBody>, _>(|response| response.description("An error."))
}

pub(crate) fn router(app: &Arc<App>) -> Router {
    let sections = [
        ("runs", runs::routes().merge(events::routes()).merge(questions::routes()).merge(history::routes())),
        ("files", files::routes().merge(workspaces::routes()).merge(tasks::routes())),
        ("systems", systems::routes().merge(skills::routes()).merge(mcp::routes()).merge(dependents::routes())),
        ("schedules", schedules::routes()),
        ("settings", settings::routes().merge(models::routes()).merge(channels::routes())),
        ("figures", figures::routes()),
        ("accounts", session::routes().merge(users::routes())),
    ];
    let mut documented = Routes::new();
    for (tag, routes) in sections {
        documented = documented.merge(routes.with_path_items(|item| item.tag(tag)));
    }

    let mut api = OpenApi::default();
    let router = documented.finish_api_with(&mut api, describe);
    let document = Bytes::from(serde_json::to_vec(&api).expect("the document has string keys"));

    router
        .route("/", get(assets::index))
        .route("/console/{*path}", get(assets::file))
        .route("/docs", get(assets::docs))
        .route("/docs/openapi.json", get(async |_: Caller| ([(header::CONTENT_TYPE, "application/json")], document)))
        .layer(DefaultBodyLimit::max(MAX_JSON_BYTES))
        .layer(axum::middleware::from_fn_with_state(Arc::clone(app), guard::guard))
        .with_state(Arc::clone(app))
}
