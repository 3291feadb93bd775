//! `web_search`, on the engine that the settings choose.

use longhaul_core::settings::{Address, SearchEngine, Web};
use longhaul_core::text;
use reqwest::{Client, RequestBuilder};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::{access, http};
use crate::{Context, Failure, Outcome, Plan, Reach};

const USUAL_RESULTS: usize = 8;
const MOST_RESULTS: usize = 20;
const MOST_QUERY_CHARACTERS: usize = 400;
const SNIPPET_CHARACTERS: usize = 300;

/// Search the web. Results are titles, addresses and snippets; fetch a page before you rely on it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WebSearch {
    query: String,
    /// How many results, up to 20.
    count: Option<usize>,
}

/// A search service, at its own address or at the one that the user has set.
pub(super) struct Service {
    pub(super) url: Url,
    pub(super) count: usize,
    is_local: bool,
}

impl Service {
    pub(super) fn new(
        own: Option<&Address>,
        usual: &str,
        path: &str,
        query: &str,
        count: Option<usize>,
    ) -> Result<Self, Failure> {
        if !(1..=MOST_QUERY_CHARACTERS).contains(&query.trim().chars().count()) {
            return Err(Failure(format!("A query has from 1 to {MOST_QUERY_CHARACTERS} characters.")));
        }
        let url = Url::parse(&own.map_or_else(|| format!("{usual}/{path}"), |own| own.endpoint(path)));
        let url = url.map_err(|_| {
            Failure("This search engine needs its address in web.search_url. Only the user can set that.".to_owned())
        })?;
        Ok(Self {
            url,
            count: count.filter(|count| *count > 0).unwrap_or(USUAL_RESULTS).min(MOST_RESULTS),
            is_local: own.is_some_and(Address::is_loopback),
        })
    }

    pub(super) fn with(mut self, pairs: &[(&str, &str)]) -> Self {
        self.url.query_pairs_mut().extend_pairs(pairs);
        self
    }

    /// The address is the user's own choice, so it may be private. No redirect is followed, which would take a key along.
    pub(super) fn plan(
        self,
        web: &Web,
        query: &str,
        request: impl FnOnce(&Client, Url) -> RequestBuilder + Send + 'static,
        read: impl FnOnce(&str) -> Result<Vec<String>, String> + Send + 'static,
    ) -> Plan {
        let (host, limit) = (self.url.host_str().unwrap_or_default().to_owned(), web.timeout.0);
        let access = access(web, &self.url, Reach::Reads, format!("Search {host} for: {query}"));
        let work = async move {
            let client = http::client(&self.url, limit, self.is_local).build().map_err(http::failure)?;
            let response = http::succeeded(request(&client, self.url).send().await.map_err(http::failure)?).await?;
            let found = read(&text::decode(&http::body(response).await?).0)
                .map_err(|problem| Failure(format!("{host} {problem}.")))?;
            let listed = String::from_iter(
                (1..).zip(found).take(self.count).map(|(number, result): (usize, _)| format!("{number}. {result}\n")),
            );
            Ok(Outcome::text(if listed.is_empty() { "No results. Try other words.".to_owned() } else { listed }))
        };
        Plan { access, ..Plan::read(http::within(limit, work)) }
    }
}

pub(super) fn web_search(WebSearch { query, count }: WebSearch, context: &Context<'_>) -> Result<Plan, Failure> {
    let web = context.web;
    let service = |usual: &str, path: &str| Service::new(web.search_url.as_ref(), usual, path, &query, count);
    let key = |variable: &str| {
        let key = web
            .api_key
            .as_ref()
            .map(|key| key.expose().to_owned())
            .or_else(|| std::env::var(variable).ok())
            .filter(|key| !key.is_empty());
        key.ok_or_else(|| {
            Failure(format!(
                "This search engine needs a key, in web.api_key or {variable}. Only the user can set that."
            ))
        })
    };
    Ok(match web.search {
        SearchEngine::Duckduckgo => service("https://html.duckduckgo.com", "html/")?.with(&[("q", &query)]).plan(
            web,
            &query,
            Client::get,
            duckduckgo,
        ),
        SearchEngine::Searxng => {
            service("", "search")?
                .with(&[("q", &query), ("format", "json")])
                .plan(web, &query, Client::get, |body| listed(body, "/results", "content"))
        }
        SearchEngine::Brave => {
            let (service, key) = (service("https://api.search.brave.com", "res/v1/web/search")?, key("BRAVE_API_KEY")?);
            let request = move |client: &Client, url| {
                client.get(url).header("accept", "application/json").header("x-subscription-token", key)
            };
            let count = service.count.to_string();
            service
                .with(&[("q", &query), ("count", &count)])
                .plan(web, &query, request, |body| listed(body, "/web/results", "description"))
        }
        SearchEngine::Tavily => {
            let (service, key) = (service("https://api.tavily.com", "search")?, key("TAVILY_API_KEY")?);
            let body = json!({"query": query, "max_results": service.count}).to_string();
            let request = move |client: &Client, url| {
                client.post(url).bearer_auth(key).header("content-type", "application/json").body(body)
            };
            service.plan(web, &query, request, |body| listed(body, "/results", "content"))
        }
    })
}

fn result(title: &str, url: &str, snippet: &str) -> String {
    format!("{}\n   {url}\n   {}", text::brief(title, SNIPPET_CHARACTERS), text::brief(snippet, SNIPPET_CHARACTERS))
        .trim_end()
        .to_owned()
}

/// Without the tags and entities that services put in their text.
pub(super) fn plain(markup: &Value) -> String {
    dom_query::Document::fragment(markup.as_str().unwrap_or_default()).root().text().to_string()
}

pub(super) fn json(body: &str) -> Result<Value, String> {
    serde_json::from_str(body).map_err(|_| format!("did not answer in JSON, but: {}", text::brief(body, 100)))
}

fn listed(body: &str, list: &str, snippet: &str) -> Result<Vec<String>, String> {
    let reply = json(body)?;
    let results = reply.pointer(list).and_then(Value::as_array).into_iter().flatten();
    Ok(results
        .filter_map(|found| Some(result(&plain(&found["title"]), found["url"].as_str()?, &plain(&found[snippet]))))
        .collect())
}

fn duckduckgo(body: &str) -> Result<Vec<String>, String> {
    let page = dom_query::Document::from(body);
    if page.select("[class*='anomaly'], #challenge-form").exists() {
        return Err("takes this machine for a robot just now. Wait a while; or the user can choose another engine in web.search".to_owned());
    }
    let read = |found: dom_query::Selection<'_>| {
        let link = found.select_single(".result__a");
        let url = Url::parse("https://duckduckgo.com").ok()?.join(&link.attr("href")?).ok()?;
        // Its links lead through a page of its own.
        let target = url
            .query_pairs()
            .find(|(name, _)| name == "uddg")
            .map_or_else(|| url.to_string(), |(_, target)| target.into_owned());
        Some(result(&link.text(), &target, &found.select_single(".result__snippet").text()))
    };
    Ok(page.select(".result:not(.result--ad)").iter().filter_map(read).collect())
}
