//! The files that the sender's own client has been told not to read.
//!
//! The daemon reads attachments outside that client, so it applies the client's rules itself.
//! A rule that asks first counts as a denial, since nobody is asked here.

use std::path::Path;

use crewline_protocol::{ClientId, Result};

use crate::client::read_rules::SettingsPaths;
use crate::clients;
use crate::clients::ClientNames;
use crate::git::globs::Globs;
use crate::link::wire::Context;
use crate::sys::process::{self, Vars};

/// The read rules of the sender's client. Empty if there is no known client, as at a person's
/// shell.
#[derive(Default)]
pub struct Restrictions(Option<(ClientId, Globs)>);

impl Restrictions {
    /// Loads the rules of the nearest client above the process `pid`, for the checkout at `top`.
    pub fn of(pid: Option<u32>, top: &Path, context: &Context) -> Result<Self> {
        let mut ancestors = pid.into_iter().flat_map(process::lineage).skip(1);
        let as_client = |info: process::Info| {
            let client = clients::of_process(&info, context)?;
            Some((client, clients::window_rules(client)?, info.process))
        };
        let Some((client, rules, process)) = ancestors.find_map(as_client) else {
            return Ok(Self::default());
        };
        // A shared server runs in no project, and starts each bridge in its thread's folder.
        let cwd = process.cwd().filter(|_| !rules.shares_a_server);
        let places =
            SettingsPaths::new(process.vars(), &cwd.unwrap_or(context.cwd.clone().into()), top);
        Ok(Self(Some((client, (rules.read_rules)(&places)?))))
    }

    /// Loads the rules that `client` would have in the checkout at `top`.
    pub fn of_client(client: ClientId, vars: &Vars, top: &Path) -> Result<Self> {
        let Some(rules) = clients::window_rules(client) else { return Ok(Self::default()) };
        Ok(Self(Some((client, (rules.read_rules)(&SettingsPaths::new(vars.clone(), top, top))?))))
    }

    /// Why the file at this absolute path may not be sent, if it may not.
    pub fn check(&self, path: &Path) -> Option<String> {
        let (client, globs) = self.0.as_ref()?;
        globs.denies(path).then(|| format!("{}'s settings do not let it be read", client.title()))
    }
}
