//! Reading mail.
//!
//! Reading consumes nothing. Mail becomes `read` only when the process that forwarded the result
//! confirms its [`Handover`], so a cancelled call or a closed connection loses nothing.

use crewline_protocol::ops::{GetInbox, Inbox, Message, OpName};
use crewline_protocol::{Answer, Code, Error, Handover, MessageId, Result, TeamId, limits};

use super::{progress, unacknowledged};
use crate::call::caller::{Caller, unknown_message};
use crate::call::context::{Cx, Look, WithHandover, Work};
use crate::call::paging::{self, Page};
use crate::seats::wakes;
use crate::store::{AgentKind, Stage, Tx};

const DEFAULT_LIMIT: u32 = 100;
/// Up to this many unread messages, the `unread` count excludes mail that the caller may not read.
const MAX_EXACT_COUNT: i64 = 100;

pub async fn get_inbox(cx: Cx, input: GetInbox) -> Result<WithHandover<Inbox>> {
    let limit = match input.limit.unwrap_or(DEFAULT_LIMIT) {
        0 => return Err(Error::new(Code::InvalidInput, "`limit` must be 1 or more")),
        limit => limit.min(limits::RESULT_MESSAGES) as usize,
    };
    match input.ack.filter(|ids| !ids.is_empty()) {
        Some(ids) => cx.write(move |work, caller| acknowledge(work, caller, &ids)).await?,
        None => cx.store().caught_up().await,
    }
    let (mut inbox, mut handed) = match input.id {
        Some(id) => {
            let offset = input.offset.unwrap_or_default();
            cx.read(move |work, caller| one_message(work, caller, &id, offset)).await?
        }
        None => {
            // An agent has one mailbox for all its teams. Naming a team narrows it.
            let team = if cx.common.team.is_some() { Some(cx.team().await?.id) } else { None };
            cx.wait(cx.wait, move |work, request| {
                let caller = Caller::of(work, request)?;
                let found = unread(work, &caller, team, limit)?;
                let is_old = unacknowledged::has_only_seen_mail(work, &caller, team)?;
                Ok(Look::ready_if(!found.0.messages.is_empty() && !is_old, found, caller.agent.id))
            })
            .await?
        }
    };
    inbox.hint = inbox.messages.iter().find_map(paging::continuation_hint);
    if input.peek == Some(true) {
        handed.clear();
    }
    unacknowledged::explain(&cx, &mut inbox, &handed);
    Ok(WithHandover::new(inbox, handed, false))
}

fn unread(
    tx: &Tx,
    caller: &Caller,
    team: Option<TeamId>,
    limit: usize,
) -> Result<(Inbox, Vec<MessageId>)> {
    let mut stages = Stage::TAKEABLE.to_vec();
    // The mail that woke a headless turn is already in its prompt.
    stages.retain(|stage| *stage != Stage::Woken || !caller.is_turn());
    // The loop guard withholds mail from waits, but not from a call that does not wait.
    stages.extend(caller.request.wait.is_zero().then_some(Stage::Held));
    // Without a seat, the hub cannot tell that the reader died, so mail repeats until acknowledged.
    stages.extend(caller.seat.is_none().then_some(Stage::Read));
    let found = tx.mailbox(caller.agent.id, &stages, caller.mail().within(team), limit + 1)?;

    let mut page = Page::for_caller(&caller.request.acting);
    let mut messages = Vec::new();
    // One owner's mail never shares a result with another's.
    for delivery in found.iter().take(limit).take_while(|it| it.foreign_id == found[0].foreign_id) {
        let Some(mut message) = page.take(caller.reader().show_delivery(tx, delivery)?, 0)? else {
            break;
        };
        message.redelivered |= delivery.stage == Stage::Read;
        messages.push(message);
    }
    let handed = messages.iter().map(|message| message.id).collect();
    let more = found.len() > messages.len();
    // Remind a person of the questions that they have read but not yet answered.
    if caller.agent.kind == AgentKind::Human && caller.request.wait.is_zero() && !more {
        let room = limit - messages.len();
        let owed =
            tx.mailbox(caller.agent.id, &[Stage::Acked], caller.mail().within(team), room)?;
        for question in owed.iter().filter(|it| it.is_open_question()) {
            let Some(message) = page.take(caller.reader().show_delivery(tx, question)?, 0)? else {
                break;
            };
            messages.push(Message { redelivered: true, ..message });
        }
    }
    Ok((Inbox { more, messages, hint: None }, handed))
}

