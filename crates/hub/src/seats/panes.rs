//! Registered panes: assigning each to an agent, and naming that agent.
//!
//! A pane is one agent, with a name in each of its teams. Whatever runs there is that agent's seat.

use crewline_protocol::ops::{ForgetPane, NamePane, PaneNaming, PaneRecord, Registered};
use crewline_protocol::{AgentId, ClientId, Code, DeviceId, Error, Name, Result};

use crate::call::caller::Caller;
use crate::call::context::{Cx, Work};
use crate::mail::preambles;
use crate::seats;
use crate::store::{Member, Naming, Pane, Team};
use crate::teams::roster::Details;
use crate::teams::{IfMissing, names};

pub async fn name_pane(cx: Cx, input: NamePane) -> Result<Registered> {
    let name = input.name.as_deref().map(Name::for_agent).transpose()?;
    let details = Details::check(input.role.clone(), input.remark.clone())?;
    let preamble = preambles::check(input.preamble.as_deref().unwrap_or_default())?;
    cx.write(move |work, caller| {
        let is_update = input.how == PaneNaming::Update;
        let team = caller
            .wanted_team(work, if is_update { IfMissing::Refuse } else { IfMissing::Create })?;
        name.iter().try_for_each(|name| {
            names::check_name_allowed(work, caller.agent.owner_id, &team, name)
        })?;
        let naming = NamingRequest { work, caller, team: &team, input: &input };
        let known = match &name {
            Some(name) => work.member_named(team.id, name)?,
            None => None,
        };
        let agent = match &name {
            Some(name) if is_update && known.is_none() => {
                return Err(names::unknown(work, caller, &team, name)?);
            }
            Some(name) => naming.by_name(name, known.as_ref())?,
            None => naming.for_the_caller()?,
        };
        let mut member = work.member(team.id, agent)?.ok_or_else(|| Error::internal("no name"))?;
        let is_own = known.is_some_and(|known| known.is_own());
        match input.how {
            PaneNaming::Add | PaneNaming::Update => details.apply(&mut member),
            PaneNaming::Borrow if is_own => {}
            PaneNaming::Migrate if is_own => {
                member.remark = member.remark.or(details.remark);
                member.preamble = member.preamble.or(preamble);
            }
            PaneNaming::Borrow | PaneNaming::Migrate => {
                member.remark = details.remark;
                preambles::change(&mut member, preamble);
            }
        }
        member.borrowed = input.how == PaneNaming::Borrow && !is_own;
        work.save_member(&member)?;
        Ok(Registered::new(agent, member.name, team.name))
    })
    .await
}

impl Member {
    /// Whether the name was chosen in Crewline itself.
    fn is_own(&self) -> bool {
        self.naming == Naming::Chosen && !self.borrowed
    }
}

struct NamingRequest<'a> {
    work: &'a Work<'a>,
    caller: &'a Caller<'a>,
    team: &'a Team,
    input: &'a NamePane,
}

