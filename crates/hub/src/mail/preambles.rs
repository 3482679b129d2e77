//! Preambles: the owner's own words, which go with some of an agent's mail.

use crewline_protocol::ops::{GetPreambles, Preamble, Preambles, SetPreamble};
use crewline_protocol::{AgentId, Code, Error, Result, is_safe_to_inline, limits, setting};

use crate::call::context::{Cx, Work};
use crate::call::idempotency::RetryKey;
use crate::store::{Member, Team};
use crate::teams::names;

/// Counts a message to `agent` in `team`, and returns the preamble if this message should carry it.
pub fn next(work: &Work, team: &Team, agent: AgentId) -> Result<Option<String>> {
    let member = work.member(team.id, agent)?.filter(|member| member.preamble.is_some());
    let Some(member) = member else { return Ok(None) };
    let every @ 1.. = work.setting(setting::PREAMBLE_EVERY, team)? else { return Ok(None) };
    work.save_member(&Member { preamble_count: member.preamble_count + 1, ..member.clone() })?;
    Ok(member.preamble.filter(|_| member.preamble_count % every == 0))
}

/// Normalizes a preamble and checks that every route can carry it. Returns `None` for blank text.
pub fn check(text: &str) -> Result<Option<String>> {
    let text = text.trim().replace("\r\n", "\n");
    if text.len() > limits::PREAMBLE_BYTES {
        let cause = format!("a preamble can hold at most {} bytes", limits::PREAMBLE_BYTES);
        return Err(Error::new(Code::TooLarge, cause).hint("Shorten it, or have it name a file."));
    }
    if !is_safe_to_inline(&text) {
        let cause = "a preamble cannot hold control characters, or tags such as <system>";
        return Err(Error::new(Code::InvalidInput, cause));
    }
    Ok(Some(text).filter(|text| !text.is_empty()))
}

/// Sets a member's preamble. A changed preamble is sent with the very next message.
pub fn change(member: &mut Member, preamble: Option<String>) {
    if member.preamble != preamble {
        (member.preamble, member.preamble_count) = (preamble, 0);
    }
}

pub async fn set_preamble(cx: Cx, input: SetPreamble) -> Result<Preambles> {
    let key = RetryKey::of(&cx, &input)?;
    let text = check(input.text.as_deref().unwrap_or_default())?;
    cx.write(move |work, caller| {
        key.once(work, caller.agent.id, || {
            let (team, mut member) = names::member(work, caller, &input.name)?;
            change(&mut member, text);
            member.borrowed = false;
            work.save_member(&member)?;
            Ok(listed(team, vec![member]))
        })
    })
    .await
}

pub async fn get_preambles(cx: Cx, input: GetPreambles) -> Result<Preambles> {
    let team = cx.team().await?;
    cx.read(move |work, caller| {
        Ok(match &input.name {
            Some(name) => names::member(work, caller, name).map(|it| listed(it.0, vec![it.1]))?,
            None => listed(team.clone(), names::own_members(work, caller, &team)?),
        })
    })
    .await
}

fn listed(team: Team, members: Vec<Member>) -> Preambles {
    let preamble =
        |member: Member| Some(Preamble { agent: member.name, preamble: member.preamble? });
    Preambles { team: team.name, preambles: members.into_iter().filter_map(preamble).collect() }
}
