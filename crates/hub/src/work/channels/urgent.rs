//! Waking a coordinator for an urgent event.
//!
//! The hub knows of no open waits. So an event that is still unread after a moment shows that its
//! coordinator is not waiting for it, and only then is a notice sent.

use std::time::Duration;

use crewline_protocol::ops::ReportKind;
use crewline_protocol::{MessageId, Name, Result};

use crate::call::caller::Caller;
use crate::call::context::{Cx, Work};
use crate::mail::post::{self, Sender};
use crate::mail::progress;
use crate::store::clock::Millis;
use crate::store::{Channel, Event};

const GRACE: Millis = 500;
const BATCH: i64 = 200;

pub(super) fn note(work: &Work, reporter: &Caller, channel: &mut Channel) -> Result<()> {
    let hops = reporter.as_sender(work)?.hops;
    channel.urgent_hops =
        if channel.urgent_at.is_some() { hops.max(channel.urgent_hops) } else { hops };
    channel.urgent_at.get_or_insert(work.now + GRACE);
    Ok(())
}

/// Upkeep would do the same, but some seconds later.
pub(super) fn tell_soon(cx: Cx) {
    tokio::spawn(async move {
        tokio::time::sleep(Duration::from_millis(GRACE.unsigned_abs() + 1)).await;
        cx.store().write_behind(cx.job(|work, _| tell_those_due(work)));
    });
}

pub fn tell_those_due(work: &Work) -> Result<()> {
    for mut channel in work.urgent_channels(BATCH)? {
        let (due, later): (Vec<_>, Vec<_>) = (work.untold_events(channel.id)?.into_iter())
            .partition(|event| event.reported_at + GRACE <= work.now);
        if !due.is_empty() {
            let team = work.team(channel.team_id)?;
            // It is trusted as an answer is: the coordinator gave its workers the token.
            let crewline = Sender::crewline(work, channel.coordinator_id)?;
            let sender = Sender { hops: channel.urgent_hops, by_agent: true, ..crewline };
            let text = words(&channel.name, &due);
            let notice = post::notify(work, &team, sender, channel.coordinator_id, &text, true)?;
            for event in due {
                work.save_event(&Event { untold: false, notice_id: Some(notice), ..event })?;
            }
        }
        channel.urgent_at = later.first().map(|event| event.reported_at + GRACE);
        work.save_channel(&channel)?;
    }
    Ok(())
}

/// Names alone, since a notice never quotes a peer.
fn words(channel: &Name, events: &[Event]) -> String {
    let fact = |event: &Event| match event.kind {
        ReportKind::Blocked => format!("{} is blocked", event.worker),
        _ => "every declared worker is done".to_owned(),
    };
    let mut facts: Vec<_> = events.iter().map(fact).collect();
    facts.sort();
    facts.dedup();
    format!(
        "In your channel {channel}, {}. Take the reports with wait_worker_event.",
        facts.join(", and ")
    )
}

/// A notice that is still unread has nothing left to say once its events have been taken.
pub(super) fn withdraw(work: &Work, channel: &Channel, notice: MessageId) -> Result<()> {
    let delivery = work.delivery(notice, work.agent_now(channel.coordinator_id)?.id)?;
    match delivery.filter(|it| it.stage.is_unread()) {
        Some(mut delivery) if !work.is_notice_of_unread(channel.id, notice)? => {
            progress::acknowledge(work, &mut delivery)
        }
        _ => Ok(()),
    }
}
