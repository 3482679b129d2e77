//! Receipts, which say how far a message got and what is holding it up.

use std::collections::BTreeMap;

use crewline_protocol::ops::{DeliveryState, GetDeliveryStatus, Receipt, Receipts};
use crewline_protocol::{AgentAddress, Error, MessageId, Result};

use super::reader::Reader;
use crate::access::foreign;
use crate::call::context::{Cx, Work};
use crate::call::paging::Page;
use crate::runs;
use crate::seats::blockers;
use crate::seats::wakes::MAX_WAKES;
use crate::store::clock::{Millis, timestamp};
use crate::store::{Agent, Delivery, Ending, Filter, Seat, Stage};

pub async fn get_delivery_status(cx: Cx, input: GetDeliveryStatus) -> Result<Receipts> {
    cx.store().caught_up().await;
    cx.read(move |work, caller| {
        let all = of_message(work, caller.reader(), caller.message(work, &input.id)?.id)?;
        Ok(fit(all, Page::for_model(&caller.request.acting)))
    })
    .await
}

/// Keeps the receipts that fit `page`, preferring those with a reason, and counts the rest.
pub fn fit(mut deliveries: Vec<Receipt>, page: Option<Page>) -> Receipts {
    let mut not_shown = BTreeMap::new();
    if let Some(mut page) = page {
        deliveries.sort_by_key(|receipt| (receipt.reason.is_none(), receipt.state));
        let shown = deliveries.iter().take_while(|receipt| page.take_json(receipt)).count();
        for receipt in deliveries.split_off(shown) {
            *not_shown.entry(receipt.state.to_string()).or_default() += 1;
        }
        deliveries.sort_by_key(|receipt| receipt.to.as_str().to_lowercase());
    }
    Receipts { deliveries, not_shown }
}

pub fn of_message(work: &Work, reader: Reader, id: MessageId) -> Result<Vec<Receipt>> {
    each_of(work, id, |delivery| of_delivery(work, reader, delivery))
}

/// Like [`of_message`], but with the time at which each state was reached. Models do not get these
/// times, which would waste tokens.
pub fn with_times(work: &Work, reader: Reader, id: MessageId) -> Result<Vec<Receipt>> {
    each_of(work, id, |delivery| {
        let receipt = of_delivery(work, reader, delivery)?;
        let reached =
            |state, at: Option<Millis>| at.filter(|_| receipt.state >= state).map(timestamp);
        Ok(Receipt {
            woken_at: reached(DeliveryState::Woken, delivery.woken_at),
            read_at: reached(DeliveryState::Read, delivery.read_at),
            done_at: reached(DeliveryState::Done, delivery.done_at),
            ..receipt
        })
    })
}

fn each_of(
    work: &Work,
    id: MessageId,
    receipt: impl Fn(&Delivery) -> Result<Receipt>,
) -> Result<Vec<Receipt>> {
    let deliveries = work.deliveries_of(id)?;
    let mut receipts: Vec<_> = deliveries.iter().map(receipt).collect::<Result<_>>()?;
    receipts.sort_by_key(|receipt| receipt.to.as_str().to_lowercase());
    Ok(receipts)
}

pub fn of_delivery(work: &Work, reader: Reader, delivery: &Delivery) -> Result<Receipt> {
    let state = match delivery.stage {
        _ if delivery.was_only_typed() => DeliveryState::Woken,
        Stage::Fresh | Stage::Quiet | Stage::Held => DeliveryState::Stored,
        Stage::Woken => DeliveryState::Woken,
        Stage::Read | Stage::Acked => DeliveryState::Read,
        Stage::Done => DeliveryState::Done,
    };
    let to = reader.address(work, delivery.team_id, delivery.agent_id)?;
    // The reason that another owner's own mail is held describes their machine, so it is private.
    let is_private = || {
        Ok::<_, Error>(
            delivery.foreign_id.is_none()
                && reader.owner != Some(work.agent(delivery.agent_id)?.owner_id),
        )
    };
    let is_held_up = delivery.stage.is_unread() || delivery.ending == Some(Ending::Unanswered);
    let may_be_blocked =
        is_held_up && delivery.stage != Stage::Done && delivery.foreign_id.is_none();
    let seat =
        if may_be_blocked && !is_private()? { work.seat_of(delivery.agent_id)? } else { None };
    let cause = seat.as_ref().and_then(|seat| seat.blocked_by(work.now));
    let blocked = seat.map(|seat| blockers::describe(work, &seat)).transpose()?.flatten();
    let reason = match delivery.stage.is_unread() {
        _ if blocked.is_some() => blocked,
        true if is_private()? => None,
        true => explain(work, delivery, &to)?,
        false if delivery.ending == Some(Ending::Unanswered) => Some("unanswered".to_owned()),
        false => delivery
            .was_only_typed()
            .then(|| "typed into its pane, which cannot confirm reading".to_owned()),
    };
    let transport_used = delivery.route.filter(|_| state != DeliveryState::Stored);
    let (woken_at, read_at, done_at) = Default::default();
    Ok(Receipt { to, state, transport_used, reason, cause, woken_at, read_at, done_at })
}

