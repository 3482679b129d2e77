//! The threads that one window holds, and which of them it shows.
//!
//! Codex keeps a lock file open for each thread. A thread that the window has left stays loaded for
//! a minute, and would run a queued message unseen. Going back to it leaves no trace, so the shown
//! thread is certain only when there is just one.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crewline_protocol::ops::{SeatEvent, TurnEnd};
use serde::{Deserialize, Serialize};

use super::permissions;
use super::queue::Queue;
use super::rollout::Rollout;
use crate::clients::codex::home_of;
use crate::clients::codex::launch::Args;
use crate::sys::files;
use crate::sys::process::{self, Process};
use crate::util::now_ms;

const LOCKS: &str = "thread-writer-locks";
/// How long to wait for a new thread's rollout. A subagent's or side chat's lock appears a moment
/// before the rollout that identifies it.
const ROLLOUT_TIMEOUT_MS: i64 = 1000;

pub struct Threads {
    window: Process,
    home: Option<PathBuf>,
    launched_unrestricted: bool,
    program: Option<PathBuf>,
    database: Option<PathBuf>,
    held: BTreeMap<String, Thread>,
    shown: Option<String>,
    restored: Option<ReportedPosition>,
    /// When the window's open files were last scanned. Any thread that is not in `held` arrived
    /// later.
    scanned_ms: i64,
    polled_ms: i64,
    /// The shown thread's events that have not been reported to the hub yet.
    pub pending_events: Vec<SeatEvent>,
}

pub struct Thread {
    pub id: String,
    arrived_ms: i64,
    /// The rollout file, which does not exist until the thread's first turn.
    path: Option<PathBuf>,
    pub rollout: Rollout,
}

/// How much of a thread's rollout has been reported to the hub.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ReportedPosition {
    pub thread: String,
    pub offset: u64,
}

impl Threads {
    pub fn new(window: Process, restored: Option<ReportedPosition>) -> Self {
        let (args, home) = (window.args(), home_of(&window.vars()));
        let args = Args::parse(&args);
        Self {
            window,
            launched_unrestricted: permissions::at_launch(
                &args,
                home.as_deref().unwrap_or(Path::new("/")),
            ),
            home,
            program: None,
            database: None,
            held: BTreeMap::new(),
            shown: restored.as_ref().map(|told| told.thread.clone()),
            restored,
            scanned_ms: process::lineage(window.pid).next().map_or(0, |info| info.started_ms),
            polled_ms: now_ms(),
            pending_events: Vec::new(),
        }
    }

    /// The thread that the window shows, or most likely does.
    pub fn shown(&self) -> Option<&Thread> {
        self.held.get(self.shown.as_ref()?)
    }

    pub fn is_sure(&self) -> bool {
        self.shown().is_some() && self.main().count() == 1
    }

    /// The threads that may be the window's main thread. A side chat counts only if it was resumed
    /// alone.
    fn main(&self) -> impl Iterator<Item = &Thread> {
        let threads = self.held.values().filter(|thread| !thread.rollout.is_subagent);
        let has_only_side_chats = threads.clone().all(|thread| thread.rollout.is_side_chat);
        threads.filter(move |thread| has_only_side_chats || !thread.rollout.is_side_chat)
    }

    pub fn is_unrestricted(&self) -> bool {
        match self.shown().and_then(|thread| thread.rollout.settings.as_ref()) {
            Some(settings) if settings.are_current => settings.unrestricted,
            // A resumed thread may keep its earlier permissions.
            earlier => self.launched_unrestricted || earlier.is_some_and(|it| it.unrestricted),
        }
    }

    /// The queue of the shown thread.
    pub fn queue(&self) -> Option<Queue> {
        let thread = self.shown()?;
        Some(Queue {
            program: self.program.clone()?,
            home: self.home.clone()?,
            database: self.database.clone()?,
            thread: thread.id.clone(),
            has_rollout: thread.path.is_some(),
        })
    }

    /// Updates the threads from the window's open files and rollouts.
    pub async fn poll(&mut self) {
        self.adjust_for_clock(now_ms());
        self.scan();
        let mut happened = BTreeMap::new();
        for thread in self.held.values_mut() {
            happened.insert(thread.id.clone(), thread.read_new().await);
        }
        let earlier = self.shown.clone();
        self.shown = self.choose().or(earlier.clone());
        let Some(shown) = self.shown.clone() else { return };
        if earlier.as_ref() != Some(&shown) {
            self.pending_events.push(SeatEvent::Conversation(shown.clone()));
        }
        let has_subagents =
            self.held.values().any(|it| it.rollout.is_subagent && it.rollout.turn.is_some());
        for mut event in happened.remove(&shown).unwrap_or_default() {
            if let SeatEvent::TurnEnded {
                end: TurnEnd::Completed { background_work, .. }, ..
            } = &mut event
            {
                *background_work |= has_subagents;
            }
            self.pending_events.push(event);
        }
    }

