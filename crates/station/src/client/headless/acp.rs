//! A client of the Agent Client Protocol, for any agent that speaks it.
//!
//! The messages are the official crate's types. The transport is the runner's own, which limits
//! line length and ends every process.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1::{
    ContentBlock, EnvVariable, InitializeRequest, InitializeResponse, LoadSessionRequest,
    McpServer, McpServerStdio, NewSessionRequest, PermissionOptionKind, PromptRequest,
    PromptResponse, RequestPermissionOutcome, RequestPermissionRequest, RequestPermissionResponse,
    SelectedPermissionOutcome, SessionUpdate, SetSessionModeRequest, StopReason, ToolCallContent,
    ToolCallId, ToolCallStatus, ToolCallUpdate, Usage,
};
use crewline_protocol::ops::{FailureCause, PermissionRequest};
use crewline_protocol::{Code, Error, Result, limits};
use serde::Deserialize;
use serde_json::{Value, json};

use super::adapter::{Command, LaunchContext, TurnInput};
use super::approvals::{ApprovalHook, other_fields};
use super::environment::BRIDGE_VARS;
use super::rpc::{Handler, Reply, Rpc, RpcError};
use super::turn_log::{TokenUsage, TurnLog, items, text};
use crate::client::blockers;

/// The behavior that the protocol leaves unspecified, and that differs between agents.
pub struct Dialect {
    /// Text in a tool's error that means that a rule denied the call.
    pub denial_markers: &'static [&'static str],
    /// Substrings that mark a line of standard error as routine logging.
    pub log_markers: &'static [&'static str],
    /// A JSON pointer to the field of an update that holds the new session id, for an agent that
    /// can move a conversation to a new session.
    pub session_id_pointer: Option<&'static str>,
}

pub struct Agent<'a> {
    rpc: Rpc<'a, Updates>,
    /// Whether the agent can load an earlier session.
    can_load: bool,
}

impl<'a> Agent<'a> {
    /// Starts the agent, and agrees on the protocol's version.
    pub async fn start(
        context: &'a LaunchContext,
        command: &Command,
        dialect: &'static Dialect,
    ) -> Result<Self> {
        let mut connection = context.start(command)?;
        connection.log_markers = dialect.log_markers;
        let (session, pending_text, calls) = Default::default();
        let updates = Updates {
            dialect,
            session,
            is_prompting: false,
            pending_text,
            calls,
            is_allowed: |_| false,
        };
        let mut rpc = Rpc::new(connection, updates);
        let hello = rpc.call("initialize", InitializeRequest::new(ProtocolVersion::V1)).await?;
        let hello: InitializeResponse = parse("initialize", &hello)?;
        Ok(Self { rpc, can_load: hello.agent_capabilities.load_session })
    }

    /// For `doctor`: checks that the agent could resume a conversation, and closes it.
    pub async fn check(self) -> Result<()> {
        let can_load = self.can_load;
        self.close().await;
        let cause = "it cannot load an earlier session over the Agent Client Protocol";
        can_load.then_some(()).ok_or_else(|| Error::new(Code::ClientFailed, cause))
    }

    /// Creates a session, and returns the agent's whole response.
    pub async fn new_session(&mut self, cwd: &Path, servers: Vec<McpServer>) -> Result<Value> {
        let request = NewSessionRequest::new(cwd).mcp_servers(servers);
        let opened = self.rpc.call("session/new", request).await?;
        text(&opened["sessionId"]).clone_into(&mut self.rpc.handler.session);
        Ok(opened)
    }

    /// Loads a session. Returns the raw response, because agents report a missing session in
    /// different ways.
    pub async fn load_session(
        &mut self,
        id: &str,
        cwd: &Path,
        servers: Vec<McpServer>,
    ) -> Result<Result<Value, RpcError>> {
        id.clone_into(&mut self.rpc.handler.session);
        let request = LoadSessionRequest::new(id.to_owned(), cwd).mcp_servers(servers);
        self.rpc.try_call("session/load", request).await
    }

    pub fn on_approval(&mut self, hook: ApprovalHook) {
        self.rpc.connection.on_approval = hook;
    }

    /// Allows the requests for which `is_allowed` is true, without asking the owner.
    pub fn allow_unasked(&mut self, is_allowed: fn(&PermissionRequest) -> bool) {
        self.rpc.handler.is_allowed = is_allowed;
    }

    pub async fn set_mode(&mut self, mode: &str) -> Result<()> {
        let request = SetSessionModeRequest::new(self.session(), mode.to_owned());
        self.rpc.call("session/set_mode", request).await.map(drop)
    }

