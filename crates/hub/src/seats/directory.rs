//! Lookups for a station: the agents on its device, and the identity of a caller.

use std::collections::BTreeMap;

use crewline_protocol::ops::{
    Identify, Identity, ListSeats, Membership, Occupant, PaneRecord, SeatRecord, Seats,
};
use crewline_protocol::{AgentId, Code, Error, Result, Who};

use crate::call::context::Cx;
use crate::store::{Pane, Seat, Tx};
use crate::teams::{IfMissing, names};

pub async fn list_seats(cx: Cx, _: ListSeats) -> Result<Seats> {
    let device = cx.device()?;
    let listed = cx.store().read(move |tx| {
        let seats = tx.seats_on(device)?;
        let mut places: BTreeMap<AgentId, (Option<String>, Option<PaneRecord>)> = BTreeMap::new();
        for seat in &seats {
            places.entry(seat.agent_id).or_default().0 = Some(seat.key.clone());
        }
        for Pane { agent_id, key, label, locator, .. } in tx.panes_on(device)? {
            places.entry(agent_id).or_default().1 = Some(PaneRecord { key, label, locator });
        }
        let occupant =
            |(agent, (seat, pane))| Ok(Occupant { seat, pane, names: names(tx, agent)? });
        let occupants = places.into_iter().map(occupant).collect::<Result<_>>()?;
        Ok(Seats { seats: seats.into_iter().map(record).collect(), occupants })
    });
    listed.await
}

fn record(seat: Seat) -> SeatRecord {
    let Seat { key, client, locator, conversation, cwd, turn, turn_open, routes, .. } = seat;
    let open_turn = turn.filter(|_| turn_open);
    SeatRecord { key, client, locator, conversation, cwd, open_turn, routes }
}

fn names(tx: &Tx, agent: AgentId) -> Result<Vec<Membership>> {
    let (mut members, home) = (tx.names_of(agent)?, tx.agent(agent)?.team_id);
    members.sort_by_key(|member| Some(member.team_id) != home);
    let described = members.into_iter().map(|member| {
        let (team, root) = (tx.team(member.team_id)?.name, tx.team_root(member.team_id)?);
        Ok(Membership { team, root, name: member.name, remark: member.remark })
    });
    described.collect()
}

pub async fn identify(cx: Cx, input: Identify) -> Result<Identity> {
    // This is a write because looking up a team by its folder can create the team.
    cx.write(move |work, caller| {
        if matches!(caller.request.acting.who, Who::Job(_)) {
            return Err(Error::new(Code::Forbidden, "a detached job may only send as its agent")
                .hint("Run it from the client itself."));
        }
        let (team, agent) = match &input.name {
            Some(name) => names::member(work, caller, name).map(|it| (it.0, it.1.agent_id))?,
            None => (caller.wanted_team(work, IfMissing::Create)?, caller.agent.id),
        };
        let device = caller.request.device()?;
        Ok(Identity {
            agent: Some(agent).filter(|_| input.name.is_some() || !caller.is_owner()),
            is_trusted: caller.is_trusted(),
            team: team.name,
            seat: work.seat_of(agent)?.filter(|it| it.device_id == device).map(|it| it.key),
            pane: work.pane_of(agent)?.filter(|it| it.device_id == device).map(|it| it.key),
        })
    })
    .await
}
