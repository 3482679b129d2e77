//! Assigning names to agents, and resolving addresses.
//!
//! A chosen name is granted or refused, and keeps its mailbox. An automatic name is only a label:
//! its next holder gets the mail that was sent while the label was free, and nothing else.

use crewline_protocol::ops::Presence;
use crewline_protocol::{Address, AgentId, Catalog, ClientId, Code, Error, Name, OwnerId, Result};

use crate::access::foreign;
use crate::call::caller::Caller;
use crate::call::context::Work;
use crate::mail::progress;
use crate::runs;
use crate::store::{Agent, AgentKind, Delivery, Member, Naming, Stage, Team, Tx};

/// Gives the chosen `name` to `agent`, or to a new agent, and returns the name's holder.
///
/// If an agent that is not in use chose the name earlier, that agent is returned instead.
pub fn choose(
    tx: &Tx,
    owner: OwnerId,
    team: &Team,
    name: &Name,
    agent: Option<AgentId>,
) -> Result<AgentId> {
    check_name_allowed(tx, owner, team, name)?;
    let holder = tx.member_named(team.id, name)?.filter(|holder| Some(holder.agent_id) != agent);
    if let Some(holder) = &holder {
        if let Some(pane) = tx.pane_of(holder.agent_id)? {
            let label = pane.label;
            return Err(taken(team, name).hint(format!(
                "It is in the pane {label}. Choose another name, or move it: \
                 `crewline update {name} --pane PANE`."
            )));
        }
        // A manually bound seat is kept while it is gone, but a live seat replaces it.
        if tx.seat_of(holder.agent_id)?.is_some_and(|seat| seat.state == Presence::Gone) {
            tx.delete_seat(holder.agent_id)?;
        }
    }
    match &holder {
        Some(last) if is_stand_in(tx, last)? => {
            grant(tx, (owner, team), name, Naming::Chosen, agent, holder)
        }
        Some(holder) if tx.seat_of(holder.agent_id)?.is_some() => Err(taken(team, name)),
        Some(holder) if tx.is_bound_and_held(holder.agent_id)? => Err(taken(team, name).hint(
            "Choose another name. A client that has it over HTTP keeps it until two minutes after \
             its last call.",
        )),
        Some(holder) if holder.naming == Naming::Chosen => {
            tx.unbind(holder.agent_id)?;
            Ok(holder.agent_id)
        }
        _ => grant(tx, (owner, team), name, Naming::Chosen, agent, holder),
    }
}

/// Refuses a name that looks like a person's, or that belongs to another owner's agent. Such an
/// agent has a mailbox, even when it is not in use.
pub fn check_name_allowed(tx: &Tx, owner: OwnerId, team: &Team, name: &Name) -> Result<()> {
    if team.shared && foreign::looks_human(name) {
        return Err(Error::new(
            Code::InvalidName,
            format!("in a shared team, `{name}` would be mistaken for a person"),
        )
        .hint("Choose a name that does not begin with `human-`."));
    }
    match tx.member_named(team.id, name)? {
        Some(holder) if tx.agent(holder.agent_id)?.owner_id != owner => Err(taken(team, name)),
        _ => Ok(()),
    }
}

pub fn taken(team: &Team, name: &Name) -> Error {
    Error::new(Code::NameTaken, format!("another agent in {} is called {name}", team.name))
}

/// Gives the first free label to `agent`, or to a new agent. An agent that has a name keeps it.
pub fn label(
    work: &Work,
    owner: OwnerId,
    team: &Team,
    client: ClientId,
    agent: Option<AgentId>,
) -> Result<AgentId> {
    label_from(work, owner, team, (client, work.config.clients.label(client)), agent)
}

