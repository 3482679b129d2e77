//! Snapshots of a checkout's uncommitted files.
//!
//! A snapshot has every file that `git status` lists, byte for byte. The files are stored by hash in
//! the Crewline home, and refer to nothing in the repository, so Git cannot lose them.

mod edits;
mod files;
mod pruning;
mod restore;
mod scan;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crewline_protocol::ops::ReportChanges;
use crewline_protocol::{AgentId, Error, Result};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use self::edits::Edits;
use self::files::{Blobs, Content};
pub use self::restore::Version;
use self::scan::Scan;
use super::worktree::{Git, Worktree};
use crate::home::{Home, folder as folders};
use crate::sys::files::{load, make_private, save, stamp};
use crate::sys::process::{self, Process, Vars};

pub const MAX_AGE: Duration = Duration::from_secs(14 * 24 * 60 * 60);
const MAX_AGENTS: usize = 200;
const STATE_FILE: &str = "state.json";

#[derive(Debug, Clone, Copy)]
pub enum Occasion {
    TurnStart {
        agent: AgentId,
        at_ms: i64,
    },
    TurnEnd,
    /// The owner has restored files, so the changes are no agent's.
    Restored,
    Other,
}

/// When a kept snapshot was taken.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Label {
    Before(AgentId),
    After(AgentId),
    Undo,
    Other,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Kept {
    number: u64,
    pub at_ms: i64,
    pub label: Label,
    pub files: usize,
    pub skipped: Vec<String>,
}

/// A file in a snapshot.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Entry {
    content: Content,
    /// The file's object in `HEAD` at the time, if it had one.
    base: Option<String>,
}

type Manifest = BTreeMap<String, Entry>;

#[derive(Debug, Clone, Serialize, Deserialize)]
struct OpenTurn {
    key: String,
    agent: AgentId,
    /// The daemon or the runner that will report the turn's end, if it lives.
    reporter: Option<Process>,
}

#[derive(Default, Serialize, Deserialize)]
struct State {
    /// Oldest first.
    kept: Vec<Kept>,
    last_number: u64,
    latest: Scan,
    turns: Vec<OpenTurn>,
    /// The latest agents to have had a turn here, oldest first.
    agents: Vec<AgentId>,
    edits: Edits,
    /// What `restore` last wrote to each path. That is not a newer edit, so it can be undone.
    restored: BTreeMap<String, Content>,
    blob_bytes: u64,
}

/// The snapshots of one checkout, locked against other processes. Every method blocks.
pub struct Store<'a> {
    top: PathBuf,
    dir: PathBuf,
    vars: &'a Vars,
    state: State,
    _lock: File,
}

pub fn folder(home: &Home) -> PathBuf {
    home.activity().join("snapshots")
}

/// Returns the top of the checkout that holds `cwd`, and the folder of its snapshots.
fn locate(home: &Home, cwd: &Path) -> Option<(PathBuf, PathBuf)> {
    // A spawned worktree is committed after each turn, and its `.git` is not to be trusted.
    let top = folders::checkout(&folders::resolved(cwd))
        .filter(|_| Worktree::containing(home, cwd).is_none())?;
    let dir =
        folder(home).join(format!("{:.32x}", Sha256::digest(top.as_os_str().as_encoded_bytes())));
    Some((top, dir))
}

impl Label {
    pub fn agent(self) -> Option<AgentId> {
        match self {
            Self::Before(agent) | Self::After(agent) => Some(agent),
            Self::Undo | Self::Other => None,
        }
    }
}

impl Kept {
    pub fn id(&self) -> String {
        format!("s{}", self.number)
    }
}

impl<'a> Store<'a> {
    /// Returns `None` for a folder that gets no snapshots.
    pub fn open(home: &Home, cwd: &Path, vars: &'a Vars) -> Result<Option<Self>> {
        let Some((top, dir)) = locate(home, cwd) else { return Ok(None) };
        // In a repository of dotfiles, every one of the user's files is untracked.
        if vars.get("HOME").is_some_and(|home| folders::resolved(home.as_ref()).starts_with(&top)) {
            return Ok(None);
        }
        make_private(&dir.join(files::BLOBS))?;
        let lock = File::open(&dir).and_then(|it| it.lock().map(|()| it));
        let _lock = lock.map_err(|cause| Error::file("lock", &dir, cause))?;
        let state = load(&dir.join(STATE_FILE))?.unwrap_or_default();
        Ok(Some(Self { top, dir, vars, state, _lock }))
    }

    /// Whether agents have edits in the checkout, and Git has changed its index since they were seen.
    pub fn is_outdated(home: &Home, cwd: &Path) -> bool {
        let Some((top, dir)) = locate(home, cwd) else { return false };
        let changed = |path: PathBuf| stamp(&path).map(|it| it.0);
        dir.join(edits::HAS_EDITS).exists()
            && folders::git_dir(&top).and_then(|(_, it)| changed(it.join("index")))
                >= changed(dir.join(STATE_FILE))
    }

