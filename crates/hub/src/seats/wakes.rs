//! Decides when to wake a seat and what the wake carries, and records the result.
//!
//! Waking follows from state, not from events: there is unread mail, and no wake is outstanding. So
//! a restart or a race loses nothing, and a station can always ask again.

use crewline_protocol::ops::{AwaitWake, ClaimWake, Message, Presence};
use crewline_protocol::{AgentId, Carries, Error, Result, Route, Wake, WakeContent, WakeId};

use crate::call::caller::seat_ended;
use crate::call::context::{Cx, Look, Work};
use crate::call::paging::Page;
use crate::mail::reader::Reader;
use crate::mail::{loop_guard, progress, questions};
use crate::store::clock::{MINUTE, Millis, SECOND};
use crate::store::{Delivery, Filter, Foreign, Purpose, Seat, Stage, Tx};

/// The maximum number of wakes for one message.
pub const MAX_WAKES: i64 = 5;
/// How long a seat may be idle without confirming a wake before the wake counts as lost.
const CONFIRM_TIMEOUT: Millis = 10 * SECOND;
/// The maximum number of messages in one wake.
const MAX_CARRIED: usize = 50;

/// Returns the delay after `attempts` attempts: 2 s, 8 s, 32 s, and so on up to five minutes.
pub fn back_off(attempts: i64) -> Millis {
    ((2 * SECOND) << (2 * (attempts - 1).clamp(0, 4))).min(5 * MINUTE)
}

/// Waits for a wake to be due, and returns whether one is. The station then claims it.
pub async fn await_wake(cx: Cx, input: AwaitWake) -> Result<bool> {
    cx.wait(cx.wait, move |work, request| {
        let seat = work.seat(request.device()?, &input.seat)?.ok_or_else(seat_ended)?;
        let due = due_at(work, &seat, wakeable(work, &seat, input.talking)?)?;
        Ok(Look::due(due, work.now, seat.agent_id))
    })
    .await
}

/// The mail that may wake `seat`.
fn wakeable(work: &Work, seat: &Seat, talking: bool) -> Result<Filter> {
    Ok(Filter {
        team: None,
        purpose: talking.then_some(Purpose::Plain),
        trusted_only: work.takes_only_trusted(seat)?,
        fewer_wakes_than: Some(MAX_WAKES),
        foreign: Foreign::Answers,
    })
}

/// Returns when the next wake or confirmation timeout is due, assuming that nothing changes.
fn due_at(tx: &Tx, seat: &Seat, filter: Filter) -> Result<Option<Millis>> {
    // Timeouts run only while the seat is idle, since a client that is busy or showing a dialog
    // cannot accept a wake.
    let idle_since = (seat.state == Presence::Idle).then(|| seat.wake_at.max(seat.state_at));
    let first = |stage| Ok::<_, Error>(tx.mailbox(seat.agent_id, &[stage], filter, 1)?.pop());
    let due = if seat.obstacle.is_some() || tx.agent(seat.agent_id)?.muted {
        None
    } else if seat.wake_id.is_some() {
        idle_since.map(|since| since + CONFIRM_TIMEOUT)
    } else if first(Stage::Fresh)?.is_some() {
        Some(seat.retry_at)
    } else {
        let reminder = idle_since.zip(first(Stage::Woken)?);
        reminder.map(|(since, unread)| seat.retry_at.max(since + back_off(unread.wakes)))
    };
    Ok(due.and_then(|due| seat.unblocked_at(due)))
}

pub async fn claim_wake(cx: Cx, input: ClaimWake) -> Result<Option<Wake>> {
    let job = cx.job(move |work, request| {
        let mut seat = work.seat(request.device()?, &input.seat)?.ok_or_else(seat_ended)?;
        let filter = wakeable(work, &seat, input.talking)?;
        if !input.is_poke && due_at(work, &seat, filter)?.is_none_or(|due| due > work.now) {
            return Ok(None);
        }
        let wake = if seat.wake_id.is_some() && !input.is_poke {
            let problem = format!(
                "unconfirmed: {} did not accept the wake",
                work.config.clients.title(seat.client)
            );
            record_failure(&mut seat, work.now, problem);
            None
        } else {
            compose(work, &mut seat, filter, &input)?
        };
        work.save_seat(&seat)?;
        Ok(wake)
    });
    cx.store().write(job).await
}

