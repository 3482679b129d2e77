//! The `talk` operation, which asks a question and waits for the outcome.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Instant;

use crewline_protocol::ops::{GroupNotes, Message, Outcome, Talk, TalkStatus, Talked, check_lines};
use crewline_protocol::{Address, AgentId, Body, Code, Error, MessageId, Name, Result};

use super::post::{Draft, post};
use super::{groups, questions, receipts};
use crate::access::foreign;
use crate::call::caller::Caller;
use crate::call::context::{Cx, Look, WithHandover, Work};
use crate::call::idempotency::RetryKey;
use crate::call::paging::{self, Page};
use crate::runs;
use crate::store::{Delivery, Ending, Filter, Foreign, Purpose, Stage};
use crate::teams::names;

/// The minimum space in a model's page for each outcome of a group question. Outcomes that do not
/// fit are only counted.
const MIN_OUTCOME_BYTES: usize = 800;

/// A result, and the ids of the messages in it.
type Found = (Talked, Vec<MessageId>);

pub async fn talk(cx: Cx, input: Talk) -> Result<WithHandover<Talked>> {
    // The timeout is left out of the retry fingerprint, so a retry may wait for less time.
    let input = Talk { timeout_s: None, ..input };
    let key = RetryKey::of(&cx, &input)?;
    let is_new = input.id.is_none();
    let (id, is_group) = match input {
        Talk { id: Some(id), body, .. } if body.as_ref().is_none_or(String::is_empty) => {
            cx.read(move |work, caller| own_message(work, caller, &id)).await?
        }
        Talk { id: None, to: Some(to), body: Some(body), attach, preamble, lines, .. } => {
            let (team, to) = Address::parse_with_team(&to)?;
            let options = (preamble.unwrap_or(true), lines.map(check_lines).transpose()?);
            let body = cx.body(body, attach.as_deref())?;
            cx.write(move |work, caller| {
                let id = key.once(work, caller.agent.id, || {
                    ask(work, caller, team.as_ref(), &to, &body, options)
                })?;
                Ok((id, to.is_group()))
            })
            .await?
        }
        _ => {
            return Err(Error::new(Code::InvalidInput, "talk takes `to` and `body`, or else `id`")
                .hint("The question goes in `body`. To answer a message, use `reply`."));
        }
    };
    let (talked, handed) = if is_group {
        Box::pin(wait_for_group(&cx, id, is_new)).await?
    } else {
        wait_for_one(&cx, id, is_new).await?
    };
    // An outcome can be fetched again by the question's id, so it needs no separate
    // acknowledgement.
    let ack = cx.is_seatless() && talked.messages.is_empty();
    Ok(WithHandover::new(talked, handed, ack))
}

async fn wait_for_one(cx: &Cx, id: MessageId, is_new: bool) -> Result<Found> {
    cx.wait(cx.wait, move |work, request| {
        let caller = Caller::of(work, request)?;
        let (found, is_over) = look_or_held(work, &caller, id, is_new)?;
        Ok(Look::ready_if(is_over, found, caller.agent.id))
    })
    .await
}

/// Waits for every recipient of a group question.
///
/// Each answer triggers a check of only the recipient being waited for. All the answers are read at
/// the end, off the serving thread.
async fn wait_for_group(cx: &Cx, id: MessageId, is_new: bool) -> Result<Found> {
    let deadline = Instant::now() + cx.wait;
    let left = || deadline.saturating_duration_since(Instant::now());
    loop {
        let awaited = Arc::new(AtomicI64::new(0));
        let waiting = cx.wait(left(), move |work, request| {
            let caller = Caller::of(work, request)?;
            let is_asked = caller.is_model() && incoming_question(work, &caller)?.is_some();
            let is_over = is_asked || !awaits_anyone(work, &caller, id, is_new, &awaited)?;
            Ok(Look::ready_if(is_over, (), caller.agent.id))
        });
        waiting.await?;
        let (found, is_over) =
            cx.read(move |work, caller| look_or_held(work, caller, id, is_new)).await?;
        // Wait again if needed, since an ended question reopens when its recipient comes back.
        if is_over || left().is_zero() {
            return Ok(found);
        }
    }
}

