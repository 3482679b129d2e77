//! JSON-RPC with a client, as Codex's app-server and the Agent Client Protocol speak it.

use crewline_protocol::ops::{ApprovalStatus, PermissionRequest};
use crewline_protocol::{Code, Error, Result};
use serde::Serialize;
use serde_json::{Value, json};

use super::connection::Connection;
use super::turn_log::{TurnLog, text};

const METHOD_NOT_FOUND: i32 = -32601;

/// Handles the notifications and requests that a client sends.
pub trait Handler: Send {
    fn notification(&mut self, method: &str, params: &Value, log: &mut TurnLog);

    /// Returns `None` for a method that is not supported.
    fn request(&mut self, method: &str, params: &Value, log: &mut TurnLog) -> Option<Reply>;
}

/// The result of a client's request.
pub enum Reply {
    Now(Value),
    /// The result depends on the owner's decision.
    Ask {
        request: PermissionRequest,
        if_approved: Value,
        otherwise: Value,
    },
}

pub struct Rpc<'a, H> {
    pub connection: Connection<'a>,
    pub handler: H,
    last_id: u64,
}

/// A client's error response to a call.
#[derive(Debug)]
pub struct RpcError {
    pub method: String,
    pub code: Option<i64>,
    pub message: String,
}

impl From<RpcError> for Error {
    fn from(RpcError { method, message, .. }: RpcError) -> Self {
        Self::new(Code::ClientFailed, format!("{method}: {message}"))
    }
}

impl<'a, H: Handler> Rpc<'a, H> {
    pub fn new(connection: Connection<'a>, handler: H) -> Self {
        Self { connection, handler, last_id: 0 }
    }

    pub async fn call(&mut self, method: &str, params: impl Serialize) -> Result<Value> {
        Ok(self.try_call(method, params).await??)
    }

    /// Calls a method. The outer error means that the client exited, and the inner one that it
    /// returned an error.
    pub async fn try_call(
        &mut self,
        method: &str,
        params: impl Serialize,
    ) -> Result<Result<Value, RpcError>> {
        self.last_id += 1;
        let id = self.last_id;
        let request = json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params });
        self.connection.send(&request);
        let mut response = loop {
            if let Some(response) = self.receive().await?.filter(|it| it["id"] == id) {
                break response;
            }
        };
        let Some(error) = response.get("error") else { return Ok(Ok(response["result"].take())) };
        let message = format!("{} {}", text(&error["message"]), text(&error["data"]["details"]));
        Ok(Err(RpcError {
            method: method.to_owned(),
            code: error["code"].as_i64(),
            message: message.trim().to_owned(),
        }))
    }

    pub fn notify(&self, method: &str) {
        self.connection.send(&json!({ "jsonrpc": "2.0", "method": method }));
    }

    /// Reads one message. Returns it if it is a response, and otherwise passes it to the handler.
    pub async fn receive(&mut self) -> Result<Option<Value>> {
        let message = self.connection.next().await?;
        let Some(method) = message["method"].as_str() else { return Ok(Some(message)) };
        let (params, context) = (&message["params"], self.connection.context);
        let Some(id) = message.get("id") else {
            self.handler.notification(method, params, &mut context.log());
            return Ok(None);
        };
        let mut response = json!({ "jsonrpc": "2.0", "id": id });
        let reply = self.handler.request(method, params, &mut context.log());
        match reply {
            Some(Reply::Now(result)) => response["result"] = result,
            Some(Reply::Ask { request, if_approved, otherwise }) => {
                // This is Codex's notification. The Agent Client Protocol has none.
                let withdraws = |it: &Value| {
                    it["method"] == "serverRequest/resolved" && it["params"]["requestId"] == *id
                };
                let is_approved = self.connection.ask(request, withdraws).await.status
                    == ApprovalStatus::Approved;
                response["result"] = if is_approved { if_approved } else { otherwise };
            }
            None => {
                response["error"] = json!({ "code": METHOD_NOT_FOUND, "message": "not supported" })
            }
        }
        self.connection.send(&response);
        Ok(None)
    }
}
