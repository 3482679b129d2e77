//! Seats: joining, applying seat events, and leaving.

pub mod blockers;
pub mod directory;
pub mod panes;
pub mod pokes;
pub mod remote_channels;
pub mod screens;
pub mod turns;
pub mod wakes;

use crewline_protocol::ops::{
    FailureCause, Join, Joined, Leave, Presence, ReportSeat, Reported, SeatEvent, SeatRecord,
};
use crewline_protocol::{
    AgentId, Code, DeviceId, Error, Name, Origin, Result, first_words, limits, setting,
};

use crate::access::foreign;
use crate::call::caller::{Caller, seat_ended};
use crate::call::context::{Cx, Request, Work};
use crate::mail::loop_guard;
use crate::mail::progress::{self, UNREAD_TIMEOUT};
use crate::runs;
use crate::store::{AgentKind, Naming, Pane, Seat, Stage, Team, Tx};
use crate::teams::{self, names};
use crate::work::tasks::{self, leases};

/// Adds a seat, or updates a known one. Returns `None` when `autoJoin` keeps the seat out.
pub async fn join(cx: Cx, input: Join) -> Result<Option<Joined>> {
    let name = input.name.as_deref().map(Name::for_agent).transpose()?;
    let job = cx.job(move |work, request| {
        // Resolve the agent to its current successor. Otherwise two agents could become each
        // other's successors.
        let agent = input.agent.map(|agent| work.current_agent(agent)).transpose()?;
        if agent
            .as_ref()
            .is_some_and(|it| it.owner_id != request.owner || it.kind != AgentKind::Agent)
        {
            return Err(Error::new(Code::Forbidden, "this station's owner has no such agent"));
        }
        let input = Join { agent: agent.map(|it| it.id), ..input };
        let mut seat = match work.seat(request.device()?, &input.seat.key)? {
            Some(seat) => match input.agent.filter(|agent| *agent != seat.agent_id) {
                Some(agent) => hand_to(work, seat, agent)?,
                None => seat,
            },
            None => match admit(work, request, &input, name.as_ref())? {
                Some(seat) => seat,
                None => return Ok(None),
            },
        };
        apply(work, &mut seat, input.events)?;
        let team = work.home_team(seat.agent_id)?;
        let waiting = work.whole_mailbox(seat.agent_id, &[Stage::Quiet])?.len();
        Ok(Some(Joined { name: work.name_in(team.id, seat.agent_id)?, team: team.name, waiting }))
    });
    cx.store().write(job).await
}

fn admit(
    work: &Work,
    request: &Request,
    input: &Join,
    name: Option<&Name>,
) -> Result<Option<Seat>> {
    let mut seat = vacant(work, request.device()?, input);
    work.ensure_device(seat.device_id, request.owner)?;
    if let Some(agent) = input.agent.or(agent_of_pane(work, &seat, input, name)?) {
        // Mail that was typed into the pane is not redelivered, since the agent and the pane are
        // the same.
        work.delete_seat(agent)?;
        occupy(work, &mut seat, agent)?;
        return Ok(Some(seat));
    }
    let (team, client) = (teams::for_joining(work, request)?, seat.client);
    let may_join = input.asked || name.is_some() || work.setting(setting::AUTO_JOIN, &team)?;
    if !may_join || input.pane.as_ref() == Some(&seat.key) {
        return Ok(None);
    }
    let returning = returning_agent(work, &seat)?;
    let agent = match name {
        Some(name) => match returning {
            // A name chosen earlier keeps its mailbox, so that agent is not renamed.
            Some(agent) if work.has_chosen_name(&team, agent)? => {
                names::choose(work, request.owner, &team, name, None)?
            }
            _ => names::choose(work, request.owner, &team, name, returning)?,
        },
        None => {
            let first = input.label.clone().unwrap_or(work.config.clients.label(client));
            names::label_from(work, request.owner, &team, (client, first), returning)?
        }
    };
    work.set_home_team(agent, team.id)?;
    occupy(work, &mut seat, agent)?;
    Ok(Some(seat))
}

