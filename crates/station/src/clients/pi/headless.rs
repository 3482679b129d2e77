//! Pi, over its own RPC mode, with an extension (`guard.mjs`) that asks before anything but reading
//! and editing in the agent's checkout.

use async_trait::async_trait;
use crewline_protocol::ops::{ApprovalStatus, ClientAccount, PermissionRequest};
use crewline_protocol::{Code, Error, Result};
use serde_json::{Value, json};

use super::settings::PiSettings;
use super::{blocker_in, transcript};
use crate::client::headless::Binding;
use crate::client::headless::adapter::{
    Adapter, Command, Driver, LaunchContext, TurnInput, endpoint_of,
};
use crate::client::headless::approvals::{Approvals, other_fields};
use crate::client::headless::archive::move_into;
use crate::client::headless::connection::Connection;
use crate::client::headless::environment::BRIDGE_VARS;
use crate::client::headless::turn_log::{TurnLog, items, text};
use crate::client::setup::turn_vars::passed_vars;
use crate::client::transcript::text_of;
use crate::home::folder;
use crate::sys::process::Vars;

pub const ADAPTER: Adapter = Adapter {
    always_writes: None,
    can_confine: false,
    runs_elsewhere: false,
    project_files: &[".pi"],
    approvals: Approvals::WithoutReasons,
    driver: &Pi,
};

const READ_ONLY_TOOLS: &str = "read,grep,find,ls,mcp__crewline__*";
/// What `guard.mjs` tells the model of a call that it has blocked.
const NOT_APPROVED: &str = "This call was not approved.";

struct Pi;

#[async_trait]
impl Driver for Pi {
    fn account_vars(&self, binding: &Binding, all: &Vars) -> Vec<String> {
        PiSettings::read(binding, all).map(|it| it.account_vars(binding, all)).unwrap_or_default()
    }

    async fn account(&self, context: &LaunchContext) -> Result<ClientAccount> {
        let (connection, state) = start(context, None).await?;
        connection.close().await;
        let model = &state["model"];
        Ok(ClientAccount {
            provider: model["provider"].as_str().map(str::to_owned),
            endpoint: endpoint_of(text(&model["baseUrl"])),
            login: None,
            model: model["id"].as_str().map(str::to_owned),
        })
    }

    async fn run_turn(&self, context: &LaunchContext, turn: &TurnInput) -> Result<()> {
        let (mut connection, state) = start(context, Some(turn)).await?;
        call(&mut connection, json!({ "type": "prompt", "message": turn.prompt })).await?;
        let (mut error, mut has_asked) = (None, false);
        loop {
            let event = connection.next().await?;
            match text(&event["type"]) {
                "agent_settled" if event["aborted"] == true => {
                    return Err(Error::new(Code::ClientFailed, "Pi aborted the turn"));
                }
                "agent_settled" => break,
                "extension_ui_request" => has_asked = answer_dialog(&mut connection, &event).await,
                "message_end" if event["message"]["role"] == "assistant" => {
                    // Pi saves a session only once it has a response.
                    context.log().conversation = state["sessionId"].as_str().map(str::to_owned);
                    error = record_message(&event["message"], &mut context.log());
                }
                "tool_execution_start" => {
                    context.log().called(text(&event["toolName"]), &event["args"])
                }
                // Its decision has been logged.
                "tool_execution_end" if has_asked => has_asked = false,
                "tool_execution_end" => record_result(&event, &mut context.log()),
                _ => {}
            }
        }
        context.log().has_succeeded = error.is_none();
        connection.close().await;
        let Some(error) = error else { return Ok(()) };
        context.log().blocker = blocker_in(&error);
        Err(Error::new(Code::ClientFailed, error))
    }

    async fn window(&self, context: &LaunchContext) -> Result<Command> {
        command(context, &PiSettings::read(&context.binding, &context.vars)?, None, true)
    }

    async fn check(&self, context: &LaunchContext, _: &TurnInput) -> Result<()> {
        start(context, None).await?.0.close().await;
        Ok(())
    }
}

/// Starts Pi, and returns its state. Without a turn, it opens no session.
async fn start<'a>(
    context: &'a LaunchContext,
    turn: Option<&TurnInput>,
) -> Result<(Connection<'a>, Value)> {
    let settings = PiSettings::read(&context.binding, &context.vars)?;
    let mut command = command(context, &settings, turn, turn.is_some())?;
    command.vars.extend(turn.map(|_| passed_vars(&context.vars)).unwrap_or_default());
    let mut connection = context.start(command.args(["--mode", "rpc"]))?;
    let state = call(&mut connection, json!({ "type": "get_state" })).await?;
    Ok((connection, state))
}

