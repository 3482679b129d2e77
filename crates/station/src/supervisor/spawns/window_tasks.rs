//! Tasks that a worker finishes in a window, where no runner commits for it.

use std::time::Duration;

use crewline_protocol::ops::{Identify, Mode, TaskStatus};
use crewline_protocol::{Code, Result, choice};
use serde_json::Value;
use tokio::time::timeout;

use crate::seats::Requester;
use crate::supervisor::Supervisor;

/// The time limit for the worktree check, which must end well before the caller times out.
const CHECK_TIMEOUT: Duration = Duration::from_secs(10);

impl Supervisor {
    /// Refuses `done` from a window whose own worktree has uncommitted work, since that would wake
    /// dependents before the work is on the branch.
    pub(crate) async fn before_updating_task(
        &self,
        requester: &Requester,
        input: &Value,
    ) -> Result<()> {
        let status = input["status"].as_str().map(|it| choice("status", it, TaskStatus::ALL));
        if status != Some(Ok(TaskStatus::Done)) || requester.seat.is_none() {
            return Ok(());
        }
        let Some(agent) = self.hub.ask_for(requester, Identify::default()).await?.agent else {
            return Ok(());
        };
        let binding = self.spawns.record(agent).ok().flatten().map(|record| record.binding);
        let Some(worktree) = binding.filter(|it| it.mode == Mode::Write).and_then(|it| it.worktree)
        else {
            return Ok(());
        };
        let vars = requester.vars();
        let checking =
            crate::util::slow::off_thread(async move { worktree.check_committed(&vars).await });
        match timeout(CHECK_TIMEOUT, checking).await {
            Ok(Err(error)) if error.code == Code::UnsavedWork => {
                Err(error.hint("Commit them, and then set the task to done."))
            }
            // A worktree that cannot be checked, as after a move, must not keep a task from ending.
            _ => Ok(()),
        }
    }
}
