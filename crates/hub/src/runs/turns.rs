//! Decides when a headless turn starts, and with which mail.

use crewline_protocol::envelope::Grant;
use crewline_protocol::ops::{
    AwaitStop, CONFINED_TOKEN, Done, FailureCause, Halt, Message, NoteTurn, REVIEW_TOKEN,
    StopOrder, TURN_TOKEN, TakeTurn, Taken, Turn,
};
use crewline_protocol::{
    MessageId, Result, Route, WakeId, first_words, limits, setting, short_text,
};

use super::{budgets, endings, mail, stopping};
use crate::access::tokens;
use crate::call::caller::Caller;
use crate::call::context::{Cx, Look, Work};
use crate::mail::{loop_guard, progress};
use crate::seats::blockers;
use crate::store::clock::Millis;
use crate::store::{
    Delivery, Ending, Filter, Foreign, Naming, Purpose, Runner, RunnerKind, Stage, Tx,
};
use crate::work::{fields, landings, tasks};

pub async fn take_turn(cx: Cx, input: TakeTurn) -> Result<Taken> {
    crate::runs::check_in(&cx).await?;
    if let Some(after) = input.dry_run_after {
        return dry_run(&cx, after).await;
    }
    if let Some(why) = input.dropped {
        cx.write(move |work, caller| endings::dropped(work, crate::runs::of(work, caller)?, &why))
            .await?;
    }
    let looked = cx.wait(cx.wait, move |work, request| {
        let caller = Caller::of(work, request)?;
        let runner = crate::runs::of(work, &caller)?;
        let (due, held) = next_start(work, &caller, &runner)?;
        let needs_a_write = due.is_some_and(|at| at <= work.now)
            || runner.in_turn
            || crate::runs::needs_seat(work, &runner)?
            || is_finished_stand_in(work, &runner)?;
        Ok(match (needs_a_write, held) {
            (true, _) => Look::Ready(None),
            (false, held) if runner.doubted || held != input.held => Look::Ready(Some(held)),
            (false, held) => Look::Pending {
                so_far: Some(held),
                topic: runner.agent_id.into(),
                again_in: due.map(|at| at - work.now),
            },
        })
    });
    if let Some(held) = looked.await? {
        return Ok(Taken { held, ..Taken::default() });
    }

    cx.write(move |work, caller| {
        let mut runner = crate::runs::of(work, caller)?;
        // If a turn is still open, the response that delivered it was lost.
        crate::runs::abandon_turn(work, &mut runner)?;
        if is_finished_stand_in(work, &runner)? {
            crate::runs::remove(work, runner.agent_id)?;
            return Ok(Taken { is_over: true, ..Taken::default() });
        }
        if crate::runs::needs_seat(work, &runner)? {
            crate::runs::take_seat(work, &runner)?;
        }
        let (due, held) = next_start(work, caller, &runner)?;
        let is_due = due.is_some_and(|at| at <= work.now);
        let turn = if is_due { begin(work, caller, &mut runner)? } else { None };
        stopping::save(work, &runner)?;
        Ok(Taken { turn, held, is_over: false })
    })
    .await
}

/// Previews the turn that the next message would get by itself. The mail is unchanged, and the turn
/// has no token.
async fn dry_run(cx: &Cx, after: i64) -> Result<Taken> {
    cx.wait(cx.wait, move |work, request| {
        let caller = Caller::of(work, request)?;
        let runner = crate::runs::of(work, &caller)?;
        let due = mail::due(work, &runner, caller.only_team, limits::RESULT_MESSAGES as usize)?;
        let Some(first) = due.into_iter().find(|it| it.position > after) else {
            return Ok(Look::ready_if(runner.doubted, Taken::default(), runner.agent_id));
        };
        let runner =
            Runner { foreign_id: mail::confined_to(&runner, &first), question_id: None, ..runner };
        let mail = mail::those_that_fit(work, &runner, vec![first])?;
        let turn = build_turn(work, &runner, WakeId(work.new_id()), String::new(), mail)?;
        Ok(Look::Ready(Taken { turn: Some(turn), ..Taken::default() }))
    })
    .await
}

