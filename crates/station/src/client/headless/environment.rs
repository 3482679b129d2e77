//! The stored form of the variables that a turn inherits. `runner::inheritance` selects them.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::PathBuf;

use crewline_protocol::{AgentId, Code, Error, Result};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::variables::matches_any;
use crate::home::Home;
use crate::sys::files;
use crate::sys::process::RUN_VAR;
use crate::sys::process::Vars;

pub const TOKEN_VAR: &str = "CREWLINE_TOKEN";
/// The variables that a turn's bridge needs. Some clients pass on only the variables that are
/// listed.
pub const BRIDGE_VARS: [&str; 5] =
    [TOKEN_VAR, RUN_VAR, "CREWLINE_HOME", "CREWLINE_HUB", "CREWLINE_CA"];

const SUPERVISED: &str = "supervised";

/// The variables that an agent was started with. Secrets stay in memory, and are never saved.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Inherited {
    pub(crate) plain: Vars,
    /// The secrets that the agent's client needs.
    #[serde(skip)]
    pub(crate) secrets: Vars,
    /// The hashes of `secrets`, by which they are recognised after a restart.
    pub(crate) hashes: BTreeMap<String, String>,
    /// The other secrets, kept because a later change of settings or a spawned agent may need one.
    #[serde(skip)]
    pub(crate) withheld: Vars,
    #[serde(default)]
    pub(crate) withheld_names: BTreeSet<String>,
}

impl Inherited {
    /// Saves the variables without secrets, so that `open` can tell which account `supervise` uses.
    pub fn save_as_supervised(&self, home: &Home, agent: AgentId) -> Result<()> {
        files::make_private(&home.runs().join(SUPERVISED))?;
        files::save(&supervised_path(home, agent), self)
    }

    pub fn of_supervised(home: &Home, agent: AgentId) -> Result<Option<Self>> {
        files::load(&supervised_path(home, agent))
    }

    /// The variables that the client needed when the agent was started.
    pub fn vars(&self) -> Vars {
        self.plain.clone().into_iter().chain(self.secrets.clone()).collect()
    }

    /// Returns the withheld secrets that match `patterns`. Fails if one was lost, since the client
    /// would use another account without it.
    pub(crate) fn withheld_matching(&self, patterns: &[String]) -> Result<Vars> {
        let wanted = self.withheld_names.iter().filter(|name| matches_any(patterns, name));
        let with_value = |name: &String| match self.withheld.get(name) {
            Some(value) => Ok((name.clone(), value.clone())),
            None => Err(lost(name, "AGENT")),
        };
        wanted.map(with_value).collect()
    }

    /// All of the caller's variables whose values are still known.
    pub(crate) fn all(&self) -> Vars {
        self.vars().into_iter().chain(self.withheld.clone()).collect()
    }

    /// The names of all the caller's variables whose values are no longer known.
    pub(crate) fn lost(&self) -> Vec<String> {
        let withheld = self.withheld_names.iter().filter(|name| !self.withheld.contains_key(*name));
        withheld.cloned().chain(self.missing()).collect()
    }

    /// The names of the secrets whose values were lost by saving and loading.
    pub fn missing(&self) -> Vec<String> {
        self.hashes.keys().filter(|name| !self.secrets.contains_key(*name)).cloned().collect()
    }

    /// Gives each missing secret a made-up value, for a check that sends no request.
    pub fn fill_missing(&mut self) {
        self.secrets.extend(self.missing().into_iter().map(|name| (name, "unknown".to_owned())));
        self.withheld_names.retain(|name| self.withheld.contains_key(name));
    }

    /// Restores each secret from `offered` if the value there matches the saved hash.
    pub fn recover(&mut self, offered: &Vars) {
        for (name, expected) in &self.hashes {
            if let Some(value) = offered.get(name).filter(|value| hash(name, value) == *expected) {
                self.secrets.insert(name.clone(), value.clone());
            }
        }
    }
}

fn supervised_path(home: &Home, agent: AgentId) -> PathBuf {
    home.runs().join(SUPERVISED).join(format!("{agent}.json"))
}

/// The error for secrets that were lost when the daemon restarted.
pub(crate) fn lost(names: &str, agent: &str) -> Error {
    Error::new(Code::MissingAuthToken, format!("{names} was lost when the daemon restarted"))
        .hint(format!("Run `crewline resume {agent}` in a shell that has it."))
}

pub fn own_vars() -> Vars {
    let text =
        |(name, value): (OsString, OsString)| name.into_string().ok().zip(value.into_string().ok());
    std::env::vars_os().filter_map(text).collect()
}

pub(crate) fn hash(name: &str, value: &str) -> String {
    format!("{:x}", Sha256::digest(format!("{name}={value}")))
}
