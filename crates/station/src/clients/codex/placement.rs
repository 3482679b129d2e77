//! Which threads have a window. This is inference, and does no I/O.
//!
//! Codex keeps a thread loaded for a minute after its window closes or moves on with `/new`, and
//! would run a wake there unseen. Nothing distinguishes such a thread from a shown one. So each
//! thread is given a set of candidate windows, based on when the thread and the windows appeared.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::launch::Resumes;
use crate::sys::process::Process;

/// The tolerance for comparing start times, which are known only roughly.
const START_TOLERANCE_MS: i64 = 1000;

#[derive(Debug, Clone)]
pub struct OpenWindow {
    pub process: Process,
    pub started_ms: i64,
    pub place: Place,
    pub resumes: Resumes,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub cwd: PathBuf,
    /// Identifies the repository. It is the same for all of a repository's worktrees.
    pub root: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Placement {
    pub place: Place,
    /// When a window started to show the thread.
    pub since_ms: i64,
    /// The windows that may be showing the thread. Empty if the thread has been left behind.
    pub windows: BTreeSet<Process>,
    /// Whether one of `windows` is certainly showing the thread.
    pub sure: bool,
}

#[derive(Debug, Default)]
pub struct Placements {
    pub threads: BTreeMap<String, Placement>,
    windows: Vec<OpenWindow>,
}

impl Placements {
    pub fn windows(&self) -> &[OpenWindow] {
        &self.windows
    }

    /// Replaces the list of open windows, and updates the placements.
    pub fn set_windows(&mut self, windows: Vec<OpenWindow>) {
        for placement in self.threads.values_mut() {
            let before = placement.windows.len();
            placement.windows.retain(|process| windows.iter().any(|it| it.process == *process));
            placement.sure &= placement.windows.len() == before;
        }
        self.windows = windows;
        self.settle();
    }

    /// If the clock has been set back, moves every time into the past and keeps their order.
    /// Otherwise a new thread would seem older than the one that it replaces.
    pub fn adjust_for_clock(&mut self, now_ms: i64) {
        let latest = self.threads.values().map(|it| it.since_ms).max().unwrap_or(now_ms);
        if latest > now_ms {
            // Go back an extra minute, since a thread that is arriving was dated a moment ago.
            self.threads.values_mut().for_each(|it| it.since_ms -= latest - now_ms + 60_000);
        }
    }

    /// Records that some window opened `thread` at `at_ms`. Returns the thread that it replaced, if
    /// that is certain.
    pub fn arrived(&mut self, thread: &str, place: Place, at_ms: i64) -> Option<String> {
        self.threads.remove(thread);
        let open_by_then =
            || self.windows.iter().filter(|it| it.started_ms <= at_ms + START_TOLERANCE_MS);
        let processes = |windows: &mut dyn Iterator<Item = &OpenWindow>| -> BTreeSet<_> {
            windows.map(|window| window.process).collect()
        };
        let here = processes(&mut open_by_then().filter(|it| it.place.cwd == place.cwd));
        // A window can open its thread in a new worktree.
        let nearby = processes(&mut open_by_then().filter(|it| it.place.root == place.root));
        let candidates = if here.is_empty() { nearby } else { here };
        let vacant: BTreeSet<_> =
            candidates.iter().copied().filter(|it| self.is_vacant(*it)).collect();

        let mut placement = Placement { place, since_ms: at_ms, windows: vacant, sure: true };
        let mut replaced = None;
        if placement.windows.is_empty() {
            // Every window had a thread, so one of them has switched, unless this thread is older.
            let mut rivals: Vec<_> = self
                .threads
                .iter_mut()
                .filter(|it| !it.1.windows.is_disjoint(&candidates))
                .collect();
            if rivals.iter().all(|(_, rival)| rival.since_ms <= at_ms) {
                replaced = rivals.iter().max_by_key(|it| it.1.since_ms).map(|it| it.0.clone());
                replaced = replaced.filter(|_| candidates.len() == 1);
                for (_, rival) in &mut rivals {
                    rival.sure = false;
                    rival
                        .windows
                        .retain(|window| candidates.len() > 1 || !candidates.contains(window));
                }
                placement.windows = candidates;
            }
        }
        self.threads.insert(thread.to_owned(), placement);
        self.settle();
        replaced
    }

