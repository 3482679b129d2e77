//! Running an order: starting each landing when it may start, and stopping those that were ended.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use crewline_protocol::ops::{Landing, LandingStage, ListLandings};
use crewline_protocol::{LandingId, Result};
use tokio::task::JoinSet;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::Landings;
use super::driver::{self, Start};
use super::order::Order;
use crate::util::slow;

pub const LONG_POLL_S: f64 = 25.0;
const RETRY_DELAY: Duration = Duration::from_secs(2);

/// Returns when every landing of the order has ended, or the daemon stops. The order's file is then
/// deleted, or left for the next daemon.
pub async fn run(landings: &Arc<Landings>, order: &Arc<Order>) {
    let (mut drivers, mut started) = (JoinSet::new(), HashMap::new());
    let (mut after, mut is_over, mut last_queued) = (None, false, None);
    while !(landings.shutdown.is_cancelled() || is_over) || !drivers.is_empty() {
        let list = ListLandings {
            orders: Some(vec![order.id.clone()]),
            wait_s: after.as_ref().map(|_| LONG_POLL_S),
            after: after.clone(),
        };
        // As the owner, but nothing is confirmed, so a notice to the owner stays unread.
        let listing = async {
            let listed = landings.supervisor.hub.ask_for(&order.requester(&order.cwd), list).await;
            if listed.is_err() {
                sleep(RETRY_DELAY).await;
            }
            listed
        };
        let is_running = !landings.shutdown.is_cancelled();
        let listed = tokio::select! {
            listed = listing, if is_running && !is_over => listed,
            () = landings.shutdown.cancelled(), if is_running => continue,
            Some(ended) = drivers.join_next() => {
                if let Ok((id, Err(error))) = ended {
                    tracing::warn!(%id, %error, "a landing was interrupted");
                    landings.shutdown.run_until_cancelled(sleep(RETRY_DELAY)).await;
                    started.remove(&id);
                    after = None;
                }
                continue;
            }
            else => continue,
        };
        let Ok(listed) = listed else { continue };
        (after, is_over) = (Some(listed.version), listed.is_over);
        let is_under_way = |it: &Landing, started: &HashMap<LandingId, CancellationToken>| {
            it.stage != LandingStage::Done
                && (it.stage != LandingStage::Waiting || started.contains_key(&it.id))
        };
        let mut under_way = listed.results.iter().filter(|it| is_under_way(it, &started)).count();
        for (position, landing) in listed.results.iter().enumerate() {
            if let Some(cancel) = started.get(&landing.id) {
                if landing.stage == LandingStage::Done {
                    cancel.cancel();
                }
                continue;
            }
            // A landing with an obstacle is started only for the hub to end it.
            if landing.stage == LandingStage::Waiting && landing.obstacle.is_none() {
                if !landing.waiting_on.is_empty() || under_way >= order.rules.jobs {
                    continue;
                }
                under_way += 1;
            }
            let (cancel, queued) = (landings.shutdown.child_token(), CancellationToken::new());
            started.insert(landing.id, cancel.clone());
            let start = Start {
                id: landing.id,
                position,
                cancel,
                after: last_queued.replace(queued.clone()),
                queued: Some(queued.drop_guard()),
            };
            drivers.spawn(drive(landings.clone(), order.clone(), start));
        }
    }
    if is_over && !landings.shutdown.is_cancelled() {
        let _ = order
            .delete(&landings.folder)
            .inspect_err(|error| tracing::warn!(%error, "an order's file was not deleted"));
    }
}

async fn drive(
    landings: Arc<Landings>,
    order: Arc<Order>,
    start: Start,
) -> (LandingId, Result<()>) {
    (start.id, slow::off_thread(async move { driver::run(&landings, &order, start).await }).await)
}
