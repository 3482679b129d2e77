//! What a look at a screen can find.

use regex_lite::Regex;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Seen {
    /// A prompt with nothing in it. Unless it `is_bare`, Enter there could submit a suggestion.
    Empty {
        is_bare: bool,
    },
    /// A prompt that holds what was pasted, and nothing else.
    Ours,
    /// What was pasted, with the cursor at the start of the next row.
    BelowOurs,
    Draft,
    /// A paste whose wake was cut short, as by the daemon stopping. A person may have edited it.
    Leftover,
    Busy,
    Dialog,
    /// The pane has too few columns or rows to tell.
    TooSmall,
    Unrecognised,
}

impl Seen {
    /// Why a wake is held at this.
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

/// Programs wrap and frame their input, so texts are compared without either.
pub fn squeezed(text: &str) -> String {
    text.chars().filter(|c| !c.is_whitespace() && !matches!(c, '│' | '┃')).collect()
}

pub fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("built-in patterns are tested, and those in settings are checked")
}
