//! Writes that nobody waits for, and waiting for them all the same.

use std::collections::BTreeSet;

use crewline_protocol::Result;
use tokio::sync::watch;

#[derive(Default)]
pub struct Behind(watch::Sender<Tickets>);

#[derive(Default)]
struct Tickets {
    issued: u64,
    open: BTreeSet<u64>,
}

impl Behind {
    pub fn track(&self, written: impl Future<Output = Result<()>> + Send + 'static) {
        let (tickets, mut ticket) = (self.0.clone(), 0);
        tickets.send_modify(|tickets| {
            tickets.issued += 1;
            ticket = tickets.issued;
            tickets.open.insert(ticket);
        });
        tokio::spawn(async move {
            if let Err(error) = written.await {
                tracing::warn!(%error, "a receipt was not recorded, so its mail will come again");
            }
            tickets.send_if_modified(|tickets| tickets.open.remove(&ticket));
        });
    }

    /// Later ones are not waited for, since a busy hub always has some.
    pub async fn caught_up(&self) {
        let last = self.0.borrow().issued;
        let is_past = |tickets: &Tickets| tickets.open.first().is_none_or(|first| *first > last);
        // It fails only without a sender, and this holds one.
        let _ = self.0.subscribe().wait_for(is_past).await;
    }
}
