//! OpenClaw, through its running Gateway.
//!
//! The turn runs in the Gateway, in its workspace and with its tools. The command only carries the
//! message there, and on SIGTERM aborts the run.

pub mod install;

use crewline_protocol::{Result, limits};
use serde_json::Value;

use crate::headless::account::{Account, Count, items, sum, text};
use crate::headless::adapter::{
    Adapter, Command, Input, Launch, Probe, Reader, Setting, TurnSetting, owned,
};

pub const ADAPTER: Adapter = Adapter {
    always_writes: Some("its Gateway's own settings decide what a turn may do"),
    can_confine: false,
    runs_elsewhere: true,
    expands_mentions: false,
    // With no provider's key, a release that falls back to running the turn itself gets less far.
    vars: |_| {
        owned(&[
            "OPENCLAW_CONFIG_PATH",
            "OPENCLAW_GATEWAY_*",
            "OPENCLAW_HOME",
            "OPENCLAW_PROFILE",
            "OPENCLAW_STATE_DIR",
        ])
    },
    turn,
    window: None,
    probe: Probe::Help,
};

fn turn(setting: &Setting, turn: &TurnSetting) -> Result<Launch> {
    // The Gateway keeps keys in lower case.
    let key =
        format!("crewline-{}-{}-{}", turn.team, turn.agent, setting.binding.mode).to_lowercase();
    let mut command = Command::default();
    command
        .args(["agent", "--json", "--session-key", &key])
        .args(["--message-file", &setting.file("message.md", turn.prompt)?])
        // So that the run ends too if this command is killed before it can say so.
        .args(["--timeout", &(turn.timeout.as_secs() + 1).to_string()])
        .option("--model", setting.binding.model.as_deref());
    Ok(Launch {
        command,
        input: Input::Nothing,
        reader: Box::new(Printed { key, json: String::new() }),
    })
}

/// Its result is one object, over many lines.
struct Printed {
    key: String,
    json: String,
}

impl Reader for Printed {
    fn line(&mut self, line: &str, account: &mut Account) {
        if self.json.is_empty() && !line.starts_with('{') {
            self.complaint(line, account);
        } else if self.json.len() < limits::CALL_BYTES {
            self.json += line;
        }
    }

    fn complaint(&mut self, line: &str, account: &mut Account) {
        account.complained(line);
        if line.contains("EMBEDDED FALLBACK:") {
            account.failed("OpenClaw lost its Gateway, and was about to run the turn without it");
            account.must_end = true;
        }
    }

    fn finish(&mut self, account: &mut Account) {
        let first = serde_json::Deserializer::from_str(&self.json).into_iter().next();
        if let Some(Ok(result)) = first.filter(|_| !account.must_end) {
            self.event(&result, account);
        }
    }

    fn event(&mut self, event: &Value, account: &mut Account) {
        if event["runId"].is_string() {
            account.conversation = Some(self.key.clone());
        }
        let (payloads, meta) = (items(&event["result"]["payloads"]), &event["result"]["meta"]);
        let error = payloads.iter().find(|it| it["isError"] == true).map(|it| &it["text"]);
        account.has_succeeded = event["status"] == "ok" && meta["aborted"] != true;
        if account.has_succeeded {
            payloads
                .iter()
                .filter(|it| it["isError"] != true)
                .for_each(|it| account.said(text(&it["text"])));
        }
        if !account.has_succeeded || error.is_some() && account.last_message.is_none() {
            let causes = error.into_iter().chain([&event["error"]["message"], &event["status"]]);
            account
                .failed(causes.into_iter().find_map(Value::as_str).unwrap_or("it gave no cause"));
        }
        let used = &meta["agentMeta"]["usage"];
        account.usage.extend(used.is_object().then(|| Count {
            model: meta["agentMeta"]["model"].as_str().map(str::to_owned),
            input: sum(used, &["input", "cacheRead", "cacheWrite"]),
            output: used["output"].as_i64(),
            cached: used["cacheRead"].as_i64(),
            ..Count::default()
        }));
    }
}
