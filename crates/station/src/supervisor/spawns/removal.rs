//! Removing an agent that was spawned here, and perhaps its worktree.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use crewline_protocol::ops::{
    GetRunner, Identify, Mode, Presence, RemoveAgent, Removed, RunnerView, StopAgent, parse_input,
    to_json,
};
use crewline_protocol::{Address, Answer, Call, Class, Code, Error, Name, Result};
use tokio::time::{sleep, timeout};

use super::LockKey;
use crate::git::worktree::{self, Worktree};
use crate::seats::Requester;
use crate::supervisor::Supervisor;
use crate::util::slow;

/// The time limit for the unsaved-work check. Git can hang, as on a pipe named `.gitignore`.
const CHECK_TIMEOUT: Duration = Duration::from_secs(120);
/// How long the last turn of a removed agent gets to end and be committed.
const RUNNER_EXIT_TIMEOUT: Duration = Duration::from_secs(10);
const RUNNER_EXIT_POLL: Duration = Duration::from_millis(20);

/// The name that `rm` was given, and the agent and worktree found under that name.
struct Subject {
    team: Name,
    name: Name,
    is_member: bool,
    runner: Option<RunnerView>,
    worktree: Option<Worktree>,
}

impl Supervisor {
    pub(crate) async fn remove_agent(
        self: &Arc<Self>,
        requester: &Requester,
        call: Call,
    ) -> Result<Answer> {
        let (supervisor, requester) = (self.clone(), requester.clone());
        let removing = async move { supervisor.check_and_remove(&requester, call).await };
        slow::off_thread(slow::step("removing the agent", removing)).await
    }

    async fn check_and_remove(&self, requester: &Requester, mut call: Call) -> Result<Answer> {
        let RemoveAgent { name, worktree: with_worktree, force } = parse_input(&call.input)?;
        let (mut hint, view);
        if with_worktree == Some(true) {
            if self.hub.ask_for(requester, Identify::default()).await?.agent.is_some() {
                return Err(crate::seats::owner_only_error(call.op));
            }
            if let Ok(view) = self.hub.ask_for(requester, GetRunner { name: name.clone() }).await {
                let being_made = self.spawns.locks.lock(LockKey::Worktree(view.cwd.into()));
                drop(slow::step("waiting for its worktree to be made", being_made).await);
            }
            let subject = self.subject(requester, &name).await?;
            hint = Some(self.remove_worktree(requester, &subject, force == Some(true)).await?);
            if !subject.is_member {
                let removed = Removed { team: subject.team, agents: Vec::new(), hint };
                return Ok(Answer { output: to_json(removed), handover: None });
            }
            view = subject.runner;
            call.input["worktree"] = false.into();
        } else {
            view = self.hub.ask_for(requester, GetRunner { name }).await.ok();
            hint = None;
            if let Some((view, worktree)) = view.as_ref().zip(self.worktree_of(view.as_ref())) {
                // Once the agent is gone, the worktree can be found only through this record.
                worktree.ensure_record()?;
                hint = Some(format!(
                    "Its worktree {} and the branch {} are left as they are. `crewline rm {}/{} \
                     --worktree` removes them.",
                    worktree.path.display(),
                    worktree.branch,
                    view.team,
                    worktree.path.file_name().unwrap_or_default().display()
                ));
            }
        }
        let removed: Removed =
            serde_json::from_value(self.hub.call(call).await?.output).map_err(Error::internal)?;
        if let Some(view) = view {
            self.spawns.forget(view.agent_id).await;
        }
        self.panes.reload().await?;
        Ok(Answer { output: to_json(Removed { hint, ..removed }), handover: None })
    }

