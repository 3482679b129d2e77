//! Seeded property tests of what the station parses itself: screens, clients' output and pane targets.

use std::fs;
use std::time::Duration;

use crewline_protocol::ops::{Mode, TurnEnding};
use crewline_protocol::{AgentId, ClientKind, Name, PaneSettings, limits};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::headless::account::Account;
use crate::headless::adapter::{self, Reader, Setting, TurnSetting};
use crate::headless::{Binding, WayBack};
use crate::panes::seen::Seen;
use crate::panes::{ScreenRules, unknown};
use crate::tmux::{Screen, spelled_for_tmux};
use crate::{Home, clients};

fn some_of(random: &mut Rng, pieces: &[&str], most: usize) -> String {
    (0..random.usize(..=most)).map(|_| pieces[random.usize(..pieces.len())]).collect()
}

/// Each real client's recorded screens whose names begin so, as its rules, status and rows.
fn recorded(state: &str) -> Vec<(&'static ScreenRules, String, String)> {
    let mut found = Vec::new();
    for client in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/screens")).unwrap().flatten() {
        let name = client.file_name().into_string().unwrap();
        let kind = ClientKind::parse(name.split('-').next().unwrap()).unwrap();
        for file in fs::read_dir(client.path()).unwrap().flatten() {
            if file.file_name().to_string_lossy().starts_with(state) {
                let text = fs::read_to_string(file.path()).unwrap();
                let (status, rows) = text.split_once('\n').unwrap();
                found.push((clients::screen_rules(kind).unwrap(), status.into(), rows.into()));
            }
        }
    }
    assert!(!found.is_empty());
    found
}

const SCREEN_PIECES: &[&str] = &[
    "a",
    "word",
    " ",
    "\n",
    "字",
    "🦀",
    "e\u{301}",
    "❯ ",
    "› ",
    "> ",
    " > ",
    "───",
    "┃  ",
    "╹▀",
    "▄",
    "\x1b[2m",
    "\x1b[0m",
    "\x1b[38;5;8m",
    "\x1b[38;2;1m",
    "\x1b[",
    "\x1b]8;;x",
    "\x1b\\",
    "\0",
    "m",
];

#[test]
fn styles_and_links_never_change_a_screens_text() {
    let mut random = Rng::with_seed(1);
    let styles = ["\x1b[2m", "\x1b[0;1m", "\x1b[38;5;8m", "\x1b[48;2;0;2;90m", "\x1b]8;;a:m\x1b\\"];
    for _ in 0..300 {
        let plain = some_of(&mut random, &["a", "m", " ", "字", "🦀", "[", ";", "\n"], 60) + ".";
        let styled: String =
            plain.chars().map(|c| format!("{}{c}", some_of(&mut random, &styles, 2))).collect();
        let screen = Screen::parse("0 0 1 0 0 ", &styled).unwrap();
        let rows = Vec::from_iter((0..screen.height()).map(|row| screen.row(row)));
        assert_eq!(rows, Vec::from_iter(plain.lines().map(str::trim_end)), "{styled:?}");
    }
}

#[test]
fn whatever_is_typed_in_an_idle_clients_box_is_never_an_empty_prompt() {
    let mut random = Rng::with_seed(2);
    let keys = ["a", "Z", "7", " ", "字", "?", "/", ">", "❯", "─", "Ask anything"];
    for (rules, status, rows) in recorded("idle") {
        let idle = Screen::parse(&status, &rows).unwrap();
        let (left, row) = idle.cursor;
        let judge = |draft: &str, cursor: usize| {
            let mut rows = Vec::from_iter(rows.lines().map(str::to_owned));
            // Some clients hide the terminal's cursor, and draw their own.
            let cells = draft.chars().chain("   ".chars()).enumerate();
            let cells =
                cells.map(|(at, it)| format!("\x1b[{}m{it}", if at == cursor { 7 } else { 0 }));
            rows[row] =
                format!("\x1b[0m{:left$}{}", idle.text(row, 0..left), String::from_iter(cells));
            let mut screen = Screen::parse(&status, &rows.join("\n")).unwrap();
            screen.cursor.0 = left + cursor;
            rules.judge(&screen, None)
        };
        assert!(matches!(judge(&idle.solid_text(row, left..usize::MAX), 0), Seen::Empty { .. }));
        for _ in 0..15 {
            let draft = some_of(&mut random, &keys, 4) + "x" + &some_of(&mut random, &keys, 3);
            let seen = judge(&draft, random.usize(..3));
            assert!(!matches!(seen, Seen::Empty { .. } | Seen::Ours), "{draft:?}");
        }
    }
}

