//! Making this machine a device of a hub, for `start` and `init`.

use std::fs::File;
use std::path::Path;

use crewline_protocol::ops::{ListedBinding, Mode};
use crewline_protocol::{ClientId, Code, Error, Result};
use crewline_station::clients::ClientNames;
use crewline_station::home::{Home, Pairing};

use super::bind::{bound, of_unbound};
use super::pair::{is_revoked, keep_authority, lock_out_others, pair, refuse_a_hubs_home};
use crate::client::{Client, Remote};
use crate::commands::init::Terms;
use crate::daemon;
use crate::output::{Output, short_path};

#[derive(clap::Args)]
pub struct HubArgs {
    /// The hub's address [default: CREWLINE_HUB]
    #[arg(long, value_name = "URL")]
    hub: Option<String>,
    /// What the hub is to call this machine [default: its host name]
    #[arg(long, value_name = "NAME")]
    device_name: Option<String>,
    /// Ask nothing
    #[arg(long, short)]
    yes: bool,
}

impl HubArgs {
    /// Returns the hub that `--hub` or `CREWLINE_HUB` names, if either does.
    pub fn hub(&self, client: &Client) -> Result<Option<Remote>> {
        let address = self.hub.clone().or_else(|| std::env::var("CREWLINE_HUB").ok());
        let Some(address) = address.filter(|it| !it.trim().is_empty()) else { return Ok(None) };
        let home = &client.local.home;
        let authority = client.ca.clone().or_else(|| Remote::kept_authority(&address, home));
        Remote::new(&address, authority.as_deref()).map(Some)
    }
}

/// The agent that a machine joins a hub for.
pub struct Joining<'a> {
    pub args: &'a HubArgs,
    pub terms: &'a Terms,
    pub kind: ClientId,
    pub workspace: &'a Path,
    /// Ask for confirmation even if the machine is paired already.
    pub always_asks: bool,
}

pub struct Joined {
    pub pairing: Pairing,
    /// The guide that the hub serves.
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
        hub.require_privacy()?;
        match &earlier {
            Some(other) if other.hub != hub.address() => {
                let cause = format!("this machine is paired with {}", other.hub);
                return Err(Error::new(Code::AlreadyPaired, cause));
            }
            Some(_) => {}
            None => refuse_a_hubs_home(hub, &client.local).await?,
        }
        hub.about().await?.check_protocol()?;
        let skill = hub.skill().await?;
        let still_good = match &earlier {
            Some(pairing) if !is_revoked(hub, pairing).await? => Some(pairing.clone()),
            _ => None,
        };
        // Bindings are kept by device, and pairing makes this machine a new one.
        let unbound = if still_good.is_some() { Vec::new() } else { bound(home)? };

        if still_good.is_none() || self.always_asks {
            output.note(self.intentions(hub, home, still_good.is_some()));
            of_unbound(&unbound, earlier.is_some()).into_iter().for_each(|it| output.note(it));
            if !self.confirm(output)? {
                return output.print("Nothing was changed.").map(|()| None);
            }
        }

        let _pairing_lock = lock_out_others(home, earlier.as_ref())?;
        let pairing = match still_good {
            Some(pairing) => {
                if keep_authority(client)? {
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

    fn intentions(&self, hub: &Remote, home: &Home, is_paired: bool) -> String {
        let Self { terms, kind, workspace, .. } = self;
        let access =
            if terms.mode() == Mode::Write { "and may edit files there" } else { "read-only" };
        let foreign = match terms.include_cross_owner {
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
            terms.agent,
            hub.address(),
            kind.title(),
            short_path(workspace),
        )
    }
}

impl Joined {
    /// Adds to the error of a later step that the pairing stands.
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
