//! Seeded property tests of what the station parses itself: screens and pane targets.

use std::fs;

use crewline_protocol::PaneSettings;
use fastrand::Rng;

use super::unknown;
use crate::client::screen::ScreenRules;
use crate::client::screen::seen::ScreenState;
use crate::clients;
use crate::tmux::{Screen, normalize_target};

fn some_of(random: &mut Rng, pieces: &[&str], max: usize) -> String {
    (0..random.usize(..=max)).map(|_| pieces[random.usize(..pieces.len())]).collect()
}

/// Loads the real clients' recorded screens whose names start with `state`, as rules, status and
/// rows.
fn recorded(state: &str) -> Vec<(&'static ScreenRules, String, String)> {
    let mut found = Vec::new();
    for client in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/screens")).unwrap().flatten() {
        let name = client.file_name().into_string().unwrap();
        let kind = clients::parse(name.split('-').next().unwrap()).unwrap();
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
fn draft_is_never_an_empty_prompt() {
    let mut random = Rng::with_seed(2);
    let keys = ["a", "Z", "7", " ", "字", "?", "/", ">", "❯", "─", "Ask anything"];
    for (rules, status, rows) in [recorded("idle-fresh"), recorded("idle-after-turn")].concat() {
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
        assert!(matches!(
            judge(&idle.solid_text(row, left..usize::MAX), 0),
            ScreenState::Empty { .. }
        ));
        for _ in 0..15 {
            let draft = some_of(&mut random, &keys, 4) + "x" + &some_of(&mut random, &keys, 3);
            let seen = judge(&draft, random.usize(..3));
            assert!(!matches!(seen, ScreenState::Empty { .. } | ScreenState::Ours), "{draft:?}");
        }
    }
}

#[test]
fn mangled_screen_never_shows_a_false_paste() {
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
                assert!(
                    typed.is_some() || !matches!(seen, ScreenState::Ours | ScreenState::BelowOurs)
                );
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
        let Some(spelled) = normalize_target(&target) else { continue };
        accepted += 1;
        assert!(
            !spelled.is_empty() && !spelled.ends_with(';') && !spelled.contains(char::is_control)
        );
        assert_eq!(spelled.replace(':', "."), target.trim().replace(':', "."));
        assert_eq!(normalize_target(&spelled).as_ref(), Some(&spelled));
    }
    assert!(accepted > 1000);
}
