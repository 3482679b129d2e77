//! `crewline connect`: points one client at a hub, with an agent's token.

use std::io::{BufRead, Read};
use std::path::Path;

use crewline_protocol::http::is_loopback;
use crewline_protocol::ops::{ListAgents, Roster};
use crewline_protocol::{ClientId, Code, Error, Result};
use crewline_station::client::checks::Check;
use crewline_station::client::setup::Installer;
use crewline_station::clients::{self, ClientNames};
use crewline_station::home::Home;
use crewline_station::install::Connection;
use crewline_station::link::wire::Via;
use serde_json::json;

use super::install::{installer, print_if_unverified};
use super::setup_report::{Failure, fail_if_any, print_plans, print_restarts};
use crate::client::parse_url;
use crate::client::{Client, Remote};
use crate::output::{BOLD, Output, inert, short_path};

/// The most that is read from standard input, which is far more than any token needs.
const MAX_TOKEN_BYTES: u64 = 4096;

/// Connect one client to a hub, as the agent whose token you give
///
/// Nothing else has to run on this machine, and the client gets its mail only when it asks. This
/// replaces what `install` added to the client. Your other settings are left as they are.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline connect TOKEN --hub https://hub.example.com --client cursor
  crewline token ann | crewline connect - --hub http://127.0.0.1:9100 --client codex")]
pub struct Args {
    /// What `crewline token NAME` printed on the hub, or - to read it from standard input
    token: String,
    /// The hub's address
    #[arg(long, value_name = "URL", alias = "host", env = "CREWLINE_HUB", hide_env_values = true)]
    hub: String,
    #[arg(help = clients::one_of(&clients::installable()))]
    #[arg(long)]
    client: String,
    /// Check the token and show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub async fn run(args: Args, home: Home, ca: Option<&Path>, output: &Output) -> Result<()> {
    let client = clients::parse(&args.client)?;
    let (hub, token) = (hub_address(&args.hub)?, token(args.token)?);
    let ca = ca.map(Path::to_owned).or_else(|| Remote::saved_authority(&hub, &home));
    let connection = Connection { hub, token, ca };
    let Roster { you, team, .. } = roster(&home, &connection).await?;

    let installer = installer(home)?;
    let (mut plan, transport) = installer.plan_connect(client, &connection)?;
    if !args.dry_run {
        super::install::apply_plans(&installer, std::slice::from_mut(&mut plan))?;
    }
    let restart = if plan.changes.is_empty() { Vec::new() } else { installer.open_windows(client) };
    let (failures, file) = (Vec::from_iter(Failure::of(&plan)), plan.server_file.clone());
    let (plans, hub) = ([plan], connection.hub);
    // The first prompt names the tools, because some clients do not show a model a server's
    // instructions, and list its tools only on request.
    let prompt = format!(
        "You are {you} in the Crewline team {team}. With the crewline MCP tools, call list_agents \
         to see who is here and get_inbox to read your mail. Answer each question with reply, and \
         ask another agent with talk. Nothing wakes you, so call get_inbox with wait_s when you expect \
         mail."
    );
    let json = json!({
        "dry_run": args.dry_run, "hub": hub, "agent": you, "team": team, "transport": transport,
        "file": file, "clients": plans, "failed": failures, "restart": restart, "prompt": prompt,
    });
    output.show(json, || {
        print_plans(&plans, "is already connected", output)?;
        file.iter().try_for_each(|file| output.print(place_of_entry(client, file)))?;
        if args.dry_run {
            return output.end_dry_run();
        }
        print_restarts(&restart, output)?;
        print_if_unverified(client, output)?;
        let heading = format!("Start {} afresh, and give it this first prompt", client.title());
        output.print(format_args!("\n{}\n  {}", output.paint(BOLD, heading), inert(&prompt)))
    })?;
    fail_if_any(&failures, false)
}

/// Explains that the entry is in the user's settings, for someone who expects it in the project.
fn place_of_entry(client: ClientId, file: &Path) -> String {
    let project_file = clients::get(client).and_then(|it| it.project_mcp_file);
    let in_project = project_file.map_or("a project's own file".into(), |file| format!("`{file}`"));
    format!(
        "The entry goes in {}, which holds for every project, and not in {in_project}, where a \
         token could be committed.",
        short_path(file)
    )
}

