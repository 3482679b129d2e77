//! A file for each command. Each makes calls from the table of operations, and prints the result.

pub mod add;
pub mod approve;
pub mod audit;
pub mod backup;
pub mod budget;
pub mod channel;
pub mod check;
pub mod completion;
pub mod config;
pub mod connect;
pub mod daemon;
pub mod demo;
pub mod device;
pub mod diff;
pub mod doctor;
pub mod export;
pub mod handoff;
pub mod hook;
pub mod import;
pub mod inbox;
pub mod init;
pub mod install;
pub mod land;
pub mod learn;
pub mod list;
pub mod listen;
pub mod log;
pub mod man;
pub mod mcp;
pub mod migrate;
pub mod mute;
pub mod open;
pub mod owner;
pub mod poke;
pub mod preamble;
pub mod project;
pub mod reply;
pub mod restore;
pub mod result;
pub mod resume;
pub mod review;
pub mod rm;
pub mod search;
pub mod send;
mod setup_report;
mod several;
pub mod spawn;
pub mod start;
pub mod status;
pub mod stop;
pub mod supervise;
pub mod talk;
pub mod task;
pub mod team;
pub mod this;
pub mod token;
pub mod top;
pub mod transcript;
pub mod ui;
pub mod uninstall;
pub mod update;
pub mod update_check;
pub mod usage;
pub mod watch;
pub mod work;

use std::process::ExitCode;

use crewline_protocol::Result;
use crewline_station::home::Home;
use crewline_station::link::wire::Via;

use crate::cli::{Cli, Command};
use crate::client::{Client, Local};
use crate::output::Output;

