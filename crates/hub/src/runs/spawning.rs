//! Checks a spawn against its limits and creates the agent. The station then starts the client.

use crewline_protocol::ops::{Enlist, Halt, Mode, Party, SpawnAgent, Spawned, branch_of};
use crewline_protocol::{
    AgentId, Body, ClientId, Code, Error, Key, Name, OwnerId, Result, setting,
};

use super::notices;
use crate::call::caller::Caller;
use crate::call::context::{Cx, Work};
use crate::call::idempotency::RetryKey;
use crate::mail::post::{Draft, post};
use crate::store::{Runner, RunnerKind, Team, Tx};
use crate::teams::{names, roster};
use crate::work::{landings, tasks};

/// Creates the agent for a spawn. Returns `None` for a stand-in that is not needed or is disabled.
pub async fn enlist(cx: Cx, input: Enlist) -> Result<Option<Spawned>> {
    let key = RetryKey::of(&cx, &input.asked)?;
    let client = cx.hub().config().clients.parse(&input.asked.client)?;
    let prompt = input.asked.prompt.clone().map(Body::parse).transpose()?;
    cx.write(move |work, caller| {
        key.once(work, caller.agent.id, || {
            let (team, asked, owner) = (caller.team(work)?, &input.asked, caller.agent.owner_id);
            let depth = depth_under(work, caller)?;
            let (agent, kind) = if input.is_stand_in {
                let is_wanted = work.setting(setting::AUTO_SPAWN, &team)?;
                let agent = if is_wanted {
                    names::stand_in(work, owner, &team, client, &input.unseated)?
                } else {
                    None
                };
                let Some(agent) = agent else { return Ok(None) };
                (agent, RunnerKind::StandIn)
            } else {
                check_limits(work, caller, &team, asked, depth)?;
                let kind =
                    if asked.pane == Some(true) { RunnerKind::Pane } else { RunnerKind::Spawned };
                (new_agent(work, owner, &team, client, &input)?, kind)
            };
            let name = work.name_in(team.id, agent)?;
            let mode = Mode::writing_if(asked.write == Some(true));
            let branch = (asked.worktree == Some(true)).then(|| branch_of(&name));
            let cwd = match (&branch, &input.subfolder) {
                (Some(_), Some(subfolder)) => format!("{}/{name}/{subfolder}", input.cwd),
                (Some(_), None) => format!("{}/{name}", input.cwd),
                (None, _) => input.cwd,
            };
            let device = caller.request.device()?;
            work.ensure_device(device, owner)?;
            work.save_runner(&Runner {
                spawner_id: Some(caller.agent.id).filter(|_| input.landing.is_none()),
                depth,
                errand: prompt.is_some() || asked.task.is_some(),
                branch: branch.clone(),
                ..Runner::new((agent, team.id), kind, device, (client, mode), cwd.clone())
            })?;
            roster::mark_seatless(work, agent)?;
            input.landing.iter().try_for_each(|it| landings::enlisted(work, caller, *it, agent))?;
            asked.task.iter().try_for_each(|id| tasks::give(work, caller, &team, id, agent))?;
            let ask = |body: &Body| {
                let draft = Draft {
                    question: true,
                    preamble: true,
                    ..caller.draft(work, &team, &name, body)?
                };
                post(work, &draft, &[work.agent(agent)?.into()])
            };
            let id = prompt.as_ref().map(ask).transpose()?;
            let (team, pane, hint) = (team.name, None, None);
            Ok(Some(Spawned {
                lacks: Vec::new(),
                name,
                team,
                agent_id: agent,
                client,
                mode,
                cwd,
                branch,
                pane,
                id,
                account: None,
                hint,
            }))
        })
    })
    .await
}

fn depth_under(tx: &Tx, caller: &Caller) -> Result<i64> {
    Ok(match caller.is_owner() {
        true => 0,
        false => tx.runner(caller.agent.id)?.map_or(0, |runner| runner.depth) + 1,
    })
}

