//! Which team a call is about, and which teams there are.

pub mod names;
pub mod removal;
pub mod roster;
pub mod sections;
pub mod sharing;

use crewline_protocol::ops::{ListTeams, ListedTeam, Scope, Teams};
use crewline_protocol::{AgentId, Code, Error, Name, OwnerId, Result, TeamId};

use crate::call::caller::Caller;
use crate::call::context::{Cx, Request};
use crate::store::{Naming, Team, Tx};

/// The team of a call that names none and has no folder.
pub const DEFAULT: &str = "default";

/// What to do when the call names a team that does not exist.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfNew {
    /// It is more likely a slip than a wish for an empty team.
    Refuse,
    Make,
}

impl Caller<'_> {
    /// The team that the caller acts in, and belongs to. Needs a write transaction.
    pub fn team(&self, tx: &Tx) -> Result<Team> {
        self.as_member(tx, self.wanted_team(tx, IfNew::Refuse)?)
    }

    /// The team in which an address is looked up. `team/name` reaches any of the owner's teams.
    pub fn addressed_team(&self, tx: &Tx, named: Option<&Name>) -> Result<Team> {
        let Some(name) = named else { return self.team(tx) };
        let team = tx.team_named(self.agent.owner_id, name)?;
        self.within_scope(tx, team)?.ok_or_else(|| {
            unknown_team(name).hint("`crewline list` or list_agents names your other teams.")
        })
    }

    /// The team that the call names or implies, whether or not the caller is in it.
    pub fn wanted_team(&self, tx: &Tx, if_new: IfNew) -> Result<Team> {
        match self.find_team(tx)? {
            Some(team) => Ok(team),
            None => make(tx, self.agent.owner_id, self.request, if_new),
        }
    }

    fn find_team(&self, tx: &Tx) -> Result<Option<Team>> {
        match self.home.filter(|_| self.request.common.team.is_none()) {
            Some(home) => self.still_shared(tx, tx.team(home)?).map(Some),
            None => self.within_scope(tx, find(tx, self.agent.owner_id, self.request)?),
        }
    }

    /// A token for one team is told nothing of any other, not even whether it exists.
    fn within_scope(&self, tx: &Tx, found: Option<Team>) -> Result<Option<Team>> {
        match self.only_team.filter(|only| found.as_ref().is_none_or(|team| team.id != *only)) {
            Some(only) => Err(Error::new(
                Code::NotAMember,
                format!("you can act in the team {} alone", tx.team(only)?.name),
            )
            .hint("Leave the team out.")),
            None => Ok(found),
        }
    }

    /// An owner can leave a team, or be made to.
    pub fn still_shared(&self, tx: &Tx, team: Team) -> Result<Team> {
        if tx.has_team(self.agent.owner_id, &team)? {
            return Ok(team);
        }
        Err(Error::new(Code::NotAMember, format!("your owner has left the team {}", team.name))
            .hint("It takes a new invitation to join again."))
    }

    /// The owner whose other teams it may be told of.
    pub fn knows_of(&self) -> Option<OwnerId> {
        self.only_team.is_none().then_some(self.agent.owner_id)
    }

    pub fn is_in(&self, tx: &Tx, team: TeamId) -> Result<bool> {
        Ok(self.only_team.is_none_or(|only| only == team)
            && tx.has_team(self.agent.owner_id, &tx.team(team)?)?
            && self.is_a_member(tx, team)?)
    }

    fn is_a_member(&self, tx: &Tx, team: TeamId) -> Result<bool> {
        Ok(self.is_owner() || tx.member(team, self.agent.id)?.is_some())
    }

    fn as_member(&self, tx: &Tx, team: Team) -> Result<Team> {
        if self.is_a_member(tx, team.id)? {
            return Ok(team);
        }
        Err(Error::new(Code::NotAMember, format!("you are not in the team {}", team.name)))
    }
}

impl Cx {
    /// The caller's team, for a call that otherwise only reads.
    pub async fn team(&self) -> Result<Team> {
        self.find_or_make_team(|tx, caller, team| caller.as_member(tx, team)).await
    }

    /// The same, but it can be any of the owner's teams.
    pub async fn any_team(&self) -> Result<Team> {
        self.find_or_make_team(|_, _, team| Ok(team)).await
    }

