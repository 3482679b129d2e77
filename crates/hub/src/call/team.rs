//! Finds the team that a call names, or that its folder implies.

use crewline_protocol::{AgentId, Name, OwnerId, Result, TeamId};

use super::context::Request;
use crate::store::{Naming, Team, Tx};

/// The team of a call that names none and has no folder.
pub const DEFAULT: &str = "default";

pub enum Wanted<'a> {
    Named(Name),
    OfFolder(&'a crewline_protocol::Folder),
}

pub fn wanted(request: &Request) -> Result<Wanted<'_>> {
    match (request.common.team.as_ref().or(request.acting.team.as_ref()), &request.acting.folder) {
        (Some(name), _) => Name::parse(name).map(Wanted::Named),
        (None, Some(folder)) => Ok(Wanted::OfFolder(folder)),
        (None, None) => Name::parse(DEFAULT).map(Wanted::Named),
    }
}

pub fn find(tx: &Tx, owner: OwnerId, request: &Request) -> Result<Option<Team>> {
    match wanted(request)? {
        Wanted::Named(name) => tx.team_named(owner, &name),
        Wanted::OfFolder(folder) => tx.team_at(owner, request.device()?, &folder.root),
    }
}

/// Returns the team that the call implies, if `agent` is a member. A pane can be in several teams.
pub fn of_member(tx: &Tx, request: &Request, agent: AgentId) -> Result<Option<TeamId>> {
    let Some(team) = find(tx, request.owner, request)? else { return Ok(None) };
    Ok(tx.member(team.id, agent)?.filter(|it| it.naming != Naming::Retired).map(|_| team.id))
}
