//! Which key submits a prompt, for a user who has changed their client's key bindings.

use std::path::PathBuf;

pub const ENTER: &str = "\r";

/// The keys that Crewline may press, best first, with the bytes of each.
///
/// Only forms of Enter are listed, because a key such as Ctrl-Y can have a second meaning in the
/// client, such as turning approvals off.
pub(crate) const PRESSABLE: [(&str, &str); 4] = [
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
    /// The bound keys, normalized by [`key_name`].
    pub keys: Vec<String>,
}

impl SubmitKeys {
    /// Returns the bytes of the key to press. The error names the setting that leaves no usable
    /// key.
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

/// Normalizes a key's name across clients. For example, `Option-Return` becomes `alt+enter`.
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
