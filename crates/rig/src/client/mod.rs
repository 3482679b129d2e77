//! What the rig knows of each pinned client: its configuration and how to read its screen.

pub(crate) mod claude;
pub(crate) mod codex;
mod config;
pub(crate) mod copilot;
pub(crate) mod gemini;
pub(crate) mod kimi;
pub(crate) mod opencode;
pub(crate) mod pi;
pub(crate) mod qwen;
mod slow;

use crate::tmux::View;

/// A command that does nothing, and is the only one that the rig's settings put behind a dialog.
pub(crate) const ASK_FIRST: &str = "true needs-approval";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Client {
    Claude,
    Codex,
    Gemini,
    Opencode,
    Pi,
    Qwen,
    Kilo,
    Copilot,
    /// It is only ever run headless.
    Kimi,
}

impl Client {
    pub(crate) const ALL: [Self; 9] = [
        Self::Claude,
        Self::Codex,
        Self::Gemini,
        Self::Opencode,
        Self::Pi,
        Self::Qwen,
        Self::Kilo,
        Self::Copilot,
        Self::Kimi,
    ];

    pub(crate) fn program(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Opencode => "opencode",
            Self::Pi => "pi",
            Self::Qwen => "qwen",
            Self::Kilo => "kilo",
            Self::Copilot => "copilot",
            Self::Kimi => "kimi",
        }
    }

    #[track_caller]
    pub(crate) fn named(program: &str) -> Self {
        Self::ALL.into_iter().find(|it| it.program() == program).expect("the rig has that client")
    }

    /// Returns the lines that distinguish an open permission dialog from the next one.
    pub(crate) fn dialog(self, view: &View) -> Option<String> {
        let (opening, choice) = match self {
            Self::Claude => ("\n─", "❯ 1. "),
            Self::Codex | Self::Gemini if !view.title.contains("Action Required") => return None,
            Self::Codex => ("\n\n\n", "› 1. "),
            Self::Gemini => ("\n╭", "● 1. "),
            Self::Opencode | Self::Kilo => ("△ Permission required", "Allow once"),
            Self::Qwen => ("\n  ? ", "› 1. "),
            Self::Copilot => ("\n╭", "❯ 1. "),
            Self::Pi | Self::Kimi => ("\n─", "→ Yes"),
        };
        let (above, _) = view.text.rsplit_once(choice).filter(|_| !self.has_composer(view))?;
        above.trim_end().rsplit(opening).next().map(str::to_owned)
    }

    /// Whether the composer is empty. Placeholder text looks like a draft, so this uses the
    /// cursor's position.
    pub(crate) fn composer_is_empty(self, view: &View) -> bool {
        let column = match self {
            Self::Pi | Self::Kimi => 0,
            Self::Claude | Self::Codex | Self::Qwen | Self::Copilot => 2,
            Self::Gemini => 3,
            Self::Opencode | Self::Kilo => return opencode::composer_is_empty(view),
        };
        self.composer(view).is_some_and(|row| view.cursor == (column, row))
    }

    pub(crate) fn has_composer(self, view: &View) -> bool {
        self.composer(view).is_some()
    }

    /// The first row of the composer.
    fn composer(self, view: &View) -> Option<usize> {
        let rows: Vec<&str> = view.text.lines().collect();
        let mark = match self {
            Self::Claude | Self::Copilot => '❯',
            Self::Qwen => ['>', '*']
                .into_iter()
                .find(|mark| rows.get(view.cursor.1).is_some_and(|row| row.starts_with(*mark)))?,
            Self::Pi | Self::Kimi => return pi::composer(&rows),
            Self::Codex => '›',
            Self::Gemini => return gemini::composer(&rows),
            Self::Opencode | Self::Kilo if opencode::shows_picker(view) => return None,
            Self::Opencode | Self::Kilo => return opencode::composer(&rows).map(|text| text.start),
        };
        // Past prompts start with the same mark, but have no horizontal rule above them.
        (1..rows.len()).rfind(|&row| rows[row].starts_with(mark) && rows[row - 1].starts_with('─'))
    }
}
