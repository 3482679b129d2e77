//! The command line. Doc comments here and on each command's arguments are its help.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use crewline_protocol::{Code, Error};

use crate::commands::*;
use crate::output::Output;

/// Let coding agents ask, tell and wake each other
#[derive(Parser)]
#[command(name = "crewline", version, max_term_width = 100)]
pub struct Cli {
    #[command(flatten)]
    pub global: Global,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Options for every command")]
pub struct Global {
    /// Print JSON, and errors as JSON on standard error
    #[arg(long, global = true)]
    pub json: bool,
    /// Use this team, not the current folder's
    #[arg(long, global = true, value_name = "NAME")]
    pub team: Option<String>,
    /// Keep state here [default: CREWLINE_HOME, or ~/.crewline]
    #[arg(long, global = true, value_name = "DIR")]
    pub home: Option<PathBuf>,
    /// Trust this authority alone for a hub's certificate [default: CREWLINE_CA, or the system's]
    #[arg(long, global = true, value_name = "FILE")]
    pub ca: Option<PathBuf>,
}

// Only the chosen one is built, since start-up is most of a command's time.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    Install(install::Args),
    Connect(connect::Args),
    Uninstall(uninstall::Args),
    Doctor(doctor::Args),
    Status(status::Args),
    Config(config::Args),
    Learn(learn::Args),
    Completion(completion::Args),
    Talk(talk::Args),
    Send(send::Args),
    Reply(reply::Args),
    Inbox(inbox::Args),
    Result(result::Args),
    Poke(poke::Args),
    Log(log::Args),
    Search(search::Args),
    Mute(mute::Args),
    Resume(resume::Args),
    #[command(visible_alias = "ls")]
    List(list::Args),
    This(this::Args),
    Add(add::Args),
    Update(update::Args),
    #[command(visible_alias = "remove")]
    Rm(rm::Args),
    Check(check::Args),
    Team(team::Args),
    Preamble(preamble::Args),
    Migrate(migrate::Args),
    Task(task::Args),
    Channel(channel::Args),
    Ui(ui::Args),
    Demo(demo::Args),
    Supervise(supervise::Args),
    Watch(watch::Args),
    Spawn(spawn::Args),
    Stop(stop::Args),
    Open(open::Args),
    Usage(usage::Args),
    Budget(budget::Args),
    Daemon(daemon::Args),
    Token(token::Args),
    Backup(backup::Args),
    Export(export::Args),
    Import(import::Args),
    #[command(visible_alias = "serve")]
    Mcp(mcp::Args),
    Hook(hook::Args),
    Start(start::Args),
    Init(init::Args),
    Listen(listen::Args),
    Owner(owner::Args),
    Device(device::Args),
    Audit(audit::Args),
}

const GROUPS: &[(&str, &[&str])] = &[
    (
        "Set up",
        &["install", "connect", "uninstall", "doctor", "status", "config", "learn", "completion"],
    ),
    (
        "Talk",
        &["talk", "send", "reply", "inbox", "result", "poke", "log", "search", "mute", "resume"],
    ),
    ("Team", &["list", "this", "add", "update", "rm", "check", "team", "preamble", "migrate"]),
    ("Work", &["task", "channel"]),
    ("See", &["ui", "demo"]),
    ("Run", &["supervise", "watch", "spawn", "stop", "open", "usage", "budget"]),
    ("Hub", &["daemon", "token", "backup", "export", "import", "mcp", "hook"]),
    ("Share", &["start", "init", "listen", "owner", "device", "audit"]),
];

const EXAMPLES: &str = "\
  crewline install                      Set up your coding clients, then open them as always
  crewline list                         See who is in this repository's team
  crewline talk codex \"Is this safe?\"   Ask, and print the answer
  make 2>&1 | crewline send claude -    Send standard input";

/// Reads the arguments, or prints help or the fault and gives the code to exit with.
pub fn parse() -> Result<Cli, ExitCode> {
    // Laying out the help is left until it is wanted: start-up is most of a command's time.
    Cli::try_parse().or_else(|_| {
        let matches = with_grouped_help(Cli::command()).try_get_matches();
        matches.and_then(|matches| Cli::from_arg_matches(&matches)).map_err(|fault| report(&fault))
    })
}

