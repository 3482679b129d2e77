//! The health check, which tests the store by writing to it.

use std::time::{Duration, Instant};

use crewline_protocol::envelope::PROTOCOL;
use crewline_protocol::ops::{CheckHub, HubChecked};
use crewline_protocol::{Result, limits};
use tokio::sync::Mutex;

use crate::Hub;
use crate::call::context::Cx;
use crate::store::clock::timestamp;

/// How long a result is cached. `/health` needs no token, so it must not let anyone keep the disk
/// busy.
const CACHE_TTL: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Health {
    latest: Mutex<Option<(Instant, Result<()>)>>,
}

impl Hub {
    pub async fn check_writes(&self) -> Result<()> {
        let mut latest = self.0.health.latest.lock().await;
        let was_failing = latest.as_ref().is_some_and(|(_, result)| result.is_err());
        let has_failed = self.0.store.take_failure_flag();
        if let Some((at, result)) = &*latest
            && at.elapsed() < CACHE_TTL
            && (was_failing || !has_failed)
        {
            return result.clone();
        }
        // A full disk still accepts small writes into space that the journal already has. So after
        // a failure, only a write of the maximum message size counts as recovery.
        let bytes = if was_failing || has_failed { limits::BODY_BYTES } else { 1 };
        let result = self.0.store.probe(bytes).await;
        *latest = Some((Instant::now(), result.clone()));
        result
    }
}

pub async fn check_hub(cx: Cx, _: CheckHub) -> Result<HubChecked> {
    let owner = cx.read(|work, caller| work.owner_name(caller.agent.owner_id)).await?;
    let failure = cx.hub().check_writes().await.err().map(|error| error.message);
    let (version, time) = (env!("CARGO_PKG_VERSION").into(), timestamp(cx.store().now()));
    Ok(HubChecked { version, protocol: PROTOCOL, time, owner, failure })
}
