//! `crewline status`: shows the daemon, pairing and bindings.

use crewline_protocol::Result;
use crewline_protocol::ops::{ListedBinding, Listening, PairedDevice, Status};
use crewline_station::home::{Home, Pairing};
use crewline_station::supervisor::listener::BindingRecord;

use crate::client::Client;
use crate::daemon::{self, LastRun};
use crate::output::{DIM, GOOD, Output, WARNING, count, inert, short_path};

/// Show the daemon, and any pairing and bindings, without starting anything
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline status
  crewline status --json")]
pub struct Args {}

pub async fn run(client: &Client, output: &Output) -> Result<()> {
    let home = client.local.home.path().display().to_string();
    let status = match &client.remote {
        Some(remote) => remote.status(home.clone()).await,
        None => daemon::find(&client.local).await?,
    };
    let status = match status {
        Some(status) => status,
        None if client.remote.is_some() => {
            Status { version: crate::version().into(), home, ..Status::default() }
        }
        None => Status { home, ..from_files(&client.local.home)? },
    };
    let database = || LastRun::load(&client.local.home).ok()?.db;
    let is_on_postgres = || database().is_some_and(|name| name.starts_with("postgres"));
    let width = if status.listener.is_some() { 8 } else { 7 };
    output.show(&status, || {
        let line = |label: &str, value: String| {
            output.print(format_args!(
                "{} {value}",
                output.paint(DIM, format_args!("{label:<width$}"))
            ))
        };
        let (label, state) = match (&client.remote, status.pid) {
            (None, Some(pid)) => {
                ("daemon", format!("{}, pid {pid}", output.paint(GOOD, "running")))
            }
            (None, None) if is_on_postgres() => {
                ("daemon", "not running; start it by hand if its database needs a password".into())
            }
            (None, None) => ("daemon", "not running; it starts when it is needed".into()),
            (Some(_), _) if status.running => ("hub", output.paint(GOOD, "running")),
            (Some(remote), _) => ("hub", format!("not reachable at {}", remote.origin())),
        };
        line(label, state)?;
        status.url.iter().try_for_each(|url| line("url", inert(url)))?;
        line("version", inert(&status.version))?;
        line("home", short_path(&status.home))?;
        if let Some(PairedDevice { id, name, owner, hub, hub_key }) = &status.device {
            line("device", inert(&format!("{name} ({id}) of {owner}, paired with {hub}")))?;
            line("hub key", inert(hub_key))?;
        }
        status
            .listener
            .iter()
            .try_for_each(|listener| line("listener", describe_listener(listener, output)))?;
        status
            .bindings
            .iter()
            .try_for_each(|binding| line("binding", describe_binding(binding, output)))
    })
}

/// Builds the status from the home's files, for when no daemon is running.
fn from_files(home: &Home) -> Result<Status> {
    let device = Pairing::load(home)?.map(|pairing| pairing.shown());
    let (records, unread): (Vec<_>, Vec<_>) =
        BindingRecord::all(home)?.into_iter().partition(Result::is_ok);
    let bindings: Vec<_> = records.iter().flatten().map(|record| record.listed(home)).collect();
    let problem = unread.into_iter().find_map(Result::err).map(|error| error.message);
    let listener = (device.is_some() || !bindings.is_empty() || problem.is_some())
        .then(|| Listening { problem, ..Listening::default() });
    Ok(Status { version: crate::version().into(), device, bindings, listener, ..Status::default() })
}

fn describe_listener(
    Listening { running, connected, revoked, dry_run, problem }: &Listening,
    output: &Output,
) -> String {
    let state = match (running, connected) {
        (true, _) if *revoked => output.paint(WARNING, "revoked"),
        (false, _) => output
            .paint(WARNING, "not running, so nothing here is woken; `crewline listen` runs it"),
        (true, false) if problem.is_none() => output.paint(WARNING, "connecting"),
        (true, false) => output.paint(WARNING, "reconnecting"),
        (true, true) if *dry_run => output.paint(WARNING, "connected, as a dry run"),
        (true, true) => output.paint(GOOD, "connected"),
    };
    problem.iter().fold(state, |line, problem| format!("{line}: {}", inert(problem)))
}

fn describe_binding(binding: &ListedBinding, output: &Output) -> String {
    let notes = [
        binding.in_turn.then(|| "in a turn".to_owned()),
        (binding.unsent > 0)
            .then(|| format!("{} waiting to be sent to the hub", count(binding.unsent, "result"))),
        binding.problem.as_ref().map(|problem| output.paint(WARNING, inert(problem))),
    ];
    notes
        .iter()
        .flatten()
        .fold(super::init::described(binding), |line, note| format!("{line}; {note}"))
}