#[test]
fn a_mangled_screen_is_judged_and_holds_no_paste_that_was_not_made() {
    let mut random = Rng::with_seed(3);
    for (rules, status, rows) in recorded("") {
        for _ in 0..4 {
            let mut rows = Vec::from_iter(rows.lines().map(str::to_owned));
            for _ in 0..4 {
                let at = random.usize(..rows.len());
                rows[at] = some_of(&mut random, SCREEN_PIECES, 8);
            }
            let kept = &rows[random.usize(..3)..rows.len() - random.usize(..3)];
            let mut screen = Screen::parse(&status, &kept.join("\n")).unwrap();
            if random.bool() {
                screen.cursor = (random.usize(..200), random.usize(..60));
            }
            let typed = Some("a paste").filter(|_| random.bool());
            let as_unknown = unknown::judge(&screen, &PaneSettings::default(), typed);
            for seen in [rules.judge(&screen, typed), as_unknown] {
                assert!(typed.is_some() || !matches!(seen, Seen::Ours | Seen::BelowOurs));
            }
        }
    }
}

#[test]
fn a_pane_target_stays_one_argument_of_one_command() {
    let mut random = Rng::with_seed(4);
    let pieces = ["%", "3", ".", ":", "main", ";", "\\", " ", "\n", "\0", "\u{a0}", "字", "{", "#"];
    let mut accepted = 0;
    for _ in 0..5000 {
        let target = some_of(&mut random, &pieces, 6);
        let Some(spelled) = spelled_for_tmux(&target) else { continue };
        accepted += 1;
        assert!(
            !spelled.is_empty() && !spelled.ends_with(';') && !spelled.contains(char::is_control)
        );
        assert_eq!(spelled.replace(':', "."), target.trim().replace(':', "."));
        assert_eq!(spelled_for_tmux(&spelled).as_ref(), Some(&spelled));
    }
    assert!(accepted > 1000);
}

/// What each client prints for a turn that calls a tool and then says "Done". The last is its result.
fn turns() -> [(ClientKind, Value); 6] {
    let update = |update| json!({ "method": "session/update", "params": { "update": update } });
    let blocks = |kind, block| json!({ "type": kind, "message": { "content": [block] } });
    [
        (
            ClientKind::ClaudeCode,
            json!([
                { "type": "system", "subtype": "init", "session_id": "s" },
                blocks("assistant", json!({ "type": "tool_use", "id": "1", "name": "Read", "input": {} })),
                blocks("user", json!({ "type": "tool_result", "tool_use_id": "1", "content": "x" })),
                { "type": "result", "subtype": "success", "is_error": false, "result": "Done",
                  "modelUsage": { "m": { "inputTokens": 1, "cacheReadInputTokens": 2, "costUSD": 0.1 } } },
            ]),
        ),
        (
            ClientKind::Codex,
            json!([
                { "type": "thread.started", "thread_id": "s" },
                { "type": "item.completed", "item": { "type": "command_execution", "exit_code": 0 } },
                { "type": "item.completed", "item": { "type": "agent_message", "text": "Done" } },
                { "type": "turn.completed", "usage": { "input_tokens": 1 } },
            ]),
        ),
        (
            ClientKind::Gemini,
            json!([
                { "type": "init", "session_id": "s" },
                { "type": "tool_use", "tool_id": "1", "tool_name": "read_file", "parameters": {} },
                { "type": "tool_result", "tool_id": "1", "status": "success" },
                { "type": "message", "role": "assistant", "content": "Done" },
                { "type": "result", "status": "success", "stats": { "models": { "m": { "cached": 1 } } } },
            ]),
        ),
        (
            ClientKind::Opencode,
            json!([
                { "type": "tool_use", "sessionID": "s", "part": { "tool": "read", "state": { "status": "completed" } } },
                { "type": "text", "part": { "text": "Done" } },
                { "type": "step_finish", "part": { "reason": "stop", "tokens": { "input": 1, "cache": { "read": 1 } } } },
            ]),
        ),
        (
            ClientKind::Hermes,
            json!([
                { "id": "initialize", "result": {} },
                { "id": "session/new", "result": { "sessionId": "s" } },
                { "id": "session/set_mode", "result": {} },
                update(json!({ "sessionUpdate": "agent_message_chunk", "content": { "text": "Done" } })),
                { "id": "session/prompt", "result": { "stopReason": "end_turn", "usage": { "inputTokens": 1 } } },
            ]),
        ),
        (
            ClientKind::OpenClaw,
            json!([
                { "runId": "r", "status": "ok", "result": { "payloads": [{ "text": "Done" }],
                  "meta": { "agentMeta": { "usage": { "input": 1, "cacheRead": 1 } } } } },
            ]),
        ),
    ]
}

