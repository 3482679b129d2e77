//! The task board: a team's tasks by status, with exact totals.

use std::collections::BTreeMap;

use crewline_protocol::Result;
use crewline_protocol::ops::{GetTaskBoard, TaskBoard, TaskColumn, TaskStatus};

use super::listing;
use crate::call::context::Cx;
use crate::work::landings::listing::show_one;

const PAGE_SIZE: usize = 20;

pub async fn get_task_board(cx: Cx, input: GetTaskBoard) -> Result<TaskBoard> {
    let (team, offsets) = (cx.team().await?.id, input.offsets.unwrap_or_default());
    listing::settle_lapsed_leases(&cx, team).await?;
    cx.read(move |work, caller| {
        let (mut columns, mut titles, mut landings) =
            (Vec::new(), BTreeMap::new(), BTreeMap::new());
        for &status in TaskStatus::ALL {
            let total = work.count_tasks(team, status)? as usize;
            let last_page = total.saturating_sub(1) / PAGE_SIZE * PAGE_SIZE;
            let offset = offsets.get(status.as_str()).map_or(0, |it| last_page.min(*it));
            let page =
                work.listed_tasks(team, Some(status), (offset as i64, PAGE_SIZE as i64), None)?;
            let tasks = page.iter().map(|task| listing::whole(work, caller, task, 0));
            let tasks = tasks.collect::<Result<Vec<_>>>()?;
            for id in tasks.iter().flat_map(|task| &task.depends_on) {
                titles.extend(work.task(*id)?.map(|task| (id.to_string(), task.title)));
            }
            for task in &tasks {
                let mut all = work.landings_of_task(task.id)?.into_iter();
                if let Some(latest) = all.rfind(|it| it.owner_id == caller.agent.owner_id) {
                    landings.insert(task.id.to_string(), show_one(work, &latest)?);
                }
            }
            columns.push(TaskColumn { status, total, offset, tasks });
        }
        Ok(TaskBoard { columns, page_size: PAGE_SIZE, titles, landings })
    })
    .await
}
