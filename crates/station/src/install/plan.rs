//! Planning and applying the changes to one client's files.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crewline_protocol::{ClientId, Error, Result};
use serde::Serialize;

use super::read_only;
use crate::client::setup::Draft;
use crate::client::setup::servers;
use crate::clients::setup;
use crate::home::install_record::InstallRecord;
use crate::home::install_record::Installation;
use crate::sys::files::{follow_links, read_optional, write_private};

const PRIVATE: u32 = 0o600;

#[derive(Serialize)]
pub struct Plan {
    pub client: ClientId,
    pub changes: Vec<Change>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<Skipped>,
    #[serde(skip)]
    pub(crate) dir: PathBuf,
    #[serde(skip)]
    pub(crate) is_connection: bool,
    /// The file that gets Crewline's MCP server entry.
    #[serde(skip)]
    pub server_file: Option<PathBuf>,
}

#[derive(Serialize)]
pub struct Change {
    pub path: PathBuf,
    pub action: Action,
    #[serde(skip)]
    text: Option<String>,
    #[serde(skip)]
    mode: Option<ModeChange>,
    #[serde(skip)]
    is_cleanup: bool,
}

/// A change that is needed, and that Crewline cannot make.
#[derive(Serialize)]
pub struct Skipped {
    pub path: PathBuf,
    pub action: Action,
    pub reason: String,
    /// What to merge into the file by hand, in the file's own syntax.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entry: Option<String>,
}

#[derive(Clone, Copy)]
enum ModeChange {
    Tighten { from: u32 },
    Restore { to: u32 },
}

crewline_protocol::words! {
    pub enum Action { Create = "create", Update = "update", Remove = "remove" }
}

/// Returns a file's mode if it gives access to anyone but the owner.
pub(crate) fn loose_mode(path: &Path) -> Option<u32> {
    Some(fs::metadata(path).ok()?.permissions().mode() & 0o7777).filter(|mode| mode & 0o077 != 0)
}

impl Plan {
    pub(super) fn new(
        client: ClientId,
        dir: PathBuf,
        draft: Draft,
        record: &InstallRecord,
    ) -> Result<Self> {
        let (mut changes, mut skipped, mut server_file) = (Vec::new(), Vec::new(), None);
        let servers = &setup(client)?.servers;
        for (path, text) in draft.files {
            let mode = match loose_mode(&path) {
                loose if draft.private.as_ref() == Some(&path) => {
                    loose.map(|from| ModeChange::Tighten { from })
                }
                None => record.old_mode(client, &dir, &path).map(|to| ModeChange::Restore { to }),
                Some(_) => None,
            };
            if text.as_deref().is_some_and(servers::may_have_entry) {
                server_file = Some(path.clone());
            }
            let current = read_optional(&path)?;
            let action = match (&current, &text) {
                (None, None) => continue,
                (now, wanted) if now == wanted && mode.is_none() => continue,
                (None, _) => Action::Create,
                (_, None) => Action::Remove,
                _ => Action::Update,
            };
            match read_only::obstacle(&path, action) {
                None => {
                    let is_cleanup = action == Action::Remove || draft.cleanups.contains(&path);
                    changes.push(Change { path, action, text, mode, is_cleanup });
                }
                // Only the mode would change, and the file's owner has chosen to make it read-only.
                Some(_) if current == text => {}
                Some(reason) => {
                    let entry = text.and_then(|wanted| {
                        read_only::entry_to_add(servers, &path, current.as_deref(), &wanted)
                    });
                    skipped.push(Skipped { path, action, reason, entry });
                }
            }
        }
        Ok(Self { client, changes, skipped, dir, is_connection: false, server_file })
    }

    /// Drops the removals from a plan that cannot be completed, so that the client's current
    /// install or connection keeps working until the user has made the remaining changes by hand.
    pub(super) fn without_removals_if_incomplete(mut self) -> Self {
        if !self.skipped.is_empty() {
            self.changes.retain(|change| !change.is_cleanup);
        }
        self
    }

    /// Describes this plan for the install record.
    pub(super) fn installation(&self) -> Installation<'_> {
        let changes = self.changes.iter();
        Installation {
            client: self.client,
            dir: &self.dir,
            is_connection: self.is_connection,
            changed_files: changes.clone().map(|it| it.path.as_path()).collect(),
            server_file: self.server_file.as_deref(),
            old_modes: changes.filter_map(|it| Some((&*it.path, it.original_mode()?))).collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.skipped.is_empty()
    }

    /// Applies the changes in order. The first that fails, and all after it, move to `skipped`.
    pub(super) fn carry_out(&mut self, record: &InstallRecord) {
        let attempt = |(index, change): (usize, &Change)| Some((index, change.make().err()?));
        if let Some((index, error)) = self.changes.iter().enumerate().find_map(attempt) {
            let mut reason = Some(error.message);
            for Change { path, action, .. } in self.changes.split_off(index) {
                let reason = reason.take().unwrap_or("an earlier change failed".into());
                self.skipped.push(Skipped { path, action, reason, entry: None });
            }
        }
        let is_ours = |dir: &&Path| {
            dir.strip_prefix(&self.dir).is_ok_and(|inside| inside.components().count() > 1)
                || record.made(self.client, &self.dir, dir)
        };
        for change in self.changes.iter().filter(|change| change.action == Action::Remove) {
            // Removing a folder fails, as it should, if anything else is in it.
            let folders = change.path.ancestors().skip(1).take_while(is_ours);
            folders.for_each(|dir| drop(fs::remove_dir(dir)));
        }
    }
}

impl Change {
    pub(super) fn original_mode(&self) -> Option<u32> {
        match self.mode? {
            ModeChange::Tighten { from } => Some(from),
            ModeChange::Restore { .. } => None,
        }
    }

    pub(super) fn restores_mode(&self) -> bool {
        matches!(self.mode, Some(ModeChange::Restore { .. }))
    }

    fn make(&self) -> Result<()> {
        let Some(text) = &self.text else {
            return fs::remove_file(follow_links(&self.path))
                .map_err(|cause| Error::file("remove", &self.path, cause));
        };
        let folder = self.path.parent().unwrap_or(&self.path);
        fs::create_dir_all(folder).map_err(|cause| Error::file("create", folder, cause))?;
        let set_mode = |mode| {
            fs::set_permissions(&self.path, Permissions::from_mode(mode))
                .map_err(|cause| Error::file("change the mode of", &self.path, cause))
        };
        // Tighten before writing and loosen after, so that others can never read a token.
        if let Some(ModeChange::Tighten { .. }) = self.mode {
            set_mode(PRIVATE)?;
        }
        write_private(&self.path, text)?;
        match self.mode {
            Some(ModeChange::Restore { to }) => set_mode(to),
            _ => Ok(()),
        }
    }
}
