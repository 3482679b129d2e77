//! The control requests that go both ways beside Claude Code's stream-json events.

use crewline_protocol::{Code, Error, Result};
use serde_json::{Value, json};

use super::guards::Guards;
use super::stream::Stream;
use crate::client::headless::adapter::{Command, Setting};
use crate::client::headless::connection::Connection;
use crate::client::headless::turn_log::text;

const NOBODY_TO_ASK: &str = "This needs a person's approval, and this agent has nobody to ask.";

pub struct Control<'a> {
    connection: Connection<'a>,
    /// An administrator's `managed-mcp.json` chooses its MCP servers, so it has no bridge.
    pub has_managed_servers: bool,
}

impl<'a> Control<'a> {
    pub fn start(setting: &'a Setting, command: &Command) -> Result<Self> {
        let mut connection = setting.start(command)?;
        connection.on_stderr = |line, log| {
            log.is_lost |= line.contains("No conversation found with session ID");
            log.complained(line);
        };
        Ok(Self { connection, has_managed_servers: false })
    }

    /// Makes a request before the prompt. Each is answered before the next, so its name is its id.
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
            // It has failed to start, and says why as a turn's result.
            if let Some(cause) = message["errors"][0].as_str() {
                self.connection.setting.log().complained(cause);
            }
        }
    }

    pub async fn run_turn(mut self, prompt: &str, guards: &Guards) -> Result<()> {
        let (setting, mut stream) = (self.connection.setting, Stream::default());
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
                    stream.event(&event, &mut setting.log());
                    if kind == "result" {
                        // It exits once its background work is done, perhaps with another result.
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
            "hook_callback" => success(guards.run(request, self.connection.setting).await),
            _ => json!({ "subtype": "error", "error": "not supported" }),
        };
        response["request_id"] = event["request_id"].clone();
        self.connection.send(&json!({ "type": "control_response", "response": response }));
    }

    pub async fn close(self) {
        self.connection.close().await;
    }
}