    /// Removes a team, and says which of its worktrees are left.
    pub(crate) async fn remove_team(&self, call: Call) -> Result<Answer> {
        let mut removed: Removed =
            serde_json::from_value(self.hub.call(call).await?.output).map_err(Error::internal)?;
        let (team, left) =
            (&removed.team, worktree::folders_in(&self.spawns.bridge_config.home, &removed.team));
        let left: Vec<_> = left.iter().map(|path| path.display().to_string()).collect();
        removed.hint = (!left.is_empty()).then(|| {
            format!(
                "These worktrees and their branches are left as they are: {}. `crewline rm \
                 {team}/NAME --worktree` removes one.",
                left.join(", ")
            )
        });
        self.panes.reload().await?;
        Ok(Answer { output: to_json(removed), handover: None })
    }

    /// Returns a spawned agent's worktree. A damaged spawn record is ignored, since the worktree
    /// has its own record.
    fn worktree_of(&self, view: Option<&RunnerView>) -> Option<Worktree> {
        self.spawns.record(view?.agent_id).ok()??.binding.worktree
    }

    async fn subject(&self, requester: &Requester, address: &str) -> Result<Subject> {
        let member = self.hub.ask_for(requester, Identify { name: Some(address.into()) }).await;
        let (team, name) = match (&member, Address::parse_with_team(address)?) {
            (Ok(member), (_, Address::Agent(name))) => (member.team.clone(), name),
            (Err(error), (team, Address::Agent(name))) if error.code.class() == Class::NotFound => {
                match team {
                    Some(team) => (team, name),
                    None => (self.hub.ask_for(requester, Identify::default()).await?.team, name),
                }
            }
            _ => return Err(member.err().unwrap_or_else(|| Error::internal("no agent was named"))),
        };
        let runner = self.hub.ask_for(requester, GetRunner { name: address.into() }).await.ok();
        let worktree = (self.worktree_of(runner.as_ref())).or_else(|| {
            Worktree::named(&self.spawns.bridge_config.home, &team, &name, &requester.cwd())
        });
        match member {
            Err(error) if worktree.is_none() => Err(error),
            member => Ok(Subject { team, name, is_member: member.is_ok(), runner, worktree }),
        }
    }

    /// Removes the subject's worktree, and returns a sentence that says what was done.
    async fn remove_worktree(
        &self,
        requester: &Requester,
        subject: &Subject,
        force: bool,
    ) -> Result<String> {
        let Subject { team, name, runner, worktree, .. } = subject;
        let worktree = worktree.as_ref().ok_or_else(|| {
            Error::new(Code::Usage, format!("no worktree was made for {name} on this machine"))
                .hint("Leave --worktree out.")
        })?;
        self.wait_for_removed_runners(requester, &worktree.path).await;
        if !force {
            self.check_unused(requester, subject, &worktree.path).await?;
            check_saved(worktree, requester).await?;
        }
        if let Some(runner) = runner {
            let stopped = self
                .stop_agent(requester, StopAgent { name: format!("{team}/{name}"), wake: None })
                .await?;
            if !force {
                // Check again, since the agent may have written files before it stopped.
                let saved = match stopped.still_running {
                    true => Err(in_use(format!("{name} has not stopped yet"), "Try again.")),
                    false => check_saved(worktree, requester).await,
                };
                saved.map_err(|error| match runner.halt {
                    None => {
                        Error { hint: format!("{} {name} is now stopped.", error.hint), ..error }
                    }
                    Some(_) => error,
                })?;
            }
        }
        slow::step("deleting the worktree", worktree.remove(&requester.vars())).await
    }

    /// Fails if the agent at `address`, or any other, is at work in the folder `path`.
    pub(crate) async fn check_nobody_works_in(
        &self,
        requester: &Requester,
        address: &str,
        path: &Path,
    ) -> Result<()> {
        self.check_unused(requester, &self.subject(requester, address).await?, path).await
    }

