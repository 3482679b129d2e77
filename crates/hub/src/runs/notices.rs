//! Notices about a headless agent. The `what` argument always follows the agent's name.

use crewline_protocol::{AgentId, Result};

use crate::call::context::Work;
use crate::mail::post::{self, Sender};
use crate::store::{AgentKind, Runner, RunnerKind};
use crate::work::tasks::reports::quoted;

pub fn spawner(runner: &Runner) -> Option<AgentId> {
    // A stand-in has no real spawner: the agent that triggered it only asked a question.
    runner.spawner_id.filter(|_| runner.kind != RunnerKind::StandIn)
}

pub fn is_spawned_by_owner(work: &Work, runner: &Runner) -> Result<bool> {
    spawner(runner).map_or(Ok(true), |agent| Ok(work.agent(agent)?.kind == AgentKind::Human))
}

pub fn tell_spawner(work: &Work, runner: &Runner, what: &str, wake: bool) -> Result<()> {
    spawner(runner).into_iter().try_for_each(|to| tell(work, runner, to, what, wake))
}

/// Tells the agent's spawner. Without one, tells its owner, unless the owner or one of their
/// landings is among the `askers`, who have been told already.
pub fn tell_spawner_or_owner(
    work: &Work,
    runner: &Runner,
    what: &str,
    askers: &[AgentId],
) -> Result<()> {
    let owner = work.human_of(runner.agent_id)?;
    let crewline = Sender::crewline(work, owner)?.agent.id;
    let is_told = askers.contains(&owner) || askers.contains(&crewline);
    let to = spawner(runner).or((!is_told).then_some(owner));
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
    // Count a hop, because spawning again after each such notice would also be a loop.
    let hops = work.agent(runner.agent_id)?.hops.next_hop();
    let sender = Sender { hops, by_agent: true, ..Sender::crewline(work, to)? };
    post::notify(work, &team, sender, to, &text, wake).map(drop)
}
