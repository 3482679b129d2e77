//! Ending all that a turn started, and nothing else.
//!
//! A process belongs to a tree if it has the tree's mark in its environment, is in its root's
//! process group, or descends from one that does. A name is never a reason.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use tokio::time::{Instant, sleep};

use super::{Info, Process, RUN_VAR};

const POLL: Duration = Duration::from_millis(10);
/// How often to look again for what was started while the rest was being killed.
const MAX_ROUNDS: usize = 20;

#[derive(Clone)]
pub struct Tree {
    is_its_mark: Arc<dyn Fn(&str) -> bool + Send + Sync>,
    /// It leads a process group.
    root: Option<Process>,
}

impl Tree {
    /// The time between SIGTERM and SIGKILL. Codex takes 2 s to end its commands.
    pub const GRACE: Duration = Duration::from_secs(4);

    pub fn marked(is_its_mark: impl Fn(&str) -> bool + Send + Sync + 'static) -> Self {
        Self { is_its_mark: Arc::new(is_its_mark), root: None }
    }

    pub fn under(self, root: Option<Process>) -> Self {
        Self { root, ..self }
    }

    pub async fn end(&self) {
        let mut members = self.members(HashSet::new()).await;
        if members.is_empty() {
            return;
        }
        // One that is stopped would not see the first.
        [Signal::TERM, Signal::CONT].into_iter().for_each(|signal| send(&members, signal));
        let deadline = Instant::now() + Self::GRACE;
        while members.iter().any(|it| it.is_alive()) && Instant::now() < deadline {
            sleep(POLL).await;
        }
        for _ in 0..MAX_ROUNDS {
            members = self.members(members).await;
            if members.is_empty() {
                return;
            }
            send(&members, Signal::KILL);
            sleep(POLL).await;
        }
    }

    /// Those that are alive. `known` may have lost the parents by which they were found.
    async fn members(&self, known: HashSet<Process>) -> HashSet<Process> {
        let tree = self.clone();
        let found =
            tokio::task::spawn_blocking(move || tree.among(crate::sys::process::all(), &known));
        found.await.unwrap_or_default()
    }

    fn among(&self, mut all: Vec<Info>, known: &HashSet<Process>) -> HashSet<Process> {
        // A group's number is free for a stranger once the last of the group has gone.
        let is_reused =
            |root: &Process| all.iter().any(|it| it.process.pid == root.pid && it.process != *root);
        let group = self.root.filter(|root| !is_reused(root)).map(|root| root.pid);
        all.retain(|info| info.process.pid != std::process::id());
        let marked = crate::sys::process::with_var(&all, RUN_VAR, &*self.is_its_mark);
        let is_seed = |it: &&Info| {
            Some(it.group) == group
                || known.contains(&it.process)
                || marked.contains(&it.process.pid)
        };
        let mut pids: HashSet<u32> = all.iter().filter(is_seed).map(|it| it.process.pid).collect();
        loop {
            let is_new = |it: &&Info| pids.contains(&it.parent) && !pids.contains(&it.process.pid);
            let children: Vec<_> = all.iter().filter(is_new).map(|it| it.process.pid).collect();
            if children.is_empty() {
                return all
                    .iter()
                    .map(|it| it.process)
                    .filter(|it| pids.contains(&it.pid))
                    .collect();
            }
            pids.extend(children);
        }
    }
}

fn send(processes: &HashSet<Process>, signal: Signal) {
    let live = processes.iter().filter(|process| process.is_alive());
    for pid in live.filter_map(|process| Pid::from_raw(process.pid.try_into().ok()?)) {
        // It has gone meanwhile, or is another user's.
        let _ = kill_process(pid, signal);
    }
}
