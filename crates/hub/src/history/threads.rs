//! A team's message history by thread, a page at a time.

use std::collections::HashSet;

use crewline_protocol::ops::{ListThreads, ListedThread, ReadThread, ThreadPage, Threads};
use crewline_protocol::{MessageId, Result};

use super::log::{self, Detail};
use crate::call::caller::{Caller, unknown_message};
use crate::call::context::{Cx, Work};
use crate::store::{Direction, LogQuery, StoredMessage, Team};

const DEFAULT_THREADS: u32 = 30;
const MAX_THREADS: u32 = 100;
const PAGE_SIZE: usize = 30;
const BATCH_SIZE: i64 = 200;

pub async fn list_threads(cx: Cx, input: ListThreads) -> Result<Threads> {
    cx.store().caught_up().await;
    let team = cx.team().await?;
    cx.read(move |work, caller| {
        let team = caller.still_shared(work, team)?;
        let limit = input.limit.unwrap_or(DEFAULT_THREADS).clamp(1, MAX_THREADS) as usize;
        let is_shown = |message: &StoredMessage| {
            Ok(input.notices != Some(false) || !log::is_notice_to_agent(work, caller, message)?)
        };
        let unread = work.unread_by_thread(caller.agent.id)?;
        let (mut threads, mut seen) = (Vec::new(), HashSet::new());
        let mut query = LogQuery::new(team.id, Direction::NewestFirst, BATCH_SIZE);
        query.before_seq = input.before.unwrap_or(i64::MAX);
        loop {
            let batch = work.log(&query)?;
            if batch.is_empty() {
                return Ok(Threads { threads, next: None });
            }
            for message in batch {
                let next = Some(query.before_seq);
                query.before_seq = message.seq_in(team.id).unwrap_or_default();
                if seen.contains(&message.thread_id)
                    || !is_shown(&message)?
                    || !caller.may_read(work, &team, &message)?
                {
                    continue;
                }
                seen.insert(message.thread_id);
                let whole = readable(work, caller, &team, message.thread_id)?;
                let later = whole.iter().skip_while(|it| it.id != message.id).skip(1);
                // A thread with a later message was already listed on an earlier page.
                if later.map(is_shown).collect::<Result<Vec<_>>>()?.contains(&true) {
                    continue;
                }
                if threads.len() == limit {
                    return Ok(Threads { threads, next });
                }
                threads.push(ListedThread {
                    last: log::logged(work, caller, &team, &message, Detail::Start)?,
                    count: whole.len(),
                    unread: unread.get(&message.thread_id).copied().unwrap_or_default(),
                    is_open: work.has_open_question_in(message.thread_id)?
                        && caller.message(work, &message.thread_id.to_string()).is_ok(),
                });
            }
        }
    })
    .await
}

pub async fn read_thread(cx: Cx, input: ReadThread) -> Result<ThreadPage> {
    cx.store().caught_up().await;
    let team = cx.team().await?;
    cx.read(move |work, caller| {
        let team = caller.still_shared(work, team)?;
        // A thread's first message may have been pruned, or be another team's.
        let id = MessageId::parse(&input.thread).ok_or_else(|| unknown_message(&input.thread))?;
        let thread = work.find_message(id)?.map_or(id, |message| message.thread_id);
        let whole = readable(work, caller, &team, thread)?;
        if whole.is_empty() {
            return Err(unknown_message(&input.thread));
        }
        let at = input.at.as_deref().and_then(MessageId::parse);
        let around = whole
            .iter()
            .position(|it| Some(it.id) == at)
            .map(|it| it.saturating_sub(PAGE_SIZE / 2));
        let last_page = whole.len().saturating_sub(PAGE_SIZE);
        let offset = input.offset.or(around).unwrap_or(last_page).min(last_page);
        let page = whole.iter().skip(offset).take(PAGE_SIZE);
        let messages = page.map(|it| log::logged(work, caller, &team, it, Detail::Html));
        let messages = messages.collect::<Result<_>>()?;
        Ok(ThreadPage { messages, offset, page_size: PAGE_SIZE, total: whole.len() })
    })
    .await
}

/// Returns the messages of a thread that the caller may read, oldest first and without bodies.
fn readable(
    work: &Work,
    caller: &Caller,
    team: &Team,
    thread: MessageId,
) -> Result<Vec<StoredMessage>> {
    let query = LogQuery {
        thread: Some(thread),
        ..LogQuery::new(team.id, Direction::OldestFirst, i64::MAX)
    };
    let mut found = Vec::new();
    for message in work.log(&query)? {
        if caller.may_read(work, team, &message)? {
            found.push(message);
        }
    }
    Ok(found)
}
