//! Tracks a seat's turns, and settles the mail that was read in them.

use crewline_protocol::ops::{InputSource, TurnEnd};
use crewline_protocol::{Result, WakeId};

use super::{blockers, wakes};
use crate::call::context::Work;
use crate::mail::turn_end::{self, CompletedTurn};
use crate::mail::{loop_guard, progress};
use crate::store::{Delivery, Seat, Stage};

/// Records an input to a turn. If the input is a wake that must be withdrawn, returns the reason.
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
        (seat.turn_wake_id, seat.turn_questions) = (wake, questions_read_early(work, seat, wake)?);
    }
    match wake {
        Some(wake) => wakes::confirmed(work, seat, wake)?,
        // A station that has restarted reports the latest turn again, even if that turn has ended.
        None if !seat.turn_open => {}
        None => {
            seat.turn_wake_id = None;
            if source == InputSource::Person {
                loop_guard::restart(work, seat.agent_id)?;
                wakes::reset_retries(work, seat)?;
            }
        }
    }
    Ok(None)
}

/// Returns how many questions a turn read before its start was reported.
///
/// A client's tool call and the report arrive separately, so the call can come first. In that case
/// the wake's question is already in progress.
fn questions_read_early(work: &Work, seat: &Seat, wake: Option<WakeId>) -> Result<i64> {
    if seat.turn_questions == 0 || wake.is_none() {
        return Ok(0);
    }
    let in_progress = work.whole_mailbox(seat.agent_id, &Stage::IN_PROGRESS)?;
    let is_ahead = in_progress.iter().any(|it| it.is_open_question() && it.wake_id == wake);
    Ok(if is_ahead { seat.turn_questions } else { 0 })
}

/// Ends the open turn, if any, as interrupted. Used when a turn is over but no end was reported.
pub fn abandon(work: &Work, seat: &mut Seat) -> Result<()> {
    match seat.turn.clone().filter(|_| seat.turn_open) {
        Some(turn) => ended(work, seat, turn, TurnEnd::Interrupted),
        None => Ok(()),
    }
}

pub fn ended(work: &Work, seat: &mut Seat, turn: String, end: TurnEnd) -> Result<()> {
    if seat.turn.as_ref() != Some(&turn) {
        // The turn's start was missed, so its inputs are unknown.
        (seat.turn, seat.turn_wake_id) = (Some(turn), None);
    } else if !seat.turn_open {
        return Ok(());
    }
    seat.turn_open = false;
    if matches!(end, TurnEnd::Completed { .. }) {
        blockers::clear(work, seat)?;
    }
    let in_progress = work.whole_mailbox(seat.agent_id, &Stage::IN_PROGRESS)?;
    match end {
        TurnEnd::Completed { last_message, background_work } => {
            let subject =
                in_progress.iter().find(|it| it.is_open_question() && was_only_about(seat, it));
            let turn = CompletedTurn {
                seat,
                last_message,
                question: subject.map(|question| question.message_id),
                has_background_work: background_work,
                confined_to: None,
            };
            turn_end::settle(work, turn, in_progress)?;
        }
        // The person stopped the turn on purpose, so do not wake the seat again for the same mail.
        TurnEnd::Interrupted => {
            for mut question in in_progress.into_iter().filter(Delivery::is_open_question) {
                progress::unanswered(work, &mut question, "was interrupted")?;
                progress::acknowledge(work, &mut question)?;
            }
        }
        TurnEnd::Failed => {
            for mut delivery in in_progress {
                progress::redeliver(work, &mut delivery)?;
                seat.retry_at = seat.retry_at.max(work.now + wakes::back_off(delivery.wakes));
                if delivery.is_open_question() && delivery.wakes >= wakes::MAX_WAKES {
                    progress::unanswered(work, &mut delivery, "failed several turns")?;
                }
            }
        }
    }
    seat.turn_questions = 0;
    Ok(())
}

/// Whether `question` started the turn, was the turn's only input, and is not foreign.
fn was_only_about(seat: &Seat, question: &Delivery) -> bool {
    let started_it = seat.turn_wake_id.is_some()
        && (seat.turn_wake_id == question.wake_id || seat.turn_wake_id == question.carried_by);
    started_it && seat.turn_questions == 1 && question.foreign_id.is_none()
}
