//! The tools that reach the web: pages, downloads, searches and a browser.

mod address;
mod browser;
pub(crate) mod http;
mod papers;
mod search;

use std::io::{Seek, Write};

use longhaul_core::event::Recovery;
use longhaul_core::settings::Web;
use longhaul_core::text;
use longhaul_documents::{Format, Reading};
use reqwest::header::CONTENT_TYPE;
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

pub use self::address::{is_listed, is_public};
pub(crate) use self::browser::print;
pub use self::browser::{Browser, find_browser};
use crate::builtin::files::create;
use crate::{Access, BuiltinTool, Context, Failure, Outcome, Plan, Reach, Workspace};

/// Of a page that is not saved, the prompt gets this much, and `recall` the rest.
const PAGE_TOKENS: u64 = 3_000;
const OPENING_TOKENS: u64 = 200;
/// A download may take this many times `web.timeout` in all.
const DOWNLOAD_PATIENCE: u32 = 30;

pub(crate) fn tools() -> Vec<BuiltinTool> {
    vec![
        BuiltinTool::new("fetch_page", fetch_page),
        BuiltinTool::new("download", download),
        BuiltinTool::new("web_search", search::web_search),
        BuiltinTool::new("search_papers", papers::search_papers),
        BuiltinTool::new("browser", browser::browser),
    ]
}

/// Going to `url`'s host, as `preview` describes it.
fn access(web: &Web, url: &Url, reach: Reach, preview: String) -> Access {
    let (host, port) = (url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default());
    let subject = if reach == Reach::Acts { format!("acting on {host}") } else { host.to_owned() };
    Access::Outside { subject, preview, reach, is_allowed: is_listed(&web.allow, host, port) }
}

/// What is at `url`, under the address rule.
pub async fn fetch_bytes(web: &Web, url: &str) -> Result<Vec<u8>, Failure> {
    http::within(web.timeout.0, async { http::body(http::get(web, &[], address::parse(url)?).await?).await }).await
}

/// Fetch a web page, or a PDF on the web, as clean Markdown.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct FetchPage {
    url: String,
    /// Save it to this new file and show only its start. Best for long pages: ask_document can then read it.
    #[serde(default)]
    path: String,
}

fn fetch_page(FetchPage { url, path }: FetchPage, context: &Context<'_>) -> Result<Plan, Failure> {
    let (url, web, workspace) = (address::parse(&url)?, context.web.clone(), context.workspace.clone());
    let allowed = context.allowed_hosts.to_vec();
    if path.is_empty() {
        let access = access(&web, &url, Reach::Reads, format!("Fetch {url}"));
        let work = async move {
            Ok(Outcome { room: Some(PAGE_TOKENS), ..Outcome::text(markdown(&web, &allowed, &workspace, url).await?) })
        };
        return Ok(Plan { access, ..Plan::read(work) });
    }
    let access = access(&web, &url, Reach::Saves, format!("Fetch {url}\nand save it as {path}"));
    saving(context, access, path.clone(), async move {
        let page = markdown(&web, &allowed, &workspace, url).await?;
        let summary = format!(
            "Saved {path}, about {} tokens. It begins:\n{}",
            text::tokens(&page),
            text::head(&page, OPENING_TOKENS)
        );
        create(&workspace, &path, &mut page.as_bytes(), summary)
    })
}

async fn markdown(web: &Web, allowed: &[String], workspace: &Workspace, url: Url) -> Result<String, Failure> {
    let fetch = async {
        let response = http::get(web, allowed, url).await?;
        let kind =
            response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).unwrap_or_default().to_lowercase();
        Ok((response.url().clone(), kind, http::body(response).await?))
    };
    let (url, kind, mut bytes) = http::within(web.timeout.0, fetch).await?;
    let mut format = Format::of(if kind.contains("html") { "page.html" } else { url.path() }, &bytes);
    if format == Format::Text && kind.is_empty() && bytes.trim_ascii_start().starts_with(b"<") {
        format = Format::Html;
    }
    let declared = kind
        .split_once("charset=")
        .and_then(|(_, label)| encoding_rs::Encoding::for_label(label.trim_matches(['"', ' ', ';']).as_bytes()));
    if let Some(encoding) = declared.filter(|_| !format.is_binary()) {
        bytes = format!("\u{feff}{}", encoding.decode(&bytes).0).into_bytes();
    }
    let reading = Reading { format, url: Some(url.to_string()), is_second_try: false };
    Ok(format!(
        "Source: {url}\n\n{}",
        crate::builtin::documents::parse(workspace, url.as_str(), &bytes, reading).await?.text(1)
    ))
}

/// The plan of `work`, which makes the new file `path` wholly or not at all, and can therefore be done again.
fn saving(
    context: &Context<'_>,
    access: Access,
    path: String,
    work: impl Future<Output = Result<Outcome, Failure>> + Send + 'static,
) -> Result<Plan, Failure> {
    let (exists, cancel) = (context.workspace.has(&path)?, context.cancel.clone());
    if exists && !context.recovering {
        return Err(Failure(format!("Not done: {path} exists already. Choose another name, or delete it.")));
    }
    let work = async move {
        if exists {
            return Ok(Outcome::text(format!("Done; checked after a restart: {path} is there.")));
        }
        cancel
            .run_until_cancelled(work)
            .await
            .unwrap_or_else(|| Err(Failure("It was cancelled, and nothing was saved.".to_owned())))
    };
    Ok(Plan { access, recovery: Recovery::Collect, work: Box::pin(work) })
}

/// Download a file from the web, as it is.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Download {
    url: String,
    /// A new file.
    path: String,
}

fn download(Download { url, path }: Download, context: &Context<'_>) -> Result<Plan, Failure> {
    let (url, web, workspace) = (address::parse(&url)?, context.web.clone(), context.workspace.clone());
    let allowed = context.allowed_hosts.to_vec();
    let access = access(&web, &url, Reach::Saves, format!("Download {url}\nas {path}"));
    saving(
        context,
        access,
        path.clone(),
        http::within(web.timeout.0 * DOWNLOAD_PATIENCE, async move {
            let response = http::get(&web, &allowed, url).await?;
            let kind = response
                .headers()
                .get(CONTENT_TYPE)
                .and_then(|kind| kind.to_str().ok())
                .unwrap_or("of no stated type")
                .to_owned();
            let (source, unstored) = (response.url().to_string(), |error: std::io::Error| {
                Failure(format!("It could not be stored: {error}."))
            });
            let mut file = tempfile::tempfile_in(workspace.home()).map_err(unstored)?;
            http::drain(
                response,
                web.max_download_bytes.get(),
                "The user can raise web.max_download_bytes.",
                |piece| file.write_all(piece),
            )
            .await?;
            let size = file.stream_position().and_then(|size| file.rewind().map(|()| size)).map_err(unstored)?;
            create(&workspace, &path, &mut file, format!("Saved {path} from {source}: {size} bytes, {kind}."))
        }),
    )
}
