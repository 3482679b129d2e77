//! `crewline rm`: removes an agent from a team.

use crewline_protocol::Result;
use crewline_protocol::ops::RemoveAgent;

use crate::client::Client;
use crate::output::{Output, inert, listed};

/// Take an agent out of the team
///
/// Its name, preamble and tokens in the team are removed, and its messages stay in the history. Its
/// pane is left running, unless `spawn` made it. A client that is still open joins again, under an
/// automatic name, when it is next used.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline rm aider
  crewline rm fixer --worktree")]
pub struct Args {
    /// The agent's name
    name: String,
    /// Also remove the worktree and the branch that `spawn` made for it, even if the agent is gone
    #[arg(long)]
    worktree: bool,
    /// Remove them even if they hold uncommitted or unmerged work, or are in use
    #[arg(long, requires = "worktree")]
    force: bool,
}

pub async fn run(
    Args { name, worktree, force }: Args,
    client: &Client,
    output: &Output,
) -> Result<()> {
    let (worktree, force) = (worktree.then_some(true), force.then_some(true));
    let removing = client.call(RemoveAgent { name, worktree, force });
    let (removed, reply) = output.with_progress(|| client.step(), removing).await?;
    output.show(&reply.output, || {
        if !removed.agents.is_empty() {
            let (agents, team) = (listed(&removed.agents), &removed.team);
            output.print(format_args!("Removed {agents} from the team {team}."))?;
        }
        removed.hint.iter().try_for_each(|hint| output.print(inert(hint)))
    })
}
