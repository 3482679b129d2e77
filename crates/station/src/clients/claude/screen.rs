//! How Claude Code's input box looks, for `tmux-poke`.

use crate::client::screen::{FramedBox, ScreenRules};

pub const RULES: ScreenRules = ScreenRules {
    framed: FramedBox {
        // The top border can contain the session's name.
        top: Some("^─{3}"),
        bottom: "^─{3}.*",
        row: r"^[❯ ][ \u{a0}]",
        first_row: "^❯",
        has_caption: false,
        not_footer: None,
    },
    bare: None,
    side_bar_gap: None,
    has_scroll_bar: false,
    empty: "^$",
    pasted: r"^\[Pastedtext#\d+(\+\d+lines)?\]$",
    busy_title: None,
    busy: "esc to interrupt",
    other_mode: None,
    rows_above: 0,
    unrestricted: Some("bypass permissions on"),
    dialog: r"^\s*❯ \d+\. |(?i)esc to (cancel|close)",
    min_size: |_| (40, 12),
    enter_delay_ms: 0,
};
