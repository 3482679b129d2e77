//! Keeping a checkout's snapshots within their limits of number, age and size.

use std::collections::HashSet;

use crewline_protocol::Result;

use super::files::Blobs;
use super::{MAX_AGE, Manifest, Store};
use crate::sys::files::{load, remove_all};

pub(super) const MAX_SNAPSHOTS: usize = 200;
const MAX_STORED_BYTES: u64 = 512 << 20;

impl Store<'_> {
    /// Once a limit is passed, this deletes a quarter more than it has to, so that it seldom runs.
    pub(super) fn prune(&mut self, now_ms: i64) -> Result<()> {
        let (state, oldest_ms) = (&mut self.state, now_ms - MAX_AGE.as_millis() as i64);
        state.edits.forget_lost(oldest_ms);
        let has_old = state.kept.first().is_some_and(|it| it.at_ms < oldest_ms);
        if !has_old && state.kept.len() <= MAX_SNAPSHOTS && state.blob_bytes <= MAX_STORED_BYTES {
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
        let mut dropped = Vec::new();
        for (count, kept) in std::mem::take(&mut self.state.kept).into_iter().rev().enumerate() {
            if kept.at_ms < oldest_ms || count >= MAX_SNAPSHOTS * 3 / 4 || is_full && count > 0 {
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