fn compose(
    work: &Work,
    seat: &mut Seat,
    filter: Filter,
    claim: &ClaimWake,
) -> Result<Option<Wake>> {
    let (agent, id) = (seat.agent_id, work.new_wake_id(seat.agent_id)?);
    let team = work.home_team(agent)?;
    let max = match claim.carries {
        // A poke carries no mail, and the loop guard counted it when it was requested.
        _ if claim.is_poke => 0,
        Carries::AnyOne => 1,
        Carries::Exact | Carries::Prose => MAX_CARRIED,
    };
    let fresh = work.mailbox(agent, &[Stage::Fresh], filter, max)?;
    // The loop guard skips reminders, which `MAX_WAKES` limits, and any wake that includes the
    // owner's mail.
    let caused_by_agents = !fresh.is_empty() && fresh.iter().all(|delivery| delivery.by_agent);
    if caused_by_agents && !loop_guard::admit_wake(work, &team, agent, id)? {
        return Ok(None);
    }

    let (carried, mail) = mail_to_carry(work, seat, fresh, filter, claim)?;
    let unread = work.agent(agent)?.unread - carried.len() as i64;
    for mut delivery in carried {
        work.update_delivery(&mut delivery, |it| {
            (it.wakes, it.wake_id, it.carried_by) = (it.wakes + 1, Some(id), Some(id));
            // Record the route now, since a client can confirm a wake before its station reports it
            // as sent.
            it.route = claim.route.or(it.route);
        })?;
    }
    let content = if mail.is_empty() {
        work.count_wake(agent, Stage::Woken, filter, (id, claim.route))?;
        work.count_wake(agent, Stage::Fresh, filter, (id, claim.route))?;
        WakeContent::Notice
    } else {
        WakeContent::Mail(mail)
    };
    (seat.wake_id, seat.wake_at) = (Some(id), work.now);

    let questions = Filter { purpose: Some(Purpose::Question), ..Filter::default() };
    let in_progress = work.mailbox(agent, &Stage::IN_PROGRESS, questions, 5)?;
    let owed =
        in_progress.iter().filter(|it| it.is_open_question()).map(|it| it.message_id).collect();
    Ok(Some(Wake { id, to: work.name_in(team.id, agent)?, content, unread, owed }))
}

/// Returns the messages of `fresh` that fit in a wake whole and in order, along with earlier unread
/// mail from the same senders.
fn mail_to_carry(
    tx: &Tx,
    seat: &Seat,
    fresh: Vec<Delivery>,
    filter: Filter,
    claim: &ClaimWake,
) -> Result<(Vec<Delivery>, Vec<Message>)> {
    let any_wakes = Filter { fewer_wakes_than: None, ..filter };
    let mut queue =
        tx.mailbox(seat.agent_id, &[Stage::Quiet, Stage::Woken], any_wakes, MAX_CARRIED)?;
    queue.retain(|earlier| {
        let precedes =
            |it: &Delivery| it.sender_id == earlier.sender_id && it.position > earlier.position;
        !earlier.for_label && claim.carries != Carries::AnyOne && fresh.iter().any(precedes)
    });
    queue.extend(fresh);
    queue.sort_by_key(|delivery| delivery.position);

    let reader = Reader { folder: Some(&seat.cwd), ..Reader::of(&tx.agent(seat.agent_id)?) };
    let (mut page, mut mail) = (Page::new(claim.room), Vec::new());
    // A wake never carries foreign text. The reader gets a notice and fetches the mail.
    for delivery in queue.iter().take_while(|it| it.foreign_id.is_none()) {
        let message = reader.show_delivery(tx, delivery)?;
        if !(page.take_whole(&message) && claim.carries.takes(&message.body)) {
            break;
        }
        mail.push(message);
    }
    queue.truncate(mail.len());
    let has_news = queue.iter().any(|delivery| delivery.stage == Stage::Fresh);
    Ok(if has_news { (queue, mail) } else { Default::default() })
}

/// Records that the route accepted the wake. The mail is not yet read.
pub fn sent(tx: &Tx, seat: &Seat, wake: WakeId, route: Route) -> Result<()> {
    for mut delivery in tx.deliveries_in_wake(seat.agent_id, wake)? {
        tx.update_delivery(&mut delivery, |it| {
            it.route = Some(route);
            it.woken_at.get_or_insert(tx.now);
            if it.stage == Stage::Fresh {
                it.stage = Stage::Woken;
            }
        })?;
    }
    Ok(())
}

