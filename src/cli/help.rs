//! The top-level help: the everyday commands, or all of them.

type Groups = &'static [(&'static str, &'static [&'static str])];

/// What a newcomer needs for the two main jobs.
pub const EVERYDAY: Groups = &[
    ("Set up", &["install", "doctor", "config"]),
    ("Talk", &["talk", "send", "reply", "inbox", "log"]),
    ("Work", &["work", "diff", "land", "task", "handoff"]),
    ("See", &["top", "list", "transcript", "ui", "demo"]),
    ("Run", &["spawn", "approve", "deny", "stop", "resume", "rm"]),
];

pub const ALL: Groups = &[
    (
        "Set up",
        &[
            "install",
            "connect",
            "uninstall",
            "doctor",
            "status",
            "config",
            "learn",
            "completion",
            "man",
            "update-check",
        ],
    ),
    (
        "Talk",
        &["talk", "send", "reply", "inbox", "result", "poke", "log", "search", "mute", "resume"],
    ),
    ("Team", &["list", "this", "add", "update", "rm", "check", "team", "preamble", "migrate"]),
    (
        "Work",
        &["work", "diff", "review", "land", "transcript", "handoff", "restore", "task", "channel"],
    ),
    ("See", &["top", "ui", "demo"]),
    (
        "Run",
        &[
            "supervise",
            "watch",
            "spawn",
            "project",
            "approve",
            "deny",
            "stop",
            "open",
            "usage",
            "budget",
        ],
    ),
    ("Hub", &["daemon", "token", "backup", "export", "import", "mcp", "hook"]),
    ("Share", &["start", "init", "listen", "owner", "device", "audit"]),
];

const EXAMPLES: &str = "\
  crewline install                    Set up your coding clients
  crewline ask codex \"Is this safe?\"  Ask, and print the answer
  crewline work \"Add coupons\"         Get it written, checked and landed
  crewline top                        See what needs you";

pub fn with_everyday_commands(command: clap::Command) -> clap::Command {
    let more =
        "\n`crewline help --all` lists every command. `crewline help COMMAND` explains one.\n";
    with_groups(command, EVERYDAY, more)
}

pub fn with_all_commands(command: clap::Command) -> clap::Command {
    let heading = *command.get_styles().get_header();
    with_groups(command, ALL, &format!("\n{heading}Options:{heading:#}\n{{options}}\n"))
}

/// Clap lists subcommands under one heading, so the groups are written into its template.
fn with_groups(mut command: clap::Command, groups: Groups, ending: &str) -> clap::Command {
    command.build();
    let (heading, literal) =
        (*command.get_styles().get_header(), *command.get_styles().get_literal());
    let mut template = String::from("{about}\n\n{usage-heading} {usage}\n");
    for (group, names) in groups {
        template += &format!("\n{heading}{group}:{heading:#}\n");
        for subcommand in names.iter().filter_map(|name| command.find_subcommand(name)) {
            let names = Vec::from_iter(
                [subcommand.get_name()].into_iter().chain(subcommand.get_visible_aliases()),
            );
            let about = subcommand.get_about().cloned().unwrap_or_default();
            template += &format!("  {literal}{:<14}{literal:#}{about}\n", names.join(", "));
        }
    }
    template += &format!("\n{heading}Examples:{heading:#}\n  {EXAMPLES}\n{ending}");
    command.help_template(template)
}
