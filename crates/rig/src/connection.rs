//! Calling operations on one HTTP connection that stays open.
//!
//! Writing and reading are separate steps, so that one thread can hold many calls open and no
//! client's runtime is inside a timing.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::TcpStream;

use serde_json::Value;

use crate::wait::DEADLINE;

pub struct Connection {
    stream: BufReader<TcpStream>,
    headers: String,
}

/// A successful response, not yet parsed.
pub struct Response(Vec<u8>);

impl Connection {
    pub fn open(url: &str, token: &str) -> io::Result<Self> {
        let host = url.trim_start_matches("http://");
        let stream = TcpStream::connect(host)?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(DEADLINE))?;
        let headers = format!(
            "Host: {host}\r\nAuthorization: Bearer {token}\r\nContent-Type: application/json"
        );
        Ok(Self { stream: BufReader::new(stream), headers })
    }

    pub fn call(&mut self, operation: &str, input: &Value) -> io::Result<Value> {
        self.begin(operation, input)?;
        self.read()?.json()
    }

    pub fn begin(&mut self, operation: &str, input: &Value) -> io::Result<()> {
        self.write(&self.request(operation, input))
    }

    pub fn request(&self, operation: &str, input: &Value) -> String {
        let (headers, body) = (&self.headers, input.to_string());
        let length = body.len();
        format!(
            "POST /api/v1/{operation} HTTP/1.1\r\n{headers}\r\nContent-Length: {length}\r\n\r\n{body}"
        )
    }

    pub fn write(&mut self, request: &str) -> io::Result<()> {
        self.stream.get_mut().write_all(request.as_bytes())
    }

    /// Waits for a response to begin, and leaves all but its first few kilobytes with the server.
    pub fn wait_for_response(&mut self) -> io::Result<()> {
        self.stream.fill_buf().map(drop)
    }

    /// Reads one response. Any status but 200 is an error that quotes the response.
    pub fn read(&mut self) -> io::Result<Response> {
        let mut head = String::with_capacity(256);
        while !head.ends_with("\r\n\r\n") {
            if self.stream.read_line(&mut head)? == 0 {
                return Err(ErrorKind::UnexpectedEof.into());
            }
        }
        let length = head.lines().find_map(|it| it.strip_prefix("content-length: ")?.parse().ok());
        let mut body = vec![0; length.ok_or(ErrorKind::InvalidData)?];
        self.stream.read_exact(&mut body)?;
        if !head.starts_with("HTTP/1.1 200 ") {
            return Err(io::Error::other(head + &String::from_utf8_lossy(&body)));
        }
        Ok(Response(body))
    }

    /// The value of one series in `/metrics`, if it is there.
    pub fn metric(&mut self, series: &str) -> io::Result<Option<f64>> {
        self.write(&format!("GET /metrics HTTP/1.1\r\n{}\r\n\r\n", self.headers))?;
        let text = String::from_utf8(self.read()?.0).map_err(io::Error::other)?;
        Ok(text.lines().find_map(|it| it.strip_prefix(series)?.strip_prefix(' ')?.parse().ok()))
    }
}

impl Response {
    pub fn json(&self) -> io::Result<Value> {
        Ok(serde_json::from_slice(&self.0)?)
    }
}
