//! The command line. Doc comments here and on each command's arguments are its help.

mod help;
mod other_tools;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use crewline_protocol::{Code, Error};

use crate::commands::*;
use crate::output::Output;

/// Let coding agents ask, tell and wake each other
#[derive(Parser)]
#[command(name = "crewline", version = crate::version(), max_term_width = 100)]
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

// Only the chosen subcommand is built, since start-up is most of a command's time.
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
    Man(man::Args),
    #[command(alias = "upgrade")]
    UpdateCheck(update_check::Args),
    #[command(visible_alias = "ask")]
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
    Work(work::Args),
    Diff(diff::Args),
    Review(review::Args),
    Land(land::Args),
    Transcript(transcript::Args),
    Handoff(handoff::Args),
    Restore(restore::Args),
    Task(task::Args),
    Channel(channel::Args),
    Top(top::Args),
    Ui(ui::Args),
    Demo(demo::Args),
    Supervise(supervise::Args),
    Watch(watch::Args),
    Spawn(spawn::Args),
    Project(project::Args),
    Approve(approve::Args),
    Deny(approve::DenyArgs),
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

/// Parses the arguments. For help or a usage error, prints that and returns the exit code.
pub fn parse() -> Result<Cli, ExitCode> {
    // Help is laid out only when it is wanted, because that builds every subcommand.
    Cli::try_parse().or_else(|_| {
        let words = Vec::from_iter(std::env::args_os().skip(1));
        let matches = match words == ["help", "--all"] || words == ["--help", "--all"] {
            true => {
                help::with_all_commands(Cli::command()).try_get_matches_from(["crewline", "--help"])
            }
            false => help::with_everyday_commands(Cli::command()).try_get_matches(),
        };
        matches.and_then(|matches| Cli::from_arg_matches(&matches)).map_err(|error| report(&error))
    })
}

fn report(error: &clap::Error) -> ExitCode {
    let is_help = matches!(error.kind(), ErrorKind::DisplayHelp | ErrorKind::DisplayVersion);
    let words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let advice = other_tools::advice(&words.collect::<Vec<_>>()).filter(|_| !is_help);
    if !is_help && std::env::args_os().any(|arg| arg == "--json") {
        let text = error.to_string();
        let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        let cause = cause.split_whitespace().collect::<Vec<_>>().join(" ");
        return Output::new(true)
            .fail(&Error::new(Code::Usage, cause).hint(advice.unwrap_or(Code::Usage.hint())));
    }
    // A failure to print has nowhere to be reported.
    let _ = error.print();
    advice.into_iter().for_each(|advice| Output::new(false).note(advice));
    let takes_a_message =
        |name: std::ffi::OsString| ["talk", "ask", "send", "reply"].iter().any(|it| name == *it);
    if error.kind() == ErrorKind::UnknownArgument
        && std::env::args_os().nth(1).is_some_and(takes_a_message)
    {
        Output::new(false).note("A message of several words goes in quotes.");
    }
    ExitCode::from(if is_help { 0 } else { 2 })
}
