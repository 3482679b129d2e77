//! Ending the waits that are open over HTTP when the server stops.
//!
//! A caller whose connection is merely dropped takes it for a crash, and starts the daemon again.

use crewline_protocol::{Answer, Call, Error, Result};
use tokio::sync::watch;

use crate::{Credential, Hub};

#[derive(Clone, Default)]
pub struct Stopping(watch::Sender<Option<Error>>);

impl Stopping {
    pub fn begin(&self, why: Error) {
        self.0.send_replace(Some(why));
    }

    /// Resolves, once the server is stopping, to what its callers are to be told.
    pub async fn begun(self) -> Error {
        let why = self.0.subscribe().wait_for(Option::is_some).await.map(|why| why.clone());
        why.ok().flatten().unwrap_or_else(|| Error::internal("the server has gone"))
    }

    /// Runs a call. One that may block is cut short by a stop, and any other is let finish.
    pub fn call<'a>(
        &'a self,
        hub: &'a Hub,
        call: Call,
        station: Option<Credential>,
    ) -> impl Future<Output = Result<Answer>> + 'a {
        // Bad input is for the call itself to refuse.
        let may_block = call.op.wait_of(&call.input).is_ok_and(|wait| !wait.is_zero());
        let answer = match station {
            Some(station) => Box::pin(hub.call_for_station(station, call)),
            None => hub.call_over_http(call),
        };
        async move {
            tokio::select! {
                biased;
                answer = answer => answer,
                why = self.clone().begun(), if may_block => Err(why),
            }
        }
    }
}
