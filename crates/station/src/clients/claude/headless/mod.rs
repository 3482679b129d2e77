//! Claude Code as `claude --print`, over stream-json in both directions.
//!
//! It loads the user's settings itself. Before the prompt is sent, it is asked what it has loaded,
//! and is given more rules wherever a run with no terminal would differ from a window.

mod account;
mod confined;
mod control;
mod guards;
mod policy;
mod rules;
mod settings;
mod stream;

use async_trait::async_trait;
use crewline_protocol::ops::ClientAccount;
use crewline_protocol::{Code, Error, Result, first_words};
use serde_json::{Value, json};

use self::control::Control;
use self::guards::Guards;
use self::settings::Files;
use crate::client::checks::Check;
use crate::client::headless::Binding;
use crate::client::headless::adapter::{Adapter, Command, Driver, Setting, TurnSetting, merge};
use crate::sys::process::Vars;

pub const ADAPTER: Adapter = Adapter {
    always_writes: None,
    can_confine: true,
    runs_elsewhere: false,
    project_files: &settings::PROJECT_FILES,
    driver: &Claude,
};

const READING_TOOLS: &str = "Read,Grep,Glob";

struct Claude;

/// A client that has loaded its settings, and has been told all that is to be added to them.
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
        account::vars(&Files::find(binding, all), all)
    }

    async fn account(&self, setting: &Setting) -> Result<ClientAccount> {
        let Prepared { control, account, .. } = prepare(setting, None).await?;
        control.close().await;
        Ok(account)
    }

    async fn run_turn(&self, setting: &Setting, turn: &TurnSetting) -> Result<()> {
        if !setting.is_confined {
            let Prepared { control, guards, .. } = prepare(setting, Some(turn)).await?;
            return control.run_turn(&turn.prompt, &guards).await;
        }
        let Prepared { control, effective, denied, guards, .. } = prepare(setting, None).await?;
        control.close().await;
        let mut command = confined::command(setting, &effective, denied)?;
        command.args.extend(servers(setting, Some(turn)));
        let mut control = Control::start(setting, &command)?;
        control.request("initialize", guards.registration()).await?;
        control.run_turn(&turn.prompt, &guards).await
    }

    async fn window(&self, setting: &Setting) -> Result<Command> {
        let added = Files::find(&setting.binding, &setting.vars).additions(setting)?;
        let mut command = in_mode(setting, setting.writes());
        command
            .option("--settings", Some(&setting.file("settings.json", &added.to_string())?))
            .option("--resume", setting.conversation.as_deref());
        Ok(command)
    }

    async fn check_policy(&self, setting: &Setting) -> Result<Vec<Check>> {
        let (control, loaded) = start(setting, None).await?;
        let checks = policy::checks(&loaded, control.has_managed_servers);
        control.close().await;
        Ok(checks)
    }

    async fn check(&self, setting: &Setting, turn: &TurnSetting) -> Result<()> {
        const UNKNOWN_FLAG: &str = "--crewline-probe";
        let mut command = match setting.is_confined {
            true => confined::command(setting, &Value::Null, Vec::new())?,
            false => command(setting, true)?,
        };
        command.args.extend(servers(setting, Some(turn)));
        // Its parser names the first flag that it does not know, and then nothing is started.
        let printed = setting.output(command.args([UNKNOWN_FLAG])).await?;
        if printed.contains(&format!("unknown option '{UNKNOWN_FLAG}'")) {
            return Ok(());
        }
        let cause = format!("`claude` does not accept the command: {}", first_words(&printed, 300));
        Err(Error::new(Code::ClientFailed, cause))
    }
}

