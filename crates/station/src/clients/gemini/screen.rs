//! How Gemini CLI's input box looks, for `tmux-poke`.

use crate::client::screen::{BareBox, FramedBox, ScreenRules};

pub const RULES: ScreenRules = ScreenRules {
    framed: FramedBox {
        // The edge is half blocks with true colour, a blank row without it, and a line if
        // backgrounds are off.
        top: Some("^(▄*|─+)$"),
        bottom: "^(▀*|─+)$",
        row: "^ [>* ] ",
        first_row: "^ [>*]",
        has_caption: false,
        not_footer: Some("^[✦│╭╰▄▀─]|^ [>*!(]"),
    },
    // Its screen reader mode names the approval mode in place of the `>`.
    bare: Some(BareBox {
        prefix: "^(>|YOLO mode|Plan mode|Accepting edits) ",
        above: "",
        below: "^$",
        has_trailing_cursor: true,
    }),
    side_bar_gap: None,
    has_scroll_bar: false,
    empty: "^(Type your message or @path/ ?to/ ?file|Press 'Esc' for NORMAL mode\\.|\
            Press 'i' for INSERT mode\\.)$",
    pasted: r"^\[PastedText:\d+(lines|chars)\]$",
    busy_title: Some("^[✦⏲]"),
    // A narrow pane truncates or hides the hint. The spinner then counts as busy, and so does any
    // text in the status row above the line, except "Executing Hook", which can stay after a turn.
    busy: concat!(
        r" \(esc to cancel, \d| \((e|es|esc|esc t|esc to|esc to c[ancel,]*)$|^ *[⠁-⣿] ",
        r"|^ {1,3}([^E\s]|E[^x]).*\n─+\n",
    ),
    other_mode: Some("^✋"),
    rows_above: 7,
    unrestricted: Some(r"^ \* |^YOLO mode "),
    // The second pattern matches a shell tool that the user has focused, which would receive a
    // paste.
    dialog: concat!(
        r"^│ ● +\d+\. |^✋|^\(checked\) \d+\. |^(│ )?\(Press Esc to close\)",
        r"|^│.*\(Focused\)|to unfocus\) *│?$",
    ),
    // If the title does not show whether it is busy, the rows above the box must be visible.
    min_size: |screen| {
        if screen.title.starts_with(['◇', '✦', '⏲']) { (20, 6) } else { (40, 12) }
    },
    // Gemini CLI treats an Enter within 40 ms of a paste as part of the paste.
    enter_delay_ms: 100,
};
