//! Storing a message and its deliveries. All mail comes through here, Crewline's own included.

use crewline_protocol::ops::AlertKind;
use crewline_protocol::{
    AgentId, Code, Error, MessageId, Origin, OwnerId, Result, TeamId, Who, limits,
};

use super::reader::Reader;
use super::{loop_guard, preambles, progress, questions};
use crate::access::foreign;
use crate::call::caller::Caller;
use crate::call::context::Work;
use crate::monitoring::alerts;
use crate::store::chain::Chain;
use crate::store::{
    Agent, AgentKind, Delivery, NewMessage, Purpose, Seat, Stage, StoredMessage, Team, Tx,
};
use crate::teams::names::Recipient;

pub struct Draft<'a> {
    pub team: &'a Team,
    pub sender: Sender,
    pub address: String,
    pub body: &'a str,
    pub question: bool,
    pub parent: Option<&'a StoredMessage>,
    pub implicit: bool,
    pub wake: bool,
    pub origin: Option<&'a Origin>,
    /// The recipient, if any, for whom this message is the outcome of a question.
    pub outcome_for: Option<AgentId>,
    /// Whether the message counts toward its recipients' preamble intervals.
    pub preamble: bool,
    pub screen_lines: Option<u32>,
    pub truncated: bool,
}

impl<'a> Draft<'a> {
    /// Creates a draft of a plain message that wakes its recipients.
    pub fn new(team: &'a Team, sender: Sender, address: impl ToString, body: &'a str) -> Self {
        Self {
            team,
            sender,
            address: address.to_string(),
            body,
            question: false,
            parent: None,
            implicit: false,
            wake: true,
            origin: None,
            outcome_for: None,
            preamble: false,
            screen_lines: None,
            truncated: false,
        }
    }
}

/// The facts about a sender that the delivery rules need.
#[derive(Clone)]
pub struct Sender {
    pub agent: Agent,
    pub hops: Chain,
    /// Whether the sender is a person or a script, whose mail starts a new chain.
    pub starts_chain: bool,
    /// Whether an agent caused the mail, in which case the loop guard applies.
    pub by_agent: bool,
    /// Whether the mail may wake a seat that bypasses approvals.
    pub trusted: bool,
    /// For a confined turn, the owner whose mail started the turn.
    pub confined_to: Option<OwnerId>,
}

impl Sender {
    pub fn new(tx: &Tx, agent: AgentId, seat: Option<&Seat>, is_model: bool) -> Result<Self> {
        // Reload the agent, since answering a message may just have updated its hop count.
        let agent = tx.agent(agent)?;
        let by_agent = agent.kind == AgentKind::Agent;
        Ok(Self {
            hops: if is_model { agent.hops.next_hop() } else { Chain::default() },
            starts_chain: false,
            by_agent,
            trusted: !by_agent || seat.is_some_and(|seat| seat.unrestricted),
            agent,
            confined_to: None,
        })
    }

    /// Returns the `crewline` sender for a notice to `to`. Each owner has their own, so a notice is
    /// never foreign.
    pub fn crewline(tx: &Tx, to: AgentId) -> Result<Self> {
        Self::new(
            tx,
            tx.builtin_agent(tx.agent(to)?.owner_id, AgentKind::Crewline)?.id,
            None,
            false,
        )
    }
}

impl Caller<'_> {
    pub fn as_sender(&self, tx: &Tx) -> Result<Sender> {
        let sender = Sender::new(tx, self.agent.id, self.seat.as_ref(), self.is_model())?;
        // A detached job continues the chain that its seat's model started.
        let starts_chain = !self.is_model() && !matches!(self.request.acting.who, Who::Job(_));
        Ok(Sender { confined_to: self.confined_to, starts_chain, ..sender })
    }
}

pub fn post(work: &Work, draft: &Draft, recipients: &[Recipient]) -> Result<MessageId> {
    if draft.question {
        work.skip_ids_of_open_questions(draft.sender.agent.id)?;
    }
    let id = work.insert_message(&NewMessage {
        owner: draft.sender.stored_under(),
        team: draft.team.id,
        guest_team: guest_team(work, draft, recipients)?,
        sender: draft.sender.agent.id,
        address: draft.address.clone(),
        body: draft.body,
        question: draft.question,
        parent: draft.parent,
        implicit: draft.implicit,
        origin: draft.origin,
    })?;
    for recipient in recipients {
        deliver(work, draft, id, recipient)?;
    }
    Ok(id)
}

/// Returns the home team of a sender or recipient who is not in the draft's team.
fn guest_team(tx: &Tx, draft: &Draft, recipients: &[Recipient]) -> Result<Option<TeamId>> {
    for agent in recipients.iter().map(|it| &it.agent).chain([&draft.sender.agent]) {
        let is_from_elsewhere = agent.team_id.is_some_and(|home| home != draft.team.id);
        if is_from_elsewhere && tx.member(draft.team.id, agent.id)?.is_none() {
            return Ok(agent.team_id);
        }
    }
    Ok(None)
}

