//! Runs: a runner's hold on a headless agent's seat.
//!
//! A runner can be on any machine that reaches the hub, so no station manages its seat. The run
//! lasts while the runner keeps calling, and the seat's state is derived from the runner's row.

mod blocked;
pub mod budgets;
pub mod endings;
pub mod mail;
mod notices;
mod reports;
pub mod spawning;
pub mod stopping;
pub mod turns;
pub mod usage;

use crewline_protocol::ops::{
    CloseRun, Done, Halt, Mode, OpenRun, Presence, RUN_TOKEN, Run, TURN_TOKEN,
};
use crewline_protocol::{
    AgentId, Code, DeviceId, Error, Name, Origin, Result, Who, limits, short_text,
};

use crate::access::{foreign, tokens};
use crate::approvals;
use crate::call::audit;
use crate::call::caller::{Caller, wrong_token};
use crate::call::context::{Cx, Work};
use crate::mail::progress;
use crate::seats;
use crate::seats::wakes::MAX_WAKES;
use crate::store::clock::{MINUTE, Millis, SECOND};
use crate::store::{Delivery, Runner, RunnerKind, Seat, Stage, Team, Tx};
use crate::teams::{IfMissing, names};
use crate::work::tasks::{interruptions, leases};

/// How long a runner may be silent before it is marked as doubted.
const TIMEOUT: Millis = MINUTE;
/// How long a doubted runner has to call again. Its machine may only have been asleep.
const GRACE: Millis = 15 * SECOND;
const KEY_PREFIX: &str = "run:";

impl Seat {
    pub fn is_run(&self) -> bool {
        self.key.starts_with(KEY_PREFIX)
    }
}

pub async fn open_run(cx: Cx, input: OpenRun) -> Result<Run> {
    let token = tokens::new_secret(RUN_TOKEN)?;
    short_text("holder", &input.holder, limits::NOTE_CHARS)?;
    Origin { cwd: input.cwd.clone(), branch: None, commit: None }.check()?;
    if input
        .running
        .as_ref()
        .is_some_and(|it| !Who::Token(it.token.clone()).is_turn() || it.token.len() < token.len())
    {
        return Err(Error::new(Code::InvalidInput, "`running.token` is not a turn's token"));
    }
    cx.write(move |work, caller| {
        let who = &caller.request.acting.who;
        if !matches!(who, Who::Owner | Who::Token(_)) || caller.is_model() || who.is_runner() {
            return Err(Error::new(Code::Forbidden, "an agent that has a seat cannot be a runner")
                .hint("Start an agent with `spawn`, or wait for mail with `inbox --wait`."));
        }
        // Revoking a device ends its runs, so a paired device may not name a different device.
        let input =
            OpenRun { device: caller.request.paired_device().unwrap_or(input.device), ..input };
        let mut runner = match input.agent_id {
            Some(agent) => existing_runner(work, caller, agent, &input)?,
            None => new_runner(work, caller, &input)?,
        };
        let (agent, team) = (runner.agent_id, runner.team_id);
        end_tokens(work, agent)?;
        work.insert_temporary_token(
            &token,
            RUN_TOKEN,
            (agent, team),
            None,
            caller.request.token(),
        )?;
        abandon_turn(work, &mut runner)?;
        opt_in(work, caller, &mut runner, &input)?;
        runner.holder = Some(input.holder);
        (runner.check_at, runner.doubted) = (Some(work.now + TIMEOUT), false);
        runner.diffstat =
            (input.commits == Some(true)).then(|| runner.diffstat.take().unwrap_or_default());
        take_seat(work, &runner)?;
        if runner.halt.is_none() {
            interruptions::take_back(work, &runner)?;
        }
        if let Some(turn) =
            input.running.filter(|it| runner.turn_id == Some(it.id) && runner.halt.is_none())
        {
            endings::reclaim_mail(work, &runner, &turn.messages)?;
            work.insert_temporary_token(
                &turn.token,
                TURN_TOKEN,
                (agent, team),
                runner.foreign_id,
                Some(&token),
            )?;
            runner.in_turn = true;
        }
        stopping::save(work, &runner)?;
        let (name, team) = (work.name_in(team, agent)?, work.team(team)?.name);
        Ok(Run { agent_id: agent, name, team, cwd: runner.cwd, token })
    })
    .await
}