/// Explains why mail that should have woken the agent is still waiting, if there is any.
pub fn why_held(work: &Work, agent: &Agent, seat: Option<&Seat>) -> Result<Option<String>> {
    // Without a seat, only the loop guard is reported. The agent's state shows that it is not
    // running.
    let stages = if seat.is_some() {
        &[Stage::Held, Stage::Fresh, Stage::Woken][..]
    } else {
        &[Stage::Held]
    };
    for stage in stages.iter().filter(|_| agent.unread > 0) {
        let first = work.mailbox(agent.id, &[*stage], Filter::default(), 1)?.pop();
        if let Some(why) = first.map(|it| why_unread(work, &it)).transpose()?.flatten() {
            return Ok(Some(why));
        }
    }
    Ok(None)
}

pub fn why_unread(work: &Work, delivery: &Delivery) -> Result<Option<String>> {
    let reader = Reader::of(&work.agent(delivery.agent_id)?);
    explain(work, delivery, &reader.address(work, delivery.team_id, delivery.agent_id)?)
}

fn explain(work: &Work, delivery: &Delivery, to: &AgentAddress) -> Result<Option<String>> {
    if delivery.foreign_id.is_some() {
        return Ok(foreign::why_unread(work, delivery)?.map(Into::into));
    }
    let agent = work.agent(delivery.agent_id)?;
    if delivery.stage == Stage::Held {
        let why = agent.guard.map(|why| format!(": {why}")).unwrap_or_default();
        return Ok(Some(format!(
            "held by the loop guard{why}; `crewline resume {to}` releases it"
        )));
    }
    let Some(seat) = work.seat_of(agent.id)? else {
        if agent.client.is_none() {
            return Ok(None);
        }
        let place = work.pane_of(agent.id)?.map(|pane| format!(" in its pane {}", pane.label));
        return Ok(Some(format!("{to} is not running{}", place.unwrap_or_default())));
    };
    Ok(if delivery.stage == Stage::Quiet {
        Some("stored without a wake".to_owned())
    } else if agent.muted {
        Some(format!("held: {to} is muted; `crewline resume {to}` releases it"))
    } else if let Some(blocked) = blockers::describe(work, &seat)? {
        Some(blocked)
    } else if seat.is_run() {
        runs::why_unread(work, delivery)?
    } else if seat.obstacle.is_some() {
        seat.obstacle
    } else if !delivery.trusted && work.takes_only_trusted(&seat)? {
        Some(format!(
            "held: {to} bypasses approvals; its owner can release this with `crewline approve`, or allow such wakes with \
             `crewline config set wakeUnrestricted true`"
        ))
    } else if let Some(problem) = seat.hold.or(seat.problem) {
        Some(problem)
    } else if delivery.wakes >= MAX_WAKES && seat.wake_id != delivery.wake_id {
        Some(format!("still unread after {MAX_WAKES} wakes; `crewline resume {to}` tries again"))
    } else if delivery.stage == Stage::Woken && seat.wake_id.is_some() {
        Some(format!(
            "unconfirmed: {} has not accepted the wake yet",
            work.config.clients.title(seat.client)
        ))
    } else {
        None
    })
}
