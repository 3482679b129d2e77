//! A binding as it is kept: a file of its own, under the id of the device that it is for.

use std::fs;
use std::path::{Path, PathBuf};

use crewline_protocol::ops::{ListedBinding, RunnerView, to_json};
use crewline_protocol::{AgentId, Error, Name, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::client::headless::{Binding, Inherited};
use crate::home::Home;
use crate::runner::{Identity, Runner};
use crate::sys::files::{self, remove_all};

#[derive(Clone, Serialize, Deserialize)]
pub struct BindingRecord {
    pub name: Name,
    pub team: Name,
    #[serde(flatten)]
    pub binding: Binding,
    pub inherited: Inherited,
    /// Its agent, and what the hub was told of the binding.
    #[serde(default)]
    pub(super) opened: Option<(AgentId, Value)>,
}

impl BindingRecord {
    pub fn path(dir: &Path, team: &Name, name: &Name) -> PathBuf {
        dir.join(format!("{}.{}.json", team.key(), name.key()))
    }

    /// None, for a home that has never had a daemon.
    pub fn dir(home: &Home) -> Result<Option<PathBuf>> {
        Ok(home.known_device_id()?.map(|device| home.bindings().join(device.to_string())))
    }

    pub fn paths_in(dir: &Path) -> Vec<PathBuf> {
        let mut paths: Vec<_> =
            fs::read_dir(dir).into_iter().flatten().flatten().map(|it| it.path()).collect();
        paths.retain(|path| path.extension().is_some_and(|it| it == "json"));
        paths.sort();
        paths
    }

    /// Refuses a copy under another name, which would outlive the binding's removal or narrowing.
    pub(super) fn load(path: &Path) -> Result<Option<Self>> {
        let Some(record) = files::load::<Self>(path)? else { return Ok(None) };
        let proper = Self::path("".as_ref(), &record.team, &record.name);
        if path.ends_with(&proper) {
            return Ok(Some(record));
        }
        let cause = format!(
            "a binding of {} in {} counts only as {}",
            record.name,
            record.team,
            proper.display()
        );
        Err(Error::file("use", path, cause).hint("Delete it if it is a copy, or else rename it."))
    }

    /// Each of a home's bindings, or why its file cannot be read.
    pub fn all(home: &Home) -> Result<Vec<Result<Self>>> {
        let paths = Self::dir(home)?.map(|dir| Self::paths_in(&dir)).unwrap_or_default();
        Ok(paths.iter().filter_map(|path| Self::load(path).transpose()).collect())
    }

    /// A listener that serves it then ends its runner.
    pub fn delete(&self, home: &Home) -> Result<()> {
        Self::dir(home)?
            .iter()
            .try_for_each(|dir| remove_all(&Self::path(dir, &self.team, &self.name)))
    }

    /// What a runner has to be started again for, if it changes.
    pub(super) fn terms(&self) -> Value {
        to_json((&self.name, &self.team, &self.binding))
    }

    /// The agent whose run is to go on. With other terms it is started anew.
    pub(super) fn agent(&self) -> Option<AgentId> {
        self.opened.as_ref().filter(|it| it.1 == self.terms()).map(|it| it.0)
    }

    /// The binding as the hub last knew it.
    pub(super) fn as_opened(&self) -> Option<Self> {
        let (name, team, binding) = Deserialize::deserialize(&self.opened.as_ref()?.1).ok()?;
        Some(Self { name, team, binding, ..self.clone() })
    }

    /// How many results of its turns are kept for the hub, under the terms that they were run on.
    pub(super) fn unsent(&self, home: &Home) -> usize {
        let identity = self.as_opened().as_ref().unwrap_or(self).identity(home);
        identity.map_or(0, |it| Runner::unsent(&it.usual_dir(home)))
    }

    pub fn is_of(&self, view: &RunnerView) -> bool {
        self.opened.as_ref().is_some_and(|it| it.0 == view.agent_id)
            || (self.team.key(), self.name.key()) == (view.team.key(), view.name.key())
    }

    pub(super) fn identity(&self, home: &Home) -> Result<Identity> {
        let (team, name) = (self.team.key(), self.name.key());
        Ok(Identity { hub: home.device_id()?.to_string(), team, name, mode: self.binding.mode })
    }

    /// As it stands when no listener serves it.
    pub fn listed(&self, home: &Home) -> ListedBinding {
        let Binding { client, mode, cwd, model, include_cross_owner, .. } = self.binding.clone();
        ListedBinding {
            name: self.name.clone(),
            team: self.team.clone(),
            client,
            workspace: cwd.to_string_lossy().into_owned(),
            mode,
            include_cross_owner: include_cross_owner == Some(true),
            model,
            is_served: false,
            in_turn: false,
            unsent: self.unsent(home),
            problem: None,
        }
    }
}
