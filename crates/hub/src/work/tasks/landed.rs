//! Tasks that have a landing. One that `work` took is done only when it has landed.

use crewline_protocol::ops::{Evidence, LandingStatus, TaskStatus};
use crewline_protocol::{AgentId, Result, TaskId};

use super::{interruptions, leases, reports};
use crate::call::caller::Caller;
use crate::call::context::Work;
use crate::store::{AgentKind, StoredLanding, StoredTask, Tx};

pub(super) const HINT: &str = "It becomes done when your work has landed. End your turn.";

/// Whether `work` has given the task to its holder. That lease does not run out, since the worker
/// is idle while its work is checked, reviewed or left for the owner.
pub(super) fn is_under_work(tx: &Tx, task: &StoredTask) -> Result<bool> {
    let is_holders = |it: &StoredLanding| it.details.owns_task && it.agent_id == task.holder_id;
    Ok(task.holder_id.is_some() && tx.landings_of_task(task.id)?.last().is_some_and(is_holders))
}

/// Gives a task to its worker, unless it holds the task already.
pub fn hold(work: &Work, id: TaskId, worker: AgentId) -> Result<()> {
    let is_waiting = |it: &StoredTask| [TaskStatus::Open, TaskStatus::Blocked].contains(&it.status);
    let Some(mut task) = work.task(id)?.filter(is_waiting) else { return Ok(()) };
    interruptions::forget_holder(work, &mut task, Some(worker))?;
    task.begin_lease(worker, leases::DEFAULT_LEASE_S as i64 * 1000, work.now);
    work.save_task(&task)
}

/// Applies a landing's result to its task.
pub fn conclude(work: &Work, caller: &Caller, landing: &StoredLanding) -> Result<()> {
    let task = landing.task_id.map(|id| work.task(id)).transpose()?.flatten();
    let Some(mut task) =
        task.filter(|it| it.holder_id.is_some() && it.holder_id == landing.agent_id)
    else {
        return Ok(());
    };
    let (details, progress) = (&landing.details, &landing.details.progress);
    let is_stopping = landing
        .agent_id
        .map(|it| work.runner(it))
        .transpose()?
        .flatten()
        .is_some_and(|it| it.halt.is_some());
    let (status, note) = match (progress.status, &progress.commit) {
        (Some(LandingStatus::Landed), Some(commit)) => {
            (TaskStatus::Done, format!("It has landed on {} as {commit:.12}.", details.into))
        }
        _ if !details.owns_task || !task.is_held() || is_stopping => return Ok(()),
        (Some(LandingStatus::NoChanges), _) => {
            (TaskStatus::Failed, progress.reason.clone().unwrap_or_default())
        }
        _ => (TaskStatus::Blocked, progress.reason.clone().unwrap_or_default()),
    };
    let crewline = work.builtin_agent(landing.owner_id, AgentKind::Crewline)?.id;
    reports::add_private_note(work, &mut task, crewline, &note)?;
    if task.status != TaskStatus::Done {
        leases::update(work, caller, &mut task, Some(status))?;
    }
    if status == TaskStatus::Done {
        task.branch = Some(details.into.clone());
    }
    work.save_task(&task)
}

/// Returns the evidence of the caller's own landings of a task, oldest first.
pub(super) fn evidence(tx: &Tx, caller: &Caller, task: TaskId) -> Result<Vec<Evidence>> {
    let own =
        tx.landings_of_task(task)?.into_iter().filter(|it| it.owner_id == caller.agent.owner_id);
    Ok(own.map(|landing| tx.evidence(landing.id)).collect::<Result<Vec<_>>>()?.concat())
}
