//! The loop guard, which bounds what agents can make each other spend.

use crewline_protocol::ops::{AlertKind, Presence};
use crewline_protocol::{Address, AgentId, Key, OwnerId, Result, WakeId};

use crate::clock::{HOUR, MINUTE};
use crate::context::Work;
use crate::post::{Draft, Sender, post};
use crate::store::{Agent, AgentKind, Stage, Team};
use crate::{alerts, roster};

/// Whether new mail from `sender` is to be held from `recipient`. Trips the guard if need be.
pub fn holds(work: &Work, team: &Team, sender: &Sender, recipient: &Agent) -> Result<bool> {
    if !sender.by_agent || recipient.kind != AgentKind::Agent {
        return Ok(false);
    }
    let most = work.number(Key::MaxHops, team)?;
    if recipient.guard.is_none() && sender.hops > most {
        let why =
            format!("agents passed more than {most} messages in a row with no person (maxHops)");
        trip(work, &work.home_team(recipient.id)?, recipient.id, &why)?;
        return Ok(true);
    }
    Ok(recipient.guard.is_some())
}

/// Counts a wake that agents caused. Past the limit it trips the guard instead, and says no.
pub fn allows_wake(work: &Work, team: &Team, agent: AgentId, wake: WakeId) -> Result<bool> {
    let most = work.number(Key::MaxWakesPerHour, team)?;
    if work.recent_wakes(agent, work.now - HOUR)? < most {
        work.insert_recent_wake(agent, wake)?;
        return Ok(true);
    }
    trip(work, team, agent, &format!("agents woke it {most} times in an hour (maxWakesPerHour)"))?;
    for mut delivery in work.whole_mailbox(agent, &[Stage::Fresh, Stage::Woken])? {
        if delivery.by_agent {
            work.update_delivery(&mut delivery, |it| it.stage = Stage::Held)?;
        }
    }
    Ok(false)
}

fn trip(work: &Work, team: &Team, agent: AgentId, why: &str) -> Result<()> {
    let owner = work.agent(agent)?.owner_id;
    let owner_knows = has_just_stopped_a_loop(work, owner, team)?;
    work.set_guard(agent, Some(why))?;
    if !owner_knows {
        let (name, team_name) = (work.name_in(team.id, agent)?, &team.name);
        let body = format!(
            "Mail from agents to {name} in {team_name} is being held: {why}. Nothing is lost. \
             `crewline log --team {team_name}` shows what was said, and \
             `crewline resume {team_name}/all` lets it go on."
        );
        let human = work.standing_agent(owner, AgentKind::Human)?;
        let draft = Draft::new(team, Sender::crewline(work, human.id)?, Address::Human, &body);
        // Its alert is one of its own kind.
        let draft = Draft { wake: false, ..draft };
        let notice = post(work, &draft, &[human.into()])?;
        alerts::raise(work, owner, AlertKind::Loop, agent, notice)?;
    }
    Ok(())
}

/// One loop can stop at several agents, and the owner hears of it once. One that was stopped long
/// ago, or whose agents have gone, is another loop.
fn has_just_stopped_a_loop(work: &Work, owner: OwnerId, team: &Team) -> Result<bool> {
    for agent in work.guarded_since(team.id, work.now - 30 * MINUTE)? {
        if agent.owner_id == owner
            && roster::presence(&agent, work.seat_of(agent.id)?.as_ref()) != Presence::Gone
        {
            return Ok(true);
        }
    }
    Ok(false)
}
