//! What a seat's turns mean for the mail that was read in them.

use crewline_protocol::ops::{InputSource, TurnEnd};
use crewline_protocol::{Result, WakeId};

use super::{blockers, wakes};
use crate::call::context::Work;
use crate::mail::turn_end::{self, CompletedTurn};
use crate::mail::{loop_guard, progress};
use crate::store::{Delivery, Seat, Stage};

/// Records that something entered a turn. Gives the reason, if it is a wake to be withdrawn.
pub fn input(
    work: &Work,
    seat: &mut Seat,
    turn: String,
    source: InputSource,
) -> Result<Option<String>> {
    let wake = match source {
        InputSource::Wake(wake) | InputSource::WakeOnApproval(wake) => Some(wake),
        InputSource::Person | InputSource::Other => None,
    };
    if let InputSource::WakeOnApproval(wake) = source
        && let Some(reason) = wakes::withdraw_if_held(work, seat, wake)?
    {
        return Ok(Some(reason));
    }
    let is_known_turn = seat.turn.as_ref() == Some(&turn);
    if !is_known_turn {
        abandon(work, seat)?;
        (seat.turn, seat.turn_open) = (Some(turn), true);
        (seat.turn_wake_id, seat.turn_questions) = (wake, fetched_ahead(work, seat, wake)?);
    }
    match wake {
        Some(wake) => wakes::confirmed(work, seat, wake)?,
        // A station that has restarted reports the latest turn again, though it is long over.
        None if !seat.turn_open => {}
        None => {
            seat.turn_wake_id = None;
            if source == InputSource::Person {
                loop_guard::restart(work, seat.agent_id)?;
                wakes::start_afresh(work, seat)?;
            }
        }
    }
    Ok(None)
}

/// How many questions a turn had read before it was reported. A client's tool call and that report
/// come by different ways, so the call can be first. It shows in the wake's question being in hand.
fn fetched_ahead(work: &Work, seat: &Seat, wake: Option<WakeId>) -> Result<i64> {
    if seat.turn_questions == 0 || wake.is_none() {
        return Ok(0);
    }
    let in_hand = work.whole_mailbox(seat.agent_id, &Stage::IN_HAND)?;
    let is_ahead = in_hand.iter().any(|it| it.is_open_question() && it.wake_id == wake);
    Ok(if is_ahead { seat.turn_questions } else { 0 })
}

/// Ends the open turn, if any, when something shows that it is over though no end was reported.
pub fn abandon(work: &Work, seat: &mut Seat) -> Result<()> {
    match seat.turn.clone().filter(|_| seat.turn_open) {
        Some(turn) => ended(work, seat, turn, TurnEnd::Interrupted),
        None => Ok(()),
    }
}

pub fn ended(work: &Work, seat: &mut Seat, turn: String, end: TurnEnd) -> Result<()> {
    if seat.turn.as_ref() != Some(&turn) {
        // Its start was missed, so nothing is known of what went into it.
        (seat.turn, seat.turn_wake_id) = (Some(turn), None);
    } else if !seat.turn_open {
        return Ok(());
    }
    seat.turn_open = false;
    if matches!(end, TurnEnd::Completed { .. }) {
        blockers::clear(work, seat)?;
    }
    let in_hand = work.whole_mailbox(seat.agent_id, &Stage::IN_HAND)?;
    match end {
        TurnEnd::Completed { last_message, background_work } => {
            let subject =
                in_hand.iter().find(|it| it.is_open_question() && was_only_about(seat, it));
            let turn = CompletedTurn {
                seat,
                last_message,
                question: subject.map(|question| question.message_id),
                has_background_work: background_work,
                confined_to: None,
            };
            turn_end::settle(work, turn, in_hand)?;
        }
        // The person stopped it on purpose, so waking it again for the same mail would be rude.
        TurnEnd::Interrupted => {
            for mut question in in_hand.into_iter().filter(Delivery::is_open_question) {
                progress::unanswered(work, &mut question, "was interrupted")?;
                progress::acknowledge(work, &mut question)?;
            }
        }
        TurnEnd::Failed => {
            for mut delivery in in_hand {
                progress::redeliver(work, &mut delivery)?;
                seat.retry_at = seat.retry_at.max(work.now + wakes::back_off(delivery.wakes));
                if delivery.is_open_question() && delivery.wakes >= wakes::MAX_WAKES {
                    progress::unanswered(work, &mut delivery, "failed turn after turn")?;
                }
            }
        }
    }
    seat.turn_questions = 0;
    Ok(())
}

/// Whether `question` started the turn, nothing else steered it, and its own owner asked.
fn was_only_about(seat: &Seat, question: &Delivery) -> bool {
    let started_it = seat.turn_wake_id.is_some()
        && (seat.turn_wake_id == question.wake_id || seat.turn_wake_id == question.carried_by);
    started_it && seat.turn_questions == 1 && question.foreign_id.is_none()
}
