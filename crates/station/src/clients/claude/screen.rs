//! How Claude Code's input box looks, for `tmux-poke`.

use crate::panes::ScreenRules;

pub const RULES: ScreenRules = ScreenRules {
    // A session's name can stand in the upper rule.
    top: Some("^─{3}"),
    bottom: "^─{3}.*",
    side_bar_gap: None,
    row: r"^[❯ ][ \u{a0}]",
    first_row: "^❯",
    margins: (0, 0),
    empty: "^$",
    pasted: r"^\[Pastedtext#\d+(\+\d+lines)?\]$",
    busy: "esc to interrupt",
    other_mode: None,
    rows_above: 0,
    unrestricted: Some("bypass permissions on"),
    dialog: r"^\s*❯ \d+\. |(?i)esc to cancel",
    enter_delay_ms: 0,
};
