//! Who made each uncommitted edit, and whose have vanished.
//!
//! Git does not record who writes a file. A change belongs to the agents that were in a turn in the
//! checkout when it was made. If there were several, its author is unknown.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crewline_protocol::ops::{AgentChanges, ChangedFiles, Loss, ReportChanges};
use crewline_protocol::{AgentId, Result, limits};
use serde::{Deserialize, Serialize};

use super::files::Content;
use super::scan::{Change, Outcome};
use super::{Entry, Manifest};
use crate::sys::files::{remove_all, write_private};

/// A file that exists while some agent has edits, so that `list_agents` need not read them.
pub const HAS_EDITS: &str = "has-edits";
const MAX_UNREPORTED_LOSSES: usize = 20;

/// The agents that can have made a change.
pub struct Suspects {
    /// Those whose turns were open at the last snapshot.
    pub open: Vec<AgentId>,
    /// One whose turn has started since, and when. A snapshot does not hold a turn up.
    pub starting: Option<(AgentId, i64)>,
}

impl Suspects {
    fn at(&self, at_ms: i64) -> Vec<AgentId> {
        let starting = self.starting.filter(|(_, since)| at_ms >= *since).map(|it| it.0);
        BTreeSet::from_iter(self.open.iter().copied().chain(starting)).into_iter().collect()
    }
}

#[derive(Debug, Serialize, Deserialize)]
struct Edit {
    authors: Vec<AgentId>,
    /// The file as its authors left it.
    entry: Entry,
    made_at_ms: i64,
    lost_at_ms: Option<i64>,
}

