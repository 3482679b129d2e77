//! The state changes of a stored delivery: `read`, `done`, and back to unread when its reader
//! fails.
//!
//! A question always ends, in one of three ways: answered, recipient gone, or unanswered.

use crewline_protocol::{AgentId, MessageId, Result, Route, first_words, limits};

use super::loop_guard;
use super::post::tell_asker;
use crate::call::context::Work;
use crate::store::clock::{MINUTE, Millis};
use crate::store::{Delivery, Ending, Purpose, Seat, Stage, Tx};

/// How long a question may stay unread before its sender is told.
pub const UNREAD_TIMEOUT: Millis = 5 * MINUTE;
/// How long mail stays `read` when no end of a turn settles it.
pub const READ_TIMEOUT: Millis = 10 * MINUTE;

impl Delivery {
    pub fn is_open_question(&self) -> bool {
        self.purpose == Purpose::Question && self.ending.is_none()
    }

    /// Reopens a question that ended only because its recipient was gone.
    pub fn reopen(&mut self) {
        if self.ending == Some(Ending::Gone) {
            (self.ending, self.ending_id) = (None, None);
        }
    }

    /// Whether the message was typed into a pane, with no sign since that it was read.
    pub fn was_only_typed(&self) -> bool {
        !self.stage.is_unread() && self.read_at.is_none() && self.route == Some(Route::TMUX_POKE)
    }

    /// Returns the stage in which this delivery waits while it is unread.
    pub fn stored_stage(&self) -> Stage {
        if self.may_wake { Stage::Fresh } else { Stage::Quiet }
    }
}

/// Records that unread mail reached its reader. The caller saves `seat`.
pub fn read(tx: &Tx, delivery: &mut Delivery, seat: Option<&mut Seat>) -> Result<()> {
    if delivery.was_only_typed() {
        return tx.update_delivery(delivery, |it| it.read_at = Some(tx.now));
    }
    if !delivery.stage.is_unread() {
        return Ok(());
    }
    let no_turn_will_end = seat.as_ref().is_some_and(|seat| !seat.reports_turns);
    if let Some(seat) = seat.filter(|_| delivery.purpose == Purpose::Question) {
        seat.turn_questions += 1;
        // Skip foreign text, since `list` shows `last_asked` to agents that do not accept it.
        if delivery.foreign_id.is_none() {
            let start = tx.body_start(delivery.message_id)?;
            seat.last_asked = Some(first_words(&start, limits::ASKED_CHARS));
        }
    }
    loop_guard::follow(tx, delivery.agent_id, delivery.hops)?;
    tx.update_delivery(delivery, |it| {
        it.reopen();
        (it.stage, it.read_at, it.for_label) = (Stage::Read, Some(tx.now), false);
        it.due_at = (it.is_open_question() || no_turn_will_end).then_some(tx.now + READ_TIMEOUT);
    })
}

/// Records that the reader has finished with this mail. A question still needs its answer.
pub fn acknowledge(tx: &Tx, delivery: &mut Delivery) -> Result<()> {
    match delivery.stage {
        Stage::Done => Ok(()),
        _ if delivery.is_open_question() => {
            tx.update_delivery(delivery, |it| it.stage = Stage::Acked)
        }
        _ => tx.update_delivery(delivery, |it| finish(it, tx.now)),
    }
}

fn finish(delivery: &mut Delivery, now: Millis) {
    (delivery.stage, delivery.due_at) = (Stage::Done, None);
    delivery.done_at.get_or_insert(now);
}

/// Whether the question has an explicit answer. The first `reply` is the answer, and replaces an
/// implicit one taken from a turn's last message.
pub fn has_explicit_answer(tx: &Tx, delivery: &Delivery) -> Result<bool> {
    Ok(match (delivery.ending, delivery.ending_id) {
        (Some(Ending::Answered), Some(earlier)) => !tx.message(earlier)?.implicit,
        _ => false,
    })
}

pub fn answered(tx: &Tx, delivery: &mut Delivery, answer: MessageId) -> Result<()> {
    let stands = has_explicit_answer(tx, delivery)?;
    tx.update_delivery(delivery, |it| {
        if !stands {
            (it.ending, it.ending_id) = (Some(Ending::Answered), Some(answer));
        }
        it.read_at.get_or_insert(tx.now);
        finish(it, tx.now);
    })
}

/// Ends an open question that its recipient did not answer, and tells the asker.
///
/// `why` follows the recipient's name. The question keeps its stage.
pub fn unanswered(work: &Work, question: &mut Delivery, why: &str) -> Result<()> {
    let id = question.message_id;
    end(work, question, Ending::Unanswered, |name| {
        format!("{name} {why} without answering your question {id}. A later reply will reach you.")
    })
}

pub fn recipient_gone(work: &Work, question: &mut Delivery) -> Result<()> {
    let id = question.message_id;
    end(work, question, Ending::Gone, |name| {
        format!("{name} exited without answering your question {id}, which stays in its mailbox.")
    })
}

pub fn end(
    work: &Work,
    question: &mut Delivery,
    ending: Ending,
    text: impl FnOnce(&str) -> String,
) -> Result<()> {
    let notice = tell_asker(work, question, true, text)?;
    work.update_delivery(question, |it| {
        (it.ending, it.ending_id, it.due_at) = (Some(ending), Some(notice), None);
    })
}

/// Ends the agent's open questions that match `matches`, and returns their askers. The questions
/// stay in the mailbox.
pub fn end_questions(
    work: &Work,
    agent: AgentId,
    matches: impl Fn(&Delivery) -> bool,
    ending: Ending,
    what: &str,
) -> Result<Vec<AgentId>> {
    let mut askers = Vec::new();
    for mut question in work.whole_mailbox(agent, &Stage::UNFINISHED)? {
        if question.is_open_question() && matches(&question) {
            // Hide the cause from another owner, since it is this owner's text about their machine.
            let what = if question.foreign_id.is_some() { "cannot answer it now" } else { what };
            let id = question.message_id;
            let text =
                |name: &str| format!("Your question {id} is kept, unanswered. {name} {what}.");
            end(work, &mut question, ending, text)?;
            askers.push(question.sender_id);
        }
    }
    Ok(askers)
}

/// Makes mail unread again because its reader died or failed before dealing with it.
pub fn redeliver(tx: &Tx, delivery: &mut Delivery) -> Result<()> {
    tx.hint(delivery.agent_id);
    tx.update_delivery(delivery, |it| {
        (it.stage, it.redelivered, it.read_at) = (it.stored_stage(), true, None);
        (it.wake_id, it.carried_by) = (None, None);
        it.due_at = it.is_open_question().then_some(tx.now + UNREAD_TIMEOUT);
    })
}

/// Moves a delivery to the end of another agent's mailbox, unless that agent already has the
/// message.
pub fn redirect(tx: &Tx, mut delivery: Delivery, to: AgentId) -> Result<()> {
    tx.delete_delivery(&delivery)?;
    if tx.delivery(delivery.message_id, to)?.is_none() {
        delivery.agent_id = to;
        tx.insert_delivery(&mut delivery)?;
    }
    Ok(())
}
