//! Just enough HTTP/1.1 for a test's requests and for the scripted models.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream, ToSocketAddrs};
use std::thread;

use crate::wait::DEADLINE;

/// Sends one request to a loopback address, and returns the status and the body.
///
/// `headers` replace the default `Host`, `Connection` and `Content-Length`. The body goes as given.
pub fn http(
    method: &str,
    url: &str,
    headers: &[(&str, &str)],
    body: &[u8],
) -> io::Result<(u16, String)> {
    let (stream, request) = connect(method, url, headers, body)?;
    thread::scope(|scope| {
        // A server may refuse a request before reading it all, so a failed write is ignored.
        scope.spawn(|| (&stream).write_all(&request));
        let response = read_response(&mut BufReader::new(&stream), method);
        // Frees a writer that the server has left blocked.
        let _ = stream.shutdown(Shutdown::Both);
        response.map(|(status, _, body)| (status, body))
    })
}

/// Connects, and returns the stream with the encoded request, which has not been sent yet.
pub(crate) fn connect(
    method: &str,
    url: &str,
    headers: &[(&str, &str)],
    body: &[u8],
) -> io::Result<(TcpStream, Vec<u8>)> {
    let rest = url.strip_prefix("http://").ok_or_else(|| invalid("not an http:// URL"))?;
    let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
    let loopback: Vec<_> = host.to_socket_addrs()?.filter(|at| at.ip().is_loopback()).collect();
    let stream = TcpStream::connect(&loopback[..])?;
    stream.set_read_timeout(Some(DEADLINE))?;

    let length = body.len().to_string();
    let given = |name: &str| headers.iter().any(|(given, _)| given.eq_ignore_ascii_case(name));
    let mut defaults = vec![("Host", host), ("Connection", "close")];
    if !given("Transfer-Encoding") {
        defaults.push(("Content-Length", &length));
    }
    defaults.retain(|(name, _)| !given(name));
    let mut head = format!("{method} /{path} HTTP/1.1\r\n");
    head.extend(defaults.iter().chain(headers).map(|(name, value)| format!("{name}: {value}\r\n")));
    Ok((stream, [head.as_bytes(), b"\r\n", body].concat()))
}

pub(crate) fn read_response(
    stream: &mut impl BufRead,
    method: &str,
) -> io::Result<(u16, Head, String)> {
    let head = Head::read(stream)?;
    let status = head.second_word().parse().map_err(|_| invalid("no status in the response"))?;
    let mut body = Vec::new();
    match status {
        100 => return read_response(stream, method),
        204 | 304 => {}
        _ if method == "HEAD" => {}
        _ => match head.read_body(stream)? {
            Some(framed) => body = framed,
            None => drop(stream.read_to_end(&mut body)?),
        },
    }
    Ok((status, head, String::from_utf8_lossy(&body).into_owned()))
}

/// The first line and the headers of a request or a response.
pub(crate) struct Head {
    first_line: String,
    headers: Vec<(String, String)>,
}

impl Head {
    pub(crate) fn read(stream: &mut impl BufRead) -> io::Result<Self> {
        let first_line = read_line(stream)?;
        let mut headers = Vec::new();
        while let Some((name, value)) = read_line(stream)?.split_once(':') {
            headers.push((name.to_ascii_lowercase(), value.trim().to_owned()));
        }
        Ok(Self { first_line, headers })
    }

    /// A request's target or a response's status.
    pub(crate) fn second_word(&self) -> &str {
        self.first_line.split(' ').nth(1).unwrap_or_default()
    }

    pub(crate) fn header(&self, lowercase_name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|(name, _)| name == lowercase_name);
        found.map(|(_, value)| value.as_str())
    }

    /// The body, if the headers say where it ends.
    pub(crate) fn read_body(&self, stream: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
        if self.header("transfer-encoding") == Some("chunked") {
            let mut body = Vec::new();
            loop {
                let chunk = read_line(stream).and_then(|size| read_sized(stream, &size, 16))?;
                read_line(stream)?;
                if chunk.is_empty() {
                    return Ok(Some(body));
                }
                body.extend(chunk);
            }
        }
        self.header("content-length").map(|size| read_sized(stream, size, 10)).transpose()
    }
}

fn read_sized(stream: &mut impl Read, size: &str, radix: u32) -> io::Result<Vec<u8>> {
    let size = usize::from_str_radix(size, radix).map_err(|_| invalid("not a length"))?;
    let mut bytes = vec![0; size];
    stream.read_exact(&mut bytes)?;
    Ok(bytes)
}

fn read_line(stream: &mut impl BufRead) -> io::Result<String> {
    let mut line = String::new();
    if stream.read_line(&mut line)? == 0 {
        return Err(ErrorKind::UnexpectedEof.into());
    }
    Ok(line.trim_end().to_owned())
}

fn invalid(problem: &str) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, problem)
}