/// Checks for `doctor` that a connected client's hub still accepts its token.
pub async fn check(installer: &Installer, client: ClientId) -> Option<Check> {
    // A separate check reports an entry that cannot be read.
    let connection = installer.connected(client).ok()??.connection;
    Some(match roster(&installer.home, &connection).await {
        Ok(Roster { you, team, .. }) => {
            Check::ok("hub", format!("{} knows it as {you}, in the team {team}", connection.hub))
        }
        Err(error) => Check::of_error("hub", error),
    })
}

/// Returns the team as the connection's agent sees it. Refuses an owner's token.
async fn roster(home: &Home, connection: &Connection) -> Result<Roster> {
    let mut client = Client::new(
        home.clone(),
        Via::Command,
        None,
        Some(connection.hub.clone()),
        connection.ca.clone(),
    )?;
    client.context.token = Some(connection.token.clone());
    let (roster, _) =
        client.call(ListAgents::default()).await.map_err(|error| match error.code {
            Code::Unauthorized => error.hint(GET_A_TOKEN),
            Code::HubUnreachable if !error.message.contains("certificate") => {
                error.hint("Check the hub's address, and that the hub runs.")
            }
            _ => error,
        })?;
    if roster.you.as_str() == "human" {
        let cause = "that is an owner's token, which a model could read in its client's settings";
        return Err(Error::new(Code::Forbidden, cause).hint(GET_A_TOKEN));
    }
    Ok(roster)
}

const GET_A_TOKEN: &str =
    "Make an agent's token with `crewline token NAME`, and connect with that.";

fn token(given: String) -> Result<String> {
    let mut text = given;
    if text == "-" {
        text.clear();
        // Read only one line, so that Enter ends the input at a terminal.
        let read = std::io::stdin().lock().take(MAX_TOKEN_BYTES).read_line(&mut text);
        read.map_err(|cause| Error::file("read", "standard input".as_ref(), cause))?;
    }
    match text.trim() {
        token if !token.is_empty() && token.bytes().all(|it| it.is_ascii_graphic()) => {
            Ok(token.to_owned())
        }
        _ => Err(Error::new(Code::InvalidInput, "a token is ASCII with no spaces, and not empty")
            .hint(GET_A_TOKEN)),
    }
}

/// Validates a hub's address and removes any trailing slash. Also accepts the URL of the hub's MCP
/// server.
fn hub_address(text: &str) -> Result<String> {
    let invalid = |cause: &str| {
        Error::new(Code::InvalidInput, format!("the hub's address {cause}"))
            .hint("Give one such as https://hub.example.com, or http://127.0.0.1:9100.")
    };
    let url = parse_url(text).ok_or_else(|| invalid("is not an https:// or http:// URL"))?;
    if url.scheme() == "http" && !is_loopback(url.host_str().unwrap_or_default()) {
        return Err(invalid(
            "is plain http:// to another machine, which would show others the token",
        ));
    }
    let has_login = !url.username().is_empty() || url.password().is_some();
    if has_login || url.query().is_some() || url.fragment().is_some() {
        return Err(invalid("can have no user, password, query or fragment"));
    }
    let path = url.path().trim_end_matches('/');
    let path = match path.rsplit_once('/') {
        Some((base, name)) if base.ends_with("/mcp") && clients::parse(name).is_ok() => base,
        _ => path,
    };
    Ok(url.origin().ascii_serialization() + path.strip_suffix("/mcp").unwrap_or(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hub_address_is_normalised_and_unsafe_urls_are_refused() {
        for (given, read) in [
            (" https://Hub.example:443/ ", "https://hub.example"),
            ("https://hub.example/crew/mcp/", "https://hub.example/crew"),
            ("http://localhost:9100/mcp/codex", "http://localhost:9100"),
            ("http://[::1]:9100", "http://[::1]:9100"),
        ] {
            assert_eq!(hub_address(given).as_deref(), Ok(read));
        }
        for given in [
            "hub.example:9100",
            "http://hub.example",
            "http://127.0.0.1.example",
            "https://me:secret@hub.example",
            "https://hub.example/?token=x",
        ] {
            assert_eq!(
                hub_address(given).map_err(|it| it.code),
                Err(Code::InvalidInput),
                "{given}"
            );
        }
    }
}
