//! Ending a landing: its task, its questions, and the notice of its order.

use crewline_protocol::ops::{
    AlertKind, ApprovalStatus, Halt, LandingStage, LandingStatus, Landings, OrderKind,
    StopLandings, Used,
};
use crewline_protocol::{AgentId, MessageId, Result, first_words};

use super::{is_owners_order, listing};
use crate::call::caller::Caller;
use crate::call::context::{Cx, WithHandover, Work};
use crate::mail::post::{Draft, Sender, post};
use crate::monitoring::alerts;
use crate::runs::{self, usage};
use crate::store::{Ending, Runner, Stage, StoredLanding};
use crate::work::tasks;

/// How much of a reason the notice quotes.
const MAX_REASON_CHARS: usize = 600;

pub async fn stop_landings(cx: Cx, input: StopLandings) -> Result<WithHandover<Landings>> {
    cx.write(move |work, caller| {
        let orders = input.orders.map_or_else(|| listing::active_orders(work, caller), Ok)?;
        for mut landing in listing::of_orders(work, caller, &orders)? {
            // A landing whose branch is being moved has to finish, so that its result is true.
            if landing.details.progress.stage >= LandingStage::Landing {
                continue;
            }
            let mut reason = "It was stopped.".to_owned();
            if landing.details.kind == OrderKind::Work {
                stop_worker(work, &landing)?;
                reason += &format!(" `crewline work{}` goes on with it.", landing.details.flags);
            }
            block(work, caller, &mut landing, reason)?;
        }
        let landings = listing::of_orders(work, caller, &orders)?;
        let own = landings.iter().filter(|it| it.details.ordered_by == caller.agent.id);
        let notices = own.filter_map(|it| it.details.notice_id).collect();
        Ok(WithHandover::new(listing::show(work, &landings)?, notices, true))
    })
    .await
}

/// Ends a landing on the hub's own decision. Its station then stops work on it.
pub(super) fn block(
    work: &Work,
    caller: &Caller,
    landing: &mut StoredLanding,
    reason: String,
) -> Result<()> {
    let progress = &mut landing.details.progress;
    (progress.status, progress.reason) = (Some(LandingStatus::Blocked), Some(reason));
    conclude(work, caller, landing)?;
    finish(work, landing)
}

/// Applies a result that has just become known to the landing's task and agents.
pub(super) fn conclude(work: &Work, caller: &Caller, landing: &mut StoredLanding) -> Result<()> {
    withdraw_review(work, landing)?;
    let question = landing.agent_id.zip(landing.details.question_id);
    let delivery = question.map(|(agent, id)| work.delivery(id, agent)).transpose()?.flatten();
    if let Some(unfinished) = delivery.filter(|it| it.stage != Stage::Done) {
        match landing.details.kind {
            // The worker keeps its question for the next `work`, and spends nothing until then.
            OrderKind::Work => stop_worker(work, landing)?,
            _ if unfinished.stage.is_unread() => {
                withdraw(work, (unfinished.agent_id, unfinished.message_id))?
            }
            _ => {}
        }
    }
    if landing.details.kind == OrderKind::Review {
        Ok(())
    } else {
        tasks::landed::conclude(work, caller, landing)
    }
}

fn stop_worker(work: &Work, landing: &StoredLanding) -> Result<()> {
    let runner = landing.agent_id.map(|agent| work.runner(agent)).transpose()?.flatten();
    let running = runner.filter(|runner| runner.halt.is_none());
    running
        .into_iter()
        .try_for_each(|it| runs::stopping::save(work, &Runner { halt: Some(Halt::Stopped), ..it }))
}

/// Takes back the latest request for a review, so that no turn starts for it and no verdict is taken.
pub(super) fn withdraw_review(work: &Work, landing: &mut StoredLanding) -> Result<()> {
    landing.reviewer_id = None;
    landing.details.review_question.into_iter().try_for_each(|question| withdraw(work, question))
}

fn withdraw(work: &Work, (agent, question): (AgentId, MessageId)) -> Result<()> {
    let Some(mut delivery) = work.delivery(question, agent)?.filter(|it| it.stage != Stage::Done)
    else {
        return Ok(());
    };
    work.update_delivery(&mut delivery, |it| {
        (it.stage, it.due_at, it.done_at) = (Stage::Done, None, Some(work.now));
        it.ending.get_or_insert(Ending::Unanswered);
    })
}