    /// Sets the session's model. The method is not in the stable protocol, but every supported
    /// agent has it.
    pub async fn set_model(&mut self, model: &str) -> Result<()> {
        let request = json!({ "sessionId": self.session(), "modelId": model });
        self.rpc.call("session/set_model", request).await.map(drop)
    }

    /// Runs the turn, and records in the log its final message and whether it ended normally.
    pub async fn prompt(&mut self, prompt: &str) -> Result<PromptResponse> {
        let request = PromptRequest::new(self.session(), vec![prompt.to_owned().into()]);
        self.rpc.handler.is_prompting = true;
        let answer = self.rpc.try_call("session/prompt", request).await?;
        let (updates, mut log) = (&mut self.rpc.handler, self.rpc.connection.context.log());
        log.conversation = Some(updates.session.clone());
        updates.end_message(&mut log);
        let answer = answer.map_err(|RpcError { code, message, .. }| {
            // Gemini CLI gives its provider's status as the code, once its own retries have failed.
            log.blocker = match code {
                Some(429) => Some(blockers::usage_limit(None)),
                code => blockers::in_response(code, &message),
            };
            Error::new(Code::ClientFailed, message)
        })?;
        let response: PromptResponse = parse("session/prompt", &answer)?;
        log.has_succeeded = response.stop_reason == StopReason::EndTurn;
        if !log.has_succeeded {
            // Gemini CLI stops with this reason instead of sending a request that exceeds its
            // context.
            if response.stop_reason == StopReason::MaxTokens && log.last_message.is_none() {
                log.blocker = Some(FailureCause::ContextFull.into());
            }
            let cause =
                log.with_diagnostic(&format!("it stopped ({})", text(&answer["stopReason"])));
            log.failed(&cause);
        }
        Ok(response)
    }

    pub async fn close(self) {
        self.rpc.connection.close().await;
    }

    fn session(&self) -> String {
        self.rpc.handler.session.clone()
    }
}

/// Describes the turn's own MCP server. The token is sent over the agent's standard input, so it
/// appears in no command line.
pub fn bridge(context: &LaunchContext, turn: &TurnInput) -> Vec<McpServer> {
    let passed = |name: &&str| Some(EnvVariable::new(*name, context.vars.get(*name)?));
    let server = McpServerStdio::new("crewline", &turn.bridge)
        .args(context.bridge_args().iter().map(ToString::to_string).collect())
        .env(BRIDGE_VARS.iter().filter_map(passed).collect());
    vec![McpServer::Stdio(server)]
}

/// Converts a whole turn's token usage, for an agent whose input count includes cached tokens.
pub fn count(usage: &Usage, model: Option<String>) -> TokenUsage {
    let tokens = |count: u64| count.try_into().ok();
    TokenUsage {
        model,
        input: tokens(usage.input_tokens),
        output: tokens(usage.output_tokens),
        cached: usage.cached_read_tokens.and_then(tokens),
        ..TokenUsage::default()
    }
}

fn parse<'de, T: Deserialize<'de>>(method: &str, answer: &'de Value) -> Result<T> {
    T::deserialize(answer).map_err(|cause| {
        Error::new(Code::ClientFailed, format!("its answer to {method} is not valid: {cause}"))
    })
}

/// Turns an agent's updates into the turn's log.
struct Updates {
    dialect: &'static Dialect,
    session: String,
    /// Whether the prompt has been sent. Earlier updates only replay the session's history.
    is_prompting: bool,
    /// What the model has said since its last tool call.
    pending_text: String,
    calls: HashMap<ToolCallId, Call>,
    /// Whether a request needs no approval.
    is_allowed: fn(&PermissionRequest) -> bool,
}

/// A tool call that has not ended. Its details can come in several updates.
#[derive(Default)]
struct Call {
    title: String,
    input: Value,
    is_logged: bool,
    has_asked: bool,
}

impl Handler for Updates {
    fn notification(&mut self, method: &str, params: &Value, log: &mut TurnLog) {
        if method != "session/update" || !self.is_prompting {
            return;
        }
        let update = &params["update"];
        if let Some(moved) =
            self.dialect.session_id_pointer.and_then(|at| update.pointer(at)?.as_str())
        {
            moved.clone_into(&mut self.session);
        }
        match SessionUpdate::deserialize(update) {
            Ok(SessionUpdate::AgentMessageChunk(chunk)) => {
                if self.pending_text.len() <= limits::BODY_BYTES {
                    self.pending_text += text_of(&chunk.content);
                }
            }
            Ok(SessionUpdate::ToolCall(call)) => self.tool_call(call.into(), log),
            Ok(SessionUpdate::ToolCallUpdate(update)) => self.tool_call(update, log),
            _ => return,
        }
        log.conversation = Some(self.session.clone());
    }