/// Returns the agent of the registered pane that `seat` is in, unless that agent already has a
/// client or the seat has asked for a different name.
fn agent_of_pane(
    tx: &Tx,
    seat: &Seat,
    input: &Join,
    name: Option<&Name>,
) -> Result<Option<AgentId>> {
    let pane = input.pane.as_ref().map(|key| tx.pane(seat.device_id, key)).transpose()?;
    let Some(pane) = pane.flatten() else { return Ok(None) };
    let is_free = tx.seat_of(pane.agent_id)?.is_none_or(|seat| seat.key == pane.key);
    let names = tx.names_of(pane.agent_id)?;
    let name_matches = name.is_none_or(|name| names.iter().any(|it| it.name.key() == name.key()));
    Ok((is_free && name_matches).then_some(pane.agent_id))
}

fn vacant(work: &Work, device_id: DeviceId, input: &Join) -> Seat {
    let SeatRecord { key, client, locator, conversation, cwd, routes, .. } = input.seat.clone();
    let reports_turns = input.reports_turns;
    Seat {
        locator,
        conversation,
        routes,
        reports_turns,
        ..Seat::vacant(work.now, device_id, key, client, cwd)
    }
}

/// Returns the agent that the seat's conversation belongs to, unless it is in another seat or pane.
fn returning_agent(tx: &Tx, seat: &Seat) -> Result<Option<AgentId>> {
    let Some(conversation) = &seat.conversation else { return Ok(None) };
    let Some(known) = tx.conversation_agent(seat.device_id, seat.client, conversation)? else {
        return Ok(None);
    };
    let agent = tx.current_agent(known)?.id;
    Ok((tx.seat_of(agent)?.is_none() && tx.pane_of(agent)?.is_none()).then_some(agent))
}

/// Puts `agent` in `seat`. The agent takes over its waiting mail, and its questions are reopened.
pub fn occupy(tx: &Tx, seat: &mut Seat, agent: AgentId) -> Result<()> {
    seat.agent_id = agent;
    tx.set_client(agent, Some(seat.client))?;
    reopen_mail(tx, agent)?;
    if !seat.is_run() {
        blockers::reopen_questions(tx, agent)?;
    }
    tx.save_seat(seat)?;
    tx.save_conversation(seat)
}

pub fn reopen_mail(tx: &Tx, agent: AgentId) -> Result<()> {
    for mut delivery in tx.whole_mailbox(agent, &[Stage::Fresh, Stage::Held, Stage::Quiet])? {
        // Quiet mail sent to a label stays with the label until it is read.
        let is_adopted = delivery.for_label && delivery.stage != Stage::Quiet;
        if is_adopted || delivery.ending.is_some() {
            tx.update_delivery(&mut delivery, |it| {
                it.for_label &= !is_adopted;
                it.reopen();
                it.due_at = it.is_open_question().then_some(tx.now + UNREAD_TIMEOUT);
            })?;
        }
    }
    Ok(())
}

pub async fn report_seat(cx: Cx, input: ReportSeat) -> Result<Reported> {
    let job = cx.job(move |work, request| {
        let mut seat = work.seat(request.device()?, &input.seat)?.ok_or_else(seat_ended)?;
        if input.id.is_some() && seat.report_id == input.id {
            return Ok(Reported::default());
        }
        seat.report_id = input.id;
        apply(work, &mut seat, input.events)
    });
    cx.store().write(job).await
}