/// Applies `include_cross_owner`. Only a runner that says it confines turns gets foreign mail.
fn opt_in(tx: &Work, caller: &mut Caller, runner: &mut Runner, input: &OpenRun) -> Result<()> {
    runner.confines = input.include_cross_owner == Some(true);
    // Reopening a run leaves the opt-in alone, so that it does not undo a later change by the
    // owner.
    let Some(include) = input.include_cross_owner.filter(|_| input.agent_id.is_none()) else {
        return Ok(());
    };
    if include == tx.agent(runner.agent_id)?.takes_foreign {
        return Ok(());
    }
    if !caller.is_owner() {
        return Err(Error::new(
            Code::Forbidden,
            "only its owner may opt an agent in to foreign mail",
        ));
    }
    let (name, team) =
        (tx.name_in(runner.team_id, runner.agent_id)?, tx.team(runner.team_id)?.name);
    caller.subject = format!(
        "{name} in {team}, {} other owners' mail",
        if include { "with" } else { "without" }
    );
    audit::record_call(tx, caller)?;
    tx.set_takes_foreign(runner.agent_id, include)?;
    foreign::end_unwanted_questions(tx, runner.agent_id)
}

fn existing_runner(tx: &Tx, caller: &Caller, agent: AgentId, input: &OpenRun) -> Result<Runner> {
    let is_allowed = caller.is_owner() || caller.agent.id == agent;
    let removed = || Error::new(Code::UnknownRecipient, "the agent has been removed from its team");
    let runner = tx.runner(agent)?.filter(|_| is_allowed).ok_or_else(removed)?;
    if !caller.owns(tx, agent)? || caller.only_team.is_some_and(|team| team != runner.team_id) {
        return Err(removed());
    }
    if runner.holder.as_ref().is_some_and(|holder| *holder != input.holder) {
        return Err(names::taken(&tx.team(runner.team_id)?, &tx.name_in(runner.team_id, agent)?));
    }
    Ok(runner)
}

/// Builds the row for a runner that a person or a script has just started.
fn new_runner(work: &Work, caller: &Caller, input: &OpenRun) -> Result<Runner> {
    let (team, agent) = agent_to_run(work, caller, input)?;
    let old = work.runner(agent)?;
    if old.as_ref().is_some_and(|old| old.kind == RunnerKind::Spawned) {
        // Replacing a spawned agent's runner would lose its worktree and its spawner.
        let name = work.name_in(team.id, agent)?;
        return Err(names::taken(&team, &name).hint(format!(
            "It was spawned: `crewline resume {name}` starts it, and `crewline rm {name}` \
             frees the name."
        )));
    }
    let is_own = old.as_ref().is_some_and(|old| old.holder.as_ref() == Some(&input.holder));
    let is_running = |old: &Runner| old.check_at.is_some() && old.halt != Some(Halt::Stopped);
    let seat = work.seat_of(agent)?.filter(|seat| !seat.is_run());
    let is_elsewhere = seat.is_some() || work.pane_of(agent)?.is_some();
    if !is_own && old.as_ref().is_some_and(is_running)
        || is_elsewhere && !old.as_ref().is_some_and(|old| old.lent)
    {
        return Err(names::taken(&team, &work.name_in(team.id, agent)?)
            .hint("End its window or its other runner, or choose another name."));
    }
    work.ensure_device(input.device, caller.agent.owner_id)?;
    let (kind, how) = (RunnerKind::Supervised, (input.client, input.mode));
    let mut runner = Runner::new((agent, team.id), kind, input.device, how, input.cwd.clone());
    let Some(mut old) = old else { return Ok(runner) };
    abandon_turn(work, &mut old)?;
    runner.lent = old.lent;
    let is_alike = (old.client, old.mode) == how && old.device_id == input.device;
    let keeps_folder = input.cwd_is_default == Some(true) && old.conversation.is_some();
    if is_alike && (keeps_folder || old.cwd == input.cwd) {
        (runner.cwd, runner.conversation) = (old.cwd, old.conversation);
        (runner.turn_id, runner.question_id, runner.foreign_id) =
            (old.turn_id, old.question_id, old.foreign_id);
    } else {
        work.delete_foreign_conversations(agent)?;
        work.delete_approvals(agent)?;
        work.save_turn_output(agent, "")?;
    }
    // Starting a runner lifts a stop. Lifting a pause needs `retry_failed`, or automatic restarts
    // would loop.
    if is_alike && old.halt == Some(Halt::Paused) && input.retry_failed != Some(true) {
        (runner.halt, runner.problem, runner.failures) = (old.halt, old.problem, old.failures);
    }
    Ok(runner)
}

