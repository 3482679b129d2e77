//! A relay between a device and its hub: either a link that can be cut, or a proxy that can alter
//! requests and responses.

use std::io::{self, BufReader, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, Weak};
use std::thread;

use crate::http::Head;
use crate::{http, lock};

/// A loopback port that forwards to another. It stops accepting when it is dropped.
pub struct Relay {
    port: u16,
    /// The open connections, or `None` while the relay is cut.
    open: Arc<Mutex<Option<Vec<TcpStream>>>>,
}

/// Forwards a request's body, and returns the response's status and body.
pub type Forward<'a> = &'a dyn Fn(&str) -> (u16, String);

impl Relay {
    /// Starts a relay that copies raw bytes, so TLS works through it.
    pub fn to(port: u16) -> Self {
        Self::start(move |near| {
            // The relay holds a copy of `near`, so dropping it would leave its peer waiting.
            let far = TcpStream::connect(("127.0.0.1", port))
                .inspect_err(|_| drop(near.shutdown(Shutdown::Both)))?;
            let copy = |mut from: &TcpStream, mut to: &TcpStream| {
                let _ = io::copy(&mut from, &mut to);
                let _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
            };
            thread::scope(|scope| {
                scope.spawn(|| copy(&near, &far));
                copy(&far, &near);
            });
            Ok(())
        })
    }

    /// Starts a proxy that passes the body of each plain HTTP request to `answer`, which may or may
    /// not forward it.
    pub fn intercepting(
        url: String,
        answer: impl Fn(&str, Forward) -> (u16, String) + Send + Sync + 'static,
    ) -> Self {
        Self::start(move |mut near| {
            let mut reader = BufReader::new(near.try_clone()?);
            let head = Head::read(&mut reader)?;
            let body = head.read_body(&mut reader)?;
            let method = if body.is_some() { "POST" } else { "GET" };
            let kept = ["authorization", "content-type"].into_iter();
            let headers: Vec<_> =
                kept.filter_map(|name| Some((name, head.header(name)?))).collect();
            let target = url.clone() + head.second_word();
            let forward = |body: &str| {
                http(method, &target, &headers, body.as_bytes()).unwrap_or((502, String::new()))
            };
            let (status, body) =
                answer(&String::from_utf8_lossy(&body.unwrap_or_default()), &forward);
            let length = body.len();
            write!(
                near,
                "HTTP/1.1 {status} \r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{body}"
            )?;
            near.shutdown(Shutdown::Both)
        })
    }

    fn start(serve: impl Fn(TcpStream) -> io::Result<()> + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("find a free port");
        let port = listener.local_addr().expect("a bound port").port();
        let (open, serve) = (Arc::new(Mutex::new(Some(Vec::new()))), Arc::new(serve));
        let state = Arc::downgrade(&open);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let Some(open) = Weak::upgrade(&state) else { return };
                if let Some(open) = lock(&open).as_mut() {
                    // Drop connections that have been shut down, which have no peer address.
                    open.retain(|earlier: &TcpStream| earlier.peer_addr().is_ok());
                    open.extend(stream.try_clone());
                    let serve = serve.clone();
                    thread::spawn(move || serve(stream));
                }
            }
        });
        Self { port, open }
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Ends every connection, and each new one until [`Self::restore`].
    pub fn cut(&self) {
        for stream in lock(&self.open).take().into_iter().flatten() {
            let _ = stream.shutdown(Shutdown::Both);
        }
    }

    pub fn restore(&self) {
        lock(&self.open).get_or_insert_default();
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.cut();
        self.open = Arc::default();
        // Connect once, so that the accepting thread wakes and sees that the relay is gone.
        let _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}
