//! Just enough HTTP/1.1 to call operations on one open connection.
//!
//! Writing and reading are separate steps, so that one thread can hold many calls open and no
//! client's runtime is inside a timing.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::Value;

use crate::Result;
use crate::process::{PATIENCE, field};

pub struct Connection {
    stream: BufReader<TcpStream>,
    headers: String,
}

/// A successful response, not yet parsed.
pub struct Response(Vec<u8>);

impl Connection {
    pub fn open(url: &str, token: &str) -> Result<Self> {
        let host = url.trim_start_matches("http://");
        let stream = TcpStream::connect(host)?;
        stream.set_nodelay(true)?;
        // Longer than any wait, so that a wait which runs out is reported as that.
        stream.set_read_timeout(Some(2 * PATIENCE))?;
        let headers = format!(
            "Host: {host}\r\nAuthorization: Bearer {token}\r\nContent-Type: application/json"
        );
        Ok(Self { stream: BufReader::new(stream), headers })
    }

    pub fn call(&mut self, operation: &str, input: &Value) -> Result<Value> {
        self.write(&self.request(operation, input))?;
        self.read()?.json()
    }

    pub fn request(&self, operation: &str, input: &Value) -> String {
        let (headers, body) = (&self.headers, input.to_string());
        let length = body.len();
        format!(
            "POST /api/v1/{operation} HTTP/1.1\r\n{headers}\r\nContent-Length: {length}\r\n\r\n{body}"
        )
    }

    pub fn write(&mut self, request: &str) -> Result<()> {
        Ok(self.stream.get_mut().write_all(request.as_bytes())?)
    }

    pub fn read(&mut self) -> Result<Response> {
        let mut head = String::with_capacity(256);
        while !head.ends_with("\r\n\r\n") {
            if self.stream.read_line(&mut head)? == 0 {
                return Err("the daemon closed the connection".into());
            }
        }
        let mut body = vec![0; field(&head, "content-length")?.parse()?];
        self.stream.read_exact(&mut body)?;
        if !head.starts_with("HTTP/1.1 200 ") {
            return Err(format!("a call failed: {head}{}", String::from_utf8_lossy(&body)).into());
        }
        Ok(Response(body))
    }
}

impl Response {
    pub fn json(&self) -> Result<Value> {
        Ok(serde_json::from_slice(&self.0)?)
    }
}
