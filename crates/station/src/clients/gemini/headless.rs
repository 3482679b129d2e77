//! Gemini CLI with its prompt piped in.
//!
//! No approval mode is read-only: by leaving plan mode a model turns approvals off. An
//! administrator's policy outranks that, and leaves the person's own policies in force.

use std::collections::HashMap;
use std::path::Path;

use crewline_protocol::{Code, Error, Result};
use serde_json::{Map, Value, json};

use super::home;
use crate::files::settings_in;
use crate::headless::account::{Account, Count, text};
use crate::headless::adapter::{
    Adapter, Command, Input, Launch, Probe, Reader, Setting, TurnSetting, owned,
};
use crate::headless::environment::BRIDGE_VARS;
use crate::platform::GEMINI_SYSTEM_DIR;

pub const ADAPTER: Adapter = Adapter {
    always_writes: None,
    can_confine: false,
    runs_elsewhere: false,
    expands_mentions: true,
    vars: |_| {
        owned(&[
            "GEMINI_API_KEY",
            "GEMINI_MODEL",
            "GEMINI_SANDBOX",
            "GEMINI_CLI_HOME",
            "GEMINI_CLI_SYSTEM_*",
            "GEMINI_CLI_TRUST*",
            "GOOGLE_API_KEY",
            "GOOGLE_APPLICATION_CREDENTIALS",
            "GOOGLE_CLOUD_*",
            "GOOGLE_GEMINI_*",
            "GOOGLE_GENAI_*",
            "GOOGLE_VERTEX_*",
        ])
    },
    turn,
    window: Some(window),
    probe: Probe::Help,
};

const PLAN_TOOLS: [&str; 2] = ["enter_plan_mode", "exit_plan_mode"];
const CHANGING_TOOLS: [&str; 5] =
    ["write_file", "replace", "run_shell_command", "invoke_agent", "save_memory"];

fn window(setting: &Setting) -> Result<Command> {
    with_policy(setting, "")
}

fn with_policy(setting: &Setting, more_rules: &str) -> Result<Command> {
    let policies = Path::new(GEMINI_SYSTEM_DIR).join("policies");
    let mut files = std::fs::read_dir(&policies).into_iter().flatten().flatten();
    if files.any(|file| file.path().extension().is_some_and(|it| it == "toml")) {
        let cause =
            format!("Gemini CLI ignores Crewline's policy while {} has one", policies.display());
        return Err(Error::new(Code::NoReadOnlyMode, cause).hint("Choose another client."));
    }
    let denied = [&PLAN_TOOLS[..], if setting.writes() { &[] } else { &CHANGING_TOOLS }].concat();
    let policy = format!(
        "[[rule]]\ntoolName = {}\ndecision = \"deny\"\npriority = 999\n{more_rules}",
        json!(denied)
    );
    let mut command = Command::default();
    command
        .option("--admin-policy", Some(&setting.file("policy.toml", &policy)?))
        .args(["--approval-mode", if setting.writes() { "auto_edit" } else { "default" }])
        .option("--resume", setting.conversation)
        .option("--model", setting.binding.model.as_deref());
    if let Some(worktree) = &setting.binding.worktree
        && is_trusted(setting, &worktree.source)?
    {
        command.args(["--skip-trust"]);
    }
    Ok(command)
}

fn is_trusted(setting: &Setting, folder: &Path) -> Result<bool> {
    let dir = (super::FACTS.setup.config_dir)(setting.vars).unwrap_or_default();
    let rules = settings_in(&dir.join("trustedFolders.json"))?;
    let covers = |(path, level): &(&String, &Value)| match Path::new(path) {
        path if *level == "TRUST_PARENT" => folder.starts_with(path.parent().unwrap_or(path)),
        path => folder.starts_with(path),
    };
    let nearest =
        rules.as_object().into_iter().flatten().filter(covers).max_by_key(|it| it.0.len());
    Ok(nearest.is_some_and(|(_, level)| text(level).starts_with("TRUST_")))
}

fn turn(setting: &Setting, turn: &TurnSetting) -> Result<Launch> {
    let granted = "\n[[rule]]\nmcpName = \"crewline\"\ntoolName = \"*\"\ndecision = \"allow\"\npriority = 900\n";
    let mut command = with_policy(setting, granted)?;
    // Gemini keeps from its servers any variable that looks secret, unless it is named here.
    let passed = BRIDGE_VARS.iter().filter(|name| setting.vars.contains_key(**name));
    let env: Map<_, _> = passed.map(|name| (name.to_string(), format!("${name}").into())).collect();
    let server = json!({ "command": turn.bridge(), "args": ["mcp"], "env": env });
    command.var("GEMINI_CLI_HOME", home::make(setting, server)?.to_string_lossy());
    if !setting.writes() {
        command.option("--allowed-mcp-server-names", Some("crewline"));
    }
    command.args(["--output-format", "stream-json"]);
    Ok(Launch { command, input: Input::Prompt, reader: Box::new(Stream::default()) })
}

#[derive(Default)]
struct Stream {
    /// What the model has said since its last call.
    saying: String,
    /// Each open call's tool, by its id.
    calls: HashMap<String, String>,
}

impl Reader for Stream {
    fn event(&mut self, event: &Value, account: &mut Account) {
        let (kind, why) = (text(&event["type"]), text(&event["error"]["message"]));
        if kind != "message" {
            account.said(&std::mem::take(&mut self.saying));
        }
        match kind {
            "init" => account.conversation = event["session_id"].as_str().map(str::to_owned),
            "message"
                if event["role"] == "assistant"
                    && self.saying.len() <= crewline_protocol::limits::BODY_BYTES =>
            {
                self.saying += text(&event["content"]);
            }
            "tool_use" => {
                account.called(text(&event["tool_name"]), &event["parameters"]);
                self.calls.insert(text(&event["tool_id"]).into(), text(&event["tool_name"]).into());
            }
            "tool_result" => {
                let tool = self.calls.remove(text(&event["tool_id"])).unwrap_or_default();
                // A tool that would be denied whatever its arguments is not offered at all.
                let is_withheld = event["error"]["type"] == "tool_not_registered"
                    && PLAN_TOOLS.iter().chain(&CHANGING_TOOLS).any(|it| *it == tool);
                if event["status"] == "success" {
                    account.tool_worked();
                } else if is_withheld {
                    account.denied(&format!("{tool}, which it does not have"));
                } else if why.contains("denied by policy")
                    || why.contains("requires user confirmation")
                {
                    account.denied(&format!("{tool}: {why}"));
                } else {
                    account.tool_failed(why);
                }
            }
            "error" => account.complained(text(&event["message"])),
            "result" => {
                account.has_succeeded = event["status"] == "success";
                if !account.has_succeeded {
                    account.failed(why);
                }
                let count = |(model, used): (&String, &Value)| Count {
                    model: Some(model.clone()),
                    input: used["input_tokens"].as_i64(),
                    output: used["output_tokens"].as_i64(),
                    cached: used["cached"].as_i64(),
                    ..Count::default()
                };
                account.usage =
                    event["stats"]["models"].as_object().into_iter().flatten().map(count).collect();
            }
            _ => {}
        }
    }

    fn complaint(&mut self, line: &str, account: &mut Account) {
        account.is_lost |= line.contains("Error resuming session");
        account.complained(line);
    }
}