/// Whether any recipient is still pending. Advances `awaited`, an agent id, to the first such one.
fn awaits_anyone(
    work: &Work,
    caller: &Caller,
    id: MessageId,
    is_new: bool,
    awaited: &AtomicI64,
) -> Result<bool> {
    while let Some(next) = work.delivery_from(id, AgentId(awaited.load(Ordering::Relaxed)))? {
        let is_held = is_new && caller.is_model() && questions::is_held_for(work, &next)?;
        if !is_held && outcome_of(work, caller, &next)?.0.status == TalkStatus::Timeout {
            return Ok(true);
        }
        awaited.store(next.agent_id.0 + 1, Ordering::Relaxed);
    }
    Ok(false)
}

/// Like [`look`], but also ends a model's wait if its new question is held. Otherwise the model
/// would learn of the hold only at its timeout.
fn look_or_held(
    work: &Work,
    caller: &Caller,
    id: MessageId,
    is_new: bool,
) -> Result<(Found, bool)> {
    let (found, is_over) = look(work, caller, id)?;
    Ok((found, is_over || is_new && caller.is_model() && questions::is_held(work, id)?))
}

fn ask(
    work: &Work,
    caller: &Caller,
    team: Option<&Name>,
    to: &Address,
    body: &Body,
    (preamble, screen_lines): (bool, Option<u32>),
) -> Result<MessageId> {
    let team = caller.addressed_team(work, team)?;
    let recipients = names::resolve(work, &team, caller, to)?;
    if recipients.iter().any(|recipient| recipient.agent.id == caller.agent.id) {
        let cause = format!("you are {to}, so nobody would be left to answer");
        return Err(Error::new(Code::TalkToSelf, cause));
    }
    let draft = caller.draft(work, &team, to, body)?;
    let recipients = groups::with_room(&draft.sender, recipients);
    post(work, &Draft { question: true, preamble, screen_lines, ..draft }, &recipients)
}

/// Returns the id of a message that the caller sent, and whether it went to a group.
fn own_message(work: &Work, caller: &Caller, id: &str) -> Result<(MessageId, bool)> {
    let message = caller.message(work, id)?;
    if caller.sent(work, &message)? {
        return Ok((message.id, Address::parse_with_team(&message.address)?.1.is_group()));
    }
    Err(Error::new(Code::UnknownMessage, format!("you did not send {}", message.id))
        .hint("Use `reply` to answer it, or `crewline log --thread ID` to see what came of it."))
}