    /// Records that someone used `thread`, which proves that it has a window. Returns the thread
    /// that it replaced, if that is certain.
    pub fn used(&mut self, thread: &str, now_ms: i64) -> Option<String> {
        let placement = self.threads.get_mut(thread)?;
        if placement.windows.is_empty() {
            let place = placement.place.clone();
            return self.arrived(thread, place, now_ms);
        }
        placement.sure = true;
        self.settle();
        None
    }

    pub fn closed(&mut self, thread: &str) {
        self.threads.remove(thread);
        self.settle();
    }

    /// Matches each window that has no thread with a left-behind thread that it has resumed.
    ///
    /// Resuming a thread that is still loaded raises no event. `outlived_unload` returns true for a
    /// thread that would have been unloaded by now if no window were showing it.
    pub fn find_resumed(&mut self, outlived_unload: impl Fn(&str) -> bool, now_ms: i64) {
        for window in self.windows.clone() {
            if !self.is_vacant(window.process) {
                continue;
            }
            let left =
                self.threads.iter_mut().filter(|(_, placement)| placement.windows.is_empty());
            let resumed = left.filter(|(thread, placement)| match &window.resumes {
                Resumes::Thread(id) if id == *thread => true,
                _ if placement.place.root != window.place.root => false,
                Resumes::Last => placement.place.cwd == window.place.cwd,
                _ => outlived_unload(thread),
            });
            if let Some((_, placement)) = resumed.max_by_key(|(_, placement)| placement.since_ms) {
                (placement.windows, placement.sure) = ([window.process].into(), true);
                placement.since_ms = now_ms;
            }
        }
    }

    pub fn has_vacant_window_since(&self, since_ms: i64) -> bool {
        self.windows.iter().any(|it| it.started_ms >= since_ms && self.is_vacant(it.process))
    }

    /// Whether a window may still be waiting for its first thread.
    pub fn is_vacant(&self, window: Process) -> bool {
        let (threads, windows) = self.group_of(&[window].into());
        threads.len() < windows.len()
    }

    /// The threads that may be in `windows`, and every window that those threads may be in.
    fn group_of(&self, windows: &BTreeSet<Process>) -> (Vec<String>, BTreeSet<Process>) {
        let members = || self.threads.iter().filter(|(_, it)| !it.windows.is_disjoint(windows));
        let wider: BTreeSet<_> =
            members().flat_map(|(_, it)| &it.windows).chain(windows).copied().collect();
        match wider == *windows {
            true => (members().map(|(thread, _)| thread.clone()).collect(), wider),
            false => self.group_of(&wider),
        }
    }

