//! Keeping a checkout's snapshots within their limits of number, age and size.

use std::collections::HashSet;

use crewline_protocol::Result;

use super::files::Blobs;
use super::{Kept, Label, MAX_AGE, Manifest, Store};
use crate::sys::files::{load, remove_all};

pub(super) const MAX_SNAPSHOTS: usize = 200;
/// The limit on the snapshots that reading a diff takes, so that watching an agent cannot push out its turns'.
pub const MAX_LOOKS: usize = 20;
const MAX_STORED_BYTES: u64 = 512 << 20;

impl Store<'_> {
    /// Once a limit is passed, this deletes a quarter more than it has to, so that it seldom runs.
    pub(super) fn prune(&mut self, now_ms: i64) -> Result<()> {
        let (state, oldest_ms) = (&mut self.state, now_ms - MAX_AGE.as_millis() as i64);
        state.edits.forget_lost(oldest_ms);
        let has_old = state.kept.first().is_some_and(|it| it.at_ms < oldest_ms);
        let is_a_look = |kept: &Kept| matches!(kept.label, Label::Other);
        let has_too_many = state.kept.len() > MAX_SNAPSHOTS
            || state.kept.iter().filter(|it| is_a_look(it)).count() > MAX_LOOKS;
        if !has_old && !has_too_many && state.blob_bytes <= MAX_STORED_BYTES {
            return Ok(());
        }
        let blobs = Blobs::in_folder(&self.dir);
        let (mut needed, mut bytes) = (HashSet::new(), 0);
        let mut need = |hash: &str| {
            if needed.insert(hash.to_owned()) {
                bytes += blobs.folder.join(hash).metadata().map_or(0, |it| it.len());
            }
            bytes
        };
        self.state
            .latest
            .manifest()
            .values()
            .filter_map(|it| it.content.hash())
            .for_each(|hash| _ = need(hash));
        let mut is_full = self.state.edits.hashes().map(&mut need).last() > Some(MAX_STORED_BYTES);
        let (mut dropped, mut looks) = (Vec::new(), 0);
        for kept in std::mem::take(&mut self.state.kept).into_iter().rev() {
            looks += usize::from(is_a_look(&kept));
            let count = self.state.kept.len();
            let is_spare = is_a_look(&kept) && looks > MAX_LOOKS * 3 / 4;
            if is_spare
                || kept.at_ms < oldest_ms
                || count >= MAX_SNAPSHOTS * 3 / 4
                || is_full && count > 0
            {
                dropped.push(kept);
                continue;
            }
            let manifest: Manifest =
                load(&self.manifest_path(&kept)).ok().flatten().unwrap_or_default();
            let hashes = manifest.values().filter_map(|it| it.content.hash());
            is_full |= hashes.map(&mut need).last() > Some(MAX_STORED_BYTES * 3 / 4);
            self.state.kept.insert(0, kept);
        }
        if bytes > MAX_STORED_BYTES {
            // The lost edits that are older than every snapshot go at the next pruning.
            self.state.edits.forget_lost(self.state.kept.first().map_or(now_ms, |it| it.at_ms));
        }
        self.state.blob_bytes = bytes;
        // The list is saved first, so that it never names a snapshot that has lost its files.
        self.save()?;
        dropped.iter().try_for_each(|kept| remove_all(&self.manifest_path(kept)))?;
        let stored = std::fs::read_dir(&blobs.folder).into_iter().flatten().flatten();
        let mut unused = stored.filter(|it| !needed.contains(&*it.file_name().to_string_lossy()));
        unused.try_for_each(|blob| remove_all(&blob.path()))
    }
}