/// Like [`label`], with the labels numbered from `first`.
pub fn label_from(
    work: &Work,
    owner: OwnerId,
    team: &Team,
    (client, first): (ClientId, Name),
    agent: Option<AgentId>,
) -> Result<AgentId> {
    let current = agent.map(|agent| work.member(team.id, agent)).transpose()?.flatten();
    if let Some(current) = current.filter(|member| member.naming != Naming::Retired) {
        return Ok(current.agent_id);
    }
    for name in first.numbered() {
        let holder = work.member_named(team.id, &name)?;
        let can_take_over = |holder: &Member| {
            Ok::<_, Error>(
                work.agent(holder.agent_id)?.owner_id == owner
                    && (is_free_label(work, holder)? || is_stand_in(work, holder)?),
            )
        };
        if holder.as_ref().map_or(Ok(true), can_take_over)? {
            let agent = grant(work, (owner, team), &name, Naming::Automatic, agent, holder)?;
            return retire_stand_ins(work, owner, team, client).map(|()| agent);
        }
    }
    Err(Error::internal("every numbered name is taken"))
}

/// Creates a stand-in under a client's label, or under the next free number if other stand-ins have
/// the label.
///
/// Returns `None` if the label belongs to an agent that is not a stand-in.
pub fn stand_in(
    work: &Work,
    owner: OwnerId,
    team: &Team,
    client: ClientId,
    unseated: &[AgentId],
) -> Result<Option<AgentId>> {
    for (index, name) in work.config.clients.label(client).numbered().enumerate() {
        let Some(holder) = work.member_named(team.id, &name)? else {
            return grant(work, (owner, team), &name, Naming::Automatic, None, None).map(Some);
        };
        if unseated.contains(&holder.agent_id) {
            continue;
        }
        let is_own = work.agent(holder.agent_id)?.owner_id == owner;
        if is_own && is_free_label(work, &holder)? {
            return grant(work, (owner, team), &name, Naming::Automatic, None, Some(holder))
                .map(Some);
        }
        if index == 0 && !(is_own && is_stand_in(work, &holder)?) {
            break;
        }
    }
    Ok(None)
}

/// Retires an owner's stand-ins for a client once a window has the client's label, since they will
/// get no more questions.
fn retire_stand_ins(tx: &Tx, owner: OwnerId, team: &Team, client: ClientId) -> Result<()> {
    for runner in tx.runners_in(team.id)? {
        if runner.client == client
            && tx.agent(runner.agent_id)?.owner_id == owner
            && let Some(member) = tx.member(team.id, runner.agent_id)?
            && is_stand_in(tx, &member)?
        {
            retire(tx, member)?;
        }
    }
    Ok(())
}

/// Whether `member` runs headless under a label. A stand-in gives up its label on request.
fn is_stand_in(tx: &Tx, member: &Member) -> Result<bool> {
    Ok(member.naming == Naming::Automatic && runs::seat_of(tx, member.agent_id)?.is_some())
}

fn is_free_label(tx: &Tx, member: &Member) -> Result<bool> {
    Ok(member.naming == Naming::Automatic && tx.seat_of(member.agent_id)?.is_none())
}

fn grant(
    tx: &Tx,
    (owner, team): (OwnerId, &Team),
    name: &Name,
    naming: Naming,
    agent: Option<AgentId>,
    last_holder: Option<Member>,
) -> Result<AgentId> {
    let new_agent = || tx.insert_agent(owner, AgentKind::Agent, Some(team.id));
    let agent = agent.map_or_else(new_agent, Ok)?;
    let inherited = last_holder.as_ref().and_then(|it| it.preamble.clone());
    if let Some(last_holder) = last_holder {
        let mail = tx.whole_mailbox(last_holder.agent_id, &Stage::UNREAD)?;
        // Foreign mail is not passed on, because only the last holder had opted in to it.
        let passes_on =
            |it: &Delivery| it.for_label && it.team_id == team.id && it.foreign_id.is_none();
        for mut delivery in mail.into_iter().filter(passes_on) {
            // The mail was not written for the new conversation, so it is announced without a wake.
            delivery.may_wake = false;
            delivery.stage = if delivery.stage == Stage::Held { Stage::Held } else { Stage::Quiet };
            progress::redirect(tx, delivery, agent)?;
        }
        crate::work::tasks::reassign(tx, team, last_holder.agent_id, Some(agent))?;
        retire(tx, last_holder)?;
    }
    let member = tx.member(team.id, agent)?;
    let member = member.unwrap_or_else(|| Member::new(team.id, agent, name.clone(), naming));
    // A preamble belongs to the name, whichever conversation holds that name.
    let preamble = inherited.or(member.preamble.clone());
    tx.save_member(&Member { name: name.clone(), naming, preamble, ..member })?;
    Ok(agent)
}