/// Records that the client received the wake, even if late. The mail that it carried is now read.
pub fn confirmed(tx: &Tx, seat: &mut Seat, wake: WakeId) -> Result<()> {
    if seat.wake_id == Some(wake) {
        seat.wake_id = None;
    }
    (seat.failures, seat.retry_at, seat.problem) = (0, 0, None);
    for mut delivery in tx.deliveries_in_wake(seat.agent_id, wake)? {
        if delivery.carried_by == Some(wake) {
            progress::read(tx, &mut delivery, Some(seat))?;
        } else if delivery.stage == Stage::Fresh {
            tx.update_delivery(&mut delivery, |it| it.stage = Stage::Woken)?;
        }
    }
    Ok(())
}

/// Records that the mail behind `wakes` was fetched, which is the only confirmation that some seats
/// give.
pub fn fetched(tx: &Tx, agent: AgentId, wakes: &[WakeId]) -> Result<()> {
    let seat = if wakes.is_empty() { None } else { tx.seat_of(agent)? };
    match seat {
        Some(mut seat)
            if !seat.reports_turns && seat.wake_id.is_some_and(|it| wakes.contains(&it)) =>
        {
            forget(&mut seat);
            tx.save_seat(&seat)
        }
        _ => Ok(()),
    }
}

pub fn failed(tx: &Tx, seat: &mut Seat, wake: WakeId, reason: String, refused: bool) -> Result<()> {
    if seat.wake_id == Some(wake) {
        record_failure(seat, tx.now, reason);
    }
    for mut delivery in tx.deliveries_in_wake(seat.agent_id, wake)? {
        tx.update_delivery(&mut delivery, |it| {
            it.stage = it.stored_stage();
            it.wakes = if refused { MAX_WAKES } else { it.wakes };
        })?;
    }
    Ok(())
}

fn record_failure(seat: &mut Seat, now: Millis, problem: String) {
    seat.failures += 1;
    (seat.wake_id, seat.retry_at, seat.problem) =
        (None, now + back_off(seat.failures), Some(problem));
}

/// Withdraws a wake if, since it was claimed, the seat has turned out to bypass approvals.
pub fn withdraw_if_held(work: &Work, seat: &mut Seat, wake: WakeId) -> Result<Option<String>> {
    if !work.takes_only_trusted(seat)? {
        return Ok(None);
    }
    let deliveries = work.deliveries_in_wake(seat.agent_id, wake)?;
    if deliveries.iter().all(|delivery| delivery.trusted) {
        return Ok(None);
    }
    if deliveries.iter().any(|it| !it.trusted && it.is_open_question()) {
        questions::alert_to_hold(work, seat.agent_id)?;
    }
    for mut delivery in deliveries {
        work.update_delivery(&mut delivery, reset_wakes)?;
        // Hint the sender, so that a call waiting for the answer can report the hold.
        work.hint(delivery.sender_id);
    }
    forget(seat);
    let reason = "Crewline held a peer's message because this window bypasses approvals. \
                  `crewline config set wakeUnrestricted true` allows such wakes.";
    Ok(Some(reason.to_owned()))
}

/// Resets unread mail to its state before any wake.
pub fn reset_wakes(delivery: &mut Delivery) {
    (delivery.wakes, delivery.wake_id, delivery.carried_by) = (0, None, None);
    if delivery.stage == Stage::Woken {
        delivery.stage = delivery.stored_stage();
    }
}

/// Drops the seat's outstanding wake and its back-off.
pub fn forget(seat: &mut Seat) {
    (seat.wake_id, seat.failures, seat.retry_at, seat.problem) = (None, 0, 0, None);
}

/// Resets the back-off and the wake limit, because a person is present and may have fixed the
/// cause.
pub fn reset_retries(tx: &Tx, seat: &mut Seat) -> Result<()> {
    (seat.failures, seat.retry_at, seat.problem) = (0, 0, None);
    for mut delivery in tx.whole_mailbox(seat.agent_id, &[Stage::Fresh, Stage::Woken])? {
        if delivery.wakes >= MAX_WAKES {
            tx.update_delivery(&mut delivery, |it| it.wakes = 1)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn back_off_grows_to_five_minutes() {
        let seconds = [0, 1, 2, 3, 4, 5, 900].map(|attempts| back_off(attempts) / SECOND);
        assert_eq!(seconds, [2, 2, 8, 32, 128, 300, 300]);
    }
}
