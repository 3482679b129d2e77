//! Removing agents from a team. Their messages stay in the team's history.

use crewline_protocol::ops::{DropBorrowed, RemoveAgent, RemoveTeam, Removed};
use crewline_protocol::{AgentId, Code, Error, Result, TeamId};

use super::{names, sharing};
use crate::call::context::{Cx, Work};
use crate::call::idempotency::RetryKey;
use crate::mail::progress;
use crate::seats::{self, panes};
use crate::store::{Member, Stage};
use crate::work::{landings, tasks};
use crate::{runs, teams};

pub async fn remove_agent(cx: Cx, input: RemoveAgent) -> Result<Removed> {
    if input.worktree == Some(true) {
        return Err(Error::new(Code::InvalidInput, "a hub cannot remove a worktree")
            .hint("Run the command on the worktree's machine, without CREWLINE_HUB."));
    }
    let key = RetryKey::of(&cx, &input)?;
    cx.write(move |work, caller| {
        key.once(work, caller.agent.id, || {
            let (team, member) = names::member(work, caller, &input.name)?;
            remove(work, &member)?;
            Ok(Removed { team: team.name, agents: vec![member.name], hint: None })
        })
    })
    .await
}

pub async fn remove_team(cx: Cx, input: RemoveTeam) -> Result<Removed> {
    let key = RetryKey::of(&cx, &input)?;
    teams::require_team_name(&cx)?;
    cx.write(move |work, caller| {
        key.once(work, caller.agent.id, || {
            let team = caller.team(work)?;
            sharing::require_creator(work, caller, &team, "remove it")?;
            let members = work.members(team.id)?;
            sharing::disband(work, &team)?;
            let agents = members.into_iter().map(|it| it.name).collect();
            Ok(Removed { team: team.name, agents, hint: None })
        })
    })
    .await
}

pub async fn drop_borrowed(cx: Cx, input: DropBorrowed) -> Result<()> {
    cx.write(move |work, caller| {
        let is_kept = |member: &Member| input.keep.iter().any(|it| it.key() == member.name.key());
        let members = work.members(caller.team(work)?.id)?;
        for member in members.iter().filter(|it| it.borrowed && !is_kept(it)) {
            if caller.owns(work, member.agent_id)? {
                remove(work, member)?;
            }
        }
        Ok(())
    })
    .await
}

/// Ends the open questions to `agent` in a team, and frees its tasks there.
pub fn release_questions_and_tasks(work: &Work, agent: AgentId, team: TeamId) -> Result<()> {
    for mut delivery in
        work.whole_mailbox(agent, &[&Stage::UNREAD[..], &Stage::IN_PROGRESS].concat())?
    {
        if delivery.team_id == team && delivery.is_open_question() {
            progress::recipient_gone(work, &mut delivery)?;
        }
    }
    tasks::leases::release(work, agent, Some(team))?;
    tasks::interruptions::forget_all(work, team, agent)?;
    tasks::reassign(work, &work.team(team)?, agent, None)
}

pub fn remove(work: &Work, member: &Member) -> Result<()> {
    let (agent, team) = (member.agent_id, member.team_id);
    // Do this before retiring the name, so that the notices use the name that the askers know.
    release_questions_and_tasks(work, agent, team)?;
    if work.runner(agent)?.is_some_and(|runner| runner.team_id == team) {
        runs::remove(work, agent)?;
    }
    work.delete_budget(team, agent)?;
    landings::approvals::forget(work, agent)?;
    let others: Vec<_> =
        work.names_of(agent)?.into_iter().filter(|it| it.team_id != team).collect();
    match others.first() {
        Some(other) if work.agent(agent)?.team_id == Some(team) => {
            work.set_home_team(agent, other.team_id)?;
        }
        Some(_) => {}
        None => {
            panes::release(work, agent)?;
            seats::vacate(work, agent)?;
            work.unbind(agent)?;
        }
    }
    work.delete_tokens(agent, team)?;
    names::retire(work, Member { role: None, remark: None, ..member.clone() })
}
