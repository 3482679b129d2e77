//! A scripted MCP client over Streamable HTTP, which can do what a well-behaved one would not.

use std::io::{BufReader, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};

use crate::http::{Head, connect, read_response};
use crate::mcp::tool_result;

const WITH_SESSIONS: &str = "2025-11-25";
const STATELESS: &str = "2026-07-28";

static NEXT_ID: AtomicU64 = AtomicU64::new(1);

/// An MCP client over HTTP. A test may change its fields between calls.
#[derive(Clone)]
pub struct HttpMcpClient {
    pub url: String,
    pub token: String,
    pub session: Option<String>,
    /// Sent as the `_meta` of every request.
    pub meta: Value,
    /// The server's result for `initialize` or `server/discover`.
    pub handshake: Value,
    revision: &'static str,
}

impl HttpMcpClient {
    /// Opens a session with `initialize`.
    #[track_caller]
    pub fn in_session(url: &str, token: &str) -> Self {
        let mut client = Self::new(url, token, WITH_SESSIONS, json!({}));
        let hello = json!({
            "protocolVersion": WITH_SESSIONS,
            "capabilities": {},
            "clientInfo": { "name": "rig", "version": env!("CARGO_PKG_VERSION") },
        });
        let (_, head, mut response) = client.send("initialize", hello).read();
        let Some(session) = head.header("mcp-session-id") else { panic!("no session: {response}") };
        (client.session, client.handshake) = (Some(session.into()), response["result"].take());
        client.notify("notifications/initialized", json!({}));
        client
    }

    /// Connects with the protocol revision that has no sessions.
    #[track_caller]
    pub fn stateless(url: &str, token: &str) -> Self {
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": STATELESS,
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        let mut client = Self::new(url, token, STATELESS, meta);
        client.handshake = client.send("server/discover", json!({})).result();
        client
    }

    fn new(url: &str, token: &str, revision: &'static str, meta: Value) -> Self {
        let (url, token) = (url.into(), token.into());
        Self { url, token, session: None, meta, handshake: Value::Null, revision }
    }

    /// Calls a tool and parses its one text block, which is an `Err` if marked `isError`.
    #[track_caller]
    pub fn call(&self, tool: &str, args: Value) -> Result<Value, Value> {
        self.begin(tool, args).finish()
    }

    pub fn begin(&self, tool: &str, args: Value) -> Pending {
        self.send("tools/call", json!({ "name": tool, "arguments": args }))
    }

    pub fn send(&self, method: &str, mut params: Value) -> Pending {
        params["_meta"] = self.meta.clone();
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        self.transmit(
            "POST",
            &json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }),
        )
    }

    /// Cancels by a notification, and leaves the call's response open.
    #[track_caller]
    pub fn cancel(&self, call: &Pending) {
        self.notify("notifications/cancelled", json!({ "requestId": call.id }));
    }

    #[track_caller]
    pub fn end_session(&self) {
        assert_eq!(self.transmit("DELETE", &Value::Null).response(), (204, Value::Null));
    }

    #[track_caller]
    fn notify(&self, method: &str, params: Value) {
        let message = json!({ "jsonrpc": "2.0", "method": method, "params": params });
        assert_eq!(self.transmit("POST", &message).response(), (202, Value::Null));
    }

    fn transmit(&self, verb: &str, message: &Value) -> Pending {
        let bearer = format!("Bearer {}", self.token);
        let mut headers = vec![
            ("Authorization", bearer.as_str()),
            ("Accept", "application/json, text/event-stream"),
            ("Content-Type", "application/json"),
            ("Mcp-Protocol-Version", self.revision),
        ];
        headers.extend(self.session.as_deref().map(|id| ("Mcp-Session-Id", id)));
        if self.revision == STATELESS {
            headers.extend(message["method"].as_str().map(|method| ("Mcp-Method", method)));
            headers.extend(message["params"]["name"].as_str().map(|name| ("Mcp-Name", name)));
        }
        let body = if message.is_null() { String::new() } else { message.to_string() };
        let (mut stream, request) =
            connect(verb, &self.url, &headers, body.as_bytes()).expect("connect to the server");
        stream.write_all(&request).expect("send the request");
        Pending { id: message["id"].clone(), stream }
    }
}

/// A request whose response has not been read. Dropping it closes the connection.
#[must_use]
pub struct Pending {
    id: Value,
    stream: TcpStream,
}

impl Pending {
    /// As [`HttpMcpClient::call`].
    #[track_caller]
    pub fn finish(self) -> Result<Value, Value> {
        tool_result(&self.result())
    }

    /// The JSON-RPC `result`. Any error is a panic.
    #[track_caller]
    pub fn result(self) -> Value {
        let (status, mut body) = self.response();
        assert!(status == 200 && body["result"].is_object(), "{status}: {body}");
        body["result"].take()
    }

    /// The status, and the body or null.
    #[track_caller]
    pub fn response(self) -> (u16, Value) {
        let (status, _, body) = self.read();
        (status, body)
    }

    /// Closes the sending side, and waits until the server has closed the connection without an
    /// answer.
    #[track_caller]
    pub fn hang_up(mut self) {
        self.stream.shutdown(std::net::Shutdown::Write).expect("close the connection");
        let answer = std::io::read_to_string(&mut self.stream).expect("the server closes too");
        assert_eq!(answer, "");
    }

    #[track_caller]
    fn read(self) -> (u16, Head, Value) {
        let (status, head, body) =
            read_response(&mut BufReader::new(self.stream), "POST").expect("read the response");
        let json = if body.is_empty() { Ok(Value::Null) } else { body.parse() };
        let Ok(json) = json else { panic!("not JSON, with {status}: {body}") };
        (status, head, json)
    }
}
