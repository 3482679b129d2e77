//! `crewline demo`: runs scripted agents on a throwaway hub.

use std::process::Stdio;

use crewline_protocol::ops::Status;
use crewline_protocol::{Code, Error, Result};
use crewline_station::home::Home;
use crewline_station::link::wire::Via;
use crewline_station::sys::files::{read_optional, write_private};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;
use tokio::signal::unix::{SignalKind, signal};

use super::ui;
use crate::client::{Client, Local};
use crate::daemon::shutdown_signal;
use crate::demo;
use crate::output::Output;

/// Watch scripted agents on the dashboard, with no account
///
/// They use a real hub in a throwaway home, which Ctrl-C deletes. No model and no client is run.
#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = "Examples:
  crewline demo
  crewline demo --print")]
pub struct Args {
    #[command(flatten)]
    ui: ui::Args,
}

pub async fn run(args: Args, output: &Output) -> Result<()> {
    let (shutdown, mut hangup) =
        (shutdown_signal()?, signal(SignalKind::hangup()).map_err(Error::internal)?);
    let folder = tempfile::Builder::new().prefix("crewline-demo-").tempdir();
    let folder =
        folder.map_err(|cause| Error::file("create a folder in", &std::env::temp_dir(), cause))?;
    let home = Home::locate(Some(folder.path().join("home")))?;
    home.create()?;
    // Keep the demo's alerts off the desktop.
    write_private(&home.config(), "notify = \"true\"\n")?;

    // The daemon gets a different HOME, so that it finds none of the user's clients.
    let program = Local::new(home.clone()).program()?;
    let mut command = Command::new(&program);
    command.args(["daemon", "--json", "--port", "0", "--home"]).arg(home.path());
    command.env_clear().env("HOME", folder.path()).current_dir(folder.path());
    command.process_group(0).stdin(Stdio::null()).stdout(Stdio::piped()).kill_on_drop(true);
    let mut daemon = command.spawn().map_err(|cause| Error::file("run", &program, cause))?;
    let mut ready = String::new();
    if let Some(stdout) = daemon.stdout.take() {
        BufReader::new(stdout).read_line(&mut ready).await.map_err(Error::internal)?;
    }
    let url = serde_json::from_str::<Status>(&ready).ok().and_then(|status| status.url);
    let url =
        url.ok_or_else(|| Error::new(Code::DaemonUnavailable, "the demo's hub did not start"))?;

    let mut owner = Client::new(home.clone(), Via::Command, None, Some(url), None)?;
    (owner.context.token, owner.context.team) =
        (read_optional(&home.token())?.map(|it| it.trim().to_owned()), None);
    owner.context.cwd = folder.path().to_string_lossy().into_owned();
    let owner = owner.in_team(demo::TEAM.into());
    let crew = demo::Crew::gather(&owner).await?;
    ui::show(&ui::link(&owner).await?, args.ui, &home, output)?;
    output.print_if_terminal(
        "Three scripted agents are at work there, and will have a question for you. Ctrl-C \
         ends it.",
    )?;
    let played = tokio::select! {
        played = crew.play() => played,
        () = shutdown => Ok(()),
        _ = hangup.recv() => Ok(()),
    };
    // Kill the daemon before its home is deleted. This fails only if it has already exited.
    let _ = daemon.kill().await;
    played
}
