//! Requests that outlive their turn, and decisions that no turn was waiting for.
//!
//! Crewline never runs an approved command itself. The agent is told of a late decision by mail, and
//! the decision answers its next identical request.

use crewline_protocol::Result;
use crewline_protocol::ops::ApprovalStatus;

use super::requests;
use crate::call::context::Work;
use crate::runs::{self, stopping};
use crate::seats::wakes;
use crate::store::{Runner, Stage, StoredApproval};

/// Settles the requests of an agent that is in no turn. The caller saves `runner`.
pub fn between_turns(work: &Work, runner: &mut Runner) -> Result<()> {
    for mut approval in work.approvals_of(runner.agent_id)? {
        match (approval.status, approval.notice_id) {
            (ApprovalStatus::Waiting, _) => requests::expire(work, &mut approval)?,
            (ApprovalStatus::Expired, _) => {}
            _ if approval.is_used => work.delete_approval(&approval)?,
            (_, None) => tell_agent(work, runner, approval)?,
            // An approval lapses if the turn that was told of it did not use it.
            (_, Some(notice)) => {
                if !work.delivery(notice, runner.agent_id)?.is_some_and(|it| it.stage.is_unread()) {
                    work.delete_approval(&approval)?;
                }
            }
        }
    }
    Ok(())
}

fn tell_agent(work: &Work, runner: &mut Runner, approval: StoredApproval) -> Result<()> {
    let decision = match approval.status {
        ApprovalStatus::Approved => {
            "I have now approved it. Make exactly the same call again, which \
            is allowed once, and finish the work."
                .to_owned()
        }
        _ => format!(
            "I have denied it, so go on without it. {}",
            approval.denial().unwrap_or_default()
        ),
    };
    let text = format!(
        "You asked for a permission, and I did not answer in time. The request began: {}\n\n{}",
        approval.request()?.summary(),
        decision.trim_end()
    );
    if std::mem::take(&mut runner.blocked) {
        runner.problem = None;
    }
    if let Some(mut seat) = runs::seat_of(work, runner.agent_id)? {
        wakes::reset_retries(work, &mut seat)?;
    }
    // If mail is to be replayed, this joins that turn, whose answer goes to the first asker.
    let has_replay =
        work.whole_mailbox(runner.agent_id, &[Stage::Fresh])?.iter().any(|it| it.redelivered);
    let notice = stopping::write_as_owner(work, runner, &text, !has_replay)?;
    work.save_approval(&StoredApproval { notice_id: Some(notice), ..approval })
}
