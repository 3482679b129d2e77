//! The control requests that go both ways beside Claude Code's stream-json events.

use crewline_protocol::{Code, Error, Result};
use serde_json::{Value, json};

use super::guards::Guards;
use super::stream::ClaudeStream;
use crate::client::headless::adapter::{Command, LaunchContext};
use crate::client::headless::connection::Connection;
use crate::client::headless::turn_log::text;

const NOBODY_TO_ASK: &str = "This needs a person's approval, and this agent has nobody to ask.";

pub struct Control<'a> {
    connection: Connection<'a>,
    /// Whether an administrator's `managed-mcp.json` chooses the MCP servers. The turn then has no
    /// bridge.
    pub has_managed_servers: bool,
}

impl<'a> Control<'a> {
    pub fn start(context: &'a LaunchContext, command: &Command) -> Result<Self> {
        let mut connection = context.start(command)?;
        connection.on_stderr = |line, log| {
            log.is_lost |= line.contains("No conversation found with session ID");
            log.diagnostic(line);
        };
        Ok(Self { connection, has_managed_servers: false })
    }

    /// Makes a control request before the prompt. Requests are sent one at a time, so the name also
    /// serves as the id.
    pub async fn request(&mut self, name: &str, mut request: Value) -> Result<Value> {
        request["subtype"] = name.into();
        self.connection
            .send(&json!({ "type": "control_request", "request_id": name, "request": request }));
        loop {
            let mut message = self.connection.next().await?;
            let response = &mut message["response"];
            if response["request_id"] == name {
                if response["subtype"] == "success" {
                    return Ok(response["response"].take());
                }
                let cause = format!("Claude Code refused {name}: {}", text(&response["error"]));
                return Err(Error::new(Code::ClientFailed, cause + ". It may need an upgrade."));
            }
            // A client that fails to start reports the reason as a turn's result.
            if let Some(cause) = message["errors"][0].as_str() {
                self.connection.context.log().diagnostic(cause);
            }
        }
    }

    pub async fn run_turn(mut self, prompt: &str, guards: &Guards) -> Result<()> {
        let (context, mut stream) = (self.connection.context, ClaudeStream::default());
        self.connection
            .send(&json!({ "type": "user", "message": { "role": "user", "content": prompt } }));
        let mut has_result = false;
        loop {
            let event = match self.connection.next().await {
                Err(_) if has_result => return Ok(()),
                event => event?,
            };
            match text(&event["type"]) {
                "control_request" => self.answer(&event, guards).await,
                kind => {
                    stream.event(&event, &mut context.log());
                    if kind == "result" {
                        // The client exits once its background work is done, perhaps after another
                        // result.
                        has_result = true;
                        self.connection.close_input();
                    }
                }
            }
        }
    }

    async fn answer(&self, event: &Value, guards: &Guards) {
        let request = &event["request"];
        let success = |response| json!({ "subtype": "success", "response": response });
        let mut response = match text(&request["subtype"]) {
            "can_use_tool" => success(json!({ "behavior": "deny", "message": NOBODY_TO_ASK })),
            "hook_callback" => success(guards.run(request, self.connection.context).await),
            _ => json!({ "subtype": "error", "error": "not supported" }),
        };
        response["request_id"] = event["request_id"].clone();
        self.connection.send(&json!({ "type": "control_response", "response": response }));
    }

    pub async fn close(self) {
        self.connection.close().await;
    }
}
