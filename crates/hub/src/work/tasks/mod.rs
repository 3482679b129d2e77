//! Tasks: adding and editing them.
//!
//! ```text
//! open ──claim──▶ claimed ◀──▶ blocked
//!   ▲                └─────┬─────┘
//!   ├─ given up, lapsed ───┼──▶ done
//!   └─ edit ── failed ◀────┘
//! ```

pub mod board;
pub mod commits;
pub mod dependencies;
pub mod handoff;
pub mod interruptions;
pub mod landed;
pub mod leases;
pub mod listing;
mod notices;
pub mod reports;

use std::collections::HashSet;

use crewline_protocol::ops::{Presence, Task, TaskAdd, TaskAdded, TaskEdit, TaskStatus};
use crewline_protocol::{Address, AgentId, Code, Error, OwnerId, Result, TaskId, limits};

use super::fields;
use crate::call::caller::Caller;
use crate::call::context::{Cx, Work};
use crate::call::idempotency::RetryKey;
use crate::store::{Note, StoredTask, Team, Tx};
use crate::teams::{names, roster};

pub async fn task_add(cx: Cx, input: TaskAdd) -> Result<TaskAdded> {
    let key = RetryKey::of(&cx, &input)?;
    cx.write(move |work, caller| {
        key.once(work, caller.agent.id, || {
            let team = caller.team(work)?;
            let mut task = insert(work, caller, &team, &input.title, input.detail.as_deref())?;
            if let Some(ids) = &input.depends_on {
                set_dependencies(work, caller, &mut task, ids)?;
            }
            if let Some(name) = &input.assignee {
                assign(work, caller, &team, &mut task, name)?;
            }
            work.save_task(&task).map(|()| TaskAdded { id: task.id })
        })
    })
    .await
}

/// Adds an open task at the end of the team's queue.
pub fn insert(
    work: &Work,
    caller: &Caller,
    team: &Team,
    title: &str,
    detail: Option<&str>,
) -> Result<StoredTask> {
    fields::check_size("detail", detail, limits::DETAIL_BYTES)?;
    let task = StoredTask {
        id: TaskId(work.new_id()),
        team_id: team.id,
        position: work.end_of_queue(team.id)?,
        title: fields::headline("title", title)?,
        status: TaskStatus::Open,
        author_id: caller.agent.id,
        assignee_id: None,
        holder_id: None,
        trusted: false,
        pending: 0,
        notes: 0,
        lease: 0,
        lease_ms: 0,
        expires_at: None,
        updated_at: work.now,
        branch: None,
    };
    work.insert_task(&task)?;
    detail.iter().try_for_each(|detail| work.insert_task_detail(task.id, detail))?;
    Ok(task)
}

pub async fn task_edit(cx: Cx, input: TaskEdit) -> Result<Task> {
    let key = RetryKey::of(&cx, &input)?;
    let choices = [TaskStatus::Open, TaskStatus::Failed];
    let status =
        input.status.as_deref().map(|it| fields::choice("status", it, &choices)).transpose()?;
    fields::check_size("note", input.note.as_deref(), limits::TASK_NOTE_BYTES)?;
    cx.write(move |work, caller| {
        let mut task = find(work, caller, &input.id)?;
        key.once(work, caller.agent.id, || edit(work, caller, &mut task, status, &input))?;
        listing::whole(work, caller, &task, 0)
    })
    .await
}

