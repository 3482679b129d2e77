//! The loop guard, which bounds what agents can make each other spend.

use crewline_protocol::ops::{Resume, Resumed};
use crewline_protocol::{Address, AgentId, Result, WakeId};

use crate::clock::MINUTE;
use crate::context::{Cx, Work};
use crate::keys::RetryKey;
use crate::post::{Draft, Sender, post};
use crate::store::{Agent, AgentKind, Stage, Team, Tx};
use crate::{names, wakes};

/// Whether new mail from `sender` is to be held from `recipient`. Trips the guard if need be.
pub fn holds(work: &Work, team: &Team, sender: &Sender, recipient: &Agent) -> Result<bool> {
    if !sender.by_agent || recipient.kind != AgentKind::Agent {
        return Ok(false);
    }
    let most = work.config.settings(Some(team.name.as_str())).max_hops;
    if recipient.guard.is_none() && sender.hops > most {
        let why =
            format!("agents passed more than {most} messages in a row with no person (maxHops)");
        trip(work, team, recipient.id, &why)?;
        return Ok(true);
    }
    Ok(recipient.guard.is_some())
}

/// Counts a wake that agents caused. Past the limit it trips the guard instead, and says no.
pub fn allows_wake(work: &Work, team: &Team, agent: AgentId, wake: WakeId) -> Result<bool> {
    let most = work.config.settings(Some(team.name.as_str())).max_wakes_per_hour;
    if work.recent_wakes(agent, work.now - 60 * MINUTE)? < most {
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
    // One loop can stop at several agents, and the owner hears of it once.
    let owner_knows = work.any_guarded(team.id)?;
    work.set_guard(agent, Some(why))?;
    if !owner_knows {
        let (name, team_name) = (work.name_in(team.id, agent)?, &team.name);
        let body = format!(
            "Mail from agents to {name} in {team_name} is being held: {why}. Nothing is lost. \
             `crewline log` shows what was said, and `crewline resume all` lets it go on."
        );
        let human = work.standing_agent(team.owner_id, AgentKind::Human)?;
        let draft = Draft::new(team, Sender::crewline(work, team)?, Address::Human, &body);
        post(work, &draft, &[human.into()])?;
    }
    Ok(())
}

pub async fn resume(cx: Cx, input: Resume) -> Result<Resumed> {
    let (key, address) = (RetryKey::of(&cx, &input)?, Address::parse(&input.name)?);
    cx.write(move |work, caller| {
        key.once(work, caller.agent.id, || {
            let team = caller.team(work)?;
            let mut resumed = Resumed { agents: Vec::new(), released: 0 };
            for recipient in names::resolve(work, &team, &caller.agent, &address)? {
                resumed.released += release(work, recipient.agent.id)?;
                resumed.agents.push(work.name_in(team.id, recipient.agent.id)?);
            }
            // The others in the loop are as far along, and would stop it again at the next message.
            for member in work.members(team.id)? {
                forget_hops(work, member.agent_id)?;
            }
            Ok(resumed)
        })
    })
    .await
}

fn release(tx: &Tx, agent: AgentId) -> Result<usize> {
    tx.set_guard(agent, None)?;
    tx.recent_wakes(agent, i64::MAX)?;
    let held = tx.whole_mailbox(agent, &[Stage::Held])?;
    let released = held.len();
    for mut delivery in held {
        tx.update_delivery(&mut delivery, |it| it.stage = it.stored_stage())?;
    }
    if let Some(mut seat) = tx.seat_of(agent)? {
        wakes::start_afresh(tx, &mut seat)?;
        tx.save_seat(&seat)?;
    }
    tx.hint(agent);
    Ok(released)
}

fn forget_hops(tx: &Tx, agent: AgentId) -> Result<()> {
    tx.reset_hops(agent)?;
    for mut delivery in tx.whole_mailbox(agent, &Stage::TAKEABLE)? {
        if delivery.hops > 0 {
            tx.update_delivery(&mut delivery, |it| it.hops = 0)?;
        }
    }
    Ok(())
}
