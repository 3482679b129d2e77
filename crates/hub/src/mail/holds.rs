//! The owner's control over wakes: muting an agent, and releasing its held mail.

use crewline_protocol::ops::{Mute, Muted, Presence, Resume, Resumed};
use crewline_protocol::{Address, AgentId, Code, Error, Name, Result};

use crate::call::caller::Caller;
use crate::call::context::{Cx, Work};
use crate::call::idempotency::RetryKey;
use crate::runs;
use crate::seats::wakes;
use crate::store::chain::Chain;
use crate::store::{Stage, Team, Tx};
use crate::teams::{names, roster};

pub async fn mute(cx: Cx, input: Mute) -> Result<Muted> {
    let key = RetryKey::of(&cx, &input)?;
    cx.write(move |work, caller| {
        key.once(work, caller.agent.id, || {
            let (_, agents) = named(work, caller, &input.name)?;
            agents.iter().try_for_each(|(agent, _)| work.set_muted(*agent, true))?;
            Ok(Muted { agents: agents.into_iter().map(|(_, name)| name).collect() })
        })
    })
    .await
}

pub async fn resume(cx: Cx, input: Resume) -> Result<Resumed> {
    let key = RetryKey::of(&cx, &input)?;
    cx.write(move |work, caller| {
        key.once(work, caller.agent.id, || {
            let (team, agents) = named(work, caller, &input.name)?;
            let is_by_name = matches!(Address::parse_with_team(&input.name)?.1, Address::Agent(_));
            let released = agents
                .iter()
                .map(|(agent, _)| release(work, *agent, is_by_name))
                .sum::<Result<_>>()?;
            // The other agents in the loop, in any team, have equally high hop counts, and would
            // trip the guard again at the next message.
            work.reset_owners_hops(caller.agent.owner_id)?;
            for member in names::own_members(work, caller, &team)? {
                forget_hops_of_mail(work, member.agent_id)?;
            }
            let mut not_running = Vec::new();
            for (agent, name) in &agents {
                let state = roster::presence(&work.agent(*agent)?, work.seat_of(*agent)?.as_ref());
                not_running.extend((state == Presence::Gone).then(|| name.clone()));
            }
            Ok(Resumed {
                not_running,
                agents: agents.into_iter().map(|(_, name)| name).collect(),
                released,
                hint: None,
            })
        })
    })
    .await
}

fn named(work: &Work, caller: &Caller, address: &str) -> Result<(Team, Vec<(AgentId, Name)>)> {
    let (team, address) = Address::parse_with_team(address)?;
    if matches!(address, Address::Me | Address::Human) {
        return Err(Error::new(
            Code::InvalidInput,
            format!("`{address}` is you, and is never woken"),
        )
        .hint("Name an agent, all or @role."));
    }
    let team = caller.addressed_team(work, team.as_ref())?;
    // Unlike mail, `all` here includes free automatic names, since their conversations can be
    // resumed.
    let members =
        if address == Address::All { names::own_members(work, caller, &team)? } else { Vec::new() };
    if !members.is_empty() {
        return Ok((team, members.into_iter().map(|it| (it.agent_id, it.name)).collect()));
    }
    let mut recipients = names::resolve(work, &team, caller, &address)?;
    let first = work.name_in(team.id, recipients[0].agent.id)?;
    recipients.retain(|it| it.agent.owner_id == caller.agent.owner_id);
    if recipients.is_empty() {
        return Err(names::owned_by_another(&first));
    }
    let agents = recipients.iter().map(|it| Ok((it.agent.id, work.name_in(team.id, it.agent.id)?)));
    let agents = agents.collect::<Result<_>>()?;
    Ok((team, agents))
}

/// Lifts every hold on `agent`, and returns how many messages were held.
fn release(tx: &Work, agent: AgentId, is_by_name: bool) -> Result<usize> {
    let mut released = match tx.agent(agent)?.muted {
        true => tx.whole_mailbox(agent, &[Stage::Fresh])?.len(),
        false => 0,
    };
    tx.set_muted(agent, false)?;
    tx.set_guard(agent, None)?;
    tx.recent_wakes(agent, i64::MAX)?;
    for mut delivery in tx.whole_mailbox(agent, &[Stage::Held])? {
        tx.update_delivery(&mut delivery, |it| it.stage = it.stored_stage())?;
        released += 1;
    }
    if let Some(mut seat) = tx.seat_of(agent)? {
        wakes::reset_retries(tx, &mut seat)?;
        seat.blocked_at = None;
        tx.save_seat(&seat)?;
    }
    runs::stopping::resume(tx, agent, is_by_name)?;
    Ok(released)
}

fn forget_hops_of_mail(tx: &Tx, agent: AgentId) -> Result<()> {
    for mut delivery in tx.whole_mailbox(agent, &Stage::TAKEABLE)? {
        if delivery.hops.hops > 0 {
            tx.update_delivery(&mut delivery, |it| it.hops = Chain::default())?;
        }
    }
    Ok(())
}
