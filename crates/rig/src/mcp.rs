//! A scripted MCP client over standard input and output.

use std::collections::{HashMap, VecDeque};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};

use crate::{Command, Running, lock};

/// Parses a tool's one text block, which is an `Err` if marked `isError`.
#[track_caller]
pub(crate) fn tool_result(result: &Value) -> Result<Value, Value> {
    let parsed = match result["content"].as_array().map(Vec::as_slice) {
        Some([block]) => block["text"].as_str().and_then(|text| text.parse().ok()),
        _ => None,
    };
    let Some(value) = parsed else { panic!("expected one block of JSON text, got {result}") };
    if result["isError"] == true { Err(value) } else { Ok(value) }
}

/// Stands in for a coding client where a test is about the tools rather than the client.
pub struct McpClient {
    server: Running,
    handshake: Value,
    next_id: AtomicU64,
    /// Responses that arrived while another was awaited.
    responses: Mutex<HashMap<u64, Value>>,
    notifications: Mutex<VecDeque<Value>>,
}

impl McpClient {
    /// Starts the server and completes the `initialize` handshake.
    #[track_caller]
    pub fn start(server: Command<'_>) -> Self {
        let mut client = Self {
            server: server.spawn(),
            handshake: Value::Null,
            next_id: AtomicU64::new(1),
            responses: Mutex::default(),
            notifications: Mutex::default(),
        };
        let hello = json!({
            "protocolVersion": "2025-11-25",
            "capabilities": {},
            "clientInfo": { "name": "test", "version": env!("CARGO_PKG_VERSION") },
        });
        client.handshake = client.request("initialize", hello);
        client.notify("notifications/initialized", json!({}));
        client
    }

    /// The server's result for `initialize`.
    pub fn handshake(&self) -> &Value {
        &self.handshake
    }

    /// The `result` of a request. A JSON-RPC error is a panic; see [`Self::try_request`].
    #[track_caller]
    pub fn request(&self, method: &str, params: Value) -> Value {
        self.try_request(method, params).expect("the request succeeds")
    }

    /// The `result` of a request, or its JSON-RPC `error`.
    #[track_caller]
    pub fn try_request(&self, method: &str, params: Value) -> Result<Value, Value> {
        self.response(self.send(method, params))
    }

    /// Calls a tool and parses its one text block, which is an `Err` if marked `isError`.
    #[track_caller]
    pub fn call(&self, tool: &str, args: Value) -> Result<Value, Value> {
        self.finish(self.begin(tool, args))
    }

    /// Starts a call without waiting, and returns its id.
    pub fn begin(&self, tool: &str, args: Value) -> u64 {
        self.send("tools/call", json!({ "name": tool, "arguments": args }))
    }

    #[track_caller]
    pub fn finish(&self, id: u64) -> Result<Value, Value> {
        tool_result(&self.response(id).expect("the call is not a protocol error"))
    }

    pub fn cancel(&self, id: u64) {
        self.notify("notifications/cancelled", json!({ "requestId": id }));
    }

    /// The next notification from the server, past or future.
    #[track_caller]
    pub fn notification(&self) -> Value {
        let mut responses = lock(&self.responses);
        loop {
            if let Some(notification) = lock(&self.notifications).pop_front() {
                return notification;
            }
            self.read_one(&mut responses);
        }
    }

    pub fn pid(&self) -> u32 {
        self.server.pid()
    }

    pub fn kill(&self) {
        self.server.kill();
    }

    /// The server's process, to write raw lines to it or to wait for its end.
    pub fn server(&self) -> &Running {
        &self.server
    }

    fn send(&self, method: &str, params: Value) -> u64 {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let message = json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params });
        self.server.write_line(message.to_string());
        id
    }

    fn notify(&self, method: &str, params: Value) {
        let message = json!({ "jsonrpc": "2.0", "method": method, "params": params });
        self.server.write_line(message.to_string());
    }

    #[track_caller]
    fn response(&self, id: u64) -> Result<Value, Value> {
        let mut responses = lock(&self.responses);
        loop {
            if let Some(mut response) = responses.remove(&id) {
                return match response.get("error") {
                    Some(error) => Err(error.clone()),
                    None => Ok(response["result"].take()),
                };
            }
            self.read_one(&mut responses);
        }
    }

    #[track_caller]
    fn read_one(&self, responses: &mut HashMap<u64, Value>) {
        let line = self.server.read_line();
        let Ok(message) = line.parse::<Value>() else { panic!("not JSON-RPC: {line}") };
        match (message["id"].as_u64(), message.get("method")) {
            (Some(id), None) => drop(responses.insert(id, message)),
            (None, Some(_)) => lock(&self.notifications).push_back(message),
            _ => {}
        }
    }
}
