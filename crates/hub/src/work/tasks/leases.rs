//! Leases: who holds a task, and until when.
//!
//! A lease runs down only while its holder is not seen working. The hub reads that from the seat,
//! so no model has to renew a lease.

use crewline_protocol::ops::{Presence, Task, TaskClaim, TaskStatus, TaskUpdate};
use crewline_protocol::{AgentId, Code, Error, Result, TaskId, TeamId, limits};

use super::{add_note, commits, find, interruptions, landed, listing, notices, reports};
use crate::call::caller::Caller;
use crate::call::context::{Cx, Work};
use crate::call::idempotency::RetryKey;
use crate::store::clock::{Millis, timestamp};
use crate::store::{Seat, StoredTask, Tx};
use crate::teams::roster;
use crate::work::fields;

pub(super) const DEFAULT_LEASE_S: f64 = 600.0;
const BATCH_SIZE: i64 = 200;
const RENEW_HINT: &str =
    "Crewline cannot see you working, so call task_update before expires_at to keep it.";

pub async fn task_claim(cx: Cx, input: TaskClaim) -> Result<Task> {
    let key = RetryKey::of(&cx, &input)?;
    let (seconds, max) = (
        input.lease_s.filter(|it| *it != 0.0).unwrap_or(DEFAULT_LEASE_S),
        limits::MAX_WAIT.as_secs_f64(),
    );
    if seconds <= 0.0 || seconds > max {
        let cause = format!("`lease_s` must be more than 0, and at most {max}");
        return Err(Error::new(Code::InvalidInput, cause));
    }
    let lease_ms = (seconds * 1000.0).ceil() as Millis;
    cx.write(move |work, caller| {
        let (id, lease): (TaskId, i64) = key.once(work, caller.agent.id, || {
            let mut task = match &input.id {
                Some(id) => claimable(work, caller, id)?,
                None => next(work, caller)?,
            };
            interruptions::forget_holder(work, &mut task, Some(caller.agent.id))?;
            task.begin_lease(caller.agent.id, lease_ms, work.now);
            work.save_task(&task).map(|()| (task.id, task.lease))
        })?;
        // Use the stored lease number, so that a retry never gets the number of a later claim.
        let task = listing::whole(work, caller, &find(work, caller, &id.to_string())?, 0)?;
        let is_unseen = caller.seat.as_ref().is_none_or(|seat| !seat.reports_turns);
        let hint = task.hint.iter().map(String::as_str).chain(is_unseen.then_some(RENEW_HINT));
        let hint = Some(hint.collect::<Vec<_>>().join(" ")).filter(|hint| !hint.is_empty());
        Ok(Task { lease, expires_at: task.expires_at.or(Some(timestamp(work.now))), hint, ..task })
    })
    .await
}

fn next(work: &Work, caller: &Caller) -> Result<StoredTask> {
    let team = caller.team(work)?;
    settle_due(work, Some(team.id))?;
    if let Some(task) =
        work.next_task(team.id, caller.agent.id, crate::work::tasks::only_by(caller))?
    {
        return Ok(task);
    }
    commits::next_after_own(work, caller, team.id)?.ok_or_else(|| {
        Error::new(Code::NoReadyTask, format!("no task in {} is ready for you", team.name))
    })
}

fn claimable(work: &Work, caller: &Caller, id: &str) -> Result<StoredTask> {
    let mut task = find(work, caller, id)?;
    settle(work, &mut task)?;
    let (id, name) = (task.id, |agent| work.address_in(task.team_id, agent));
    let taken = |cause| Err(Error::new(Code::AlreadyClaimed, cause));
    // Refuse even the holder itself: its subagents call under its name, and only one of them may
    // win.
    if let Some(holder) = task.holder_id.filter(|_| task.is_held()) {
        return taken(format!("{id} is held by {}", name(holder)?));
    }
    if task.status != TaskStatus::Open {
        return taken(format!("{id} is {}", task.status));
    }
    if let Some(assignee) = task.assignee_id.filter(|it| *it != caller.agent.id)
        && roster::presence(&work.agent(assignee)?, work.seat_of(assignee)?.as_ref())
            != Presence::Gone
    {
        return taken(format!("{id} is assigned to {}", name(assignee)?));
    }
    if task.pending > 0 && !commits::waits_only_on(work, &task, caller.agent.id)? {
        let pending = work.dependencies(id)?.into_iter().filter(|it| it.1 != TaskStatus::Done);
        let pending: Vec<_> = pending.map(|(id, status)| format!("{id} ({status})")).collect();
        let cause = format!("{id} waits on {}", pending.join(", "));
        return Err(Error::new(Code::DependenciesPending, cause));
    }
    Ok(task)
}

