//! A client of the Agent Client Protocol, for any agent that speaks it.
//!
//! The messages are the official crate's types. The transport is the runner's own, which limits
//! line length and ends every process.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::time::Duration;

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1::{
    ContentBlock, EnvVariable, InitializeRequest, InitializeResponse, LoadSessionRequest,
    McpServer, McpServerStdio, NewSessionRequest, PermissionOptionKind, PromptRequest,
    PromptResponse, RequestPermissionOutcome, RequestPermissionRequest, RequestPermissionResponse,
    SelectedPermissionOutcome, SessionUpdate, SetSessionModeRequest, StopReason, ToolCallContent,
    ToolCallId, ToolCallStatus, ToolCallUpdate, ToolKind, Usage,
};
use crewline_protocol::ops::{FailureCause, PermissionRequest};
use crewline_protocol::{Code, Error, Result, limits};
use serde::Deserialize;
use serde_json::{Value, json};

use super::adapter::{Command, LaunchContext, TurnInput};
use super::approvals::{ApprovalHook, other_fields};
use super::connection::Connection;
use super::environment::BRIDGE_VARS;
use super::rpc::{Handler, Reply, Rpc, RpcError};
use super::turn_log::{TokenUsage, TurnLog, items, text};
use crate::client::blockers;

/// How long an agent may take to start. A program that speaks another protocol would wait for ever.
const START_TIMEOUT: Duration = Duration::from_secs(120);
/// The protocol's error code for a missing login.
const AUTHENTICATION_REQUIRED: i64 = -32000;
/// How many times a turn is continued after a denial has ended it.
const MAX_CONTINUATIONS: usize = 3;
const CONTINUATION: &str =
    "Crewline: that request was denied. Go on without it, and give your final message.\n";

/// The behavior that the protocol leaves unspecified, and that differs between agents.
pub struct Dialect {
    /// Text in a tool's error that means that a rule denied the call.
    pub denial_markers: &'static [&'static str],
    /// Substrings that mark a line of standard error as routine logging.
    pub log_markers: &'static [&'static str],
    /// A JSON pointer to the field of an update that holds the new session id, for an agent that
    /// can move a conversation to a new session.
    pub session_id_pointer: Option<&'static str>,
    /// How the agent's own notices start, if it sends them as the model's text.
    pub notice_prefixes: &'static [&'static str],
    /// Reads the usage of one model request from an update.
    pub usage_in: fn(&Value) -> Option<TokenUsage>,
}

