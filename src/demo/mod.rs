//! The demo: `work` on a throwaway repository, with scripts in place of models.
//!
//! Only the clients are made up. The hub, the worktrees, the check and the merge queue are the real ones.

pub mod clients;
pub mod shop;
mod story;

use crewline_protocol::Result;
use crewline_protocol::ops::{SetBudget, StartWork, TrustProject};
use crewline_station::project::Project;

use crate::client::Client;

/// The name of the repository's folder, and so of its team.
pub const TEAM: &str = "shop";
const DAILY_TOKENS: i64 = 2_000_000;

/// Starts the demo's tasks, as `crewline work` does.
pub async fn start_work(owner: &Client) -> Result<()> {
    let project = Project::at(&owner.local.home, owner.context.cwd.as_ref())?;
    owner.call(TrustProject { digest: project.digest }).await?;
    owner.call(SetBudget { tokens: Some(DAILY_TOKENS), ..SetBudget::default() }).await?;
    let work = StartWork {
        tasks: Some(story::Task::ALL.map(|task| task.title().to_owned()).into()),
        with: Some(clients::ALL.map(|client| client.profile.id.to_string()).into()),
        jobs: Some(story::Task::ALL.len() as u32),
        ..StartWork::default()
    };
    owner.call(work).await.map(drop)
}
