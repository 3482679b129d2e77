//! Claude Code as `claude --print`, over stream-json in both directions.
//!
//! Claude Code loads the user's settings itself. Before sending the prompt, Crewline asks what it
//! has loaded, and adds rules wherever a headless run would differ from a window.

mod account;
mod confined;
mod control;
mod guards;
mod home_hook;
mod policy;
mod rules;
mod sandbox;
mod settings;
mod stream;

use std::path::Path;

use async_trait::async_trait;
use crewline_protocol::ops::ClientAccount;
use crewline_protocol::{Code, Error, Result, first_words};
use serde_json::{Value, json};

use self::control::Control;
use self::guards::Guards;
use self::settings::ClaudeFiles;
use crate::client::checks::Check;
use crate::client::headless::Binding;
use crate::client::headless::adapter::{Adapter, Command, Driver, LaunchContext, TurnInput, merge};
use crate::client::headless::approvals::Approvals;
use crate::sys::process::Vars;

pub const ADAPTER: Adapter = Adapter {
    always_writes: None,
    can_confine: true,
    runs_elsewhere: false,
    project_files: &settings::PROJECT_FILES,
    approvals: Approvals::WithReasons,
    driver: &Claude,
};

const READING_TOOLS: &str = "Read,Grep,Glob";

struct Claude;

/// A running client that has loaded its settings and received Crewline's additions.
struct Prepared<'a> {
    control: Control<'a>,
    /// The settings of all sources together.
    effective: Value,
    /// The user's rules against reading, in a form that holds in any settings file.
    denied: Vec<String>,
    guards: Guards,
    account: ClientAccount,
}

#[async_trait]
impl Driver for Claude {
    fn account_vars(&self, binding: &Binding, all: &Vars) -> Vec<String> {
        account::vars(&ClaudeFiles::find(binding, all), all)
    }

    async fn account(&self, context: &LaunchContext) -> Result<ClientAccount> {
        let Prepared { control, account, .. } = prepare(context, None).await?;
        control.close().await;
        Ok(account)
    }

    async fn run_turn(&self, context: &LaunchContext, turn: &TurnInput) -> Result<()> {
        if !context.is_confined {
            let Prepared { control, guards, .. } = prepare(context, Some(turn)).await?;
            return control.run_turn(&turn.prompt, &guards).await;
        }
        let Prepared { control, effective, denied, guards, .. } = prepare(context, None).await?;
        control.close().await;
        let mut command = confined::command(context, &effective, denied)?;
        command.args.extend(servers(context, Some(turn)));
        let mut control = Control::start(context, &command)?;
        control.request("initialize", guards.registration()).await?;
        control.run_turn(&turn.prompt, &guards).await
    }

    async fn after_turn(&self, context: &LaunchContext) -> Result<()> {
        sandbox::remove_placeholders(context);
        Ok(())
    }

    async fn window(&self, context: &LaunchContext) -> Result<Command> {
        let added = ClaudeFiles::find(&context.binding, &context.vars).additions(context)?;
        let mut command = in_mode(context, context.writes());
        command
            .option("--settings", Some(&context.file("settings.json", &added.to_string())?))
            .option("--resume", context.conversation.as_deref());
        Ok(command)
    }

    async fn check_policy(&self, context: &LaunchContext) -> Result<Vec<Check>> {
        let (control, loaded) = start(context, None, false).await?;
        let mut checks = policy::checks(&loaded, control.has_managed_servers);
        control.close().await;
        if let Err(error) = sandbox::check(&context.vars).await {
            let cause =
                format!("each command of a writer needs your approval, since {}", error.message);
            checks.push(Check::warning("sandbox", cause, error.hint));
        }
        Ok(checks)
    }

    async fn check(&self, context: &LaunchContext, turn: &TurnInput) -> Result<()> {
        const UNKNOWN_FLAG: &str = "--crewline-probe";
        let mut command = match context.is_confined {
            true => confined::command(context, &Value::Null, Vec::new())?,
            false => command(context, true, false)?,
        };
        command.args.extend(servers(context, Some(turn)));
        // The parser names the first unknown flag and exits, so this tests every flag before it.
        let printed = context.output(command.args([UNKNOWN_FLAG])).await?;
        if printed.contains(&format!("unknown option '{UNKNOWN_FLAG}'")) {
            return Ok(());
        }
        let cause = format!("`claude` does not accept the command: {}", first_words(&printed, 300));
        Err(Error::new(Code::ClientFailed, cause))
    }
}

