//! The links from a station to a hub over HTTP, and from a hub to the station in its own process.

use std::sync::Weak;

use crewline_protocol::{Call, Code, Error, Link, PendingAnswer};
use crewline_station::serve::Station;

use crate::client::Remote;

pub struct OverHttp {
    pub hub: Remote,
    pub token: String,
}

impl Link for OverHttp {
    fn call(&self, call: Call) -> PendingAnswer<'_> {
        Box::pin(self.hub.call_as_station(&self.token, call))
    }
}

/// The hub's link to the station in its own process. It is weak because the station holds the hub,
/// and a reference cycle would never be freed.
pub struct LocalStation(pub Weak<Station>);

impl Link for LocalStation {
    fn call(&self, call: Call) -> PendingAnswer<'_> {
        Box::pin(async move {
            let station = self
                .0
                .upgrade()
                .ok_or_else(|| Error::new(Code::DaemonStopped, "the daemon was stopped"))?;
            // The call runs in its own task, so that a caller that disconnects cannot leave a seat
            // half bound.
            tokio::spawn(async move { station.call_from_http(call).await })
                .await
                .map_err(Error::internal)?
        })
    }
}
