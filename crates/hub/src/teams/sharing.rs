//! Sharing a named team: inviting another owner, joining, and leaving.

use crewline_protocol::ops::{Invitation, Invite, JoinTeam, LeaveTeam, Scope, SharedTeam};
use crewline_protocol::{Code, Error, Name, OwnerId, Result};

use super::{IfMissing, removal, settings};
use crate::access::{foreign, owners, tokens};
use crate::call::caller::Caller;
use crate::call::context::{Cx, Work};
use crate::call::idempotency::RetryKey;
use crate::store::clock::{DAY, timestamp};
use crate::store::{AgentKind, Bearer, Team, Tx};
use crate::teams;

pub async fn invite(cx: Cx, input: Invite) -> Result<Invitation> {
    teams::require_team_name(&cx)?;
    let lifetime =
        input.expires_s.map_or(Ok(DAY), |seconds| tokens::lifetime(seconds, 30 * DAY))?;
    let invite = tokens::new_secret("invite")?;
    cx.write(move |work, caller| {
        caller.check_may_make_credentials()?;
        let team = caller.wanted_team(work, IfMissing::Create)?;
        require_creator(work, caller, &team, "invite to it")?;
        if work.team_root(team.id)?.is_some() {
            let cause =
                format!("{} is a repository's team, and only a named one can be shared", team.name);
            return Err(
                Error::new(Code::InvalidInput, cause).hint("Give a new name to create a team.")
            );
        }
        if team.name.key() == crate::call::team::DEFAULT {
            let cause = "`default` is the team for calls that name no team, so it cannot be shared";
            return Err(
                Error::new(Code::InvalidInput, cause).hint("Give a new name to create a team.")
            );
        }
        let expires_at = work.now + lifetime;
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
            // An owner who is already in the team may try the invitation without using it up.
            if !work.has_team(owner, &team)? {
                resolve_name_conflict(work, owner, &team, new_name)?;
                work.delete_token(&bearer)?.then_some(()).ok_or_else(unknown)?;
                settings::assign_section(work, owner, &team)?;
                work.insert_team_owner(team.id, owner, bearer.device_id)?;
            }
            described(work, &team)
        })?;
        caller.subject = format!("{}, token {}", joined.team, Bearer::id_of(invite));
        Ok(joined)
    })
    .await
}

/// Resolves name conflicts before `owner` joins `team`, since each owner's team names are unique.
///
/// The owner's own team is renamed only on request, because scripts that use the name would start
/// writing to other people.
fn resolve_name_conflict(
    tx: &Tx,
    owner: OwnerId,
    team: &Team,
    new_name: Option<Name>,
) -> Result<()> {
    let name = &team.name;
    if let Some(member) = tx.members(team.id)?.iter().find(|it| foreign::looks_human(&it.name)) {
        let cause = format!(
            "{name} has an agent called {}, which would be mistaken for a person",
            member.name
        );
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
            settings::keep_section(tx, owner, &own)?;
            tx.rename_team(own.id, &new)
        }
    }
}

pub async fn leave_team(cx: Cx, input: LeaveTeam) -> Result<SharedTeam> {
    teams::require_team_name(&cx)?;
    let key = RetryKey::of(&cx, &input)?;
    cx.write(move |work, caller| {
        caller.subject.extend(input.owner.iter().map(|owner| format!(", {owner:.64}")));
        key.once(work, caller.agent.id, || {
            let (team, own) = (caller.team(work)?, caller.agent.owner_id);
            let owner = input.owner.as_deref().map_or(Ok(own), |name| owners::named(work, name))?;
            if owner != own {
                require_creator(work, caller, &team, "remove another owner")?;
            }
            if owner == team.owner_id {
                return Err(Error::new(Code::InvalidInput, format!("you made {}", team.name))
                    .hint("Name the owner to remove with --owner, or use `crewline team rm`."));
            }
            if !work.has_team(owner, &team)? {
                let cause = format!("{} is not in {}", work.owner_name(owner)?, team.name);
                return Err(
                    Error::new(Code::UnknownOwner, cause).hint("`crewline team` shows who is.")
                );
            }
            remove_owner(work, &team, owner)?;
            described(work, &team)
        })
    })
    .await
}

/// Removes an owner's agents from a team, and the owner too unless they created the team.
pub fn remove_owner(work: &Work, team: &Team, owner: OwnerId) -> Result<()> {
    for member in work.members(team.id)? {
        if work.agent(member.agent_id)?.owner_id == owner {
            removal::remove(work, &member)?;
        }
    }
    let human = work.builtin_agent(owner, AgentKind::Human)?.id;
    if team.shared {
        removal::release_questions_and_tasks(work, human, team.id)?;
    }
    if owner == team.owner_id {
        return Ok(());
    }
    work.delete_budget(team.id, human)?;
    settings::keep_section(work, owner, team)?;
    work.delete_team_owner(team.id, owner)
}

/// Removes everyone from a team and revokes its invitations. Its creator keeps the message history.
pub fn disband(work: &Work, team: &Team) -> Result<()> {
    for bearer in work.tokens_of(team.owner_id)? {
        if bearer.scope == Scope::Invite && bearer.team_id == Some(team.id) {
            work.delete_token(&bearer)?;
        }
    }
    work.owners_of(team)?.into_iter().try_for_each(|owner| remove_owner(work, team, owner))
}

pub fn require_creator(tx: &Tx, caller: &Caller, team: &Team, what: &str) -> Result<()> {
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
