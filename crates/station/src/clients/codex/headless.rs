//! Codex as `codex exec`.

use std::path::{Path, PathBuf};

use crewline_protocol::Result;
use serde_json::Value;
use toml_edit::{Array, DocumentMut, InlineTable};

use super::confined;
use super::install::CONFIG;
use crate::config::not_toml;
use crate::files::read_optional;
use crate::headless::account::{Account, Count, text};
use crate::headless::adapter::{
    Adapter, Command, Input, Launch, Probe, Reader, Setting, TurnSetting, owned,
};
use crate::headless::environment::BRIDGE_VARS;
use crate::process::Vars;

pub const ADAPTER: Adapter = Adapter {
    always_writes: None,
    can_confine: true,
    runs_elsewhere: false,
    expands_mentions: false,
    vars,
    turn,
    window: Some(window),
    probe: Probe::Refusal { extra: &[], says: "No prompt provided" },
};

/// What a command prints when the sandbox stops it, on Linux and on macOS.
const SANDBOX_SIGNS: [&str; 2] = ["Read-only file system", "Operation not permitted"];

fn vars(all: &Vars) -> Vec<String> {
    let mut names = owned(&[
        "OPENAI_*",
        "AZURE_OPENAI_*",
        "CODEX_API_KEY",
        "CODEX_CA_CERTIFICATE",
        "CODEX_HOME",
        "CODEX_SQLITE_HOME",
    ]);
    let config = own_config(all).and_then(|path| parse(&path).ok()).unwrap_or_default();
    for (_, provider) in config
        .get("model_providers")
        .and_then(|it| it.as_table_like())
        .iter()
        .flat_map(|it| it.iter())
    {
        let headers = provider.get("env_http_headers").and_then(|it| it.as_table_like());
        let named = headers
            .into_iter()
            .flat_map(|it| it.iter())
            .map(|(_, name)| name)
            .chain(provider.get("env_key"));
        names.extend(named.filter_map(|name| name.as_str().map(str::to_owned)));
    }
    names
}

fn sandbox(setting: &Setting) -> Command {
    let mut command = Command::default();
    let mode = if setting.writes() { "workspace-write" } else { "read-only" };
    command.args(["--sandbox", mode]).option("--model", setting.binding.model.as_deref());
    command
}

fn window(setting: &Setting) -> Result<Command> {
    let mut command = sandbox(setting);
    if let Some(thread) = setting.conversation {
        // The daemon would keep the thread from the runner for a minute after the window closes.
        command.args(["--no-daemon", "resume", "--", thread]);
    }
    Ok(command)
}

fn turn(setting: &Setting, turn: &TurnSetting) -> Result<Launch> {
    let mut command = Command::default();
    command.args(["exec", "--json", "--skip-git-repo-check"]);
    if setting.is_confined {
        let config = own_config(setting.vars).unwrap_or_default();
        confined::tighten(setting, &mut command, &config, &parse(&config)?)?;
    } else {
        command.args.extend(sandbox(setting).args);
    }
    // With another policy, a reviewing model can let a command out of the sandbox.
    command.args([
        "-c",
        r#"approval_policy="never""#,
        "-c",
        &format!("mcp_servers={}", servers(setting, turn)?),
    ]);
    if !setting.writes() {
        // The sandbox holds neither commands that a rule allows nor MCP servers.
        command.args([
            "--ignore-rules",
            "-c",
            "features.plugins=false",
            "-c",
            "features.apps=false",
        ]);
    }
    match setting.conversation {
        Some(thread) => command.args(["resume", "--", thread, "-"]),
        None => command.args(["-"]),
    };
    let reader = Box::new(Events { expected: setting.conversation.map(str::to_owned) });
    Ok(Launch { command, input: Input::Prompt, reader })
}

