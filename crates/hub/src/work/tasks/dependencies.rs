//! Where the code is that an agent's tasks depend on. The agent's station merges it.

use crewline_protocol::ops::{Dependency, TaskStatus, branch_of};
use crewline_protocol::{AgentId, Name, Result};

use crate::call::context::Work;
use crate::store::{Naming, StoredTask};

/// Lists the dependencies of the agent's tasks that are ready, apart from those that it did itself.
pub fn of_agent(work: &Work, agent: AgentId) -> Result<Vec<Dependency>> {
    let mut found: Vec<Dependency> = Vec::new();
    let tasks = [work.tasks_held_by(agent)?, work.open_tasks_assigned_to(agent)?].concat();
    for task in tasks.iter().filter(|task| task.pending == 0) {
        for (id, status) in work.dependencies(task.id)? {
            let is_new = status == TaskStatus::Done && found.iter().all(|it| it.task != id);
            if let Some(done) = work.task(id)?.filter(|it| is_new && it.holder_id != Some(agent)) {
                found.push(Dependency { task: id, branch: branch_with(work, &done, agent)? });
            }
        }
    }
    Ok(found)
}

/// Returns the branch that has a finished task's work. Another owner's branch is never named.
fn branch_with(work: &Work, task: &StoredTask, reader: AgentId) -> Result<Option<String>> {
    let Some(holder) = task.holder_id else { return Ok(None) };
    if work.agent(holder)?.owner_id != work.agent(reader)?.owner_id {
        return Ok(None);
    }
    let Some(branch) = &task.branch else { return Ok(None) };
    // A removed worker's name, and so its branch's, may have gone to a new agent.
    let name = branch.rsplit('/').next().and_then(|name| Name::parse(name).ok());
    let name = name.filter(|name| branch_of(name) == *branch);
    let member = name.map(|name| work.member_named(task.team_id, &name)).transpose()?.flatten();
    let is_retired =
        work.member(task.team_id, holder)?.is_none_or(|it| it.naming == Naming::Retired);
    Ok((!is_retired || member.is_none()).then(|| branch.clone()))
}

pub(super) fn current_branch(work: &Work, agent: AgentId) -> Result<Option<String>> {
    let in_runner = work.runner(agent)?.and_then(|runner| runner.branch);
    Ok(in_runner.or(work.seat_of(agent)?.and_then(|seat| seat.branch)))
}
