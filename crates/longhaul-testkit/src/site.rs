//! A web site or a web service on loopback.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::Reply;
use crate::http::{Visit, read_visit, write_reply};

/// It serves until the tests end.
pub struct Site {
    pub address: SocketAddr,
    visits: Arc<Mutex<Vec<Visit>>>,
}

impl Site {
    pub fn new(answer: impl Fn(&Visit) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("a free port");
        let site = Self { address: listener.local_addr().expect("an address"), visits: Arc::default() };
        let visits = Arc::clone(&site.visits);
        let answer = Arc::new(answer);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let visits = Arc::clone(&visits);
                let answer = Arc::clone(&answer);
                std::thread::spawn(move || {
                    let visit = read_visit(&stream)?;
                    visits.lock().push(visit.clone());
                    write_reply(stream, answer(&visit))
                });
            }
        });
        site
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    pub fn visits(&self) -> Vec<Visit> {
        self.visits.lock().clone()
    }
}

pub fn page(content_type: &str, body: impl Into<Vec<u8>>) -> Reply {
    Reply::stream(vec![(Default::default(), body.into())]).with_header("content-type", content_type)
}

pub fn redirect(to: &str) -> Reply {
    Reply::Raw { status: 302, headers: vec![("location".to_owned(), to.to_owned())], pieces: Vec::new() }
}
