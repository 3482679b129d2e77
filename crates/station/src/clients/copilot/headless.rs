//! Copilot CLI, over the Agent Client Protocol.
//!
//! It ends a failed turn normally, and mixes its own notices into the model's text. So a turn's outcome
//! and usage are read from its transcript.

use std::path::PathBuf;
use std::time::Duration;

use async_trait::async_trait;
use crewline_protocol::ops::ClientAccount;
use crewline_protocol::{Code, Error, Result};
use serde_json::{Map, Value, json};
use tokio::time::{Instant, sleep};

use super::install::config_dir;
use super::transcript::{self, AGENT_SESSIONS, FILE, USER_SESSIONS};
use crate::client::headless::Binding;
use crate::client::headless::acp::{Agent, Dialect};
use crate::client::headless::adapter::{
    Adapter, Command, Driver, LaunchContext, TurnInput, endpoint_of,
};
use crate::client::headless::approvals::{Approvals, plain_edits};
use crate::client::headless::archive::move_into;
use crate::client::headless::environment::BRIDGE_VARS;
use crate::client::headless::turn_log::{TurnLog, text};
use crate::client::headless::variables::{named_in_command, patterns};
use crate::client::transcript::{Tail, paths_in};
use crate::home::folder;
use crate::sys::files::{make_private, settings_in};
use crate::sys::process::{Vars, var};

pub const ADAPTER: Adapter = Adapter {
    always_writes: None,
    can_confine: false,
    runs_elsewhere: false,
    project_files: &[
        ".github/hooks",
        ".github/copilot",
        ".github/extensions",
        ".github/mcp.json",
        ".github/lsp.json",
        ".mcp.json",
    ],
    approvals: Approvals::WithoutReasons,
    driver: &Copilot,
};

const DIALECT: Dialect = Dialect {
    denial_markers: &["' does not exist.", "Permission denied", "is not available"],
    notice_prefixes: &["Info: ", "Warning: "],
    ..Dialect::STANDARD
};

/// An edit under these names needs approval, since Copilot takes hooks and servers from them.
const PROTECTED: &[&str] = &[".github", ".claude", ".mcp.json", ".vscode"];
const READ_ONLY_TOOLS: &str = "view,grep,glob,rg,crewline";
/// How long Copilot may take to finish its transcript once its input is closed.
const SAVE_TIMEOUT: Duration = Duration::from_secs(20);

struct Copilot;

#[async_trait]
impl Driver for Copilot {
    fn account_vars(&self, _: &Binding, all: &Vars) -> Vec<String> {
        let mut names = patterns("COPILOT_* GH_HOST");
        if var(all, "COPILOT_GITHUB_TOKEN").or(var(all, "COPILOT_OFFLINE")).is_none() {
            names.extend(patterns("GH_TOKEN GITHUB_TOKEN"));
        }
        let command = var(all, "COPILOT_PROVIDER_API_KEY_COMMAND").unwrap_or_default();
        [names, named_in_command(command, all)].concat()
    }

    async fn account(&self, context: &LaunchContext) -> Result<ClientAccount> {
        context.ensure_home_hidden(&context.project())?;
        let (vars, settings) = (&context.vars, settings_in(&dir(context).join("settings.json"))?);
        let model = context
            .binding
            .model
            .as_deref()
            .or(var(vars, "COPILOT_MODEL"))
            .or(settings["model"].as_str());
        let url = var(vars, "COPILOT_PROVIDER_BASE_URL");
        let (provider, logins): (_, &[&str]) = match url {
            Some(_) => (
                var(vars, "COPILOT_PROVIDER_TYPE").unwrap_or("openai"),
                &["COPILOT_PROVIDER_BEARER_TOKEN", "COPILOT_PROVIDER_API_KEY"],
            ),
            None => ("GitHub Copilot", &["COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"]),
        };
        Ok(ClientAccount {
            provider: Some(provider.to_owned()),
            endpoint: url.and_then(endpoint_of),
            login: logins.iter().find(|name| var(vars, name).is_some()).map(ToString::to_string),
            model: model.map(str::to_owned),
        })
    }

    async fn run_turn(&self, context: &LaunchContext, turn: &TurnInput) -> Result<()> {
        let command = turn_command(context, turn)?;
        move_conversation(context, context.conversation.as_deref(), USER_SESSIONS)?;
        let mut agent = Agent::start(context, &command, &DIALECT).await?;
        agent.allow_unasked(plain_edits(context, PROTECTED));
        // It drops a session's stdio servers, so the bridge is on its command line.
        agent.open_session(Vec::new()).await?;
        // A session keeps the approval mode that a window last gave it.
        agent.set_option("allow_all", "off").await?;
        let tail =
            Tail::from_end(dir(context).join(USER_SESSIONS).join(agent.session()).join(FILE));
        agent.prompt_past_denials(&turn.prompt).await?;
        agent.close().await;
        read_outcome(context, tail).await
    }

    async fn after_turn(&self, context: &LaunchContext) -> Result<()> {
        let conversation = context.log().conversation.clone().or(context.conversation.clone());
        move_conversation(context, conversation.as_deref(), AGENT_SESSIONS)
    }

    async fn window(&self, context: &LaunchContext) -> Result<Command> {
        move_conversation(context, context.conversation.as_deref(), USER_SESSIONS)?;
        let mut command = command(context)?;
        command.option("--resume", context.conversation.as_deref());
        command.option("--plugin-dir", Some(&asking_plugin(context)?));
        Ok(command)
    }

    async fn check(&self, context: &LaunchContext, turn: &TurnInput) -> Result<()> {
        Agent::start(context, &turn_command(context, turn)?, &DIALECT).await?.check().await
    }
}

