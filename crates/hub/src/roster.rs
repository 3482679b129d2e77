//! Naming oneself, listing a team, and tokens.

use crewline_protocol::ops::{
    IssueToken, ListAgents, Listed, Presence, RegisterAgent, Registered, Roster, Token,
};
use crewline_protocol::{AgentId, Code, Error, Name, OwnerId, Result, Who, limits, short_text};

use crate::caller::Caller;
use crate::context::Cx;
use crate::keys::RetryKey;
use crate::store::{Agent, Member, RunnerKind, Seat, Team, Tx};
use crate::teams::IfNew;
use crate::{bindings, names, receipts, runs, seats};

pub async fn register_agent(cx: Cx, input: RegisterAgent) -> Result<Registered> {
    let key = RetryKey::of(&cx, &input)?;
    let name = Name::for_agent(&input.name)?;
    let details = Details::check(input.role, input.remark)?;
    let client_name = line("client_name", input.manual.client_name, limits::NAME_CHARS)?;
    let model = line("model", input.manual.model, limits::NOTE_CHARS)?;
    cx.write(move |work, caller| {
        // Its station has put that folder in place of the caller's own.
        caller.home.take_if(|_| input.manual.project_dir.is_some());
        key.once(work, caller.agent.id, || {
            let team = caller.wanted_team(work, IfNew::Make)?;
            let agent = if let Who::Bound { token, binding } = &caller.request.acting.who {
                bindings::register(work, token, binding, &team, &name)?
            } else if caller.is_owner() {
                ensure_agent(work, &team, &name)?
            } else {
                rename(work, caller, &team, &name)?
            };
            let mut member =
                work.member(team.id, agent)?.ok_or_else(|| Error::internal("no name"))?;
            details.apply(&mut member);
            member.borrowed = false;
            work.save_member(&member)?;
            work.describe_agent(agent, client_name.as_deref(), model.as_deref())?;
            let can_be_woken = work.seat_of(agent)?.is_some_and(|seat| seat.obstacle.is_none());
            let hint = (!can_be_woken).then(|| NO_ROUTE.to_owned());
            Ok(Registered { hint, ..Registered::new(agent, member.name, team.name) })
        })
    })
    .await
}

const NO_ROUTE: &str = "Nothing can wake this agent, so call get_inbox (with wait_s) for its mail. \
    To be woken, use the manual tools: bind_runtime_identity in a tmux pane, bind_channel with a \
    channel, or register_agent with thread_id from Codex.";

fn line(what: &str, text: Option<String>, most: usize) -> Result<Option<String>> {
    text.map(|text| short_text(what, &text, most)).transpose()
}

/// What is said of a member beside its name.
#[derive(Clone)]
pub struct Details {
    role: Option<String>,
    pub remark: Option<String>,
}

impl Details {
    pub fn check(role: Option<String>, remark: Option<String>) -> Result<Self> {
        let role = line("role", role, limits::NAME_CHARS)?;
        let role = role.map(|role| role.trim_start_matches('@').to_owned());
        Ok(Self { role, remark: line("remark", remark, limits::NOTE_CHARS)? })
    }

    /// What is left out stays, and what is given empty is cleared.
    pub fn apply(self, member: &mut Member) {
        let kept = |new: Option<String>, old| new.or(old).filter(|text| !text.is_empty());
        member.role = kept(self.role, member.role.take());
        member.remark = kept(self.remark, member.remark.take());
    }
}

fn rename(
    work: &crate::context::Work,
    caller: &Caller,
    team: &Team,
    name: &Name,
) -> Result<AgentId> {
    let own = work.member(team.id, caller.agent.id)?.filter(|it| it.name.key() == name.key());
    if caller.request.acting.who.is_a_turn() {
        return own.map(|it| it.agent_id).ok_or_else(|| {
            Error::new(Code::Forbidden, "a headless agent keeps its name and its team")
                .hint("Go on under the name that you have.")
        });
    }
    let holder = names::choose(work, team, name, Some(caller.agent.id))?;
    if holder != caller.agent.id {
        // A seat can move to a known name's mailbox. A token stays with its own agent.
        let seat = caller.seat.clone().ok_or_else(|| names::taken(team, name))?;
        seats::take_over(work, seat, holder)?;
    }
    work.set_home_team(holder, team.id)?;
    Ok(holder)
}

