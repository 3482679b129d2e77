//! The station's connections: to its hub, and from callers on its socket.

mod ledger;
pub mod tls;
mod verified;
pub mod wire;

use std::pin::Pin;
use std::sync::Arc;

use crewline_protocol::ops::{Op, to_json};
use crewline_protocol::{Acting, Answer, Call, DeviceId, Error, Result, Who};

pub(crate) use self::verified::VerifiedLink;

/// Carries calls to a hub, in this process or elsewhere. Dropping the future cancels a wait.
pub trait HubLink: Send + Sync + 'static {
    fn call(&self, call: Call) -> Pin<Box<dyn Future<Output = Result<Answer>> + Send + '_>>;
}

/// A handle for calling the hub as this device.
#[derive(Clone)]
pub struct Hub {
    link: Arc<dyn HubLink>,
    device: DeviceId,
}

impl Hub {
    pub fn new(link: Arc<dyn HubLink>, device: DeviceId) -> Self {
        Self { link, device }
    }

    pub async fn call(&self, mut call: Call) -> Result<Answer> {
        call.acting.device = Some(self.device);
        self.link.call(call).await
    }

    pub async fn ask_as<I: Op>(&self, acting: Acting, input: I) -> Result<I::Output> {
        let answer = self.call(Call { op: I::NAME, input: to_json(input), acting }).await?;
        serde_json::from_value(answer.output).map_err(Error::internal)
    }

    /// Calls the hub as the station itself.
    pub async fn ask<I: Op>(&self, input: I) -> Result<I::Output> {
        self.ask_as(Acting::new(Who::Station), input).await
    }
}
