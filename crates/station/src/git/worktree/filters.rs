//! Git's filters and merge drivers, which run outside any sandbox and can be scripts in the repository.

use std::path::Path;

use crewline_protocol::{Code, Error, Result};

use super::preparation::hash_of;
use super::{Worktree, quote_paths};
use crate::sys::process::Vars;

const COMMAND_SETTINGS: &str = r"^(filter\..*\.(clean|smudge|process)|merge\..*\.driver)$";

impl Worktree {
    /// Fails if one of those commands names a file that is not as the user has it. Git would run the
    /// agent's version, so call this before Git reads or writes the worktree's files.
    pub async fn check_filters(&self, vars: &Vars) -> Result<()> {
        let settings = self
            .repository(vars)
            .find(&["config", "--get-regexp", COMMAND_SETTINGS])
            .await?
            .unwrap_or_default();
        let words =
            settings.split(|c: char| c.is_whitespace() || "\"';&|()<>".contains(c)).map(Path::new);
        let is_changed = |path: &&Path| {
            let (own, users) = (self.path.join(path), self.source.join(path));
            path.is_relative()
                && own.is_file()
                && own.canonicalize().ok().and_then(|it| hash_of(&it))
                    != users.canonicalize().ok().and_then(|it| hash_of(&it))
                && users.exists()
        };
        let changed = Vec::from_iter(words.filter(is_changed));
        if changed.is_empty() {
            return Ok(());
        }
        let cause = format!(
            "it has changed {}, which Git runs as a filter or a merge driver",
            quote_paths(&changed)
        );
        Err(Error::new(Code::CannotRestrict, cause)
            .hint("Undo the change, or make it in your own checkout too."))
    }
}
