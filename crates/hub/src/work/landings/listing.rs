//! Showing landings, and waiting for them to change.

use crewline_protocol::ops::{
    Landing, LandingStage, LandingStatus, Landings, ListLandings, OrderKind, TaskStatus, to_json,
};
use crewline_protocol::{Code, Error, Result, TaskId, first_words, limits};
use sha2::{Digest, Sha256};

use crate::approvals;
use crate::call::caller::Caller;
use crate::call::context::{Cx, Look, WithHandover, Work};
use crate::runs::budgets;
use crate::store::clock::SECOND;
use crate::store::{StoredLanding, Tx};

pub async fn list_landings(cx: Cx, input: ListLandings) -> Result<WithHandover<Landings>> {
    let orders = match input.orders {
        Some(orders) => orders,
        None => cx.write(|work, caller| active_orders(work, caller)).await?,
    };
    let looking = cx.wait(cx.wait, move |work, request| {
        let caller = Caller::of(work, request)?;
        let landings = of_orders(work, &caller, &orders)?;
        let shown = show(work, &landings)?;
        // Whoever reads the results here needs no notice of them.
        let is_own =
            |it: &&StoredLanding| shown.is_over && it.details.ordered_by == caller.agent.id;
        let notices =
            landings.iter().filter(is_own).filter_map(|it| it.details.notice_id).collect();
        let has_changed = input.after.as_ref().is_some_and(|seen| *seen != shown.version);
        Ok(match landings.first().filter(|_| !shown.is_over && !has_changed) {
            None => Look::Ready((shown, notices)),
            // A task or a budget can change with no hint to the team.
            Some(first) => Look::Pending {
                so_far: (shown, notices),
                topic: first.team_id.into(),
                again_in: Some(5 * SECOND),
            },
        })
    });
    let (shown, notices) = looking.await?;
    Ok(WithHandover::new(shown, notices, cx.is_seatless()))
}

pub(super) fn active_orders(work: &Work, caller: &Caller) -> Result<Vec<String>> {
    let active = work.active_landings(caller.team(work)?.id)?;
    Ok(orders_of(active.iter().filter(|it| it.owner_id == caller.agent.owner_id)))
}

fn orders_of<'a>(landings: impl Iterator<Item = &'a StoredLanding>) -> Vec<String> {
    let mut orders = Vec::from_iter(landings.map(|it| it.order_id.clone()));
    orders.dedup();
    orders
}

/// Returns the landings of the owner's `orders`, in the teams that the caller is in.
pub(super) fn of_orders(tx: &Tx, caller: &Caller, orders: &[String]) -> Result<Vec<StoredLanding>> {
    if orders.len() > limits::LANDINGS {
        return Err(Error::new(
            Code::TooLarge,
            format!("`orders` takes at most {}", limits::LANDINGS),
        ));
    }
    let mut landings = Vec::new();
    for order in orders.iter().filter(|order| !order.contains('\0')) {
        for landing in tx.landings_of_order(caller.agent.owner_id, order)? {
            if landing.details.ordered_by == caller.agent.id || caller.is_in(tx, landing.team_id)? {
                landings.push(landing);
            }
        }
    }
    Ok(landings)
}

pub(super) fn show(tx: &Tx, landings: &[StoredLanding]) -> Result<Landings> {
    let results = landings.iter().map(|it| show_one(tx, it)).collect::<Result<Vec<_>>>()?;
    let version = hex::encode(&Sha256::digest(to_json(&results).to_string())[..8]);
    let is_over = landings.iter().all(|it| !it.is_active);
    Ok(Landings { results, orders: orders_of(landings.iter()), is_over, version, hint: None })
}