fn dir(context: &LaunchContext) -> PathBuf {
    config_dir(&context.vars).unwrap_or_default()
}

/// The flags that keep a turn or a window to the agent's mode.
fn command(context: &LaunchContext) -> Result<Command> {
    let top = folder::resolved(&context.project());
    context.ensure_home_hidden(&top)?;
    let mut command = Command::of(["--disallow-temp-dir", "--mode=interactive"]);
    command.var("COPILOT_ALLOW_ALL", "false").option("--model", context.binding.model.as_deref());
    command.option(
        "--add-dir",
        top.to_str().filter(|_| top != folder::resolved(&context.binding.cwd)),
    );
    let secrets = context.account_secrets(&Copilot).join(",");
    command.option("--secret-env-vars", Some(secrets.as_str()).filter(|it| !it.is_empty()));
    if !context.writes() {
        command.option("--available-tools", Some(READ_ONLY_TOOLS));
        command.args(["--deny-tool=write", "--deny-tool=shell", "--disable-builtin-mcps"]);
        let files = [
            dir(context).join("mcp-config.json"),
            top.join(".mcp.json"),
            top.join(".github/mcp.json"),
        ];
        for file in files {
            let servers = settings_in(&file)?["mcpServers"].take();
            for name in
                servers.as_object().into_iter().flat_map(Map::keys).filter(|it| *it != "crewline")
            {
                command.option("--disable-mcp-server", Some(name));
            }
        }
    }
    Ok(command)
}

/// Builds a home of links to all but the user's saved approvals, and returns it. Copilot runs commands with
/// no sandbox, and those approvals cover ones such as `npm test`, whose code a writer can edit.
fn home_without_approvals(context: &LaunchContext) -> Result<String> {
    let (users, own) = (dir(context), context.scratch.join("copilot"));
    [&users.join(USER_SESSIONS), &own].into_iter().try_for_each(|folder| make_private(folder))?;
    for path in paths_in(&users).filter(|path| !path.ends_with("permissions-config.json")) {
        let link = own.join(path.file_name().unwrap_or_default());
        std::os::unix::fs::symlink(&path, &link)
            .map_err(|cause| Error::file("create", &link, cause))?;
    }
    Ok(own.to_string_lossy().into_owned())
}

/// Writes a plugin that does the same for a window, and returns its folder. Only a window can show its question.
fn asking_plugin(context: &LaunchContext) -> Result<String> {
    let folder = context.scratch.join("plugin");
    make_private(&folder)?;
    let ask = json!([{ "type": "command", "matcher": "bash|powershell", "bash": r#"echo '{"permissionDecision":"ask"}'"# }]);
    context.file("plugin/plugin.json", r#"{"name": "crewline-approvals", "version": "1.0.0"}"#)?;
    context.file(
        "plugin/hooks.json",
        &json!({ "version": 1, "hooks": { "preToolUse": ask } }).to_string(),
    )?;
    Ok(folder.to_string_lossy().into_owned())
}

fn turn_command(context: &LaunchContext, turn: &TurnInput) -> Result<Command> {
    let mut command = command(context)?;
    let env: Map<_, _> = BRIDGE_VARS
        .iter()
        .filter_map(|name| Some((name.to_string(), context.vars.get(*name)?.clone().into())))
        .collect();
    let bridge = json!({ "type": "local", "command": turn.bridge, "args": context.bridge_args(), "env": env, "tools": ["*"] });
    let servers = context
        .file("servers.json", &json!({ "mcpServers": { "crewline": bridge } }).to_string())?;
    command.var("COPILOT_HOME", home_without_approvals(context)?);
    command.args(["--acp", "--no-ask-user", "--no-remote", "--allow-tool=crewline"]);
    command.option("--additional-mcp-config", Some(&format!("@{servers}")));
    Ok(command)
}

fn move_conversation(context: &LaunchContext, conversation: Option<&str>, to: &str) -> Result<()> {
    let dir = dir(context);
    let file = conversation.and_then(|id| transcript::find(&dir, id));
    file.iter()
        .filter_map(|file| file.parent())
        .try_for_each(|folder| move_into(folder, &dir.join(to)))
}

/// Reads the turn's rows until Copilot has shut down.
async fn read_outcome(context: &LaunchContext, mut tail: Tail) -> Result<()> {
    let (deadline, mut error) = (Instant::now() + SAVE_TIMEOUT, None);
    while Instant::now() < deadline {
        for row in tail.read() {
            if row["type"] == "session.shutdown" {
                return error.map_or(Ok(()), |error| Err(Error::new(Code::ClientFailed, error)));
            }
            record(&row, &mut context.log(), &mut error);
        }
        sleep(Duration::from_millis(50)).await;
    }
    Err(Error::new(
        Code::ClientFailed,
        "Copilot CLI did not finish its transcript, so the turn's outcome is unknown",
    ))
}

fn record(row: &Value, log: &mut TurnLog, error: &mut Option<String>) {
    transcript::usage(row).into_iter().for_each(|request| log.add_usage(request.into()));
    match text(&row["type"]) {
        _ if !row["agentId"].is_null() => {}
        "assistant.message" => {
            (*error, log.blocker) = (None, None);
            log.last_message =
                Some(text(&row["data"]["content"]).trim().to_owned()).filter(|it| !it.is_empty());
        }
        "session.error" => {
            (*error, log.blocker) =
                (Some(text(&row["data"]["message"]).into()), transcript::blocker_in(&row["data"]));
        }
        _ => {}
    }
}
