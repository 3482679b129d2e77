//! Receipts: how far a message got, and what keeps it there.

use crewline_protocol::ops::{DeliveryState, GetDeliveryStatus, Receipt, Receipts};
use crewline_protocol::{MessageId, Name, Result};

use crate::context::{Cx, Work};
use crate::store::{Delivery, Ending, Stage};
use crate::wakes::MOST_WAKES;

pub async fn get_delivery_status(cx: Cx, input: GetDeliveryStatus) -> Result<Receipts> {
    cx.store().caught_up().await;
    cx.read(move |work, caller| {
        Ok(Receipts { deliveries: of_message(work, caller.message(work, &input.id)?.id)? })
    })
    .await
}

pub fn of_message(work: &Work, id: MessageId) -> Result<Vec<Receipt>> {
    let deliveries = work.deliveries_of(id)?;
    let mut receipts: Vec<_> =
        deliveries.iter().map(|delivery| of_delivery(work, delivery)).collect::<Result<_>>()?;
    receipts.sort_by_key(|receipt| receipt.to.key());
    Ok(receipts)
}

pub fn of_delivery(work: &Work, delivery: &Delivery) -> Result<Receipt> {
    let state = match delivery.stage {
        Stage::Fresh | Stage::Quiet | Stage::Held => DeliveryState::Stored,
        Stage::Woken => DeliveryState::Woken,
        Stage::Read | Stage::Acked => DeliveryState::Read,
        Stage::Done => DeliveryState::Done,
    };
    let to = work.name_in(delivery.team_id, delivery.agent_id)?;
    let reason = match delivery.stage.is_unread() {
        true => why_unread(work, delivery, &to)?,
        false => (delivery.ending == Some(Ending::Unanswered)).then(|| "unanswered".to_owned()),
    };
    let transport_used = delivery.route.filter(|_| state != DeliveryState::Stored);
    Ok(Receipt { to, state, transport_used, reason })
}

fn why_unread(work: &Work, delivery: &Delivery, to: &Name) -> Result<Option<String>> {
    let agent = work.agent(delivery.agent_id)?;
    if delivery.stage == Stage::Held {
        let why = agent.guard.map(|why| format!(": {why}")).unwrap_or_default();
        return Ok(Some(format!("held by the loop guard{why}; `crewline resume {to}` lets it go")));
    }
    let Some(seat) = work.seat_of(agent.id)? else {
        return Ok(agent.client.map(|_| format!("{to} is not running")));
    };
    Ok(if delivery.stage == Stage::Quiet {
        Some("stored without a wake".to_owned())
    } else if seat.obstacle.is_some() {
        seat.obstacle
    } else if !delivery.trusted && work.takes_only_trusted(&seat)? {
        Some(format!(
            "held: {to} bypasses approvals; its owner can allow such wakes with \
             `crewline config set wakeUnrestricted true`"
        ))
    } else if let Some(problem) = seat.problem {
        Some(problem)
    } else if delivery.wakes >= MOST_WAKES && seat.wake_id != delivery.wake_id {
        Some(format!("still unread after {MOST_WAKES} wakes; `crewline resume {to}` tries again"))
    } else if delivery.stage == Stage::Woken && seat.wake_id.is_some() {
        Some(format!("unconfirmed: {} has not taken the wake in yet", seat.client.title()))
    } else {
        None
    })
}