impl Edit {
    fn is_lost(&self) -> bool {
        self.lost_at_ms.is_some()
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Edits {
    /// Each file's edits, oldest first, with one live and one lost edit for each set of authors.
    by_path: BTreeMap<String, Vec<Edit>>,
    /// The lists that the hub has.
    reported: Vec<AgentChanges>,
    unreported_losses: Vec<Loss>,
}

impl Edits {
    pub fn apply(&mut self, changes: Vec<Change>, suspects: &Suspects, top: &Path, now_ms: i64) {
        let mut losses = BTreeMap::<_, Vec<String>>::new();
        for Change { path, at_ms, outcome } in changes {
            let (edits, suspects) =
                (self.by_path.entry(path.clone()).or_default(), suspects.at(at_ms));
            match outcome {
                Outcome::Committed => edits.retain(|edit| edit.is_lost()),
                Outcome::Edited(entry) => {
                    // `git stash pop` and `restore` bring edits back, and do not make new ones.
                    if edits
                        .iter()
                        .any(|edit| edit.is_lost() && edit.entry.content.is_like(&entry.content))
                    {
                        let last_loss = edits.iter().filter_map(|edit| edit.lost_at_ms).max();
                        edits.iter_mut().for_each(|edit| {
                            _ = edit.lost_at_ms.take_if(|at| Some(*at) == last_loss)
                        });
                    } else if !suspects.is_empty() {
                        edits.retain(|edit| edit.is_lost() || edit.authors != suspects);
                        edits.push(Edit {
                            authors: suspects,
                            entry,
                            made_at_ms: now_ms,
                            lost_at_ms: None,
                        });
                    }
                }
                Outcome::Reverted => {
                    edits.retain(|edit| {
                        edit.is_lost() || edit.authors != suspects || suspects.len() > 1
                    });
                    let losers = Vec::from_iter(
                        edits
                            .iter()
                            .filter(|edit| !edit.is_lost())
                            .map(|edit| edit.authors.clone()),
                    );
                    edits.retain(|edit| !edit.is_lost() || !losers.contains(&edit.authors));
                    for edit in edits.iter_mut().filter(|edit| !edit.is_lost()) {
                        edit.lost_at_ms = Some(now_ms);
                        // Between turns, only the person can have done it.
                        if !suspects.is_empty() && edit.entry.content != Content::Skipped {
                            losses
                                .entry((edit.authors.clone(), suspects.clone()))
                                .or_default()
                                .push(path.clone());
                        }
                    }
                }
            }
        }
        self.by_path.retain(|_, edits| !edits.is_empty());
        let checkout = top.to_string_lossy().into_owned();
        self.unreported_losses.extend(losses.into_iter().map(|((authors, suspects), files)| {
            Loss { authors, suspects, lost: first_few(files), checkout: checkout.clone() }
        }));
        self.unreported_losses.truncate(MAX_UNREPORTED_LOSSES);
    }

    /// Each file that the agent has or may have changed, as it last left it or as it was lost.
    ///
    /// Unless `with_old_losses`, an edit is left out if it was lost before those of the agent's latest
    /// loss were made. The person has probably discarded it on purpose.
    pub fn last_by(&self, agent: AgentId, with_old_losses: bool) -> Manifest {
        let own = || self.by_path.values().flatten().filter(|edit| edit.authors.contains(&agent));
        let last_loss = own().filter_map(|edit| edit.lost_at_ms).max();
        let made =
            own().filter(|edit| edit.lost_at_ms == last_loss).map(|edit| edit.made_at_ms).min();
        let last = |edits: &Vec<Edit>| {
            let own = || edits.iter().rev().filter(|edit| edit.authors.contains(&agent));
            let recently_lost = own().find(|edit| edit.is_lost() && edit.lost_at_ms >= made);
            let other = || own().find(|edit| !edit.is_lost() || with_old_losses);
            recently_lost.or_else(other).map(|edit| edit.entry.clone())
        };
        self.by_path.iter().filter_map(|(path, edits)| Some((path.clone(), last(edits)?))).collect()
    }

    fn live(&self) -> impl Iterator<Item = (&String, &Edit)> {
        let all = self
            .by_path
            .iter()
            .flat_map(|(path, edits)| edits.iter().map(move |edit| (path, edit)));
        all.filter(|(_, edit)| !edit.is_lost())
    }

    pub fn live_files_of(&self, agent: AgentId) -> BTreeSet<String> {
        self.live()
            .filter(|(_, edit)| edit.authors.contains(&agent))
            .map(|it| it.0.clone())
            .collect()
    }

    fn lists(&self) -> Vec<AgentChanges> {
        let agents =
            BTreeSet::from_iter(self.live().flat_map(|(_, edit)| edit.authors.iter().copied()));
        let list = |agent| AgentChanges {
            agent,
            changed: first_few(Vec::from_iter(self.live_files_of(agent))),
        };
        agents.into_iter().map(list).collect()
    }

    pub fn unreported(&self) -> ReportChanges {
        let lists = self.lists();
        let emptied =
            self.reported.iter().filter(|old| lists.iter().all(|new| new.agent != old.agent));
        let emptied =
            emptied.map(|old| AgentChanges { agent: old.agent, changed: ChangedFiles::default() });
        let changed = lists.iter().filter(|list| !self.reported.contains(list)).cloned();
        ReportChanges {
            changes: changed.chain(emptied).collect(),
            losses: self.unreported_losses.clone(),
        }
    }

    pub fn mark_reported(&mut self) {
        (self.reported, self.unreported_losses) = (self.lists(), Vec::new());
    }

    /// Forgets the edits that were lost before `at_ms`.
    pub fn forget_lost(&mut self, at_ms: i64) {
        self.by_path.values_mut().for_each(|edits| {
            edits.retain(|edit| edit.lost_at_ms.is_none_or(|lost| lost >= at_ms))
        });
        self.by_path.retain(|_, edits| !edits.is_empty());
    }

    pub fn hashes(&self) -> impl Iterator<Item = &str> {
        self.by_path.values().flatten().filter_map(|edit| edit.entry.content.hash())
    }

    pub fn save_flag(&self, dir: &Path) -> Result<()> {
        let path = dir.join(HAS_EDITS);
        match self.live().next().is_some() {
            true if path.exists() => Ok(()),
            true => write_private(&path, ""),
            false => remove_all(&path),
        }
    }
}

fn first_few(mut files: Vec<String>) -> ChangedFiles {
    let total = files.len();
    files.truncate(limits::CHANGED_FILES);
    ChangedFiles { files, total }
}
