//! Moving the tasks of an agent whose work is handed off.

use crewline_protocol::{AgentId, Result, TaskId};

use super::{landed, notices, reports};
use crate::call::caller::Caller;
use crate::call::context::Work;
use crate::store::{AgentKind, Team};

/// Gives `to` the tasks that `from` holds or is assigned. Each gets a new lease, so the old holder's
/// updates are refused. Another owner's task stays, since that owner chose who may read it.
pub fn move_all(
    work: &Work,
    caller: &Caller,
    team: &Team,
    from: AgentId,
    to: AgentId,
) -> Result<Vec<TaskId>> {
    let crewline = work.builtin_agent(caller.agent.owner_id, AgentKind::Crewline)?.id;
    let note = format!(
        "It was handed from {} to {}.",
        work.name_in(team.id, from)?,
        work.name_in(team.id, to)?
    );
    let mut moved = Vec::new();
    for mut task in [work.tasks_held_by(from)?, work.tasks_set_aside_by(team.id, from)?].concat() {
        if task.team_id != team.id || !caller.owns(work, task.author_id)? {
            continue;
        }
        task.assignee_id = Some(to);
        task.begin_lease(to, task.lease_length(), work.now);
        reports::add_private_note(work, &mut task, crewline, &note)?;
        work.save_task(&task)?;
        // A landing's own question describes its task.
        if !landed::is_under_work(work, &task)? {
            notices::given(work, caller, &task, to)?;
        }
        moved.push(task.id);
    }
    for mut task in work.open_tasks_assigned_to(from)? {
        if task.team_id == team.id && caller.owns(work, task.author_id)? {
            task.assignee_id = Some(to);
            work.save_task(&task)?;
            notices::assigned(work, caller, &task, work.agent(to)?.into())?;
            moved.push(task.id);
        }
    }
    Ok(moved)
}
