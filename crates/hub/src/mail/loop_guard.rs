//! The loop guard, which limits how much work agents can trigger in each other.

use crewline_protocol::ops::{AlertKind, Presence};
use crewline_protocol::{AgentId, OwnerId, Result, WakeId, setting};

use super::post::Sender;
use crate::call::context::Work;
use crate::monitoring::alerts;
use crate::store::chain::Chain;
use crate::store::clock::{HOUR, MINUTE, Millis};
use crate::store::{Agent, AgentKind, Stage, Team, Tx};
use crate::teams::roster;

/// Moves `agent` onto `chain`, unless its own chain is newer or has more hops.
pub fn follow(tx: &Tx, agent: AgentId, chain: Chain) -> Result<()> {
    let own = tx.agent(agent)?.hops;
    if chain.by_owner && chain.started_after(own) {
        // Reset the hourly wake count, since work that the owner keeps prompting is not a loop.
        tx.recent_wakes(agent, Millis::MAX)?;
    }
    if chain > own { tx.set_hops(agent, chain) } else { Ok(()) }
}

/// Records that the owner has typed at the agent's seat.
pub fn restart(tx: &Tx, agent: AgentId) -> Result<()> {
    follow(tx, agent, tx.agent(agent)?.hops.restarted(tx.now, true))
}

/// Trips the guard if `sender` is past the hop limit. Returns whether to hold its new mail.
pub fn check_hops(work: &Work, team: &Team, sender: &Sender, recipient: &Agent) -> Result<bool> {
    if !sender.by_agent || recipient.kind != AgentKind::Agent {
        return Ok(false);
    }
    let max = work.setting(setting::MAX_HOPS, team)?;
    if recipient.guard.is_none() && sender.hops.hops > max {
        let why =
            format!("agents passed more than {max} messages in a row with no person (maxHops)");
        trip(work, &work.home_team(recipient.id)?, recipient.id, &why)?;
        return Ok(true);
    }
    Ok(recipient.guard.is_some())
}

/// Counts a wake that agents caused. Past the hourly limit, trips the guard and returns false.
pub fn admit_wake(work: &Work, team: &Team, agent: AgentId, wake: WakeId) -> Result<bool> {
    let max = work.setting(setting::MAX_WAKES_PER_HOUR, team)?;
    if work.recent_wakes(agent, work.now - HOUR)? < max {
        work.insert_recent_wake(agent, wake)?;
        return Ok(true);
    }
    trip(work, team, agent, &format!("agents woke it {max} times in an hour (maxWakesPerHour)"))?;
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
        alerts::tell_owner(work, team, AlertKind::Loop, agent, &body)?;
    }
    Ok(())
}

/// Whether the guard has recently stopped another live agent of `owner` in `team`.
///
/// One loop can stop at several agents, and the owner should be told only once. An old stop, or one
/// whose agents have gone, counts as a different loop.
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
