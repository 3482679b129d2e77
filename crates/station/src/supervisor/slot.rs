//! Keeping one agent's runner alive. Spawned agents and bindings both use this.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use crewline_protocol::{Code, Error, Result};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::runner::{Runner, ShutdownMode};
use crate::util::lock;

const INITIAL_BACKOFF: Duration = Duration::from_millis(250);
const MAX_BACKOFF: Duration = Duration::from_secs(15);

/// Holds an agent's current runner, and opens a new one whenever that fails.
#[derive(Default)]
pub(super) struct RunnerSlot {
    runner: Mutex<Option<Arc<Runner>>>,
    shutdown: CancellationToken,
    task: TaskTracker,
}

/// What differs between spawned agents and bindings.
#[async_trait]
pub(super) trait RunnerSource: Send + Sync + 'static {
    const SHUTDOWN_MODE: ShutdownMode;

    /// Opens a runner, which takes the agent's seat.
    async fn open(&self) -> Result<Runner>;

    /// Is called when opening a runner fails, or when the runner `failed` does.
    fn on_error(&self, error: &Error, failed: Option<&Runner>);

    /// Is called last, if the hub has ended the run or has refused it for good.
    async fn on_final_result(&self, _result: Result<()>) {}
}

/// Whether an error means that the agent can never run here again, so that nothing is retried.
pub fn is_final(error: &Error) -> bool {
    matches!(error.code, Code::UnknownRecipient | Code::DeviceRevoked)
}

impl RunnerSlot {
    /// Starts keeping a runner alive. `first` is one that has been opened already.
    pub fn start(self: &Arc<Self>, source: impl RunnerSource, first: Option<Runner>) {
        *lock(&self.runner) = first.map(Arc::new);
        let slot = self.clone();
        self.task.spawn(async move {
            let result = slot.keep_alive(&source).await;
            if result.is_err() || !slot.shutdown.is_cancelled() {
                source.on_final_result(result).await;
            }
        });
        self.task.close();
    }

    /// The current runner. There is none between attempts, or once the slot has finished.
    pub fn runner(&self) -> Option<Arc<Runner>> {
        lock(&self.runner).clone()
    }

    pub fn has_finished(&self) -> bool {
        self.task.is_closed() && self.task.is_empty()
    }

    /// Interrupts any running turn, and waits for the runner to end.
    pub async fn stop(&self) {
        self.shutdown.cancel();
        self.task.wait().await;
    }

    async fn keep_alive(&self, source: &impl RunnerSource) -> Result<()> {
        let mut backoff = INITIAL_BACKOFF;
        loop {
            let result = self.run_once(source).await;
            // Taken out now, because a runner holds the lock on the folder that the next one needs.
            let ended = lock(&self.runner).take();
            let Err(error) = result else { return Ok(()) };
            source.on_error(&error, ended.as_deref());
            drop(ended);
            if is_final(&error) {
                return Err(error);
            }
            if self.shutdown.run_until_cancelled(sleep(backoff)).await.is_none() {
                return Ok(());
            }
            backoff = MAX_BACKOFF.min(backoff * 2);
        }
    }

    async fn run_once<S: RunnerSource>(&self, source: &S) -> Result<()> {
        let runner = match self.runner() {
            Some(runner) => runner,
            None => match self.shutdown.run_until_cancelled(source.open()).await {
                Some(opened) => lock(&self.runner).insert(Arc::new(opened?)).clone(),
                None => return Ok(()),
            },
        };
        let pass_shutdown_on = async {
            self.shutdown.cancelled().await;
            runner.shutdown.cancel();
            std::future::pending().await
        };
        tokio::select! {
            served = runner.serve(S::SHUTDOWN_MODE) => served,
            never = pass_shutdown_on => never,
        }
    }
}
