//! Reading a team's message history.

use crewline_protocol::ops::{Log, Logged, ReadLog};
use crewline_protocol::{Address, AgentId, Code, Error, Result, limits};

use super::markdown;
use crate::call::caller::{Caller, unknown_message};
use crate::call::context::{Cx, Look, Work};
use crate::call::paging::Page;
use crate::mail::receipts;
use crate::store::{AgentKind, Direction, LogQuery, StoredMessage, Team, Tx};
use crate::teams::names;

const DEFAULT_LIMIT: u32 = 50;
const BRIEF_CHARS: usize = 300;
const HTML_BYTES: usize = 128 << 10;

pub async fn read_log(cx: Cx, input: ReadLog) -> Result<Log> {
    cx.store().caught_up().await;
    let team = cx.team().await?;
    cx.wait(cx.wait, move |work, request| {
        let caller = Caller::of(work, request)?;
        // Reload the team, since it may have been shared or left since the wait began.
        let log =
            read_page(work, &caller, &caller.still_shared(work, work.team(team.id)?)?, &input)?;
        Ok(Look::ready_if(
            input.after.is_none() || log.more || !log.messages.is_empty(),
            log,
            team.id,
        ))
    })
    .await
}

fn read_page(work: &Work, caller: &Caller, team: &Team, input: &ReadLog) -> Result<Log> {
    let limit = input.limit.unwrap_or(DEFAULT_LIMIT).min(limits::RESULT_MESSAGES);
    let direction =
        if input.after.is_some() { Direction::OldestFirst } else { Direction::NewestFirst };
    let message = |id: &Option<String>| {
        id.as_ref().map(|id| find_in_history(work, caller, team, id)).transpose()
    };
    let is_wanted = |message: &StoredMessage| {
        let is_left_out =
            input.notices == Some(false) && is_notice_to_agent(work, caller, message)?;
        Ok(!is_left_out && caller.may_read(work, team, message)?)
    };
    let found = filtered_log(
        work,
        team,
        is_wanted,
        LogQuery {
            agent: about(work, caller, team, input.agent.as_deref())?,
            thread: message(&input.thread)?.map(|message| message.thread_id),
            after_seq: input.after.unwrap_or_default(),
            before_seq: message(&input.before)?
                .and_then(|it| it.seq_in(team.id))
                .unwrap_or(i64::MAX),
            ..LogQuery::new(team.id, direction, i64::from(limit) + 1)
        },
    )?;

    let detail = match (input.html, input.brief) {
        (Some(true), _) => Detail::Html,
        (_, Some(true)) => Detail::Start,
        _ => Detail::Whole,
    };
    let (mut page, mut messages) = (Page::for_caller(&caller.request.acting), Vec::new());
    for stored in found.iter().take(limit as usize) {
        let logged = logged(work, caller, team, stored, detail)?;
        if logged.html.as_ref().is_some_and(|html| !page.take_json(html)) {
            break;
        }
        let Some(message) = page.take(logged.message, 0)? else { break };
        messages.push(Logged { message, ..logged });
    }
    let left_out = found.get(messages.len());
    let cursor = match left_out.and_then(|next| next.seq_in(team.id)) {
        Some(next) if direction == Direction::OldestFirst => next - 1,
        _ => work.last_seq(team.id)?,
    };
    if direction == Direction::NewestFirst {
        messages.reverse();
    }
    Ok(Log { more: left_out.is_some(), messages, cursor })
}

/// How much of a message's body is returned.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Whole,
    Start,
    /// The start of the body, plus the body's Markdown rendered as HTML.
    Html,
}

/// Returns a message as shown in the team's history, with its receipts.
pub fn logged(
    work: &Work,
    caller: &Caller,
    team: &Team,
    stored: &StoredMessage,
    detail: Detail,
) -> Result<Logged> {
    let reader = caller.reader().within(team.id);
    let mut message = reader.show(work, stored)?;
    let html = (detail == Detail::Html).then(|| markdown::html(&message.body, HTML_BYTES));
    if detail != Detail::Whole {
        message.next_offset = message.body.char_indices().nth(BRIEF_CHARS).map(|(at, _)| at);
        message.body.truncate(message.next_offset.unwrap_or(usize::MAX));
    }
    let (to, deliveries) =
        (addressee(work, team, stored)?, receipts::with_times(work, reader, stored.id)?);
    Ok(Logged { message, to, thread: stored.thread_id, deliveries, html })
}

pub fn is_notice_to_agent(tx: &Tx, caller: &Caller, message: &StoredMessage) -> Result<bool> {
    Ok(tx.agent(message.sender_id)?.kind == AgentKind::Crewline
        && tx.delivery(message.id, caller.agent.id)?.is_none())
}

/// Runs `query` in batches until it has enough messages that match `is_wanted`.
fn filtered_log(
    tx: &Tx,
    team: &Team,
    is_wanted: impl Fn(&StoredMessage) -> Result<bool>,
    mut query: LogQuery,
) -> Result<Vec<StoredMessage>> {
    let (wanted, mut found) = (query.limit as usize, Vec::new());
    loop {
        let some = tx.log(&query)?;
        let next = some
            .last()
            .filter(|_| some.len() as i64 == query.limit)
            .and_then(|it| it.seq_in(team.id));
        for message in some {
            if found.len() < wanted && is_wanted(&message)? {
                found.push(message);
            }
        }
        match (next.filter(|_| found.len() < wanted), query.direction) {
            (None, _) => return Ok(found),
            (Some(seq), Direction::NewestFirst) => query.before_seq = seq,
            (Some(seq), Direction::OldestFirst) => query.after_seq = seq,
        }
        query.limit = query.limit.max(200);
    }
}

/// Returns the message with this id, if it is in the team's history.
pub fn find_in_history(tx: &Tx, caller: &Caller, team: &Team, id: &str) -> Result<StoredMessage> {
    let found = caller.find_message(tx, id)?;
    found.filter(|message| message.seq_in(team.id).is_some()).ok_or_else(|| unknown_message(id))
}

/// Resolves the optional `agent` filter to one agent.
pub fn about(
    work: &Work,
    caller: &Caller,
    team: &Team,
    agent: Option<&str>,
) -> Result<Option<AgentId>> {
    let Some((named, address)) = agent.map(Address::parse_with_team).transpose()? else {
        return Ok(None);
    };
    if address.is_group() {
        return Err(Error::new(Code::InvalidInput, "`agent` must be one name"));
    }
    let other = named.map(|name| caller.addressed_team(work, Some(&name))).transpose()?;
    let found = names::resolve(work, other.as_ref().unwrap_or(team), caller, &address)?;
    Ok(found.first().map(|recipient| recipient.agent.id))
}

/// Returns a message's address as written from `team`.
pub fn addressee(tx: &Tx, team: &Team, message: &StoredMessage) -> Result<String> {
    Ok(match Address::parse_with_team(&message.address)? {
        (Some(named), address) if named.key() == team.name.key() => address.to_string(),
        (None, address) if message.team_id != team.id && address != Address::Human => {
            format!("{}/{address}", tx.team(message.team_id)?.name)
        }
        _ => message.address.clone(),
    })
}
