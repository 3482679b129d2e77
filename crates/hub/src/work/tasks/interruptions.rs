//! The tasks of a headless agent that is stopped or paused, or has lost its runner.
//!
//! The tasks are reopened, so that work can continue without the agent. When the agent runs again,
//! its replayed mail says that it still holds them. So it gets back the unclaimed ones under the
//! same lease number, and is told about the rest.

use crewline_protocol::ops::{Halt, Mode, TaskStatus};
use crewline_protocol::{AgentId, Result, TeamId};

use super::{leases, notices};
use crate::call::context::Work;
use crate::store::{Runner, RunnerKind, StoredTask};

/// Reopens the agent's tasks, but keeps the agent recorded as their former holder.
pub fn set_aside(work: &Work, runner: &Runner) -> Result<()> {
    let agent = runner.agent_id;
    if runner.kind != RunnerKind::Pane && runner.mode != Mode::Watch {
        let state = match runner.halt {
            Some(Halt::Stopped) => "has been stopped",
            Some(Halt::Paused) => "is paused",
            Some(Halt::HandingOff) | None => "has gone",
        };
        let why = format!("{state}, and gets it back if it runs again before another claims it");
        for task in work.tasks_held_by(agent)?.into_iter().filter(|it| it.team_id == runner.team_id)
        {
            notices::reopened(work, &task, &why)?;
            let status = TaskStatus::Open;
            work.save_task(&StoredTask { status, assignee_id: None, expires_at: None, ..task })?;
        }
    }
    leases::release(work, agent, None)
}

/// Returns the tasks that were set aside to an agent that is running again.
pub fn take_back(work: &Work, runner: &Runner) -> Result<()> {
    for mut task in work.tasks_set_aside_by(runner.team_id, runner.agent_id)? {
        (task.status, task.assignee_id) = (TaskStatus::Claimed, task.holder_id);
        task.expires_at = Some(work.now + task.lease_length());
        work.save_task(&task)?;
        notices::taken_back(work, &task, runner.agent_id)?;
    }
    Ok(())
}

/// Clears the former holder of an open task that is being given to `next` or edited.
pub(super) fn forget_holder(
    work: &Work,
    task: &mut StoredTask,
    next: Option<AgentId>,
) -> Result<()> {
    let Some(holder) = task.holder_id.filter(|_| task.status == TaskStatus::Open) else {
        return Ok(());
    };
    if next != Some(holder) {
        notices::lost(work, task, holder)?;
        cancel_errand(work, task)?;
    }
    task.holder_id = None;
    task.set_awaits_commit(false);
    Ok(())
}

/// Clears the hold on the tasks set aside for an agent that is being removed from a team.
pub fn forget_all(work: &Work, team: TeamId, agent: AgentId) -> Result<()> {
    work.tasks_set_aside_by(team, agent)?.into_iter().try_for_each(|mut task| {
        task.end_lease(TaskStatus::Open, work.now);
        work.save_task(&task)
    })
}

/// Keeps a worker that is losing its task from being reported as finished when its turn ends.
pub(super) fn cancel_errand(work: &Work, task: &StoredTask) -> Result<()> {
    let runner = task.holder_id.map(|holder| work.runner(holder)).transpose()?.flatten();
    match runner.filter(|runner| runner.errand) {
        Some(runner) => work.save_runner(&Runner { errand: false, ..runner }),
        None => Ok(()),
    }
}