pub async fn task_update(cx: Cx, input: TaskUpdate) -> Result<Task> {
    let key = RetryKey::of(&cx, &input)?;
    let status = input.status.as_deref().map(|it| fields::choice("status", it, TaskStatus::ALL));
    let status = status.transpose()?;
    fields::check_size("note", input.note.as_deref(), limits::TASK_NOTE_BYTES)?;
    cx.write(move |work, caller| {
        let mut task = find(work, caller, &input.id)?;
        let awaits_landing =
            status == Some(TaskStatus::Done) && landed::is_under_work(work, &task)?;
        let status = status.filter(|_| !awaits_landing);
        key.once(work, caller.agent.id, || {
            settle(work, &mut task)?;
            check_holder(work, caller, &task, input.lease)?;
            input.note.iter().try_for_each(|it| add_note(work, &mut task, caller.agent.id, it))?;
            if status == Some(TaskStatus::Open) && input.note.is_none() && caller.is_turn() {
                // Add a note, because the turn's report uses notes to find tasks that the agent
                // gave up.
                reports::add_automatic_note(work, &mut task, caller.agent.id, "I gave this up.")?;
            }
            let awaits_commit =
                status == Some(TaskStatus::Done) && commits::is_due(work, caller.agent.id)?;
            if status.is_some() {
                task.set_awaits_commit(awaits_commit);
            }
            let status = if awaits_commit { Some(TaskStatus::Claimed) } else { status };
            update(work, caller, &mut task, status)
        })?;
        let shown = listing::in_brief(work, caller, &task)?;
        let hint = awaits_landing
            .then_some(landed::HINT)
            .or(task.awaits_commit().then_some(commits::HINT));
        Ok(Task { hint: hint.map(str::to_owned).or(shown.hint), ..shown })
    })
    .await
}

fn check_holder(tx: &Tx, caller: &Caller, task: &StoredTask, lease: i64) -> Result<()> {
    let id = task.id;
    let cause = match task.holder_id.filter(|_| task.is_held()) {
        Some(holder) if holder != caller.agent.id => {
            format!("{id} is held by {}", tx.address_in(task.team_id, holder)?)
        }
        Some(_) if lease != task.lease => format!("lease {lease} is not the latest claim of {id}"),
        Some(_) => return Ok(()),
        None => format!("lease {lease} does not hold {id}, which is {}", task.status),
    };
    let next = match task.status {
        TaskStatus::Open => "Claim it again before you go on.",
        TaskStatus::Done | TaskStatus::Failed => "It has ended. Stop work on it.",
        _ => "Stop work on it.",
    };
    Err(Error::new(Code::StaleLease, cause).hint(next))
}

pub(super) fn update(
    work: &Work,
    caller: &Caller,
    task: &mut StoredTask,
    status: Option<TaskStatus>,
) -> Result<()> {
    let (was, status) = (task.status, status.unwrap_or(task.status));
    match status {
        TaskStatus::Claimed | TaskStatus::Blocked => {
            (task.status, task.expires_at) = (status, Some(work.now + task.lease_length()));
        }
        _ => task.end_lease(status, work.now),
    }
    task.updated_at = work.now;
    if let Some(holder) = task.holder_id.filter(|_| status == TaskStatus::Done) {
        task.branch = super::dependencies::current_branch(work, holder)?;
    }
    work.save_task(task)?;
    if status != was && status != TaskStatus::Claimed {
        notices::changed(work, caller, task)?;
    }
    if status == TaskStatus::Done {
        for mut dependent in work.dependents(task.id)? {
            dependent.pending -= 1;
            work.save_task(&dependent)?;
            if dependent.pending == 0 && dependent.status == TaskStatus::Open {
                notices::ready(work, caller, &dependent)?;
            }
        }
    }
    Ok(())
}

impl StoredTask {
    pub(super) fn is_held(&self) -> bool {
        self.expires_at.is_some()
    }

    pub(super) fn begin_lease(&mut self, holder: AgentId, lease_ms: Millis, now: Millis) {
        (self.status, self.holder_id) = (TaskStatus::Claimed, Some(holder));
        (self.lease, self.lease_ms) = (self.lease + 1, lease_ms);
        (self.expires_at, self.updated_at) = (Some(now + lease_ms), now);
    }

