//! How opencode's input box looks, for `tmux-poke`.

use crate::panes::ScreenRules;

pub const RULES: ScreenRules = ScreenRules {
    top: None,
    bottom: r"^\s*╹▀+",
    side_bar_gap: Some(2),
    row: r"^\s*┃  ",
    first_row: r"^\s*┃",
    // A blank row above, and below it another and the row that names the agent.
    margins: (1, 2),
    empty: r#"^(Ask anything(…|\.\.\.)( ".*")?)?$"#,
    pasted: r"^\[Pasted~\d+lines\]$",
    busy: r"esc (again to )?interrupt",
    other_mode: Some("esc exit shell mode"),
    rows_above: 0,
    unrestricted: Some(r"┃  \S+ auto · "),
    dialog: "△ Permission required|enter (confirm|submit)",
    enter_delay_ms: 0,
};
