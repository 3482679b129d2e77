//! The states that a pane's screen can be in.

use regex_lite::Regex;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ScreenState {
    /// An empty prompt. Unless `is_bare` is set, Enter there could submit a suggestion.
    Empty {
        is_bare: bool,
    },
    /// A prompt that holds what was pasted, and nothing else.
    Ours,
    /// The pasted text, with the cursor at the start of the next row.
    BelowOurs,
    Draft,
    /// A paste left by an interrupted wake, as when the daemon stopped. A person may have edited
    /// it.
    Leftover,
    Busy,
    Dialog,
    /// The pane has too few columns or rows to be classified.
    TooSmall,
    Unrecognised,
}

impl ScreenState {
    /// Explains why this state holds a wake back.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Draft | Self::Ours | Self::BelowOurs => "held: there is a draft in its input box",
            Self::Leftover => "held: an earlier paste is still in its input box; send or delete it",
            Self::Busy => "held until its turn ends",
            Self::Dialog => "held: a dialog is open in its pane",
            Self::TooSmall => "held: its pane is too small to show its input box; make it larger",
            Self::Empty { .. } | Self::Unrecognised => {
                "held: its pane shows no prompt that is recognised as empty"
            }
        }
    }
}

/// Removes whitespace and frame characters, so that text can be compared however a program wraps
/// and frames it.
pub fn without_layout(text: &str) -> String {
    text.chars().filter(|c| !c.is_whitespace() && !matches!(c, '│' | '┃' | '\u{200b}')).collect()
}

pub fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("built-in patterns are tested, and those in settings are checked")
}
