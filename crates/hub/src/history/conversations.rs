//! Which conversations an agent has had. A station reads their text from the client's own files.

use crewline_protocol::ops::{Conversations, FindConversations};
use crewline_protocol::{Address, AgentId, Code, Error, Name, Result, limits};

use crate::call::caller::Caller;
use crate::call::context::{Cx, Work};
use crate::store::{Member, RunnerKind, Team};
use crate::teams::names;

const MAX_CONVERSATIONS: i64 = 200;

pub async fn find_conversations(cx: Cx, input: FindConversations) -> Result<Conversations> {
    cx.read(move |work, caller| {
        let (team, member) = match names::member(work, caller, &input.name) {
            Err(error) if error.code == Code::UnknownRecipient => {
                removed_member(work, caller, &input.name)?.ok_or(error)?
            }
            found => found?,
        };
        if !caller.is_owner() && work.member(team.id, caller.agent.id)?.is_none() {
            let cause = format!("{} is in another team", member.name);
            return Err(Error::new(Code::Forbidden, cause).hint("Ask it with talk."));
        }
        let agent = caller.own_agent(work, member.agent_id)?;
        let device = caller.request.device()?;
        let (here, elsewhere): (Vec<_>, Vec<_>) = work
            .conversations_of(agent.id, MAX_CONVERSATIONS)?
            .into_iter()
            .partition(|it| it.device_id == device);
        let mut here = Vec::from_iter(here.into_iter().map(|it| (it.client, it.conversation)));
        // A runner's conversation from before such rows were kept has none.
        let current = work.runner(agent.id)?.filter(|it| it.device_id == device);
        if let Some(current) = current.and_then(|it| Some((it.client, it.conversation?)))
            && !here.contains(&current)
        {
            here.insert(0, current);
        }
        // A runner keeps other owners' text in conversations of its own, which are never listed.
        let takes_foreign = agent.takes_foreign
            && work.runner(agent.id)?.is_none_or(|it| it.kind == RunnerKind::Pane);
        if takes_foreign && !caller.sees_foreign() {
            let cause = format!("{} reads other owners' text, and you do not", member.name);
            return Err(Error::new(Code::ForeignRefused, cause).hint("Ask it with talk."));
        }
        Ok(Conversations {
            agent: agent.id,
            name: member.name,
            team: team.name,
            here,
            has_any_elsewhere: !elsewhere.is_empty(),
            takes_foreign,
        })
    })
    .await
}

/// Finds the owner's agent that last had a name which is now free.
fn removed_member(work: &Work, caller: &Caller, address: &str) -> Result<Option<(Team, Member)>> {
    let (team, Address::Agent(name)) = Address::parse_with_team(address)? else { return Ok(None) };
    let team = caller.addressed_team(work, team.as_ref())?;
    // A long name is cut to make room for the suffix, which is the time of its removal.
    let prefix: String = name.key().chars().take(limits::NAME_CHARS / 2).collect();
    let removal_of = |retired: &Name| {
        let suffix = AgentId::parse(retired.as_str().rsplit('-').next()?)?;
        (name.with_suffix(suffix).key() == retired.key()).then_some(suffix.0)
    };
    let mut found = Vec::new();
    for member in work.retired_members(team.id, &prefix)? {
        if let Some(at) = removal_of(&member.name)
            && caller.owns(work, member.agent_id)?
        {
            found.push((at, member));
        }
    }
    let latest = found.into_iter().max_by_key(|(at, _)| *at);
    Ok(latest.map(|(_, member)| (team, Member { name, ..member })))
}