    /// Fails if the subject is working in `path`, or any other agent has its folder there.
    async fn check_unused(
        &self,
        requester: &Requester,
        subject: &Subject,
        path: &Path,
    ) -> Result<()> {
        let Subject { team, name, runner, .. } = subject;
        if runner.as_ref().is_some_and(|it| it.is_lent) {
            let hint =
                format!("Close that window. If there is none, run `crewline resume {name}`.");
            return Err(in_use(format!("{name} is open in a window"), &hint));
        }
        let in_team = Requester { team: Some(team.to_string()), ..requester.clone() };
        let agents = match self.hub.all_agents(&in_team).await {
            Err(error) if error.code == Code::UnknownTeam => Vec::new(),
            agents => agents?,
        };
        let used_by = |user: &str| {
            let hint = format!("Close or remove {user} first, or delete its folder with --force.");
            Err(in_use(format!("{user} works in {}", path.display()), &hint))
        };
        for agent in agents {
            // A window that is gone is listed with its last folder.
            let cwd = agent.cwd.as_ref().filter(|_| agent.conversation.is_none());
            let is_inside = cwd.is_some_and(|cwd| Path::new(cwd).starts_with(path));
            let is_subject = agent.name.key() == name.key();
            let is_in_turn =
                agent.state == Presence::Busy || runner.as_ref().is_some_and(|it| it.in_turn);
            if is_subject && is_in_turn {
                let hint = format!("Let it finish, or `crewline stop {name}`.");
                return Err(in_use(format!("{name} is in the middle of a turn"), &hint));
            }
            if is_inside && !is_subject {
                let user = GetRunner { name: agent.name.to_string() };
                // Ignore stand-ins: they only read, and nobody chose to start them.
                if !self.hub.ask_for(&in_team, user).await.is_ok_and(|it| it.is_stand_in) {
                    return used_by(agent.name.as_str());
                }
            }
        }
        // Also check spawned agents that are in another team, or whose team was removed.
        for agent in self.spawns.agents() {
            let Ok(Some(record)) = self.spawns.record(agent) else { continue };
            if !record.binding.cwd.starts_with(path)
                || runner.as_ref().is_some_and(|it| it.agent_id == agent)
            {
                continue;
            }
            if let Some(pane) = record.pane.filter(|pane| pane.is_alive()) {
                return used_by(&format!("the window with pid {}", pane.pid));
            }
            let run = self.spawns.runner(agent).map(|runner| runner.run());
            if let Some(run) = run.filter(|_| record.binding.mode == Mode::Write) {
                return used_by(&format!("{}/{}", run.team, run.name));
            }
        }
        Ok(())
    }

    /// Waits for the runners of removed agents in `path` to exit. An agent that was removed during
    /// a turn still has to end the turn and commit.
    pub(super) async fn wait_for_removed_runners(&self, requester: &Requester, path: &Path) {
        let runs: Vec<_> = self.spawns.runners().iter().map(|runner| runner.run()).collect();
        for run in runs.into_iter().filter(|run| Path::new(&run.cwd).starts_with(path)) {
            let view = self
                .hub
                .ask_for(requester, GetRunner { name: format!("{}/{}", run.team, run.name) })
                .await;
            if !view.is_ok_and(|view| view.agent_id == run.agent_id) {
                let exit = async {
                    while self.spawns.is_kept_alive(run.agent_id) {
                        sleep(RUNNER_EXIT_POLL).await;
                    }
                };
                // If the runner is still there after the timeout, the later checks refuse the
                // removal.
                let _ = timeout(RUNNER_EXIT_TIMEOUT, exit).await;
            }
        }
    }
}

async fn check_saved(worktree: &Worktree, requester: &Requester) -> Result<()> {
    let vars = requester.vars();
    let checking = timeout(CHECK_TIMEOUT, worktree.check_saved(&vars));
    let checked = slow::step("checking the worktree for unsaved work", checking).await;
    checked.unwrap_or_else(|_| Err(Error::new(Code::GitFailed, "git did not finish in time")))
}

fn in_use(cause: String, hint: &str) -> Error {
    Error::new(Code::UnsavedWork, cause).hint(hint)
}
