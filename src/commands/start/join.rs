//! Making this machine a device of a hub, for `start` and `init`.

use std::fs::File;
use std::path::Path;

use crewline_protocol::ops::{ListedBinding, Mode};
use crewline_protocol::{ClientId, Code, Error, Result};
use crewline_station::clients::ClientNames;
use crewline_station::home::{Home, Pairing};

use super::bind::{bound, describe_unbound};
use super::pair::{is_revoked, lock_pairing, pair, refuse_if_home_runs_hub, save_authority};
use crate::client::{Client, Remote};
use crate::commands::init::BindingArgs;
use crate::daemon;
use crate::output::{Output, short_path};

#[derive(clap::Args)]
pub struct HubArgs {
    /// The hub's address [default: CREWLINE_HUB]
    #[arg(long, value_name = "URL")]
    hub: Option<String>,
    /// This machine's name on the hub [default: its host name]
    #[arg(long, value_name = "NAME")]
    device_name: Option<String>,
    /// Do not ask for confirmation
    #[arg(long, short)]
    yes: bool,
}

impl HubArgs {
    /// Returns the hub that `--hub` or `CREWLINE_HUB` names, if either does.
    pub fn hub(&self, client: &Client) -> Result<Option<Remote>> {
        let address = self.hub.clone().or_else(|| std::env::var("CREWLINE_HUB").ok());
        let Some(address) = address.filter(|it| !it.trim().is_empty()) else { return Ok(None) };
        let home = &client.local.home;
        let authority = client.ca.clone().or_else(|| Remote::saved_authority(&address, home));
        Remote::new(&address, authority.as_deref()).map(Some)
    }
}

/// The arguments for joining a hub, including the agent to bind.
pub struct Joining<'a> {
    pub args: &'a HubArgs,
    pub binding_args: &'a BindingArgs,
    pub kind: ClientId,
    pub workspace: &'a Path,
    /// Ask for confirmation even if the machine is paired already.
    pub always_asks: bool,
}

pub struct Joined {
    pub pairing: Pairing,
    /// The hub's instructions for models, which clients load as a skill.
    pub skill: String,
    /// The bindings that a new pairing has ended.
    pub unbound: Vec<ListedBinding>,
    _pairing_lock: File,
}

impl Joining<'_> {
    /// Pairs the machine if need be. Returns `None` if the person declines.
    pub async fn join(
        &self,
        hub: &Remote,
        client: &Client,
        output: &Output,
    ) -> Result<Option<Joined>> {
        let home = &client.local.home;
        let earlier = Pairing::load(home)?;
        hub.require_tls_or_loopback()?;
        match &earlier {
            Some(other) if other.hub != hub.address() => {
                let cause = format!("this machine is paired with {}", other.hub);
                return Err(Error::new(Code::AlreadyPaired, cause));
            }
            Some(_) => {}
            None => refuse_if_home_runs_hub(hub, &client.local).await?,
        }
        hub.about().await?.check_protocol()?;
        let skill = hub.skill().await?;
        let still_good = match &earlier {
            Some(pairing) if !is_revoked(hub, pairing).await? => Some(pairing.clone()),
            _ => None,
        };
        // Bindings belong to a device, and pairing again makes this machine a new device.
        let unbound = if still_good.is_some() { Vec::new() } else { bound(home)? };

        if still_good.is_none() || self.always_asks {
            output.note(self.confirmation_text(hub, home, still_good.is_some()));
            describe_unbound(&unbound, earlier.is_some())
                .into_iter()
                .for_each(|it| output.note(it));
            if !self.confirm(output)? {
                return output.print("Nothing was changed.").map(|()| None);
            }
        }

        let _pairing_lock = lock_pairing(home, earlier.as_ref())?;
        let pairing = match still_good {
            Some(pairing) => {
                if save_authority(client)? {
                    daemon::stop(&client.local).await?;
                }
                pairing
            }
            None => pair(hub, self.args.device_name.clone(), earlier, client, output).await?,
        };
        Ok(Some(Joined { pairing, skill, unbound, _pairing_lock }))
    }

    fn confirm(&self, output: &Output) -> Result<bool> {
        self.args.yes.then_some(true).or_else(|| output.ask("Go on?", true)).ok_or_else(|| {
            Error::new(Code::Usage, "joining a hub asks first, and there is no terminal to ask on")
                .hint("Nothing was changed. Add --yes to agree.")
        })
    }

    fn confirmation_text(&self, hub: &Remote, home: &Home, is_paired: bool) -> String {
        let Self { binding_args, kind, workspace, .. } = self;
        let access = if binding_args.mode() == Mode::Write {
            "and may edit files there"
        } else {
            "read-only"
        };
        let foreign = match binding_args.include_cross_owner {
            true => {
                "Other owners' agents can start confined turns, which read that folder and use your quota."
            }
            false => "Only you and your own agents can wake it.",
        };
        let mail = match home.database().exists() {
            _ if is_paired => "This machine is paired with that hub already.".to_owned(),
            true => format!(
                "Windows and commands here will use that hub, in place of this machine's own. Local mail \
             is not uploaded or deleted: it stays in {}, out of sight until `crewline device leave`.",
                short_path(home.database())
            ),
            false => {
                "Windows and commands here will use that hub. There is no local mail.".to_owned()
            }
        };
        format!(
            "This enables local waking: mail for {} at {} will start {} on this machine, in {}, \
         {access}. {foreign}\n{mail}",
            binding_args.agent,
            hub.address(),
            kind.title(),
            short_path(workspace),
        )
    }
}

impl Joined {
    /// Adds a hint to a later step's error, saying that the machine is still paired.
    pub fn explain(&self, error: Error) -> Error {
        let Pairing { name, hub, .. } = &self.pairing;
        let hint = format!(
            "{} This machine is paired with {hub} as {name}, so running this again will need no new \
             approval. `crewline device leave` undoes that.",
            error.hint
        );
        error.hint(hint)
    }
}