fn reader_of(client: ClientKind) -> Box<dyn Reader> {
    let folder = tempfile::tempdir().unwrap();
    let (scratch, team) = (folder.path(), &Name::parse("api").unwrap());
    let binding = json!({ "client": client, "mode": Mode::Write, "cwd": scratch });
    let binding: &Binding = &serde_json::from_value(binding).unwrap();
    let vars = &[("HOME".into(), scratch.display().to_string())].into();
    let home = Home::locate(Some(scratch.into())).unwrap();
    let way_back = &WayBack { home, program: "crewline".into(), hub: None, authority: None };
    let setting = Setting { binding, conversation: None, vars, scratch, is_confined: false };
    let turn =
        TurnSetting { prompt: "", way_back, agent: AgentId(1), team, timeout: Duration::ZERO };
    (adapter::of(client).unwrap().turn)(&setting, &turn).unwrap().reader
}

fn account_of(client: ClientKind, lines: impl IntoIterator<Item = String>) -> Account {
    let (mut reader, mut account) = (reader_of(client), Account::default());
    lines.into_iter().for_each(|line| reader.line(&line, &mut account));
    reader.finish(&mut account);
    account
}

#[test]
fn noise_changes_no_turn_and_a_result_that_is_cut_short_is_no_success() {
    let mut random = Rng::with_seed(5);
    let noise = ["warning: ", "Done", "success", "字", "\x1b[2J", "\0", "[", "\"", "7", "}", " "];
    for (client, events) in turns() {
        for _ in 0..20 {
            let mut lines = Vec::from_iter(events.as_array().unwrap().iter().map(Value::to_string));
            for _ in 0..random.usize(..5) {
                lines.insert(random.usize(..lines.len()), some_of(&mut random, &noise, 5));
            }
            let whole = account_of(client, lines.clone());
            assert_eq!(whole.verdict("exited", false).0, TurnEnding::Completed, "{lines:?}");
            assert_eq!(whole.last_message.as_deref(), Some("Done"), "{lines:?}");

            let result = lines.last_mut().unwrap();
            result.truncate(random.usize(..result.len()));
            let cut = account_of(client, lines.clone());
            assert_eq!(cut.verdict("exited", false).0, TurnEnding::Failed, "{lines:?}");
        }
    }
}

#[test]
fn output_of_any_shape_gives_a_bounded_account() {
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
    for (client, events) in turns() {
        let events = events.as_array().unwrap();
        for _ in 0..25 {
            let lines = (0..6).map(|_| {
                let mut event = random.choice(events).unwrap().clone();
                mangle(&mut event, &mut random);
                event.to_string()
            });
            let account = account_of(client, lines);
            let (ending, cause) = account.verdict("exited", false);
            assert!(ending == TurnEnding::Completed || cause.is_some(), "{client}");
            assert!(cause.unwrap_or_default().chars().count() < 1000, "{client}");
            assert!(account.output().len() <= limits::OUTPUT_BYTES, "{client}");
        }
    }
}
