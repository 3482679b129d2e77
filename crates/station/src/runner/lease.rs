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
    /// Without one nothing is renewed, and the task only has the runner's usage counted under it.
    pub number: Option<i64>,
}

/// Returns when the lease is stale. It never claims the task anew.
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
            // The run is about to be opened again.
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
