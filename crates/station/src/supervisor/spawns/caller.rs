//! The folder and the environment that a spawned agent takes from its caller.

use std::sync::Arc;

use crewline_protocol::ops::{GetRunner, Halt, Identify, Mode, Resume};
use crewline_protocol::{AgentId, ClientId, Code, Error, Name, Result, setting};

use crate::client::headless::variables::matches_any;
use crate::client::headless::{Binding, Inherited};
use crate::clients;
use crate::clients::ClientNames;
use crate::link::wire::Via;
use crate::seats::{LentVars, Requester};
use crate::supervisor::Supervisor;
use crate::supervisor::vars_of;
use crate::sys::process::{self, Info, Process, RUN_VAR, Vars};
use crate::util::lock;

/// The process whose environment is used as the caller's.
///
/// This is never a command that a model ran. A model can set such a command's `PATH`, and could
/// then choose what the daemon runs outside the model's sandbox.
enum Source {
    /// The client of a headless turn, and the runner that started it.
    Turn {
        client: Process,
        runner: u32,
    },
    Client(Process),
    Lent(Arc<LentVars>),
    Caller,
}

impl Requester {
    /// Returns the caller's variables, for running Git. A spawned client gets its variables from
    /// [`Supervisor::vars_for`] instead.
    pub(crate) fn vars(&self) -> Vars {
        match self.source() {
            Source::Turn { client, .. } | Source::Client(client) => client.vars(),
            Source::Lent(lent) => lent.known.clone(),
            Source::Caller => vars_of(self.pid, self.context.via == Via::Bridge),
        }
    }

    fn source(&self) -> Source {
        if let Some(lent) = &self.lent_vars {
            return Source::Lent(lent.clone());
        }
        let ancestors: Vec<_> = self.pid.into_iter().flat_map(process::lineage).skip(1).collect();
        if let Some(root) = ancestors.iter().rfind(|it| it.process.vars().contains_key(RUN_VAR)) {
            return Source::Turn { client: root.process, runner: root.parent };
        }
        let client_of = |info: &Info| clients::of_process(info, &self.context);
        let mut from_client = ancestors.iter().skip_while(|it| client_of(it).is_none());
        let Some(client) = from_client.next() else { return Source::Caller };
        let rules = client_of(client).and_then(clients::window_rules);
        let is_launcher = |parent: &&Info| {
            rules.is_some_and(|it| it.relaunches_itself) && client_of(parent) == client_of(client)
        };
        Source::Client(from_client.next().filter(is_launcher).unwrap_or(client).process)
    }
}

impl Supervisor {
    /// The variables that `client` would have if the user started it in the asker's terminal.
    pub(crate) async fn vars_for(&self, client: ClientId, requester: &Requester) -> Result<Vars> {
        let binding = Binding::new(client, Mode::ReadOnly, requester.cwd());
        let unclear = |why: &str| {
            let cause = format!("cannot tell which {} account to use: {why}", client.title());
            let hint = format!("Open `{}` yourself, or spawn it from a shell.", client.label());
            Error::new(Code::AccountUnclear, cause).hint(hint)
        };
        match requester.source() {
            // A turn has only its own client's keys, but its runner has the full environment.
            Source::Turn { runner, .. } if runner != std::process::id() => {
                let vars = process::info(runner).map(|it| it.process.vars()).unwrap_or_default();
                Some(vars)
                    .filter(|it| !it.is_empty())
                    .ok_or_else(|| unclear("the caller's runner is gone"))
            }
            Source::Turn { client: root, .. } => {
                let mark = root.vars().remove(RUN_VAR).unwrap_or_default();
                let runners = self.runners();
                let runner = runners.into_iter().find(|runner| runner.mark() == mark);
                let runner = runner.ok_or_else(|| unclear("the caller's runner is gone"))?;
                let inherited = lock(&runner.inherited).clone();
                let vars = inherited.all();
                let needed = clients::adapter(client)?.driver.account_vars(&binding, &vars);
                inherited.withheld_matching(&needed).map(|_| vars)
            }
            Source::Lent(lent) => {
                let needed = clients::adapter(client)?.driver.account_vars(&binding, &lent.known);
                match lent.lost.iter().find(|name| matches_any(&needed, name)) {
                    Some(name) => {
                        Err(unclear(&format!("{name} was lost when the daemon restarted"))
                            .hint("Run the command in a shell that has it."))
                    }
                    None => Ok(lent.known.clone()),
                }
            }
            Source::Client(process) => {
                let seat = requester.seat.as_deref();
                let Some(windows) = self.windows.behind(process, seat).await else {
                    return Ok(process.vars());
                };
                let mut all = windows.into_iter().map(Process::vars);
                let vars =
                    all.next().ok_or_else(|| unclear("the caller's thread has no window"))?;
                let first = Inherited::of(&binding, &vars, &[])?;
                match all.all(|other| first.has_account_of(&binding, &other).unwrap_or(false)) {
                    true => Ok(vars),
                    false => Err(unclear("several windows here have different variables")),
                }
            }
            Source::Caller => Ok(requester.vars()),
        }
    }

    /// The variables of an agent that was spawned on this machine.
    pub(crate) fn vars_of_spawned(&self, agent: AgentId) -> Option<LentVars> {
        let inherited = match self.spawns.runner(agent) {
            Some(runner) => lock(&runner.inherited).clone(),
            None => self.spawns.record(agent).ok()??.inherited,
        };
        Some(LentVars { known: inherited.all(), lost: inherited.lost() })
    }

    pub(crate) fn inherit(&self, binding: &Binding, vars: &Vars, team: &Name) -> Result<Inherited> {
        let added = self.seats.config().current().get(setting::HEADLESS_ENV, Some(team.as_str())).0;
        Inherited::of(binding, vars, &added)
    }

    /// Refreshes a failing agent's variables from the caller, since they may cause the failure.
    ///
    /// If the caller's variables may select another account, the agent keeps its own, and this
    /// returns a hint that says so.
    pub(crate) async fn before_resuming(
        &self,
        requester: &Requester,
        input: &Resume,
    ) -> Result<Option<String>> {
        let Ok(view) = self.hub.ask_for(requester, GetRunner { name: input.name.clone() }).await
        else {
            return Ok(None);
        };
        let runner = self.spawns.runner(view.agent_id);
        let Some((runner, mut record)) = runner.zip(self.spawns.record(view.agent_id)?) else {
            return Ok(None);
        };
        let (own, switches) = (lock(&runner.inherited).clone(), input.switch_account == Some(true));
        let is_failing = view.problem.is_some() && view.halt != Some(Halt::Stopped);
        // Only the hub knows who a token belongs to.
        let is_owner = self.hub.ask_for(requester, Identify::default()).await?.agent.is_none();
        if !is_owner || !(switches || is_failing || !own.missing().is_empty()) {
            return Ok(None);
        }
        let (vars, command) = (requester.vars(), format!("crewline resume {}", input.name));
        match own.check_same_account(&record.binding, &vars, &command) {
            Err(error) if !switches && !own.missing().is_empty() => return Err(error),
            Err(error) if !switches => {
                let kept = format!("It keeps its own account: {}.", error.message);
                return Ok(Some(format!("{kept} Add --switch-account to use this shell's.")));
            }
            _ => {}
        }
        record.inherited = self.inherit(&record.binding, &vars, &view.team)?;
        self.spawns.save(&record)?;
        *lock(&runner.inherited) = record.inherited;
        Ok(None)
    }
}
