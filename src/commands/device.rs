use crewline_protocol::ops::{
    ApproveDevice, Approved, CheckHub, ListDevices, ListedDevice, Op, RevokeDevice, to_json,
};
use crewline_protocol::{Acting, Call, Code, Error, Result, Who};
use crewline_station::Pairing;
use serde_json::json;

use crate::client::{Client, Local, Remote};
use crate::daemon;
use crate::output::{BOLD, Cell, DIM, GOOD, Output, PLAIN, inert, listed, local_time};

/// Approve, list and revoke the machines that are paired with a hub
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline device approve BCDF-GHJK
  crewline device approve BCDF-GHJK --owner alice
  crewline device revoke buildbox")]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Pair the machine that shows this code. It will act as you
    Approve {
        /// What `crewline start` shows there
        code: String,
        /// As the hub's administrator: make it this owner's instead
        #[arg(long, value_name = "NAME")]
        owner: Option<String>,
    },
    /// Turn away the machine that shows this code
    Deny {
        /// What `crewline start` shows there
        code: String,
    },
    /// Show your devices, or as the hub's administrator everyone's
    #[command(visible_alias = "ls")]
    List,
    /// End a device's credential and turns at once
    Revoke {
        /// Its name or id
        device: String,
    },
    /// Revoke this machine, and go back to its own hub and its local mail
    Leave {
        /// Do not contact the hub, which then still counts it as a device
        #[arg(long)]
        local_only: bool,
    },
}

pub async fn run(args: Args, client: &Client, output: &Output) -> Result<()> {
    match args.action.unwrap_or(Action::List) {
        Action::Approve { code, owner } => {
            decide(ApproveDevice { code, owner, deny: None }, client, output).await
        }
        Action::Deny { code } => {
            decide(ApproveDevice { code, owner: None, deny: Some(true) }, client, output).await
        }
        Action::List => {
            let (found, reply) = client.call(ListDevices {}).await?;
            output.show(&reply.output, || match found.devices.is_empty() {
                true => output.chat("You have no device. `crewline start` on a machine pairs it."),
                false => output.table(
                    ["DEVICE", "ID", "OWNER", "STATE", "SEEN", "PAIRED"],
                    found.devices.iter().map(row).collect(),
                ),
            })
        }
        Action::Revoke { device } => {
            let (revoked, reply) = client.call(RevokeDevice { device }).await?;
            output.show(&reply.output, || {
                revoked.devices.iter().try_for_each(|ListedDevice { name, id, tokens, .. }| {
                    if !tokens.is_empty() {
                        output.note(format_args!(
                            "Tokens that were made from it still work: {}. \
                             `crewline token --revoke ID` ends one.",
                            listed(tokens)
                        ));
                    }
                    output.print(format_args!("Revoked {} ({id}).", inert(name)))
                })
            })
        }
        Action::Leave { local_only } => {
            let pairing = Pairing::load(&client.local.home)?;
            let pairing = pairing
                .ok_or_else(|| Error::new(Code::NotPaired, "this machine is paired with no hub"))?;
            leave(&pairing, &client.local, local_only).await?;
            output.show(json!({ "device": pairing.shown(), "revoked": !local_only }), || {
                output.print(format_args!(
                    "This machine has left {}, and uses its own hub again. \
                     `crewline install` gives clients its own skill.",
                    pairing.hub
                ))
            })
        }
    }
}

async fn decide(verdict: ApproveDevice, client: &Client, output: &Output) -> Result<()> {
    let (Approved { name, address, owner, approved }, reply) = client.call(verdict).await?;
    let (name, address) = (inert(&name), inert(&address));
    output.show(&reply.output, || match approved {
        true => {
            output.print(format_args!("Approved {name}, at {address}, as a device of {owner}."))
        }
        false => output.print(format_args!("Turned {name}, at {address}, away.")),
    })
}

/// Calls the hub as this device, with no daemon.
pub async fn call_directly<I: Op>(hub: &Remote, pairing: &Pairing, input: I) -> Result<()> {
    let call = Call { op: I::NAME, input: to_json(input), acting: Acting::new(Who::Owner) };
    hub.call_as_station(&pairing.credential, call).await.map(drop)
}

/// Stops the listener, has the hub revoke the device, and forgets it. An error changes no file,
/// and leaves a listener running if one was.
pub async fn leave(pairing: &Pairing, local: &Local, local_only: bool) -> Result<()> {
    let hub = (!local_only).then(|| Remote::of(pairing, &local.home)).transpose()?;
    let id = pairing.device;
    let unless_revoked = |called: Result<()>| match called {
        Err(error) if error.code != Code::DeviceRevoked => Err(error.hint(format!(
            "Nothing was removed. Try again, or add --local-only and run \
             `crewline device revoke {id}` elsewhere."
        ))),
        _ => Ok(()),
    };
    // A hub that is away must not cost the listener its turns, or the secrets that it holds.
    if let Some(hub) = &hub {
        unless_revoked(call_directly(hub, pairing, CheckHub {}).await)?;
    }
    // Before revoking, so that what its turns have done is told while it still can be.
    let was_running = daemon::stop(local).await?.is_some();
    if let Some(hub) = &hub {
        let revoke = RevokeDevice { device: id.to_string() };
        let revoked = unless_revoked(call_directly(hub, pairing, revoke).await);
        if revoked.is_err() && was_running {
            let _ = local.connect_or_start().await;
        }
        revoked?;
    }
    pairing.delete(&local.home)?;
    // A window's bridge may have started another meanwhile.
    daemon::stop(local).await.map(drop)
}

fn row(device: &ListedDevice) -> [Cell; 6] {
    [
        Cell::new(BOLD, &device.name),
        Cell::new(PLAIN, device.id),
        Cell::new(PLAIN, &device.owner),
        if device.is_online { Cell::new(GOOD, "online") } else { Cell::new(DIM, "away") },
        Cell::new(PLAIN, local_time(device.seen_at)),
        Cell::new(PLAIN, local_time(device.paired_at)),
    ]
}