fn edit(
    work: &Work,
    caller: &Caller,
    task: &mut StoredTask,
    status: Option<TaskStatus>,
    input: &TaskEdit,
) -> Result<()> {
    let (team, id) = (work.team(task.team_id)?, task.id);
    let is_its_owner = caller.is_owner() && caller.owns(work, task.author_id)?;
    if !is_its_owner && work.current_agent(task.author_id)?.id != caller.agent.id {
        return Err(Error::new(
            Code::Forbidden,
            format!("only its author or the owner may edit {id}"),
        ));
    }
    leases::settle(work, task)?;
    if input.if_status.as_ref().is_some_and(|seen| seen != task.status.as_str())
        || input.if_lease.is_some_and(|seen| seen != task.lease)
    {
        let holder =
            task.holder_id.filter(|_| task.is_held()).map(|it| work.address_in(team.id, it));
        let by = holder.transpose()?.map(|name| format!(" by {name}")).unwrap_or_default();
        let cause = format!("{id} has changed meanwhile, and is now {}{by}", task.status);
        return Err(Error::new(Code::Changed, cause));
    }
    let is_retry = task.status == TaskStatus::Failed && status == Some(TaskStatus::Open);
    let last_tried_by = task.holder_id.or(task.assignee_id).filter(|_| is_retry);
    if status.is_some() || input.depends_on.is_some() || input.assignee.is_some() {
        interruptions::forget_holder(work, task, None)?;
    }
    if let Some(status) = status.filter(|it| ![*it, TaskStatus::Done].contains(&task.status)) {
        notices::taken_away(work, caller, task)?;
        if task.is_held() {
            interruptions::cancel_errand(work, task)?;
        }
        if task.status == TaskStatus::Failed {
            task.position = work.end_of_queue(team.id)?;
        }
        task.end_lease(status, work.now);
        notices::changed(work, caller, task)?;
    }
    let needs_it_open = input.depends_on.is_some() || input.assignee.is_some();
    if task.status != TaskStatus::Open && needs_it_open
        || status.is_some_and(|it| it != task.status)
    {
        let hint = match task.status {
            TaskStatus::Done => "Add a new task.",
            _ => "Set its status to open as well.",
        };
        return Err(Error::new(Code::AlreadyClaimed, format!("{id} is {}", task.status)).hint(hint));
    }
    let was_pending = task.pending > 0;
    if let Some(ids) = &input.depends_on {
        set_dependencies(work, caller, task, ids)?;
    }
    match input.assignee.as_deref().map(str::trim) {
        Some("") => task.assignee_id = None,
        Some(name) => assign(work, caller, &team, task, name)?,
        None if is_retry => reassign_for_retry(work, caller, task, last_tried_by)?,
        None if was_pending && task.pending == 0 => notices::ready(work, caller, task)?,
        None => {}
    }
    input.note.iter().try_for_each(|text| add_note(work, task, caller.agent.id, text))?;
    task.updated_at = work.now;
    work.save_task(task)
}

/// Reassigns a failed task to the agent that last tried it. If that agent is gone, anyone may claim
/// the task.
fn reassign_for_retry(
    work: &Work,
    caller: &Caller,
    task: &mut StoredTask,
    agent: Option<AgentId>,
) -> Result<()> {
    task.assignee_id = None;
    let Some(agent) = agent.map(|id| work.current_agent(id)).transpose()? else { return Ok(()) };
    let is_there = roster::presence(&agent, work.seat_of(agent.id)?.as_ref()) != Presence::Gone;
    if !is_there || !caller.owns(work, agent.id)? || work.member(task.team_id, agent.id)?.is_none()
    {
        return Ok(());
    }
    (task.assignee_id, task.trusted) = (Some(agent.id), caller.as_sender(work)?.trusted);
    notices::assigned(work, caller, task, agent.into())
}

fn assign(
    work: &Work,
    caller: &Caller,
    team: &Team,
    task: &mut StoredTask,
    name: &str,
) -> Result<()> {
    let address = match Address::parse_with_team(name)? {
        (None, address @ (Address::Agent(_) | Address::Me | Address::Human)) => address,
        _ => {
            return Err(Error::new(
                Code::InvalidInput,
                "`assignee` must be one agent of the task's team",
            )
            .hint("Name one, or leave it out so that anyone may claim it."));
        }
    };
    let assignee = names::resolve(work, team, caller, &address)?.remove(0);
    if !caller.owns(work, assignee.agent.id)? {
        return Err(Error::new(
            Code::ForeignRefused,
            format!("{address} is another owner's, and cannot be assigned a task"),
        )
        .hint("Leave the task for anyone to claim, and write to it."));
    }
    (task.assignee_id, task.trusted) = (Some(assignee.agent.id), caller.as_sender(work)?.trusted);
    notices::assigned(work, caller, task, assignee)
}

