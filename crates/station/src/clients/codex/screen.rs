//! How Codex's input box looks, for `tmux-poke`.

use crate::client::screen::{FramedBox, ScreenRules};

pub const RULES: ScreenRules = ScreenRules {
    framed: FramedBox {
        top: Some("^─{3}"),
        // In a wide pane, a side chat can be to the right.
        bottom: "^─{3}[^│]*",
        row: "^[› ] ",
        first_row: "^›",
        has_caption: false,
        not_footer: None,
    },
    bare: None,
    side_bar_gap: None,
    has_scroll_bar: false,
    empty: "^$",
    pasted: r"^\[PastedContent\d+chars\]$",
    // A spinner, unless animations are off.
    busy_title: Some("^[⠁-⣿] "),
    // The interrupt key can be rebound, so any key matches.
    busy: r"\(\d.* to interrupt\)|^[⠁-⣿] ",
    other_mode: Some("^› Ask a follow-up question|Side from main thread"),
    rows_above: 5,
    unrestricted: None,
    dialog: r"^› \d+\. |Action Required",
    min_size: |_| (40, 12),
    enter_delay_ms: 0,
};