fn one_message(
    tx: &Tx,
    caller: &Caller,
    id: &str,
    offset: usize,
) -> Result<(Inbox, Vec<MessageId>)> {
    let stored = caller.message(tx, id)?;
    let (message, handed) = match tx.delivery(stored.id, caller.agent.id)? {
        Some(delivery) => (caller.reader().show_delivery(tx, &delivery)?, vec![stored.id]),
        None => (caller.reader().show(tx, &stored)?, Vec::new()),
    };
    let messages = Vec::from_iter(Page::for_caller(&caller.request.acting).take(message, offset)?);
    let more = messages.iter().any(|message| message.next_offset.is_some());
    Ok((Inbox { messages, more, hint: None }, handed))
}

fn acknowledge(tx: &Work, caller: &mut Caller, ids: &[String]) -> Result<()> {
    if ids.len() > limits::RESULT_MESSAGES as usize {
        let cause = format!("`ack` takes at most {} ids", limits::RESULT_MESSAGES);
        return Err(Error::new(Code::TooLarge, cause).hint("Acknowledge them in several calls."));
    }
    let mut messages = Vec::new();
    for id in ids {
        let delivery = MessageId::parse(id).map(|id| tx.delivery(id, caller.agent.id));
        let delivery = delivery.transpose()?.flatten().filter(|it| caller.mail().admits(it));
        messages.push(delivery.ok_or_else(|| unknown_message(id))?.message_id);
    }
    record_handover(tx, caller, &Handover { messages, ack: true, news: None })
}

pub async fn confirm_handover(cx: Cx, handover: Handover) -> Result<()> {
    cx.write(move |work, caller| record_handover(work, caller, &handover)).await
}

/// Confirms a handover in the background, so that the result does not wait for the disk. The
/// receipt may lag.
pub fn confirm_in_background(cx: &Cx, handover: Handover) {
    cx.store().write_in_background(cx.job(move |work, request| {
        record_handover(work, &mut Caller::of(work, request)?, &handover)
    }));
}

fn record_handover(tx: &Work, caller: &mut Caller, handover: &Handover) -> Result<()> {
    if let Some(news) = &handover.news {
        return crate::work::channels::waits::handed(tx, caller, news);
    }
    // A headless turn's mail is done when the turn succeeds, and is replayed if it does not.
    let acknowledges = handover.ack && !caller.is_turn();
    let mut fetched_after = Vec::new();
    for &message in &handover.messages {
        // The message may since have moved to another mailbox along with its label.
        let Some(mut delivery) = tx.delivery(message, caller.agent.id)? else { continue };
        fetched_after.extend(delivery.wake_id);
        progress::read(tx, &mut delivery, caller.seat.as_mut())?;
        if acknowledges {
            progress::acknowledge(tx, &mut delivery)?;
        }
    }
    caller.seat.iter().try_for_each(|seat| tx.save_seat(seat))?;
    wakes::fetched(tx, caller.agent.id, &fetched_after)
}

/// Adds an `unread` count to a tool's result. A model that is never woken gets no other notice.
pub async fn mention_unread(cx: &Cx, answer: &mut Answer) {
    let handed = answer.handover.as_ref().map(|it| it.messages.clone()).unwrap_or_default();
    let left = cx.read(move |work, caller| {
        let (agent, mut left) = (caller.agent.id, caller.agent.unread);
        if left > 0 && caller.is_turn() {
            // A turn already has the mail that woke it, and may not read another conversation's.
            let stages = [Stage::Fresh, Stage::Quiet, Stage::Held];
            left = work
                .mailbox(agent, &stages, caller.mail(), limits::RESULT_MESSAGES as usize)?
                .len() as i64;
        } else if (1..=MAX_EXACT_COUNT).contains(&left)
            && (caller.only_team.is_some() || !caller.sees_foreign())
        {
            left = work.mailbox(agent, &Stage::UNREAD, caller.mail(), left as usize)?.len() as i64;
        }
        for message in handed {
            let delivery = work.delivery(message, caller.agent.id)?;
            left -= i64::from(delivery.is_some_and(|delivery| delivery.stage.is_unread()));
        }
        Ok(left)
    });
    // Ignore errors, because the call itself has succeeded and must not fail over a count.
    if let Ok(left @ 1..) = left.await
        && let Some(output) = answer.output.as_object_mut()
    {
        output.insert("unread".into(), left.into());
        if cx.op != OpName::GetInbox {
            output.entry("hint").or_insert("You have unread mail: call get_inbox.".into());
        }
    }
}
