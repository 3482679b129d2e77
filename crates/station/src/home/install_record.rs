//! A record of where `install` and `connect` ran, and which files and folders they created.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crewline_protocol::{ClientId, Error, Result};
use serde::{Deserialize, Serialize};

use super::Home;
use crate::sys::files::{read_json, read_optional, write_private};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct InstallRecord {
    /// Keyed by the client's name as text, since a newer version may have added unknown clients.
    clients: BTreeMap<String, Installed>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Installed {
    dirs: BTreeSet<PathBuf>,
    /// The folders set up by `connect`. The daemon looks for windows only in `dirs`.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    connected: BTreeSet<PathBuf>,
    /// The files and folders that Crewline created. Here and below, a path inside the client's
    /// folder is relative, so that it stays valid if the folder is moved.
    made: BTreeSet<PathBuf>,
    /// The files that got an MCP server entry. An environment variable may have chosen them.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    server_files: BTreeSet<PathBuf>,
    /// Each file's mode before it was made private to hold a token.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    modes: BTreeMap<PathBuf, u32>,
}

fn key<'a>(dir: &Path, path: &'a Path) -> &'a Path {
    path.strip_prefix(dir).unwrap_or(path)
}

impl InstallRecord {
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

    fn of(&self, client: ClientId) -> impl Iterator<Item = &Installed> {
        self.clients.get(client.as_str()).into_iter()
    }

    /// The settings folders where Crewline is installed for the client. Connected ones are
    /// excluded.
    pub fn dirs_of(&self, client: ClientId) -> impl Iterator<Item = &Path> {
        self.of(client).flat_map(|it| &it.dirs).map(PathBuf::as_path)
    }

    pub fn all_dirs_of(&self, client: ClientId) -> impl Iterator<Item = &Path> {
        self.of(client).flat_map(|it| it.dirs.union(&it.connected)).map(PathBuf::as_path)
    }

    pub fn server_files(&self, client: ClientId, dir: &Path) -> Vec<PathBuf> {
        self.of(client).flat_map(|it| &it.server_files).map(|file| dir.join(file)).collect()
    }

    pub fn made(&self, client: ClientId, dir: &Path, path: &Path) -> bool {
        self.of(client).any(|it| it.made.contains(key(dir, path)))
    }

    pub fn old_mode(&self, client: ClientId, dir: &Path, path: &Path) -> Option<u32> {
        self.of(client).find_map(|it| it.modes.get(key(dir, path)).copied())
    }

    pub fn add(&mut self, new: &Installation) {
        let dir = new.dir;
        // If clients share a new folder, the last one to be uninstalled removes it.
        let is_new = |path: &&Path| {
            let has_made = |it: &Installed| {
                it.dirs.union(&it.connected).any(|dir| it.made.contains(key(dir, path)))
            };
            path.symlink_metadata().is_err() || self.clients.values().any(has_made)
        };
        let paths = new.changed_files.iter().flat_map(|path| path.ancestors());
        let made: Vec<_> = paths.filter(is_new).map(|path| key(dir, path).to_owned()).collect();

        let installed = self.clients.entry(new.client.to_string()).or_default();
        let (now, before) = match new.is_connection {
            true => (&mut installed.connected, &mut installed.dirs),
            false => (&mut installed.dirs, &mut installed.connected),
        };
        now.insert(dir.to_owned());
        before.remove(dir);
        installed.made.extend(made);
        installed.server_files.extend(new.server_file.map(|it| key(dir, it).to_owned()));
        installed.modes.extend(new.old_modes.iter().map(|(it, mode)| (key(dir, it).into(), *mode)));
    }

    /// Forgets a file's old mode, once that has been restored.
    pub fn forget_mode(&mut self, client: ClientId, dir: &Path, path: &Path) {
        if let Some(installed) = self.clients.get_mut(client.as_str()) {
            installed.modes.remove(key(dir, path));
        }
    }

    pub fn remove(&mut self, client: ClientId) {
        self.clients.remove(client.as_str());
    }
}

/// What one `install` or `connect` is about to change.
pub struct Installation<'a> {
    pub client: ClientId,
    /// The client's settings folder.
    pub dir: &'a Path,
    pub is_connection: bool,
    pub changed_files: Vec<&'a Path>,
    /// The file that gets Crewline's MCP server entry.
    pub server_file: Option<&'a Path>,
    /// The current mode of each file that is about to be made private.
    pub old_modes: Vec<(&'a Path, u32)>,
}
