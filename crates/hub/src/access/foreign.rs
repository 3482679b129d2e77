//! Trust between owners: which text is foreign, who may be sent it, and who may read it.
//!
//! A message is stored under its sender's owner or, if a confined turn sent it, under the owner
//! whose mail started that turn. So text derived from foreign text stays foreign.

use crewline_protocol::ops::{IncludeCrossOwner, Included};
use crewline_protocol::{AgentId, Code, Error, Name, OwnerId, Result};

use crate::call::caller::Caller;
use crate::call::context::{Cx, Work};
use crate::call::idempotency::RetryKey;
use crate::mail::post::Sender;
use crate::mail::progress;
use crate::store::{
    Agent, AgentKind, Delivery, Filter, Foreign, Naming, Purpose, Stage, StoredMessage, Team, Tx,
};
use crate::teams::names;

/// The prefix of a person's address in a shared team, where `human-NAME` is the owner NAME.
const HUMAN_PREFIX: &str = "human-";

/// Returns the owner that the text comes from, if that is not `reader`.
fn source(sender: OwnerId, stored_under: OwnerId, reader: OwnerId) -> Option<OwnerId> {
    [sender, stored_under].into_iter().find(|owner| *owner != reader)
}

pub fn source_of(tx: &Tx, message: &StoredMessage, reader: OwnerId) -> Result<Option<OwnerId>> {
    Ok(source(tx.agent(message.sender_id)?.owner_id, message.owner_id, reader))
}

impl Sender {
    pub fn source_for(&self, recipient: &Agent) -> Option<OwnerId> {
        source(self.agent.owner_id, self.stored_under(), recipient.owner_id)
    }

    pub fn stored_under(&self) -> OwnerId {
        self.confined_to.unwrap_or(self.agent.owner_id)
    }
}

/// Returns an error if this is foreign mail that `recipient` may not be sent. Refused mail is not
/// stored.
pub fn refusal(
    tx: &Tx,
    team: &Team,
    sender: &Sender,
    recipient: &Agent,
    is_answer: bool,
) -> Result<Option<Error>> {
    if sender.source_for(recipient).is_none() {
        return Ok(None);
    }
    let is_listed = |agent: &Agent| -> Result<bool> {
        let member = tx.member(team.id, agent.id)?;
        Ok(tx.has_team(agent.owner_id, team)?
            && (agent.kind == AgentKind::Human || member.is_some()))
    };
    let (name, team_name) = (tx.address_in(team.id, recipient.id)?, &team.name);
    Ok(if !is_listed(&sender.agent)? {
        let cause =
            format!("only members of {team_name} may write to another owner's agents there");
        Some(Error::new(Code::NotAMember, cause).hint("Join it: register_agent with `team`."))
    } else if !is_listed(recipient)? {
        Some(Error::new(Code::UnknownRecipient, format!("{name} has left the team {team_name}")))
    } else if is_answer
        || recipient.kind == AgentKind::Human
        || accepts_foreign(tx, team, recipient)?
    {
        None
    } else {
        let cause = format!("{name} does not accept mail from, or derived from, another owner");
        Some(Error::new(Code::ForeignRefused, cause))
    })
}

/// Whether `agent` accepts foreign mail in `team`. An agent with a runner accepts it only in the
/// team that its binding names.
fn accepts_foreign(tx: &Tx, team: &Team, agent: &Agent) -> Result<bool> {
    let is_listed = tx.member(team.id, agent.id)?.is_some_and(|it| it.naming != Naming::Retired);
    Ok(agent.takes_foreign
        && is_listed
        && tx.runner(agent.id)?.is_none_or(|it| it.team_id == team.id))
}

impl Caller<'_> {
    /// Whether the caller is shown other owners' text, apart from answers to its own questions.
    ///
    /// This is false for a headless turn and for a window on its conversation, because that agent
    /// reads foreign text in confined turns.
    pub fn sees_foreign(&self) -> bool {
        self.is_owner() || self.agent.takes_foreign && !self.keeps_foreign_for_confined
    }

    /// Returns the filter for the mail that the caller may read.
    pub fn mail(&self) -> Filter {
        let default = if self.sees_foreign() { Foreign::Any } else { Foreign::Answers };
        let foreign = self.confined_to.map_or(default, Foreign::From);
        Filter { team: self.only_team, foreign, ..Filter::default() }
    }

    pub fn may_be_shown(&self, tx: &Tx, message: &StoredMessage) -> Result<bool> {
        if self.only_team.is_some_and(|team| message.seq_in(team).is_none()) {
            return Ok(false);
        }
        let source = source_of(tx, message, self.agent.owner_id)?;
        if self.confined_to.is_some() {
            return Ok(source == self.confined_to);
        }
        Ok(source.is_none()
            || self.sees_foreign()
            || tx
                .delivery(message.id, self.agent.id)?
                .is_some_and(|it| it.purpose == Purpose::Outcome))
    }

    /// Whether `message` is in the history that the caller's owner can see: that owner took part,
    /// or the message is between agents of a team that the owner is in.
    pub fn has_in_history(&self, tx: &Tx, message: &StoredMessage) -> Result<bool> {
        let (owner, sender) = (self.agent.owner_id, tx.agent(message.sender_id)?);
        if sender.owner_id == owner {
            return Ok(true);
        }
        let recipients = tx.deliveries_of(message.id)?.into_iter().map(|it| tx.agent(it.agent_id));
        let recipients = recipients.collect::<Result<Vec<_>>>()?;
        let is_open = sender.kind == AgentKind::Agent
            && message.guest_team_id.is_none()
            && recipients.iter().all(|it| it.kind == AgentKind::Agent);
        Ok(recipients.iter().any(|it| it.owner_id == owner)
            || is_open && tx.has_team(owner, &tx.team(message.team_id)?)?)
    }

    /// Whether the caller may read `message` in the message history of `team`.
    pub fn may_read(&self, tx: &Tx, team: &Team, message: &StoredMessage) -> Result<bool> {
        Ok(!team.shared || self.has_in_history(tx, message)? && self.may_be_shown(tx, message)?)
    }

    /// Returns an agent that a station has named by its id, unless it is another owner's.
    pub fn own_agent(&self, tx: &Tx, id: AgentId) -> Result<Agent> {
        let agent = tx.agent(id)?;
        if agent.owner_id != self.agent.owner_id || agent.kind != AgentKind::Agent {
            return Err(Error::new(Code::Forbidden, format!("{id} is not one of your agents")));
        }
        Ok(agent)
    }

    pub fn owns(&self, tx: &Tx, agent: AgentId) -> Result<bool> {
        Ok(tx.agent(agent)?.owner_id == self.agent.owner_id)
    }
}

