//! The links from a station to its hub, in process or over HTTP, and from a hub to the station in
//! its own process.

use std::pin::Pin;
use std::sync::Weak;

use crewline_hub::{Hub, StationLink};
use crewline_protocol::{Answer, Call, Code, Error, Result};
use crewline_station::link::HubLink;
use crewline_station::serve::Station;

use crate::client::Remote;

type AnswerFuture<'a> = Pin<Box<dyn Future<Output = Result<Answer>> + Send + 'a>>;

pub struct InProcess(pub Hub);

impl HubLink for InProcess {
    fn call(&self, call: Call) -> AnswerFuture<'_> {
        Box::pin(self.0.call(call))
    }
}

pub struct OverHttp {
    pub hub: Remote,
    pub token: String,
}

impl HubLink for OverHttp {
    fn call(&self, call: Call) -> AnswerFuture<'_> {
        Box::pin(self.hub.call_as_station(&self.token, call))
    }
}

/// The hub's link to the station in its own process. It is weak because the station holds the hub,
/// and a reference cycle would never be freed.
pub struct LocalStation(pub Weak<Station>);

impl StationLink for LocalStation {
    fn call(&self, call: Call) -> AnswerFuture<'_> {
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