/// What Codex is to merge into its own servers: the bridge and, if read-only, no other.
fn servers(setting: &Setting, turn: &TurnSetting) -> Result<InlineTable> {
    let projects = setting.binding.cwd.ancestors().map(|dir| dir.join(".codex").join(CONFIG));
    let (mut servers, mut name) = (InlineTable::new(), "crewline");
    // A confined turn loads only the administrator's settings.
    let own = own_config(setting.vars).into_iter().chain(projects).filter(|_| !setting.is_confined);
    for path in [PathBuf::from("/etc/codex").join(CONFIG)].into_iter().chain(own) {
        let config = parse(&path)?;
        for (server, entry) in config
            .get("mcp_servers")
            .and_then(|it| it.as_table_like())
            .iter()
            .flat_map(|it| it.iter())
        {
            // An entry cannot have both, and one that Codex has not loaded needs either.
            let (key, nothing) = if entry.get("url").is_some() {
                ("url", "http://disabled.invalid")
            } else {
                ("command", "false")
            };
            let is_in_the_way = server == "crewline" && key == "url";
            if is_in_the_way {
                name = "crewline_turn";
            }
            if is_in_the_way || !setting.writes() {
                let mut off = InlineTable::from_iter([(key, nothing)]);
                off.insert("enabled", false.into());
                servers.insert(server, off.into());
            }
        }
    }
    let mut bridge = InlineTable::from_iter([
        ("command", turn.bridge().as_str()),
        ("default_tools_approval_mode", "approve"),
    ]);
    for (key, list) in [
        ("args", setting.bridge_args()),
        ("env_vars", &BRIDGE_VARS),
        ("omit_tools_from", &["deferred"]),
    ] {
        bridge.insert(key, Array::from_iter(list.iter().copied()).into());
    }
    // An entry that `install` wrote may name another home.
    let home = turn.way_back.home.path().to_string_lossy();
    let env = InlineTable::from_iter([("CREWLINE_HOME", home.as_ref())]);
    if setting.is_confined {
        // Codex itself is in an empty folder, which is not where its mail comes from.
        bridge.insert("cwd", setting.binding.cwd.to_string_lossy().as_ref().into());
    }
    bridge.insert("env", env.into());
    bridge.extend([("enabled", true), ("required", true)]);
    servers.insert(name, bridge.into());
    Ok(servers)
}

fn own_config(vars: &Vars) -> Option<PathBuf> {
    (super::FACTS.setup.config_dir)(vars).map(|dir| dir.join(CONFIG))
}

fn parse(path: &Path) -> Result<DocumentMut> {
    let text = if path.is_file() { read_optional(path)? } else { None };
    text.unwrap_or_default().parse().map_err(|cause| not_toml(path, &cause))
}

struct Events {
    expected: Option<String>,
}

impl Reader for Events {
    fn event(&mut self, event: &Value, account: &mut Account) {
        match text(&event["type"]) {
            "thread.started" => {
                let thread = text(&event["thread_id"]);
                // Asked for a thread that it does not have, Codex can start another.
                account.is_lost = self.expected.as_ref().is_some_and(|expected| expected != thread);
                account.must_end = account.is_lost;
                account.conversation = Some(thread.to_owned()).filter(|_| !account.is_lost);
            }
            "item.started" if event["item"]["type"] == "command_execution" => {
                account.called("shell", &event["item"]["command"])
            }
            "item.completed" => item(&event["item"], account),
            "turn.completed" => {
                let count = |field: &str| event["usage"][field].as_i64();
                account.has_succeeded = true;
                account.usage = vec![Count {
                    input: count("input_tokens"),
                    output: count("output_tokens"),
                    cached: count("cached_input_tokens"),
                    is_cumulative: true,
                    ..Count::default()
                }];
            }
            "turn.failed" => account.failed(text(&event["error"]["message"])),
            // Such as an attempt to reconnect, of which there is no last.
            "error" => account.complained(text(&event["message"])),
            _ => {}
        }
    }

    fn complaint(&mut self, line: &str, account: &mut Account) {
        account.is_lost |= line.contains("no rollout found");
        // A call that is refused outright makes no item, only this line of the log.
        match line.split_once("router: error=").map(|it| it.1) {
            Some(why)
                if ["rejected", "approval policy", "sandbox"]
                    .iter()
                    .any(|sign| why.contains(sign)) =>
            {
                account.denied(why)
            }
            _ => account.complained(line),
        }
    }
}

fn item(item: &Value, account: &mut Account) {
    let has_worked = item["status"] == "completed";
    match text(&item["type"]) {
        "agent_message" => account.said(text(&item["text"])),
        "command_execution" => {
            let mut printed = text(&item["aggregated_output"]).lines();
            match printed.find(|line| SANDBOX_SIGNS.iter().any(|sign| line.contains(sign))) {
                _ if item["exit_code"] == 0 => account.tool_worked(),
                Some(line) => account.denied(line),
                None if item["status"] == "declined" => account.denied(text(&item["command"])),
                None => account.tool_failed(&format!("it exited with {}", item["exit_code"])),
            }
        }
        kind @ ("mcp_tool_call" | "file_change" | "web_search") => {
            let inputs = [&item["arguments"], &item["changes"], &item["query"]];
            account.called(
                item["tool"].as_str().unwrap_or(kind),
                inputs.into_iter().find(|it| !it.is_null()).unwrap_or(&Value::Null),
            );
            match text(&item["error"]["message"]) {
                _ if has_worked => account.tool_worked(),
                why if why.contains("approval") => account.denied(why),
                why => account.tool_failed(why),
            }
        }
        "error" => account.show(text(&item["message"])),
        _ => {}
    }
}