/// Transfers `holder`'s name and mail in `team` to `agent`, when `agent` cannot take over
/// `holder`'s identity.
pub fn hand_over(tx: &Tx, team: &Team, holder: AgentId, agent: AgentId) -> Result<()> {
    let Some(member) = tx.member(team.id, holder)? else { return Ok(()) };
    for mut delivery in tx.whole_mailbox(holder, &Stage::UNREAD)? {
        if delivery.team_id == team.id {
            delivery.reopen();
            progress::redirect(tx, delivery, agent)?;
        }
    }
    crate::work::tasks::reassign(tx, team, holder, Some(agent))?;
    retire(tx, member.clone())?;
    tx.save_member(&Member { agent_id: agent, ..member })
}

/// Frees a member's name. The member gets a unique replacement name, so that its messages still
/// have a valid sender.
pub fn retire(tx: &Tx, mut member: Member) -> Result<()> {
    member.name = member.name.with_suffix(AgentId(tx.new_id()));
    (member.naming, member.preamble, member.borrowed) = (Naming::Retired, None, false);
    tx.hint(member.agent_id);
    tx.save_member(&member)
}

pub struct Recipient {
    pub agent: Agent,
    /// Whether the recipient was addressed by an automatic name that is not in use.
    pub by_free_label: bool,
}

impl From<Agent> for Recipient {
    fn from(agent: Agent) -> Self {
        Self { agent, by_free_label: false }
    }
}

/// Resolves `address` to its recipients, as seen by `caller`. The result is never empty.
pub fn resolve(
    work: &Work,
    team: &Team,
    caller: &Caller,
    address: &Address,
) -> Result<Vec<Recipient>> {
    let sender = &caller.agent;
    let role = match address {
        Address::Me => return Ok(vec![sender.clone().into()]),
        Address::Human => {
            return Ok(vec![work.builtin_agent(sender.owner_id, AgentKind::Human)?.into()]);
        }
        Address::Agent(name) => {
            let Some(member) = work.member_named(team.id, name)? else {
                return match foreign::human_named(work, team, name)? {
                    Some(human) => Ok(vec![human.into()]),
                    None => Err(unknown(work, caller, team, name)?),
                };
            };
            let (agent, by_free_label) =
                (work.current_agent(member.agent_id)?, is_free_label(work, &member)?);
            return Ok(vec![Recipient { agent, by_free_label }]);
        }
        Address::All => None,
        Address::Role(role) => Some(role.to_lowercase()),
    };
    let mut recipients = Vec::new();
    for member in work.members(team.id)? {
        let in_group = role.is_none() || member.role.as_deref().map(str::to_lowercase) == role;
        // Skip free labels: nobody holds one, and its next holder does not need old broadcasts.
        if in_group && member.agent_id != sender.id && !is_free_label(work, &member)? {
            let agent = work.agent(member.agent_id)?;
            // A group includes only the members that the caller may write to.
            if !team.shared
                || foreign::refusal(work, team, &caller.as_sender(work)?, &agent, false)?.is_none()
            {
                recipients.push(agent.into());
            }
        }
    }
    if recipients.is_empty() {
        let cause = format!("`{address}` reaches nobody else in the team {}", team.name);
        return Err(Error::new(Code::UnknownRecipient, cause));
    }
    Ok(recipients)
}

/// Resolves `address` in a reply to a message from `author`.
///
/// The label that the author used still means the author, even if it is now free or reassigned.
pub fn resolve_answer(
    work: &Work,
    team: &Team,
    caller: &Caller,
    address: &Address,
    author: AgentId,
) -> Result<Vec<Recipient>> {
    let author = work.current_agent(author)?;
    if let (Address::Agent(name), Some(member)) = (address, work.member(team.id, author.id)?) {
        let key = member.name.key();
        let retired = key.rsplit_once('-').filter(|_| member.naming == Naming::Retired);
        if retired.map_or(key.as_str(), |(label, _)| label) == name.key() {
            return Ok(vec![author.into()]);
        }
    }
    resolve(work, team, caller, address)
}