/// The agent called `name`, made if it is new. From here on the name is a chosen one.
fn ensure_agent(tx: &Tx, team: &Team, name: &Name) -> Result<AgentId> {
    let holder = tx.member_named(team.id, name)?;
    let name = holder.as_ref().map_or(name, |holder| &holder.name);
    names::choose(tx, team, name, holder.as_ref().map(|holder| holder.agent_id))
}

pub async fn list_agents(cx: Cx, _: ListAgents) -> Result<Roster> {
    cx.store().caught_up().await;
    let team = cx.any_team().await?;
    cx.read(move |work, caller| {
        let mut agents = Vec::new();
        for member in work.members(team.id)? {
            let (agent, seat) = (work.agent(member.agent_id)?, work.seat_of(member.agent_id)?);
            let state = presence(&agent, seat.as_ref());
            let held = receipts::why_held(work, &agent, seat.as_ref())?;
            let is_a_window = seat.as_ref().is_some_and(|seat| !seat.is_a_run());
            let runner = if is_a_window { None } else { work.runner(agent.id)? };
            let runner = runner.filter(|it| it.kind != RunnerKind::Pane);
            let (cwd, branch, last_asked) =
                seat.map(|seat| (Some(seat.cwd), seat.branch, seat.last_asked)).unwrap_or_default();
            agents.push(Listed {
                name: member.name,
                role: member.role,
                client: agent.client,
                state,
                unread: agent.unread,
                remark: member.remark,
                cwd,
                branch,
                last_asked,
                held,
                muted: agent.muted,
                pane: work.pane_of(agent.id)?.map(|pane| pane.label),
                headless: runner.as_ref().map(|it| it.mode),
                problem: runner.map(|it| runs::problem(work, &it)).transpose()?.flatten(),
                client_name: agent.client_name,
                model: agent.model,
            });
        }
        let (you, other_teams) =
            (work.address_in(team.id, caller.agent.id)?, work.other_live_teams(&team)?);
        Ok(Roster { you, team: team.name, agents, other_teams, hint: None })
    })
    .await
}

pub fn presence(agent: &Agent, seat: Option<&Seat>) -> Presence {
    match (seat, agent.client) {
        (Some(seat), _) => seat.state,
        (None, Some(_)) => Presence::Gone,
        (None, None) => Presence::Unknown,
    }
}

/// An agent that is to call by a token or a binding is no longer `gone` for want of a seat.
pub fn expect_without_a_seat(tx: &Tx, agent: AgentId) -> Result<()> {
    let is_unplaced = tx.seat_of(agent)?.is_none() && tx.pane_of(agent)?.is_none();
    if is_unplaced { tx.set_client(agent, None) } else { Ok(()) }
}

pub async fn issue_token(cx: Cx, input: IssueToken) -> Result<Token> {
    let (name, token) = (Name::for_agent(&input.name)?, new_token()?);
    cx.write(move |work, caller| {
        let team = caller.wanted_team(work, IfNew::Make)?;
        let agent = ensure_agent(work, &team, &name)?;
        expect_without_a_seat(work, agent)?;
        work.insert_token(&token, team.owner_id, Some((agent, team.id)))?;
        Ok(Token { agent: work.name_in(team.id, agent)?, team: team.name, token })
    })
    .await
}

/// A token of 192 random bits.
pub fn new_token() -> Result<String> {
    new_secret("crew")
}

pub fn new_secret(prefix: &str) -> Result<String> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).map_err(Error::internal)?;
    Ok(format!("{prefix}_{}", hex::encode(bytes)))
}

/// Gives the owner, and the token that this hub is to hand out as theirs.
///
/// Writes only what has changed, so that a hub on a full disk still opens to be read.
pub fn set_up_owner(tx: &Tx, mut token: String, is_sole: bool) -> Result<(OwnerId, String)> {
    let owner = tx.ensure_owner("local")?;
    match tx.bearer(&token)? {
        Some(bearer) if bearer.agent_id.is_none() => {}
        Some(_) => {
            let cause = "that token is an agent's, so it cannot be the owner's";
            return Err(Error::new(Code::InvalidInput, cause));
        }
        None => {
            // What a replica has kept from its last run may have been ended on another since.
            token = if is_sole { token } else { new_token()? };
            tx.insert_token(&token, owner, None)?;
        }
    }
    if is_sole {
        tx.delete_other_owner_tokens(owner, &token)?;
    }
    Ok((owner, token))
}
