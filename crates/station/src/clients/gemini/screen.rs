//! How Gemini CLI's input box looks, for `tmux-poke`.

use crate::client::screen::{BareBox, FramedBox, ScreenRules};

pub const RULES: ScreenRules = ScreenRules {
    framed: FramedBox {
        // Half blocks with true colour, blank rows without, and rules where backgrounds are off.
        top: Some("^(▄*|─+)$"),
        bottom: "^(▀*|─+)$",
        row: "^ [>* ] ",
        first_row: "^ [>*]",
        has_caption: false,
        not_footer: Some("^[✦│╭╰▄▀─]|^ [>*!(]"),
    },
    // Its screen reader mode names the approval mode in place of the `>`.
    bare: Some(BareBox {
        lead: "^(>|YOLO mode|Plan mode|Accepting edits) ",
        above: "",
        below: "^$",
        has_trailing_cursor: true,
    }),
    side_bar_gap: None,
    empty: "^(Type your message or @path/ ?to/ ?file|Press 'Esc' for NORMAL mode\\.|\
            Press 'i' for INSERT mode\\.)$",
    pasted: r"^\[PastedText:\d+(lines|chars)\]$",
    busy_title: Some("^[✦⏲]"),
    // A narrow pane cuts the hint short, or off. What is left is the spinner, or any text in the
    // status row above the rule, apart from "Executing Hook", which can stay there after a turn.
    busy: concat!(
        r" \(esc to cancel, \d| \((e|es|esc|esc t|esc to|esc to c[ancel,]*)$|^ *[⠁-⣿] ",
        r"|^ {1,3}([^E\s]|E[^x]).*\n─+\n",
    ),
    other_mode: Some("^✋"),
    rows_above: 7,
    unrestricted: Some(r"^ \* |^YOLO mode "),
    // The second line is a shell of the model's that the user has moved into. It would get a paste.
    dialog: concat!(
        r"^│ ● +\d+\. |^✋|^\(checked\) \d+\. |^(│ )?\(Press Esc to close\)",
        r"|^│.*\(Focused\)|to unfocus\) *│?$",
    ),
    // Unless its title says whether it is busy, the rows above the box have to.
    min_size: |screen| {
        if screen.title.starts_with(['◇', '✦', '⏲']) { (20, 6) } else { (40, 12) }
    },
    // It takes an Enter within 40 ms of a paste for part of that.
    enter_delay_ms: 100,
};
