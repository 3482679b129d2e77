//! A runner's request for a permission, from asking until it has a decision.

use crewline_protocol::ops::{AlertKind, ApprovalStatus, AwaitApproval, Decision, Mode, to_json};
use crewline_protocol::{ApprovalId, Code, Error, Result, limits, setting, short_text};

use crate::call::audit;
use crate::call::caller::Caller;
use crate::call::context::{Cx, Look, Work};
use crate::monitoring::alerts;
use crate::runs;
use crate::store::clock::SECOND;
use crate::store::{Runner, StoredApproval};

/// How many expired requests an agent keeps. The oldest are dropped.
const MAX_EXPIRED: usize = 20;

pub async fn await_approval(cx: Cx, input: AwaitApproval) -> Result<Decision> {
    short_text("request_id", &input.request_id, limits::NOTE_CHARS)?;
    let request = to_json(&input.request).to_string().into_bytes();
    if request.len() > limits::APPROVAL_BYTES {
        return Err(Error::new(Code::TooLarge, "a request for a permission can be at most 64 KiB")
            .hint("Ask for a smaller step."));
    }
    runs::check_in(&cx).await?;
    let stored =
        cx.write(move |work, caller| store(work, &runs::of(work, caller)?, &input, request));
    let Some(id) = stored.await? else { return Ok(ApprovalStatus::Expired.into()) };

    let waiting = cx.wait(cx.wait, move |work, request| {
        let runner = runs::of(work, &Caller::of(work, request)?)?;
        let waiting = work.approval(id)?.filter(|it| it.status == ApprovalStatus::Waiting);
        let due = waiting.filter(|_| !runner.doubted).map_or(work.now, |it| it.expires_at);
        Ok(Look::due(Some(due), work.now, runner.agent_id))
    });
    if !waiting.await? {
        return Ok(ApprovalStatus::Waiting.into());
    }
    cx.write(move |work, _| take_decision(work, id)).await
}

/// Stores the request unless it is stored already. Returns `None` if its turn has ended.
fn store(
    work: &Work,
    runner: &Runner,
    input: &AwaitApproval,
    request: Vec<u8>,
) -> Result<Option<ApprovalId>> {
    if !runs::turns::is_in(runner, input.turn) {
        return Ok(None);
    }
    if runner.mode != Mode::Write || runner.foreign_id.is_some() {
        return Err(Error::new(
            Code::Forbidden,
            "a read-only or confined turn cannot ask for more",
        )
        .hint("Deny the request."));
    }
    let mut earlier = work.approvals_of(runner.agent_id)?;
    if let Some(repeated) = earlier.iter().find(|it| it.request_id == input.request_id) {
        return Ok(Some(repeated.id));
    }
    let is_same = |it: &StoredApproval| {
        !it.is_used && it.request().is_ok_and(|it| it.is_same_call(&input.request))
    };
    let same = earlier.iter().position(is_same).map(|at| earlier.remove(at));
    let request_id = input.request_id.clone();
    if let Some(decided) = same.clone().filter(|it| !it.is_undecided()) {
        let id = decided.id;
        return work.save_approval(&StoredApproval { request_id, ..decided }).map(|()| Some(id));
    }
    earlier.retain(|it| it.status == ApprovalStatus::Expired);
    earlier.iter().rev().skip(MAX_EXPIRED - 1).try_for_each(|it| work.delete_approval(it))?;

    let team = work.team(runner.team_id)?;
    let timeout = work.setting(setting::APPROVAL_TIMEOUT, &team)? * SECOND;
    // A repeated request keeps its id, which the owner may already have from an alert.
    let id = same.as_ref().map_or_else(|| ApprovalId(work.new_id()), |it| it.id);
    work.save_approval(&StoredApproval {
        id,
        agent_id: runner.agent_id,
        owner_id: work.agent(runner.agent_id)?.owner_id,
        request_id,
        request,
        status: ApprovalStatus::Waiting,
        denial: None,
        asked_at: work.now,
        expires_at: work.now + timeout,
        is_used: false,
        notice_id: None,
    })?;
    // Requests that expire at once can come in quick succession, so only the first raises an alert.
    if timeout > 0 || earlier.is_empty() && same.is_none() {
        let text = format!(
            "{} asks for a permission, as {id}. `crewline approve` shows it in full. It begins: {}",
            work.name_in(team.id, runner.agent_id)?,
            input.request.summary()
        );
        alerts::tell_owner(work, &team, AlertKind::Approval, runner.agent_id, &text)?;
    }
    Ok(Some(id))
}

fn take_decision(work: &Work, id: ApprovalId) -> Result<Decision> {
    let Some(mut approval) = work.approval(id)? else { return Ok(ApprovalStatus::Expired.into()) };
    if approval.status == ApprovalStatus::Waiting && approval.expires_at <= work.now {
        expire(work, &mut approval)?;
    } else if !approval.is_undecided() {
        approval.is_used = true;
        work.save_approval(&approval)?;
    }
    Ok(Decision { status: approval.status, reason: approval.denial() })
}

pub(super) fn expire(work: &Work, approval: &mut StoredApproval) -> Result<()> {
    approval.status = ApprovalStatus::Expired;
    work.save_approval(approval)?;
    let subject = super::audit_subject(&super::show(work, approval)?);
    audit::record(work, approval.owner_id, "hub".into(), "expire_approval", subject)
}
