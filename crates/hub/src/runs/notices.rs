//! Who is told what befalls a headless agent. `what` always follows its name.

use crewline_protocol::{AgentId, Result};

use crate::call::context::Work;
use crate::mail::post::{self, Sender};
use crate::store::{AgentKind, Runner, RunnerKind};
use crate::work::tasks::reports::quoted;

pub fn spawner(runner: &Runner) -> Option<AgentId> {
    // Whoever caused a stand-in only asked it something.
    runner.spawner_id.filter(|_| runner.kind != RunnerKind::StandIn)
}

pub fn is_the_owners(work: &Work, runner: &Runner) -> Result<bool> {
    spawner(runner).map_or(Ok(true), |agent| Ok(work.agent(agent)?.kind == AgentKind::Human))
}

pub fn tell_spawner(work: &Work, runner: &Runner, what: &str, wake: bool) -> Result<()> {
    spawner(runner).into_iter().try_for_each(|to| tell(work, runner, to, what, wake))
}

/// Tells its spawner, or else its owner unless they are among the `askers`, who know.
pub fn tell_whoever_can_help(
    work: &Work,
    runner: &Runner,
    what: &str,
    askers: &[AgentId],
) -> Result<()> {
    let owner = work.human_of(runner.agent_id)?;
    let to = spawner(runner).or((!askers.contains(&owner)).then_some(owner));
    to.into_iter().try_for_each(|to| tell(work, runner, to, what, true))
}

fn tell(work: &Work, runner: &Runner, to: AgentId, what: &str, wake: bool) -> Result<()> {
    tell_quoting(work, runner, to, (what, None), wake)
}

/// Sends the notice, which ends with the agent's last `message` if there is one.
pub fn tell_quoting(
    work: &Work,
    runner: &Runner,
    to: AgentId,
    (what, message): (&str, Option<&str>),
    wake: bool,
) -> Result<()> {
    let team = work.team(runner.team_id)?;
    let (name, folder) = (work.address_in(team.id, runner.agent_id)?, &runner.cwd);
    let mut text = format!("{name} {what}. Folder: {folder}.");
    text.extend(runner.branch.iter().map(|branch| format!(" Branch: {branch}.")));
    let changes = runner.diffstat.as_ref().filter(|changes| !changes.is_empty());
    text.extend(changes.map(|changes| format!(" Changes: {}.", changes.trim_end_matches('.'))));
    text.extend(message.map(|message| format!(" {}", quoted(message))));
    // Spawning again after each such notice would be a loop like any other.
    let hops = work.agent(runner.agent_id)?.hops.next_hop();
    let sender = Sender { hops, by_agent: true, ..Sender::crewline(work, to)? };
    post::notify(work, &team, sender, to, &text, wake).map(drop)
}