/// Resolves `name` or `team/name` to a team and a member, which must belong to the caller's owner.
pub fn member(work: &Work, caller: &Caller, address: &str) -> Result<(Team, Member)> {
    let (team, Address::Agent(name)) = Address::parse_with_team(address)? else {
        return Err(Error::new(
            Code::InvalidInput,
            format!("`{}` is not an agent's name", address.trim()),
        )
        .hint("Name one agent."));
    };
    let team = caller.addressed_team(work, team.as_ref())?;
    match work.member_named(team.id, &name)? {
        Some(member) if caller.owns(work, member.agent_id)? => Ok((team, member)),
        Some(_) => Err(owned_by_another(&name)),
        None => Err(unknown(work, caller, &team, &name)?),
    }
}

/// Returns the members of `team` that belong to the caller's owner.
pub fn own_members(tx: &Tx, caller: &Caller, team: &Team) -> Result<Vec<Member>> {
    let mut own = Vec::new();
    for member in tx.members(team.id)? {
        if caller.owns(tx, member.agent_id)? {
            own.push(member);
        }
    }
    Ok(own)
}

pub fn owned_by_another(name: &Name) -> Error {
    Error::new(Code::Forbidden, format!("{name} is another owner's agent"))
        .hint("Only its owner can do that. You can write to it if it accepts foreign mail.")
}

/// Builds the error for a name that is not in `team`, with suggestions.
pub fn unknown(work: &Work, caller: &Caller, team: &Team, name: &Name) -> Result<Error> {
    let key = name.key();
    if key == AgentKind::Crewline.as_str() {
        return Ok(notices_take_no_answer());
    }
    let members = work.members(team.id)?;
    let nearest = (members.iter().map(|member| member.name.as_str()).chain(["human"]))
        .map(|known| (strsim::damerau_levenshtein(&key, &known.to_lowercase()), known))
        .filter(|(distance, _)| *distance <= (key.chars().count() / 3).max(1))
        .min();
    let elsewhere = caller
        .owner_for_other_teams()
        .map_or(Ok(Vec::new()), |owner| work.teams_with_name(owner, name))?;
    let cause = format!("nobody in the team {} is called {name}", team.name);
    let error = |more: String| Error::new(Code::UnknownRecipient, cause + &more);
    Ok(if !elsewhere.is_empty() {
        error(format!("; that name is in: {}", list(elsewhere.iter())))
            .hint(format!("Write to it as {}/{name}.", elsewhere[0]))
    } else if let Some((_, nearest)) = nearest {
        error(format!("; did you mean {nearest}?"))
    } else if let Ok(client) = work.config.clients.parse(name.as_str()) {
        if work.member_named(team.id, &work.config.clients.label(client))?.is_some() {
            return Ok(error(format!("; did you mean {}?", work.config.clients.label(client))));
        }
        error(String::new()).hint(setup_hint(&work.config.clients, client, team))
    } else if members.is_empty() {
        error("; nobody has joined it yet".into())
    } else {
        error(format!("; it has: {}", list(members.iter().take(20).map(|member| &member.name))))
    })
}

/// Says how to get an agent of a client that has none in the team.
fn setup_hint(clients: &Catalog, client: ClientId, team: &Team) -> String {
    let (title, label) = (clients.title(client), clients.label(client));
    if clients.joins_by_itself(client) {
        return format!(
            "Open {title} in this repository. If it is open, run `crewline install {label}` and \
             restart it. `crewline spawn {label}` starts a headless one, and prints its name."
        );
    }
    format!(
        "{title} does not join by itself. Run `crewline install {label}`, restart it, and tell it: \
         \"Register with Crewline as {label} in the team {}, and read your inbox.\"",
        team.name
    )
}

pub fn notices_take_no_answer() -> Error {
    Error::new(Code::UnknownRecipient, "crewline sends notices and reads no mail")
        .hint("A notice needs no answer. To reach a person, write to `human`.")
}

fn list<'a>(names: impl Iterator<Item = &'a Name>) -> String {
    names.map(Name::as_str).collect::<Vec<_>>().join(", ")
}