fn command(
    context: &LaunchContext,
    settings: &PiSettings,
    turn: Option<&TurnInput>,
    has_session: bool,
) -> Result<Command> {
    let top = folder::resolved(&context.project());
    context.ensure_home_hidden(&top)?;
    let home = context.hidden_home();
    let mut rules = json!({
        "top": top,
        "writes": context.writes(),
        "hidden": home.folders(),
        "own": home.own,
        "secrets": context.account_secrets(&Pi),
    });
    if let Some(turn) = turn {
        rules["bridge"] =
            json!({ "command": turn.bridge, "args": context.bridge_args(), "vars": BRIDGE_VARS });
    }
    let mut command =
        Command::of(["--extension", &context.file("guard.js", include_str!("guard.mjs"))?]);
    command.var("CREWLINE_GUARD", rules.to_string());
    if !context.writes() {
        // A project's extensions and servers would run code. Its choice of model is passed below.
        command.args(["--no-approve", "--tools", READ_ONLY_TOOLS]);
    } else {
        // Pi would decide by the worktree's path, and not by that of the user's checkout.
        command.args([if settings.is_trusted { "--approve" } else { "--no-approve" }]);
    }
    // The model is named, since Pi would otherwise fall back to any provider that it has a key for.
    match (&context.binding.model, settings.chosen()) {
        (Some(model), _) => command.args(["--model", model]),
        (None, Some((provider, model))) => command.args(["--provider", provider, "--model", model]),
        (None, None) => &mut command,
    };
    // `pi --continue` opens the latest session in the project's own folder, with the user's rights.
    let sessions = settings.dir.join("sessions/crewline");
    match &context.conversation {
        _ if !has_session => command.args(["--no-session"]),
        None => command.args(["--session-dir", &sessions.to_string_lossy()]),
        Some(id) => {
            let file = transcript::find(&settings.dir, id)
                .ok_or_else(|| context.lost("Pi does not have it"))?;
            move_into(&file, &sessions)?;
            command.args([
                "--session",
                &sessions.join(file.file_name().unwrap_or_default()).to_string_lossy(),
            ])
        }
    };
    Ok(command)
}

async fn call(connection: &mut Connection<'_>, request: Value) -> Result<Value> {
    connection.send(&request);
    loop {
        let mut message = connection.next().await?;
        match text(&message["type"]) {
            "response" if message["success"] == true => return Ok(message["data"].take()),
            "response" => return Err(Error::new(Code::ClientFailed, text(&message["error"]))),
            "extension_ui_request" => drop(answer_dialog(connection, &message).await),
            _ => {}
        }
    }
}

/// Passes a question from the guard or one of the user's own extensions to the owner, and cancels any
/// other dialog. Returns whether it asked.
async fn answer_dialog(connection: &mut Connection<'_>, dialog: &Value) -> bool {
    let mut response = json!({ "type": "extension_ui_response", "id": dialog["id"] });
    match text(&dialog["method"]) {
        "confirm" => {
            let decision = connection.ask(permission_request(dialog), |_| false).await;
            response["confirmed"] = (decision.status == ApprovalStatus::Approved).into();
        }
        "select" | "input" | "editor" => response["cancelled"] = true.into(),
        _ => return false,
    }
    connection.send(&response);
    dialog["method"] == "confirm"
}

fn permission_request(dialog: &Value) -> PermissionRequest {
    let (title, message) = (text(&dialog["title"]), text(&dialog["message"]));
    let call = serde_json::from_str(message).ok().filter(|_| title == "crewline");
    let call = call.unwrap_or(json!({ "tool": "extension", "input": { title: message } }));
    let command = call["input"]["command"].as_str().filter(|_| call["tool"] == "bash");
    PermissionRequest {
        tool: if command.is_some() { "shell" } else { text(&call["tool"]) }.to_owned(),
        command: command.map(str::to_owned),
        paths: items(&call["paths"]).iter().map(|path| text(path).to_owned()).collect(),
        details: other_fields(
            &call["input"],
            if command.is_some() { &["command", "timeout"] } else { &[] },
        ),
        reason: None,
    }
}

/// Logs a response from the model, and returns its error. Pi may still repeat a failed request.
fn record_message(message: &Value, log: &mut TurnLog) -> Option<String> {
    log.said(&text_of(&message["content"]));
    transcript::usage(message).into_iter().for_each(|request| log.add_usage(request.into()));
    message["errorMessage"].as_str().map(str::to_owned)
}

fn record_result(event: &Value, log: &mut TurnLog) {
    let (tool, output) = (text(&event["toolName"]), text_of(&event["result"]["content"]));
    if event["isError"] != true {
        log.tool_worked();
    } else if output == NOT_APPROVED || output.starts_with(&format!("Tool {tool} not found")) {
        log.denied(tool);
    } else {
        log.tool_failed(&output);
    }
}