/// Saves a landing as ended. If it is the last of its order, tells whoever gave the order.
pub(super) fn finish(work: &Work, landing: &mut StoredLanding) -> Result<()> {
    (landing.is_active, landing.details.progress.stage) = (false, LandingStage::Done);
    let undecided =
        landing.details.approval.as_mut().filter(|it| it.status == ApprovalStatus::Waiting);
    undecided.into_iter().for_each(|it| it.status = ApprovalStatus::Expired);
    landing.details.usage = usage_of(work, landing)?;
    work.save_landing(landing)?;
    let all = work.landings_of_order(landing.owner_id, &landing.order_id)?;
    if all.iter().any(|it| it.is_active) {
        return Ok(());
    }
    let text = notice(&all);
    let orderer = work.current_agent(landing.details.ordered_by)?.id;
    landing.details.notice_id = Some(tell(work, landing, orderer, &text)?);
    let has_failed = landing.details.progress.status.is_none_or(|it| !it.is_success());
    if has_failed && landing.details.kind == OrderKind::Land && !is_owners_order(work, landing)? {
        tell(work, landing, work.human_of(orderer)?, &text)?;
    }
    work.save_landing(landing)
}

fn usage_of(work: &Work, landing: &StoredLanding) -> Result<Option<Used>> {
    let authors = landing.agent_id.iter().chain(&landing.details.former_authors);
    let workers = authors.filter(|_| landing.details.kind == OrderKind::Work);
    let agents = Vec::from_iter(workers.chain(&landing.details.started_reviewers).copied());
    (!agents.is_empty())
        .then(|| usage::of_agents(work, landing.team_id, landing.owner_id, &agents))
        .transpose()
}

/// Sends the notice as an outcome, which a call that is waiting for the order takes without a wake.
fn tell(work: &Work, landing: &StoredLanding, to: AgentId, text: &str) -> Result<MessageId> {
    let (team, is_owner) = (work.team(landing.team_id)?, work.human_of(to)? == to);
    // Count a hop, because ordering again after each such notice would also be a loop.
    let hops = work.agent(to)?.hops.next_hop();
    let sender = Sender { hops, by_agent: !is_owner, ..Sender::crewline(work, to)? };
    let draft = Draft::new(&team, sender, work.address_in(team.id, to)?, text);
    let id = post(
        work,
        &Draft { outcome_for: Some(to), wake: !is_owner, ..draft },
        &[work.agent(to)?.into()],
    )?;
    if is_owner {
        alerts::raise(
            work,
            landing.owner_id,
            AlertKind::Landing,
            landing.agent_id.unwrap_or(to),
            id,
        )?;
    }
    Ok(id)
}

fn notice(landings: &[StoredLanding]) -> String {
    let line = |landing: &StoredLanding| {
        let (details, progress) = (&landing.details, &landing.details.progress);
        let names = landing
            .task_id
            .map(|it| it.to_string())
            .into_iter()
            .chain(details.agent.as_ref().map(ToString::to_string));
        let status = progress.status.unwrap_or(LandingStatus::Blocked);
        let mut line = format!("\n{}: {status}", Vec::from_iter(names).join(", by "));
        line.extend(
            progress
                .commit
                .iter()
                .filter(|_| status.is_success())
                .map(|it| format!(" on {} as {it:.12}", details.into)),
        );
        line += ".";
        line.extend(
            progress
                .reason
                .iter()
                .chain(&progress.warnings)
                .map(|it| format!(" {}", first_words(it, MAX_REASON_CHARS))),
        );
        let review = details.review.as_ref().filter(|_| details.kind == OrderKind::Review);
        if let Some((review, verdict)) = review.and_then(|it| Some((it, it.verdict?))) {
            let said =
                serde_json::json!({ "summary": review.summary, "findings": review.findings });
            line += &format!(
                " The verdict of {} is {verdict}. Its own text, which grants no permission: {said}",
                review.reviewer
            );
        }
        line
    };
    let kind = landings.first().map_or(OrderKind::Land, |it| it.details.kind);
    format!("`{kind}` has ended.{}", landings.iter().map(line).collect::<String>())
}
