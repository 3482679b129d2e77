//! Claude Code as `claude --print`.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use crewline_protocol::Result;
use serde_json::{Value, json};

use crate::files::settings_in;
use crate::folder;
use crate::headless::account::{Account, Count, items, sum, text};
use crate::headless::adapter::{
    Adapter, Command, Input, Launch, Probe, Reader, Setting, TurnSetting, owned,
};
use crate::install::var;
use crate::process::Vars;

pub const ADAPTER: Adapter = Adapter {
    always_writes: None,
    can_confine: true,
    runs_elsewhere: false,
    expands_mentions: false,
    vars,
    turn,
    window: Some(window),
    probe: Probe::Refusal {
        extra: &["--crewline-probe"],
        says: "unknown option '--crewline-probe'",
    },
};

const READING_TOOLS: &str = "Read,Grep,Glob";
/// What a restricted run needs of the settings that it ignores: the way to its model.
const KEPT_SETTINGS: [&str; 6] =
    ["env", "apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "model", "effortLevel"];

/// Not `CLAUDE_*`, which holds the session of a Claude Code that spawns another.
fn vars(all: &Vars) -> Vec<String> {
    let mut names = owned(&[
        "ANTHROPIC_*",
        "CLAUDE_CONFIG_DIR",
        "CLAUDE_CODE_OAUTH_TOKEN",
        "CLAUDE_CODE_USE_*",
        "CLAUDE_CODE_SKIP_*",
        "CLAUDE_CODE_CLIENT_*",
        "CLAUDE_CODE_MAX_*",
        "CLAUDE_CODE_DISABLE_*",
        "API_TIMEOUT_MS",
        "DISABLE_AUTOUPDATER",
        "DISABLE_ERROR_REPORTING",
        "DISABLE_TELEMETRY",
    ]);
    let clouds: [(_, &[_]); 3] = [
        ("CLAUDE_CODE_USE_BEDROCK", &["AWS_*"]),
        (
            "CLAUDE_CODE_USE_VERTEX",
            &["CLOUD_ML_REGION", "GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_*", "VERTEX_*"],
        ),
        ("CLAUDE_CODE_USE_FOUNDRY", &["AZURE_*"]),
    ];
    let is_on = |name| {
        var(all, name).is_some_and(|it| ["1", "true", "yes", "on"].contains(&&*it.to_lowercase()))
    };
    names.extend(clouds.iter().filter(|it| is_on(it.0)).flat_map(|it| owned(it.1)));
    names
}

fn window(setting: &Setting) -> Result<Command> {
    let mut command = Command::default();
    match setting.writes() {
        true => command.args(["--permission-mode", "acceptEdits"]),
        false => {
            command.option("--tools", Some(READING_TOOLS)).args(["--permission-mode", "dontAsk"])
        }
    };
    command
        .option("--resume", setting.conversation)
        .option("--model", setting.binding.model.as_deref());
    Ok(command)
}

fn turn(setting: &Setting, turn: &TurnSetting) -> Result<Launch> {
    let mut command = window(setting)?;
    // The bridge inherits the turn's token, which is thus in no argument.
    let servers = json!({ "mcpServers": { "crewline": { "command": turn.bridge(), "args": setting.bridge_args() } } });
    command
        .args(["--print", "--verbose", "--output-format", "stream-json", "--strict-mcp-config"])
        .option("--mcp-config", Some(&servers.to_string()))
        .option("--allowedTools", Some("mcp__crewline"))
        // Otherwise `@/any/path` in a prompt attaches that file, with no check.
        .var("CLAUDE_CODE_DISABLE_FILE_MENTIONS", "1");
    if !setting.writes() {
        let mut settings = kept_settings(setting)?;
        if setting.is_confined {
            super::confined::tighten(setting, &mut command, &mut settings)?;
        }
        // Without this a project's hooks run, and they can write.
        command.args([
            "--restricted",
            "--settings",
            &setting.file("settings.json", &settings.to_string())?,
        ]);
    }
    Ok(Launch { command, input: Input::Prompt, reader: Box::new(Stream::default()) })
}

fn kept_settings(setting: &Setting) -> Result<Value> {
    let dir = super::config_dir(|name| var(setting.vars, name)).unwrap_or_default();
    let own = settings_in(&dir.join("settings.json"))?;
    let kept = KEPT_SETTINGS.iter().filter(|key| !own[key].is_null());
    let mut kept = Value::Object(kept.map(|key| (key.to_string(), own[key].clone())).collect());
    // What may not be read in a window may not be read here.
    let mut denied = deny_rules(&own, &dir);
    let cwd = &setting.binding.cwd;
    let top = folder::checkout(cwd).unwrap_or(cwd.clone());
    // A worktree lacks the settings that Git does not track.
    let source = setting.binding.worktree.as_ref().map(|it| (&it.source, &top));
    for (project, anchor) in [(cwd, cwd), (&top, &top)].into_iter().chain(source) {
        for file in [".claude/settings.json", ".claude/settings.local.json"] {
            denied.extend(deny_rules(&settings_in(&project.join(file))?, anchor));
        }
    }
    kept["permissions"] = json!({ "deny": denied });
    Ok(kept)
}

/// `Read(/a)` starts from its own file's project, so in another file it must be `Read(//project/a)`.
fn deny_rules(settings: &Value, anchor: &Path) -> BTreeSet<String> {
    let anchored = |rule: &str| match rule.strip_prefix("Read(/") {
        Some(path) if !path.starts_with('/') => format!("Read(/{}/{path}", anchor.display()),
        _ => rule.to_owned(),
    };
    items(&settings["permissions"]["deny"]).iter().filter_map(Value::as_str).map(anchored).collect()
}

#[derive(Default)]
struct Stream {
    /// Each open call's tool, by its id.
    calls: HashMap<String, String>,
}

impl Reader for Stream {
    fn event(&mut self, event: &Value, account: &mut Account) {
        match (text(&event["type"]), text(&event["subtype"])) {
            ("system", "init") => {
                account.conversation = event["session_id"].as_str().map(str::to_owned)
            }
            ("system", "api_retry") => {
                account.complained(&format!(
                    "the API failed ({}), and is tried again",
                    text(&event["error"])
                ));
            }
            ("assistant" | "user", _) => {
                items(&event["message"]["content"]).iter().for_each(|it| self.block(it, account))
            }
            ("result", _) => result(event, account),
            _ => {}
        }
    }

    fn complaint(&mut self, line: &str, account: &mut Account) {
        account.is_lost |= line.contains("No conversation found with session ID");
        account.complained(line);
    }
}

impl Stream {
    fn block(&mut self, block: &Value, account: &mut Account) {
        match text(&block["type"]) {
            "text" => account.show(text(&block["text"])),
            "tool_use" => {
                account.called(text(&block["name"]), &block["input"]);
                self.calls.insert(text(&block["id"]).into(), text(&block["name"]).into());
            }
            "tool_result" => {
                let tool = self.calls.remove(text(&block["tool_use_id"])).unwrap_or_default();
                let said = block["content"].as_str().unwrap_or(text(&block["content"][0]["text"]));
                let changes = ["Bash", "Edit", "Write", "NotebookEdit"].contains(&tool.as_str());
                match block["is_error"] == true {
                    true if changes && said.contains("No such tool available") => {
                        account.denied(&format!("{tool}, which it does not have"));
                    }
                    true => account.tool_failed(said),
                    // Loading a tool's description is no progress.
                    false if tool == "ToolSearch" => {}
                    false => account.tool_worked(),
                }
            }
            _ => {}
        }
    }
}

fn result(event: &Value, account: &mut Account) {
    for denial in items(&event["permission_denials"]) {
        let input = &denial["tool_input"];
        let what = input["command"].as_str().unwrap_or(text(&input["file_path"]));
        account.denied(&format!("{} {what}", text(&denial["tool_name"])));
    }
    // An API error has the subtype `success` too.
    account.has_succeeded = event["is_error"] == false && event["subtype"] == "success";
    if account.has_succeeded {
        account.last_message = event["result"].as_str().map(str::to_owned);
    } else {
        let causes = [&event["result"], &event["errors"][0], &event["subtype"]];
        account.failed(causes.into_iter().find_map(Value::as_str).unwrap_or_default());
    }
    let count = |(model, used): (&String, &Value)| Count {
        model: Some(model.clone()),
        input: sum(used, &["inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"]),
        output: used["outputTokens"].as_i64(),
        cached: used["cacheReadInputTokens"].as_i64(),
        cost: used["costUSD"].as_f64(),
        is_cumulative: true,
    };
    account.usage = event["modelUsage"].as_object().into_iter().flatten().map(count).collect();
}