/// Returns the current result with its mail, and whether the wait is over.
fn look(work: &Work, caller: &Caller, id: MessageId) -> Result<(Found, bool)> {
    let deliveries = work.deliveries_of(id)?;
    let questions = match caller.is_model() {
        true => incoming_question(work, caller)?,
        false => None,
    };
    let address = work.message(id)?.address;
    let is_group = Address::parse_with_team(&address)?.1.is_group();
    let mut group = if is_group { groups::notes(work, caller, id)? } else { GroupNotes::default() };
    let outcomes = deliveries.iter().map(|delivery| outcome_of(work, caller, delivery));
    let mut outcomes = outcomes.collect::<Result<Vec<_>>>()?;
    let least_finished = outcomes.iter().map(|(outcome, _)| outcome.status).max();

    let mut page = Page::for_caller(&caller.request.acting);
    // Only a model's page is divided among the outcomes. Other callers get every answer whole.
    let mut parts = 1;
    if caller.request.acting.page_bytes.is_some() {
        if is_group {
            page.reserve(&(&group, &address));
            keep_what_fits(work, caller, &page, &mut outcomes, &mut group)?;
        }
        parts = outcomes.len() + usize::from(questions.is_some());
    }
    let part = || page.share(parts);

    let (mut results, mut handed, mut hint) = (Vec::new(), Vec::new(), None);
    // A model's result holds text from only one owner. An interrupting question always comes from
    // the caller's own owner.
    let interrupts = questions.is_some() && deliveries.iter().any(Delivery::is_open_question);
    let mut shown = interrupts.then_some(None);
    for (mut outcome, mut outcome_message) in outcomes {
        if let Some(answer) =
            outcome_message.filter(|_| caller.is_model() && outcome.status == TalkStatus::Completed)
        {
            let source = foreign::source_of(work, &work.message(answer)?, caller.agent.owner_id)?;
            if *shown.get_or_insert(source) != source {
                outcome.reason = Some(format!(
                    "another owner's text is here: read this answer with get_inbox \
                     {{\"id\":\"{answer}\"}}"
                ));
                (outcome.response_id, outcome.foreign) = (outcome_message.take(), source.is_some());
            }
        }
        handed.extend(outcome_message);
        if let (TalkStatus::Completed, Some(answer)) = (outcome.status, outcome_message)
            && let Some(answer) =
                part().take(caller.reader().show(work, &work.message(answer)?)?, 0)?
        {
            hint = hint.or(paging::continuation_hint(&answer));
            (outcome.response_id, outcome.next_offset) = (Some(answer.id), answer.next_offset);
            (outcome.response, outcome.implicit) = (Some(answer.body), answer.implicit);
            outcome.origin = answer.origin;
            outcome.foreign = answer.foreign;
        }
        results.push(outcome);
    }
    results.sort_by_key(|outcome| outcome.target.to_lowercase());

    let mut status = least_finished.unwrap_or(TalkStatus::Gone);
    let is_waiting = status == TalkStatus::Timeout;
    let mut messages = Vec::new();
    if let Some(question) = questions.filter(|_| is_waiting) {
        // Return the incoming question. Otherwise two agents that ask each other would both time
        // out.
        handed.push(question.id);
        status = TalkStatus::Interrupted;
        messages.extend(part().take(question, 0)?);
        for outcome in results.iter_mut().filter(|it| it.status == TalkStatus::Timeout) {
            outcome.status = TalkStatus::Interrupted;
        }
    }

    let is_foreign = deliveries.iter().any(|it| it.foreign_id.is_some());
    let only = if is_group { None } else { results.pop() };
    let outcome = only.unwrap_or_else(|| Outcome::new(id, address, status));
    let hint = hint.or(messages.iter().find_map(paging::continuation_hint));
    let more = group.not_shown.contains_key(TalkStatus::Completed.as_str());
    let more = more.then(|| "Answers that are not shown wait in get_inbox.".to_owned());
    let hint = [next_step(caller, &outcome, is_foreign, questions::is_held(work, id)?), hint, more]
        .into_iter()
        .flatten()
        .reduce(|a, b| a + " " + &b);
    Ok((
        (Talked { outcome, results, group, messages, hint, spawned: None, attached: None }, handed),
        status != TalkStatus::Timeout,
    ))
}

/// Keeps as many outcomes as `page` has room for, and counts the rest in `group`. Unread answers
/// come first, so that asking again shows the next ones.
fn keep_what_fits(
    work: &Work,
    caller: &Caller,
    page: &Page,
    outcomes: &mut Vec<(Outcome, Option<MessageId>)>,
    group: &mut GroupNotes,
) -> Result<()> {
    let room = page.parts_of(MIN_OUTCOME_BYTES);
    if outcomes.len() <= room {
        return Ok(());
    }
    let mut ranked = Vec::new();
    for (outcome, outcome_message) in outcomes.drain(..) {
        let delivery =
            outcome_message.map(|id| work.delivery(id, caller.agent.id)).transpose()?.flatten();
        let is_read = delivery.map(|it| !it.stage.is_unread());
        let rank = (is_read != Some(false), is_read == Some(true), outcome.target.to_lowercase());
        ranked.push((rank, (outcome, outcome_message)));
    }
    ranked.sort_by(|one, other| one.0.cmp(&other.0));
    for (_, (outcome, _)) in ranked.split_off(room) {
        *group.not_shown.entry(outcome.status.to_string()).or_default() += 1;
    }
    outcomes.extend(ranked.into_iter().map(|(_, outcome)| outcome));
    Ok(())
}