fn apply(work: &Work, seat: &mut Seat, events: Vec<SeatEvent>) -> Result<Reported> {
    let mut reported = Reported::default();
    for event in events {
        match event {
            SeatEvent::State(state) => set_state(work, seat, state)?,
            SeatEvent::Unrestricted(unrestricted) => seat.unrestricted = unrestricted,
            SeatEvent::Obstacle(obstacle) => seat.obstacle = obstacle,
            SeatEvent::Hold(hold) => seat.hold = hold,
            SeatEvent::Routes(routes) => seat.routes = Some(routes),
            SeatEvent::Client { client, reports_turns } => {
                (seat.client, seat.reports_turns) = (client, reports_turns);
                work.set_client(seat.agent_id, Some(client))?;
            }
            SeatEvent::WakeTyped(wake) => screens::typed(work, seat, wake)?,
            SeatEvent::Answered { question, text, truncated } => {
                screens::answered(work, seat, question, text, truncated)?;
            }
            SeatEvent::Place(Origin { cwd, branch, commit }) => {
                let has_moved = seat.cwd != cwd;
                (seat.cwd, seat.branch, seat.git_commit) = (cwd, branch, commit);
                if has_moved {
                    work.save_conversation(seat)?;
                }
            }
            SeatEvent::Asked(text) => {
                seat.last_asked = Some(first_words(&text, limits::ASKED_CHARS))
            }
            SeatEvent::Locator(locator) => seat.locator = locator,
            SeatEvent::Conversation(conversation) => switch_conversation(work, seat, conversation)?,
            SeatEvent::Input { turn, source } => {
                reported.withdraw = turns::input(work, seat, turn, source)?;
            }
            SeatEvent::TurnEnded { turn, end } => turns::ended(work, seat, turn, end)?,
            SeatEvent::Blocked(blocker) => blockers::block(work, seat, blocker)?,
            SeatEvent::WakeSent { wake, route } => wakes::sent(work, seat, wake, route)?,
            SeatEvent::WakeFailed { wake, reason, refused } => {
                wakes::failed(work, seat, wake, reason, refused)?;
            }
        }
    }
    work.save_seat(seat)?;
    Ok(reported)
}

/// Changes the seat's state. The caller saves `seat`.
pub fn set_state(work: &Work, seat: &mut Seat, state: Presence) -> Result<()> {
    match (seat.state, state) {
        (was, _) if was == state => return Ok(()),
        (_, Presence::Gone) => {
            wakes::forget(seat);
            requeue_work(work, seat.agent_id)?;
        }
        (Presence::Gone, _) => reopen_mail(work, seat.agent_id)?,
        _ => leases::before_state_change(work, seat)?,
    }
    (seat.state, seat.state_at, seat.alerted) = (state, work.now, false);
    Ok(())
}

/// Switches the seat to another conversation. A new conversation keeps the window's agent, and a
/// resumed one gets its own agent back.
fn switch_conversation(work: &Work, seat: &mut Seat, conversation: String) -> Result<()> {
    if seat.conversation.as_ref() == Some(&conversation) {
        return Ok(());
    }
    turns::abandon(work, seat)?;
    (seat.conversation, seat.last_asked) = (Some(conversation), None);
    if seat.cause == Some(FailureCause::ContextFull) {
        blockers::clear(work, seat)?;
    }
    // Any conversation in a registered pane belongs to the pane's agent.
    let is_pinned = work.pane_of(seat.agent_id)?.is_some();
    let Some(returning) = returning_agent(work, seat)?.filter(|_| !is_pinned) else {
        return work.save_conversation(seat);
    };
    let team = work.home_team(seat.agent_id)?;
    vacate(work, seat.agent_id)?;
    names::label(work, work.agent(returning)?.owner_id, &team, seat.client, Some(returning))?;
    work.set_home_team(returning, team.id)?;
    wakes::forget(seat);
    occupy(work, seat, returning)
}

/// Whether a caller that registered without a seat may take over the seat of `other`.
///
/// A window that joined by itself has only a label, and is most likely the caller's own.
pub fn can_take_over(tx: &Tx, caller: &Caller, other: AgentId) -> Result<bool> {
    Ok(caller.is_trusted() && tx.seat_of(caller.agent.id)?.is_none() && has_only_labels(tx, other)?)
}

fn has_only_labels(tx: &Tx, agent: AgentId) -> Result<bool> {
    Ok(tx.names_of(agent)?.iter().all(|member| member.naming != Naming::Chosen))
}

fn hand_to(work: &Work, seat: Seat, agent: AgentId) -> Result<Seat> {
    if !has_only_labels(work, seat.agent_id)? || work.seat_of(agent)?.is_some() {
        let name = work.address_in(work.home_team(agent)?.id, seat.agent_id)?;
        return Err(Error::new(Code::NameTaken, format!("that window has joined as {name}"))
            .hint(format!("Write to it as {name}, or register from its own tools.")));
    }
    take_over(work, seat, agent)?;
    work.seat_of(agent)?.ok_or_else(seat_ended)
}

