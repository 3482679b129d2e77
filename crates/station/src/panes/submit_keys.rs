//! Which key submits a prompt, for a user who has changed their client's key bindings.

use std::path::PathBuf;

use crewline_protocol::ClientKind;

use crate::clients;
use crate::process::Process;

pub const ENTER: &str = "\r";

/// The keys that Crewline may press, best first, with the bytes of each.
///
/// Only forms of Enter are listed, because a key such as Ctrl-Y can have a second meaning in the
/// client, such as turning approvals off.
const PRESSABLE: [(&str, &str); 4] = [
    ("enter", ENTER),
    ("alt+enter", "\x1b[13;3u"),
    ("shift+enter", "\x1b[13;2u"),
    ("ctrl+enter", "\x1b[13;5u"),
];

/// The keys that submit a prompt, as one of the user's files binds them.
#[derive(Debug)]
pub struct SubmitKeys {
    pub file: PathBuf,
    /// The client's name for the action.
    pub setting: &'static str,
    /// Each as [`key_name`] spells it.
    pub keys: Vec<String>,
}

impl SubmitKeys {
    /// The bytes of the key to press. The error names the setting that is in the way.
    pub fn choose(&self) -> Result<&'static str, String> {
        let bound = PRESSABLE.iter().find(|(name, _)| self.keys.iter().any(|key| key == name));
        bound.map(|(_, bytes)| *bytes).ok_or_else(|| {
            format!("{} leaves no form of Enter for {}", self.file.display(), self.setting)
        })
    }

    pub fn remedy(&self) -> String {
        format!(
            "Bind Alt+Enter, Shift+Enter or Ctrl+Enter to {} too, and not to a newline. Then \
             restart the window.",
            self.setting
        )
    }
}

/// The bytes that submit a prompt in a running program. The error is as for [`SubmitKeys::choose`].
pub fn for_program(client: ClientKind, process: Process) -> Result<&'static str, String> {
    let rebound = clients::facts(client)
        .and_then(|facts| (facts.submit_keys)(&(facts.setup.config_dir)(&process.vars())?));
    rebound.map_or(Ok(ENTER), |keys| keys.choose())
}

/// One spelling for the clients' many: `Option-Return` is `alt+enter`.
pub fn key_name(written: &str) -> String {
    let written = written.to_lowercase();
    let parts = written.split(['+', '-']).map(|part| match part.trim() {
        "return" => "enter",
        "control" => "ctrl",
        "option" | "opt" | "meta" => "alt",
        other => other,
    });
    parts.collect::<Vec<_>>().join("+")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each case is a client's file, and the key that is then pressed. `None` holds the wake.
    #[test]
    fn the_key_is_chosen_from_each_clients_own_file() {
        use ClientKind::{ClaudeCode, Codex, Gemini, Opencode};
        let newline = r#"{"command": "input.newline", "key": "enter"}"#;
        let submit = r#"{"command": "input.submit", "key": "Ctrl+Enter"}"#;
        let freed = r#"{"command": "-input.newline", "keys": ["alt+enter", "ctrl+enter"]}"#;
        let chat =
            |bindings| format!(r#"{{"bindings":[{{"context":"Chat","bindings":{bindings}}}]}}"#);
        let cases: [(_, String, _); _] = [
            (Gemini, "[]".into(), Some("enter")),
            (Gemini, "[not json".into(), Some("enter")),
            (Gemini, format!("[{newline}]"), None),
            // Ctrl+Enter is a newline by default, and a newline wins.
            (Gemini, format!("[{newline}, {submit}]"), None),
            (
                Gemini,
                format!("\u{feff}// Mine\r\n[{newline}, {freed}, {submit}]"),
                Some("ctrl+enter"),
            ),
            (ClaudeCode, chat(r#"{"ctrl+s": "chat:submit"}"#), Some("enter")),
            (ClaudeCode, chat(r#"{"enter": null, "ctrl+s": "chat:submit"}"#), None),
            (
                ClaudeCode,
                chat(r#"{"Return": "chat:newline", "meta+enter": "chat:submit"}"#),
                Some("alt+enter"),
            ),
            (Codex, "model = 'm'".into(), Some("enter")),
            (Codex, "[tui.keymap.composer]\nsubmit = 'ctrl-x'".into(), None),
            (
                Codex,
                "tui.keymap.global.submit = ['ctrl-x', 'shift-enter']".into(),
                Some("shift+enter"),
            ),
            (Opencode, r#"{"keybinds": {"leader": "ctrl+a"}}"#.into(), Some("enter")),
            (Opencode, r#"{"keybinds": {"input_submit": "ctrl+s"}}"#.into(), None),
            (
                Opencode,
                r#"{"keybinds": {"input_submit": "ctrl+s, ctrl+return"}}"#.into(),
                Some("ctrl+enter"),
            ),
        ];
        for (client, text, expected) in cases {
            let dir = tempfile::tempdir().unwrap();
            let file = match client {
                Codex => "config.toml",
                Opencode => "tui.json",
                _ => "keybindings.json",
            };
            std::fs::write(dir.path().join(file), &text).unwrap();
            let rebound = (clients::facts(client).unwrap().submit_keys)(dir.path());
            let bytes = rebound.map_or(Ok(ENTER), |keys| keys.choose()).ok();
            let pressed = PRESSABLE.iter().find(|it| Some(it.1) == bytes).map(|it| it.0);
            assert_eq!(pressed, expected, "{client}: {text}");
        }
    }
}
