//! Suggestions for people who type another tool's command that Crewline does not have.

/// Each row holds a command's first word, a flag that must also be present, and the advice.
const ADVICE: &[(&str, Option<&str>, &str)] = &[
    ("watch", Some("--dry-run"), WATCH_DRY_RUN),
    ("name", None, "`crewline this NAME` names the pane or window that you are in."),
    ("whoami", None, "`crewline this` shows your name."),
    ("unbind", None, "`crewline rm NAME` takes a name out of its team."),
    ("setup", None, "`crewline install` sets up your clients, and `crewline add` names a pane."),
    ("install-skill", None, "`crewline install` gives each client its skill."),
];
const WATCH_DRY_RUN: &str = "`crewline listen --dry-run` verifies wakes and starts nothing. \
    Crewline's `watch` writes one agent's mail to files.";
const BARE_INIT: &str = "`init` binds a headless agent. A folder needs no setting up: its team is \
    there already, and `crewline add NAME PANE` names a pane in it.";

/// Returns advice for a command line that did not parse. `words` excludes the program's name.
pub fn advice(words: &[String]) -> Option<&'static str> {
    let words: Vec<_> = words.iter().map(String::as_str).filter(|it| *it != "--json").collect();
    if words == ["init"] {
        return Some(BARE_INIT);
    }
    let matches = |(command, flag, _): &&(&str, Option<&str>, &str)| {
        words.first() == Some(command) && flag.is_none_or(|flag| words.contains(&flag))
    };
    ADVICE.iter().find(matches).map(|(_, _, advice)| *advice)
}