    /// Updates the placements by elimination, since a window shows exactly one thread.
    fn settle(&mut self) {
        for thread in self.threads.keys().cloned().collect::<Vec<_>>() {
            let (threads, windows) = self.group_of(&self.threads[&thread].windows);
            let shown = threads.iter().filter(|it| self.threads[*it].sure).count();
            let Some(placement) = self.threads.get_mut(&thread) else { continue };
            if placement.windows.is_empty() {
                placement.sure = false;
            } else if threads.len() <= windows.len() {
                placement.sure = true;
            } else if shown >= windows.len() && !placement.sure {
                placement.windows.clear();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn place() -> Place {
        Place { cwd: "/api".into(), root: "/api/.git".into() }
    }

    /// Opens a window for each start time in `seconds`. The time is also the window's pid.
    fn open(placements: &mut Placements, seconds: &[u32]) {
        let window = |&pid| OpenWindow {
            process: Process { pid, stamp: 0 },
            started_ms: i64::from(pid) * 1000,
            place: place(),
            resumes: Resumes::Unknown,
        };
        placements.set_windows(seconds.iter().map(window).collect());
    }

    fn arrive(placements: &mut Placements, thread: &str, second: i64) -> Option<String> {
        placements.arrived(thread, place(), second * 1000)
    }

    /// Each thread's name, followed by `!` if it is shown, `?` if it may be, and `-` if it is not.
    fn summary(placements: &Placements) -> String {
        let mark = |it: &Placement| {
            if it.sure {
                '!'
            } else if it.windows.is_empty() {
                '-'
            } else {
                '?'
            }
        };
        placements.threads.iter().map(|(thread, it)| format!("{thread}{}", mark(it))).collect()
    }

    fn two_windows() -> Placements {
        let mut placements = Placements::default();
        open(&mut placements, &[10, 20]);
        arrive(&mut placements, "a", 11);
        arrive(&mut placements, "b", 21);
        placements
    }

    #[test]
    fn with_one_window_the_newest_thread_replaces_the_last() {
        let mut placements = Placements::default();
        open(&mut placements, &[10]);
        assert_eq!(arrive(&mut placements, "a", 11), None);
        assert_eq!(arrive(&mut placements, "b", 30).as_deref(), Some("a"));
        assert_eq!(summary(&placements), "a-b!");
        assert_eq!(placements.used("a", 40_000).as_deref(), Some("b"));
        assert_eq!(summary(&placements), "a!b-");
    }

    #[test]
    fn a_new_thread_replaces_the_last_after_the_clock_is_set_back() {
        let mut placements = Placements::default();
        open(&mut placements, &[10]);
        arrive(&mut placements, "a", 3600);
        placements.adjust_for_clock(30_000);
        assert_eq!(arrive(&mut placements, "b", 30).as_deref(), Some("a"));
    }

    #[test]
    fn older_threads_get_no_window() {
        let mut placements = Placements::default();
        open(&mut placements, &[10]);
        arrive(&mut placements, "a", 2);
        arrive(&mut placements, "c", 30);
        arrive(&mut placements, "b", 11);
        assert_eq!(summary(&placements), "a-b-c!");
    }

    #[test]
    fn closing_the_newer_window_leaves_the_older_thread_shown() {
        let mut placements = two_windows();
        assert_eq!(summary(&placements), "a!b!");
        open(&mut placements, &[10]);
        assert_eq!(summary(&placements), "a!b-");
    }

    #[test]
    fn new_thread_makes_other_placements_uncertain() {
        let unsure = || {
            let mut placements = two_windows();
            assert_eq!(arrive(&mut placements, "c", 30), None);
            assert_eq!(summary(&placements), "a?b?c!");
            placements
        };
        let mut placements = unsure();
        placements.closed("a");
        assert_eq!(summary(&placements), "b!c!");
        let mut placements = unsure();
        placements.used("a", 40_000);
        assert_eq!(summary(&placements), "a!b-c!");
    }

    #[test]
    fn windows_that_opened_together_are_sure_until_one_closes() {
        let mut placements = Placements::default();
        open(&mut placements, &[10, 11]);
        arrive(&mut placements, "a", 12);
        arrive(&mut placements, "b", 12);
        assert_eq!(summary(&placements), "a!b!");
        open(&mut placements, &[11]);
        assert_eq!(summary(&placements), "a?b?");
    }

    #[test]
    fn vacant_window_gets_thread_that_stays_loaded() {
        let mut placements = Placements::default();
        open(&mut placements, &[10]);
        arrive(&mut placements, "a", 2);
        placements.find_resumed(|_| false, 11_000);
        assert_eq!(summary(&placements), "a-");
        placements.find_resumed(|_| true, 90_000);
        assert_eq!(summary(&placements), "a!");
    }
}