fn check_limits(
    work: &Work,
    caller: &Caller,
    team: &Team,
    asked: &SpawnAgent,
    depth: i64,
) -> Result<()> {
    if caller.is_owner() {
        return Ok(());
    }
    let limit = |setting| work.setting(setting, team);
    let raise = |key: Key| format!("The owner can raise it: `crewline config set {key} N`.");
    if depth > limit(setting::MAX_SPAWN_DEPTH)? {
        let cause = format!(
            "maxSpawnDepth lets spawns go {} deep, and this would be {depth}",
            limit(setting::MAX_SPAWN_DEPTH)?
        );
        return Err(Error::new(Code::SpawnLimit, cause).hint(raise(Key::MaxSpawnDepth)));
    }
    let counts = |it: &&Runner| {
        it.depth > 0 && it.kind != RunnerKind::StandIn && it.halt != Some(Halt::Stopped)
    };
    let (mut live, max) = (0, limit(setting::MAX_SPAWNED)?);
    for runner in work.runners_in(team.id)?.iter().filter(counts) {
        live += i64::from(caller.owns(work, runner.agent_id)?);
    }
    if live >= max {
        let cause = format!("agents have spawned {live} in {}, and maxSpawned is {max}", team.name);
        let hint = format!("Use stop_agent on one that has finished. {}", raise(Key::MaxSpawned));
        return Err(Error::new(Code::SpawnLimit, cause).hint(hint));
    }
    let max_timeout = limit(setting::TURN_TIMEOUT)?;
    if asked.timeout_s.is_some_and(|timeout| timeout > max_timeout as f64) {
        let cause = format!("turnTimeout lets an agent give turns of at most {max_timeout} s");
        return Err(Error::new(Code::SpawnLimit, cause).hint(raise(Key::TurnTimeout)));
    }
    let is_read_only = work.runner(caller.agent.id)?.is_some_and(|it| it.mode == Mode::ReadOnly);
    if is_read_only && asked.pane == Some(true) {
        let cause = "a read-only agent cannot spawn a window, whose hooks and servers can write";
        return Err(Error::new(Code::Forbidden, cause).hint("Spawn it headless."));
    }
    match asked.write == Some(true) {
        true if is_read_only => {
            Err(Error::new(Code::Forbidden, "a read-only agent cannot spawn one that writes")
                .hint("Spawn it read-only."))
        }
        true if !work.setting(setting::SPAWN_WRITE, team)? => Err(Error::new(
            Code::Forbidden,
            "spawnWrite is off, so agents may spawn only read-only agents",
        )
        .hint("The owner can allow it: `crewline config set spawnWrite true`.")),
        _ => Ok(()),
    }
}

fn new_agent(
    work: &Work,
    owner: OwnerId,
    team: &Team,
    client: ClientId,
    input: &Enlist,
) -> Result<AgentId> {
    let has_branch = |name: &Name| input.taken.iter().any(|it| it.to_lowercase() == name.key());
    let Some(name) = &input.asked.name else {
        let role =
            if matches!(input.landing, Some((_, Party::Reviewer))) { "reviewer" } else { "worker" };
        for name in work.config.clients.label(client).with_suffix(role).numbered() {
            if work.member_named(team.id, &name)?.is_none() && !has_branch(&name) {
                return names::choose(work, owner, team, &name, None);
            }
        }
        return Err(Error::internal("every numbered name is taken"));
    };
    let name = Name::for_agent(name)?;
    // A chosen name has a mailbox, and perhaps a token, which the spawner may not give away.
    if work
        .member_named(team.id, &name)?
        .is_some_and(|it| it.naming == crate::store::Naming::Chosen)
    {
        let hint = format!("Choose another name. The owner can free it with `crewline rm {name}`.");
        return Err(names::taken(team, &name).hint(hint));
    }
    if has_branch(&name) {
        return Err(Error::new(
            Code::BranchExists,
            format!("the branch {} exists", branch_of(&name)),
        ));
    }
    names::choose(work, owner, team, &name, None)
}

/// Stops a spawned agent whose registered pane has closed.
pub fn pane_closed(work: &Work, agent: AgentId) -> Result<()> {
    let Some(runner) = work.runner(agent)?.filter(|it| it.kind == RunnerKind::Pane) else {
        return Ok(());
    };
    if runner.halt.is_none() {
        notices::tell_spawner(work, &runner, "has gone: its pane has closed", true)?;
    }
    work.save_runner(&Runner { halt: Some(Halt::Stopped), ..runner })
}
