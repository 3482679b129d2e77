//! Slow work within a call: keeping it off the serving thread, and telling the caller about it.

use std::sync::Arc;

use crewline_protocol::{Error, Result};
use tokio::sync::{oneshot, watch};

/// A description of the slow step that a call is in, if any.
pub type Step = Option<String>;

tokio::task_local! {
    static STEP: Arc<watch::Sender<Step>>;
}

/// Wraps `call`, and returns the wrapped future with a receiver for the steps that it reports.
pub fn watched<F: Future>(call: F) -> (impl Future<Output = F::Output>, watch::Receiver<Step>) {
    let (sender, steps) = watch::channel(None);
    (STEP.scope(Arc::new(sender), call), steps)
}

/// Runs `work` as a step. Until it ends, the caller is shown `text` and does not give up on the
/// daemon. Outside a call on the socket, it only runs `work`.
pub async fn step<T>(text: impl Into<String>, work: impl Future<Output = T>) -> T {
    let _restore = Restore(STEP.try_with(|step| step.send_replace(Some(text.into()))).ok());
    work.await
}

/// Replaces the text of the current step.
pub fn update(text: String) {
    let _ = STEP.try_with(|step| step.send_replace(Some(text)));
}

/// Puts the enclosing step back, even if the inner one is cancelled.
struct Restore(Option<Step>);

impl Drop for Restore {
    fn drop(&mut self) {
        if let Some(outer) = self.0.take() {
            let _ = STEP.try_with(|step| step.send_replace(outer));
        }
    }
}

/// Runs `work` on a thread of its own, where it may block on the disk or parse a large index.
///
/// Dropping the future drops `work` at its next `await`.
pub async fn off_thread<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    let step = STEP.try_with(Arc::clone).unwrap_or_default();
    let (work, runtime) = (Box::pin(STEP.scope(step, work)), tokio::runtime::Handle::current());
    let (mut sender, receiver) = oneshot::channel();
    tokio::task::spawn_blocking(move || {
        runtime.block_on(async {
            tokio::select! {
                result = work => drop(sender.send(result)),
                () = sender.closed() => {}
            }
        });
    });
    receiver.await.map_err(Error::internal)?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn off_thread_work_reports_steps_without_blocking() {
        let (release, released) = std::sync::mpsc::channel();
        let blocked = async move { released.recv().map_err(Error::internal) };
        let (call, mut steps) = watched(async {
            let answer = off_thread(step("waiting", blocked)).await;
            (answer, STEP.with(|step| step.borrow().clone()))
        });
        let other = async {
            steps.wait_for(|step| step.as_deref() == Some("waiting")).await.unwrap();
            release.send(7).unwrap();
        };
        assert_eq!(tokio::join!(call, other).0, (Ok(7), None));
    }
}
