//! Sends a run's spans to an OTLP receiver.
//!
//! They are read from the journal, from where the last export left off, so a crash or an outage loses none.

mod encoding;
mod variables;

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use longhaul_core::ids::RunId;
use longhaul_core::state::RunState;
use longhaul_core::views::{Span, Trace, View};
use longhaul_store::Store;
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use crate::config::Config;
use crate::config::home::Home;

const EXPORT_EVERY: Duration = Duration::from_secs(2);
const TIMEOUT: Duration = Duration::from_secs(10);
/// The only statuses after which OTLP lets a request be sent again.
const RETRYABLE_STATUSES: [u16; 4] = [429, 502, 503, 504];

pub(crate) struct Exporter {
    url: String,
    headers: Vec<(String, String)>,
    with_content: bool,
    /// Made at the first export, so that it does not delay the run's first request.
    client: OnceCell<reqwest::Client>,
    has_reported_refusal: AtomicBool,
}

impl Exporter {
    /// `None` for a server's member, and unless the settings or OpenTelemetry's variables name a receiver.
    pub(crate) fn new(config: &Config) -> Option<Self> {
        if config.membership.is_some() || variables::is_turned_off() {
            return None;
        }
        let settings = &config.settings.traces;
        let (url, mut headers) = match &settings.endpoint {
            Some(endpoint) => {
                let endpoint = endpoint.to_string();
                let base = endpoint.trim_end_matches('/').trim_end_matches("/v1/traces");
                (format!("{base}/v1/traces"), Vec::new())
            }
            None => (variables::url()?, variables::headers()),
        };
        for (name, value) in &settings.headers {
            headers.push((name.clone(), value.expose().to_owned()));
        }
        Some(Self {
            url,
            headers,
            with_content: settings.content,
            client: OnceCell::new(),
            has_reported_refusal: AtomicBool::new(false),
        })
    }

    /// Exports once, for a run that has no driver.
    pub(crate) async fn flush(home: &Home, store: &Store, run: &RunId, state: &RunState) {
        let Ok(config) = home.config(&state.workspace, &state.setup.flags) else { return };
        let Some(exporter) = Self::new(&config) else { return };
        let stopped = CancellationToken::new();
        stopped.cancel();
        exporter.follow(store.clone(), run.clone(), stopped).await;
    }

    /// Exports what is new every few seconds, and once more when the run has `stopped`.
    pub(crate) async fn follow(self, store: Store, run: RunId, stopped: CancellationToken) {
        let mut has_complained = false;
        loop {
            let is_last = stopped.run_until_cancelled(tokio::time::sleep(EXPORT_EVERY)).await.is_none();
            if let Err(problem) = self.catch_up(&store, &run).await
                && !has_complained
            {
                has_complained = true;
                // It cannot go in the journal: this task is not its writer, and the turn may be over.
                eprintln!("The trace of run {run} was not exported, and will be when the run is resumed: {problem}");
            }
            if is_last {
                return;
            }
        }
    }

    async fn catch_up(&self, store: &Store, run: &RunId) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        let (mut seq, mut trace) = store.stored_view::<Trace>(run).await?;
        loop {
            let page = store.read(run, seq).await?;
            let Some(last) = page.last() else { return Ok(()) };
            for record in &page {
                trace.apply(record);
            }

            let spans = std::mem::take(&mut trace.ended);
            if !spans.is_empty() {
                self.send(run, spans).await?;
            }
            seq = last.seq;
            store.store_view(run, seq, &trace).await?;
        }
    }

    /// Fails only if the spans should be sent again. Those that are refused are dropped, or they would hold up the rest.
    async fn send(&self, run: &RunId, spans: Vec<Span>) -> reqwest::Result<()> {
        // A redirect would take the headers and the content along.
        let build = async || reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).build();
        let client = self.client.get_or_try_init(build).await?;
        let mut request = client.post(&self.url).timeout(TIMEOUT).header("content-type", "application/x-protobuf");
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        let body = encoding::request_body(run, spans, self.with_content);
        let response = request.body(body).send().await.map_err(reqwest::Error::without_url)?;

        let status = response.status();
        if RETRYABLE_STATUSES.contains(&status.as_u16()) {
            return response.error_for_status().map(drop).map_err(reqwest::Error::without_url);
        }
        if !status.is_success() && !self.has_reported_refusal.swap(true, Ordering::Relaxed) {
            eprintln!(
                "The receiver refused spans of run {run} with status {status}, so they are dropped. \
                 Check its address and the headers."
            );
        }
        Ok(())
    }
}
