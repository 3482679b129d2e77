//! A station's two ways to its hub, and a hub's way to the station beside it.

use std::pin::Pin;
use std::sync::Weak;

use crewline_hub::{Hub, StationLink};
use crewline_protocol::{Answer, Call, Code, Error, Result};
use crewline_station::link::HubLink;
use crewline_station::serve::Station;

use crate::client::Remote;

type Answering<'a> = Pin<Box<dyn Future<Output = Result<Answer>> + Send + 'a>>;

pub struct InProcess(pub Hub);

impl HubLink for InProcess {
    fn call(&self, call: Call) -> Answering<'_> {
        Box::pin(self.0.call(call))
    }
}

pub struct OverHttp {
    pub hub: Remote,
    pub token: String,
}

impl HubLink for OverHttp {
    fn call(&self, call: Call) -> Answering<'_> {
        Box::pin(self.hub.call_as_station(&self.token, call))
    }
}

/// The station has the hub, so a strong hold here would keep both for ever.
pub struct Beside(pub Weak<Station>);

impl StationLink for Beside {
    fn call(&self, call: Call) -> Answering<'_> {
        Box::pin(async move {
            let station = self
                .0
                .upgrade()
                .ok_or_else(|| Error::new(Code::DaemonStopped, "the daemon was stopped"))?;
            // In a task of its own, so that a caller who hangs up leaves no seat half bound.
            tokio::spawn(async move { station.call_from_http(call).await })
                .await
                .map_err(Error::internal)?
        })
    }
}
