//! Choosing the tasks of a `work` order.

use crewline_protocol::ops::{OpenOrder, TaskStatus};
use crewline_protocol::{Result, first_words, limits};

use super::live_member;
use crate::call::caller::Caller;
use crate::call::context::Work;
use crate::store::{StoredLanding, StoredTask, Team};
use crate::work::tasks;

/// Lists the owner's open tasks that are unassigned, in no other order, and not begun for another branch.
pub fn open_tasks(
    work: &Work,
    caller: &Caller,
    team: &Team,
    into: &str,
) -> Result<Vec<StoredTask>> {
    let mut chosen = Vec::new();
    for task in own_tasks(work, caller, team, TaskStatus::Open)? {
        let is_free = match work.landings_of_task(task.id)?.pop() {
            Some(last) => {
                !last.is_active
                    && (last.details.into == into
                        || !last.details.owns_task
                        || live_member(work, &last, last.agent_id)?.is_none()
                            && last.agent_id.is_some())
            }
            None => true,
        };
        chosen.extend((is_free && task.assignee_id.is_none()).then_some(task));
    }
    chosen.truncate(limits::LANDINGS);
    Ok(chosen)
}

/// Returns a task for each of the order's texts.
///
/// Running a command again goes on with it. So a text that an earlier order left unfinished gives that
/// task, and one which that order has finished gives none. Any other is added.
pub fn tasks_for(
    work: &Work,
    caller: &Caller,
    team: &Team,
    input: &OpenOrder,
) -> Result<Vec<StoredTask>> {
    let wanted = Vec::from_iter(input.tasks.iter().map(|text| title_and_detail(text)));
    let position_of = |task: &StoredTask| -> Result<Option<usize>> {
        let is_named = wanted.iter().any(|it| it.0 == task.title);
        let detail = if is_named { work.task_detail(task.id)? } else { None };
        Ok(wanted.iter().position(|it| it.0 == task.title && it.1 == detail.as_deref()))
    };
    let (mut earlier, mut orders) = (vec![None; wanted.len()], Vec::new());
    for status in [TaskStatus::Open, TaskStatus::Claimed, TaskStatus::Blocked] {
        for task in own_tasks(work, caller, team, status)? {
            let Some(at) = position_of(&task)? else { continue };
            let landings = work.landings_of_task(task.id)?;
            let is_left = |it: &StoredLanding| {
                it.details.owns_task
                    && it.details.into == input.into
                    && (status == TaskStatus::Open || it.agent_id == task.holder_id)
            };
            if landings.last().is_some_and(is_left) {
                orders.extend(landings.into_iter().map(|it| it.order_id));
                earlier[at] = Some(task);
            }
        }
    }
    orders.sort();
    orders.dedup();
    for order in &orders {
        for id in
            work.landings_of_order(caller.agent.owner_id, order)?.iter().filter_map(|it| it.task_id)
        {
            if let Some(done) = work.task(id)?.filter(|it| it.status == TaskStatus::Done)
                && let Some(at) = position_of(&done)?
            {
                earlier[at].get_or_insert(done);
            }
        }
    }
    let mut chosen = Vec::new();
    for ((title, detail), earlier) in wanted.iter().zip(earlier) {
        let task = earlier.map_or_else(|| tasks::insert(work, caller, team, title, *detail), Ok)?;
        chosen.extend((task.status != TaskStatus::Done).then_some(task));
    }
    Ok(chosen)
}

/// Takes the first line as the title. A line that is too long for one is also in the detail.
fn title_and_detail(text: &str) -> (String, Option<&str>) {
    let (line, rest) = text.trim().split_once('\n').unwrap_or((text.trim(), ""));
    let detail = if line.chars().count() > limits::NOTE_CHARS { text } else { rest }.trim();
    (first_words(line, limits::NOTE_CHARS), Some(detail).filter(|it| !it.is_empty()))
}

fn own_tasks(
    work: &Work,
    caller: &Caller,
    team: &Team,
    status: TaskStatus,
) -> Result<Vec<StoredTask>> {
    work.listed_tasks(
        team.id,
        Some(status),
        (0, i64::from(limits::RESULT_MESSAGES)),
        Some(caller.agent.owner_id),
    )
}
