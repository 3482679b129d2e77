//! Fetching this device's pokes from the hub, and passing each to its seat.

use std::time::Duration;

use crewline_protocol::ops::{AwaitPokes, EndPoke, PendingPoke};
use crewline_protocol::{Code, Error, Result};

use super::Seats;

const LONG_POLL: Duration = Duration::from_secs(600);
const RETRY_DELAY: Duration = Duration::from_secs(1);

impl Seats {
    pub(crate) async fn forward_pokes(&self) {
        loop {
            if let Err(error) = self.next_pokes().await {
                tracing::debug!(%error, "pokes could not be fetched");
                tokio::time::sleep(RETRY_DELAY).await;
            }
        }
    }

    async fn next_pokes(&self) -> Result<()> {
        for PendingPoke { id, seat } in
            self.hub.ask(AwaitPokes { wait_s: LONG_POLL.as_secs_f64() }).await?
        {
            if !self.get(&seat).is_some_and(|seat| seat.poke(id)) {
                let result = Err(Error::new(Code::NotWoken, "its seat has just ended"));
                self.hub.ask(EndPoke { id, result }).await?;
            }
        }
        Ok(())
    }
}
