//! opencode as `opencode run`.
//!
//! Its plan agent still runs commands, and a project's rules outrank `OPENCODE_PERMISSION`. What
//! holds is an agent of Crewline's own.

use crewline_protocol::{Code, Error, Result};
use serde_json::{Value, json};

use crate::files::parse_settings;
use crate::headless::account::{Account, Count, sum, text};
use crate::headless::adapter::{
    Adapter, Command, Input, Launch, Probe, Reader, Setting, TurnSetting, merge, owned,
};
use crate::headless::environment::PROVIDERS;
use crate::install::var;

pub const ADAPTER: Adapter = Adapter {
    always_writes: None,
    can_confine: false,
    runs_elsewhere: false,
    expands_mentions: false,
    vars: |_| {
        owned(
            &[PROVIDERS, &["OPENCODE_API_KEY", "OPENCODE_CONFIG*", "OPENCODE_DISABLE_*"]].concat(),
        )
    },
    turn,
    window: Some(|setting| with_agent(setting, json!({}))),
    probe: Probe::Help,
};

const CONFIG_VAR: &str = "OPENCODE_CONFIG_CONTENT";

fn with_agent(setting: &Setting, more: Value) -> Result<Command> {
    // The last rule that matches decides. Reading `.env` is something that opencode asks about.
    let read =
        json!({ "*": "allow", "*.env": "deny", "*.env.*": "deny", "*.env.example": "allow" });
    let mut permission = json!({ "*": "deny", "read": read, "glob": "allow", "grep": "allow", "list": "allow", "crewline_*": "allow" });
    if setting.writes() {
        permission["edit"] = "allow".into();
    }
    // A project could add rules to an agent whose name it knew.
    let agent = format!("crewline-{:08x}", fastrand::u32(..));
    let mut config =
        parse_settings(var(setting.vars, CONFIG_VAR).unwrap_or_default()).map_err(|cause| {
            Error::new(Code::InvalidConfig, format!("{CONFIG_VAR}: {cause}"))
                .hint("Correct or unset it.")
        })?;
    merge(
        &mut config,
        json!({ "agent": { &agent: { "mode": "primary", "permission": permission } } }),
    );
    merge(&mut config, more);
    let mut command = Command::default();
    command
        .var(CONFIG_VAR, config.to_string())
        .args(["--agent", &agent])
        .option("--session", setting.conversation)
        .option("--model", setting.binding.model.as_deref());
    Ok(command)
}

fn turn(setting: &Setting, turn: &TurnSetting) -> Result<Launch> {
    let bridge = json!({ "type": "local", "command": [turn.bridge(), "mcp"], "enabled": true });
    let mut command = with_agent(setting, json!({ "mcp": { "crewline": bridge } }))?;
    command.args.insert(0, "run".into());
    // A title would cost a request.
    command.args(["--format", "json", "--title", "Crewline"]);
    Ok(Launch { command, input: Input::Prompt, reader: Box::new(Parts) })
}

struct Parts;

impl Reader for Parts {
    fn event(&mut self, event: &Value, account: &mut Account) {
        let part = &event["part"];
        if account.conversation.is_none() {
            account.conversation = event["sessionID"].as_str().map(str::to_owned);
        }
        match text(&event["type"]) {
            "text" => account.said(text(&part["text"])),
            "tool_use" => tool(text(&part["tool"]), &part["state"], account),
            "step_finish" => {
                account.has_succeeded = part["reason"] == "stop";
                add_step(part, account);
            }
            "error" => {
                let error = &event["error"];
                account.failed(error["data"]["message"].as_str().unwrap_or(text(&error["name"])));
            }
            _ => {}
        }
    }

    fn complaint(&mut self, line: &str, account: &mut Account) {
        account.is_lost |= line.contains("Session not found");
        account.complained(line);
        // It would go on with its default agent, which may do anything.
        if line.contains("Falling back to default agent") {
            account.failed("opencode did not take Crewline's agent");
            account.must_end = true;
        }
    }
}

fn tool(name: &str, state: &Value, account: &mut Account) {
    // A call of a tool that was not offered is turned into one of `invalid`.
    let (name, why) = match name {
        "invalid" => (text(&state["input"]["tool"]), text(&state["input"]["error"])),
        _ => (name, text(&state["error"])),
    };
    account.called(name, &state["input"]);
    let changes = ["bash", "edit", "write", "apply_patch", "task"].contains(&name);
    if why.is_empty() && state["status"] == "completed" {
        account.tool_worked();
    } else if changes && why.contains("unavailable tool") {
        account.denied(&format!("{name}, which it does not have"));
    } else if why.contains("rejected permission") || why.contains("specified a rule") {
        account.denied(&format!("{name} {}", state["input"]));
    } else {
        account.tool_failed(why);
    }
}

fn add_step(part: &Value, account: &mut Account) {
    let (tokens, so_far) = (&part["tokens"], account.usage.pop().unwrap_or_default());
    let add = |counts: &[Option<i64>]| counts.iter().flatten().copied().reduce(i64::saturating_add);
    // It says 0 for a model whose price it does not know.
    let cost = part["cost"].as_f64().filter(|cost| *cost > 0.0);
    account.usage.push(Count {
        input: add(&[
            so_far.input,
            tokens["input"].as_i64(),
            sum(&tokens["cache"], &["read", "write"]),
        ]),
        output: add(&[so_far.output, sum(tokens, &["output", "reasoning"])]),
        cached: add(&[so_far.cached, tokens["cache"]["read"].as_i64()]),
        cost: so_far.cost.into_iter().chain(cost).reduce(|a, b| a + b),
        ..Count::default()
    });
}