    fn request(&mut self, method: &str, params: &Value, _: &mut TurnLog) -> Option<Reply> {
        let params = Some(params).filter(|_| method == "session/request_permission")?;
        let asked = RequestPermissionRequest::deserialize(params).ok()?;
        let (is_allowed, call) = (self.is_allowed, self.updated(&asked.tool_call));
        let request = permission_request(&params["toolCall"], &call.input);
        // Without the option, the answer is `cancelled`, which ends the whole turn in some agents.
        let choose = |kind| {
            let option = asked.options.iter().find(|it| it.kind == kind);
            json!(RequestPermissionResponse::new(option.map_or(
                RequestPermissionOutcome::Cancelled,
                |it| {
                    RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(
                        it.option_id.clone(),
                    ))
                }
            )))
        };
        if is_allowed(&request) {
            return Some(Reply::Now(choose(PermissionOptionKind::AllowOnce)));
        }
        call.has_asked = true;
        Some(Reply::Ask {
            request,
            if_approved: choose(PermissionOptionKind::AllowOnce),
            otherwise: choose(PermissionOptionKind::RejectOnce),
        })
    }
}

impl Updates {
    fn end_message(&mut self, log: &mut TurnLog) {
        log.said(std::mem::take(&mut self.pending_text).trim());
    }

    fn updated(&mut self, update: &ToolCallUpdate) -> &mut Call {
        let (call, fields) =
            (self.calls.entry(update.tool_call_id.clone()).or_default(), &update.fields);
        if call.title.is_empty() {
            call.title = fields.title.clone().unwrap_or_default();
        }
        if let Some(input) = fields.raw_input.as_ref().filter(|it| **it != json!({})) {
            call.input = input.clone();
        }
        call
    }

    fn tool_call(&mut self, update: ToolCallUpdate, log: &mut TurnLog) {
        self.end_message(log);
        let (dialect, status) = (self.dialect, update.fields.status.unwrap_or_default());
        let call = self.updated(&update);
        log.last_message = None;
        if status != ToolCallStatus::Pending && !std::mem::replace(&mut call.is_logged, true) {
            log.show(&format!("→ {}", call.describe()));
        }
        let why = update.fields.content.iter().flatten().find_map(|content| match content {
            ToolCallContent::Content(it) => Some(text_of(&it.content)),
            _ => None,
        });
        let why = why.unwrap_or_default();
        match status {
            ToolCallStatus::Completed if !call.has_asked => log.tool_worked(),
            // Its decision has been logged.
            ToolCallStatus::Completed | ToolCallStatus::Failed if call.has_asked => {}
            ToolCallStatus::Failed
                if dialect.denial_markers.iter().any(|sign| why.contains(sign)) =>
            {
                log.denied(&if call.title.is_empty() { why.to_owned() } else { call.describe() });
            }
            ToolCallStatus::Failed => log.tool_failed(why),
            _ => return,
        }
        self.calls.remove(&update.tool_call_id);
    }
}

impl Call {
    fn describe(&self) -> String {
        const MAX_CHARS: usize = 300;
        let input = if self.input.is_null() { String::new() } else { self.input.to_string() };
        crewline_protocol::first_words(&format!("{} {input}", self.title), MAX_CHARS)
    }
}

/// Describes the tool call that an agent asks about. `input` is the call's input, if it has sent one.
fn permission_request(call: &Value, input: &Value) -> PermissionRequest {
    let (kind, title) = (text(&call["kind"]), text(&call["title"]));
    // Gemini CLI gives a command only as the title.
    let command = input["command"].as_str().or((kind == "execute").then_some(title));
    let mut details = Vec::from_iter(command.is_none().then(|| title.to_owned()));
    details.extend(other_fields(input, &["command", "description", "timeout"]));
    let diffs = Vec::from_iter(items(&call["content"]).iter().filter(|it| it["type"] == "diff"));
    details.extend(diffs.iter().filter_map(|diff| other_fields(diff, &["type", "_meta"])));
    let paths =
        items(&call["locations"]).iter().chain(diffs).map(|it| text(&it["path"]).to_owned());
    PermissionRequest {
        tool: if command.is_some() { "shell" } else { kind }.to_owned(),
        command: command.map(str::to_owned),
        paths: BTreeSet::from_iter(paths).into_iter().collect(),
        details: (!details.is_empty()).then(|| details.join("\n")),
        reason: input["description"].as_str().map(str::to_owned),
    }
}

fn text_of(content: &ContentBlock) -> &str {
    match content {
        ContentBlock::Text(content) => &content.text,
        _ => "",
    }
}