/// Without a turn the client is only asked about its settings, and starts no hook or MCP server.
async fn prepare<'a>(setting: &'a Setting, turn: Option<&TurnSetting>) -> Result<Prepared<'a>> {
    let files = Files::find(&setting.binding, &setting.vars);
    let (mut control, mut loaded) = start(setting, turn).await?;
    files.refuse_skipped(&loaded)?;
    if control.has_managed_servers && setting.is_confined {
        let cause = "Claude Code's managed-mcp.json leaves a confined turn no way to answer";
        return Err(Error::new(Code::CannotConfine, cause).hint("Use Codex."));
    }

    let listed = control.request("list_permission_rules", json!({})).await?;
    let denied = rules::against_reading(&listed, &files.dir, &setting.binding);
    let guards = match setting.writes() && turn.is_some() {
        true => Guards::default(),
        false => Guards::find(&mut control, &loaded).await?,
    };
    let key = account::Key::find(&files, &loaded, setting);
    let mut added = json!({ "permissions": { "deny": denied } });
    if key == account::Key::Declined {
        added["env"] = json!({ account::KEY_VAR: "" });
    }
    control.request("apply_flag_settings", json!({ "settings": added })).await?;
    merge(&mut loaded["effective"], added);

    let hello = control.request("initialize", guards.registration()).await?;
    let account = account::describe(&hello["account"], &loaded, key, setting)?;
    Ok(Prepared { control, effective: loaded["effective"].take(), denied, guards, account })
}

/// Starts the client, and gives the settings that it has loaded.
async fn start<'a>(
    setting: &'a Setting,
    turn: Option<&TurnSetting>,
) -> Result<(Control<'a>, Value)> {
    let mut command = command(setting, turn.is_some())?;
    let mut with_servers = command.clone();
    with_servers.args.extend(servers(setting, turn));
    let mut control = Control::start(setting, &with_servers)?;
    match control.request("get_settings", json!({})).await {
        // The administrator alone then chooses servers. The turn answers by its final message.
        Err(error) if error.message.contains("enterprise MCP config") => {
            if !setting.writes() {
                command.option("--disallowedTools", Some("mcp__*"));
            }
            let mut control = Control::start(setting, &command)?;
            control.has_managed_servers = true;
            let loaded = control.request("get_settings", json!({})).await?;
            Ok((control, loaded))
        }
        loaded => Ok((control, loaded?)),
    }
}

fn command(setting: &Setting, is_a_turn: bool) -> Result<Command> {
    let (files, writes) =
        (Files::find(&setting.binding, &setting.vars), setting.writes() && is_a_turn);
    let (mut command, mut added) = (headless(setting, writes), files.additions(setting)?);
    if !writes {
        // A hook can write. Those that guard a tool are run by `guards`.
        added["disableAllHooks"] = true.into();
        added["permissions"]["blockReadsOutsideWorkingDirectories"] = true.into();
    }
    if !files.is_trusted() {
        // With no terminal Claude Code skips its question, and would trust any folder.
        command.args(["--setting-sources=user"]);
        if !writes {
            // This brings back the project's CLAUDE.md.
            command.option("--add-dir", setting.binding.cwd.to_str());
            command.var("CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD", "1");
        }
    }
    command
        .option("--settings", Some(&setting.file("settings.json", &added.to_string())?))
        .option("--resume", setting.conversation.as_deref().filter(|_| is_a_turn));
    Ok(command)
}

fn headless(setting: &Setting, writes: bool) -> Command {
    let mut command = in_mode(setting, writes);
    command
        .args(["--print", "--verbose", "--input-format=stream-json", "--output-format=stream-json"])
        .args(["--permission-prompt-tool=stdio", "--allowedTools=mcp__crewline"])
        // Otherwise `@/any/path` in a prompt attaches that file, with no check.
        .var("CLAUDE_CODE_DISABLE_FILE_MENTIONS", "1");
    command
}

fn in_mode(setting: &Setting, writes: bool) -> Command {
    let mut command = Command::default();
    match writes {
        true => command.args(["--permission-mode=acceptEdits"]),
        false => command.option("--tools", Some(READING_TOOLS)).args(["--permission-mode=dontAsk"]),
    };
    command.option("--model", setting.binding.model.as_deref());
    command
}

/// The flags for no MCP server but a turn's bridge, which inherits its token.
fn servers(setting: &Setting, turn: Option<&TurnSetting>) -> Vec<String> {
    let config = turn.map(|turn| {
        let bridge = json!({ "command": turn.bridge, "args": setting.bridge_args() });
        format!("--mcp-config={}", json!({ "mcpServers": { "crewline": bridge } }))
    });
    ["--strict-mcp-config".to_owned()].into_iter().chain(config).collect()
}
