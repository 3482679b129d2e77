//! `claude-channel` for a bridge that calls this hub with a token, and so has no station or seat.
//!
//! The bridge waits in `take_notice`. With an agent's token, its channel wakes that agent. With an
//! owner's token, it wakes whichever agent binds its id from a session that has the same token. A
//! channel is stored as one of its token's MCP bindings, so every replica knows it.

use std::time::Duration;

use crewline_protocol::ops::{Notice, NoticeTaken, TakeNotice};
use crewline_protocol::{
    AgentId, Code, Error, Result, Route, WakeId, Who, limits, setting, short_text,
};

use crate::access::mcp_callers;
use crate::call::caller::Caller;
use crate::call::context::{Cx, Look, Work};
use crate::mail::loop_guard;
use crate::store::{AgentKind, Delivery, Filter, Foreign, McpCallerKey, Stage, Tx};

/// How long an open `talk` or `get_inbox` of the same agent gets to take new mail first.
const GRACE: Duration = Duration::from_millis(200);

pub async fn take_notice(cx: Cx, input: TakeNotice) -> Result<NoticeTaken> {
    let id = short_text("channel_session_id", &input.channel_session_id, limits::NAME_CHARS)?;
    let key = key_of(&cx.acting.who, &id).filter(|_| !id.is_empty()).ok_or_else(|| {
        Error::new(Code::InvalidInput, "`take_notice` needs a `channel_session_id` and a token")
    })?;
    let channel =
        Channel { key, after: input.after, unrestricted: input.unrestricted == Some(true) };
    let key = channel.key.clone();
    let sought = key.clone();
    if !cx.read(move |work, _| mcp_callers::is_channel_kept(work, &sought)).await? {
        cx.write(move |work, _| mcp_callers::keep_channel(work, &key)).await?;
    }

    let watched = channel.clone();
    let is_due = cx.wait(cx.wait, move |work, request| {
        let agent = watched.agent(work, &Caller::of(work, request)?)?;
        let (fresh, missed) = watched.due(work, agent)?;
        let is_due = !fresh.is_empty() || missed.is_some();
        Ok(Look::ready_if(is_due, is_due, agent))
    });
    if !is_due.await? {
        return Ok(NoticeTaken::default());
    }
    tokio::time::sleep(GRACE).await;
    cx.store().caught_up().await;
    let notice = cx.write(move |work, caller| channel.claim(work, channel.agent(work, caller)?));
    Ok(NoticeTaken { notice: notice.await? })
}

pub fn key_of(who: &Who, id: &str) -> Option<McpCallerKey> {
    match who {
        Who::Token(token) | Who::Bound { token, .. } if !who.is_turn() => {
            Some(McpCallerKey::new(token, &format!("channel {}", id.trim())))
        }
        _ => None,
    }
}

#[derive(Clone)]
struct Channel {
    key: McpCallerKey,
    after: Option<WakeId>,
    unrestricted: bool,
}

impl Channel {
    /// Returns the agent that the channel wakes. An unbound channel returns the owner, who is never
    /// woken.
    fn agent(&self, tx: &Tx, caller: &Caller) -> Result<AgentId> {
        let bound = tx.mcp_caller(&self.key)?.and_then(|binding| binding.agent_id);
        match bound.filter(|_| caller.is_owner()) {
            Some(agent) => Ok(tx.current_agent(agent)?.id),
            None => Ok(caller.agent.id),
        }
    }

    /// Returns the mail that is due a wake, and the latest wake that this bridge has not been given.
    ///
    /// A wake is missed when its response is lost, or when it went to an earlier bridge.
    fn due(&self, work: &Work, agent: AgentId) -> Result<(Vec<Delivery>, Option<WakeId>)> {
        let agent = work.agent(agent)?;
        let has_route = work.seat_of(agent.id)?.is_some_and(|seat| seat.obstacle.is_none());
        if agent.kind != AgentKind::Agent || agent.muted || has_route {
            return Ok(Default::default());
        }
        let trusted_only = self.unrestricted
            && !work.setting(setting::WAKE_UNRESTRICTED, &work.home_team(agent.id)?)?;
        let filter = Filter { trusted_only, foreign: Foreign::Answers, ..Filter::default() };
        let woken = work.mailbox(agent.id, &[Stage::Woken], filter, usize::MAX)?;
        let latest = woken.iter().filter_map(|delivery| delivery.wake_id).max();
        let fresh = work.mailbox(agent.id, &[Stage::Fresh], filter, usize::MAX)?;
        Ok((fresh, latest.filter(|_| latest > self.after)))
    }

    fn claim(&self, work: &Work, agent: AgentId) -> Result<Option<Notice>> {
        let (fresh, missed) = self.due(work, agent)?;
        let id = match (fresh.is_empty(), missed) {
            (true, None) => return Ok(None),
            (true, Some(missed)) => missed,
            (false, _) => WakeId(work.new_id()),
        };
        let team = work.home_team(agent)?;
        let caused_by_agents = !fresh.is_empty() && fresh.iter().all(|delivery| delivery.by_agent);
        if caused_by_agents && !loop_guard::admit_wake(work, &team, agent, id)? {
            return Ok(None);
        }
        for mut delivery in fresh {
            work.update_delivery(&mut delivery, |it| {
                (it.stage, it.route) = (Stage::Woken, Some(Route::CHANNEL));
                (it.wakes, it.wake_id) = (it.wakes + 1, Some(id));
                it.woken_at.get_or_insert(work.now);
            })?;
        }
        let (to, unread) = (work.name_in(team.id, agent)?, work.agent(agent)?.unread);
        Ok(Some(Notice { id, to, unread }))
    }
}
