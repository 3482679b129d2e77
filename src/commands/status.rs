use crewline_protocol::Result;
use crewline_protocol::ops::{OpName, Status};

use crate::client::Client;
use crate::daemon::LastRun;
use crate::output::{DIM, GOOD, Output, inert, short_path};

/// Say whether the daemon is running, without starting it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline status
  crewline status --json")]
pub struct Args {}

pub async fn run(client: &Client, output: &Output) -> Result<()> {
    let home = client.local.home.path().display().to_string();
    let status = match &client.remote {
        Some(remote) => remote.status(home.clone()).await,
        None => client.local.status(OpName::GetStatus).await?,
    };
    let status = status.unwrap_or(Status {
        running: false,
        pid: None,
        url: None,
        version: crate::version().into(),
        home,
    });
    let database = || LastRun::load(&client.local.home).ok()?.db;
    let is_on_postgres = || database().is_some_and(|name| name.starts_with("postgres"));
    output.show(&status, || {
        let line = |label: &str, value: String| {
            output.print(format_args!("{} {value}", output.paint(DIM, format_args!("{label:<7}"))))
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
        line("home", short_path(&status.home))
    })
}
