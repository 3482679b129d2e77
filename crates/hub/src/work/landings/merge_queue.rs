//! A team's landings across all its orders, for the dashboard and `top`.

use crewline_protocol::Result;
use crewline_protocol::ops::{GetMergeQueue, LandingStatus, MergeQueue, QueueEntry};

use super::listing::show_one;
use crate::call::context::Cx;
use crate::store::StoredLanding;
use crate::store::clock::timestamp;

const MAX_LANDED: usize = 10;
/// How many of the newest ended landings are searched for those that landed.
const MAX_SEARCHED: i64 = 100;

pub async fn get_merge_queue(cx: Cx, _: GetMergeQueue) -> Result<MergeQueue> {
    let team = cx.team().await?.id;
    cx.read(move |work, caller| {
        let owner = caller.agent.owner_id;
        let status = |it: &StoredLanding| it.details.progress.status;
        let entries = |landings: Vec<StoredLanding>| -> Result<Vec<QueueEntry>> {
            let entry = |it: &StoredLanding| {
                Ok(QueueEntry {
                    landing: show_one(work, it)?,
                    updated_at: timestamp(it.updated_at),
                })
            };
            landings.iter().map(entry).collect()
        };

        let mut under_way = work.active_landings(team)?;
        under_way.retain(|it| it.owner_id == owner);
        let mut not_landed = work.latest_ended_landings_of_members(team, owner)?;
        not_landed.retain(|it| {
            !it.details.into.is_empty()
                && !matches!(status(it), Some(LandingStatus::Landed | LandingStatus::NoChanges))
        });
        let mut landed = work.newest_ended_landings(team, owner, MAX_SEARCHED)?;
        landed.retain(|it| status(it) == Some(LandingStatus::Landed));
        landed.truncate(MAX_LANDED);
        Ok(MergeQueue {
            under_way: entries(under_way)?,
            not_landed: entries(not_landed)?,
            landed: entries(landed)?,
        })
    })
    .await
}
