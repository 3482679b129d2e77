//! Seeded property tests of reading clients' output, with a script that replays it as the client.

use std::fs;
use std::process::Command;
use std::time::Duration;

use crewline_protocol::ops::{Mode, TurnEnding};
use crewline_protocol::{AgentId, ClientId, Name, limits};
use fastrand::Rng;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::probe::Probe;
use crate::client::headless::adapter::TurnInput;
use crate::client::headless::turn_log::TurnLog;
use crate::client::headless::{Binding, Inherited};
use crate::clients;
use crate::clients::ClientNames;
use crate::home::Home;

/// What a client prints for a turn that calls a tool and then says "Done".
struct Recording {
    client: ClientId,
    /// The client's answers to the requests that come before the prompt.
    opening: Value,
    /// The turn's events. The last event is the result.
    events: Value,
}

/// Returns a recording per protocol. Hermes represents all ACP clients, and Gemini CLI is in its
/// one-way mode.
fn recordings() -> [Recording; 5] {
    let answers = |results: Value| {
        let numbered = results.as_array().unwrap().iter().zip(1..);
        numbered.map(|(result, id)| json!({ "id": id, "result": result })).collect()
    };
    let control = |name| json!({ "response": { "request_id": name, "subtype": "success" } });
    let blocks = |kind, block| json!({ "type": kind, "message": { "content": [block] } });
    let item =
        |item| json!({ "method": "item/completed", "params": { "threadId": "s", "item": item } });
    let update = |update| json!({ "method": "session/update", "params": { "update": update } });
    [
        Recording {
            client: ClientId::new("claude-code"),
            opening: json!(
                ["get_settings", "list_permission_rules", "apply_flag_settings", "initialize"]
                    .map(control)
            ),
            events: json!([
                { "type": "system", "subtype": "init", "session_id": "s" },
                blocks("assistant", json!({ "type": "tool_use", "id": "1", "name": "Read", "input": {} })),
                blocks("user", json!({ "type": "tool_result", "tool_use_id": "1", "content": "x" })),
                { "type": "result", "subtype": "success", "is_error": false, "result": "Done",
                  "modelUsage": { "m": { "inputTokens": 1, "cacheReadInputTokens": 2, "costUSD": 0.1 } } },
            ]),
        },
        Recording {
            client: ClientId::new("codex"),
            opening: answers(json!([
                {}, { "config": {} }, { "account": { "type": "apiKey" } }, { "exitCode": 0 },
                { "thread": { "id": "s" }, "activePermissionProfile": { "id": "crewline" } }, {},
            ])),
            events: json!([
                { "method": "turn/started", "params": { "threadId": "s" } },
                item(json!({ "type": "commandExecution", "exitCode": 0 })),
                item(json!({ "type": "agentMessage", "text": "Done" })),
                { "method": "thread/tokenUsage/updated",
                  "params": { "threadId": "s", "tokenUsage": { "total": 1, "last": { "inputTokens": 1 } } } },
                { "method": "turn/completed", "params": { "threadId": "s", "turn": { "status": "completed" } } },
            ]),
        },
        Recording {
            client: ClientId::new("gemini"),
            opening: json!([]),
            events: json!([
                { "type": "init", "session_id": "s" },
                { "type": "tool_use", "tool_id": "1", "tool_name": "read_file", "parameters": {} },
                { "type": "tool_result", "tool_id": "1", "status": "success" },
                { "type": "message", "role": "assistant", "content": "Done" },
                { "type": "result", "status": "success", "stats": { "models": { "m": { "cached": 1 } } } },
            ]),
        },
        Recording {
            client: ClientId::new("hermes"),
            opening: answers(json!([{ "protocolVersion": 1 }, { "sessionId": "s" }, {}])),
            events: json!([
                update(json!({ "sessionUpdate": "tool_call", "toolCallId": "1", "title": "read", "status": "completed" })),
                update(json!({ "sessionUpdate": "agent_message_chunk", "content": { "type": "text", "text": "Done" } })),
                { "id": 4, "result": { "stopReason": "end_turn",
                  "usage": { "inputTokens": 1, "outputTokens": 1, "totalTokens": 2 } } },
            ]),
        },
        Recording {
            client: ClientId::new("openclaw"),
            opening: json!([]),
            events: json!([
                { "runId": "r", "status": "ok", "result": { "payloads": [{ "text": "Done" }],
                  "meta": { "agentMeta": { "usage": { "input": 1, "cacheRead": 1 } } } } },
            ]),
        },
    ]
}

