//! What `install` did: where, and which files and folders were not there before.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crewline_protocol::{ClientKind, Error, Result};
use serde::{Deserialize, Serialize};

use crate::Home;
use crate::files::{read_optional, write_private};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Record {
    /// By the client's name, which may be one that only a newer version knows.
    clients: BTreeMap<String, Installed>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Installed {
    dirs: BTreeSet<PathBuf>,
    /// Relative to the client's folder, so that they are still known if it is moved.
    made: BTreeSet<PathBuf>,
}

impl Record {
    pub fn load(home: &Home) -> Result<Self> {
        let path = home.installed();
        let Some(text) = read_optional(&path)? else { return Ok(Self::default()) };
        serde_json::from_str(&text).map_err(|cause| {
            Error::file("read", &path, cause).hint("Delete it, and install again.")
        })
    }

    pub fn save(&self, home: &Home) -> Result<()> {
        let text = serde_json::to_string_pretty(self).map_err(Error::internal)? + "\n";
        match read_optional(&home.installed())? {
            None if self.clients.is_empty() => Ok(()),
            Some(saved) if saved == text => Ok(()),
            _ => home.create().and_then(|()| write_private(&home.installed(), &text)),
        }
    }

    pub fn dirs_of(&self, client: ClientKind) -> impl Iterator<Item = &Path> {
        self.clients.get(client.as_str()).into_iter().flat_map(|it| &it.dirs).map(PathBuf::as_path)
    }

    pub fn made(&self, client: ClientKind, relative: &Path) -> bool {
        self.clients.get(client.as_str()).is_some_and(|it| it.made.contains(relative))
    }

    pub fn add<'a>(
        &mut self,
        client: ClientKind,
        dir: &Path,
        made: impl Iterator<Item = &'a Path>,
    ) {
        let installed = self.clients.entry(client.to_string()).or_default();
        installed.dirs.insert(dir.to_owned());
        installed
            .made
            .extend(made.filter_map(|path| Some(path.strip_prefix(dir).ok()?.to_owned())));
    }

    pub fn remove(&mut self, client: ClientKind) {
        self.clients.remove(client.as_str());
    }
}
