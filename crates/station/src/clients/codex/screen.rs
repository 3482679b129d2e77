//! How Codex's input box looks, for `tmux-poke`.

use crate::panes::ScreenRules;

pub const RULES: ScreenRules = ScreenRules {
    top: Some("^─{3}"),
    bottom: "^─{3}.*",
    side_bar_gap: None,
    row: "^[› ] ",
    first_row: "^›",
    margins: (0, 0),
    empty: "^$",
    pasted: r"^\[PastedContent\d+chars\]$",
    // A spinner leads the title too, unless animations are off.
    busy: r"\(\d.* esc to interrupt\)|^[⠁-⣿] ",
    other_mode: None,
    rows_above: 5,
    unrestricted: None,
    dialog: r"^› \d+\. |Action Required",
    enter_delay_ms: 0,
};
