//! Registering an agent's name, and listing a team's agents.

use crewline_protocol::ops::{ListAgents, Listed, Presence, RegisterAgent, Registered, Roster};
use crewline_protocol::{
    AgentId, Catalog, ClientId, Code, Error, Name, OwnerId, Result, Who, limits, short_text,
};

use super::{IfMissing, names};
use crate::access::mcp_callers;
use crate::call::caller::Caller;
use crate::call::context::{Cx, Work};
use crate::call::idempotency::RetryKey;
use crate::call::paging::Page;
use crate::mail::receipts;
use crate::runs;
use crate::seats::{self, blockers};
use crate::store::clock::timestamp;
use crate::store::{Agent, Member, RunnerKind, Seat, Team, Tx};

pub async fn register_agent(cx: Cx, input: RegisterAgent) -> Result<Registered> {
    let key = RetryKey::of(&cx, &input)?;
    let name = Name::for_agent(&input.name)?;
    let details = Details::check(input.role, input.remark)?;
    let client_name =
        declared_client(&cx.hub().config().clients, input.manual.client, input.manual.client_name);
    let client_name = line("client_name", client_name, limits::NAME_CHARS)?;
    let model = line("model", input.manual.model, limits::NOTE_CHARS)?;
    cx.write(move |work, caller| {
        // The station has replaced the caller's folder with `project_dir`, so use that folder's
        // team.
        caller.home.take_if(|_| input.manual.project_dir.is_some());
        key.once(work, caller.agent.id, || {
            let team = caller.wanted_team(work, IfMissing::Create)?;
            let agent = if let Who::Bound { token, binding } = &caller.request.acting.who {
                mcp_callers::register(work, caller.agent.owner_id, (token, binding), &team, &name)?
            } else if caller.is_owner() {
                ensure_agent(work, caller.agent.owner_id, &team, &name)?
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
    channel, or register_agent with thread_id from Codex. If you lack those tools, your user can \
    add them with `crewline mcp --tools all`, or `?tools=all` in the URL.";

/// Returns the client that an agent declares: the id of a known client, or else a free-form name.
fn declared_client(
    clients: &Catalog,
    client: Option<String>,
    name: Option<String>,
) -> Option<String> {
    match client.as_deref().map(|it| clients.parse(it)) {
        Some(Ok(id)) if clients.joins_by_itself(id) => Some(id.to_string()),
        _ => name.or(client),
    }
}

fn line(what: &str, text: Option<String>, max: usize) -> Result<Option<String>> {
    text.map(|text| short_text(what, &text, max)).transpose()
}

/// A member's optional role and remark.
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

    /// Updates `member`. An omitted field is unchanged, and an empty one is cleared.
    pub fn apply(self, member: &mut Member) {
        let kept = |new: Option<String>, old| new.or(old).filter(|text| !text.is_empty());
        member.role = kept(self.role, member.role.take());
        member.remark = kept(self.remark, member.remark.take());
    }
}

fn rename(work: &Work, caller: &Caller, team: &Team, name: &Name) -> Result<AgentId> {
    let own = work.member(team.id, caller.agent.id)?.filter(|it| it.name.key() == name.key());
    if caller.request.acting.who.is_turn() {
        return own.map(|it| it.agent_id).ok_or_else(|| {
            Error::new(Code::Forbidden, "a headless agent keeps its name and its team")
                .hint("Keep using your current name.")
        });
    }
    let holder = names::choose(work, caller.agent.owner_id, team, name, Some(caller.agent.id))?;
    if holder != caller.agent.id {
        // A seat can move to a known name's mailbox. A token stays with its own agent.
        let seat = caller.seat.clone().ok_or_else(|| names::taken(team, name))?;
        seats::take_over(work, seat, holder)?;
    }
    work.set_home_team(holder, team.id)?;
    Ok(holder)
}

/// Returns the agent called `name`, creating it if needed. The name becomes a chosen one.
pub fn ensure_agent(tx: &Tx, owner: OwnerId, team: &Team, name: &Name) -> Result<AgentId> {
    let holder = tx.member_named(team.id, name)?;
    let name = holder.as_ref().map_or(name, |holder| &holder.name);
    names::choose(tx, owner, team, name, holder.as_ref().map(|holder| holder.agent_id))
}

pub async fn list_agents(cx: Cx, input: ListAgents) -> Result<Roster> {
    cx.store().caught_up().await;
    let team = cx.any_team().await?;
    cx.read(move |work, caller| {
        let you = caller.reader().within(team.id).address(work, team.id, caller.agent.id)?;
        let other_teams = caller
            .owner_for_other_teams()
            .map_or(Ok(Vec::new()), |owner| work.other_live_teams(owner, &team))?;
        let mut page = Page::for_model(&caller.request.acting);
        page.iter_mut().for_each(|page| page.reserve(&other_teams));
        let (members, offset) = (work.members(team.id)?, input.offset.unwrap_or_default());
        let (total, mut agents) = (members.len(), Vec::new());
        for member in members.into_iter().skip(offset) {
            let agent = listed(work, caller, &team, member)?;
            if page.as_mut().is_some_and(|page| !page.take_json(&agent)) {
                break;
            }
            agents.push(agent);
        }
        let next_offset = Some(offset + agents.len()).filter(|next| *next < total);
        let hint = next_offset.map(|next| {
            format!(
                "The team has {total} agents. List more with list_agents {{\"offset\":{next}}}."
            )
        });
        Ok(Roster { you, team: team.name, agents, next_offset, other_teams, hint })
    })
    .await
}

fn listed(work: &Work, caller: &Caller, team: &Team, member: Member) -> Result<Listed> {
    let (agent, seat) = (work.agent(member.agent_id)?, work.seat_of(member.agent_id)?);
    let is_window = seat.as_ref().is_some_and(|seat| !seat.is_run());
    let runner = if is_window { None } else { work.runner(agent.id)? };
    let runner = runner.filter(|it| it.kind != RunnerKind::Pane);
    let awaits_approval =
        runner.as_ref().map_or(Ok(false), |it| crate::approvals::is_waiting(work, it))?;
    let foreign = agent.owner_id != caller.agent.owner_id;
    // A role or a remark is meant for the whole team, but is still foreign text to other owners.
    let is_shown = caller.confined_to.is_none() && (!foreign || caller.sees_foreign());
    let declared = agent.client_name.as_deref().and_then(ClientId::from_word);
    let declared =
        declared.filter(|it| work.config.clients.joins_by_itself(*it) || *it == ClientId::CUSTOM);
    let mut listed = Listed {
        name: member.name,
        role: member.role.filter(|_| is_shown),
        // The client detected at the agent's seat takes priority over the declared one.
        client: agent.client.filter(|it| *it != ClientId::CUSTOM).or(declared).or(agent.client),
        state: match &seat {
            Some(seat) if seat.state != Presence::Gone && seat.blocked_by(work.now).is_some() => {
                Presence::Waiting
            }
            _ if awaits_approval => Presence::Waiting,
            _ => presence(&agent, seat.as_ref()),
        },
        unread: agent.unread,
        remark: member.remark.filter(|_| is_shown),
        cwd: None,
        branch: None,
        conversation: None,
        changed: None,
        last_asked: None,
        held: None,
        muted: agent.muted,
        pane: None,
        headless: runner.as_ref().map(|it| it.mode),
        problem: None,
        cause: None,
        limited_until: None,
        client_name: None,
        model: None,
        owner: team.shared.then(|| work.owner_name(agent.owner_id)).transpose()?,
        foreign,
        include_cross_owner: agent.takes_foreign,
    };
    // The remaining fields describe the owner's machine and prompts, so they are private.
    if !foreign && caller.confined_to.is_none() {
        listed.held = receipts::why_held(work, &agent, seat.as_ref())?;
        listed.pane = work.pane_of(agent.id)?.map(|pane| pane.label);
        listed.changed = agent.changed_files.and_then(|json| serde_json::from_str(&json).ok());
        if listed.state == Presence::Gone && seat.is_none() && runner.is_none() {
            let last = work.conversations_of(agent.id, 1)?.pop().filter(|it| !it.is_headless);
            (listed.cwd, listed.conversation) =
                last.map_or((None, None), |it| (it.cwd, Some(it.conversation)));
        }
        listed.problem = runner.map(|it| runs::problem(work, &it)).transpose()?.flatten();
        (listed.client_name, listed.model) =
            (agent.client_name.filter(|_| declared.is_none()), agent.model);
        if let Some(seat) = seat {
            if let Some(blocked) = blockers::describe(work, &seat)? {
                (listed.problem, listed.cause) = (Some(blocked), seat.cause);
                listed.limited_until = seat.resets_at.map(timestamp);
            }
            (listed.cwd, listed.branch, listed.last_asked) =
                (Some(seat.cwd), seat.branch, seat.last_asked);
        }
    }
    Ok(listed)
}

pub fn presence(agent: &Agent, seat: Option<&Seat>) -> Presence {
    match (seat, agent.client) {
        (Some(seat), _) => seat.state,
        (None, Some(_)) => Presence::Gone,
        (None, None) => Presence::Unknown,
    }
}

/// Clears the client of an agent that will call with a token or a binding, so that it is not listed
/// as `gone` for having no seat.
pub fn mark_seatless(tx: &Tx, agent: AgentId) -> Result<()> {
    let is_unplaced = tx.seat_of(agent)?.is_none() && tx.pane_of(agent)?.is_none();
    if is_unplaced { tx.set_client(agent, None) } else { Ok(()) }
}
