//! Reading and listing channels. Nothing here consumes an event.

use std::collections::BTreeMap;

use crewline_protocol::ops::{
    Channels, ExportChannel, Exported, LastEvent, ListChannels, ListedChannel, News, ReadEvents,
    WorkerEvent,
};
use crewline_protocol::{Code, Error, Name, Result, limits};

use super::{admit, unknown};
use crate::call::context::Cx;
use crate::call::paging::Page;
use crate::store::clock::{Millis, timestamp};
use crate::store::{Channel, Event, Tx, Worker};

const DEFAULT_LIMIT: u32 = 50;
const MAX_LISTED: i64 = 100;

pub async fn read_events(cx: Cx, input: ReadEvents) -> Result<News> {
    // Treat 0 as unset, since a model that fills in every field passes 0 for unused ones.
    let limit =
        input.limit.filter(|it| *it > 0).unwrap_or(DEFAULT_LIMIT).min(limits::RESULT_MESSAGES);
    cx.store().caught_up().await;
    cx.read(move |work, caller| {
        let channel = admit(work, caller, &input.channel, &input.token)?;
        let (events, offset) = match input.seq.filter(|seq| *seq > 0) {
            Some(seq) => {
                let gone = || Error::new(Code::InvalidInput, format!("no event {seq} is kept"));
                (vec![work.event(channel.id, seq)?.ok_or_else(gone)?], input.offset.unwrap_or(0))
            }
            None => (work.newest_events(channel.id, limit.into())?, 0),
        };
        let (page, workers) = (Page::for_caller(&caller.request.acting), work.workers(channel.id)?);
        let mut news = news(work, &channel, &workers, &events, page, offset)?;
        news.events.reverse();
        Ok(news)
    })
    .await
}

/// Returns a channel's status, with as many of `events` as fit.
pub(super) fn news(
    tx: &Tx,
    channel: &Channel,
    workers: &[Worker],
    events: &[Event],
    mut page: Page,
    offset: usize,
) -> Result<News> {
    let worker_last_event = last_events(workers, tx.now);
    page.reserve(&worker_last_event);
    let events = those_that_fit(tx, events, page, offset)?;
    let hint = events.iter().find_map(|WorkerEvent { seq, next_offset, .. }| {
        let offset = (*next_offset)?;
        Some(format!(
            "A message is cut short. Read on with read_events, seq {seq}, offset {offset}."
        ))
    });
    let finished = is_finished(channel, workers);
    Ok(News { events, unread_count: channel.unread, worker_last_event, finished, hint })
}

/// Whether every worker is done. A channel with no declared workers never finishes, since another
/// worker may still report.
fn is_finished(channel: &Channel, workers: &[Worker]) -> bool {
    channel.finished && workers.iter().any(|worker| worker.declared)
}

/// Returns the events that fit `page`. Only the first is truncated. A later one that does not fit
/// is left for the next page.
fn those_that_fit(
    tx: &Tx,
    events: &[Event],
    mut page: Page,
    offset: usize,
) -> Result<Vec<WorkerEvent>> {
    let mut shown = Vec::new();
    for event in events {
        let mut it = WorkerEvent {
            seq: event.seq,
            worker: event.worker.clone(),
            kind: event.kind,
            summary: event.summary.clone(),
            message: None,
            at: timestamp(event.reported_at),
            unread: event.unread,
            next_offset: None,
        };
        let mut message = tx.event_message(event)?;
        if let Some(message) = message.as_mut().filter(|_| shown.is_empty()) {
            let mut rest = page.clone();
            rest.reserve(&it);
            it.next_offset = rest.cut(message, offset)?;
        }
        it.message = message;
        if !page.take_json(&it) {
            break;
        }
        shown.push(it);
    }
    Ok(shown)
}

fn last_events(workers: &[Worker], now: Millis) -> BTreeMap<String, LastEvent> {
    let last = |it: &Worker| LastEvent { kind: it.last_kind, age_ms: (now - it.last_at).max(0) };
    workers.iter().map(|worker| (worker.name.to_string(), last(worker))).collect()
}

pub async fn export_channel(cx: Cx, input: ExportChannel) -> Result<Exported> {
    cx.store().caught_up().await;
    cx.read(move |work, caller| {
        let channel = match input.token {
            // The owner needs no token: only a model's conversation has it, but the history belongs
            // to the owner.
            None if caller.is_owner() => {
                let name = Name::parse(&input.channel)?;
                let (channel, _) = work.channel_named(&name, "")?.ok_or_else(|| unknown(&name))?;
                caller.may_use(work, &channel)?.then_some(channel).ok_or_else(|| unknown(&name))?
            }
            token => admit(work, caller, &input.channel, &token.unwrap_or_default())?,
        };
        let max = i64::from(limits::RESULT_MESSAGES);
        let found = work.events_after(channel.id, input.after.unwrap_or(0), max + 1)?;
        let page = Page::new(limits::CALL_BYTES);
        let events = those_that_fit(work, &found[..found.len().min(max as usize)], page, 0)?;
        Ok(Exported { more: found.len() > events.len(), events })
    })
    .await
}

pub async fn list_channels(cx: Cx, _: ListChannels) -> Result<Channels> {
    let team = cx.team().await?;
    cx.store().caught_up().await;
    cx.read(move |work, caller| {
        let listed = |channel: Channel| {
            let workers = work.workers(channel.id)?;
            Ok(ListedChannel {
                finished: is_finished(&channel, &workers),
                coordinator: work.address_in(team.id, channel.coordinator_id)?,
                worker_last_event: last_events(&workers, work.now),
                channel: channel.name,
                unread_count: channel.unread,
            })
        };
        let mut channels = Vec::new();
        for channel in work.newest_channels(team.id, MAX_LISTED)? {
            if caller.may_use(work, &channel)? {
                channels.push(listed(channel)?);
            }
        }
        Ok(Channels { channels })
    })
    .await
}
