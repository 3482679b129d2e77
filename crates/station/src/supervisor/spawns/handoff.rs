//! Handing an agent's work to another: on the owner's word, or at a usage limit.
//!
//! The old holder's turn is ended first, so that two agents never write to one worktree. The hub then
//! moves everything in one transaction.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use crewline_protocol::ops::{
    BeginHandoff, CancelHandoff, FindConversations, GetRunner, HandOff, HandedOff, Identify, Mode,
    MoveWork, Presence, RemoveAgent, SpawnAgent, Spawned,
};
use crewline_protocol::{AgentId, Body, ClientId, Code, Error, Name, Result};
use serde_json::Value;

use super::LockKey;
use super::calls::{Purpose, check_no_subfolder_settings};
use crate::activity::briefing::{Briefing, Subject};
use crate::activity::conversations::{Conversation, Key};
use crate::client::headless::Binding;
use crate::clients::{self, ClientNames};
use crate::git::worktree::{Hashes, Target, Worktree};
use crate::home::folder;
use crate::runner::{self, Runner};
use crate::seats::Requester;
use crate::supervisor::Supervisor;
use crate::sys::files::remove_all;
use crate::sys::process::Vars;
use crate::util::{lock, now_ms, slow};

const RECENT_BRIEFING_MS: i64 = 24 * 60 * 60 * 1000;

/// An agent on this machine that has work, or is to get it.
struct Holder {
    agent: AgentId,
    name: Name,
    team: Name,
    /// How it runs. A window counts as a writer, and has no worktree that could move.
    binding: Binding,
    is_window: bool,
    conversations: Vec<Key>,
    takes_foreign: bool,
}

enum Successor {
    Running(AgentId),
    New(ClientId),
}

struct Handoff<'a> {
    requester: &'a Requester,
    from: Holder,
    note: Option<String>,
    job: Option<String>,
    vars: Vars,
    is_automatic: bool,
}

/// Returns the client that `asked` names as its fallback, if that could run in the agent's place.
pub(super) fn check_fallback(
    asked: &SpawnAgent,
    client: ClientId,
    mode: Mode,
    vars: &Vars,
) -> Result<Option<ClientId>> {
    let Some(fallback) = asked.fallback.as_deref().map(clients::parse).transpose()? else {
        return Ok(None);
    };
    if fallback == client || asked.pane == Some(true) {
        let cause = "a fallback is another client, for a headless agent";
        return Err(
            Error::new(Code::Usage, cause).hint("Leave the fallback out, or name another client.")
        );
    }
    check_can_take_over(fallback, mode, vars).map(|()| Some(fallback))
}

fn check_can_take_over(client: ClientId, mode: Mode, vars: &Vars) -> Result<()> {
    if clients::adapter(client)?.runs_elsewhere {
        let cause =
            format!("{} works in a folder of its own, and cannot take work over", client.title());
        return Err(Error::new(Code::CannotHandOff, cause));
    }
    runner::check(client, mode, vars).map(drop)
}

impl Supervisor {
    pub(crate) async fn hand_off(
        self: &Arc<Self>,
        requester: &Requester,
        input: HandOff,
    ) -> Result<HandedOff> {
        input.note.clone().map(Body::parse).transpose()?;
        let (supervisor, requester) = (self.clone(), requester.clone());
        // This is a task of its own, since a caller that gives up must not leave it half done.
        let handing = tokio::spawn(slow::off_thread(async move {
            let from = supervisor.holder(&requester, &input.name).await?;
            let to = supervisor.successor(&requester, &from, &input.to).await?;
            let (note, vars) = (input.note, requester.vars());
            supervisor
                .carry_out(
                    Handoff {
                        requester: &requester,
                        from,
                        note,
                        job: None,
                        vars,
                        is_automatic: false,
                    },
                    to,
                )
                .await
        }));
        slow::step("handing the work off", handing).await.map_err(Error::internal)?
    }

    /// Hands the work of an agent that is at its usage limit to a new agent of `client`.
    pub(crate) async fn replace(
        &self,
        requester: &Requester,
        name: &Name,
        client: ClientId,
        vars: Vars,
        job: Option<String>,
    ) -> Result<HandedOff> {
        let from = self.holder(requester, name.as_str()).await?;
        let handoff = Handoff { requester, from, note: None, job, vars, is_automatic: true };
        Box::pin(self.carry_out(handoff, Successor::New(client))).await
    }

    /// Starts a handoff for each agent that has a fallback, and has just hit its usage limit.
    pub(crate) fn start_fallbacks(self: &Arc<Self>) {
        let runners = self.spawns.runners().into_iter();
        for runner in runners.filter(|runner| runner.has_hit_limit.swap(false, Ordering::SeqCst)) {
            let supervisor = self.clone();
            tokio::spawn(slow::off_thread(async move { supervisor.fall_back(&runner).await }));
        }
    }

