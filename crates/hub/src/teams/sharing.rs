//! Sharing a named team: inviting another owner, joining, and leaving.

use crewline_protocol::ops::{Invitation, Invite, JoinTeam, LeaveTeam, Scope, SharedTeam};
use crewline_protocol::{Code, Error, Name, OwnerId, Result};

use super::{IfNew, removal, sections};
use crate::access::{foreign, owners, tokens};
use crate::call::caller::Caller;
use crate::call::context::{Cx, Work};
use crate::call::idempotency::RetryKey;
use crate::store::clock::{DAY, timestamp};
use crate::store::{AgentKind, Bearer, Team, Tx};
use crate::teams;

pub async fn invite(cx: Cx, input: Invite) -> Result<Invitation> {
    teams::require_a_name(&cx)?;
    let life = input.expires_s.map_or(Ok(DAY), |seconds| tokens::life(seconds, 30 * DAY))?;
    let invite = tokens::new_secret("invite")?;
    cx.write(move |work, caller| {
        caller.check_may_make_credentials()?;
        let team = caller.wanted_team(work, IfNew::Make)?;
        only_its_maker(work, caller, &team, "invite to it")?;
        if work.team_root(team.id)?.is_some() {
            let cause =
                format!("{} is a repository's team, and only a named one can be shared", team.name);
            return Err(
                Error::new(Code::InvalidInput, cause).hint("Give a new name, which makes one.")
            );
        }
        if team.name.key() == teams::DEFAULT {
            let cause =
                "`default` is where a call lands that names no team, so it cannot be shared";
            return Err(
                Error::new(Code::InvalidInput, cause).hint("Give a new name, which makes one.")
            );
        }
        let expires_at = work.now + life;
        let bearer = Bearer {
            team_id: Some(team.id),
            device_id: caller.request.paired_device(),
            expires_at: Some(expires_at),
            ..Bearer::new(&invite, Scope::Invite, team.owner_id, work.now)
        };
        work.insert_token(&bearer)?;
        caller.subject = format!("{}, token {}", team.name, bearer.id());
        Ok(Invitation { team: team.name, invite, expires_at: timestamp(expires_at) })
    })
    .await
}

pub async fn join_team(cx: Cx, input: JoinTeam) -> Result<SharedTeam> {
    let key = RetryKey::of(&cx, &input)?;
    let new_name = input.rename_own.as_deref().map(Name::parse).transpose()?;
    cx.write(move |work, caller| {
        let (owner, invite) = (caller.agent.owner_id, input.invite.trim());
        let joined: SharedTeam = key.once(work, caller.agent.id, || {
            let unknown = || {
                Error::new(Code::UnknownCode, "that invitation is unknown, used or expired")
                    .hint("Ask for a new one: `crewline team invite TEAM`.")
            };
            let bearer = work.any_bearer(invite)?.filter(|it| it.scope == Scope::Invite);
            let bearer = bearer.ok_or_else(unknown)?;
            let team = work.team(bearer.team_id.ok_or_else(unknown)?)?;
            // Its maker may try it out, and must not use it up.
            if !work.has_team(owner, &team)? {
                make_room(work, owner, &team, new_name)?;
                work.delete_token(&bearer)?.then_some(()).ok_or_else(unknown)?;
                sections::assign_section(work, owner, &team)?;
                work.insert_team_owner(team.id, owner, bearer.device_id)?;
            }
            described(work, &team)
        })?;
        caller.subject = format!("{}, token {}", joined.team, Bearer::id_of(invite));
        Ok(joined)
    })
    .await
}

