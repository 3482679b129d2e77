//! Settles the mail of a completed turn. Windows and headless agents share these rules.

use crewline_protocol::{Body, MessageId, OwnerId, Result};

use super::progress::{self, READ_TIMEOUT};
use super::send;
use crate::call::context::Work;
use crate::seats::wakes::MAX_WAKES;
use crate::store::{Delivery, Filter, Foreign, Purpose, Seat, Stage};

pub struct CompletedTurn<'a> {
    pub seat: &'a Seat,
    pub last_message: Option<String>,
    /// The question that the turn's last message answers, if the turn was about only one.
    /// `seats::turns` chooses it for a window, and `runs::turns` for a headless agent.
    pub question: Option<MessageId>,
    pub has_background_work: bool,
    /// For a confined turn, the owner whose mail started the turn.
    pub confined_to: Option<OwnerId>,
}

/// The result of settling a turn's questions.
pub struct Settled {
    /// Whether the agent has no question left to answer.
    pub is_done: bool,
    /// Whether the turn's last message was sent as an answer.
    pub has_answered: bool,
}

/// Finishes `mail`, and answers, keeps or ends each question in it.
pub fn settle(work: &Work, turn: CompletedTurn, mail: Vec<Delivery>) -> Result<Settled> {
    // A last message that is empty or too large is not used as an answer.
    let last_message = turn.last_message.and_then(|text| Body::parse(text).ok());
    let mut settled = Settled { is_done: true, has_answered: false };
    for mut delivery in mail {
        let is_the_subject = turn.question == Some(delivery.message_id);
        if !delivery.is_open_question() {
            progress::acknowledge(work, &mut delivery)?;
        } else if turn.has_background_work
            || turn.confined_to.is_none() && awaits_an_outcome(work, turn.seat, &delivery)?
        {
            settled.is_done = false;
            work.update_delivery(&mut delivery, |it| it.due_at = Some(work.now + READ_TIMEOUT))?;
        } else if let Some(answer) = last_message.as_ref().filter(|_| is_the_subject) {
            settled.has_answered = true;
            send::answer_for(work, turn.seat, delivery, answer, |draft| {
                (draft.implicit, draft.sender.confined_to) = (true, turn.confined_to);
            })?;
        } else if turn.seat.is_run() && !is_the_subject {
            // A headless agent has no person to disturb, so the question gets a turn of its own.
            settled.is_done = false;
            progress::redeliver(work, &mut delivery)?;
        } else {
            progress::unanswered(work, &mut delivery, "ended its turn")?;
            progress::acknowledge(work, &mut delivery)?;
        }
    }
    Ok(settled)
}

/// Whether the agent has asked something since it received `question`, and has not yet read the
/// outcome. Anything it asked earlier is unrelated to `question`.
fn awaits_an_outcome(work: &Work, seat: &Seat, question: &Delivery) -> Result<bool> {
    // Ids increase over time. For a redelivered question, start from the message itself, since a
    // failed attempt may have asked something too.
    let first_wake = question.wake_id.filter(|_| !question.redelivered);
    let since = first_wake.map_or(question.message_id, |wake| MessageId(wake.0));
    if work.has_open_question_after(seat.agent_id, since)? {
        return Ok(true);
    }
    let outcomes = Filter {
        purpose: Some(Purpose::Outcome),
        fewer_wakes_than: Some(MAX_WAKES),
        // A foreign answer starts no turn in a headless agent's own conversation.
        foreign: if seat.is_run() { Foreign::Own } else { Foreign::Answers },
        ..Filter::default()
    };
    let unread =
        work.mailbox(seat.agent_id, &[Stage::Fresh, Stage::Woken], outcomes, usize::MAX)?;
    for outcome in unread {
        if work.message(outcome.message_id)?.reply_to.is_some_and(|asked| asked.0 > since.0) {
            return Ok(true);
        }
    }
    Ok(false)
}
