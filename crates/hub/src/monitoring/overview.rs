//! The overview: what needs an owner's attention in all their teams, and who in one team is waiting
//! on whom.

use crewline_protocol::ops::{GetOverview, Need, NeedKind, Overview, Presence, Remedy, Wait};
use crewline_protocol::{AgentAddress, AgentId, MessageId, Result, first_words, limits};

use crate::approvals;
use crate::call::caller::Caller;
use crate::call::context::{Cx, Work};
use crate::history::markdown;
use crate::mail::receipts;
use crate::runs::{self, budgets};
use crate::seats::blockers;
use crate::seats::wakes::MAX_WAKES;
use crate::store::clock::timestamp;
use crate::store::{Filter, Foreign, Seat, Stage, Team};
use crate::teams::IfMissing;

/// The maximum number listed of each of questions, agents and waits.
const MAX_LISTED: usize = 200;
const MAX_MAIL: i64 = 10;
/// How much of a question is shown. The thread view shows the rest.
const QUESTION_BYTES: usize = 4000;

pub async fn get_overview(cx: Cx, _: GetOverview) -> Result<Overview> {
    cx.store().caught_up().await;
    cx.read(|work, caller| {
        let owner = caller.agent.owner_id;
        let (human, teams) = (caller.agent.id, work.used_teams(owner)?);
        let of_message = |kind, remedy, id| of_message(work, caller, kind, remedy, id);
        let questions = work.open_questions_to(human, MAX_LISTED as i64)?.into_iter();
        let questions = questions.map(|id| of_message(NeedKind::Question, Remedy::Reply, id));
        let mut needs = questions.collect::<Result<Vec<_>>>()?;
        let mut not_listed = work.count_open_questions_to(human)? as usize - needs.len();
        let agents = work.agents_in_need(owner, MAX_LISTED as i64 + 1)?;
        let is_count_partial = agents.len() > MAX_LISTED;
        let (approvals, approval_count) = approvals::undecided(work, owner)?;
        not_listed += approval_count - approvals.len();
        for agent in agents.into_iter().take(MAX_LISTED) {
            needs.extend(of_agent(work, agent)?);
        }
        for team in &teams {
            for (agent, why) in budgets::spent(work, owner, team)? {
                needs.push(need(
                    NeedKind::Budget,
                    Remedy::SetBudget,
                    team,
                    agent.map(Into::into),
                    why,
                ));
            }
        }
        let (mail, unread) = work.unread_mail(human, MAX_MAIL)?;
        not_listed += unread as usize - mail.len();
        for id in mail {
            needs.push(of_message(NeedKind::Mail, Remedy::Read, id)?);
        }
        let mut overview = Overview {
            owner: work.owner_name(owner)?,
            teams: teams.into_iter().map(|team| team.name).collect(),
            more: not_listed > 0 || is_count_partial,
            count: needs.len() + approvals.len() + not_listed,
            approvals,
            is_count_partial,
            needs,
            waits: Vec::new(),
            machines: Default::default(),
        };
        if caller.request.common.team.is_some() {
            let team = caller.wanted_team(work, IfMissing::Refuse)?;
            overview.waits = waits_in(work, caller, &team)?;
            overview.machines = work.machines_in(team.id, owner)?.into_iter().collect();
        }
        Ok(overview)
    })
    .await
}

fn need(
    kind: NeedKind,
    remedy: Remedy,
    team: &Team,
    agent: Option<AgentAddress>,
    text: String,
) -> Need {
    let (id, html, since, foreign) = Default::default();
    Need { kind, remedy, team: team.name.clone(), agent, text, id, html, since, foreign }
}

fn of_message(
    work: &Work,
    caller: &Caller,
    kind: NeedKind,
    remedy: Remedy,
    id: MessageId,
) -> Result<Need> {
    let message = work.message(id)?;
    let team = work.team(message.team_id)?;
    let shown = caller.reader().within(team.id).show(work, &message)?;
    let text = first_words(&shown.body, limits::NOTE_CHARS);
    Ok(Need {
        id: Some(id),
        html: Some(markdown::html(&shown.body, QUESTION_BYTES)),
        since: Some(shown.sent_at),
        foreign: shown.foreign,
        ..need(kind, remedy, &team, Some(shown.from), text)
    })
}

fn of_agent(work: &Work, id: AgentId) -> Result<Option<Need>> {
    let (agent, seat, team) = (work.agent(id)?, work.seat_of(id)?, work.home_team(id)?);
    let runner = work.runner(id)?.filter(|_| seat.as_ref().is_some_and(Seat::is_run));
    let blocked = seat.as_ref().map(|seat| blockers::describe(work, seat)).transpose()?.flatten();
    let (kind, remedy, text) = match (&agent.guard, &seat, &runner) {
        (Some(why), ..) => (NeedKind::Loop, Remedy::Resume, why.clone()),
        _ if blocked.is_some() => (NeedKind::Waiting, Remedy::Resume, blocked.unwrap_or_default()),
        (_, Some(seat), Some(runner)) if seat.state == Presence::Waiting => {
            if runner.halt.is_none() && work.approvals_of(id)?.iter().any(|it| it.is_undecided()) {
                // What it was denied is listed as an approval.
                return Ok(None);
            }
            (NeedKind::Waiting, Remedy::Resume, runs::problem(work, runner)?.unwrap_or_default())
        }
        (_, Some(seat), None) if seat.state == Presence::Waiting => {
            let pane =
                work.pane_of(id)?.map(|pane| format!(", pane {}", pane.label)).unwrap_or_default();
            let (client, folder) = (work.config.clients.title(seat.client), &seat.cwd);
            (
                NeedKind::Waiting,
                Remedy::Window,
                format!("{client} in {folder}{pane} needs an approval or an answer"),
            )
        }
        (_, Some(seat), _) => {
            let own = Filter { foreign: Foreign::Own, ..Filter::default() };
            let Some(first) = work.mailbox(id, &[Stage::Fresh], own, 1)?.pop() else {
                return Ok(None);
            };
            let is_parked = agent.muted || first.wakes >= MAX_WAKES;
            let remedy = match &runner {
                // If a spent budget holds the mail, the budget is listed separately.
                Some(runner) if is_parked || runner.halt.is_some() || runner.failures > 0 => {
                    Remedy::Resume
                }
                Some(_) => return Ok(None),
                None if is_parked => Remedy::Resume,
                None if seat.obstacle.is_some() || seat.hold.is_some() => Remedy::Window,
                None => Remedy::Poke,
            };
            let Some(why) = receipts::why_unread(work, &first)? else { return Ok(None) };
            (NeedKind::Held, remedy, why)
        }
        (None, None, _) => return Ok(None),
    };
    let since = seat.filter(|_| kind == NeedKind::Waiting).map(|seat| timestamp(seat.state_at));
    Ok(Some(Need { since, ..need(kind, remedy, &team, Some(work.address_in(team.id, id)?), text) }))
}

fn waits_in(work: &Work, caller: &Caller, team: &Team) -> Result<Vec<Wait>> {
    let (reader, mut waits) = (caller.reader().within(team.id), Vec::new());
    for question in work.open_questions_in(team.id, caller.agent.id, MAX_LISTED as i64)? {
        if caller.may_read(work, team, &work.message(question.message_id)?)? {
            let name = |agent| reader.address(work, team.id, agent);
            waits.push(Wait {
                id: question.message_id,
                from: name(question.sender_id)?,
                on: name(question.agent_id)?,
            });
        }
    }
    Ok(waits)
}
