//! What the rig knows of each pinned client: its configuration and how to read its screen.

pub(crate) mod claude;
pub(crate) mod codex;

use crate::tmux::View;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Client {
    Claude,
    Codex,
}

impl Client {
    /// The lines of an open permission dialog that tell it from the next one.
    pub(crate) fn dialog(self, view: &View) -> Option<String> {
        let (opening, choice) = match self {
            Self::Claude => ("\n─", "❯ 1. "),
            Self::Codex if view.title.contains("Action Required") => ("\n\n\n", "› 1. "),
            Self::Codex => return None,
        };
        let (above, _) = view.text.rsplit_once(choice).filter(|_| self.composer(view).is_none())?;
        above.trim_end().rsplit(opening).next().map(str::to_owned)
    }

    /// Placeholder text looks like a draft, so this goes by where the cursor is.
    pub(crate) fn composer_is_empty(self, view: &View) -> bool {
        self.composer(view).is_some_and(|row| view.cursor == (2, row))
    }

    /// The row of the composer. Its mark also leads past prompts, but those have no rule above.
    pub(crate) fn composer(self, view: &View) -> Option<usize> {
        let mark = match self {
            Self::Claude => '❯',
            Self::Codex => '›',
        };
        let rows: Vec<&str> = view.text.lines().collect();
        (1..rows.len()).rfind(|&row| rows[row].starts_with(mark) && rows[row - 1].starts_with('─'))
    }
}
