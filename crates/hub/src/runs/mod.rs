//! Runs: a runner's hold on a headless agent's seat.
//!
//! A runner can be anywhere that reaches the hub, so no station keeps its seat. The run lasts while
//! the runner keeps calling, and what the seat shows follows from the runner's row.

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

use crate::access::{audit, foreign, tokens};
use crate::call::caller::{Caller, wrong_token};
use crate::call::context::{Cx, Work};
use crate::mail::progress;
use crate::seats;
use crate::seats::wakes::MAX_WAKES;
use crate::store::clock::{MINUTE, Millis, SECOND};
use crate::store::{Delivery, Runner, RunnerKind, Seat, Stage, Team, Tx};
use crate::teams::{IfNew, names};
use crate::work::tasks::{interruptions, leases};

/// How long a runner may be silent before it is doubted,
const TIMEOUT: Millis = MINUTE;
/// and how long it then has to answer. A machine that has slept is late, and not dead.
const GRACE: Millis = 15 * SECOND;
const KEY_PREFIX: &str = "run:";

impl Seat {
    pub fn is_a_run(&self) -> bool {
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
        .is_some_and(|it| !Who::Token(it.token.clone()).is_a_turn() || it.token.len() < token.len())
    {
        return Err(Error::new(Code::InvalidInput, "`running.token` is not a turn's"));
    }
    cx.write(move |work, caller| {
        let who = &caller.request.acting.who;
        if !matches!(who, Who::Owner | Who::Token(_)) || caller.is_model() || who.is_a_runner() {
            return Err(Error::new(Code::Forbidden, "an agent that has a seat cannot be a runner")
                .hint("Start an agent with `spawn`, or wait for mail with `inbox --wait`."));
        }
        // Revoking a device ends the runs that are its, so a paired one cannot name another.
        let input =
            OpenRun { device: caller.request.paired_device().unwrap_or(input.device), ..input };
        let mut runner = match input.agent_id {
            Some(agent) => earlier(work, caller, agent, &input)?,
            None => started(work, caller, &input)?,
        };
        let (agent, team) = (runner.agent_id, runner.team_id);
        end_tokens(work, agent)?;
        work.insert_passing_token(&token, RUN_TOKEN, (agent, team), None, caller.request.token())?;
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
            endings::take_up_again(work, &runner, &turn.messages)?;
            work.insert_passing_token(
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

/// Only a runner that says it confines them gets turns on foreign mail.
fn opt_in(tx: &Work, caller: &mut Caller, runner: &mut Runner, input: &OpenRun) -> Result<()> {
    runner.confines = input.include_cross_owner == Some(true);
    // Going on with a run lifts nothing, and so does not undo what the owner has said since.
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

fn earlier(tx: &Tx, caller: &Caller, agent: AgentId, input: &OpenRun) -> Result<Runner> {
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

/// For a runner that a person or a script has just started.
fn started(work: &Work, caller: &Caller, input: &OpenRun) -> Result<Runner> {
    let (team, agent) = agent_to_run(work, caller, input)?;
    let old = work.runner(agent)?;
    if old.as_ref().is_some_and(|old| old.kind == RunnerKind::Spawned) {
        // Its worktree and its spawner would be lost.
        let name = work.name_in(team.id, agent)?;
        return Err(names::taken(&team, &name).hint(format!(
            "It was spawned: `crewline resume {name}` starts it, and `crewline rm {name}` \
             frees the name."
        )));
    }
    let is_own = old.as_ref().is_some_and(|old| old.holder.as_ref() == Some(&input.holder));
    let is_running = |old: &Runner| old.check_at.is_some() && old.halt != Some(Halt::Stopped);
    let seat = work.seat_of(agent)?.filter(|seat| !seat.is_a_run());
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
        work.save_turn_output(agent, "")?;
    }
    // Whoever starts it means to lift a stop. A pause needs saying, or a restart would loop.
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
            return Err(Error::new(Code::Forbidden, format!("the token is that of {own}"))
                .hint("Leave the name out, or unset CREWLINE_TOKEN."));
        }
        return Ok((team, caller.agent.id));
    }
    let name = name.ok_or_else(|| {
        Error::new(Code::Usage, "the agent needs a name")
            .hint("Give --name, or set CREWLINE_TOKEN.")
    })?;
    let team = caller.wanted_team(work, IfNew::Make)?;
    names::refuse_anothers(work, caller.agent.owner_id, &team, &name)?;
    let holder = work.member_named(team.id, &name)?.map(|member| member.agent_id);
    let known = holder.map(|agent| work.runner(agent)).transpose()?.flatten();
    let agent = match known.filter(|runner| runner.kind != RunnerKind::StandIn) {
        Some(runner) => runner.agent_id,
        None => names::choose(work, caller.agent.owner_id, &team, &name, None)?,
    };
    Ok((team, agent))
}

/// The runner that is calling.
fn of(tx: &Tx, caller: &Caller) -> Result<Runner> {
    if !caller.request.acting.who.is_a_runner() {
        let cause = format!("`{}` takes the token that open_run gives", caller.request.op);
        return Err(Error::new(Code::Forbidden, cause).hint("Call open_run first."));
    }
    tx.runner(caller.agent.id)?.ok_or_else(wrong_token)
}

/// Records that the calling runner lives, unless that was done lately.
async fn check_in(cx: &Cx) -> Result<()> {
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

/// Doubts the runners that have gone quiet, which ends their waits, and closes those that stay so.
pub fn attend_to_quiet(work: &Work, limit: i64) -> Result<()> {
    for runner in work.quiet_runners(limit)? {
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

/// Forgets how an agent is run. Its runner's next call is refused.
pub fn remove(work: &Work, agent: AgentId) -> Result<()> {
    work.delete_runner(agent)?;
    leave(work, agent)
}

fn leave(work: &Work, agent: AgentId) -> Result<()> {
    end_tokens(work, agent)?;
    if seat_of(work, agent)?.is_some() { seats::vacate(work, agent) } else { Ok(()) }
}

pub fn end_tokens(tx: &Tx, agent: AgentId) -> Result<()> {
    [RUN_TOKEN, TURN_TOKEN].iter().try_for_each(|kind| tx.delete_passing_tokens(agent, kind))
}

/// For a turn that is over though no ending has come. One may yet, and is then still applied.
fn abandon_turn(work: &Work, runner: &mut Runner) -> Result<()> {
    if !std::mem::take(&mut runner.in_turn) {
        return Ok(());
    }
    work.delete_passing_tokens(runner.agent_id, TURN_TOKEN)?;
    give_mail_back(work, runner, 0)
}

/// Makes the mail of a turn that did not succeed unread again. `wakes` can keep it from the next.
fn give_mail_back(work: &Work, runner: &Runner, wakes: i64) -> Result<()> {
    let taken = [Stage::Woken, Stage::Read, Stage::Acked];
    // A watcher's consumer has the questions that are acknowledged, and may yet answer them.
    let taken = if runner.mode == Mode::Watch { &taken[..1] } else { &taken };
    for mut delivery in mail::of_turn(work, runner, taken)? {
        progress::redeliver(work, &mut delivery)?;
        work.update_delivery(&mut delivery, |it| it.wakes = wakes)?;
    }
    Ok(())
}

pub fn seat_of(tx: &Tx, agent: AgentId) -> Result<Option<Seat>> {
    Ok(tx.seat_of(agent)?.filter(Seat::is_a_run))
}

fn lacks_its_seat(tx: &Tx, runner: &Runner) -> Result<bool> {
    let agent = runner.agent_id;
    Ok(!runner.lent && tx.seat_of(agent)?.is_none() && tx.pane_of(agent)?.is_none())
}

/// Seats a runner that was only standing aside. Until its own next call it would pass for gone.
pub fn take_seat_back(work: &Work, agent: AgentId) -> Result<()> {
    match work.runner(agent)?.filter(|it| it.check_at.is_some() && it.halt.is_none()) {
        Some(runner) if lacks_its_seat(work, &runner)? => {
            take_seat(work, &runner)?;
            save(work, &runner)
        }
        _ => Ok(()),
    }
}

fn take_seat(work: &Work, runner: &Runner) -> Result<()> {
    if seat_of(work, runner.agent_id)?.is_none() && !lacks_its_seat(work, runner)? {
        return Ok(());
    }
    let mut seat = new_seat(work, runner)?;
    work.ensure_device(seat.device_id, work.agent(runner.agent_id)?.owner_id)?;
    work.set_home_team(runner.agent_id, runner.team_id)?;
    seats::occupy(work, &mut seat, runner.agent_id)
}

fn new_seat(work: &Work, runner: &Runner) -> Result<Seat> {
    let agent = runner.agent_id;
    // No station has the owner's number for its device, so none looks for this seat's process.
    let device = DeviceId(work.agent(agent)?.owner_id.0);
    let key = format!("{KEY_PREFIX}{agent}");
    Ok(Seat {
        agent_id: agent,
        branch: runner.branch.clone(),
        reports_turns: runner.mode != Mode::Watch,
        ..Seat::vacant(work.now, device, key, runner.client, runner.cwd.clone())
    })
}

/// Saves a runner, and makes its seat show how it stands.
fn save(work: &Work, runner: &Runner) -> Result<()> {
    work.save_runner(runner)?;
    let Some(mut seat) = seat_of(work, runner.agent_id)? else { return Ok(()) };
    let state = match runner.halt {
        _ if runner.in_turn && runner.mode != Mode::Watch => Presence::Busy,
        Some(Halt::Stopped) => Presence::Gone,
        Some(Halt::Paused) => Presence::Waiting,
        None if runner.blocked => Presence::Waiting,
        None => Presence::Idle,
    };
    if state != seat.state {
        leases::leave_state(work, &seat)?;
        (seat.state, seat.state_at, seat.alerted) = (state, work.now, false);
    }
    (seat.obstacle, seat.branch) = (stopping::describe(work, runner)?, runner.branch.clone());
    work.save_seat(&seat)
}

/// What `list` says is wrong with a headless agent.
pub fn problem(tx: &Tx, runner: &Runner) -> Result<Option<String>> {
    let failure = runner.problem.as_ref().map(|cause| match runner.blocked {
        true => format!("its last turn was denied a permission: {cause}"),
        false if runner.failures == 0 => format!("its last turn failed: {cause}"),
        false => format!("its last turn failed, and is tried again: {cause}"),
    });
    let uncommitted = reports::uncommitted(runner).map(|why| format!("its work is {why}"));
    Ok(stopping::describe(tx, runner)?.or(failure).or(uncommitted))
}

/// Why unread mail starts no turn of a headless agent.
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
