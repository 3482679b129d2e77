//! Seats that have no tools. Their mail is typed into a pane, and their answers are read from the
//! screen.

use crewline_protocol::ops::{AwaitOwed, Owed};
use crewline_protocol::{Body, MessageId, Result, WakeId, limits};

use super::wakes;
use crate::call::caller::seat_ended;
use crate::call::context::{Cx, Look, Work};
use crate::mail::{progress, send};
use crate::store::{Delivery, Filter, Purpose, Seat, Stage, Tx};

/// The maximum number of questions that a screen is watched for at once.
const MAX_WATCHED: usize = 100;

/// Marks the mail in `wake` as delivered, so that it is not typed again. Nothing proves that a
/// model has read it, so its receipt stays at `woken`.
pub fn typed(tx: &Tx, seat: &mut Seat, wake: WakeId) -> Result<()> {
    let carried = tx.deliveries_in_wake(seat.agent_id, wake)?;
    wakes::confirmed(tx, seat, wake)?;
    for delivery in carried {
        if let Some(mut delivery) = tx.delivery(delivery.message_id, seat.agent_id)? {
            tx.update_delivery(&mut delivery, |it| it.read_at = None)?;
        }
    }
    tx.hint(seat.agent_id);
    Ok(())
}

pub async fn await_owed(cx: Cx, input: AwaitOwed) -> Result<Vec<Owed>> {
    cx.wait(cx.wait, move |work, request| {
        let seat = work.seat(request.device()?, &input.seat)?.ok_or_else(seat_ended)?;
        let questions = Filter { purpose: Some(Purpose::Question), ..Filter::default() };
        let in_progress =
            work.mailbox(seat.agent_id, &Stage::IN_PROGRESS, questions, MAX_WATCHED)?;
        let owed: Vec<_> =
            in_progress.iter().filter(|it| it.is_open_question()).map(owed).collect();
        Ok(Look::ready_if(!owed.is_empty(), owed, seat.agent_id))
    })
    .await
}

fn owed(delivery: &Delivery) -> Owed {
    let lines = delivery.screen_lines.and_then(|lines| lines.try_into().ok());
    Owed { question: delivery.message_id, lines: lines.unwrap_or(limits::DEFAULT_LINES) }
}

pub fn answered(
    work: &Work,
    seat: &Seat,
    question: MessageId,
    text: String,
    truncated: bool,
) -> Result<()> {
    let delivery = work.delivery(question, seat.agent_id)?.filter(Delivery::is_open_question);
    let Some(mut delivery) = delivery else { return Ok(()) };
    match Body::parse(text) {
        Ok(body) => send::answer_for(work, seat, delivery, &body, |it| it.truncated = truncated),
        Err(_) => progress::unanswered(work, &mut delivery, "printed its markers"),
    }
}
