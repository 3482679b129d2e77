//! A station's two ways to its hub.

use std::pin::Pin;

use crewline_hub::Hub;
use crewline_protocol::{Answer, Call, Result};
use crewline_station::HubLink;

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