/// Starts the client and applies Crewline's restrictions. Without a turn, the client is only asked
/// about its settings, and starts no hook or MCP server.
async fn prepare<'a>(context: &'a LaunchContext, turn: Option<&TurnInput>) -> Result<Prepared<'a>> {
    let files = ClaudeFiles::find(&context.binding, &context.vars);
    let runs_commands = context.writes() && turn.is_some();
    let has_sandbox = runs_commands && sandbox::check(&context.vars).await.is_ok();
    let (mut control, mut loaded) = start(context, turn, has_sandbox).await?;
    files.refuse_skipped(&loaded)?;
    if control.has_managed_servers && context.is_confined {
        let cause = "Claude Code's managed-mcp.json leaves a confined turn no way to answer";
        return Err(Error::new(Code::CannotConfine, cause).hint("Use Codex."));
    }

    let listed = control.request("list_permission_rules", json!({})).await?;
    let denied = rules::read_restrictions(&listed, &files.dir, &context.binding);
    let guards = match runs_commands {
        true => Guards::default(),
        false => Guards::find(&mut control, &loaded).await?,
    };
    let key = account::KeyApproval::find(&files, &loaded, context);
    let mut added = json!({ "permissions": { "deny": denied } });
    if runs_commands {
        let (allow, ask) = sandbox::rules(&loaded["effective"], has_sandbox);
        merge(&mut added["permissions"], json!({ "allow": allow, "ask": ask }));
    }
    if key == account::KeyApproval::Declined {
        added["env"] = json!({ account::KEY_VAR: "" });
    }
    control.request("apply_flag_settings", json!({ "settings": added })).await?;
    merge(&mut loaded["effective"], added);

    let hello = control.request("initialize", guards.registration()).await?;
    let account = account::describe(&hello["account"], &loaded, key, context)?;
    Ok(Prepared { control, effective: loaded["effective"].take(), denied, guards, account })
}

/// Starts the client, and returns it with the settings that it has loaded.
async fn start<'a>(
    context: &'a LaunchContext,
    turn: Option<&TurnInput>,
    has_sandbox: bool,
) -> Result<(Control<'a>, Value)> {
    let mut command = command(context, turn.is_some(), has_sandbox)?;
    let mut with_servers = command.clone();
    with_servers.args.extend(servers(context, turn));
    let mut control = Control::start(context, &with_servers)?;
    match control.request("get_settings", json!({})).await {
        // Only the administrator may choose MCP servers, so retry without the bridge. The turn then
        // answers with its final message.
        Err(error) if error.message.contains("enterprise MCP config") => {
            if !context.writes() {
                command.option("--disallowedTools", Some("mcp__*"));
            }
            let mut control = Control::start(context, &command)?;
            control.has_managed_servers = true;
            let loaded = control.request("get_settings", json!({})).await?;
            Ok((control, loaded))
        }
        loaded => Ok((control, loaded?)),
    }
}

fn command(context: &LaunchContext, is_turn: bool, has_sandbox: bool) -> Result<Command> {
    let (files, writes) =
        (ClaudeFiles::find(&context.binding, &context.vars), context.writes() && is_turn);
    let (mut command, mut added) = (headless(context, writes), files.additions(context)?);
    if !writes {
        // Hooks can write, so they are turned off. `guards` runs those that can block a tool.
        added["disableAllHooks"] = true.into();
        added["permissions"]["blockReadsOutsideWorkingDirectories"] = true.into();
    }
    if has_sandbox {
        join(&mut added["sandbox"], sandbox::settings(context, &files));
        command.var(sandbox::ENV_FILE_VAR, sandbox::env_file(context)?);
    }
    if !files.is_trusted() {
        // With no terminal, Claude Code skips its trust dialog and would trust any folder.
        command.args(["--setting-sources=user"]);
        if !writes {
            // This brings back the project's CLAUDE.md.
            command.option("--add-dir", context.binding.cwd.to_str());
            command.var("CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD", "1");
        }
    }
    command
        .option("--settings", Some(&context.file("settings.json", &added.to_string())?))
        .option("--resume", context.conversation.as_deref().filter(|_| is_turn));
    Ok(command)
}

fn headless(context: &LaunchContext, writes: bool) -> Command {
    let mut command = in_mode(context, writes);
    command
        .args(["--print", "--verbose", "--input-format=stream-json", "--output-format=stream-json"])
        .args(["--permission-prompt-tool=stdio", "--allowedTools=mcp__crewline"])
        // Otherwise `@/any/path` in a prompt attaches that file, with no check.
        .var("CLAUDE_CODE_DISABLE_FILE_MENTIONS", "1");
    command
}

fn in_mode(context: &LaunchContext, writes: bool) -> Command {
    let mut command = Command::default();
    match writes {
        true => command.args(["--permission-mode=acceptEdits"]),
        false => command.option("--tools", Some(READING_TOOLS)).args(["--permission-mode=dontAsk"]),
    };
    command.option("--model", context.binding.model.as_deref());
    command.option("--add-dir", context.worktree_above().and_then(Path::to_str));
    command
}

/// Merges `over` into `base`, and joins their lists, as Claude Code does with its settings files.
fn join(base: &mut Value, over: Value) {
    match (base, over) {
        (Value::Array(base), Value::Array(over)) => base.extend(over),
        (base @ Value::Object(_), Value::Object(over)) => {
            over.into_iter().for_each(|(key, value)| join(&mut base[key], value));
        }
        (base, over) => *base = over,
    }
}

/// The flags that allow no MCP server except the turn's bridge, which inherits the turn's token.
fn servers(context: &LaunchContext, turn: Option<&TurnInput>) -> Vec<String> {
    let config = turn.map(|turn| {
        let bridge = json!({ "command": turn.bridge, "args": context.bridge_args() });
        format!("--mcp-config={}", json!({ "mcpServers": { "crewline": bridge } }))
    });
    ["--strict-mcp-config".to_owned()].into_iter().chain(config).collect()
}