    pub fn has_edits_of(home: &Home, cwd: &Path, agent: AgentId) -> bool {
        let state =
            locate(home, cwd).and_then(|(_, dir)| load::<State>(&dir.join(STATE_FILE)).ok()?);
        state.is_some_and(|state| !state.edits.last_by(agent, true).is_empty())
    }

    pub fn top(&self) -> &Path {
        &self.top
    }

    pub fn list(&self) -> &[Kept] {
        &self.state.kept
    }

    /// Returns `None` if no turn of the agent has been seen here, so that nothing is known.
    pub fn files_changed_by(&self, agent: AgentId) -> Option<BTreeSet<String>> {
        self.state.agents.contains(&agent).then(|| self.state.edits.live_files_of(agent))
    }

    /// What the hub has not been told.
    pub fn unreported(&self) -> ReportChanges {
        self.state.edits.unreported()
    }

    pub fn mark_reported(&mut self) -> Result<()> {
        self.state.edits.mark_reported();
        self.save()
    }

    /// Takes a snapshot, and works out who has changed what since the last one. It is kept only if
    /// something has changed.
    pub async fn take(&mut self, turn: &str, occasion: Occasion, now_ms: i64) -> Result<()> {
        let turns = &mut self.state.turns;
        turns.retain(|it| it.reporter.is_some_and(Process::is_alive));
        let mut suspects =
            edits::Suspects { open: turns.iter().map(|it| it.agent).collect(), starting: None };
        let mut label = Label::Other;
        match occasion {
            Occasion::TurnStart { agent, at_ms } => {
                (label, suspects.starting) = (Label::Before(agent), Some((agent, at_ms)));
                turns.retain(|it| it.key != turn);
                let reporter = process::info(std::process::id()).map(|it| it.process);
                turns.push(OpenTurn { key: turn.to_owned(), agent, reporter });
                let agents = &mut self.state.agents;
                agents.retain(|it| *it != agent);
                agents.push(agent);
                agents.drain(..agents.len().saturating_sub(MAX_AGENTS));
            }
            Occasion::TurnEnd => {
                label = turns
                    .extract_if(.., |it| it.key == turn)
                    .last()
                    .map_or(label, |it| Label::After(it.agent));
            }
            Occasion::Restored => suspects.open.clear(),
            Occasion::Other => {}
        }
        let compared = self.scan_and_compare(&suspects, label, now_ms).await;
        // The turn's start or end is saved even if Git has failed.
        self.save().and(compared)
    }

    async fn scan_and_compare(
        &mut self,
        suspects: &edits::Suspects,
        label: Label,
        now_ms: i64,
    ) -> Result<()> {
        let (git, mut blobs) =
            (Git::at(&self.top, self.vars).offline(), Blobs::in_folder(&self.dir));
        let scan = Scan::take(&git, &self.top, &self.state.latest, &mut blobs, now_ms).await?;
        self.state.blob_bytes += blobs.added_bytes;
        let changes = scan.changes_since(&self.state.latest, &git, &self.top).await?;
        self.state.edits.apply(changes, suspects, &self.top, now_ms);
        let (manifest, before) = (scan.manifest(), self.state.latest.manifest());
        self.state
            .restored
            .retain(|path, content| manifest.get(path).is_some_and(|it| it.content == *content));
        // Files that stay unchanged must not lose their only snapshot to its age.
        let is_aging = self
            .state
            .kept
            .last()
            .is_none_or(|it| it.at_ms + MAX_AGE.as_millis() as i64 / 2 < now_ms);
        if (!manifest.is_empty() || !scan.skipped.is_empty())
            && (is_aging || manifest != before || scan.skipped != self.state.latest.skipped)
        {
            self.keep(&manifest, label, scan.skipped.clone(), now_ms)?;
        } else if let Some(same) =
            self.state.kept.last_mut().filter(|it| matches!(it.label, Label::Other))
            && !manifest.is_empty()
        {
            // Somebody looked after the last edit, so that snapshot is this turn's.
            same.label = label;
        }
        self.state.latest = scan;
        self.prune(now_ms)
    }

    fn keep(
        &mut self,
        manifest: &Manifest,
        label: Label,
        skipped: Vec<String>,
        at_ms: i64,
    ) -> Result<String> {
        self.state.last_number += 1;
        let files = manifest.values().filter(|it| it.content != Content::Skipped).count();
        let kept = Kept { number: self.state.last_number, at_ms, label, files, skipped };
        save(&self.manifest_path(&kept), manifest)?;
        let id = kept.id();
        self.state.kept.push(kept);
        Ok(id)
    }

    fn manifest_path(&self, kept: &Kept) -> PathBuf {
        self.dir.join(format!("{}.json", kept.id()))
    }

    pub fn save(&self) -> Result<()> {
        self.state.edits.save_flag(&self.dir)?;
        save(&self.dir.join(STATE_FILE), &self.state)
    }
}

#[cfg(test)]
mod tests;