pub fn show_one(tx: &Tx, landing: &StoredLanding) -> Result<Landing> {
    let (details, progress) = (&landing.details, landing.details.progress.clone());
    let (review, is_waiting) = (details.review.as_ref(), progress.stage == LandingStage::Waiting);
    let runner =
        landing.agent_id.filter(|_| landing.is_active).map(|it| tx.runner(it)).transpose()?;
    let author_asks = runner.flatten().map_or(Ok(false), |it| approvals::is_waiting(tx, &it))?;
    let can_land = progress.status == Some(LandingStatus::Ready) && !details.into.is_empty();
    let passed = progress.authors_commit.or(review.map(|it| it.change.commit.clone()));
    Ok(Landing {
        id: landing.id,
        agent: details.agent.clone(),
        client: details.client,
        task: landing.task_id,
        title: details.title.clone(),
        into: details.into.clone(),
        stage: progress.stage,
        status: progress.status,
        commit: progress.commit.filter(|_| progress.status == Some(LandingStatus::Landed)),
        ready_commit: passed.filter(|_| can_land),
        reason: progress.reason,
        rounds: progress.rounds,
        is_checked: progress.is_checked,
        reviewer: review.map(|it| it.reviewer.clone()),
        reviewer_client: review.and_then(|it| it.client),
        verdict: review.and_then(|it| it.verdict),
        summary: review.filter(|it| it.verdict.is_some()).map(|it| it.summary.clone()),
        findings: review.map(|it| it.findings.clone()).unwrap_or_default(),
        warnings: progress.warnings,
        waiting_on: if is_waiting { unfinished_dependencies(tx, landing)? } else { Vec::new() },
        obstacle: if is_waiting { obstacle(tx, landing)? } else { None },
        needs_approval: author_asks || landing.approval_id.is_some(),
        usage: details.usage.clone(),
    })
}

fn unfinished_dependencies(tx: &Tx, landing: &StoredLanding) -> Result<Vec<TaskId>> {
    let task = landing.task_id.filter(|_| landing.details.kind == OrderKind::Work);
    let needs = task.map(|task| tx.dependencies(task)).transpose()?.unwrap_or_default();
    Ok(needs.into_iter().filter(|it| it.1 != TaskStatus::Done).map(|it| it.0).collect())
}

/// Says why a task of `work` cannot go on, if it cannot.
pub(super) fn obstacle(tx: &Tx, landing: &StoredLanding) -> Result<Option<String>> {
    let (stage, is_work) =
        (landing.details.progress.stage, landing.details.kind == OrderKind::Work);
    let Some(id) = landing.task_id.filter(|_| is_work && stage < LandingStage::Landing) else {
        return Ok(None);
    };
    let again = format!("`crewline work{}`", landing.details.flags);
    let Some(task) = tx.task(id)? else { return Ok(Some("Its task has been deleted.".into())) };
    if stage <= LandingStage::Starting && task.status == TaskStatus::Open {
        for needed in unfinished_dependencies(tx, landing)? {
            if !tx.landings_of_task(needed)?.iter().any(|it| it.is_active) {
                let cause = format!("It depends on {needed}, which has not landed.");
                return Ok(Some(format!("{cause} Once that is done, {again} takes it.")));
            }
        }
        let spent = budgets::spent(tx, landing.owner_id, &tx.team(landing.team_id)?)?;
        let of_team = spent.into_iter().find(|(agent, _)| agent.is_none());
        return Ok(of_team
            .map(|(_, why)| format!("It was not started, since {why}. {again} then takes it.")));
    }
    let is_its_own = task.holder_id.is_some() && task.holder_id == landing.agent_id;
    let runner = landing.agent_id.map(|agent| tx.runner(agent)).transpose()?.flatten();
    Ok(match task.status {
        TaskStatus::Claimed if is_its_own => None,
        // An earlier order left it to the owner, who has asked again.
        TaskStatus::Blocked if is_its_own && stage <= LandingStage::Starting => None,
        // The task is set aside while its runner is away, as over a restart.
        TaskStatus::Open if is_its_own && runner.is_some_and(|it| it.halt.is_none()) => None,
        TaskStatus::Open if is_its_own => {
            Some(format!("Its worker has been stopped. {again} goes on with it."))
        }
        status => {
            let note = tx
                .newest_notes(id, 1)?
                .pop()
                .map(|it| first_words(&String::from_utf8_lossy(&it.text), 500));
            let note = note.map(|note| format!(" Its last note is: {note:?}")).unwrap_or_default();
            Some(format!("Its task was changed meanwhile, and is now {status}.{note}"))
        }
    })
}
