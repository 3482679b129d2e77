//! The permissions that a landing asks its owner for, such as to change the project file.
//!
//! A request outlives its landing, and an approval holds for the author's next one.

use crewline_protocol::ops::{
    AlertKind, Approval, ApprovalStatus, AwaitLandingApproval, Decision, to_json,
};
use crewline_protocol::{AgentId, ApprovalId, Code, Error, Result, limits, setting};

use super::find;
use crate::call::caller::Caller;
use crate::call::context::{Cx, Look, Work};
use crate::monitoring::alerts;
use crate::store::clock::{SECOND, timestamp};
use crate::store::{LandingApproval, StoredLanding, Tx};

pub async fn await_landing_approval(cx: Cx, input: AwaitLandingApproval) -> Result<Decision> {
    if to_json(&input.request).to_string().len() > limits::APPROVAL_BYTES {
        return Err(Error::new(
            Code::TooLarge,
            "the change is too large to be shown for your approval",
        )
        .hint("Make it in your own checkout."));
    }
    let asked = input.clone();
    cx.write(move |work, caller| store(work, find(work, caller, asked.id)?, asked)).await?;
    cx.wait(cx.wait, move |work, request| {
        let landing = find(work, &Caller::of(work, request)?, input.id)?;
        if landing.details.granted.contains(&input.request) {
            return Ok(Look::Ready(ApprovalStatus::Approved.into()));
        }
        Ok(match landing.details.approval.filter(|_| landing.is_active) {
            Some(it) if it.status == ApprovalStatus::Denied => {
                Look::Ready(Decision { status: it.status, reason: it.denial })
            }
            Some(it) if it.expires_at > work.now => Look::Pending {
                so_far: ApprovalStatus::Waiting.into(),
                topic: landing.team_id.into(),
                again_in: Some(it.expires_at - work.now),
            },
            _ => Look::Ready(ApprovalStatus::Expired.into()),
        })
    })
    .await
}

fn store(
    work: &Work,
    mut landing: StoredLanding,
    AwaitLandingApproval { request, .. }: AwaitLandingApproval,
) -> Result<()> {
    let same = landing.details.approval.as_ref().filter(|it| it.request == request);
    let is_known = same.is_some_and(|it| it.status != ApprovalStatus::Expired)
        || landing.details.granted.contains(&request);
    let Some(author) = landing.agent_id.filter(|_| landing.is_active && !is_known) else {
        return Ok(());
    };
    let (team, earlier_id) = (work.team(landing.team_id)?, same.and(landing.approval_id));
    let id = earlier_id.unwrap_or_else(|| ApprovalId(work.new_id()));
    if earlier_id.is_none() {
        let (name, why) =
            (work.name_in(team.id, author)?, request.reason.clone().unwrap_or_default());
        let text = format!(
            "Landing {name} needs your approval, as {id}. {why} `crewline approve` shows it in full."
        );
        alerts::tell_owner(work, &team, AlertKind::Approval, author, &text)?;
    }
    let expires_at = work.now + work.setting(setting::APPROVAL_TIMEOUT, &team)? * SECOND;
    landing.approval_id = Some(id);
    landing.details.approval = Some(LandingApproval {
        request,
        status: ApprovalStatus::Waiting,
        denial: None,
        asked_at: work.now,
        expires_at,
    });
    work.save_landing(&landing)
}

pub fn show(tx: &Tx, landing: &StoredLanding) -> Result<Approval> {
    let undecided = landing.approval_id.zip(landing.agent_id).zip(landing.details.approval.clone());
    let ((id, author), approval) =
        undecided.ok_or_else(|| Error::internal("a landing asks for nothing"))?;
    let cwd = tx.runner(author)?.map(|it| it.cwd).or(tx.seat_of(author)?.map(|it| it.cwd));
    Ok(Approval {
        id: id.to_string(),
        agent: tx.name_in(landing.team_id, author)?,
        team: tx.team(landing.team_id)?.name,
        cwd: cwd.unwrap_or_default(),
        request: approval.request,
        status: approval.status,
        asked_at: timestamp(approval.asked_at),
    })
}

pub fn decide(
    tx: &Tx,
    mut landing: StoredLanding,
    status: ApprovalStatus,
    denial: Option<String>,
) -> Result<()> {
    landing.approval_id = None;
    match landing.details.approval.take() {
        Some(it) if status == ApprovalStatus::Approved => landing.details.granted.push(it.request),
        approval => {
            landing.details.approval = approval.map(|it| LandingApproval { status, denial, ..it })
        }
    }
    tx.save_landing(&landing)
}

/// Drops the request of an agent that is being removed.
pub fn forget(tx: &Tx, agent: AgentId) -> Result<()> {
    let asking = tx.latest_landing_of_agent(agent)?.filter(|it| it.approval_id.is_some());
    asking.into_iter().try_for_each(|landing| decide(tx, landing, ApprovalStatus::Denied, None))
}
