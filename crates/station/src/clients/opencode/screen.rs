//! How opencode's input box looks, for `tmux-poke`.

use crate::client::screen::{BareBox, FramedBox, ScreenRules};

pub const RULES: ScreenRules = ScreenRules {
    framed: FramedBox {
        top: None,
        bottom: r"^\s*╹▀+",
        row: r"^\s*┃  ",
        first_row: r"^\s*┃",
        // The caption names the agent and the model.
        has_caption: true,
        not_footer: None,
    },
    // With `--mini`, the input follows the logo or a turn's summary, and the agent's name is below
    // it.
    bare: Some(BareBox {
        prefix: "^",
        above: r"^(▀▀▀▀|▣ .*)\n$",
        below: r"^ [^\s[:lower:]]+(  .*)?$",
        has_trailing_cursor: false,
    }),
    side_bar_gap: Some(2),
    has_scroll_bar: false,
    empty: r#"^(Ask anything(…|\.\.\.)( ".*")?)?$"#,
    pasted: r"^\[Pasted~\d+lines\]$",
    busy_title: None,
    busy: r"esc (again to )?interrupt",
    other_mode: Some("esc exit shell mode|^ SHELL  Shell mode"),
    rows_above: 0,
    unrestricted: Some(r"┃  \S+ auto · "),
    dialog: "△ Permission required|enter (confirm|submit)",
    min_size: |_| (40, 12),
    enter_delay_ms: 0,
};
