//! Waiting for worker events. As with mail, an event is read only once its handover is confirmed.

use crewline_protocol::ops::{WaitStatus, WaitWorkerEvent, Waited};
use crewline_protocol::{Code, Error, HandedEvents, Handover, Name, Result, limits, setting};

use super::{admit, reading, urgent};
use crate::call::caller::Caller;
use crate::call::context::{Cx, Look, WithHandover, Work};
use crate::call::paging::Page;
use crate::store::Worker;
use crate::store::clock::Millis;

pub async fn wait_worker_event(cx: Cx, input: WaitWorkerEvent) -> Result<WithHandover<Waited>> {
    let only = input.worker.as_deref().map(Name::parse).transpose()?.map(|name| name.key());
    let silence = match input.silence_ms {
        Some(..0.0) => {
            return Err(Error::new(Code::InvalidInput, "`silence_ms` cannot be negative"));
        }
        // Treat 0 as unset, since a model that fills in every field passes 0 for unused ones.
        given => given.filter(|it| *it > 0.0).map(|it| it.min(1e15).ceil() as Millis),
    };
    cx.store().caught_up().await;
    cx.wait(cx.wait, move |work, request| {
        let channel = admit(work, &Caller::of(work, request)?, &input.channel, &input.token)?;
        let workers = work.workers(channel.id)?;
        let watched: Vec<_> = workers
            .iter()
            .filter(|it| only.as_ref().is_none_or(|key| *key == it.name_key))
            .collect();
        let max = limits::RESULT_MESSAGES.into();
        let events = match (&only, watched.first()) {
            (_, None) => Vec::new(),
            _ if channel.unread == 0 => Vec::new(),
            (Some(_), Some(worker)) => work.unread_events(channel.id, Some(&worker.name), max)?,
            (None, _) => work.unread_events(channel.id, None, max)?,
        };
        let silent_in = |worker: &Worker| {
            Some(worker.quiet_since + silence.filter(|_| !worker.is_done())? - work.now)
        };
        let is_silent = |worker: &&&Worker| silent_in(worker).is_some_and(|millis| millis <= 0);
        let silent: Vec<_> = watched.iter().filter(is_silent).map(|it| it.name.clone()).collect();

        let page = Page::for_caller(&request.acting);
        let mut news = reading::news(work, &channel, &workers, &events, page, 0)?;
        news.events.iter_mut().for_each(|event| event.unread = false);
        news.unread_count -= news.events.len() as i64;
        let status = match (news.events.is_empty(), silent.is_empty()) {
            (false, _) => WaitStatus::Events,
            (true, false) => WaitStatus::Silent,
            (true, true) => WaitStatus::Timeout,
        };
        if news.finished && news.unread_count == 0 {
            news.hint.get_or_insert("Every worker is done, so stop waiting.".into());
        }
        if only.is_some() && watched.is_empty() {
            news.hint = Some("No worker of that name has been declared or has reported.".into());
        }
        let handed = HandedEvents {
            channel: channel.id,
            events: news.events.iter().map(|event| event.seq).collect(),
            silent: if status == WaitStatus::Silent { silent.clone() } else { Vec::new() },
        };
        let output = Waited { status, news, silent };
        Ok(if status == WaitStatus::Timeout {
            let again_in = watched.iter().filter_map(|worker| silent_in(worker)).min();
            Look::Pending { so_far: output.into(), topic: channel.id.into(), again_in }
        } else {
            let handover = Some(Handover { news: Some(handed), ..Handover::default() });
            Look::Ready(WithHandover { output, handover })
        })
    })
    .await
}

/// Records that a wait's result has reached its caller.
pub fn handed(work: &Work, caller: &Caller, news: &HandedEvents) -> Result<()> {
    let Some(mut channel) = work.channel(news.channel)? else { return Ok(()) };
    if !caller.may_use(work, &channel)? {
        return Ok(());
    }
    let mut notices = Vec::new();
    for &seq in &news.events {
        // Skip events that are already read, since another wait may have returned them too.
        if let Some(mut event) = work.event(channel.id, seq)?.filter(|event| event.unread) {
            (event.unread, event.untold) = (false, false);
            (channel.unread, channel.kept) = (channel.unread - 1, channel.kept + 1);
            notices.extend(event.notice_id.filter(|notice| !notices.contains(notice)));
            work.save_event(&event)?;
        }
    }
    notices.into_iter().try_for_each(|notice| urgent::withdraw(work, &channel, notice))?;
    if !news.silent.is_empty() {
        // Restart the silence timer. Otherwise every later wait would return immediately and waste
        // a model's request.
        for worker in
            work.workers(channel.id)?.into_iter().filter(|it| news.silent.contains(&it.name))
        {
            work.save_worker(&Worker { quiet_since: work.now, ..worker })?;
        }
    }
    let team = work.team(channel.team_id)?;
    let max = work.setting(setting::CHANNEL_READ_KEEP, &team)?;
    if channel.kept > max {
        work.delete_oldest_read_events(channel.id, channel.kept - max)?;
        channel.kept = max;
    }
    channel.active_at = work.now;
    work.save_channel(&channel)
}