fn agent_to_run(work: &Work, caller: &Caller, input: &OpenRun) -> Result<(Team, AgentId)> {
    let name = input.name.as_deref().map(Name::for_agent).transpose()?;
    if !caller.is_owner() {
        let team = caller.team(work)?;
        let own = work.name_in(team.id, caller.agent.id)?;
        if name.is_some_and(|name| name.key() != own.key()) {
            return Err(Error::new(Code::Forbidden, format!("the token belongs to {own}"))
                .hint("Leave the name out, or unset CREWLINE_TOKEN."));
        }
        return Ok((team, caller.agent.id));
    }
    let name = name.ok_or_else(|| {
        Error::new(Code::Usage, "the agent needs a name")
            .hint("Give --name, or set CREWLINE_TOKEN.")
    })?;
    let team = caller.wanted_team(work, IfMissing::Create)?;
    names::check_name_allowed(work, caller.agent.owner_id, &team, &name)?;
    let holder = work.member_named(team.id, &name)?.map(|member| member.agent_id);
    let known = holder.map(|agent| work.runner(agent)).transpose()?.flatten();
    let agent = match known.filter(|runner| runner.kind != RunnerKind::StandIn) {
        Some(runner) => runner.agent_id,
        None => names::choose(work, caller.agent.owner_id, &team, &name, None)?,
    };
    Ok((team, agent))
}

/// Returns the calling runner.
pub fn of(tx: &Tx, caller: &Caller) -> Result<Runner> {
    if !caller.request.acting.who.is_runner() {
        let cause = format!("`{}` takes the token that open_run gives", caller.request.op);
        return Err(Error::new(Code::Forbidden, cause).hint("Call open_run first."));
    }
    tx.runner(caller.agent.id)?.ok_or_else(wrong_token)
}

/// Records that the calling runner is alive, unless that was recorded recently.
pub async fn check_in(cx: &Cx) -> Result<()> {
    let is_due = |work: &Work, runner: &Runner| runner.check_at < Some(work.now + TIMEOUT / 2);
    if cx.read(move |work, caller| Ok(is_due(work, &of(work, caller)?))).await? {
        let renewal = cx.write(|work, caller| {
            let check_at = Some(work.now + TIMEOUT);
            work.save_runner(&Runner { check_at, doubted: false, ..of(work, caller)? })
        });
        renewal.await?;
    }
    Ok(())
}

/// Marks silent runners as doubted, which ends their waits, and closes those that stay silent.
pub fn check_silent(work: &Work, limit: i64) -> Result<()> {
    for runner in work.overdue_runners(limit)? {
        if runner.doubted {
            close(work, runner)?;
        } else {
            work.save_runner(&Runner {
                doubted: true,
                check_at: Some(work.now + GRACE),
                ..runner
            })?;
        }
    }
    Ok(())
}

pub async fn close_run(cx: Cx, _: CloseRun) -> Result<Done> {
    cx.write(|work, caller| close(work, of(work, caller)?).map(|()| Done { ok: true })).await
}

pub fn close(work: &Work, mut runner: Runner) -> Result<()> {
    if runner.halt.is_none() {
        notices::tell_spawner(work, &runner, "has died: its runner is gone", true)?;
    }
    abandon_turn(work, &mut runner)?;
    (runner.check_at, runner.doubted) = (None, false);
    work.save_runner(&runner)?;
    leave(work, runner.agent_id)
}

/// Deletes an agent's runner. The runner's next call is refused.
pub fn remove(work: &Work, agent: AgentId) -> Result<()> {
    work.delete_runner(agent)?;
    leave(work, agent)
}

fn leave(work: &Work, agent: AgentId) -> Result<()> {
    end_tokens(work, agent)?;
    if seat_of(work, agent)?.is_some() { seats::vacate(work, agent) } else { Ok(()) }
}

pub fn end_tokens(tx: &Tx, agent: AgentId) -> Result<()> {
    [RUN_TOKEN, TURN_TOKEN].iter().try_for_each(|kind| tx.delete_temporary_tokens(agent, kind))
}

/// Closes a turn whose ending has not been reported. An ending that arrives later is still applied.
fn abandon_turn(work: &Work, runner: &mut Runner) -> Result<()> {
    if !std::mem::take(&mut runner.in_turn) {
        return Ok(());
    }
    work.delete_temporary_tokens(runner.agent_id, TURN_TOKEN)?;
    requeue_mail(work, runner, 0)?;
    approvals::late::between_turns(work, runner)
}

/// Makes an unsuccessful turn's mail unread again, and sets its wake count. A count of `MAX_WAKES`
/// keeps the mail from starting another turn.
fn requeue_mail(work: &Work, runner: &Runner, wakes: i64) -> Result<()> {
    let taken = [Stage::Woken, Stage::Read, Stage::Acked];
    // A watcher's consumer already has the acknowledged questions, and may still answer them.
    let taken = if runner.mode == Mode::Watch { &taken[..1] } else { &taken };
    for mut delivery in mail::of_turn(work, runner, taken)? {
        progress::redeliver(work, &mut delivery)?;
        work.update_delivery(&mut delivery, |it| it.wakes = wakes)?;
    }
    Ok(())
}

