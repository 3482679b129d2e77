//! Stopping and resuming a headless agent, and lending its conversation to a person.

use std::time::Duration;

use crewline_protocol::ops::{GetRunner, Halt, LendConversation, RunnerView, StopAgent, Stopped};
use crewline_protocol::{AgentId, Code, Error, MessageId, Result};

use super::endings::MAX_FAILURES;
use super::notices;
use crate::call::caller::Caller;
use crate::call::context::{Cx, Look, Work};
use crate::mail::post::{Draft, Sender, post};
use crate::mail::progress;
use crate::seats::{self, blockers};
use crate::store::{Ending, Runner, RunnerKind, Seat, Stage, Tx};
use crate::teams::names;
use crate::work::tasks::{dependencies, interruptions, leases};

/// How long `stop_agent` waits for the turn to end. This is longer than a runner's delay between
/// SIGTERM and SIGKILL.
const STOP_TIMEOUT: Duration = Duration::from_secs(12);

pub async fn stop_agent(cx: Cx, input: StopAgent) -> Result<Stopped> {
    let stopping = cx.write(move |work, caller| {
        let mut runner = named(work, caller, &input.name)?;
        let name = work.name_in(runner.team_id, runner.agent_id)?;
        let spawner = runner.spawner_id.map(|agent| work.current_agent(agent)).transpose()?;
        let is_spawner = spawner.is_some_and(|spawner| spawner.id == caller.agent.id);
        if !is_spawner && !caller.is_owner() {
            let cause = format!("only the owner and whoever spawned {name} may stop it");
            return Err(Error::new(Code::Forbidden, cause));
        }
        if runner.halt.replace(Halt::Stopped) != Some(Halt::Stopped) && !is_spawner {
            notices::tell_spawner(
                work,
                &runner,
                "has been stopped by its owner",
                input.wake != Some(false),
            )?;
        }
        // Only the station that spawned the agent can close its pane.
        let has_pane = runner.kind == RunnerKind::Pane && work.pane_of(runner.agent_id)?.is_some();
        save(work, &runner).map(|()| (name, runner.agent_id, has_pane))
    });
    let (name, agent_id, has_pane) = stopping.await?;
    let still_running = has_pane || !turn_ends(&cx, agent_id, STOP_TIMEOUT).await?;
    Ok(Stopped { name, agent_id, still_running })
}

pub async fn turn_ends(cx: &Cx, agent: AgentId, within: Duration) -> Result<bool> {
    cx.wait(within, move |work, _| {
        let is_over = work.runner(agent)?.is_none_or(|runner| !runner.in_turn);
        Ok(Look::ready_if(is_over, is_over, agent))
    })
    .await
}

/// Saves a runner. If it is halted and its turn is over, ends its open questions and sets its tasks
/// aside.
pub fn save(work: &Work, runner: &Runner) -> Result<()> {
    crate::runs::save(work, runner)?;
    let is_seated = crate::runs::seat_of(work, runner.agent_id)?.is_some();
    if let Some(why) = describe(work, runner)?.filter(|_| is_seated && !runner.in_turn) {
        progress::end_questions(
            work,
            runner.agent_id,
            |_| true,
            Ending::Gone,
            &format!("is {why}"),
        )?;
        interruptions::set_aside(work, runner)?;
    }
    Ok(())
}

pub(super) fn describe(tx: &Tx, runner: &Runner) -> Result<Option<String>> {
    let Some(halt) = runner.halt else { return Ok(None) };
    // Include the team, since the reader may be in another folder or on another machine.
    let (team, name) =
        (tx.team(runner.team_id)?.name, tx.name_in(runner.team_id, runner.agent_id)?);
    let resume = format!("`crewline resume {team}/{name}`");
    Ok(Some(match halt {
        // Its questions and tasks are about to move, so nobody is told that they are stuck.
        Halt::HandingOff => return Ok(None),
        Halt::Stopped => format!("stopped, until {resume}"),
        Halt::Paused => {
            let cause = runner.problem.as_deref().unwrap_or_default();
            format!("paused after {MAX_FAILURES} failed turns ({cause}), until {resume}")
        }
    }))
}

/// Lifts a pause. A stop or a lent conversation was a deliberate choice, so those are lifted only
/// when the agent is resumed by name.
pub fn resume(work: &Work, agent: AgentId, is_by_name: bool) -> Result<()> {
    let should_resume = |it: &Runner| is_by_name || !it.lent && it.halt != Some(Halt::Stopped);
    let Some(runner) = work.runner(agent)?.filter(should_resume) else { return Ok(()) };
    if runner.halt.is_some() {
        seats::reopen_mail(work, agent)?;
        if runner.check_at.is_some() {
            interruptions::take_back(work, &runner)?;
        }
    }
    let unread = work.whole_mailbox(agent, &[Stage::Fresh])?;
    let needs_message =
        runner.blocked && !runner.in_turn && !unread.iter().any(|it| it.redelivered);
    // The message speaks in the owner's name, so the owner must have named this agent.
    let stays_blocked = needs_message && !is_by_name;
    let (blocked, problem) = (stays_blocked, runner.problem.clone().filter(|_| stays_blocked));
    let runner =
        Runner { halt: None, problem, lent: false, blocked, failures: 0, retry_at: 0, ..runner };
    save(work, &runner)?;
    if needs_message && is_by_name { ask_to_continue(work, &runner) } else { Ok(()) }
}

