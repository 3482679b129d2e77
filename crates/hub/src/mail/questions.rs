//! Questions whose recipient cannot take them now: checks when they are asked, holds, and expiry.

use crewline_protocol::ops::{AlertKind, Presence};
use crewline_protocol::{AgentId, MessageId, Result};

use super::progress;
use crate::call::context::Work;
use crate::monitoring::alerts;
use crate::runs;
use crate::store::clock::{DAY, Millis};
use crate::store::{Agent, Delivery, Ending, Filter, Purpose, Stage};
use crate::teams::roster;

/// How long a question can stay open. This is long enough to cover a weekend.
pub const MAX_AGE: Millis = 3 * DAY;

/// Prepares `recipient` for a new question. Returns an ending if the question ends immediately.
pub fn admit(
    work: &Work,
    recipient: &Agent,
    is_foreign: bool,
    is_trusted: bool,
) -> Result<Option<Ending>> {
    let mut seat = work.seat_of(recipient.id)?;
    if let Some(stalled) = seat.as_ref().filter(|seat| {
        !is_foreign && (seat.blocked_at.is_some() || seat.is_run() && seat.obstacle.is_some())
    }) {
        let retries = stalled.should_retry_for_question(work.now);
        let is_stand_in = runs::stopping::retry_stand_in(work, recipient.id)?;
        seat = work.seat_of(recipient.id)?;
        if let Some(seat) = seat.as_mut().filter(|_| retries || is_stand_in) {
            seat.blocked_at = None;
            work.save_seat(seat)?;
        }
    }
    let is_gone = roster::presence(recipient, seat.as_ref()) == Presence::Gone;
    let Some(seat) = seat.filter(|_| !is_gone) else { return Ok(is_gone.then_some(Ending::Gone)) };
    if seat.is_run() && seat.obstacle.is_some() {
        return Ok(Some(Ending::Gone));
    }
    if seat.blocked_by(work.now).is_some() {
        return Ok(Some(Ending::Unanswered));
    }
    if !is_trusted && !is_foreign && work.takes_only_trusted(&seat)? {
        let questions = Filter { purpose: Some(Purpose::Question), ..Filter::default() };
        let earlier = work.mailbox(recipient.id, &[Stage::Fresh], questions, usize::MAX)?;
        if !earlier.iter().any(|it| !it.trusted && it.is_open_question()) {
            alert_to_hold(work, recipient.id)?;
        }
    }
    Ok(None)
}

/// Whether a new question from `sender` is a step toward answering one from `recipient`, and so may
/// wake `recipient` even if it bypasses approvals.
///
/// `sender` must have received that question, and may have only one such question open at a time.
pub fn is_asking_back(work: &Work, sender: AgentId, recipient: AgentId) -> Result<bool> {
    let has_arrived = |stage: &Stage| *stage == Stage::Woken || !stage.is_unread();
    Ok(work.stages_of_open_questions(recipient, sender)?.iter().any(has_arrived)
        && !work.is_waiting_on(sender, recipient)?)
}

/// Tells the owner that a peer's question may not wake a window that bypasses approvals.
pub fn alert_to_hold(work: &Work, agent: AgentId) -> Result<()> {
    let team = work.home_team(agent)?;
    let text = format!(
        "A question to {} in {} is held, because that window bypasses approvals. Release it with \
         `crewline approve`, or allow such wakes with `crewline config set wakeUnrestricted true`.",
        work.name_in(team.id, agent)?,
        team.name
    );
    alerts::tell_owner(work, &team, AlertKind::Held, agent, &text)
}

/// Whether the question is open, and is held for every remaining recipient until the owner acts.
pub fn is_held(work: &Work, question: MessageId) -> Result<bool> {
    let open = work.deliveries_of(question)?.into_iter().filter(Delivery::is_open_question);
    let mut is_held = false;
    for delivery in open {
        is_held = is_held_for(work, &delivery)?;
        if !is_held {
            break;
        }
    }
    Ok(is_held)
}

/// Whether the question is held for one recipient until the owner acts.
pub fn is_held_for(work: &Work, delivery: &Delivery) -> Result<bool> {
    Ok(match delivery.stage {
        _ if delivery.foreign_id.is_some() || !delivery.is_open_question() => false,
        Stage::Held => true,
        Stage::Fresh => match work.seat_of(delivery.agent_id)? {
            // Only an idle seat counts, since a window that is in a turn may still read the
            // question.
            Some(seat) if seat.state == Presence::Idle => {
                work.agent(delivery.agent_id)?.muted
                    || !delivery.trusted && work.takes_only_trusted(&seat)?
            }
            _ => false,
        },
        _ => false,
    })
}

/// Ends up to `limit` questions that have been open for [`MAX_AGE`]. Unread ones stay unread.
pub fn expire(work: &Work, limit: i64) -> Result<()> {
    for mut question in work.questions_open_since(work.now - MAX_AGE, limit)? {
        progress::unanswered(work, &mut question, "let three days pass")?;
        if !question.stage.is_unread() {
            progress::acknowledge(work, &mut question)?;
        }
    }
    Ok(())
}
