//! Stand-ins: the read-only agents that answer for a client that has no window open.
//!
//! Each checkout and account has its own. The first has the client's label and later ones a number
//! too, and mail for the label goes to the sender's own.

use std::path::Path;

use crewline_protocol::ops::{GetRunner, ListAgents, Mode, OpName, Presence, SpawnAgent, Spawned};
use crewline_protocol::{ClientKind, Code, Error, Name, Result};
use serde_json::Value;

use crate::calls::Asker;
use crate::headless::{Runner, adapter};
use crate::install::var;
use crate::process::Vars;
use crate::{Station, folder, headless, install, lock};

impl Station {
    /// Addresses a new message to the asker's own stand-in, and starts that for a question.
    ///
    /// Gives what the asker is to be told of one that has been started.
    pub(crate) async fn route_to_stand_in(
        &self,
        asker: &Asker,
        op: OpName,
        input: &mut Value,
    ) -> Result<Option<String>> {
        let is_a_question = op == OpName::Talk && op.writes_mail(input);
        let is_new_mail = is_a_question || op == OpName::SendMessage && input["reply_to"].is_null();
        let to = input["to"].as_str().filter(|_| is_new_mail).map(|to| to.trim().to_lowercase());
        let is_named = |client: &&ClientKind| Some(client.label().key()) == to;
        let Some(&client) = ClientKind::ALL.iter().find(is_named) else { return Ok(None) };

        let holder = self.ask_for(asker, GetRunner { name: client.label().to_string() }).await;
        let label_is_a_stand_ins = holder.as_ref().is_ok_and(|it| it.is_stand_in);
        let may_have_one = is_a_question || !self.runners_of(client).is_empty();
        if !label_is_a_stand_ins && (!may_have_one || self.is_live(asker, &client.label()).await) {
            return Ok(None);
        }

        let vars = self.vars_for(client, asker).await?;
        let mut own = self.own_stand_in(asker, client, &vars).await;
        let mut notice = None;
        if own.is_none() && is_a_question {
            let _starting = self.spawns.standing_in.lock().await;
            own = self.own_stand_in(asker, client, &vars).await;
            if own.is_none() {
                (own, notice) = self.start_stand_in(asker, client, &vars).await?.unzip();
            }
        }
        match (own, holder) {
            (Some(name), _) => input["to"] = name.as_str().into(),
            (None, Ok(other)) if label_is_a_stand_ins => {
                let (name, team, cwd) = (other.name, other.team, other.cwd);
                let cause = format!("{name} stands in for another checkout or account, in {cwd}");
                return Err(Error::new(Code::UnknownRecipient, cause).hint(format!(
                    "`crewline spawn {name}` starts one here. To reach that one anyway, write to {team}/{name}."
                )));
            }
            (None, _) => {}
        }
        Ok(notice)
    }

    async fn is_live(&self, asker: &Asker, name: &Name) -> bool {
        let agents =
            self.ask_for(asker, ListAgents {}).await.map(|it| it.agents).unwrap_or_default();
        agents.iter().any(|agent| agent.name.key() == name.key() && agent.state != Presence::Gone)
    }

    fn runners_of(&self, client: ClientKind) -> Vec<std::sync::Arc<Runner>> {
        let runners = lock(&self.spawns.runners);
        runners.values().filter(|runner| runner.binding.client == client).cloned().collect()
    }

    async fn own_stand_in(&self, asker: &Asker, client: ClientKind, vars: &Vars) -> Option<Name> {
        let here = asker.cwd();
        let project = project_of(client, &here, vars);
        for runner in self.runners_of(client) {
            let binding = &runner.binding;
            if project_of(client, &binding.cwd, vars) != project
                || !lock(&runner.inherited).has_account_of(binding, vars).unwrap_or(false)
            {
                continue;
            }
            let run = runner.run();
            let view = self.ask_for(asker, GetRunner { name: run.name.to_string() }).await;
            if view.is_ok_and(|view| view.is_stand_in && view.agent_id == run.agent_id) {
                return Some(run.name);
            }
        }
        None
    }

    /// Gives its name, and the notice for its asker.
    async fn start_stand_in(
        &self,
        asker: &Asker,
        client: ClientKind,
        vars: &Vars,
    ) -> Result<Option<(Name, String)>> {
        // One that has no settings has never been signed in to.
        if headless::check(client, Mode::ReadOnly, vars).is_err()
            || !install::has_settings(client, vars)
        {
            return Ok(None);
        }
        let (title, here) = (client.title(), asker.cwd());
        if var(vars, "HOME").is_some_and(|home| folder::resolved(home.as_ref()).starts_with(&here))
        {
            let cause = format!(
                "no {title} window is open, and no stand-in starts in {}, where it could read all of your files",
                here.display()
            );
            let hint = format!("Ask from a project's folder, or open `{}`.", client.label());
            return Err(Error::new(Code::UnknownRecipient, cause).hint(hint));
        }
        let asked = SpawnAgent { client: client.to_string(), ..SpawnAgent::default() };
        let Some(Spawned { name, cwd, account, .. }) =
            self.spawn(asker, asked, &Value::Null, true).await?
        else {
            return Ok(None);
        };
        let uses = account.map(|account| format!(" It uses {account}.")).unwrap_or_default();
        let started = format!("{name} was started headless and read-only in {cwd}.{uses}");
        let mut windows = install::open_windows(client, vars).into_iter();
        let notice = match windows.find(|it| folder::checkout(&it.cwd) == folder::checkout(&here)) {
            None => format!("No {title} window is open, so {started}"),
            Some(install::OpenWindow { pid, .. }) => format!(
                "The {title} window here (pid {pid}) has not joined, so {started} To have the \
                 window join, run `crewline install` and restart it."
            ),
        };
        Ok(Some((name, notice)))
    }
}

/// The folder whose askers share a stand-in: the checkout, or a part of it with settings of its own.
///
/// A checkout that holds the home folder, as one of dotfiles does, is no project.
pub(super) fn project_of<'a>(client: ClientKind, cwd: &'a Path, vars: &Vars) -> &'a Path {
    let files = adapter::of(client).map(|adapter| adapter.project_files).unwrap_or_default();
    let home = folder::resolved(var(vars, "HOME").unwrap_or("/").as_ref());
    let Some(top) = folder::checkout(cwd).filter(|top| !home.starts_with(top)) else { return cwd };
    let is_a_project =
        |dir: &&Path| *dir == top || files.iter().any(|file| dir.join(file).exists());
    cwd.ancestors().find(is_a_project).unwrap_or(cwd)
}
