//! Just enough HTTP for the provider and the site. It is written by hand because tests need a server that misbehaves
//! byte by byte.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use crate::Reply;

/// A request as it arrived.
#[derive(Debug, Clone)]
pub struct Visit {
    pub method: String,
    /// With its query.
    pub path: String,
    /// By their names in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
}

pub(crate) fn read_visit(stream: &TcpStream) -> io::Result<Visit> {
    let mut reader = BufReader::new(stream);
    let head: Vec<String> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let (request_line, header_lines) = head.split_first().ok_or(io::ErrorKind::UnexpectedEof)?;

    let mut words = request_line.split(' ');
    let method = words.next().unwrap_or_default().to_owned();
    let path = words.next().unwrap_or_default().to_owned();

    let pairs = header_lines.iter().filter_map(|line| line.split_once(": "));
    let headers: BTreeMap<String, String> =
        pairs.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();

    let length: usize = headers.get("content-length").and_then(|length| length.parse().ok()).unwrap_or(0);
    let mut body = vec![0; length];
    reader.read_exact(&mut body)?;
    Ok(Visit { method, path, headers, body })
}

pub(crate) fn write_reply(mut stream: TcpStream, reply: Reply) -> io::Result<()> {
    let Reply::Raw { status, headers, pieces } = reply else { unreachable!("replies are rendered") };
    stream.set_nodelay(true)?;
    let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    stream.write_all(format!("HTTP/1.1 {status} \r\nconnection: close\r\n{headers}\r\n").as_bytes())?;
    for (pause, bytes) in pieces {
        std::thread::sleep(pause);
        stream.write_all(&bytes)?;
    }
    Ok(())
}
