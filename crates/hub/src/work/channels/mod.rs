//! Worker channels: opening one, and reporting to it.
//!
//! Subagents call under their parent's identity. So the channel's token authorizes a caller, and a
//! worker is identified by the name that it gives.

pub mod reading;
pub mod urgent;
pub mod waits;

use crewline_protocol::ops::{Done, OpenChannel, Opened, Report, ReportKind};
use crewline_protocol::{ChannelId, Code, Error, Name, Result, limits};

use super::fields;
use crate::access::tokens;
use crate::call::caller::Caller;
use crate::call::context::{Cx, Work};
use crate::call::idempotency::RetryKey;
use crate::store::clock::{Millis, SECOND};
use crate::store::{Channel, Event, Tx, Worker};

const MIN_REPORT_INTERVAL: Millis = 2 * SECOND;

pub async fn open_channel(cx: Cx, input: OpenChannel) -> Result<Opened> {
    let key = RetryKey::of(&cx, &input)?;
    let slug = Name::parse(&Name::parse(input.slug.as_deref().unwrap_or("work"))?.key())?;
    let mut names = input.workers.unwrap_or_default();
    names.retain(|name| !name.trim().is_empty());
    if names.len() > limits::WORKERS {
        return Err(too_many_workers());
    }
    let names = names.iter().map(|name| Name::parse(name)).collect::<Result<Vec<_>>>()?;
    let token = tokens::new_secret("chan")?;
    cx.write(move |work, caller| {
        let name = key.once(work, caller.agent.id, || open(work, caller, &slug, &names))?;
        let (channel, _) = work.channel_named(&name, "")?.ok_or_else(|| unknown(&name))?;
        work.insert_channel_token(channel.id, &token)?;
        Ok(Opened { channel: name, token })
    })
    .await
}

fn open(work: &Work, caller: &Caller, slug: &Name, workers: &[Name]) -> Result<Name> {
    let name = loop {
        let name = slug.with_suffix(format_args!("{:08x}", fastrand::u32(..)));
        if work.channel_named(&name, "")?.is_none() {
            break name;
        }
    };
    let id = ChannelId(work.new_id());
    work.insert_channel(&Channel {
        id,
        team_id: caller.team(work)?.id,
        name: name.clone(),
        coordinator_id: caller.agent.id,
        last_seq: 0,
        unread: 0,
        kept: 0,
        finished: false,
        active_at: work.now,
        urgent_at: None,
        urgent_hops: Default::default(),
    })?;
    for worker in workers {
        work.save_worker(&Worker { declared: true, ..new_worker(id, worker, work.now) })?;
    }
    Ok(name)
}

fn new_worker(channel_id: ChannelId, name: &Name, now: Millis) -> Worker {
    let (name_key, name) = (name.key(), name.clone());
    Worker {
        channel_id,
        name_key,
        name,
        declared: false,
        last_kind: None,
        last_at: now,
        quiet_since: now,
    }
}

pub async fn report(cx: Cx, input: Report) -> Result<Done> {
    let key = RetryKey::of(&cx, &input)?;
    let name = Name::parse(&input.worker)?;
    let summary = fields::headline("summary", &input.summary)?;
    fields::check_size("message", input.message.as_deref(), limits::DETAIL_BYTES)?;
    let kind = input.kind.as_deref().map(|kind| fields::choice("kind", kind, ReportKind::ALL));
    let kind = kind.transpose()?.unwrap_or(ReportKind::Milestone);
    let once = move |work: &Work, caller: &mut Caller| {
        let mut channel = admit(work, caller, &input.channel, &input.token)?;
        key.once(work, caller.agent.id, || {
            let (worker, is_urgent) = record_report(work, &mut channel, &name, kind)?;
            (channel.last_seq, channel.unread) = (channel.last_seq + 1, channel.unread + 1);
            channel.active_at = work.now;
            if is_urgent {
                urgent::note(work, caller, &mut channel)?;
            }
            let event = Event {
                channel_id: channel.id,
                seq: channel.last_seq,
                worker,
                kind,
                summary,
                reported_at: work.now,
                unread: true,
                untold: is_urgent,
                notice_id: None,
                has_message: input.message.is_some(),
            };
            work.insert_event(&event, input.message.as_deref())?;
            work.save_channel(&channel).map(|()| is_urgent)
        })
    };
    if cx.write(once).await? {
        urgent::schedule_notices(cx);
    }
    Ok(Done { ok: true })
}

/// Records a worker's report, or refuses it. Returns the worker's name as first spelled, and
/// whether the report is urgent.
fn record_report(
    tx: &Tx,
    channel: &mut Channel,
    name: &Name,
    kind: ReportKind,
) -> Result<(Name, bool)> {
    if channel.unread >= limits::UNREAD {
        let cause =
            format!("{} has {} unread events, which is the limit", channel.name, channel.unread);
        return Err(Error::new(Code::MailboxFull, cause).hint("Try again once they are read."));
    }
    let mut workers = tx.workers(channel.id)?;
    let mut worker = match workers.iter().position(|it| it.name_key == name.key()) {
        Some(index) => workers.swap_remove(index),
        None if workers.len() < limits::WORKERS => new_worker(channel.id, name, tx.now),
        None => return Err(too_many_workers()),
    };
    let is_exempt = kind == ReportKind::Done
        || kind == ReportKind::Blocked && worker.last_kind != Some(ReportKind::Blocked);
    let early_by = worker.last_at + MIN_REPORT_INTERVAL - tx.now;
    if worker.last_kind.is_some() && early_by > 0 && !is_exempt {
        let cause = format!("{name}'s reports must be 2 s apart, and this is {early_by} ms early");
        return Err(Error::new(Code::Throttled, cause));
    }
    let was_done = worker.is_done();
    (worker.last_kind, worker.last_at, worker.quiet_since) = (Some(kind), tx.now, tx.now);
    tx.save_worker(&worker)?;

    let is_last =
        worker.declared && !was_done && workers.iter().all(|it| !it.declared || it.is_done());
    channel.finished = worker.is_done() && workers.iter().all(Worker::is_done);
    Ok((worker.name, kind == ReportKind::Blocked || kind == ReportKind::Done && is_last))
}

impl Worker {
    fn is_done(&self) -> bool {
        self.last_kind == Some(ReportKind::Done)
    }
}

/// Returns the channel called `name`, if `token` is valid for it. Other owners are refused, since
/// reports would be foreign text to them.
fn admit(tx: &Tx, caller: &Caller, name: &str, token: &str) -> Result<Channel> {
    let name = Name::parse(name)?;
    match tx.channel_named(&name, token.trim())?.ok_or_else(|| unknown(&name))? {
        (channel, _) if !caller.may_use(tx, &channel)? => Err(unknown(&name)),
        (channel, true) => Ok(channel),
        _ => Err(Error::new(Code::InvalidToken, format!("that is not the token of {name}"))),
    }
}

impl Caller<'_> {
    fn may_use(&self, tx: &Tx, channel: &Channel) -> Result<bool> {
        Ok(self.only_team.is_none_or(|team| team == channel.team_id)
            && self.confined_to.is_none()
            && self.owns(tx, channel.coordinator_id)?)
    }
}

fn unknown(name: &Name) -> Error {
    Error::new(Code::UnknownChannel, format!("no channel is called {name}, or it has expired"))
        .hint("Use the whole name that open_channel gave, with its suffix.")
}

fn too_many_workers() -> Error {
    Error::new(Code::TooLarge, format!("a channel can have at most {} workers", limits::WORKERS))
        .hint("Open a second channel.")
}