fn lines_of(messages: &Value) -> Vec<String> {
    messages.as_array().unwrap().iter().map(Value::to_string).collect()
}

/// A user's home folder, in which the client is a script that prints the file `output`.
struct Replayer {
    recording: Recording,
    folder: TempDir,
}

impl Replayer {
    fn new(recording: Recording) -> Self {
        let folder = tempfile::tempdir().unwrap();
        // A shell writes the script, because a file that this process has open for writing cannot
        // be run.
        let setup = format!(
            "mkdir work .gemini; echo '{}' > .gemini/settings.json; \
             printf '#!/bin/sh\\nexec /bin/cat ~/output' > {name}; chmod +x {name}",
            json!({ "tools": { "core": [] }, "security": { "folderTrust": { "enabled": false } } }),
            name = recording.client.label(),
        );
        let status = Command::new("sh").args(["-ec", &setup]).current_dir(&folder).status();
        assert!(status.unwrap().success());
        Self { recording, folder }
    }

    async fn run(&self, events: &[String]) -> TurnLog {
        let (Recording { client, opening, .. }, folder) = (&self.recording, self.folder.path());
        fs::write(folder.join("output"), [&lines_of(opening), events].concat().join("\n")).unwrap();
        let binding = Binding::new(*client, Mode::Write, folder.join("work"));
        let vars = ["HOME", "PATH"].map(|name| (name.into(), folder.display().to_string())).into();
        let inherited = Inherited::of(&binding, &vars, &[]).unwrap();
        let home = Home::locate(Some(folder.join("crewline"))).unwrap();
        let probe = Probe::new(&binding, &inherited, &home).unwrap();
        let turn = TurnInput {
            prompt: String::new(),
            bridge: "crewline".into(),
            agent: AgentId(1),
            team: Name::from_folder("api"),
            timeout: Duration::ZERO,
        };
        let ended = clients::adapter(*client).unwrap().driver.run_turn(&probe.context, &turn).await;
        let mut log = std::mem::take(&mut *probe.context.log());
        ended.unwrap_or_else(|error| log.failed(&error.message));
        log
    }
}

#[tokio::test]
async fn noise_is_ignored_and_truncated_result_fails() {
    let mut random = Rng::with_seed(5);
    let noise = ["warning: ", "Done", "success", "字", "\x1b[2J", "\0", "[", "\"", "7", "}", " "];
    for replayer in recordings().map(Replayer::new) {
        for _ in 0..20 {
            let mut lines = lines_of(&replayer.recording.events);
            for _ in 0..random.usize(..5) {
                let line = (0..random.usize(..=5)).map(|_| random.choice(noise).unwrap()).collect();
                lines.insert(random.usize(..lines.len()), line);
            }
            let whole = replayer.run(&lines).await;
            assert_eq!(whole.verdict(), (TurnEnding::Completed, None), "{lines:?}");
            assert_eq!(whole.last_message.as_deref(), Some("Done"), "{lines:?}");

            let result = lines.last_mut().unwrap();
            result.truncate(random.usize(..result.len()));
            assert_eq!(replayer.run(&lines).await.verdict().0, TurnEnding::Failed, "{lines:?}");
        }
    }
}

#[tokio::test]
async fn output_of_any_shape_gives_a_bounded_log() {
    fn mangle(value: &mut Value, random: &mut Rng) {
        let odd =
            [json!(null), json!(i64::MAX), json!(-1e300), json!([[]]), json!({}), json!(true)];
        match (random.u8(..14), value) {
            (0, value) => *value = random.choice(odd).unwrap(),
            (1, value) => *value = "字".repeat(random.usize(..30_000)).into(),
            (_, Value::Array(items)) => items.iter_mut().for_each(|it| mangle(it, random)),
            (_, Value::Object(fields)) => fields.values_mut().for_each(|it| mangle(it, random)),
            _ => {}
        }
    }
    let mut random = Rng::with_seed(6);
    for replayer in recordings().map(Replayer::new) {
        let Recording { client, events, .. } = &replayer.recording;
        for _ in 0..25 {
            let lines = (0..6).map(|_| {
                let mut event = random.choice(events.as_array().unwrap()).unwrap().clone();
                mangle(&mut event, &mut random);
                event.to_string()
            });
            let log = replayer.run(&lines.collect::<Vec<_>>()).await;
            let (ending, cause) = log.verdict();
            assert!(ending == TurnEnding::Completed || cause.is_some(), "{client}");
            assert!(cause.unwrap_or_default().chars().count() < 1000, "{client}");
            assert!(log.output().len() <= limits::OUTPUT_BYTES, "{client}");
        }
    }
}
