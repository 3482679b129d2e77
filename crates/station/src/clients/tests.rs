//! Checks of the registry, and of each client's screen rules and key bindings.

use std::collections::HashSet;
use std::fs;

use super::*;
use crate::client::screen::seen::ScreenState;
use crate::client::screen::submit_keys::{ENTER, PRESSABLE};
use crate::tmux::Screen;

const OPENCODE: crewline_protocol::ClientId = opencode::CLIENT.profile.id;

#[test]
fn no_two_clients_share_a_name_or_a_route() {
    for profile in &catalog().0 {
        for name in [profile.id.as_str(), profile.label].iter().chain(profile.aliases) {
            assert_eq!(parse(name), Ok(profile.id), "{name}");
        }
    }
    let routes = catalog().routes();
    assert_eq!(HashSet::<_>::from_iter(&routes).len(), routes.len());
}

/// Each file is a real client's screen: a line of [`Screen::STATUS`], then `capture-pane -e`.
/// Its folder names the client and the set-up, and its name starts with what it shows.
#[test]
fn only_an_idle_clients_empty_box_is_a_prompt() {
    let notice = "Crewline: 1 unread message from claude-api. Call the crewline inbox tool to \
        read it, then act on it and reply if it asks for one.";
    let long = (1..=30).map(|n| format!("line {n} of a long paste")).collect::<Vec<_>>().join("\n");
    let (mut judged, mut wrong) = (0, Vec::new());
    for client in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/screens")).unwrap() {
        let client = client.unwrap();
        let name = client.file_name().into_string().unwrap();
        let kind = parse(name.split('-').next().unwrap());
        let rules = screen_rules(kind.unwrap()).unwrap();
        for file in fs::read_dir(client.path()).unwrap().map(|file| file.unwrap().path()) {
            let text = fs::read_to_string(&file).unwrap();
            let (status, rows) = text.split_once('\n').unwrap();
            let screen = Screen::parse(status, rows).unwrap();
            let state = file.file_stem().unwrap().to_str().unwrap();
            let typed = if state == "pasted-long" { &long } else { notice };
            let (before, after) = (rules.judge(&screen, None), rules.judge(&screen, Some(typed)));
            let is_right = match state.split('-').next().unwrap() {
                "idle" => matches!(before, ScreenState::Empty { .. }),
                "pasted" => (before, after) == (ScreenState::Draft, ScreenState::Ours),
                "busy" => before == ScreenState::Busy,
                "dialog" => (before, after) == (ScreenState::Dialog, ScreenState::Dialog),
                "draft" => after == ScreenState::Draft,
                "small" => before == ScreenState::TooSmall,
                _ => [before, after]
                    .iter()
                    .all(|it| !matches!(it, ScreenState::Empty { .. } | ScreenState::Ours)),
            };
            if !is_right {
                wrong.push(format!("{name}/{state}: {before:?}, then {after:?}"));
            }
            judged += 1;
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
    assert_eq!(judged, 138);
}

/// Each case is a client's file, and the key that is then pressed. `None` holds the wake.
#[test]
fn the_key_is_chosen_from_each_clients_own_file() {
    let newline = r#"{"command": "input.newline", "key": "enter"}"#;
    let submit = r#"{"command": "input.submit", "key": "Ctrl+Enter"}"#;
    let freed = r#"{"command": "-input.newline", "keys": ["alt+enter", "ctrl+enter"]}"#;
    let chat = |bindings| format!(r#"{{"bindings":[{{"context":"Chat","bindings":{bindings}}}]}}"#);
    let cases: [(_, String, _); _] = [
        (gemini::ID, "[]".into(), Some("enter")),
        (gemini::ID, "[not json".into(), Some("enter")),
        (gemini::ID, format!("[{newline}]"), None),
        // Ctrl+Enter is a newline by default, and a newline wins.
        (gemini::ID, format!("[{newline}, {submit}]"), None),
        (
            gemini::ID,
            format!("\u{feff}// Mine\r\n[{newline}, {freed}, {submit}]"),
            Some("ctrl+enter"),
        ),
        (claude::ID, chat(r#"{"ctrl+s": "chat:submit"}"#), Some("enter")),
        (claude::ID, chat(r#"{"enter": null, "ctrl+s": "chat:submit"}"#), None),
        (
            claude::ID,
            chat(r#"{"Return": "chat:newline", "meta+enter": "chat:submit"}"#),
            Some("alt+enter"),
        ),
        (codex::ID, "model = 'm'".into(), Some("enter")),
        (codex::ID, "[tui.keymap.composer]\nsubmit = 'ctrl-x'".into(), None),
        (
            codex::ID,
            "tui.keymap.global.submit = ['ctrl-x', 'shift-enter']".into(),
            Some("shift+enter"),
        ),
        (OPENCODE, r#"{"keybinds": {"leader": "ctrl+a"}}"#.into(), Some("enter")),
        (OPENCODE, r#"{"keybinds": {"input_submit": "ctrl+s"}}"#.into(), None),
        (
            OPENCODE,
            r#"{"keybinds": {"input_submit": "ctrl+s, ctrl+return"}}"#.into(),
            Some("ctrl+enter"),
        ),
    ];
    for (client, text, expected) in cases {
        let dir = tempfile::tempdir().unwrap();
        let file = match client {
            codex::ID => "config.toml",
            OPENCODE => "tui.json",
            _ => "keybindings.json",
        };
        fs::write(dir.path().join(file), &text).unwrap();
        let rebound = (window_rules(client).unwrap().submit_keys)(dir.path());
        let bytes = rebound.map_or(Ok(ENTER), |keys| keys.choose()).ok();
        let pressed = PRESSABLE.iter().find(|it| Some(it.1) == bytes).map(|it| it.0);
        assert_eq!(pressed, expected, "{client}: {text}");
    }
}
