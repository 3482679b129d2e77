//! The stored form of a binding: one file each, in a folder named after the device's id.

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
    /// The binding's agent, and the terms that its run was last opened with.
    #[serde(default)]
    pub(super) opened: Option<(AgentId, Value)>,
}

impl BindingRecord {
    pub fn path(dir: &Path, team: &Name, name: &Name) -> PathBuf {
        dir.join(format!("{}.{}.json", team.key(), name.key()))
    }

    /// Returns the folder of binding files, or `None` if the home has never had a daemon.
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

    /// Loads a binding file. A copy under another file name is refused, because the copy would stay
    /// in force after the binding was removed or restricted.
    pub(super) fn load(path: &Path) -> Result<Option<Self>> {
        let Some(record) = files::load::<Self>(path)? else { return Ok(None) };
        let expected = Self::path("".as_ref(), &record.team, &record.name);
        if path.ends_with(&expected) {
            return Ok(Some(record));
        }
        let cause = format!(
            "a binding of {} in {} must be in a file named {}",
            record.name,
            record.team,
            expected.display()
        );
        Err(Error::file("use", path, cause).hint("Delete it if it is a copy, or else rename it."))
    }

    /// Loads all of a home's bindings, with an error for each file that cannot be read.
    pub fn all(home: &Home) -> Result<Vec<Result<Self>>> {
        let paths = Self::dir(home)?.map(|dir| Self::paths_in(&dir)).unwrap_or_default();
        Ok(paths.iter().filter_map(|path| Self::load(path).transpose()).collect())
    }

    /// Deletes the binding's file. A listener that serves the binding then stops its runner.
    pub fn delete(&self, home: &Home) -> Result<()> {
        Self::dir(home)?
            .iter()
            .try_for_each(|dir| remove_all(&Self::path(dir, &self.team, &self.name)))
    }

    /// Returns the binding's terms: the fields whose change requires a new runner.
    pub(super) fn terms(&self) -> Value {
        to_json((&self.name, &self.team, &self.binding))
    }

    /// Returns the agent whose run can continue, or `None` if the terms have changed.
    pub(super) fn agent(&self) -> Option<AgentId> {
        self.opened.as_ref().filter(|it| it.1 == self.terms()).map(|it| it.0)
    }

    /// Returns the binding as it was when its run was last opened at the hub.
    pub(super) fn as_opened(&self) -> Option<Self> {
        let (name, team, binding) = Deserialize::deserialize(&self.opened.as_ref()?.1).ok()?;
        Some(Self { name, team, binding, ..self.clone() })
    }

    /// Counts the turn results not yet sent to the hub, under the terms that the turns ran with.
    pub(super) fn unsent(&self, home: &Home) -> usize {
        let identity = self.as_opened().as_ref().unwrap_or(self).identity(home);
        identity.map_or(0, |it| Runner::unsent(&it.default_dir(home)))
    }

    pub fn is_of(&self, view: &RunnerView) -> bool {
        self.opened.as_ref().is_some_and(|it| it.0 == view.agent_id)
            || (self.team.key(), self.name.key()) == (view.team.key(), view.name.key())
    }

    pub(super) fn identity(&self, home: &Home) -> Result<Identity> {
        let (team, name) = (self.team.key(), self.name.key());
        Ok(Identity { hub: home.device_id()?.to_string(), team, name, mode: self.binding.mode })
    }

    /// Describes the binding as it is listed when no listener serves it.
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