impl NamingRequest<'_> {
    fn device(&self) -> Result<DeviceId> {
        self.caller.request.device()
    }

    /// Returns the agent that is in the pane now.
    fn occupant(&self) -> Result<Option<AgentId>> {
        let (work, device) = (self.work, self.device()?);
        let seat = self.input.seat.as_ref().map(|key| work.seat(device, key)).transpose()?;
        let pane = self.input.pane.as_ref().map(|it| work.pane(device, &it.key)).transpose()?;
        Ok(seat.flatten().map(|it| it.agent_id).or(pane.flatten().map(|it| it.agent_id)))
    }

    fn by_name(&self, name: &Name, known: Option<&Member>) -> Result<AgentId> {
        let Self { work, caller, team, input } = *self;
        let occupant = self.occupant()?;
        if let Some(known) = known.filter(|known| Some(known.agent_id) != occupant) {
            let agent = known.agent_id;
            let is_placed = work.pane_of(agent)?.is_some() || work.seat_of(agent)?.is_some();
            match input.how {
                PaneNaming::Add => {}
                PaneNaming::Update if input.pane.is_none() => return Ok(agent),
                PaneNaming::Borrow if known.is_own() => return Ok(agent),
                PaneNaming::Migrate if known.is_own() && is_placed => return Ok(agent),
                _ => release(work, agent)?,
            }
        }
        if let Some(occupant) = occupant.filter(|it| *it != caller.agent.id && !caller.is_trusted())
        {
            return Err(self.taken(occupant)?);
        }
        let names = occupant.map(|agent| work.names_of(agent)).transpose()?.unwrap_or_default();
        let (here, elsewhere): (Vec<_>, Vec<_>) = (names.iter())
            .filter(|it| it.naming == Naming::Chosen)
            .partition(|it| it.team_id == team.id);
        // Only `add` renames. Otherwise a pane with a different name belongs to a different agent.
        let other = here.first().filter(|it| it.name.key() != name.key());
        let stays = match other.filter(|_| input.how != PaneNaming::Add) {
            Some(other) if other.is_own() => return Err(self.taken(other.agent_id)?),
            Some(_) => None,
            None => occupant,
        };

        let holder = names::choose(work, caller.agent.owner_id, team, name, stays)?;
        let agent = match stays {
            Some(occupant) if occupant != holder && !elsewhere.is_empty() => {
                names::hand_over(work, team, holder, occupant)?;
                occupant
            }
            _ => holder,
        };
        if elsewhere.is_empty() {
            work.set_home_team(agent, team.id)?;
        }
        self.place(agent, occupant)?;
        Ok(agent)
    }

    fn for_the_caller(&self) -> Result<AgentId> {
        let Self { work, caller, .. } = *self;
        let (agent, occupant) = (caller.agent.id, self.occupant()?);
        if let Some(other) = occupant.filter(|occupant| *occupant != agent) {
            if !seats::can_take_over(work, caller, other)? {
                return Err(self.taken(other)?);
            }
            work.delete_pane(other)?;
        }
        if work.pane_of(agent)?.is_some() && occupant != Some(agent) {
            release(work, agent)?;
        }
        self.place(agent, occupant)?;
        Ok(agent)
    }

    /// Assigns the pane, and any seat in it, to `agent_id`.
    fn place(&self, agent_id: AgentId, occupant: Option<AgentId>) -> Result<()> {
        let (work, device_id) = (self.work, self.device()?);
        if let Some(occupant) = occupant.filter(|occupant| *occupant != agent_id) {
            work.delete_pane(occupant)?;
            if let Some(seat) = work.seat_of(occupant)? {
                seats::take_over(work, seat, agent_id)?;
            }
        }
        if let Some(PaneRecord { key, label, locator }) = self.input.pane.clone() {
            // A client with its own name can be running in a pane that belonged to another agent.
            if let Some(last) = work.pane(device_id, &key)?.filter(|it| it.agent_id != agent_id) {
                release(work, last.agent_id)?;
            }
            work.ensure_device(device_id, self.caller.agent.owner_id)?;
            work.save_pane(&Pane { agent_id, device_id, key, label, locator })?;
        }
        // Set a client, so that the agent is listed as `gone` while it has no seat. Nothing will
        // fetch its mail then.
        match work.agent(agent_id)?.client {
            None => work.set_client(agent_id, Some(ClientId::CUSTOM)),
            Some(_) => Ok(()),
        }
    }

    fn taken(&self, occupant: AgentId) -> Result<Error> {
        let label = self.input.pane.as_ref().map_or("", |pane| &pane.label);
        let name = self.work.address_in(self.team.id, occupant)?;
        Ok(Error::new(Code::PaneTaken, format!("the pane {label} is {name}'s"))
            .hint(format!("The owner can free it with `crewline rm {name}`.")))
    }
}

/// Removes an agent from its pane. A client that joined from the pane keeps the agent's identity.
pub fn release(work: &Work, agent: AgentId) -> Result<()> {
    let Some(pane) = work.pane_of(agent)? else { return Ok(()) };
    work.delete_pane(agent)?;
    match work.seat_of(agent)? {
        Some(seat) if seat.key == pane.key => seats::vacate(work, agent),
        _ => Ok(()),
    }
}

pub async fn forget_pane(cx: Cx, input: ForgetPane) -> Result<()> {
    let job = cx.job(move |work, request| match work.pane(request.device()?, &input.pane)? {
        Some(pane) => {
            release(work, pane.agent_id)?;
            crate::runs::spawning::pane_closed(work, pane.agent_id)
        }
        None => Ok(()),
    });
    cx.store().write(job).await
}