/// Asks the agent to retry. A turn that completed despite a denied tool has left no mail to replay,
/// so this sends a new message.
fn ask_to_continue(work: &Work, runner: &Runner) -> Result<()> {
    const TEXT: &str = "Your last turn was denied a permission, and I have run `crewline resume`. \
        Try what was denied again, and finish the work.";
    write_as_owner(work, runner, TEXT, true).map(drop)
}

/// Sends the agent a message in its owner's name, for something that the owner has just done.
pub fn write_as_owner(
    work: &Work,
    runner: &Runner,
    text: &str,
    question: bool,
) -> Result<MessageId> {
    let (team, agent) = (work.team(runner.team_id)?, work.agent(runner.agent_id)?);
    let owner = Sender::new(work, work.human_of(agent.id)?, None, false)?;
    let draft = Draft::new(
        &team,
        Sender { starts_chain: true, ..owner },
        work.address_in(team.id, agent.id)?,
        text,
    );
    post(work, &Draft { question, ..draft }, &[agent.into()])
}

/// Lets a paused or blocked stand-in try a new question. Returns false if the agent is stopped or
/// is not a stand-in.
pub fn retry_stand_in(work: &Work, agent: AgentId) -> Result<bool> {
    let may_retry = |it: &Runner| it.kind == RunnerKind::StandIn && it.halt != Some(Halt::Stopped);
    let Some(runner) = work.runner(agent)?.filter(may_retry) else { return Ok(false) };
    // The failure count is kept, so one more failure pauses the stand-in again.
    crate::runs::save(work, &Runner { halt: None, retry_at: 0, ..runner }).map(|()| true)
}

pub async fn get_runner(cx: Cx, input: GetRunner) -> Result<RunnerView> {
    // This is a write because looking up a team by its folder can create the team.
    cx.write(move |work, caller| {
        let runner = named(work, caller, &input.name)?;
        // A confined turn's output is derived from foreign text, so only the owner sees it.
        let is_hidden = runner.foreign_id.is_some() && !caller.is_owner();
        view(work, runner)
            .map(|view| if is_hidden { RunnerView { output: String::new(), ..view } } else { view })
    })
    .await
}

pub async fn lend_conversation(cx: Cx, input: LendConversation) -> Result<RunnerView> {
    let lends = input.is_over != Some(true);
    let name = input.name.clone();
    let asked = cx.write(move |work, caller| {
        let runner = named(work, caller, &name)?;
        if lends && runner.conversation.is_none() && !runner.in_turn {
            return Err(Error::new(Code::NoSeat, format!("{name} has had no turn yet"))
                .hint(format!("Ask it something first: `crewline talk {name} …`.")));
        }
        let agent = runner.agent_id;
        if runner.lent && !lends {
            leases::renew(work, agent)?;
        }
        work.save_runner(&Runner { lent: lends, ..runner })?;
        crate::runs::take_seat_back(work, agent).map(|()| agent)
    });
    let agent = asked.await?;
    turn_ends(&cx, agent, cx.wait).await?;
    cx.write(move |work, caller| {
        let runner = named(work, caller, &input.name)?;
        if let Some(seat) =
            crate::runs::seat_of(work, agent)?.filter(|_| runner.lent && !runner.in_turn)
        {
            // No askers are notified, since the window that resumes the conversation is the same
            // agent.
            work.delete_seat(agent)?;
            let (device_id, conversation) = (runner.device_id, runner.conversation.clone());
            work.save_conversation(&Seat { device_id, conversation, ..seat })?;
        }
        view(work, runner)
    })
    .await
}

fn named(work: &Work, caller: &Caller, address: &str) -> Result<Runner> {
    let (_, member) = names::member(work, caller, address)?;
    work.runner(member.agent_id)?.ok_or_else(|| {
        let name = member.name;
        Error::new(Code::NotHeadless, format!("{name} is neither headless nor spawned"))
            .hint(format!("Use its own window. `crewline mute {name}` stops its wakes."))
    })
}

fn view(tx: &Work, runner: Runner) -> Result<RunnerView> {
    let (agent_id, team) = (runner.agent_id, runner.team_id);
    let blocked = crate::runs::seat_of(tx, agent_id)?.map(|seat| blockers::describe(tx, &seat));
    Ok(RunnerView {
        name: tx.name_in(team, agent_id)?,
        team: tx.team(team)?.name,
        agent_id,
        device: runner.device_id,
        spawner: runner.spawner_id.map(|agent| tx.address_in(team, agent)).transpose()?,
        problem: blocked.transpose()?.flatten().or(crate::runs::problem(tx, &runner)?),
        dependencies: dependencies::of_agent(tx, agent_id)?,
        output: tx.turn_output(agent_id)?,
        client: runner.client,
        mode: runner.mode,
        halt: runner.halt,
        in_turn: runner.in_turn,
        is_lent: runner.lent,
        is_stand_in: runner.kind == RunnerKind::StandIn,
        cwd: runner.cwd,
        conversation: runner.conversation,
    })
}
