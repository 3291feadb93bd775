//! The provider: it checks each request, answers it from a test's script, and keeps it for the test to look at.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use serde_json::Value;

use crate::http::{Visit, read_visit, write_reply};
use crate::{Reply, Request, error, say};

pub struct Provider {
    address: SocketAddr,
    shared: Arc<Mutex<Shared>>,
    closed: Arc<AtomicBool>,
}

/// Answers a request about the server, by its path.
type Pages = dyn FnMut(&str) -> Option<Value> + Send;

struct Shared {
    script: Box<dyn FnMut(&Request) -> Reply + Send>,
    pages: Box<Pages>,
    window: u64,
    seen: Vec<Request>,
    refusals: Vec<String>,
}

impl Provider {
    /// Answers each well-formed request with what `script` returns.
    pub fn new(script: impl FnMut(&Request) -> Reply + Send + 'static) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("a free port");
        let shared = Shared {
            script: Box::new(script),
            pages: Box::new(|_| None),
            window: u64::MAX,
            seen: Vec::new(),
            refusals: Vec::new(),
        };
        let provider = Self {
            address: listener.local_addr().expect("an address"),
            shared: Arc::new(Mutex::new(shared)),
            closed: Arc::default(),
        };
        let shared = Arc::clone(&provider.shared);
        let closed = Arc::clone(&provider.closed);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                if closed.load(Ordering::SeqCst) {
                    break;
                }
                let shared = Arc::clone(&shared);
                // Clients are killed on purpose, so a broken connection is no error.
                std::thread::spawn(move || serve(stream, &shared));
            }
        });
        provider
    }

    /// Answers steps with `replies` and then with "done", and other requests with a short note.
    pub fn in_order(replies: impl IntoIterator<Item = Reply>) -> Self {
        let replies: Vec<Reply> = replies.into_iter().collect();
        let mut replies = replies.into_iter();
        Self::new(move |request| match request.purpose() {
            "act" | "probe" => replies.next().unwrap_or_else(|| say("done")),
            _ => say("Work is under way."),
        })
    }

    /// Refuses prompts of more than `tokens`.
    pub fn with_window(self, tokens: u64) -> Self {
        self.shared.lock().window = tokens;
        self
    }

    /// Answers the requests that ask about the server, such as `/v1/models`, by their path.
    pub fn with_pages(self, pages: impl FnMut(&str) -> Option<Value> + Send + 'static) -> Self {
        self.shared.lock().pages = Box::new(pages);
        self
    }

    pub fn url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    /// The requests that reached the script.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.lock().seen.clone()
    }

    pub fn count(&self) -> usize {
        self.shared.lock().seen.len()
    }

    /// Those of the requests that were for a step.
    pub fn steps(&self) -> Vec<Request> {
        self.requests().into_iter().filter(|request| request.purpose() == "act").collect()
    }

    /// What the model was told of the last call in reply number `step`, from 0.
    pub fn result(&self, step: usize) -> String {
        self.steps()[step + 1].results().last().expect("a result").to_string()
    }

    /// Why requests were refused before they reached the script.
    pub fn refusals(&self) -> Vec<String> {
        self.shared.lock().refusals.clone()
    }
}

impl Drop for Provider {
    fn drop(&mut self) {
        self.closed.store(true, Ordering::SeqCst);
        // This wakes the thread that waits for connections.
        let _ = TcpStream::connect(self.address);
    }
}

fn serve(stream: TcpStream, shared: &Mutex<Shared>) -> io::Result<()> {
    let Visit { method, path, headers, body } = read_visit(&stream)?;
    if method == "GET" || path.starts_with("/api/") {
        let page = (shared.lock().pages)(path.split('?').next().unwrap_or_default());
        let reply = match page {
            Some(page) => Reply::json(200, &page),
            None => error(404, "", "not found"),
        };
        return write_reply(stream, reply);
    }

    let request = Request::new(&path, headers, serde_json::from_slice(&body)?);
    let reply = shared.lock().answer(request);
    write_reply(stream, reply)
}

impl Shared {
    fn answer(&mut self, request: Request) -> Reply {
        if let Some(fault) = request.fault() {
            self.refusals.push(fault.clone());
            return error(400, "invalid_request", &fault);
        }
        let tokens = request.tokens();
        let window = self.window;
        if tokens > window {
            self.refusals.push("over the window".to_owned());
            let message = format!(
                "This model's maximum context length is {window} tokens. Your messages resulted in {tokens} tokens."
            );
            return error(400, "context_length_exceeded", &message);
        }

        let reply = (self.script)(&request).render(&request);
        self.seen.push(request);
        reply
    }
}