/// A name has one meaning for each owner. Nothing is renamed unasked, since scripts that use the
/// name would begin to write to other people.
fn make_room(tx: &Tx, owner: OwnerId, team: &Team, new_name: Option<Name>) -> Result<()> {
    let name = &team.name;
    if let Some(member) = tx.members(team.id)?.iter().find(|it| foreign::looks_human(&it.name)) {
        let cause =
            format!("{name} has an agent called {}, which would pass for a person", member.name);
        return Err(Error::new(Code::NameTaken, cause).hint("Its owner must rename or remove it."));
    }
    let Some(own) = tx.team_named(owner, name)? else { return Ok(()) };
    let taken = |name: &Name| Error::new(Code::NameTaken, format!("you have a team called {name}"));
    match new_name {
        _ if own.shared => {
            Err(taken(name).hint("It is shared too. Leave it, or ask for another name."))
        }
        None => Err(taken(name).hint("Give yours a new name, with --rename-own NAME.")),
        Some(new) if tx.team_named(owner, &new)?.is_some() => Err(taken(&new)),
        Some(new) => {
            sections::keep_section(tx, owner, &own)?;
            tx.rename_team(own.id, &new)
        }
    }
}

pub async fn leave_team(cx: Cx, input: LeaveTeam) -> Result<SharedTeam> {
    teams::require_a_name(&cx)?;
    let key = RetryKey::of(&cx, &input)?;
    cx.write(move |work, caller| {
        caller.subject.extend(input.owner.iter().map(|owner| format!(", {owner:.64}")));
        key.once(work, caller.agent.id, || {
            let (team, own) = (caller.team(work)?, caller.agent.owner_id);
            let owner = input.owner.as_deref().map_or(Ok(own), |name| owners::named(work, name))?;
            if owner != own {
                only_its_maker(work, caller, &team, "make another leave")?;
            }
            if owner == team.owner_id {
                return Err(Error::new(Code::InvalidInput, format!("you made {}", team.name))
                    .hint("Name who is to leave with --owner, or use `crewline team rm`."));
            }
            if !work.has_team(owner, &team)? {
                let cause = format!("{} is not in {}", work.owner_name(owner)?, team.name);
                return Err(
                    Error::new(Code::UnknownOwner, cause).hint("`crewline team` shows who is.")
                );
            }
            part(work, &team, owner)?;
            described(work, &team)
        })
    })
    .await
}

/// Takes an owner's agents out of a team, and the owner too unless they made it.
pub fn part(work: &Work, team: &Team, owner: OwnerId) -> Result<()> {
    for member in work.members(team.id)? {
        if work.agent(member.agent_id)?.owner_id == owner {
            removal::remove(work, &member)?;
        }
    }
    let human = work.standing_agent(owner, AgentKind::Human)?.id;
    if team.shared {
        removal::drop_duties(work, human, team.id)?;
    }
    if owner == team.owner_id {
        return Ok(());
    }
    work.delete_budget(team.id, human)?;
    sections::keep_section(work, owner, team)?;
    work.delete_team_owner(team.id, owner)
}

/// Takes everyone out of a team, and ends the invitations to it. Its maker keeps the record.
pub fn disband(work: &Work, team: &Team) -> Result<()> {
    for bearer in work.tokens_of(team.owner_id)? {
        if bearer.scope == Scope::Invite && bearer.team_id == Some(team.id) {
            work.delete_token(&bearer)?;
        }
    }
    work.owners_of(team)?.into_iter().try_for_each(|owner| part(work, team, owner))
}

pub fn only_its_maker(tx: &Tx, caller: &Caller, team: &Team, what: &str) -> Result<()> {
    if team.owner_id == caller.agent.owner_id {
        return Ok(());
    }
    let maker = tx.owner_name(team.owner_id)?;
    Err(Error::new(Code::Forbidden, format!("only {maker}, who made {}, may {what}", team.name))
        .hint(format!("Ask {maker}.")))
}

pub fn owners_of(tx: &Tx, team: &Team) -> Result<Vec<Name>> {
    tx.owners_of(team)?.into_iter().map(|owner| tx.owner_name(owner)).collect()
}

fn described(tx: &Tx, team: &Team) -> Result<SharedTeam> {
    Ok(SharedTeam { team: team.name.clone(), owners: owners_of(tx, team)? })
}