/// Explains why foreign mail is unread. The wording is fixed, because text from a station or a turn
/// belongs to the recipient's owner and must not reach another owner.
pub fn why_unread(tx: &Tx, delivery: &Delivery) -> Result<Option<&'static str>> {
    let agent = tx.agent(delivery.agent_id)?;
    let (seat, runner) = (tx.seat_of(agent.id)?, tx.runner(agent.id)?);
    let runner = runner.filter(|_| seat.as_ref().is_some_and(|seat| seat.is_run()));
    Ok(match (seat, runner) {
        _ if delivery.stage == Stage::Held => Some("held by the loop guard"),
        (None, _) => agent.client.map(|_| "it is not running"),
        _ if delivery.stage == Stage::Quiet => Some("stored without a wake"),
        _ if agent.muted => Some("held: it is muted"),
        (_, Some(runner)) if !crate::runs::mail::takes(tx, &runner, delivery)? => {
            Some("another owner's mail starts its turns only with --include-cross-owner")
        }
        (_, Some(runner)) if runner.halt.is_some() => Some("its turns are stopped or paused"),
        (_, Some(runner))
            if runner.failures > 0 || delivery.wakes >= crate::seats::wakes::MAX_WAKES =>
        {
            Some("its turns have been failing")
        }
        (_, Some(runner)) => {
            crate::runs::budgets::why_spent(tx, &runner)?.map(|_| "its budget is spent")
        }
        _ if delivery.purpose != Purpose::Outcome => {
            Some("another owner's mail wakes no window, and waits to be fetched")
        }
        (Some(seat), None) => seat.obstacle.or(seat.hold).map(|_| "its window cannot be woken now"),
    })
}

/// Returns the name by which other owners address `owner`.
pub fn human_of(tx: &Tx, owner: OwnerId) -> Result<Name> {
    Name::parse(&format!("{HUMAN_PREFIX}{}", tx.owner_name(owner)?))
}

/// Returns the person that `name` refers to in a shared team.
pub fn human_named(tx: &Tx, team: &Team, name: &Name) -> Result<Option<Agent>> {
    let key = name.key();
    let Some(owner) = key.strip_prefix(HUMAN_PREFIX).filter(|_| team.shared) else {
        return Ok(None);
    };
    match tx.owner_named(owner)? {
        Some(owner) if tx.has_team(owner, team)? => {
            tx.builtin_agent(owner, AgentKind::Human).map(Some)
        }
        _ => Ok(None),
    }
}

pub fn looks_human(name: &Name) -> bool {
    name.key().starts_with(HUMAN_PREFIX)
}

/// Ends other owners' open questions to `agent`, if it has stopped accepting foreign mail.
pub fn end_unwanted_questions(work: &Work, agent: AgentId) -> Result<()> {
    if work.agent(agent)?.takes_foreign {
        return Ok(());
    }
    let stages = [&Stage::UNREAD[..], &Stage::IN_PROGRESS].concat();
    let filter = Filter { foreign: Foreign::Others, ..Filter::default() };
    let mail = work.mailbox(agent, &stages, filter, usize::MAX)?;
    mail.into_iter().filter(Delivery::is_open_question).try_for_each(|mut question| {
        progress::unanswered(work, &mut question, "stopped taking other owners' mail")
    })
}

pub async fn include_cross_owner(cx: Cx, input: IncludeCrossOwner) -> Result<Included> {
    let (key, include) = (RetryKey::of(&cx, &input)?, input.include != Some(false));
    cx.write(move |work, caller| {
        caller.subject += if include { ": on" } else { ": off" };
        key.once(work, caller.agent.id, || {
            let (team, member) = names::member(work, caller, &input.name)?;
            work.set_takes_foreign(member.agent_id, include)?;
            end_unwanted_questions(work, member.agent_id)?;
            Ok(Included { agent: member.name, team: team.name, include_cross_owner: include })
        })
    })
    .await
}