    async fn find_or_make_team(
        &self,
        check: fn(&Tx, &Caller, Team) -> Result<Team>,
    ) -> Result<Team> {
        let found = self.read(move |work, caller| {
            caller.find_team(work)?.map(|team| check(work, caller, team)).transpose()
        });
        match found.await? {
            Some(team) => Ok(team),
            None => self.write(|work, caller| caller.team(work)).await,
        }
    }
}

/// The team that a new seat joins.
pub fn for_joining(tx: &Tx, request: &Request) -> Result<Team> {
    find(tx, request.owner, request)?
        .map_or_else(|| make(tx, request.owner, request, IfNew::Make), Ok)
}

/// The team that the call implies, if `agent` is listed there. A pane can be in several.
pub fn of_member(tx: &Tx, request: &Request, agent: AgentId) -> Result<Option<TeamId>> {
    let Some(team) = find(tx, request.owner, request)? else { return Ok(None) };
    Ok(tx.member(team.id, agent)?.filter(|it| it.naming != Naming::Retired).map(|_| team.id))
}

pub async fn list_teams(cx: Cx, _: ListTeams) -> Result<Teams> {
    cx.read(|work, caller| {
        let (mut teams, tokens) = (Vec::new(), work.tokens_of(caller.agent.owner_id)?);
        for team in work.named_teams(caller.agent.owner_id)? {
            if caller.only_team.is_some_and(|only| only != team.id) {
                continue;
            }
            let owners = Some(sharing::owners_of(work, &team)?)
                .filter(|it| it.len() > 1)
                .unwrap_or_default();
            let agents: Vec<_> = work.members(team.id)?.into_iter().map(|it| it.name).collect();
            // A team is kept for its record after its last name has gone.
            let is_invited_to =
                tokens.iter().any(|it| it.scope == Scope::Invite && it.team_id == Some(team.id));
            if !agents.is_empty() || !owners.is_empty() || is_invited_to {
                teams.push(ListedTeam { name: team.name, agents, owners });
            }
        }
        Ok(Teams { teams })
    })
    .await
}

/// For an operation that is too weighty to be about whichever folder it is called from.
pub fn require_a_name(request: &Request) -> Result<()> {
    let cause = || format!("`team` must name the team that `{}` is for", request.op);
    request.common.team.as_ref().map(drop).ok_or_else(|| Error::new(Code::InvalidInput, cause()))
}

enum Wanted<'a> {
    Named(Name),
    OfFolder(&'a crewline_protocol::Folder),
}

fn wanted(request: &Request) -> Result<Wanted<'_>> {
    match (request.common.team.as_ref().or(request.acting.team.as_ref()), &request.acting.folder) {
        (Some(name), _) => Name::parse(name).map(Wanted::Named),
        (None, Some(folder)) => Ok(Wanted::OfFolder(folder)),
        (None, None) => Name::parse(DEFAULT).map(Wanted::Named),
    }
}

fn find(tx: &Tx, owner: OwnerId, request: &Request) -> Result<Option<Team>> {
    match wanted(request)? {
        Wanted::Named(name) => tx.team_named(owner, &name),
        Wanted::OfFolder(folder) => tx.team_at(owner, request.device()?, &folder.root),
    }
}

fn make(tx: &Tx, owner: OwnerId, request: &Request, if_new: IfNew) -> Result<Team> {
    let team = insert(tx, owner, request, if_new)?;
    sections::assign_to_new_team(tx, &team).map(|()| team)
}

fn insert(tx: &Tx, owner: OwnerId, request: &Request, if_new: IfNew) -> Result<Team> {
    match wanted(request)? {
        Wanted::Named(name) if request.common.team.is_some() && if_new == IfNew::Refuse => {
            Err(unknown_team(&name))
        }
        Wanted::Named(name) => tx.insert_team(owner, name, None),
        Wanted::OfFolder(folder) => {
            let device = request.device()?;
            tx.ensure_device(device, owner)?;
            for name in Name::from_folder(&folder.name).numbered() {
                if tx.team_named(owner, &name)?.is_none() {
                    return tx.insert_team(owner, name, Some((device, &folder.root)));
                }
            }
            Err(Error::internal("every numbered team name is taken"))
        }
    }
}

fn unknown_team(name: &Name) -> Error {
    Error::new(Code::UnknownTeam, format!("no team is called {name}"))
}
