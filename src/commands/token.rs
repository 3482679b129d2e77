//! `crewline token`: creates, lists and revokes tokens.

use std::time::Duration;

use crewline_protocol::Result;
use crewline_protocol::ops::{IssueToken, ListTokens, ListedToken, RevokeToken};

use crate::client::Client;
use crate::input::lifetime;
use crate::output::{BOLD, Cell, Output, PLAIN, local_time};

/// Make a token with which a script acts as an agent, or list or revoke tokens
///
/// The agent is created if it is new. The token is shown only once.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  CREWLINE_TOKEN=$(crewline token ci) crewline send claude \"The build is green\"
  crewline token ci --team release --only-team --expires 30d
  crewline token --list
  crewline token --revoke 3f9a1c20b7e4")]
pub struct Args {
    /// The agent's name
    #[arg(required_unless_present_any = ["list", "revoke"], conflicts_with_all = ["list", "revoke"])]
    name: Option<String>,
    /// Limit the token to this team, so that it cannot reach your others
    #[arg(long, requires = "name")]
    only_team: bool,
    /// Expire the token after this long, such as 12h or 30d
    #[arg(long, value_name = "DURATION", value_parser = lifetime, requires = "name")]
    expires: Option<Duration>,
    /// Also let the agent receive and read other owners' text
    #[arg(long, requires = "name")]
    include_cross_owner: bool,
    /// Show your tokens and open invitations
    #[arg(long, conflicts_with = "revoke")]
    list: bool,
    /// Revoke a token at once, by its id
    #[arg(long, value_name = "ID")]
    revoke: Option<String>,
}

pub async fn run(args: Args, client: &Client, output: &Output) -> Result<()> {
    if let Some(name) = args.name {
        let input = IssueToken {
            name,
            only_team: args.only_team.then_some(true),
            expires_s: args.expires.map(|life| life.as_secs_f64()),
            include_cross_owner: args.include_cross_owner.then_some(true),
        };
        let (token, reply) = client.call(input).await?;
        return output.show(&reply.output, || output.print(&token.token));
    }
    if let Some(id) = args.revoke {
        let (revoked, reply) = client.call(RevokeToken { id }).await?;
        let print = |it: &ListedToken| {
            output.print(format_args!("Revoked the {} token {}.", it.scope, it.id))
        };
        return output.show(&reply.output, || revoked.tokens.iter().try_for_each(print));
    }
    let (found, reply) = client.call(ListTokens {}).await?;
    let header = ["ID", "SCOPE", "AGENT", "TEAM", "DEVICE", "MADE", "EXPIRES"];
    output.show(&reply.output, || output.table(header, found.tokens.iter().map(row).collect()))
}

fn row(token: &ListedToken) -> [Cell; 7] {
    [
        Cell::new(BOLD, &token.id),
        Cell::new(PLAIN, token.scope),
        Cell::optional(token.agent.as_ref()),
        Cell::optional(token.team.as_ref()),
        Cell::optional(token.device),
        Cell::new(PLAIN, local_time(token.created_at)),
        Cell::optional(token.expires_at.map(local_time)),
    ]
}