/// Returns one recipient's outcome so far, and the id of the message that reports it.
fn outcome_of(
    work: &Work,
    caller: &Caller,
    delivery: &Delivery,
) -> Result<(Outcome, Option<MessageId>)> {
    let receipt = receipts::of_delivery(work, caller.reader(), delivery)?;
    let mut outcome =
        Outcome::new(delivery.message_id, receipt.to.to_string(), TalkStatus::Timeout);
    let outcome_message =
        delivery.ending_id.map(|id| work.delivery(id, caller.agent.id)).transpose()?;
    let outcome_message = outcome_message.flatten();
    outcome.truncated = outcome_message.as_ref().is_some_and(|answer| answer.truncated);
    if let Some(held) =
        outcome_message.filter(|outcome_message| outcome_message.stage == Stage::Held)
    {
        outcome.reason =
            receipts::why_unread(work, &held)?.map(|why| format!("the outcome is {why}"));
        return Ok((outcome, None));
    }
    outcome.cause = receipt.cause;
    match delivery.ending {
        Some(Ending::Answered) => outcome.status = TalkStatus::Completed,
        Some(Ending::Gone) => outcome.status = TalkStatus::Gone,
        Some(Ending::Unanswered) => outcome.status = TalkStatus::Unanswered,
        None => (outcome.state, outcome.reason) = (Some(receipt.state), receipt.reason.clone()),
    }
    if receipt.cause.is_some() {
        outcome.reason = receipt.reason;
    } else if delivery.ending.is_some() && delivery.stage.is_unread() {
        outcome.reason = match delivery.foreign_id {
            Some(_) => foreign::why_unread(work, delivery)?.map(Into::into),
            None => runs::why_unread(work, delivery)?,
        };
    }
    Ok((outcome, delivery.ending_id))
}

fn incoming_question(work: &Work, caller: &Caller) -> Result<Option<Message>> {
    let filter = Filter {
        purpose: Some(Purpose::Question),
        // Mail that may not wake this seat may not interrupt its wait either.
        trusted_only: caller
            .seat
            .as_ref()
            .map_or(Ok(false), |seat| work.takes_only_trusted(seat))?,
        foreign: Foreign::Own,
        ..caller.mail()
    };
    let found = work.mailbox(caller.agent.id, &[Stage::Fresh, Stage::Woken], filter, 1)?;
    found.first().map(|delivery| caller.reader().show_delivery(work, delivery)).transpose()
}

/// Returns the hint that tells a model what to do next. `is_foreign` means that the question went
/// to another owner's agent.
fn next_step(
    caller: &Caller,
    outcome: &Outcome,
    is_foreign: bool,
    is_held: bool,
) -> Option<String> {
    let id = outcome.id;
    let has_route = caller.seat.as_ref().is_some_and(|seat| seat.obstacle.is_none());
    // A foreign answer never starts a turn in the conversation that asked for it.
    let will_be_woken = has_route && !caller.agent.muted && !(is_foreign && caller.is_turn());
    let text = match outcome.status {
        TalkStatus::Timeout if is_held => {
            "The question is held until your owner acts: see `reason`. Do not wait or ask again. Tell your user."
                .into()
        }
        TalkStatus::Timeout if will_be_woken => {
            "No answer yet. Do not poll or ask again: end your turn, and the outcome will wake you."
                .into()
        }
        TalkStatus::Timeout => {
            format!("No answer yet. Call talk {{\"id\":\"{id}\"}} to keep waiting.")
        }
        TalkStatus::Interrupted => format!(
            "You have been asked something: answer it with reply. Then call talk {{\"id\":\"{id}\"}} \
             to keep waiting."
        ),
        TalkStatus::Gone | TalkStatus::Unanswered if outcome.reason.is_some() => {
            "The recipient cannot answer now: see `reason`. The question is stored for it.".into()
        }
        TalkStatus::Gone => "The recipient is not running. The question is stored for it.".into(),
        TalkStatus::Unanswered => "The recipient stopped without answering.".into(),
        TalkStatus::Completed => return None,
    };
    caller.is_model().then_some(text)
}
