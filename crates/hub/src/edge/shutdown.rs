//! Ends the open HTTP waits when the server stops.
//!
//! A caller whose connection is simply dropped assumes a crash, and starts the daemon again.

use crewline_protocol::{Answer, Call, Error, Result};
use tokio::sync::watch;

use crate::{Credential, Hub};

#[derive(Clone, Default)]
pub struct ShutdownSignal(watch::Sender<Option<Error>>);

impl ShutdownSignal {
    pub fn begin(&self, why: Error) {
        self.0.send_replace(Some(why));
    }

    /// Waits until the server is stopping, and returns the error to give its callers.
    pub async fn begun(self) -> Error {
        let why = self.0.subscribe().wait_for(Option::is_some).await.map(|why| why.clone());
        why.ok().flatten().unwrap_or_else(|| Error::internal("the server has gone"))
    }

    /// Runs a call. Shutdown interrupts a call that may block, and lets any other call finish.
    pub async fn call(&self, hub: &Hub, call: Call, station: Option<Credential>) -> Result<Answer> {
        // Ignore bad input here, since the call itself reports it.
        let may_block = call.op.wait_of(&call.input).is_ok_and(|wait| !wait.is_zero());
        let answer = async {
            match station {
                Some(station) => hub.call_for_station(station, call).await,
                None => hub.call_over_http(call).await,
            }
        };
        tokio::select! {
            biased;
            answer = answer => answer,
            why = self.clone().begun(), if may_block => Err(why),
        }
    }
}