/// Returns when the next turn may start if nothing changes, and the reason that turns are held.
fn next_start(
    work: &Work,
    caller: &Caller,
    runner: &Runner,
) -> Result<(Option<Millis>, Option<String>)> {
    let agent = runner.agent_id;
    let Some(seat) = crate::runs::seat_of(work, agent)?.filter(|_| !runner.lent) else {
        return Ok((None, Some("it is open in a window".to_owned())));
    };
    let held = if work.agent(agent)?.muted {
        Some("it is muted".to_owned())
    } else if runner.halt == Some(Halt::HandingOff) {
        Some("its work is being handed off".to_owned())
    } else {
        stopping::describe(work, runner)?
    };
    if let Some(why) = blockers::describe(work, &seat)?.filter(|_| held.is_none()) {
        return Ok((seat.resets_at, Some(why)));
    }
    if held.is_some() || mail::due(work, runner, caller.only_team, 1)?.is_empty() {
        return Ok((None, held));
    }
    Ok(match budgets::why_spent(work, runner)? {
        Some(why) => (Some(budgets::next_day(work.now)), Some(why)),
        None => (Some(runner.retry_at), None),
    })
}

/// Whether this is a stand-in that has given up its name, and has finished or cannot finish the
/// questions that it was asked.
fn is_finished_stand_in(tx: &Tx, runner: &Runner) -> Result<bool> {
    let agent = runner.agent_id;
    Ok(runner.kind == RunnerKind::StandIn
        && tx.member(runner.team_id, agent)?.is_none_or(|it| it.naming == Naming::Retired)
        && (runner.halt.is_some()
            || crate::runs::seat_of(tx, agent)?
                .is_some_and(|seat| seat.blocked_by(tx.now).is_some())
            || mail::due(tx, runner, None, 1)?.is_empty()
                && oldest_open_question(tx, runner)?.is_none()))
}

/// The oldest question that an earlier turn left open.
fn oldest_open_question(tx: &Tx, runner: &Runner) -> Result<Option<MessageId>> {
    let questions =
        Filter { purpose: Some(Purpose::Question), foreign: Foreign::Own, ..Filter::default() };
    let in_progress =
        tx.mailbox(runner.agent_id, &Stage::IN_PROGRESS, questions, mail::MAX_CARRIED)?;
    Ok(in_progress.into_iter().find(Delivery::is_open_question).map(|it| it.message_id))
}

fn begin(work: &Work, caller: &Caller, runner: &mut Runner) -> Result<Option<Turn>> {
    let (agent, id, team) =
        (runner.agent_id, work.new_wake_id(runner.agent_id)?, work.team(runner.team_id)?);
    let Some(first) = mail::due(work, runner, caller.only_team, 1)?.pop() else { return Ok(None) };
    let mail = mail::batch(work, runner, caller.only_team, &first)?;
    let caused_by_agents = mail.iter().all(|(it, _)| it.by_agent || it.stage == Stage::Quiet);
    if caused_by_agents && !loop_guard::admit_wake(work, &team, agent, id)? {
        return Ok(None);
    }
    runner.foreign_id = mail::confined_to(runner, &first);
    let asked = mail.iter().find(|(it, _)| it.purpose == Purpose::Question).map(|it| it.1.id);
    let question =
        asked.or(oldest_open_question(work, runner)?.filter(|_| runner.foreign_id.is_none()));
    // Askers who were told of a blocker get no more notices until a turn completes.
    let is_retry = crate::runs::seat_of(work, agent)?.is_some_and(|seat| seat.cause.is_some());
    for (mut delivery, _) in mail.clone() {
        // Follow the chain now, since the turn can send before its mail is marked as read.
        loop_guard::follow(work, agent, delivery.hops)?;
        work.update_delivery(&mut delivery, |it| {
            (it.stage, it.route) = (Stage::Woken, Some(Route::HEADLESS));
            (it.wakes, it.wake_id, it.carried_by) = (1, Some(id), Some(id));
            it.woken_at.get_or_insert(work.now);
            if it.ending != Some(Ending::Answered) && !is_retry {
                (it.ending, it.ending_id) = (None, None);
            }
        })?;
    }
    let last = mail.last().map(|it| &it.1).filter(|message| !message.foreign);
    if let (Some(mut seat), Some(last)) = (crate::runs::seat_of(work, agent)?, last) {
        seat.last_asked = Some(first_words(&last.body, limits::ASKED_CHARS));
        work.save_seat(&seat)?;
    }
    let token = tokens::new_secret(match runner.foreign_id {
        Some(_) => CONFINED_TOKEN,
        None if landings::reviews::is_asked(work, agent)? => REVIEW_TOKEN,
        None => TURN_TOKEN,
    })?;
    work.insert_temporary_token(
        &token,
        TURN_TOKEN,
        (agent, team.id),
        runner.foreign_id,
        caller.request.token(),
    )?;
    work.save_turn_output(agent, "")?;
    (runner.turn_id, runner.in_turn, runner.question_id) = (Some(id), true, question);
    build_turn(work, runner, id, token, mail).map(Some)
}

