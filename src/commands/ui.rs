//! `crewline ui`: opens the dashboard.

use std::process::{Command, Stdio};

use crewline_protocol::Result;
use crewline_protocol::ops::{ListAgents, MakeSignInLink, OpName};
use crewline_station::home::Home;
use crewline_station::sys::files::write_private;
use crewline_station::sys::platform::OPENER;
use serde_json::json;

use crate::client::Client;
use crate::output::{Output, inert};

/// Open the dashboard in your browser
///
/// The link signs one browser in. It works once, within five minutes.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline ui
  crewline ui --print")]
pub struct Args {
    /// Print the link, and open nothing
    #[arg(long)]
    pub print: bool,
}

pub async fn run(args: Args, client: &Client, output: &Output) -> Result<()> {
    let url = link(client).await?;
    show(&url, args, &client.local.home, output)
}

/// Creates a sign-in link to the dashboard, for the team that commands in this folder use.
pub async fn link(client: &Client) -> Result<String> {
    let (link, _) = client.call(MakeSignInLink {}).await?;
    let team = client.call(ListAgents::default()).await?.0.team;
    let hub = match &client.remote {
        Some(remote) => remote.address(),
        None => {
            let status = client.local.status(OpName::GetStatus).await?.unwrap_or_default();
            let own =
                link.hub.filter(|_| status.device.is_none()).or(status.url).unwrap_or_default();
            // Replace a wildcard address with the host name, which is the best guess at the name on
            // the certificate.
            let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
            own.replace("//0.0.0.0:", &format!("//{host}:"))
                .replace("//[::]:", &format!("//{host}:"))
        }
    };
    Ok(format!("{hub}{}&team={team}", link.path))
}

pub fn show(url: &str, Args { print }: Args, home: &Home, output: &Output) -> Result<()> {
    let opened = !print && open(url, home)?;
    if output.json {
        return output.json_line(json!({ "url": url, "opened": opened }));
    }
    if !print {
        output.print_if_terminal(if opened {
            "Opening the dashboard. If no page comes, use this link:"
        } else {
            "Open this link:"
        })?;
    }
    output.print(inert(url))
}

/// Opens `url` in the browser through a private redirect file, because every user of a machine can
/// read a program's arguments.
fn open(url: &str, home: &Home) -> Result<bool> {
    let url = url.replace('&', "&amp;").replace('"', "&quot;");
    let page = format!(
        "<!doctype html><meta charset=\"utf-8\"><meta http-equiv=\"refresh\" content=\"0;url={url}\">\n"
    );
    home.create()?;
    write_private(&home.sign_in_page(), &page)?;
    let mut opener = Command::new(OPENER);
    opener
        .arg(home.sign_in_page())
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    Ok(opener.spawn().is_ok())
}
