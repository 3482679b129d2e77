//! Writing a snapshot's files back. What they replace is kept first, so that this can be undone.

use std::collections::HashMap;
use std::path::PathBuf;

use crewline_protocol::ops::Restored;
use crewline_protocol::{AgentId, Code, Error, Name, Result};

use super::files::{self, Blobs, Content};
use super::{Entry, Label, Manifest, Store};
use crate::git::worktree::{Git, entries, quote_paths};
use crate::sys::files::load;
use crate::sys::files::without_dots;

/// Which copy of the files to restore.
pub enum Version {
    LastBy(AgentId, Name),
    Snapshot(String),
}

impl Store<'_> {
    /// Restores the files in or under `only`, or all of them if it is empty. Take a snapshot first.
    pub async fn restore(
        &mut self,
        version: &Version,
        only: &[PathBuf],
        force: bool,
        now_ms: i64,
    ) -> Result<Restored> {
        let mut wanted = self.select(version, only)?;
        let skipped = Vec::from_iter(
            wanted.iter().filter(|it| it.1.content == Content::Skipped).map(|it| it.0.clone()),
        );
        wanted.retain(|_, it| it.content != Content::Skipped);
        let (committed, mut blobs) = (self.committed_objects().await?, Blobs::in_folder(&self.dir));
        let (mut replaced, mut newer, mut stuck) = (Manifest::new(), Vec::new(), Vec::new());
        for (path, entry) in &wanted {
            let (content, base) = (blobs.store(&self.top, path)?, committed.get(path).cloned());
            if content.is_like(&entry.content) {
                continue;
            }
            entry.content.hash().map(|hash| blobs.load(hash)).transpose()?;
            let is_edited = self.state.latest.is_uncommitted(path)
                || base.is_none() && content != Content::Absent;
            if content == Content::Skipped || files::is_obstructed(&self.top, path) {
                stuck.push(path);
            } else if self.state.restored.get(path) != Some(&content)
                && (is_edited || base != entry.base)
            {
                newer.push(path);
            }
            replaced.insert(path.clone(), Entry { content, base });
        }
        self.state.blob_bytes += blobs.added_bytes;
        if !stuck.is_empty() {
            let cause = format!(
                "a folder, a link or a file too large to keep is in the way of {}",
                quote_paths(&stuck)
            );
            return Err(Error::new(Code::NewerEdits, cause)
                .hint("Move it away, or name only the other files."));
        }
        if !newer.is_empty() && !force {
            return Err(Error::new(
                Code::NewerEdits,
                format!("newer edits would be overwritten in {}", quote_paths(&newer)),
            ));
        }
        let mut undo = None;
        if !replaced.is_empty() {
            undo = Some(self.keep(&replaced, Label::Undo, Vec::new(), now_ms)?);
            self.state
                .restored
                .extend(replaced.keys().map(|path| (path.clone(), wanted[path].content.clone())));
            self.save()?;
        }
        for path in replaced.keys() {
            blobs.write_out(&self.top, path, &wanted[path].content).map_err(|error| {
                error.hint(format!(
                    "Fix that and run it again. `crewline restore --at {}` undoes what was done.",
                    undo.as_deref().unwrap_or_default()
                ))
            })?;
        }
        let checkout = self.top.to_string_lossy().into_owned();
        Ok(Restored { checkout, files: replaced.into_keys().collect(), skipped, undo })
    }

    fn select(&self, version: &Version, only: &[PathBuf]) -> Result<Manifest> {
        let (top, missing) = (self.top.display(), |cause| Error::new(Code::NoSnapshot, cause));
        let (mut files, owner) = match version {
            Version::LastBy(agent, name) => {
                (self.state.edits.last_by(*agent, !only.is_empty()), name.as_str())
            }
            Version::Snapshot(id) => {
                let kept =
                    self.state.kept.iter().find(|kept| kept.id().eq_ignore_ascii_case(id.trim()));
                let kept =
                    kept.ok_or_else(|| missing(format!("{top} has no snapshot {id:.40}")))?;
                (load(&self.manifest_path(kept))?.unwrap_or_default(), id.as_str())
            }
        };
        if files.is_empty() {
            return Err(missing(format!("{owner} has no uncommitted changes on record in {top}")));
        }
        let only = Vec::from_iter(only.iter().map(|path| without_dots(path)));
        let is_under = |file: &String, path: &PathBuf| self.top.join(file).starts_with(path);
        if let Some(path) = only.iter().find(|path| !files.keys().any(|file| is_under(file, path)))
        {
            return Err(missing(format!("{owner} has no change to {}", path.display())));
        }
        files.retain(|file, _| only.is_empty() || only.iter().any(|path| is_under(file, path)));
        Ok(files)
    }

    /// The object of each file in `HEAD`.
    async fn committed_objects(&self) -> Result<HashMap<String, String>> {
        let git = Git::at(&self.top, self.vars).offline();
        let Some(head) = git.find(&["rev-parse", "--verify", "--quiet", "HEAD"]).await? else {
            return Ok(HashMap::new());
        };
        let listed = git.bytes(&["ls-tree", "-r", "-z", &head], &[]).await?;
        let parse = |line| {
            let (fields, path) = str::from_utf8(line).ok()?.split_once('\t')?;
            Some((path.to_owned(), fields.rsplit(' ').next()?.to_owned()))
        };
        Ok(entries(&listed).filter_map(parse).collect())
    }
}
