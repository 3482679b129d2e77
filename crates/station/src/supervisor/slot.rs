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

/// Holds an agent's current runner, and opens a new runner whenever the current one fails.
#[derive(Default)]
pub(super) struct RunnerSlot {
    runner: Mutex<Option<Arc<Runner>>>,
    shutdown: CancellationToken,
    task: TaskTracker,
}

/// Opens runners for a slot. Spawned agents and bindings each have an implementation.
#[async_trait]
pub(super) trait RunnerSource: Send + Sync + 'static {
    const SHUTDOWN_MODE: ShutdownMode;

    /// Opens a runner, which takes the agent's seat.
    async fn open(&self) -> Result<Runner>;

    /// Called when a runner fails to open, or when the open runner `failed` stops with an error.
    fn on_error(&self, error: &Error, failed: Option<&Runner>);

    /// Called last, if the hub has ended the run or has permanently refused it.
    async fn on_final_result(&self, _result: Result<()>) {}
}

/// Whether an error means that the agent can never run here again, so that nothing is retried.
pub fn is_final(error: &Error) -> bool {
    matches!(error.code, Code::UnknownRecipient | Code::DeviceRevoked)
}

impl RunnerSlot {
    /// Starts keeping a runner alive. `first` is an already open runner to begin with.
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
            // Take the runner out now, because it holds the folder lock that the next runner needs.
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
        let forward_shutdown = async {
            self.shutdown.cancelled().await;
            runner.shutdown.cancel();
            std::future::pending().await
        };
        tokio::select! {
            served = runner.serve(S::SHUTDOWN_MODE) => served,
            never = forward_shutdown => never,
        }
    }
}
