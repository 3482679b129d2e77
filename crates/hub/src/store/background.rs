//! Tracks writes that run in the background, so that a reader can wait for them to finish.

use std::collections::BTreeSet;

use crewline_protocol::Result;
use tokio::sync::watch;

#[derive(Default)]
pub struct BackgroundWrites(watch::Sender<Tickets>);

#[derive(Default)]
struct Tickets {
    issued: u64,
    open: BTreeSet<u64>,
}

impl BackgroundWrites {
    pub fn track(&self, written: impl Future<Output = Result<()>> + Send + 'static) {
        let (tickets, mut ticket) = (self.0.clone(), 0);
        tickets.send_modify(|tickets| {
            tickets.issued += 1;
            ticket = tickets.issued;
            tickets.open.insert(ticket);
        });
        tokio::spawn(async move {
            if let Err(error) = written.await {
                tracing::warn!(%error, "a receipt was not recorded, so its mail will be redelivered");
            }
            tickets.send_if_modified(|tickets| tickets.open.remove(&ticket));
        });
    }

    /// Waits for the writes that were tracked before this call. It ignores later writes, since a
    /// busy hub always has some in progress.
    pub async fn caught_up(&self) {
        let last = self.0.borrow().issued;
        let is_past = |tickets: &Tickets| tickets.open.first().is_none_or(|first| *first > last);
        // `wait_for` fails only if the sender is dropped, and `self` owns the sender.
        let _ = self.0.subscribe().wait_for(is_past).await;
    }
}
