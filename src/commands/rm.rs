//! `crewline rm`: removes agents from a team.

use std::process::ExitCode;

use crewline_protocol::Result;
use crewline_protocol::ops::RemoveAgent;

use super::several::Several;
use crate::client::Client;
use crate::output::{Output, inert, listed};

/// Take agents out of the team
///
/// An agent's name, preamble and tokens in the team are removed, and its messages stay in the history. Its
/// pane is left running, unless `spawn` made it. A client that is still open joins again, under an
/// automatic name, when it is next used.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline rm aider
  crewline rm fixer tester --worktree")]
pub struct Args {
    /// The agents' names
    #[arg(required = true)]
    names: Vec<String>,
    /// Also remove the worktree and the branch that `spawn` made for it, even if the agent is gone
    #[arg(long)]
    worktree: bool,
    /// Remove them even if they hold uncommitted or unmerged work, or are in use
    #[arg(long, requires = "worktree")]
    force: bool,
}

pub async fn run(
    Args { names, worktree, force }: Args,
    client: &Client,
    output: &Output,
) -> Result<ExitCode> {
    let (worktree, force) = (worktree.then_some(true), force.then_some(true));
    let mut several = Several::new(names.len() == 1, output);
    for name in names {
        let removing = client.call(RemoveAgent { name: name.clone(), worktree, force });
        several.add(&name, output.with_progress(|| client.step(), removing).await, |removed| {
            if !removed.agents.is_empty() {
                let (agents, team) = (listed(&removed.agents), &removed.team);
                output.print(format_args!("Removed {agents} from the team {team}."))?;
            }
            removed.hint.iter().try_for_each(|hint| output.print(inert(hint)))
        })?;
    }
    Ok(several.finish()?.unwrap_or(ExitCode::SUCCESS))
}
