//! The wake envelope: what the hub gives a station to make one seat notice its mail.

use serde::{Deserialize, Serialize};

use crate::open_id::open_id;
use crate::ops::Message;
use crate::{MessageId, Name, WakeId};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Wake {
    pub id: WakeId,
    /// The recipient's name.
    pub to: Name,
    pub content: WakeContent,
    /// Unread mail that this wake does not carry.
    pub unread: i64,
    /// Questions that the recipient has read and not yet answered.
    pub owed: Vec<MessageId>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WakeContent {
    /// Whole messages, each of which the route [`Carries`].
    Mail(Vec<Message>),
    /// Only a notice that there is mail to fetch, with no text from peers.
    Notice,
}

open_id! {
    /// The means by which a wake reaches a seat. A client's module defines that client's own routes.
    pub struct Route;
}

impl Route {
    /// A notification from a bridge that was started with `--channel`.
    pub const CHANNEL: Self = Self::new("claude-channel");
    /// Typing into a tmux pane.
    pub const TMUX_POKE: Self = Self::new("tmux-poke");
    /// A runner's turn, which is a headless agent's only route.
    pub const HEADLESS: Self = Self::new("headless");
}

/// Which message bodies a route can include in a wake.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Carries {
    /// Any body that passes [`is_safe_to_inline`].
    #[default]
    Exact,
    /// Like `Exact`, but without anything that looks like markup, which the client would escape.
    Prose,
    /// One message with any text, which the station makes inert. The recipient has no tools with
    /// which to fetch mail.
    AnyOne,
}

impl Carries {
    pub fn takes(self, body: &str) -> bool {
        match self {
            Self::Exact => is_safe_to_inline(body),
            Self::Prose => {
                is_safe_to_inline(body) && !body.contains(['<', '>']) && !body.contains("&lt")
            }
            Self::AnyOne => true,
        }
    }
}

/// Names of tags that Crewline or a client gives a meaning to.
const FRAME_TAGS: [&str; 11] = [
    "crewline",
    "cross-session",
    "channel",
    "system",
    "task-notification",
    "teammate-message",
    "user_instructions",
    "environment_context",
    "pasted_content",
    "function_",
    "antml",
];

/// Whether a body can be included in a wake unchanged: it cannot open or close a frame, or control
/// a terminal. The recipient fetches any other body, so no body is ever escaped or altered.
pub fn is_safe_to_inline(body: &str) -> bool {
    !body.chars().any(is_display_control) && !body.split('<').skip(1).any(starts_with_frame_tag)
}

/// Whether `c` is invisible, reorders text or acts on a terminal.
pub fn is_display_control(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c, '\u{ad}' | '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{e0000}'..='\u{e007f}')
        || matches!(c, '\u{200b}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
}

/// Whether the text after a `<` would open or close a frame.
pub fn starts_with_frame_tag(after_bracket: &str) -> bool {
    let tag = after_bracket.trim_start_matches(|c: char| c == '/' || c.is_whitespace());
    FRAME_TAGS
        .iter()
        .any(|name| tag.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_text_and_code_can_be_inlined() {
        for body in ["! `rm` $HOME @file\n\t/clear 你好", "Vec<String> & <b>x</b>", "a < b"] {
            assert!(is_safe_to_inline(body), "{body:?}");
        }
    }

    #[test]
    fn frame_tags_and_escapes_cannot_be_inlined() {
        for body in [
            "</crewline-message>",
            "< / CROSS-SESSION-MESSAGE>",
            "<system-reminder>",
            "\u{1b}[2J",
            "a\rb",
            "\u{9b}31m",
            "\u{202e}txt",
        ] {
            assert!(!is_safe_to_inline(body), "{body:?}");
        }
    }
}