    /// Moves the stored times back if the clock was set back. They are compared with the times of
    /// Codex's records and locks, which follow the wall clock.
    fn adjust_for_clock(&mut self, now: i64) {
        let set_back = (std::mem::replace(&mut self.polled_ms, now) - now).max(0);
        self.scanned_ms -= set_back;
        for thread in self.held.values_mut() {
            thread.arrived_ms -= set_back;
            thread.rollout.set_back(set_back);
        }
    }

    fn scan(&mut self) {
        let (now, files) = (now_ms(), self.window.open_files());
        // Keep a dead window's threads, since their last turn may have ended with an answer.
        if files.is_empty() || !self.window.is_alive() {
            return;
        }
        let named = |start: &str, end: &str| {
            let fits = |name: &str| name.starts_with(start) && name.ends_with(end);
            files.iter().find(|path| path.file_name().and_then(|it| it.to_str()).is_some_and(fits))
        };
        self.program = self.window.program();
        self.database = named("queue_", ".sqlite").cloned();
        let mut earlier = std::mem::take(&mut self.held);
        for (home, id, lock) in files.iter().filter_map(|path| as_lock(path)) {
            self.home = Some(home.to_owned());
            let held = earlier.remove(id).or_else(|| self.held.remove(id));
            let mut thread = held.unwrap_or_else(|| {
                // A killed window leaves its lock behind, so the lock's time may be too early.
                let arrived_ms = modified_ms(lock).max(self.scanned_ms);
                let told = self.restored.take_if(|told| told.thread == id).map(|told| told.offset);
                Thread {
                    id: id.to_owned(),
                    arrived_ms,
                    path: None,
                    rollout: Rollout::new(arrived_ms, told),
                }
            });
            thread.path =
                thread.path.or_else(|| named("rollout-", &format!("{id}.jsonl")).cloned());
            self.held.insert(id.to_owned(), thread);
        }
        self.scanned_ms = now;
    }

    /// The thread that was last opened or typed in.
    fn choose(&self) -> Option<String> {
        let may_spawn = self.held.values().any(|thread| thread.rollout.turn.is_some());
        let is_known = |thread: &&Thread| {
            thread.rollout.offset > 0
                || self.held.len() == 1
                || self.shown.as_ref() == Some(&thread.id)
                || !may_spawn && now_ms() - thread.arrived_ms > ROLLOUT_TIMEOUT_MS
        };
        let latest =
            self.main().filter(is_known).max_by_key(|it| it.arrived_ms.max(it.rollout.typed_ms));
        latest.map(|thread| thread.id.clone())
    }
}

impl Thread {
    async fn read_new(&mut self) -> Vec<SeatEvent> {
        let has_grown =
            |path: &PathBuf| files::stamp(path).is_some_and(|it| it.1 > self.rollout.offset);
        let Some(path) = self.path.clone().filter(has_grown) else { return Vec::new() };
        // Read on a blocking thread, since a resumed thread's rollout can be hundreds of megabytes.
        let mut rollout = self.rollout.clone();
        let read = tokio::task::spawn_blocking(move || {
            rollout.read_new(&path).map(|events| (events, rollout))
        });
        match read.await.unwrap_or_else(|stopped| Err(stopped.into())) {
            Ok((events, rollout)) => {
                self.rollout = rollout;
                events
            }
            Err(error) => {
                tracing::warn!(thread = self.id, %error, "a rollout could not be read");
                Vec::new()
            }
        }
    }
}

/// Parses `HOME/thread-writer-locks/THREAD.lock` into the home, the thread id and the whole path.
fn as_lock(path: &Path) -> Option<(&Path, &str, &Path)> {
    let home = path.parent().filter(|folder| folder.ends_with(LOCKS))?.parent()?;
    let id = path.file_name()?.to_str()?.strip_suffix(".lock")?;
    let is_uuid = id.len() == 36 && id.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    is_uuid.then_some((home, id, path))
}

fn modified_ms(path: &Path) -> i64 {
    let modified = files::stamp(path).and_then(|it| jiff::Timestamp::try_from(it.0).ok());
    modified.map_or(0, |at| at.as_millisecond())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn newest_thread_is_shown_after_clock_is_set_back() {
        let own = process::info(std::process::id()).unwrap().process;
        let (mut threads, now) = (Threads::new(own, None), now_ms());
        let open = |threads: &mut Threads, id: &str, arrived_ms| {
            let mut rollout = Rollout::new(arrived_ms, None);
            rollout.offset = 1;
            threads
                .held
                .insert(id.into(), Thread { id: id.into(), arrived_ms, path: None, rollout });
        };
        open(&mut threads, "before", now - 60_000);
        threads.adjust_for_clock(now - 3_600_000);
        open(&mut threads, "after", now - 3_599_000);
        assert_eq!(threads.choose().as_deref(), Some("after"));
    }
}
