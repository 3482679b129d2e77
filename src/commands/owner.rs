//! `crewline owner`: adds, lists and removes a hub's owners.

use crewline_protocol::Result;
use crewline_protocol::ops::{AddOwner, ListOwners, RemoveOwner};

use crate::client::Client;
use crate::output::{BOLD, Cell, DIM, Output, PLAIN, count};

/// Add, list and remove the people who share this hub
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline owner add alice
  crewline owner rm alice")]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print a token for an owner, who is created if new. They use it to approve their devices
    Add {
        /// The owner
        name: String,
    },
    /// Show the owners
    #[command(visible_alias = "ls")]
    List,
    /// Revoke an owner's tokens and devices at once. Their history is kept
    Rm {
        /// The owner
        name: String,
    },
}

pub async fn run(args: Args, client: &Client, output: &Output) -> Result<()> {
    match args.action.unwrap_or(Action::List) {
        Action::Add { name } => {
            let (added, reply) = client.call(AddOwner { name }).await?;
            output.show(&reply.output, || {
                output.print(&added.token)?;
                output.print_if_terminal(format_args!(
                    "Give this to {}, privately. It is shown only now.",
                    added.owner
                ))
            })
        }
        Action::List => {
            let (found, reply) = client.call(ListOwners {}).await?;
            let rows = found.owners.iter().map(|it| {
                let role = if it.is_admin { "administrator" } else { "" };
                [
                    Cell::new(BOLD, &it.name),
                    Cell::new(PLAIN, it.tokens),
                    Cell::new(PLAIN, it.devices),
                    Cell::new(DIM, role),
                ]
            });
            output.show(&reply.output, || {
                output.table(["OWNER", "TOKENS", "DEVICES", "ROLE"], rows.collect())
            })
        }
        Action::Rm { name } => {
            let (removed, reply) = client.call(RemoveOwner { name }).await?;
            output.show(&reply.output, || {
                removed.owners.iter().try_for_each(|it| {
                    let (tokens, devices) =
                        (count(it.tokens, "token"), count(it.devices, "device"));
                    output.print(format_args!("Revoked {tokens} and {devices} of {}.", it.name))
                })
            })
        }
    }
}
