//! Taking a turn's requests for a permission to the hub, with the turn's clock stopped meanwhile.

use std::time::Duration;

use crewline_protocol::Code;
use crewline_protocol::ops::{ApprovalStatus, AwaitApproval, Decision, PermissionRequest, Turn};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, sleep, timeout};

use super::run::LONG_POLL_S;
use super::{Runner, RunnerEvent};
use crate::client::headless::approvals::Question;

const RETRY_DELAY: Duration = Duration::from_millis(500);
/// How long after `approvalTimeout` the runner stops waiting for a hub that it cannot reach.
const OUTAGE_GRACE: Duration = Duration::from_secs(30);

/// Answers requests until the turn has used up `time_left`.
pub async fn serve(
    runner: &Runner,
    turn: &Turn,
    mut questions: UnboundedReceiver<Question>,
    mut time_left: Duration,
) {
    loop {
        let started = Instant::now();
        let next = timeout(time_left, questions.recv()).await;
        time_left = time_left.saturating_sub(started.elapsed());
        let Ok(Some((request, mut answer))) = next else { return sleep(time_left).await };
        (runner.emit)(RunnerEvent::ApprovalNeeded { request: &request });
        let limit = Duration::from_secs(turn.approval_timeout_s.unsigned_abs())
            .saturating_add(OUTAGE_GRACE);
        tokio::select! {
            decided = timeout(limit, decide(runner, turn, request)) => {
                let _ = answer.send(decided.unwrap_or(ApprovalStatus::Expired.into()));
            }
            () = answer.closed() => {}
        }
    }
}

async fn decide(runner: &Runner, turn: &Turn, request: PermissionRequest) -> Decision {
    let request_id = uuid::Uuid::new_v4().to_string();
    let asking = AwaitApproval { turn: turn.id, request_id, request, wait_s: Some(LONG_POLL_S) };
    loop {
        match runner.ask(asking.clone()).await {
            Ok(decision) if decision.status == ApprovalStatus::Waiting => {}
            Ok(decision) => return decision,
            // A run that the hub has closed is about to be reopened.
            Err(error) if error.is_transient() || error.code == Code::Unauthorized => {
                sleep(RETRY_DELAY).await
            }
            Err(error) => {
                (runner.emit)(RunnerEvent::Trouble { error: &error });
                return ApprovalStatus::Expired.into();
            }
        }
    }
}
