//! Presents a stored message to one reader, with addresses that are valid from the reader's team.

use crewline_protocol::ops::Message;
use crewline_protocol::{AgentAddress, AgentId, Name, OwnerId, Result, TeamId};

use crate::access::foreign;
use crate::call::caller::{Caller, unknown_message};
use crate::store::clock::timestamp;
use crate::store::{Agent, AgentKind, Delivery, StoredMessage, Tx};

impl Caller<'_> {
    /// Returns the message with this id, if the caller sent it, received it, or is an owner who can
    /// see it in a team's message history.
    pub fn message(&self, tx: &Tx, id: &str) -> Result<StoredMessage> {
        match self.find_message(tx, id)? {
            Some(message)
                if (self.sent(tx, &message)?
                    || tx.delivery(message.id, self.agent.id)?.is_some()
                    || self.is_owner() && self.has_in_history(tx, &message)?)
                    && self.may_be_shown(tx, &message)? =>
            {
                Ok(message)
            }
            _ => Err(unknown_message(id)),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    /// The team whose members are shown by bare name. If `None`, each message's own team is used.
    pub team: Option<TeamId>,
    /// The reader's folder. The origin of a message from this folder is omitted.
    pub folder: Option<&'a str>,
    /// The reader's owner. If `None`, nothing is marked foreign, and every person counts as another
    /// owner.
    pub owner: Option<OwnerId>,
}

impl Caller<'_> {
    pub fn reader(&self) -> Reader<'_> {
        // Omit the origin only for models, which pay for every byte. Programs prefer a field that
        // is always present.
        let seat = self.seat.as_ref().filter(|_| self.request.acting.page_bytes.is_some());
        Reader {
            team: self.home,
            folder: seat.map(|seat| seat.cwd.as_str()),
            ..Reader::of(&self.agent)
        }
    }
}

impl Reader<'_> {
    pub fn of(agent: &Agent) -> Self {
        Self { team: agent.team_id, folder: None, owner: Some(agent.owner_id) }
    }

    /// Returns this reader with addresses relative to `team`, and with no origins omitted.
    pub fn within(self, team: TeamId) -> Self {
        Self { team: Some(team), folder: None, ..self }
    }

    pub fn is_foreign(self, tx: &Tx, message: &StoredMessage) -> Result<bool> {
        self.owner.map_or(Ok(false), |owner| Ok(foreign::source_of(tx, message, owner)?.is_some()))
    }

    pub fn show(self, tx: &Tx, message: &StoredMessage) -> Result<Message> {
        self.show_with(tx, message, tx.body(message.id)?)
    }

    fn show_with(self, tx: &Tx, message: &StoredMessage, body: String) -> Result<Message> {
        // Hide the origin from other owners: a path reveals the sender's machine and other work,
        // and is useless elsewhere.
        let origin = match (message.origin(), self.owner) {
            (Some(_), Some(owner)) if tx.agent(message.sender_id)?.owner_id != owner => None,
            (origin, _) => origin,
        };
        Ok(Message {
            id: message.id,
            from: self.address(tx, message.team_id, message.sender_id)?,
            team: tx.team(message.team_id)?.name,
            preamble: None,
            body,
            sent_at: timestamp(message.sent_at),
            needs_reply: message.question,
            reply_to: message.reply_to,
            origin: origin.filter(|origin| Some(origin.cwd.as_str()) != self.folder),
            redelivered: false,
            foreign: self.is_foreign(tx, message)?,
            implicit: message.implicit,
            truncated: false,
            next_offset: None,
        })
    }

    pub fn show_delivery(self, tx: &Tx, delivery: &Delivery) -> Result<Message> {
        let (message, body) = tx.message_with_body(delivery.message_id)?;
        Ok(Message {
            preamble: delivery.preamble.as_ref().map(|text| format!("[SYSTEM: {text}]")),
            redelivered: delivery.redelivered,
            truncated: delivery.truncated,
            ..self.show_with(tx, &message, body)?
        })
    }

    /// Returns the address by which this reader reaches `agent`, a participant in `team`.
    pub fn address(self, tx: &Tx, team: TeamId, agent: AgentId) -> Result<AgentAddress> {
        let (agent, own) = (tx.current_agent(agent)?, self.team.unwrap_or(team));
        for place in [Some(own), Some(team), agent.team_id].into_iter().flatten() {
            match tx.member(place, agent.id)? {
                Some(member) if place == own => return Ok(member.name.into()),
                Some(member) => {
                    return Ok(AgentAddress::in_team(&tx.team(place)?.name, &member.name));
                }
                // `human` and `crewline` belong to no team, and have the same name in every team.
                None if agent.team_id.is_none() => break,
                None => {}
            }
        }
        if agent.kind == AgentKind::Human && self.owner != Some(agent.owner_id) {
            let team = tx.team(team)?;
            if team.shared {
                let name = foreign::human_of(tx, agent.owner_id)?;
                return Ok(if team.id == own {
                    name.into()
                } else {
                    AgentAddress::in_team(&team.name, &name)
                });
            }
        }
        Name::parse(agent.kind.as_str()).map(Into::into)
    }
}

impl Tx<'_> {
    /// Returns the address of `agent` as written from `team`.
    pub fn address_in(&self, team: TeamId, agent: AgentId) -> Result<AgentAddress> {
        Reader { team: Some(team), folder: None, owner: None }.address(self, team, agent)
    }

    /// Returns the bare name of `agent`, which must be a member of `team` or be `human`.
    pub fn name_in(&self, team: TeamId, agent: AgentId) -> Result<Name> {
        Name::parse(self.address_in(team, agent)?.as_str())
    }
}