/// Moves `seat` to `holder`, an agent with no seat whose name it has asked for.
pub fn take_over(work: &Work, mut seat: Seat, holder: AgentId) -> Result<()> {
    let former = work.agent(seat.agent_id)?;
    let team = work.home_team(former.id)?;
    if let Some(pane) = work.pane_of(former.id)? {
        work.delete_pane(former.id)?;
        work.save_pane(&Pane { agent_id: holder, ..pane })?;
    }
    // The same model continues in the same conversation, so its loop guard state carries over.
    loop_guard::follow(work, holder, former.hops)?;
    if let Some(why) = &former.guard {
        work.set_guard(holder, Some(why))?;
    }
    if former.muted {
        work.set_muted(holder, true)?;
    }
    match work.member(team.id, former.id)?.filter(|member| member.naming != Naming::Chosen) {
        // A label keeps no mailbox of its own, so all of its state moves with the seat.
        Some(label) => {
            work.delete_seat(former.id)?;
            for delivery in work.whole_mailbox(former.id, &Stage::UNFINISHED)? {
                progress::redirect(work, delivery, holder)?;
            }
            work.move_open_questions(former.id, holder)?;
            foreign::end_unwanted_questions(work, holder)?;
            work.move_retry_keys(former.id, holder)?;
            leases::transfer(work, former.id, holder)?;
            tasks::reassign(work, &team, former.id, Some(holder))?;
            work.set_successor(former.id, holder)?;
            names::retire(work, label)?;
            if work.member(team.id, holder)?.is_none() {
                // Messages that the label sent in its own team still need a sender in that team.
                names::label(work, former.owner_id, &team, seat.client, Some(holder))?;
            }
        }
        None => {
            vacate(work, former.id)?;
            wakes::forget(&mut seat);
        }
    }
    occupy(work, &mut seat, holder)
}

pub async fn leave(cx: Cx, input: Leave) -> Result<()> {
    let job = cx.job(move |work, request| match work.seat(request.device()?, &input.seat)? {
        Some(Seat { agent_id, .. }) => {
            work.delete_seat(agent_id)?;
            runs::take_seat_back(work, agent_id)?;
            requeue_work(work, agent_id)
        }
        None => Ok(()),
    });
    cx.store().write(job).await
}

/// Ends an agent's seat. Unhandled mail waits for its next seat, and its askers are told.
pub fn vacate(work: &Work, agent: AgentId) -> Result<()> {
    work.delete_seat(agent)?;
    requeue_work(work, agent)
}

fn requeue_work(work: &Work, agent: AgentId) -> Result<()> {
    let is_gone = runs::seat_of(work, agent)?.is_none();
    leases::abandon(work, agent)?;
    for mut delivery in work.whole_mailbox(agent, &Stage::IN_PROGRESS)? {
        progress::redeliver(work, &mut delivery)?;
    }
    for mut delivery in work.whole_mailbox(agent, &Stage::UNREAD)? {
        if delivery.wakes > 0 {
            work.update_delivery(&mut delivery, wakes::reset_wakes)?;
        }
        if is_gone && delivery.is_open_question() {
            progress::recipient_gone(work, &mut delivery)?;
        }
    }
    Ok(())
}

impl Work<'_> {
    pub fn home_team(&self, agent: AgentId) -> Result<Team> {
        self.team(
            self.agent(agent)?.team_id.ok_or_else(|| Error::internal("an agent has no team"))?,
        )
    }

    fn has_chosen_name(&self, team: &Team, agent: AgentId) -> Result<bool> {
        Ok(self.member(team.id, agent)?.is_some_and(|member| member.naming == Naming::Chosen))
    }

    /// Whether wakes from ordinary peers are held, because the seat bypasses approvals.
    pub fn takes_only_trusted(&self, seat: &Seat) -> Result<bool> {
        if !seat.unrestricted {
            return Ok(false);
        }
        let team = self.home_team(seat.agent_id)?;
        Ok(!self.setting(setting::WAKE_UNRESTRICTED, &team)?)
    }
}