    async fn fall_back(&self, runner: &Runner) -> Result<()> {
        let (run, inherited) = (runner.run(), lock(&runner.inherited).clone());
        let Some(client) = self.spawns.record(run.agent_id)?.and_then(|it| it.fallback) else {
            return Ok(());
        };
        let (requester, vars) =
            (Requester::owner_in(&run.team, &runner.binding.cwd), inherited.all());
        let replacing = async {
            // Without a key that it needs, the client could use another account.
            let binding = Binding { client, model: None, ..runner.binding.clone() };
            inherited.withheld_matching(
                &clients::adapter(client)?.driver.account_vars(&binding, &vars),
            )?;
            self.replace(&requester, &run.name, client, vars.clone(), None).await
        };
        let Err(error) = replacing.await else { return Ok(()) };
        let problem = format!(
            "{}. Once that is fixed, run `crewline handoff {} {}`.",
            error.message,
            run.name,
            client.label()
        );
        self.hub
            .ask_for(&requester, CancelHandoff { from: run.agent_id, problem: Some(problem) })
            .await
    }

    async fn holder(&self, requester: &Requester, address: &str) -> Result<Holder> {
        let name = address.to_owned();
        let seat = self.hub.ask_for(requester, Identify { name: Some(name.clone()) }).await?.seat;
        let found = self.hub.ask_for(requester, FindConversations { name: name.clone() }).await?;
        let (home, record) = (&self.spawns.bridge_config.home, self.spawns.record(found.agent)?);
        let window = |client, cwd| (Binding::new(client, Mode::Write, cwd), true);
        let (binding, is_window) = match (record, seat.and_then(|key| self.seats.get(&key))) {
            (Some(record), _) if record.pane.is_some() => {
                (Binding { worktree: None, ..record.binding }, true)
            }
            (Some(record), _) => (record.binding, false),
            (None, Some(seat)) => window(seat.client(), seat.cwd().into()),
            (None, None) => match self.hub.ask_for(requester, GetRunner { name }).await {
                Ok(view) if view.device == home.device_id()? && view.mode != Mode::Watch => {
                    (Binding::new(view.client, view.mode, view.cwd.into()), false)
                }
                view => {
                    let last = found.here.first().filter(|_| view.is_err());
                    let last = last.map(|key| Conversation::load(home, key)).transpose()?.flatten();
                    last.map(|it| window(it.client, it.cwd)).ok_or_else(|| {
                        Error::new(Code::CannotHandOff, format!("{} is no client on this machine", found.name))
                            .hint("A briefing stays on its machine, so both agents must run where you run this.")
                    })?
                }
            },
        };
        let mut conversations = found.here;
        if is_window {
            // A window's earlier conversations were about other things, and so was an old briefing.
            conversations.truncate(1);
        }
        let briefings = Briefing::all_for(home, found.agent).into_iter();
        let briefings =
            briefings.filter(|it| !is_window || it.made_at_ms + RECENT_BRIEFING_MS > now_ms());
        for key in briefings.flat_map(|it| it.conversations) {
            if !conversations.contains(&key) {
                conversations.push(key);
            }
        }
        let (agent, name, team, takes_foreign) =
            (found.agent, found.name, found.team, found.takes_foreign);
        Ok(Holder { agent, name, team, binding, is_window, conversations, takes_foreign })
    }

    /// A client's name means its agent of that name if that one could do the work, and else a new one.
    async fn successor(
        &self,
        requester: &Requester,
        from: &Holder,
        name: &str,
    ) -> Result<Successor> {
        let client = clients::parse(name).ok().filter(|client| clients::adapter(*client).is_ok());
        let running = async {
            let to = self.holder(requester, name).await?;
            let refuse =
                |why: &str| Err(Error::new(Code::CannotHandOff, format!("{} {why}", to.name)));
            let agents =
                self.hub.all_agents(&Requester::owner_in(&to.team, &to.binding.cwd)).await?;
            let listed = agents.into_iter().find(|it| it.name == to.name);
            let top = |holder: &Holder| {
                folder::checkout(&holder.binding.cwd).unwrap_or(holder.binding.cwd.clone())
            };
            if to.agent == from.agent {
                refuse("has the work already")
            } else if listed.is_none_or(|it| it.state == Presence::Gone || it.cause.is_some()) {
                refuse("cannot run turns now")
            } else if to.binding.mode != Mode::Write && from.binding.mode == Mode::Write {
                refuse("is read-only")
            } else if top(&to) != top(from) && from.binding.mode == Mode::Write {
                refuse(&format!("does not work in {}, where the work is", top(from).display()))
            } else {
                Ok(Successor::Running(to.agent))
            }
        };
        running.await.or_else(|error| client.map(Successor::New).ok_or(error))
    }

