//! Ends every process that a turn started, and no other.
//!
//! A process belongs to a tree if it has the tree's mark in its environment, is in the root's
//! process group, or descends from such a process. Process names are never matched.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::{Info, Process, RUN_VAR, all_in};
use crate::sys::{Signal, System, system};

const POLL: Duration = Duration::from_millis(10);
/// The max rounds of killing. Each round finds the processes that were started during the last.
const MAX_ROUNDS: usize = 20;

#[derive(Clone)]
pub struct Tree {
    /// Whether a value of [`RUN_VAR`] marks a process as part of this tree.
    is_its_mark: Arc<dyn Fn(&str) -> bool + Send + Sync>,
    /// The leader of the tree's process group.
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

    /// Waits until every process has exited by itself, for at most `timeout`.
    pub async fn wait(&self, timeout: Duration) {
        let deadline = Instant::now() + timeout;
        while !self.members(HashSet::new()).await.is_empty() && Instant::now() < deadline {
            sleep(POLL).await;
        }
    }

    pub async fn end(&self) {
        let mut members = self.members(HashSet::new()).await;
        if members.is_empty() {
            return;
        }
        // A stopped process handles SIGTERM only once it is continued.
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

    /// Returns the live members. `known` members count even if their parents have since exited.
    async fn members(&self, known: HashSet<Process>) -> HashSet<Process> {
        let (tree, system) = (self.clone(), system());
        tokio::task::spawn_blocking(move || tree.find(system, &known)).await.unwrap_or_default()
    }

    fn find(&self, system: &dyn System, known: &HashSet<Process>) -> HashSet<Process> {
        let mut all = all_in(system);
        // An unrelated process can get the group's id once the whole group has exited.
        let is_reused =
            |root: &Process| all.iter().any(|it| it.process.pid == root.pid && it.process != *root);
        let group = self.root.filter(|root| !is_reused(root)).map(|root| root.pid);
        all.retain(|info| info.process.pid != std::process::id());
        let is_marked =
            |pid| system.vars(pid).get(RUN_VAR).is_some_and(|it| (self.is_its_mark)(it));
        let is_seed = |it: &&Info| {
            Some(it.group) == group || known.contains(&it.process) || is_marked(it.process.pid)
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
    for process in processes.iter().filter(|process| process.is_alive()) {
        system().signal(process.pid, signal);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sys::fake::{FakeProcess, FakeSystem};

    fn alive<const N: usize>(processes: [FakeProcess; N]) -> [bool; N] {
        processes.map(|it| it.process.is_alive())
    }

    #[tokio::test(start_paused = true)]
    async fn marked_processes_and_their_descendants_are_ended() {
        let system = FakeSystem::install();
        let detached = system.start(&["npm"]).with_var(RUN_VAR, "ours");
        let unmarked_child = detached.start(&["node"]).ignoring_sigterm();
        let other_turn = system.start(&["npm"]).with_var(RUN_VAR, "theirs");
        let same_name = system.start(&["npm"]);

        Tree::marked(|mark| mark == "ours").end().await;
        assert_eq!(
            alive([detached, unmarked_child, other_turn, same_name]),
            [false, false, true, true]
        );
    }

    #[tokio::test(start_paused = true)]
    async fn group_is_ended_after_its_leader_exits() {
        let root = FakeSystem::install().start(&["codex"]);
        let orphan = root.start(&["sleep"]);
        root.exit();
        Tree::marked(|_| false).under(Some(root.process)).end().await;
        assert_eq!(alive([orphan]), [false]);
    }

    #[tokio::test(start_paused = true)]
    async fn reused_group_id_is_left_alone() {
        let root = FakeSystem::install().start(&["codex"]);
        let stranger = root.reuse_pid(&["vim"]);
        Tree::marked(|_| false).under(Some(root.process)).end().await;
        assert_eq!(alive([stranger]), [true]);
    }
}
