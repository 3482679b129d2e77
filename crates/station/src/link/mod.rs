//! The station's connections: to its hub, and from callers on its socket.

mod ledger;
pub mod tls;
mod verified;
pub mod wire;

use std::sync::Arc;

use crewline_protocol::ops::{Op, to_json};
use crewline_protocol::{Acting, Answer, Call, DeviceId, Error, Link, Result, Who};

pub(crate) use self::verified::VerifiedLink;

/// A handle for calling the hub as this device.
#[derive(Clone)]
pub struct Hub {
    link: Arc<dyn Link>,
    device: DeviceId,
}

impl Hub {
    pub fn new(link: Arc<dyn Link>, device: DeviceId) -> Self {
        Self { link, device }
    }

    pub async fn call(&self, mut call: Call) -> Result<Answer> {
        call.acting.device = Some(self.device);
        self.link.call(call).await
    }

    pub async fn ask_as<I: Op>(&self, acting: Acting, input: I) -> Result<I::Output> {
        let answer = self.call(Call { op: I::NAME, input: to_json(input), acting }).await?;
        serde_json::from_value(answer.output).map_err(Error::unreadable_answer)
    }

    /// Calls the hub as the station itself.
    pub async fn ask<I: Op>(&self, input: I) -> Result<I::Output> {
        self.ask_as(Acting::new(Who::Station), input).await
    }
}
