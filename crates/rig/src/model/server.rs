//! The HTTP side of a scripted model: a thread for each request, since a gate may hold any of them.

use std::io::{self, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Instant;

use serde_json::{Value, json};

use super::step::Action;
use super::{Model, Outage, Request, Shared, anthropic, chat, generate, responses};
use crate::client::Client;
use crate::http::Head;
use crate::lock;

const CREDENTIAL_HEADERS: [&str; 3] = ["x-api-key", "x-goog-api-key", "authorization"];

/// One vendor's model API.
pub(super) trait Format {
    fn serves(&self, path: &str) -> bool;

    /// The answer, if the request is not from the client's main loop.
    fn side_answer(&self, head: &Head, body: &Value) -> Option<Reply>;

    fn conversation(&self, head: &Head, body: &Value, earlier: &[Request]) -> String;

    fn fresh(&self, body: &Value) -> String;

    fn last_tool_result(&self, body: &Value) -> Option<String>;

    fn reply(&self, action: Action, request: &Request) -> Reply;
}

pub(super) enum Reply {
    Events(Vec<Value>),
    /// Server-sent events with no names.
    Data(Vec<String>),
    Json(u16, Value),
    Error {
        status: u16,
        headers: Vec<(&'static str, String)>,
        body: Value,
    },
}

impl Reply {
    /// An error in a shape that every client reads.
    pub(super) fn failure(status: u16) -> Self {
        let error = json!({ "type": "api_error", "code": status, "message": "scripted failure" });
        Self::Json(status, json!({ "type": "error", "error": error }))
    }

    /// Like [`Self::failure`], but a status that would be retried becomes 400. This is for clients
    /// whose retries cannot be turned off.
    pub(super) fn final_failure(status: u16) -> Self {
        Self::failure(if matches!(status, 408 | 409 | 429 | 499..) { 400 } else { status })
    }
}

/// Returns a new id. Clients merge or drop messages and calls whose ids repeat.
pub(super) fn unique_id(prefix: &str) -> String {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    format!("{prefix}{:08}", NEXT.fetch_add(1, Ordering::Relaxed))
}

impl Model {
    pub(crate) fn start(client: Client, scratch: PathBuf) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("listen on loopback");
        let model = Self(Arc::new(Shared {
            client,
            address: listener.local_addr().expect("a listener has an address"),
            scratch,
            stopped: AtomicBool::new(false),
            script: Mutex::default(),
            outage: Mutex::default(),
            requests: Mutex::default(),
        }));
        let server = model.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                if server.0.stopped.load(Ordering::SeqCst) {
                    break;
                }
                let server = server.clone();
                // An error here means that the client hung up, as it does when interrupted.
                thread::spawn(move || server.serve(&stream));
            }
        });
        model
    }

    /// Another model in the same format, at an address of its own.
    pub(crate) fn sibling(&self) -> Self {
        Self::start(self.0.client, self.0.scratch.clone())
    }

    pub(crate) fn stop(&self) {
        self.0.stopped.store(true, Ordering::SeqCst);
        // Only a connection wakes the thread that accepts them.
        let _ = TcpStream::connect(self.0.address);
    }

    fn serve(&self, mut stream: &TcpStream) -> io::Result<()> {
        let mut reader = BufReader::new(stream);
        let head = Head::read(&mut reader)?;
        let body = head.read_body(&mut reader)?.unwrap_or_default();
        let mut more_headers = String::new();
        let (status, kind, body) = match self.answer(&head, &body) {
            Some(Reply::Events(events)) => {
                (200, "text/event-stream", events.iter().map(server_sent).collect())
            }
            Some(Reply::Data(events)) => {
                let events = events.iter().map(|event| format!("data: {event}\n\n"));
                (200, "text/event-stream", events.collect())
            }
            Some(Reply::Json(status, value)) => (status, "application/json", value.to_string()),
            Some(Reply::Error { status, headers, body }) => {
                more_headers.extend(headers.iter().map(|(name, it)| format!("{name}: {it}\r\n")));
                (status, "application/json", body.to_string())
            }
            None => (404, "text/plain", String::new()),
        };
        let response = format!(
            "HTTP/1.1 {status} Scripted\r\nContent-Type: {kind}\r\nContent-Length: {}\r\n\
             {more_headers}Connection: close\r\n\r\n{body}",
            body.len()
        );
        stream.write_all(response.as_bytes())
    }

    fn answer(&self, head: &Head, bytes: &[u8]) -> Option<Reply> {
        let at = Instant::now();
        let format: &dyn Format = match self.0.client {
            Client::Claude => &anthropic::Messages,
            Client::Codex => &responses::Responses,
            Client::Gemini => &generate::GenerateContent { scripts: &self.0.scratch },
            client => &chat::ChatCompletions(client),
        };
        if !head.second_word().split('?').next().is_some_and(|path| format.serves(path)) {
            return None;
        }
        let body: Value = serde_json::from_slice(bytes).expect("a model request is JSON");
        let conversation = format.conversation(head, &body, &lock(&self.0.requests));
        let outage = lock(&self.0.outage).clone().and_then(|(outage, begun)| {
            (outage != Outage::FullContext || begun.contains(&conversation)).then_some(outage)
        });
        if let Some(reply) = format.side_answer(head, &body) {
            return Some(outage.map_or(reply, |outage| outage.reply(self.0.client)));
        }
        let request = Request {
            at,
            conversation,
            endpoint: self.url(),
            credential: CREDENTIAL_HEADERS
                .iter()
                .find_map(|it| head.header(it))
                .unwrap_or_default()
                .to_owned(),
            model: body["model"].as_str().unwrap_or(head.second_word()).to_owned(),
            bytes: bytes.len(),
            fresh: format.fresh(&body),
            last_tool_result: format.last_tool_result(&body),
            body,
        };
        if let Some(outage) = outage {
            lock(&self.0.requests).push(request);
            return Some(outage.reply(self.0.client));
        }
        let action = self.next_step(&request).resolve(&request, &self.0.stopped)?;
        Some(format.reply(action, &request))
    }
}

fn server_sent(event: &Value) -> String {
    format!("event: {}\ndata: {event}\n\n", event["type"].as_str().expect("an event has a type"))
}