    async fn carry_out(&self, handoff: Handoff<'_>, to: Successor) -> Result<HandedOff> {
        let Handoff { requester, from, vars, .. } = &handoff;
        if let Successor::New(client) = to {
            check_can_take_over(client, from.binding.mode, vars)?;
        }
        let _one_at_a_time = self.spawns.locks.lock(LockKey::Handoff(from.agent)).await;
        let has_stopped = self.hub.ask_for(requester, BeginHandoff { from: from.agent }).await?;
        let mut spawned = None;
        let moved = match has_stopped {
            true => self.brief_and_move(&handoff, to, &mut spawned).await,
            false => {
                Err(Error::new(Code::CannotHandOff, format!("{} has not stopped yet", from.name))
                    .hint("Try again."))
            }
        };
        let handed = match moved {
            Ok(handed) => handed,
            // After an outage, the hub may have moved the work all the same.
            Err(error) if error.is_outage() => {
                return Err(error.hint("`crewline list` shows who has the work."));
            }
            Err(error) => {
                if let Some(Spawned { name, team, agent_id, .. }) = spawned {
                    let removal =
                        RemoveAgent { name: format!("{team}/{name}"), ..RemoveAgent::default() };
                    self.hub.ask_for(requester, removal).await?;
                    self.spawns.forget(agent_id).await;
                }
                self.hub
                    .ask_for(requester, CancelHandoff { from: from.agent, problem: None })
                    .await?;
                return Err(error);
            }
        };
        if handed.is_removed {
            self.wait_for_removed_runners(requester, &from.binding.cwd).await;
            self.spawns.forget(from.agent).await;
        }
        let hint = from.is_window.then(|| {
            format!("{} is told to stop. If it is in a turn, interrupt that yourself.", from.name)
        });
        let (mode, account) = spawned.map(|it| (it.mode, it.account)).unzip();
        Ok(HandedOff { spawned: mode, account: account.flatten(), hint, ..handed })
    }

    /// `spawned` is set as soon as a new agent exists, so that the caller can remove it after an error.
    async fn brief_and_move(
        &self,
        handoff: &Handoff<'_>,
        to: Successor,
        spawned: &mut Option<Spawned>,
    ) -> Result<HandedOff> {
        let Handoff { requester, from, note, job, vars, is_automatic } = handoff;
        let (home, cwd) = (&self.spawns.bridge_config.home, &from.binding.cwd);
        let worktree = Worktree::containing(home, cwd);
        // The turn that has just ended may have started the agent's first conversation.
        let address = format!("{}/{}", from.team, from.name);
        let conversations = self.holder(requester, &address).await?.conversations;
        let files = match &worktree {
            Some(worktree) => files_changed_in(worktree, vars).await,
            None => self
                .activity
                .files_changed_by(from.agent, cwd, vars)
                .await
                .map(|it| it.into_iter().flatten().collect()),
        };
        // The briefing can do without the list, and the new holder can run Git itself.
        let files = files.unwrap_or_default();
        let subject = Subject {
            name: from.name.clone(),
            cwd: cwd.clone(),
            files,
            job: job.clone(),
            conversations,
            has_own_words: !from.takes_foreign,
        };
        let briefing = Briefing::about(home, subject).await?;

        let to = match to {
            Successor::Running(agent) => agent,
            Successor::New(client) => {
                worktree.iter().try_for_each(|worktree| check_settings(client, worktree, cwd))?;
                let write = Some(from.binding.mode == Mode::Write);
                let asked =
                    SpawnAgent { client: client.to_string(), write, ..SpawnAgent::default() };
                let purpose = Purpose::Handoff(Box::new(from.binding.clone()), vars.clone());
                *spawned = Box::pin(self.check_and_spawn(
                    &Requester::owner_in(&from.team, cwd),
                    asked,
                    &Value::Null,
                    purpose,
                ))
                .await?;
                spawned.as_ref().ok_or_else(|| Error::internal("no agent was made"))?.agent_id
            }
        };
        let (mark, saved) = briefing.save_for(home, to)?;
        let moving = MoveWork {
            from: from.agent,
            to,
            briefing: mark,
            note: note.clone(),
            is_new: spawned.is_some(),
            takes_worktree: spawned.is_some() && from.binding.worktree.is_some(),
            is_automatic: *is_automatic,
        };
        let moved = self.hub.ask_for(requester, moving).await;
        if moved.as_ref().is_err_and(|error| !error.is_outage()) {
            // The file would let its reader read those conversations.
            remove_all(&saved)?;
        }
        moved
    }
}

async fn files_changed_in(worktree: &Worktree, vars: &Vars) -> Result<Vec<String>> {
    let snapshot = worktree.snapshot(vars).await?;
    let base = worktree.own_base(&snapshot, vars).await?;
    let changed = Target::new(worktree, "").changed(&base, &snapshot.commit, vars).await?;
    Ok(changed.iter().map(|path| path.to_string_lossy().into_owned()).collect())
}

/// Fails if the worktree has settings for `client` that are not the user's. The old holder's sandbox
/// protected only its own client's, and such settings can run commands.
fn check_settings(client: ClientId, worktree: &Worktree, cwd: &Path) -> Result<()> {
    let subfolder = cwd.strip_prefix(&worktree.path).unwrap_or(Path::new(""));
    check_no_subfolder_settings(client, &worktree.source.join(subfolder))?;
    let files = clients::adapter(client)?.project_files;
    let settings =
        subfolder.ancestors().flat_map(|folder| files.iter().map(|file| folder.join(file)));
    worktree.check_unchanged(&Vec::from_iter(settings), &Hashes::new())
}
