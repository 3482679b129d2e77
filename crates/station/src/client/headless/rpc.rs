//! JSON-RPC with a client, as Codex's app-server and the Agent Client Protocol speak it.

use crewline_protocol::{Code, Error, Result};
use serde::Serialize;
use serde_json::{Value, json};

use super::connection::Connection;
use super::turn_log::{TurnLog, text};

const METHOD_NOT_FOUND: i32 = -32601;

/// Deals with the messages that a client sends of its own accord.
pub trait Handler: Send {
    fn notification(&mut self, method: &str, params: &Value, log: &mut TurnLog);

    /// Gives the result, or `None` for a method that is not supported.
    fn request(&mut self, method: &str, params: &Value, log: &mut TurnLog) -> Option<Value>;
}

pub struct Rpc<'a, H> {
    pub connection: Connection<'a>,
    pub handler: H,
    last_id: u64,
}

/// A client's error in answer to a call.
#[derive(Debug)]
pub struct Rejection {
    pub method: String,
    pub code: Option<i64>,
    pub message: String,
}

impl From<Rejection> for Error {
    fn from(Rejection { method, message, .. }: Rejection) -> Self {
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

    /// The outer error is the client's exit, and the inner one its answer.
    pub async fn try_call(
        &mut self,
        method: &str,
        params: impl Serialize,
    ) -> Result<Result<Value, Rejection>> {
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
        Ok(Err(Rejection {
            method: method.to_owned(),
            code: error["code"].as_i64(),
            message: message.trim().to_owned(),
        }))
    }

    pub fn notify(&self, method: &str) {
        self.connection.send(&json!({ "jsonrpc": "2.0", "method": method }));
    }

    /// Reads one message. It gives a response back, and passes anything else to the handler.
    pub async fn receive(&mut self) -> Result<Option<Value>> {
        let message = self.connection.next().await?;
        let Some(method) = message["method"].as_str() else { return Ok(Some(message)) };
        let (params, mut log) = (&message["params"], self.connection.setting.log());
        let Some(id) = message.get("id") else {
            self.handler.notification(method, params, &mut log);
            return Ok(None);
        };
        let mut response = json!({ "jsonrpc": "2.0", "id": id });
        match self.handler.request(method, params, &mut log) {
            Some(result) => response["result"] = result,
            None => {
                response["error"] = json!({ "code": METHOD_NOT_FOUND, "message": "not supported" })
            }
        }
        self.connection.send(&response);
        Ok(None)
    }
}
