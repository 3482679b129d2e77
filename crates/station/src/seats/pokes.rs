//! Handing each poke that the hub has for this device to its seat.

use std::time::Duration;

use crewline_protocol::ops::{AwaitPokes, EndPoke, PendingPoke};
use crewline_protocol::{Code, Error, Result};

use super::Seats;

const LONG_POLL: Duration = Duration::from_secs(600);
const PAUSE: Duration = Duration::from_secs(1);

impl Seats {
    pub(crate) async fn pass_pokes_on(&self) {
        loop {
            if let Err(error) = self.next_pokes().await {
                tracing::debug!(%error, "pokes could not be fetched");
                tokio::time::sleep(PAUSE).await;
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
