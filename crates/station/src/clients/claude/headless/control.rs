//! The control requests that go both ways beside Claude Code's stream-json events.

use crewline_protocol::ops::{ApprovalStatus, PermissionRequest};
use crewline_protocol::{Code, Error, Result};
use serde_json::{Value, json};

use super::guards::Guards;
use super::stream::ClaudeStream;
use crate::client::headless::adapter::{Command, LaunchContext};
use crate::client::headless::approvals::other_fields;
use crate::client::headless::connection::Connection;
use crate::client::headless::turn_log::text;

const NOT_APPROVED: &str = "This needs your owner's approval, and did not get it. Go on without it, \
    and say in your answer what is left to do.";
/// The request by which Claude Code's sandbox asks whether a command may reach a host.
const NETWORK_TOOL: &str = "SandboxNetworkAccess";
/// The fields in which a tool's input gives a path.
pub const PATH_FIELDS: [&str; 3] = ["file_path", "notebook_path", "path"];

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
                "control_request" => self.answer(&event, guards, &mut stream).await,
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

    async fn answer(&mut self, event: &Value, guards: &Guards, stream: &mut ClaudeStream) {
        let request = &event["request"];
        let success = |response| json!({ "subtype": "success", "response": response });
        let mut response = match text(&request["subtype"]) {
            "can_use_tool" => {
                stream.asked.insert(text(&request["tool_use_id"]).into());
                success(self.decide(request, &event["request_id"]).await)
            }
            "hook_callback" => success(guards.run(request, self.connection.context).await),
            _ => json!({ "subtype": "error", "error": "not supported" }),
        };
        response["request_id"] = event["request_id"].clone();
        self.connection.send(&json!({ "type": "control_response", "response": response }));
    }

    async fn decide(&mut self, asked: &Value, id: &Value) -> Value {
        let allow = json!({ "behavior": "allow" });
        if asked["tool_name"] == NETWORK_TOOL
            && self.connection.context.commands.has_network
            && !crate::sandbox::is_this_machine(text(&asked["input"]["host"])).await
        {
            return allow;
        }
        let withdraws =
            |it: &Value| it["type"] == "control_cancel_request" && it["request_id"] == *id;
        let decision = self.connection.ask(permission_request(asked), withdraws).await;
        let message = match decision.status {
            ApprovalStatus::Approved => return allow,
            ApprovalStatus::Denied => {
                format!("Your owner denied this. {}", decision.reason.unwrap_or_default())
            }
            _ => NOT_APPROVED.into(),
        };
        json!({ "behavior": "deny", "message": message.trim_end() })
    }

    pub async fn close(self) {
        self.connection.close().await;
    }
}

/// Describes a `can_use_tool` request.
fn permission_request(asked: &Value) -> PermissionRequest {
    let (input, as_text) = (&asked["input"], |value: &Value| value.as_str().map(str::to_owned));
    PermissionRequest {
        tool: text(&asked["tool_name"]).into(),
        command: as_text(&input["command"]),
        paths: PATH_FIELDS.iter().filter_map(|field| as_text(&input[field])).collect(),
        details: other_fields(
            input,
            &[&PATH_FIELDS[..], &["command", "description", "timeout"]].concat(),
        ),
        reason: as_text(&input["description"]),
    }
}
