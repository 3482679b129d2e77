//! A team's record.

use crewline_protocol::ops::{Log, Logged, ReadLog};
use crewline_protocol::{Address, Code, Error, MessageId, Result, limits};

use crate::caller::unknown_message;
use crate::context::Cx;
use crate::page::{self, Page};
use crate::store::LogQuery;
use crate::{names, receipts};

const DEFAULT_LIMIT: u32 = 50;

pub async fn read_log(cx: Cx, input: ReadLog) -> Result<Log> {
    let limit = input.limit.unwrap_or(DEFAULT_LIMIT).min(limits::RESULT_MESSAGES);
    let about = input.agent.as_deref().map(Address::parse).transpose()?;
    if about.as_ref().is_some_and(Address::is_group) {
        return Err(Error::new(Code::InvalidInput, "`agent` must be one name"));
    }
    cx.store().caught_up().await;
    let team = cx.team().await?;
    cx.read(move |work, caller| {
        let in_team = |id: String| {
            let found =
                MessageId::parse(&id).map(|id| work.find_message(id)).transpose()?.flatten();
            found.filter(|message| message.team_id == team.id).ok_or_else(|| unknown_message(&id))
        };
        let about = about.map(|it| names::resolve(work, &team, &caller.agent, &it)).transpose()?;
        let found = work.log(&LogQuery {
            team: team.id,
            agent: about.iter().flatten().next().map(|recipient| recipient.agent.id),
            thread: input.thread.map(in_team).transpose()?.map(|message| message.thread_id),
            before_seq: input.before.map(in_team).transpose()?.map_or(i64::MAX, |it| it.seq),
            limit: i64::from(limit) + 1,
        })?;

        let mut page = Page::for_caller(&caller.request.acting);
        let mut messages = Vec::new();
        for stored in found.iter().take(limit as usize) {
            let Some(message) = page.take(page::show(work, stored)?, 0)? else { break };
            let deliveries = receipts::of_message(work, stored.id)?;
            let (to, thread) = (stored.address.clone(), stored.thread_id);
            messages.push(Logged { message, to, thread, deliveries });
        }
        messages.reverse();
        Ok(Log { more: found.len() > messages.len(), messages })
    })
    .await
}
