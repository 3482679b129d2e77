//! What a headless agent may run, and where.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crewline_protocol::ClientId;
use crewline_protocol::ops::{Mode, Phase};
use serde::{Deserialize, Serialize};

use crate::git::worktree::Worktree;
use crate::sys::files::read_optional;

/// What a runner may run, and where. No hub can grant more than this.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Binding {
    pub client: ClientId,
    pub mode: Mode,
    pub cwd: PathBuf,
    pub model: Option<String>,
    pub phase: Option<Phase>,
    /// Overrides the team's `turnTimeout`.
    pub timeout: Option<Duration>,
    pub worktree: Option<Worktree>,
    /// Whether foreign mail starts confined turns. If unset, it starts none, and no value is sent
    /// to the hub.
    #[serde(default)]
    pub include_cross_owner: Option<bool>,
}

impl Binding {
    pub fn new(client: ClientId, mode: Mode, cwd: PathBuf) -> Self {
        let (model, phase, timeout, worktree, include_cross_owner) = Default::default();
        Self { client, mode, cwd, model, phase, timeout, worktree, include_cross_owner }
    }

    /// The user's own checkout for a worktree, and otherwise the agent's folder.
    pub(crate) fn user_checkout(&self) -> &Path {
        self.worktree.as_ref().map_or(&self.cwd, |worktree| &worktree.source)
    }

    /// Returns the path in the user's checkout if it is missing or different in the agent's
    /// worktree. That happens when Git does not track it, or its edits are not committed.
    pub(crate) fn missing_from_worktree(&self, relative: &str) -> Option<PathBuf> {
        let worktree = self.worktree.as_ref()?;
        let original = worktree.source.join(relative);
        (original.exists() && !is_copied(&original, &worktree.path.join(relative)))
            .then_some(original)
    }
}

fn is_copied(original: &Path, copy: &Path) -> bool {
    match std::fs::read_dir(original) {
        Ok(entries) if !original.is_symlink() => {
            entries.flatten().all(|it| is_copied(&it.path(), &copy.join(it.file_name())))
        }
        Ok(_) => copy.exists(),
        // Git can change line endings in a checkout, and `lines` ignores those.
        Err(_) => match [original, copy]
            .map(|it| it.is_file().then(|| read_optional(it).ok().flatten()))
        {
            [Some(Some(original)), Some(Some(copy))] => original.lines().eq(copy.lines()),
            _ => false,
        },
    }
}
