//! When a headless turn starts, and with which mail.

use crewline_protocol::ops::{
    AwaitStop, Done, Halt, Message, Mode, NoteTurn, StopOrder, TURN_TOKEN, TakeTurn, Taken, Turn,
};
use crewline_protocol::{Key, MessageId, Result, Route, WakeId, first_words, limits, short_text};

use super::halts;
use crate::caller::Caller;
use crate::clock::Millis;
use crate::context::{Cx, Look, Work};
use crate::page::Page;
use crate::reader::Reader;
use crate::store::{Delivery, Ending, Filter, Naming, Purpose, Runner, RunnerKind, Stage, Tx};
use crate::wakes::MOST_WAKES;
use crate::{budgets, fields, guard, progress, roster};

const MOST_CARRIED: usize = 50;
/// Leaves out the mail that waits for `resume`.
const MAY_START: Filter =
    Filter { team: None, purpose: None, trusted_only: false, fewer_wakes_than: Some(MOST_WAKES) };

pub async fn take_turn(cx: Cx, input: TakeTurn) -> Result<Taken> {
    super::check_in(&cx).await?;
    let looked = cx.wait(cx.wait, move |work, request| {
        let runner = super::of(work, &Caller::of(work, request)?)?;
        let (due, held) = outlook(work, &runner)?;
        let needs_a_write = due.is_some_and(|at| at <= work.now)
            || runner.in_turn
            || super::lacks_its_seat(work, &runner)?
            || is_needed_no_more(work, &runner)?;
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
    let token = roster::new_secret(TURN_TOKEN)?;
    cx.write(move |work, caller| {
        let mut runner = super::of(work, caller)?;
        // If it has one open, the answer that gave it was lost.
        super::abandon_turn(work, &mut runner)?;
        if is_needed_no_more(work, &runner)? {
            super::remove(work, runner.agent_id)?;
            return Ok(Taken { is_over: true, ..Taken::default() });
        }
        if super::lacks_its_seat(work, &runner)? {
            super::take_seat(work, &runner)?;
        }
        let (due, held) = outlook(work, &runner)?;
        let is_due = due.is_some_and(|at| at <= work.now);
        let turn = if is_due { begin(work, &mut runner, token)? } else { None };
        halts::save(work, &runner)?;
        Ok(Taken { turn, held, is_over: false })
    })
    .await
}

/// When a turn may next start if nothing changes, and what keeps any from starting.
fn outlook(work: &Work, runner: &Runner) -> Result<(Option<Millis>, Option<String>)> {
    let agent = runner.agent_id;
    let held = if runner.lent || super::seat_of(work, agent)?.is_none() {
        Some("it is open in a window".to_owned())
    } else if work.agent(agent)?.muted {
        Some("it is muted".to_owned())
    } else {
        halts::describe(work, runner)?
    };
    if held.is_some() || work.mailbox(agent, &[Stage::Fresh], MAY_START, 1)?.is_empty() {
        return Ok((None, held));
    }
    Ok(match budgets::why_spent(work, runner)? {
        Some(why) => (Some(budgets::next_day(work.now)), Some(why)),
        None => (Some(runner.retry_at), None),
    })
}

/// A stand-in that has given its name up finishes what it was asked, and no more.
fn is_needed_no_more(tx: &Tx, runner: &Runner) -> Result<bool> {
    let agent = runner.agent_id;
    Ok(runner.kind == RunnerKind::StandIn
        && tx.member(runner.team_id, agent)?.is_none_or(|it| it.naming == Naming::Retired)
        && (runner.halt.is_some()
            || tx.mailbox(agent, &[Stage::Fresh], MAY_START, 1)?.is_empty()
                && owed(tx, runner)?.is_none()))
}

/// The oldest question that an earlier turn left open.
fn owed(tx: &Tx, runner: &Runner) -> Result<Option<MessageId>> {
    let questions = Filter { purpose: Some(Purpose::Question), ..Filter::default() };
    let in_hand = tx.mailbox(runner.agent_id, &Stage::IN_HAND, questions, MOST_CARRIED)?;
    Ok(in_hand.into_iter().find(Delivery::is_open_question).map(|it| it.message_id))
}

fn begin(work: &Work, runner: &mut Runner, token: String) -> Result<Option<Turn>> {
    let (agent, id, team) = (runner.agent_id, WakeId(work.new_id()), work.team(runner.team_id)?);
    let (carried, messages): (Vec<_>, Vec<_>) = next_mail(work, runner)?.into_iter().unzip();
    let caused_by_agents = carried.iter().all(|it| it.by_agent || it.stage == Stage::Quiet);
    if caused_by_agents && !guard::allows_wake(work, &team, agent, id)? {
        return Ok(None);
    }
    let asked = carried.iter().find(|it| it.purpose == Purpose::Question).map(|it| it.message_id);
    let question = asked.or(owed(work, runner)?);
    for mut delivery in carried {
        // Now, since the turn can send before its mail is known to have been read.
        work.raise_hops(agent, delivery.hops)?;
        work.update_delivery(&mut delivery, |it| {
            (it.stage, it.route) = (Stage::Woken, Some(Route::Headless));
            (it.wakes, it.wake_id, it.carried_by) = (1, Some(id), Some(id));
            it.woken_at.get_or_insert(work.now);
            if it.ending != Some(Ending::Answered) {
                (it.ending, it.ending_id) = (None, None);
            }
        })?;
    }
    if messages.iter().any(|message| message.from.as_str() == "human") {
        // The owner's mail is all the typing that a headless agent ever gets.
        work.reset_hops(agent)?;
    }
    if let (Some(mut seat), Some(last)) = (super::seat_of(work, agent)?, messages.last()) {
        seat.last_asked = Some(first_words(&last.body, limits::ASKED_CHARS));
        work.save_seat(&seat)?;
    }
    work.insert_passing_token(&token, TURN_TOKEN, agent, team.id)?;
    work.save_turn_output(agent, "")?;
    (runner.turn_id, runner.in_turn, runner.question_id) = (Some(id), true, question);
    let held = work.tasks_held_by(agent)?;
    Ok(Some(Turn {
        id,
        token,
        name: work.name_in(team.id, agent)?,
        conversation: runner.conversation.clone(),
        messages,
        question,
        task: held.first().filter(|_| held.len() == 1).map(|task| task.id),
        timeout_s: work.config.number(Key::TurnTimeout, Some(team.name.as_str())),
    }))
}

/// As much unread mail as one turn takes, in order.
fn next_mail(tx: &Tx, runner: &Runner) -> Result<Vec<(Delivery, Message)>> {
    let is_watch = runner.mode == Mode::Watch;
    let (stages, room) = match is_watch {
        true => (&[Stage::Fresh][..], limits::CALL_BYTES),
        false => (&[Stage::Fresh, Stage::Quiet][..], limits::PROMPT_BYTES),
    };
    let folder = Some(runner.cwd.as_str()).filter(|_| !is_watch);
    let (reader, mut page) = (Reader { team: Some(runner.team_id), folder }, Page::new(room));
    let (mut mail, mut has_question) = (Vec::new(), false);
    for delivery in tx.mailbox(runner.agent_id, stages, MAY_START, MOST_CARRIED)? {
        let is_question = delivery.purpose == Purpose::Question && !is_watch;
        if is_question && has_question {
            break;
        }
        let Some(message) = page.take(reader.show_delivery(tx, &delivery)?, 0)? else { break };
        has_question |= is_question;
        mail.push((delivery, message));
    }
    Ok(mail)
}

pub async fn await_stop(cx: Cx, input: AwaitStop) -> Result<StopOrder> {
    super::check_in(&cx).await?;
    cx.wait(cx.wait, move |work, request| {
        let runner = super::of(work, &Caller::of(work, request)?)?;
        let stop = runner.halt == Some(Halt::Stopped) || !is_in(&runner, input.turn);
        Ok(Look::ready_if(stop || runner.doubted, StopOrder { stop }, runner.agent_id))
    })
    .await
}

fn is_in(runner: &Runner, turn: WakeId) -> bool {
    runner.in_turn && runner.turn_id == Some(turn)
}

pub async fn note_turn(cx: Cx, input: NoteTurn) -> Result<Done> {
    check_report(input.conversation.as_deref(), &input.output)?;
    cx.write(move |work, caller| {
        let mut runner = super::of(work, caller)?;
        if !is_in(&runner, input.turn) {
            return Ok(Done { ok: false });
        }
        work.save_turn_output(runner.agent_id, &input.output)?;
        if input.conversation.is_some() {
            for mut delivery in work.whole_mailbox(runner.agent_id, &[Stage::Woken])? {
                progress::read(work, &mut delivery, None)?;
            }
            runner.conversation = input.conversation;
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