impl Dialect {
    pub const STANDARD: Self = Self {
        denial_markers: &[],
        log_markers: &[],
        session_id_pointer: None,
        notice_prefixes: &[],
        usage_in: |_| None,
    };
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
        Self::greet(context.start(command)?, dialect).await
    }

    /// Agrees on the protocol's version with an agent that has been started.
    pub async fn greet(mut connection: Connection<'a>, dialect: &'static Dialect) -> Result<Self> {
        connection.log_markers = dialect.log_markers;
        let (session, pending_text, calls) = Default::default();
        let updates = Updates {
            dialect,
            session,
            is_prompting: false,
            pending_text,
            calls,
            is_allowed: Box::new(|_| false),
            was_refused: false,
        };
        let mut rpc = Rpc::new(connection, updates);
        let hello = rpc.call("initialize", InitializeRequest::new(ProtocolVersion::V1));
        let hello = match tokio::time::timeout(START_TIMEOUT, hello).await {
            Ok(hello) => hello?,
            Err(_) => {
                let what = format!(
                    "it did not answer over the Agent Client Protocol within {} s",
                    START_TIMEOUT.as_secs()
                );
                return Err(Error::new(
                    Code::ClientFailed,
                    rpc.connection.context.log().with_diagnostic(&what),
                ));
            }
        };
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

    /// Creates a session or loads the context's conversation, and returns the agent's response.
    pub async fn open_session(&mut self, servers: Vec<McpServer>) -> Result<Value> {
        let context = self.rpc.connection.context;
        let Some(id) = &context.conversation else {
            return self.new_session(&context.binding.cwd, servers).await;
        };
        if !self.can_load {
            return Err(context.lost("the agent cannot load an earlier session"));
        }
        match self.load_session(id, &context.binding.cwd, servers).await? {
            // The conversation is still there, and loads again once the login has been renewed.
            Err(error) if error.code == Some(AUTHENTICATION_REQUIRED) => Err(error.into()),
            loaded => loaded.map_err(|error| context.lost(&error.message)),
        }
    }

    pub fn on_approval(&mut self, hook: ApprovalHook) {
        self.rpc.connection.on_approval = hook;
    }

    /// Allows the requests for which `is_allowed` is true, without asking the owner.
    pub fn allow_unasked(
        &mut self,
        is_allowed: impl Fn(&PermissionRequest) -> bool + Send + 'static,
    ) {
        self.rpc.handler.is_allowed = Box::new(is_allowed);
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

    /// Sets one of the options that the agent has listed for the session.
    pub async fn set_option(&mut self, id: &str, value: &str) -> Result<()> {
        let request = json!({ "sessionId": self.session(), "configId": id, "value": value });
        self.rpc.call("session/set_config_option", request).await.map(drop)
    }

    /// Like [`Self::prompt`], for an agent that may end its turn when a request is denied.
    pub async fn prompt_past_denials(&mut self, prompt: &str) -> Result<PromptResponse> {
        let mut response = self.prompt(prompt).await?;
        for _ in 0..MAX_CONTINUATIONS {
            // The runner itself continues a turn whose owner gave a reason.
            let has_reasons = !self.rpc.connection.context.log().denial_reasons.is_empty();
            if !self.was_refused() || has_reasons || response.stop_reason != StopReason::EndTurn {
                break;
            }
            self.rpc.handler.was_refused = false;
            response = self.prompt(CONTINUATION).await?;
        }
        Ok(response)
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

    /// Whether the turn ended because a request was denied.
    pub fn was_refused(&self) -> bool {
        self.rpc.handler.was_refused
    }

    pub async fn close(self) {
        self.rpc.connection.close().await;
    }

    pub fn session(&self) -> String {
        self.rpc.handler.session.clone()
    }
}

/// Describes Crewline's MCP server, for a new or a loaded session.
pub fn server(program: &Path, args: &[&str], env: Vec<(&str, &str)>) -> Vec<McpServer> {
    let server = McpServerStdio::new("crewline", program)
        .args(args.iter().map(ToString::to_string).collect())
        .env(env.into_iter().map(|(name, value)| EnvVariable::new(name, value)).collect());
    vec![McpServer::Stdio(server)]
}

/// Describes the turn's own MCP server. The token is sent over the agent's standard input, so it
/// appears in no command line.
pub fn bridge(context: &LaunchContext, turn: &TurnInput) -> Vec<McpServer> {
    let passed = |name: &&'static str| Some((*name, context.vars.get(*name)?.as_str()));
    server(
        turn.bridge.as_ref(),
        context.bridge_args(),
        BRIDGE_VARS.iter().filter_map(passed).collect(),
    )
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
    is_allowed: Box<dyn Fn(&PermissionRequest) -> bool + Send>,
    /// Whether the last thing to happen was that a call failed after it had asked.
    was_refused: bool,
}

/// A tool call that has not ended. Its details can come in several updates.
#[derive(Default)]
struct Call {
    title: String,
    kind: Option<ToolKind>,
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
        (self.dialect.usage_in)(update).into_iter().for_each(|request| log.add_usage(request));
        match SessionUpdate::deserialize(update) {
            Ok(SessionUpdate::AgentMessageChunk(chunk)) => {
                let said = text_of(&chunk.content);
                if self.dialect.notice_prefixes.iter().any(|prefix| said.starts_with(prefix)) {
                    log.show(said);
                } else if !said.is_empty() && self.pending_text.len() <= limits::BODY_BYTES {
                    self.pending_text += said;
                    self.was_refused = false;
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
        let request = permission_request(&params["toolCall"], self.updated(&asked.tool_call));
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
        if (self.is_allowed)(&request) {
            return Some(Reply::Now(choose(PermissionOptionKind::AllowOnce)));
        }
        self.updated(&asked.tool_call).has_asked = true;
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
        // Kimi Code asks before it has sent the input as such, and gives it only as text.
        if call.input.is_null() && fields.status.unwrap_or_default() == ToolCallStatus::Pending {
            call.input = serde_json::from_str(content_of(update))
                .ok()
                .filter(Value::is_object)
                .unwrap_or_default();
        }
        call.kind = fields.kind.or(call.kind);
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
        let why = content_of(&update);
        let was_refused = call.has_asked && status == ToolCallStatus::Failed;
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
        self.was_refused = was_refused;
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

/// The text in an update, or else the message in its raw output.
fn content_of(update: &ToolCallUpdate) -> &str {
    let content = update.fields.content.iter().flatten().find_map(|content| match content {
        ToolCallContent::Content(it) => Some(text_of(&it.content)),
        _ => None,
    });
    content
        .or(update.fields.raw_output.as_ref().and_then(|it| it["message"].as_str()))
        .unwrap_or_default()
}

/// Describes the tool call that an agent asks about. `known` is what its updates have said so far.
fn permission_request(call: &Value, known: &Call) -> PermissionRequest {
    let (kind, input) = (json!(known.kind.unwrap_or_default()), &known.input);
    let (kind, title) = (text(&kind), call["title"].as_str().unwrap_or(&known.title));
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
