//! Tasks whose holder has said `done` in a turn that its runner commits afterwards.
//!
//! Such a task stays claimed until the commit exists, so that nobody acts on work that is not there.

use crewline_protocol::ops::TaskStatus;
use crewline_protocol::{AgentId, Result, TeamId};

use super::{leases, reports};
use crate::call::caller::Caller;
use crate::call::context::Work;
use crate::store::{StoredTask, Tx};

pub(super) const HINT: &str =
    "It becomes done when your turn has ended and your work is committed. Do not update it again.";

/// Whether `agent` is in a turn that its runner will commit.
pub(super) fn is_due(tx: &Tx, agent: AgentId) -> Result<bool> {
    Ok(tx.runner(agent)?.is_some_and(|runner| runner.in_turn && runner.diffstat.is_some()))
}

/// Finishes the caller's tasks that await a commit, or blocks them if the commit had a `problem`.
pub fn settle(work: &Work, caller: &Caller, problem: Option<&str>) -> Result<()> {
    for StoredTask { id, .. } in awaiting(work, caller.agent.id)? {
        // Reload the task, because finishing one task changes those that depend on it.
        let Some(mut task) = work.task(id)? else { continue };
        if let Some(problem) = problem.filter(|_| task.status != TaskStatus::Blocked) {
            let note = format!("My work is not committed, since {problem}");
            reports::add_private_note(work, &mut task, caller.agent.id, &note)?;
        }
        let status = if problem.is_some() { TaskStatus::Blocked } else { TaskStatus::Done };
        leases::update(work, caller, &mut task, Some(status))?;
    }
    Ok(())
}

/// Whether `task` waits only on commits of `agent`, which already has that work in its folder.
pub(super) fn waits_only_on(tx: &Tx, task: &StoredTask, agent: AgentId) -> Result<bool> {
    let own = awaiting(tx, agent)?;
    let is_met = |(id, status)| status == TaskStatus::Done || own.iter().any(|it| it.id == id);
    Ok(!own.is_empty() && tx.dependencies(task.id)?.into_iter().all(is_met))
}

/// Finds a task that the caller may claim because it waits only on the caller's own commit.
pub(super) fn next_after_own(tx: &Tx, caller: &Caller, team: TeamId) -> Result<Option<StoredTask>> {
    let agent = caller.agent.id;
    for finished in awaiting(tx, agent)?.iter().filter(|it| it.team_id == team) {
        for task in tx.dependents(finished.id)? {
            if task.status == TaskStatus::Open
                && task.assignee_id.is_none_or(|it| it == agent)
                && (caller.sees_foreign() || caller.owns(tx, task.author_id)?)
                && waits_only_on(tx, &task, agent)?
            {
                return Ok(Some(task));
            }
        }
    }
    Ok(None)
}

fn awaiting(tx: &Tx, agent: AgentId) -> Result<Vec<StoredTask>> {
    Ok(tx.tasks_held_by(agent)?.into_iter().filter(StoredTask::awaits_commit).collect())
}
