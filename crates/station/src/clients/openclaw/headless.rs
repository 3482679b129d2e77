//! OpenClaw, through its running Gateway.
//!
//! The turn runs in the Gateway, in its workspace and with its tools. The command only carries the
//! message there, and on SIGTERM aborts the run. Its ACP mode is not used, because that reports no
//! usage and adds nothing: the Gateway's own settings decide every permission.

use async_trait::async_trait;
use crewline_protocol::ops::ClientAccount;
use crewline_protocol::{Code, Error, Result, limits};
use serde_json::Value;

use super::install;
use crate::client::headless::Binding;
use crate::client::headless::adapter::{
    Adapter, Command, Driver, LaunchContext, TurnInput, endpoint_of,
};
use crate::client::headless::approvals::Approvals;
use crate::client::headless::lines::Line;
use crate::client::headless::turn_log::{TokenUsage, TurnLog, items, sum, text};
use crate::client::headless::variables::{named_in, patterns};
use crate::sys::files::settings_in;
use crate::sys::process::{Vars, var};

pub const ADAPTER: Adapter = Adapter {
    always_writes: Some("its Gateway's own settings decide what a turn may do"),
    can_confine: false,
    runs_elsewhere: true,
    project_files: &[],
    approvals: Approvals::Unsupported,
    driver: &OpenClaw,
};

struct OpenClaw;

#[async_trait]
impl Driver for OpenClaw {
    /// Omits providers' keys, to limit a release that falls back to running the turn without the
    /// Gateway.
    fn account_vars(&self, _: &Binding, all: &Vars) -> Vec<String> {
        [patterns("OPENCLAW_*"), named_in(&config(all)["gateway"].to_string())].concat()
    }

    async fn account(&self, context: &LaunchContext) -> Result<ClientAccount> {
        let config = config(&context.vars);
        // A Gateway on another machine has settings of its own.
        let config = if config["gateway"]["mode"] == "remote" { Value::Null } else { config };
        let usual = &config["agents"]["defaults"]["model"];
        let model =
            context.binding.model.as_deref().or(usual.as_str()).or(usual["primary"].as_str());
        let (provider, name) = model.and_then(|model| model.split_once('/')).unzip();
        let url = &config["models"]["providers"][provider.unwrap_or_default()]["baseUrl"];
        Ok(ClientAccount {
            provider: provider.map(str::to_owned),
            endpoint: endpoint_of(text(url)),
            login: None,
            model: name.or(model).map(str::to_owned),
        })
    }

    async fn run_turn(&self, context: &LaunchContext, turn: &TurnInput) -> Result<()> {
        let (command, key) = command(context, turn)?;
        let mut client = context.start(&command)?;
        client.close_input();
        // The result is one JSON object, spread over many lines.
        let mut json = String::new();
        while let Some(line) = client.next_line().await {
            match line {
                Line::Stdout(line) if !json.is_empty() || line.starts_with('{') => {
                    json.extend((json.len() < limits::CALL_BYTES).then_some(line));
                }
                Line::Stdout(line) | Line::Stderr(line) => {
                    context.log().diagnostic(&line);
                    if line.contains("EMBEDDED FALLBACK:") {
                        let cause =
                            "OpenClaw lost its Gateway, and was about to run the turn without it";
                        return Err(Error::new(Code::ClientFailed, cause));
                    }
                }
            }
        }
        match serde_json::Deserializer::from_str(&json).into_iter().next() {
            Some(Ok(result)) => read_result(&result, key, &mut context.log()),
            _ => return Err(client.exited().await),
        }
        Ok(())
    }

    /// Checks that `--help` lists each flag, since the command cannot be run without a message.
    async fn check(&self, context: &LaunchContext, turn: &TurnInput) -> Result<()> {
        let help = context.output(&Command::of(["agent", "--help"])).await?;
        let is_listed = |flag: &&str| {
            let names = |line| str::split_whitespace(line).take_while(|word| word.starts_with('-'));
            help.lines().flat_map(names).any(|name| name.trim_end_matches(',') == *flag)
        };
        let args = command(context, turn)?.0.args;
        let flags =
            args.iter().filter(|it| it.starts_with("--")).filter_map(|it| it.split('=').next());
        match flags.filter(|flag| !is_listed(flag)).collect::<Vec<_>>().join(", ").as_str() {
            "" => Ok(()),
            missing => Err(Error::new(
                Code::ClientFailed,
                format!("`openclaw agent --help` does not list {missing}"),
            )),
        }
    }
}

/// Builds the turn's command, and also returns the key of the agent's session.
fn command(context: &LaunchContext, turn: &TurnInput) -> Result<(Command, String)> {
    // The Gateway keeps keys in lower case.
    let key =
        format!("crewline-{}-{}-{}", turn.team, turn.agent, context.binding.mode).to_lowercase();
    let mut command = Command::of(["agent", "--json", "--session-key", &key]);
    command
        .args(["--message-file", &context.file("message.md", &turn.prompt)?])
        // The timeout ends the run even if this command is killed before it can abort the run.
        .args(["--timeout", &(turn.timeout.as_secs() + 1).to_string()])
        .option("--model", context.binding.model.as_deref());
    Ok((command, key))
}

/// Reads OpenClaw's config. Returns null if it cannot be read, which OpenClaw itself then reports.
fn config(vars: &Vars) -> Value {
    let usual = (install::SETUP.config_dir)(vars).unwrap_or_default().join("openclaw.json");
    settings_in(&var(vars, "OPENCLAW_CONFIG_PATH").map_or(usual, Into::into)).unwrap_or_default()
}

fn read_result(event: &Value, key: String, log: &mut TurnLog) {
    if event["runId"].is_string() {
        log.conversation = Some(key);
    }
    let (payloads, meta) = (items(&event["result"]["payloads"]), &event["result"]["meta"]);
    let error = payloads.iter().find(|it| it["isError"] == true).map(|it| &it["text"]);
    log.has_succeeded = event["status"] == "ok" && meta["aborted"] != true;
    if log.has_succeeded {
        payloads
            .iter()
            .filter(|it| it["isError"] != true)
            .for_each(|it| log.said(text(&it["text"])));
    }
    if !log.has_succeeded || error.is_some() && log.last_message.is_none() {
        let causes = error.into_iter().chain([&event["error"]["message"], &event["status"]]);
        log.failed(causes.into_iter().find_map(Value::as_str).unwrap_or("it gave no cause"));
    }
    let used = &meta["agentMeta"]["usage"];
    log.usage.extend(used.is_object().then(|| TokenUsage {
        model: meta["agentMeta"]["model"].as_str().map(str::to_owned),
        input: sum(used, &["input", "cacheRead", "cacheWrite"]),
        output: used["output"].as_i64(),
        cached: used["cacheRead"].as_i64(),
        ..TokenUsage::default()
    }));
}