fn deliver(work: &Work, draft: &Draft, id: MessageId, recipient: &Recipient) -> Result<()> {
    let (sender, agent) = (&draft.sender, &recipient.agent);
    let is_outcome = draft.outcome_for == Some(agent.id);
    if let Some(refusal) = foreign::refusal(work, draft.team, sender, agent, is_outcome)? {
        return Err(refusal);
    }
    let foreign_id = sender.source_for(agent);
    // Treat another owner like an agent, since they must not spend this owner's quota freely
    // either.
    let foreign_sender =
        foreign_id.map(|_| Sender { by_agent: true, trusted: false, ..sender.clone() });
    let sender = foreign_sender.as_ref().unwrap_or(sender);
    let max = unread_limit(&draft.sender, agent);
    // Notices and outcomes ignore the limit: refusing a notice would roll back the change that it
    // reports, and a question must always be able to end.
    if agent.unread >= max && !is_outcome && sender.agent.kind != AgentKind::Crewline {
        let name = work.address_in(draft.team.id, agent.id)?;
        let cause = format!("{name} has {} unread messages, and the limit is {max}", agent.unread);
        return Err(Error::new(Code::MailboxFull, cause));
    }
    let purpose = match (draft.question, is_outcome) {
        (true, _) => Purpose::Question,
        (false, true) => Purpose::Outcome,
        (false, false) => Purpose::Plain,
    };
    let stage = match (loop_guard::check_hops(work, draft.team, sender, agent)?, draft.wake) {
        // A landing reads the outcomes of Crewline's questions from the questions themselves.
        _ if agent.kind == AgentKind::Crewline => Stage::Done,
        (true, _) => Stage::Held,
        (false, true) => Stage::Fresh,
        (false, false) => Stage::Quiet,
    };
    let mut trusted = sender.trusted || is_outcome;
    // If the question ends immediately, the asker's own call reports that, so no notice is sent.
    let mut ending = None;
    if draft.question {
        trusted = trusted
            || foreign_id.is_none() && questions::is_asking_back(work, sender.agent.id, agent.id)?;
        ending = questions::admit(work, agent, foreign_id.is_some(), trusted)?;
    }
    if agent.kind == AgentKind::Human && draft.wake {
        let kind = match purpose {
            Purpose::Plain => AlertKind::Mail,
            Purpose::Question => AlertKind::Question,
            Purpose::Outcome => AlertKind::Outcome,
        };
        alerts::raise(work, agent.owner_id, kind, sender.agent.id, id)?;
    }
    let takes_preamble = draft.preamble && !is_outcome && agent.kind == AgentKind::Agent;
    let preamble = if takes_preamble { preambles::next(work, draft.team, agent.id)? } else { None };
    work.insert_delivery(&mut Delivery {
        message_id: id,
        agent_id: agent.id,
        position: 0,
        team_id: draft.team.id,
        sender_id: sender.agent.id,
        purpose,
        stage,
        may_wake: draft.wake,
        trusted,
        by_agent: sender.by_agent,
        for_label: recipient.by_free_label,
        redelivered: false,
        hops: chain_for(work, draft, agent, foreign_id.is_some())?,
        wakes: 0,
        wake_id: None,
        carried_by: None,
        route: None,
        ending,
        ending_id: None,
        due_at: (draft.question && ending.is_none()).then_some(work.now + progress::UNREAD_TIMEOUT),
        woken_at: None,
        read_at: None,
        done_at: (stage == Stage::Done).then_some(work.now),
        preamble,
        screen_lines: draft.screen_lines.map(i64::from),
        truncated: draft.truncated,
        foreign_id,
    })
}

/// Returns the number of unread messages at which `recipient` stops accepting mail from `sender`.
pub fn unread_limit(sender: &Sender, recipient: &Agent) -> i64 {
    if sender.source_for(recipient).is_some() { limits::UNREAD_FOREIGN } else { limits::UNREAD }
}

fn chain_for(tx: &Tx, draft: &Draft, recipient: &Agent, is_foreign: bool) -> Result<Chain> {
    let sender = &draft.sender;
    // A script's answer continues the chain of the agent that asked.
    let starts_chain = sender.starts_chain && !(sender.by_agent && draft.parent.is_some());
    let mut chain = match starts_chain {
        true => tx.agent(recipient.id)?.hops.restarted(tx.now, !sender.by_agent),
        false => sender.hops,
    };
    chain.by_owner &= !is_foreign;
    Ok(chain)
}

/// Sends one agent a notice. `sender` is `crewline`, with the hop count and trust of the caller
/// that caused the notice.
pub fn notify(
    work: &Work,
    team: &Team,
    sender: Sender,
    to: AgentId,
    text: &str,
    wake: bool,
) -> Result<MessageId> {
    let agent = work.current_agent(to)?;
    let draft =
        Draft { wake, ..Draft::new(team, sender, work.address_in(team.id, agent.id)?, text) };
    post(work, &draft, &[agent.into()])
}

/// Sends a notice from `crewline` about `question` to the question's sender.
///
/// `text` receives the name of the question's recipient, and must never quote a peer.
pub fn tell_asker(
    work: &Work,
    question: &Delivery,
    is_outcome: bool,
    text: impl FnOnce(&str) -> String,
) -> Result<MessageId> {
    let (team, parent) = (work.team(question.team_id)?, work.message(question.message_id)?);
    let asker = work.current_agent(parent.sender_id)?;
    // The notice continues the chain, because asking again after each notice is also a loop.
    let sender = Sender {
        hops: question.hops,
        by_agent: question.by_agent,
        ..Sender::crewline(work, asker.id)?
    };
    let reader = Reader::of(&asker);
    let body = text(reader.address(work, team.id, question.agent_id)?.as_str());
    let draft = Draft {
        parent: Some(&parent),
        outcome_for: is_outcome.then_some(asker.id),
        ..Draft::new(&team, sender, work.address_in(team.id, asker.id)?, &body)
    };
    post(work, &draft, &[asker.into()])
}
