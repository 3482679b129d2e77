//! Renewing the one lease that a runner was given.

use std::time::Duration;

use crewline_protocol::Code;
use crewline_protocol::ops::TaskUpdate;

use super::{Runner, RunnerEvent};

const MIN_RENEWAL_DELAY: Duration = Duration::from_millis(100);
const MAX_RENEWAL_DELAY: Duration = Duration::from_secs(60);

#[derive(Debug, Clone)]
pub struct Lease {
    pub task: String,
    /// The lease number. If `None`, nothing is renewed, and the task is used only to attribute
    /// usage.
    pub number: Option<i64>,
}

/// Keeps renewing the lease, and returns when it is stale. The task is never claimed again.
pub async fn renew(runner: &Runner, Lease { task, number }: &Lease) {
    let Some(number) = number else { return };
    loop {
        let update = TaskUpdate { id: task.clone(), lease: *number, status: None, note: None };
        let pause = match runner.ask(update).await {
            Ok(held) => {
                let left = held
                    .expires_at
                    .map_or(0, |at| at.as_millisecond() - held.updated_at.as_millisecond());
                Duration::from_millis(left.try_into().unwrap_or(0)) / 3
            }
            // Retry soon. An unauthorized run is about to be reopened.
            Err(error) if error.is_transient() || error.code == Code::Unauthorized => {
                Duration::from_secs(1)
            }
            Err(error) => {
                return (runner.emit)(RunnerEvent::LeaseStale { task, reason: &error.message });
            }
        };
        tokio::time::sleep(pause.clamp(MIN_RENEWAL_DELAY, MAX_RENEWAL_DELAY)).await;
    }
}