fn build_turn(
    work: &Work,
    runner: &Runner,
    id: WakeId,
    token: String,
    mail: Vec<(Delivery, Message)>,
) -> Result<Turn> {
    let (team, held) = (work.team(runner.team_id)?, work.tasks_held_by(runner.agent_id)?);
    let is_confined = runner.foreign_id.is_some();
    let conversation = mail::conversation(work, runner)?;
    let cause = crate::runs::seat_of(work, runner.agent_id)?.and_then(|seat| seat.cause);
    Ok(Turn {
        id,
        token,
        name: work.name_in(team.id, runner.agent_id)?,
        is_after_full_context: (conversation.is_none() && cause == Some(FailureCause::ContextFull))
            .then_some(true),
        conversation,
        position: mail.last().map_or(0, |(delivery, _)| delivery.position),
        messages: mail.into_iter().map(|(_, message)| message).collect(),
        question: runner.question_id,
        task: held.first().filter(|_| held.len() == 1 && !is_confined).map(|task| task.id),
        timeout_s: work.setting(setting::TURN_TIMEOUT, &team)?,
        approval_timeout_s: work.setting(setting::APPROVAL_TIMEOUT, &team)?,
        dependencies: tasks::dependencies::of_agent(work, runner.agent_id)?,
        holder: runner.holder.clone().unwrap_or_default(),
        access: if is_confined { Grant::Confined } else { runner.mode.into() },
    })
}

pub async fn await_stop(cx: Cx, input: AwaitStop) -> Result<StopOrder> {
    crate::runs::check_in(&cx).await?;
    cx.wait(cx.wait, move |work, request| {
        let runner = crate::runs::of(work, &Caller::of(work, request)?)?;
        let stop = matches!(runner.halt, Some(Halt::Stopped | Halt::HandingOff))
            || !is_in(&runner, input.turn);
        Ok(Look::ready_if(stop || runner.doubted, StopOrder { stop }, runner.agent_id))
    })
    .await
}

pub fn is_in(runner: &Runner, turn: WakeId) -> bool {
    runner.in_turn && runner.turn_id == Some(turn)
}

pub async fn note_turn(cx: Cx, input: NoteTurn) -> Result<Done> {
    check_report(input.conversation.as_deref(), &input.output)?;
    cx.write(move |work, caller| {
        let mut runner = crate::runs::of(work, caller)?;
        if !is_in(&runner, input.turn) {
            return Ok(Done { ok: false });
        }
        work.save_turn_output(runner.agent_id, &input.output)?;
        if input.conversation.is_some() {
            for mut delivery in mail::of_turn(work, &runner, &[Stage::Woken])? {
                progress::read(work, &mut delivery, None)?;
            }
            mail::set_conversation(work, &mut runner, input.conversation)?;
            work.save_runner(&runner)?;
        }
        Ok(Done { ok: true })
    })
    .await
}

pub fn check_report(conversation: Option<&str>, output: &str) -> Result<()> {
    conversation.map(|id| short_text("conversation", id, 1000)).transpose()?;
    fields::check_size("output", Some(output), limits::OUTPUT_BYTES)
}
