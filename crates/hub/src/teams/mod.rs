//! Resolving the team of a call, and listing teams.

pub mod names;
pub mod removal;
pub mod roster;
pub mod settings;
pub mod sharing;

use crewline_protocol::ops::{ListTeams, ListedTeam, Scope, Teams};
use crewline_protocol::{Code, Error, Name, OwnerId, Result, TeamId};

use crate::call::caller::Caller;
use crate::call::context::{Cx, Request};
use crate::call::team::{Wanted, find, wanted};
use crate::store::{Team, Tx};

/// What to do when the call names a team that does not exist.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfMissing {
    /// Fail, since the name is more likely a typo than a request for an empty team.
    Refuse,
    Create,
}

impl Caller<'_> {
    /// Returns the caller's team, and checks that the caller is a member. Needs a write
    /// transaction.
    pub fn team(&self, tx: &Tx) -> Result<Team> {
        self.as_member(tx, self.wanted_team(tx, IfMissing::Refuse)?)
    }

    /// Returns the team in which an address is looked up. `team/name` can reach any of the owner's
    /// teams.
    pub fn addressed_team(&self, tx: &Tx, named: Option<&Name>) -> Result<Team> {
        let Some(name) = named else { return self.team(tx) };
        let team = tx.team_named(self.agent.owner_id, name)?;
        self.within_scope(tx, team)?.ok_or_else(|| {
            unknown_team(name).hint("`crewline list` or list_agents names your other teams.")
        })
    }

    /// Returns the team that the call names or implies, whether or not the caller is a member.
    pub fn wanted_team(&self, tx: &Tx, if_missing: IfMissing) -> Result<Team> {
        match self.find_team(tx)? {
            Some(team) => Ok(team),
            None => create(tx, self.agent.owner_id, self.request, if_missing),
        }
    }

    fn find_team(&self, tx: &Tx) -> Result<Option<Team>> {
        match self.home.filter(|_| self.request.common.team.is_none()) {
            Some(home) => self.still_shared(tx, tx.team(home)?).map(Some),
            None => self.within_scope(tx, find(tx, self.agent.owner_id, self.request)?),
        }
    }

    /// Refuses any team other than the one that the caller's token is restricted to, without
    /// revealing whether that team exists.
    fn within_scope(&self, tx: &Tx, found: Option<Team>) -> Result<Option<Team>> {
        match self.only_team.filter(|only| found.as_ref().is_none_or(|team| team.id != *only)) {
            Some(only) => Err(Error::new(
                Code::NotAMember,
                format!("you can act only in the team {}", tx.team(only)?.name),
            )
            .hint("Leave the team out.")),
            None => Ok(found),
        }
    }

    /// Checks that the caller's owner is still in `team`, since an owner can leave or be removed.
    pub fn still_shared(&self, tx: &Tx, team: Team) -> Result<Team> {
        if tx.has_team(self.agent.owner_id, &team)? {
            return Ok(team);
        }
        Err(Error::new(Code::NotAMember, format!("your owner has left the team {}", team.name))
            .hint("It takes a new invitation to join again."))
    }

    /// Returns the owner whose other teams the caller may learn about. A single-team token has
    /// none.
    pub fn owner_for_other_teams(&self) -> Option<OwnerId> {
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
    /// Returns the caller's team, for a call that is otherwise read-only.
    pub async fn team(&self) -> Result<Team> {
        self.find_or_create_team(|tx, caller, team| caller.as_member(tx, team)).await
    }

    /// Like [`Self::team`], but allows any of the owner's teams, even if the caller is not a
    /// member.
    pub async fn any_team(&self) -> Result<Team> {
        self.find_or_create_team(|_, _, team| Ok(team)).await
    }

    async fn find_or_create_team(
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
        .map_or_else(|| create(tx, request.owner, request, IfMissing::Create), Ok)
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
            // An empty team is kept for its message history, but is not listed.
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

/// Requires the call to name its team, for operations too risky to infer it from the folder.
pub fn require_team_name(request: &Request) -> Result<()> {
    let cause = || format!("`team` must name the team that `{}` is for", request.op);
    request.common.team.as_ref().map(drop).ok_or_else(|| Error::new(Code::InvalidInput, cause()))
}

fn create(tx: &Tx, owner: OwnerId, request: &Request, if_missing: IfMissing) -> Result<Team> {
    let team = insert(tx, owner, request, if_missing)?;
    settings::assign_to_new_team(tx, &team).map(|()| team)
}

fn insert(tx: &Tx, owner: OwnerId, request: &Request, if_missing: IfMissing) -> Result<Team> {
    match wanted(request)? {
        Wanted::Named(name) if request.common.team.is_some() && if_missing == IfMissing::Refuse => {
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