pub async fn run(Cli { global, command }: Cli, output: &Output) -> Result<ExitCode> {
    let home =
        Home::locate(global.home.or_else(|| Some(std::env::var_os("CREWLINE_HOME")?.into())))?;
    // A mistake in the file is reported by the commands that need the rest of it.
    if !matches!(command, Command::Hook(_) | Command::Send(_)) {
        let _ = crewline_station::clients::load_config(&home);
    }
    let _warning = DatabaseLossWarning { home: home.clone(), output };
    let ca = global
        .ca
        .or_else(|| Some(std::env::var_os("CREWLINE_CA").filter(|it| !it.is_empty())?.into()));
    // The path is made absolute because it is passed to turns, which run in other folders.
    let ca = ca.map(|path| std::path::absolute(&path).unwrap_or(path));
    let client = |via, hub| Client::new(home.clone(), via, global.team.clone(), hub, ca.clone());
    let default_client = || client(Via::Command, None);
    let done = |result: Result<()>| result.map(|()| ExitCode::SUCCESS);
    match command {
        Command::Install(args) => done(install::run(args, home, output)),
        Command::Connect(args) => done(connect::run(args, home, ca.as_deref(), output).await),
        Command::Uninstall(args) => done(uninstall::run(args, home, output).await),
        Command::Doctor(args) => {
            let client = client(Via::Command, args.hub.clone())?;
            doctor::run(args, &client, output).await
        }
        Command::Status(_) => done(status::run(&default_client()?, output).await),
        Command::Config(args) => done(config::run(args, &default_client()?, output).await),
        Command::Learn(_) => done(learn::run(&home, output)),
        Command::Completion(args) => done(completion::run(args, output)),
        Command::Man(args) => done(man::run(args, output)),
        Command::UpdateCheck(args) => done(update_check::run(args, output).await),
        Command::Talk(args) => talk::run(args, &default_client()?, output).await,
        Command::Send(args) => done(send::run(args, &default_client()?, output).await),
        Command::Reply(args) => done(reply::run(args, &default_client()?, output).await),
        Command::Inbox(args) => inbox::run(args, &default_client()?, output).await,
        Command::Result(args) => result::run(args, &default_client()?, output).await,
        Command::Log(args) => done(log::run(args, &default_client()?, output).await),
        Command::Search(args) => done(search::run(args, &default_client()?, output).await),
        Command::Mute(args) => done(mute::run(args, &default_client()?, output).await),
        Command::Resume(args) => done(resume::run(args, &default_client()?, output).await),
        Command::Poke(args) => done(poke::run(args, &default_client()?, output).await),
        Command::List(args) => done(list::run(args, &default_client()?, output).await),
        Command::Add(args) => done(add::run(args, &default_client()?, output).await),
        Command::Update(args) => done(update::run(args, &default_client()?, output).await),
        Command::Rm(args) => rm::run(args, &default_client()?, output).await,
        Command::Check(args) => done(check::run(args, &default_client()?, output).await),
        Command::Team(args) => done(team::run(args, &default_client()?, output).await),
        Command::Preamble(args) => done(preamble::run(args, &default_client()?, output).await),
        Command::Project(args) => done(project::run(args, &default_client()?, output).await),
        Command::Migrate(args) => migrate::run(args, &default_client()?, output).await,
        Command::This(args) => done(this::run(args, &default_client()?, output).await),
        Command::Task(args) => done(task::run(args, &default_client()?, output).await),
        Command::Channel(args) => channel::run(args, &default_client()?, output).await,
        Command::Supervise(args) => {
            let client = client(Via::Command, args.runner.hub.clone())?;
            done(supervise::run(args, client, output).await)
        }
        Command::Watch(args) => {
            let client = client(Via::Command, args.runner.hub.clone())?;
            done(watch::run(args, &client, output).await)
        }
        Command::Spawn(args) => done(spawn::run(args, &default_client()?, output).await),
        Command::Work(args) => work::run(args, &default_client()?, output).await,
        Command::Diff(args) => done(diff::run(args, &default_client()?, output).await),
        Command::Transcript(args) => done(transcript::run(args, &default_client()?, output).await),
        Command::Handoff(args) => done(handoff::run(args, &default_client()?, output).await),
        Command::Restore(args) => done(restore::run(args, &default_client()?, output).await),
        Command::Review(args) => review::run(args, &default_client()?, output).await,
        Command::Land(args) => land::run(args, &default_client()?, output).await,
        Command::Approve(args) => done(approve::run(args, &default_client()?, output).await),
        Command::Deny(args) => done(approve::deny(args, &default_client()?, output).await),
        Command::Stop(args) => stop::run(args, &default_client()?, output).await,
        Command::Open(args) => open::run(args, &default_client()?, output).await,
        Command::Usage(args) => done(usage::run(args, &default_client()?, output).await),
        Command::Budget(args) => done(budget::run(args, &default_client()?, output).await),
        Command::Daemon(args) => done(daemon::run(args, home, ca, output).await),
        Command::Token(args) => done(token::run(args, &default_client()?, output).await),
        Command::Backup(args) => done(backup::run(args, &home, output).await),
        Command::Export(args) => done(export::run(args, &home, output).await),
        Command::Import(args) => done(import::run(args, &Local::new(home), output).await),
        Command::Start(args) => start::run(args, &default_client()?.into_local(), output).await,
        Command::Init(args) => init::run(args, default_client()?.into_local(), output).await,
        Command::Listen(args) => done(listen::run(args, &default_client()?, output).await),
        Command::Owner(args) => done(owner::run(args, &default_client()?, output).await),
        Command::Device(args) => done(device::run(args, &default_client()?, output).await),
        Command::Audit(args) => done(audit::run(args, &default_client()?, output).await),
        Command::Top(args) => done(top::run(args, &default_client()?, output).await),
        Command::Ui(args) => done(ui::run(args, &default_client()?, output).await),
        Command::Demo(args) => done(demo::run(args, home, output).await),
        Command::Mcp(args) => {
            // For a bridge, `--team` picks the team to join, and is not added to each call.
            let mut client = Client::new(home, Via::Bridge, None, args.hub.clone(), ca)?;
            client.context.team = global.team.or(client.context.team);
            done(mcp::run(args, client).await)
        }
        Command::Hook(_) => {
            hook::run(client(Via::Hook, None).ok(), output).await;
            Ok(ExitCode::SUCCESS)
        }
    }
}

/// On drop, warns if the command started a daemon that found its database missing.
struct DatabaseLossWarning<'a> {
    home: Home,
    output: &'a Output,
}

impl Drop for DatabaseLossWarning<'_> {
    fn drop(&mut self) {
        let loss = |at: &_| crate::daemon::History::load(&self.home).loss_since(*at);
        if let Some((cause, remedy)) = crate::client::STARTED_A_DAEMON_AT.get().and_then(loss) {
            self.output.note(format_args!("{cause}. {remedy}"));
        }
    }
}