/// Gives a task to a newly spawned agent, with a lease if the task is ready.
pub fn give(work: &Work, caller: &Caller, team: &Team, id: &str, agent: AgentId) -> Result<()> {
    let mut task = find(work, caller, id)?;
    leases::settle(work, &mut task)?;
    let id = task.id;
    if task.team_id != team.id {
        return Err(Error::new(Code::UnknownTask, format!("{id} is another team's")));
    }
    if !caller.owns(work, task.author_id)? {
        return Err(Error::new(
            Code::ForeignRefused,
            format!("{id} is another owner's, and cannot be given to a headless agent"),
        )
        .hint("Add a task of your own."));
    }
    let is_assigned_elsewhere = task.assignee_id.is_some_and(|it| it != caller.agent.id)
        && !caller.is_owner()
        && work.current_agent(task.author_id)?.id != caller.agent.id;
    if task.status != TaskStatus::Open || is_assigned_elsewhere {
        let state =
            if is_assigned_elsewhere { "assigned to another" } else { task.status.as_str() };
        return Err(Error::new(Code::AlreadyClaimed, format!("{id} is {state}"))
            .hint("Give it a task that is open."));
    }
    interruptions::forget_holder(work, &mut task, Some(agent))?;
    (task.assignee_id, task.trusted) = (Some(agent), caller.as_sender(work)?.trusted);
    if task.pending == 0 {
        task.begin_lease(agent, leases::DEFAULT_LEASE_S as i64 * 1000, work.now);
        notices::given(work, caller, &task, agent)?;
    } else {
        notices::assigned(work, caller, &task, work.agent(agent)?.into())?;
    }
    work.save_task(&task)
}

fn set_dependencies(tx: &Tx, caller: &Caller, task: &mut StoredTask, ids: &[String]) -> Result<()> {
    if ids.len() > limits::DEPENDENCIES {
        let cause = format!("a task can depend on at most {} others", limits::DEPENDENCIES);
        return Err(Error::new(Code::TooLarge, cause).hint("Add an intermediate task."));
    }
    let (mut needs, mut pending) = (Vec::new(), Vec::new());
    for id in ids.iter().filter(|id| !id.trim().is_empty()) {
        let needed = find(tx, caller, id)?;
        if needed.team_id != task.team_id {
            return Err(Error::new(Code::UnknownTask, format!("{} is another team's", needed.id)));
        }
        if !needs.contains(&needed.id) {
            needs.push(needed.id);
            pending.extend((needed.status != TaskStatus::Done).then_some(needed.id));
        }
    }
    check_no_cycle(tx, task.id, &pending)?;
    task.pending = pending.len() as i64;
    tx.set_dependencies(task.id, &needs)
}

/// Refuses dependencies that would form a cycle, by walking all the tasks that wait on `task`. A
/// new task has none.
fn check_no_cycle(tx: &Tx, task: TaskId, needs: &[TaskId]) -> Result<()> {
    let (mut seen, mut to_visit) = (HashSet::from([task]), vec![task]);
    while let Some(next) = to_visit.pop() {
        if needs.contains(&next) {
            let cause = format!("{task} would wait on itself, by depending on {next}");
            return Err(Error::new(Code::DependencyCycle, cause));
        }
        to_visit.extend(tx.dependents(next)?.iter().map(|it| it.id).filter(|id| seen.insert(*id)));
    }
    Ok(())
}

fn add_note(tx: &Tx, task: &mut StoredTask, author_id: AgentId, text: &str) -> Result<()> {
    if task.notes >= limits::TASK_NOTES {
        let cause = format!("a task can have at most {} notes", limits::TASK_NOTES);
        return Err(Error::new(Code::TooLarge, cause).hint("Leave the note out."));
    }
    task.notes += 1;
    let (task_id, number, text) = (task.id, task.notes, text.into());
    tx.insert_note(&Note { task_id, number, author_id, noted_at: tx.now, text })
}

/// Returns the task with this id, if it is in one of the caller's teams.
fn find(tx: &Tx, caller: &Caller, id: &str) -> Result<StoredTask> {
    match caller.find_task(tx, id)? {
        Some(task)
            if caller.is_in(tx, task.team_id)?
                && (caller.sees_foreign() || caller.owns(tx, task.author_id)?) =>
        {
            Ok(task)
        }
        _ => Err(Error::new(Code::UnknownTask, format!("your teams have no task `{id:.40}`"))),
    }
}

/// Returns the only owner whose tasks the caller may see, or `None` if it accepts foreign text.
fn only_by(caller: &Caller) -> Option<OwnerId> {
    (!caller.sees_foreign()).then_some(caller.agent.owner_id)
}

/// Reassigns the open tasks of `from` in a team to `to`, the new holder of its name. With `None`,
/// anyone may claim them.
pub fn reassign(tx: &Tx, team: &Team, from: AgentId, to: Option<AgentId>) -> Result<()> {
    let mut assigned =
        tx.open_tasks_assigned_to(from)?.into_iter().filter(|it| it.team_id == team.id);
    assigned.try_for_each(|task| tx.save_task(&StoredTask { assignee_id: to, ..task }))
}