    /// Ends the lease. A reopened task also loses its assignee, who has shown that it will not
    /// finish.
    pub(super) fn end_lease(&mut self, status: TaskStatus, now: Millis) {
        if status == TaskStatus::Open && self.holder_id.take().is_some() {
            self.assignee_id = None;
        }
        (self.status, self.expires_at) = (status, None);
        self.set_awaits_commit(false);
        if status != TaskStatus::Open {
            self.position = i64::MAX - now;
        }
    }
}

/// Returns when a held task's lease would expire if its holder were idle from now on.
pub(super) fn expiry(tx: &Tx, task: &StoredTask) -> Result<Option<Millis>> {
    let Some(holder) = task.holder_id.filter(|_| task.is_held()) else { return Ok(None) };
    let is_renewed = tx.seat_of(holder)?.as_ref().is_some_and(Seat::is_working)
        || tx.runner(holder)?.is_some_and(|runner| runner.lent && runner.check_at.is_some())
        || landed::is_under_work(tx, task)?;
    Ok(if is_renewed { Some(tx.now + task.lease_length()) } else { task.expires_at })
}

/// Renews or reopens a task whose lease has reached its expiry time.
pub(super) fn settle(work: &Work, task: &mut StoredTask) -> Result<()> {
    if task.expires_at.is_none_or(|at| at > work.now) {
        return Ok(());
    }
    task.expires_at = expiry(work, task)?;
    if task.expires_at > Some(work.now) { work.save_task(task) } else { lapse(work, task) }
}

/// Settles one batch of expired leases, in one team or in all teams.
pub fn settle_due(work: &Work, team: Option<TeamId>) -> Result<()> {
    work.due_tasks(team, BATCH_SIZE)?.iter_mut().try_for_each(|task| settle(work, task))
}

fn lapse(work: &Work, task: &mut StoredTask) -> Result<()> {
    notices::lapsed(work, task)?;
    interruptions::cancel_errand(work, task)?;
    reopen(work, task, "let its lease lapse")
}

fn reopen(work: &Work, task: &mut StoredTask, why: &str) -> Result<()> {
    notices::reopened(work, task, why)?;
    task.end_lease(TaskStatus::Open, work.now);
    work.save_task(task)
}

/// Renews or expires the leases of a seat's agent. Call this before the seat's state changes.
pub fn before_state_change(work: &Work, seat: &Seat) -> Result<()> {
    for mut task in work.tasks_held_by(seat.agent_id)? {
        if seat.is_working() {
            work.save_task(&StoredTask {
                expires_at: Some(work.now + task.lease_length()),
                ..task
            })?;
        } else if task.expires_at <= Some(work.now) && !landed::is_under_work(work, &task)? {
            lapse(work, &mut task)?;
        }
    }
    Ok(())
}

/// Restarts all of an agent's leases from now.
pub fn renew(work: &Work, agent: AgentId) -> Result<()> {
    work.tasks_held_by(agent)?.into_iter().try_for_each(|task| {
        work.save_task(&StoredTask { expires_at: Some(work.now + task.lease_length()), ..task })
    })
}

/// Reopens the tasks that an agent holds, in one team or in all teams.
pub fn release(work: &Work, agent: AgentId, team: Option<TeamId>) -> Result<()> {
    let mut held = work.tasks_held_by(agent)?;
    held.retain(|task| team.is_none_or(|team| task.team_id == team));
    held.iter_mut().try_for_each(|task| reopen(work, task, "has gone"))
}

/// Handles the tasks of an agent whose seat has ended.
pub fn abandon(work: &Work, agent: AgentId) -> Result<()> {
    match work.runner(agent)? {
        // Only a person's window has closed, and the runner takes the agent back.
        Some(runner) if runner.check_at.is_some() && runner.halt.is_none() => {
            return renew(work, agent);
        }
        Some(runner) => interruptions::set_aside(work, &runner)?,
        None => release(work, agent, None)?,
    }
    let mut ready = work.open_tasks_assigned_to(agent)?.into_iter().filter(|it| it.pending == 0);
    ready.try_for_each(|task| notices::assignee_gone(work, &task, agent))
}

/// Moves the leases of `from` to `to`, when a conversation continues as a different agent.
pub fn transfer(tx: &Tx, from: AgentId, to: AgentId) -> Result<()> {
    let mut held = tx.tasks_held_by(from)?.into_iter();
    held.try_for_each(|task| tx.save_task(&StoredTask { holder_id: Some(to), ..task }))
}