fn report(fault: &clap::Error) -> ExitCode {
    let is_help = matches!(fault.kind(), ErrorKind::DisplayHelp | ErrorKind::DisplayVersion);
    if !is_help && std::env::args_os().any(|arg| arg == "--json") {
        let text = fault.to_string();
        let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        let cause = cause.split_whitespace().collect::<Vec<_>>().join(" ");
        return Output::new(true).fail(&Error::new(Code::Usage, cause));
    }
    // If this cannot be printed, neither can the reason.
    let _ = fault.print();
    ExitCode::from(if is_help { 0 } else { 2 })
}

/// Clap lists subcommands under one heading, so the groups are written into its template.
fn with_grouped_help(mut command: clap::Command) -> clap::Command {
    command.build();
    let (heading, literal) =
        (*command.get_styles().get_header(), *command.get_styles().get_literal());
    let mut template = String::from("{about}\n\n{usage-heading} {usage}\n");
    for (group, names) in GROUPS {
        template += &format!("\n{heading}{group}:{heading:#}\n");
        for subcommand in names.iter().filter_map(|name| command.find_subcommand(name)) {
            let (name, about) =
                (subcommand.get_name(), subcommand.get_about().cloned().unwrap_or_default());
            template += &format!("  {literal}{name:<12}{literal:#}{about}\n");
        }
    }
    template += &format!(
        "\n{heading}Options:{heading:#}\n{{options}}\n\n{heading}Examples:{heading:#}\n  {EXAMPLES}\n"
    );
    command.help_template(template)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// With every command's arguments, and without what clap adds by itself.
    fn built() -> clap::Command {
        let mut cli = Cli::command()
            .disable_help_flag(true)
            .disable_help_subcommand(true)
            .disable_version_flag(true);
        cli.build();
        cli
    }

    #[test]
    fn every_command_is_in_a_group_and_has_an_example() {
        let cli = built();
        let grouped: Vec<_> = GROUPS.iter().flat_map(|(_, names)| names.iter().copied()).collect();
        assert_eq!(cli.get_subcommands().map(clap::Command::get_name).collect::<Vec<_>>(), grouped);
        for command in cli.get_subcommands() {
            let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            assert!(examples.contains(&format!("crewline {}", command.get_name())), "{command}");
        }
        cli.debug_assert();
    }

    #[test]
    fn commands_and_flags_only_grow() {
        crewline_rig::assert_promises_kept("commands", facts_of("crewline", &built(), &[]));
    }

    fn facts_of(path: &str, command: &clap::Command, inherited: &[&clap::Arg]) -> Vec<String> {
        let mut facts = vec![path.to_owned()];
        facts.extend(command.get_all_aliases().map(|alias| format!("{path} alias {alias}")));
        let mut places = 1..;
        for arg in command.get_arguments().filter(|it| !inherited.contains(it)) {
            let longs = arg.get_long().into_iter().chain(arg.get_all_aliases().unwrap_or_default());
            let mut names: Vec<_> = longs.map(|long| format!("--{long}")).collect();
            names.extend(arg.get_short().map(|short| format!("-{short}")));
            names.extend(arg.is_positional().then(|| format!("${}", places.next().unwrap())));
            let value = if arg.get_action().takes_values() { " VALUE" } else { "" };
            facts.extend(names.iter().map(|name| format!("{path} {name}{value}")));
            facts.extend(arg.is_required_set().then(|| format!("{path} needs {}", names[0])));
            facts.extend(arg.get_env().map(|var| format!("{path} {} from {var:?}", names[0])));
            let choices = arg.get_possible_values().into_iter().filter(|_| !value.is_empty());
            facts.extend(choices.map(|it| format!("{path} {} = {}", names[0], it.get_name())));
        }
        let globals = Vec::from_iter(command.get_arguments().filter(|it| it.is_global_set()));
        for inner in command.get_subcommands() {
            facts.extend(facts_of(&format!("{path} {}", inner.get_name()), inner, &globals));
        }
        facts
    }
}
