//! `crewline device`: approves, lists and revokes paired machines.

use crewline_protocol::ops::{
    ApproveDevice, Approved, CheckHub, InvitedOwner, ListDevices, ListedDevice, Op, RevokeDevice,
    to_json,
};
use crewline_protocol::{Acting, Call, Code, Error, Result, Who};
use crewline_station::home::Pairing;
use serde_json::json;

use crate::client::{Client, Local, Remote, typed};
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
        /// The code that `crewline start` shows on that machine
        code: String,
        /// Pair it to this owner instead (administrator only)
        #[arg(long, value_name = "NAME")]
        owner: Option<String>,
    },
    /// Refuse the machine that shows this code
    Deny {
        /// The code that `crewline start` shows on that machine
        code: String,
    },
    /// Show your devices. The hub's administrator sees everyone's
    #[command(visible_alias = "ls")]
    List,
    /// Revoke a device's credential and every token made from it, and end its turns at once
    Revoke {
        /// Its name or id
        device: String,
        /// Keep this token or invitation valid, by its id in `token --list`
        #[arg(long, value_name = "ID")]
        keep: Vec<String>,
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
                true => output.print_if_terminal(
                    "You have no device. `crewline start` on a machine pairs it.",
                ),
                false => output.table(
                    ["DEVICE", "ID", "OWNER", "STATE", "SEEN", "PAIRED"],
                    found.devices.iter().map(row).collect(),
                ),
            })
        }
        Action::Revoke { device, keep } => {
            let keep = Some(keep).filter(|keep| !keep.is_empty());
            let (revoked, reply) = client.call(RevokeDevice { device, keep }).await?;
            output.show(&reply.output, || {
                revoked.devices.iter().try_for_each(|device| {
                    output.print(format_args!(
                        "Revoked {} ({}).",
                        inert(&device.name),
                        device.id
                    ))?;
                    print_revoked_tokens(device, output)
                })
            })
        }
        Action::Leave { local_only } => {
            let pairing = Pairing::load(&client.local.home)?;
            let pairing = pairing
                .ok_or_else(|| Error::new(Code::NotPaired, "this machine is paired with no hub"))?;
            let ended = leave(&pairing, &client.local, local_only).await?;
            let json = json!({ "device": pairing.shown(), "revoked": !local_only, "ended": ended });
            output.show(json, || {
                output.print(format_args!(
                    "This machine has left {}, and uses its own hub again. \
                     `crewline install` gives clients its own skill.",
                    pairing.hub
                ))?;
                ended.iter().try_for_each(|device| print_revoked_tokens(device, output))
            })
        }
    }
}

/// Prints what happened to the tokens and invitations of a device that has just been revoked.
pub fn print_revoked_tokens(device: &ListedDevice, output: &Output) -> Result<()> {
    for (lead, ids) in
        [("These tokens ended with it", &device.tokens), ("These were kept", &device.kept)]
    {
        if !ids.is_empty() {
            output.print(format_args!("{lead}: {}.", listed(ids)))?;
        }
    }
    for InvitedOwner { owner, team } in &device.invited {
        output.note(format_args!(
            "{owner} joined {team} by an invitation from it, and is still in that team. \
             `crewline team leave {team} --owner {owner}` takes them out."
        ));
    }
    Ok(())
}

async fn decide(verdict: ApproveDevice, client: &Client, output: &Output) -> Result<()> {
    let (Approved { name, address, owner, approved }, reply) = client.call(verdict).await?;
    let (name, address) = (inert(&name), inert(&address));
    output.show(&reply.output, || match approved {
        true => {
            output.print(format_args!("Approved {name}, at {address}, as a device of {owner}."))
        }
        false => output.print(format_args!("Denied {name}, at {address}.")),
    })
}

/// Calls the hub as this device, with no daemon.
pub async fn call_directly<I: Op>(hub: &Remote, pairing: &Pairing, input: I) -> Result<I::Output> {
    let call = Call { op: I::NAME, input: to_json(input), acting: Acting::new(Who::Owner) };
    typed(&hub.call_as_station(&pairing.credential, call).await?.output)
}

/// Stops the listener, has the hub revoke the device, and deletes the pairing. On an error no file
/// is changed, and a listener that was running is left running. Returns the device if this call
/// revoked it.
pub async fn leave(
    pairing: &Pairing,
    local: &Local,
    local_only: bool,
) -> Result<Option<ListedDevice>> {
    let hub = (!local_only).then(|| Remote::of(pairing, &local.home)).transpose()?;
    let id = pairing.device;
    let unless_revoked = |called: Result<()>| match called {
        Err(error) if error.code != Code::DeviceRevoked => Err(error.hint(format!(
            "Nothing was removed. Try again, or add --local-only and run \
             `crewline device revoke {id}` elsewhere."
        ))),
        _ => Ok(()),
    };
    // Check the hub first. If it is unreachable, stopping the listener would needlessly end its
    // turns and lose the secrets that it holds.
    if let Some(hub) = &hub {
        unless_revoked(call_directly(hub, pairing, CheckHub {}).await.map(drop))?;
    }
    // Stop the listener before revoking, so that it can still report the results of its turns.
    let was_running = daemon::stop(local).await?.is_some();
    let mut ended = None;
    if let Some(hub) = &hub {
        let revoke = RevokeDevice { device: id.to_string(), keep: None };
        let revoked = call_directly(hub, pairing, revoke).await;
        let revoked = unless_revoked(revoked.map(|mut found| ended = found.devices.pop()));
        if revoked.is_err() && was_running {
            let _ = local.connect_or_start().await;
        }
        revoked?;
    }
    pairing.delete(&local.home)?;
    // A window's bridge may have started another daemon meanwhile.
    daemon::stop(local).await.map(|_| ended)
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
