//! What `install` and `connect` did: where, and which files and folders were not there before.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crewline_protocol::{ClientKind, Error, Result};
use serde::{Deserialize, Serialize};

use super::Plan;
use crate::Home;
use crate::files::{read_json, read_optional, write_private};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Record {
    /// By the client's name, which may be one that only a newer version knows.
    clients: BTreeMap<String, Installed>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Installed {
    dirs: BTreeSet<PathBuf>,
    /// Apart from `dirs`, whose windows the daemon looks for.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    connected: BTreeSet<PathBuf>,
    /// Here and below, a path in the client's folder is relative, so that it is still known if that
    /// is moved.
    made: BTreeSet<PathBuf>,
    /// Where an entry went among the client's servers, which a variable may have decided.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    server_files: BTreeSet<PathBuf>,
    /// What each file had before it was made private for a token.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    modes: BTreeMap<PathBuf, u32>,
}

fn key<'a>(dir: &Path, path: &'a Path) -> &'a Path {
    path.strip_prefix(dir).unwrap_or(path)
}

impl Record {
    pub fn load(home: &Home) -> Result<Self> {
        Ok(read_json(&home.installed(), "Delete it, and install again.")?.unwrap_or_default())
    }

    pub fn save(&self, home: &Home) -> Result<()> {
        let text = serde_json::to_string_pretty(self).map_err(Error::internal)? + "\n";
        match read_optional(&home.installed())? {
            None if self.clients.is_empty() => Ok(()),
            Some(saved) if saved == text => Ok(()),
            _ => home.create().and_then(|()| write_private(&home.installed(), &text)),
        }
    }

    fn of(&self, client: ClientKind) -> impl Iterator<Item = &Installed> {
        self.clients.get(client.as_str()).into_iter()
    }

    /// Where the client is installed, and so not connected.
    pub fn dirs_of(&self, client: ClientKind) -> impl Iterator<Item = &Path> {
        self.of(client).flat_map(|it| &it.dirs).map(PathBuf::as_path)
    }

    pub fn all_dirs_of(&self, client: ClientKind) -> impl Iterator<Item = &Path> {
        self.of(client).flat_map(|it| it.dirs.union(&it.connected)).map(PathBuf::as_path)
    }

    pub fn server_files(&self, client: ClientKind, dir: &Path) -> Vec<PathBuf> {
        self.of(client).flat_map(|it| &it.server_files).map(|file| dir.join(file)).collect()
    }

    pub fn made(&self, client: ClientKind, dir: &Path, path: &Path) -> bool {
        self.of(client).any(|it| it.made.contains(key(dir, path)))
    }

    pub fn old_mode(&self, client: ClientKind, dir: &Path, path: &Path) -> Option<u32> {
        self.of(client).find_map(|it| it.modes.get(key(dir, path)).copied())
    }

    pub fn add(&mut self, plan: &Plan) {
        let dir = &plan.dir;
        // Of clients that share a new folder, the last to go removes it.
        let is_new = |path: &&Path| {
            path.symlink_metadata().is_err()
                || self.clients.values().any(|it| it.made.contains(*path))
        };
        let paths = plan.changes.iter().flat_map(|change| change.path.ancestors());
        let made: Vec<_> = paths.filter(is_new).map(|path| key(dir, path).to_owned()).collect();

        let installed = self.clients.entry(plan.client.to_string()).or_default();
        let (now, before) = match plan.is_connection {
            true => (&mut installed.connected, &mut installed.dirs),
            false => (&mut installed.dirs, &mut installed.connected),
        };
        now.insert(dir.clone());
        before.remove(dir);
        installed.made.extend(made);
        installed.server_files.extend(plan.server_file.iter().map(|it| key(dir, it).to_owned()));
        for change in &plan.changes {
            installed
                .modes
                .extend(change.mode_to_keep().map(|it| (key(dir, &change.path).into(), it)));
        }
    }

    /// From here on, a mode is the person's own again.
    pub fn forget_restored_modes(&mut self, plan: &Plan) {
        let Some(installed) = self.clients.get_mut(plan.client.as_str()) else { return };
        for change in plan.changes.iter().filter(|change| change.restores_mode()) {
            installed.modes.remove(key(&plan.dir, &change.path));
        }
    }

    pub fn remove(&mut self, client: ClientKind) {
        self.clients.remove(client.as_str());
    }
}
