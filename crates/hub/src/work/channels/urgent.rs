//! Waking a coordinator for an urgent event.
//!
//! The hub does not track open waits. If an event is still unread after a short delay, its
//! coordinator is not waiting for it, and only then is a notice sent.

use std::time::Duration;

use crewline_protocol::ops::ReportKind;
use crewline_protocol::{MessageId, Name, Result};

use crate::call::caller::Caller;
use crate::call::context::{Cx, Work};
use crate::mail::post::{self, Sender};
use crate::mail::progress;
use crate::store::clock::Millis;
use crate::store::{AgentKind, Channel, Event};

const GRACE: Millis = 500;
const BATCH_SIZE: i64 = 200;

pub(super) fn note(work: &Work, reporter: &Caller, channel: &mut Channel) -> Result<()> {
    let hops = reporter.as_sender(work)?.hops;
    channel.urgent_hops =
        if channel.urgent_at.is_some() { hops.max(channel.urgent_hops) } else { hops };
    channel.urgent_at.get_or_insert(work.now + GRACE);
    Ok(())
}

/// Sends the due notices once the grace period ends. Upkeep also does this, but seconds later.
pub(super) fn schedule_notices(cx: Cx) {
    tokio::spawn(async move {
        tokio::time::sleep(Duration::from_millis(GRACE.unsigned_abs() + 1)).await;
        cx.store().write_in_background(cx.job(|work, _| send_due_notices(work)));
    });
}

pub fn send_due_notices(work: &Work) -> Result<()> {
    for mut channel in work.urgent_channels(BATCH_SIZE)? {
        let (due, later): (Vec<_>, Vec<_>) = (work.unnotified_events(channel.id)?.into_iter())
            .partition(|event| event.reported_at + GRACE <= work.now);
        if !due.is_empty() {
            let team = work.team(channel.team_id)?;
            // The notice is trusted like an answer, because the coordinator gave its workers the
            // token.
            let crewline = Sender::crewline(work, channel.coordinator_id)?;
            let sender = Sender { hops: channel.urgent_hops, by_agent: true, ..crewline };
            let text = notice_text(&channel.name, &due, work.agent(channel.coordinator_id)?.kind);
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

/// Builds the notice. It has only names, since a notice never quotes a peer.
fn notice_text(channel: &Name, events: &[Event], reader: AgentKind) -> String {
    let fact = |event: &Event| match event.kind {
        ReportKind::Blocked => format!("{} is blocked", event.worker),
        _ => "every declared worker is done".to_owned(),
    };
    let mut facts: Vec<_> = events.iter().map(fact).collect();
    facts.sort();
    facts.dedup();
    let means = match reader {
        AgentKind::Human => format!("`crewline channel wait {channel}`"),
        _ => "wait_worker_event".into(),
    };
    format!("In your channel {channel}, {}. Take the reports with {means}.", facts.join(", and "))
}

/// Withdraws an unread notice once all of its events have been read.
pub(super) fn withdraw(work: &Work, channel: &Channel, notice: MessageId) -> Result<()> {
    let delivery = work.delivery(notice, work.current_agent(channel.coordinator_id)?.id)?;
    match delivery.filter(|it| it.stage.is_unread()) {
        Some(mut delivery) if !work.is_notice_of_unread(channel.id, notice)? => {
            progress::acknowledge(work, &mut delivery)
        }
        _ => Ok(()),
    }
}