pub fn seat_of(tx: &Tx, agent: AgentId) -> Result<Option<Seat>> {
    Ok(tx.seat_of(agent)?.filter(Seat::is_run))
}

fn needs_seat(tx: &Tx, runner: &Runner) -> Result<bool> {
    let agent = runner.agent_id;
    Ok(!runner.lent && tx.seat_of(agent)?.is_none() && tx.pane_of(agent)?.is_none())
}

/// Gives a live runner its seat back. Otherwise the agent would look gone until the runner's next
/// call.
pub fn take_seat_back(work: &Work, agent: AgentId) -> Result<()> {
    match work.runner(agent)?.filter(|it| it.check_at.is_some() && it.halt.is_none()) {
        Some(runner) if needs_seat(work, &runner)? => {
            take_seat(work, &runner)?;
            save(work, &runner)
        }
        _ => Ok(()),
    }
}

fn take_seat(work: &Work, runner: &Runner) -> Result<()> {
    if seat_of(work, runner.agent_id)?.is_none() && !needs_seat(work, runner)? {
        return Ok(());
    }
    let mut seat = new_seat(work, runner)?;
    work.ensure_device(seat.device_id, work.agent(runner.agent_id)?.owner_id)?;
    work.set_home_team(runner.agent_id, runner.team_id)?;
    seats::occupy(work, &mut seat, runner.agent_id)
}

fn new_seat(work: &Work, runner: &Runner) -> Result<Seat> {
    let agent = runner.agent_id;
    // Use the owner's id as the device id. No station has that id, so none looks for this seat's
    // process.
    let device = DeviceId(work.agent(agent)?.owner_id.0);
    let key = format!("{KEY_PREFIX}{agent}");
    Ok(Seat {
        agent_id: agent,
        branch: runner.branch.clone(),
        reports_turns: runner.mode != Mode::Watch,
        ..Seat::vacant(work.now, device, key, runner.client, runner.cwd.clone())
    })
}

/// Saves a runner, and updates its seat to match.
fn save(work: &Work, runner: &Runner) -> Result<()> {
    work.save_runner(runner)?;
    let Some(mut seat) = seat_of(work, runner.agent_id)? else { return Ok(()) };
    let state = match runner.halt {
        _ if runner.in_turn && runner.mode != Mode::Watch => Presence::Busy,
        Some(Halt::Stopped) => Presence::Gone,
        Some(Halt::Paused | Halt::HandingOff) => Presence::Waiting,
        None if runner.blocked => Presence::Waiting,
        None => Presence::Idle,
    };
    if state != seat.state {
        leases::before_state_change(work, &seat)?;
        (seat.state, seat.state_at, seat.alerted) = (state, work.now, false);
    }
    (seat.obstacle, seat.branch) = (stopping::describe(work, runner)?, runner.branch.clone());
    work.save_seat(&seat)
}

/// Describes a headless agent's problem, for `crewline list`.
pub fn problem(tx: &Tx, runner: &Runner) -> Result<Option<String>> {
    if approvals::is_waiting(tx, runner)? {
        return Ok(Some("its turn waits for an approval, which `crewline approve` shows".into()));
    }
    if runner.halt == Some(Halt::HandingOff) {
        return Ok(Some(
            "its work is being handed off. If that was cut short, `crewline resume` lets it go on"
                .into(),
        ));
    }
    let failure = runner.problem.as_ref().map(|cause| match runner.blocked {
        true => format!("its last turn was denied a permission: {cause}"),
        false if runner.failures == 0 => format!("its last turn failed: {cause}"),
        false => format!("its last turn failed, and is tried again: {cause}"),
    });
    let uncommitted = reports::uncommitted(runner).map(|why| format!("its work is {why}"));
    Ok(stopping::describe(tx, runner)?.or(failure).or(uncommitted))
}

/// Explains why unread mail does not start a turn of a headless agent.
pub fn why_unread(tx: &Tx, delivery: &Delivery) -> Result<Option<String>> {
    let Some(runner) = tx.runner(delivery.agent_id)? else { return Ok(None) };
    if runner.halt.is_none() && delivery.wakes >= MAX_WAKES {
        let name = tx.name_in(runner.team_id, runner.agent_id)?;
        let what = if runner.blocked { "was denied a permission" } else { "did not succeed" };
        let cause = runner.problem.map(|it| format!(" ({it})")).unwrap_or_default();
        return Ok(Some(format!("its turn {what}{cause}; `crewline resume {name}` tries again")));
    }
    let is_in_trouble = runner.halt.is_some() || runner.failures > 0;
    Ok(if is_in_trouble { problem(tx, &runner)? } else { budgets::why_spent(tx, &runner)? })
}
