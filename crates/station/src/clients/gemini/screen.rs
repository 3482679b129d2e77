//! How Gemini CLI's input box looks, for `tmux-poke`.

use crate::panes::ScreenRules;

pub const RULES: ScreenRules = ScreenRules {
    // Half blocks with true colour, blank rows without, and rules where backgrounds are off.
    top: Some("^(▄*|─+)$"),
    bottom: "^(▀*|─+)$",
    side_bar_gap: None,
    row: "^ [>* ] ",
    first_row: "^ [>*]",
    margins: (0, 0),
    empty: "^(Type your message or @path/to/file|Press 'Esc' for NORMAL mode\\.)$",
    pasted: r"^\[PastedText:\d+(lines|chars)\]$",
    busy: r"^✦  Working| \(esc to cancel, \d",
    other_mode: Some("^✋"),
    rows_above: 5,
    unrestricted: Some(r"^ \* "),
    dialog: r"^│ ● \d+\. |^✋",
    // It takes an Enter within 40 ms of a paste for part of that.
    enter_delay_ms: 100,
};
