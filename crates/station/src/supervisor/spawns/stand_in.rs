//! Stand-ins: the read-only agents that answer for a client that has no window open.
//!
//! Each combination of checkout and account has its own stand-in. The first is named with the
//! client's label, and later ones add a number. Mail for the label goes to the sender's own
//! stand-in.

use std::path::Path;
use std::sync::Arc;

use crewline_protocol::ops::{
    GetRunner, ListAgents, ListSeats, ListTeams, Listed, Membership, Mode, OpName, Presence,
    SpawnAgent, Spawned,
};
use crewline_protocol::{ClientId, Code, Error, Name, Result};
use serde_json::Value;

use super::LockKey;
use super::calls::Purpose;
use crate::clients;
use crate::clients::ClientNames;
use crate::home::folder;
use crate::install::{OpenWindow, windows};
use crate::runner::{self, Runner};
use crate::seats::Requester;
use crate::supervisor::Supervisor;
use crate::sys::process::{Vars, var};
use crate::util::{lock, slow};

impl Supervisor {
    /// Readdresses a new message to the asker's own stand-in, and starts the stand-in if the
    /// message is a question.
    ///
    /// Returns a notice for the asker if a stand-in was started.
    pub(crate) async fn route_to_stand_in(
        self: &Arc<Self>,
        requester: &Requester,
        op: OpName,
        input: &mut Value,
    ) -> Result<Option<String>> {
        let is_a_question = op == OpName::Talk && op.writes_mail(input);
        let is_new_mail = is_a_question || op == OpName::SendMessage && input["reply_to"].is_null();
        let to = input["to"].as_str().filter(|_| is_new_mail).map(|to| to.trim().to_lowercase());
        let mut all = clients::all().map(|client| client.profile.id);
        let Some(client) = all.find(|it| Some(it.label().key()) == to) else { return Ok(None) };

        let holder =
            self.hub.ask_for(requester, GetRunner { name: client.label().to_string() }).await;
        let stand_in_has_label = holder.as_ref().is_ok_and(|it| it.is_stand_in);
        let may_have_one = is_a_question || !self.runners_of(client).is_empty();
        if !stand_in_has_label && (!may_have_one || self.is_live(requester, &client.label()).await)
        {
            return Ok(None);
        }

        let vars = self.vars_for(client, requester).await?;
        let mut own = self.own_stand_in(requester, client, &vars).await;
        let mut notice = None;
        if own.is_none() && is_a_question {
            let subject =
                LockKey::StandIn(client, project_of(client, &requester.cwd(), &vars).to_owned());
            let waiting = format!("starting {}", client.title());
            let _starting = slow::step(waiting, self.spawns.locks.lock(subject)).await;
            own = self.own_stand_in(requester, client, &vars).await;
            if own.is_none() {
                self.refuse_if_only_in_named_teams(requester, &client.label()).await?;
                (own, notice) = self.start_stand_in(requester, client, &vars).await?.unzip();
            }
        }
        match (own, holder) {
            (Some(name), _) => input["to"] = name.as_str().into(),
            (None, Ok(other)) if stand_in_has_label => {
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

    async fn is_live(&self, requester: &Requester, name: &Name) -> bool {
        let agents = self.hub.all_agents(requester).await.unwrap_or_default();
        agents.iter().any(|agent| agent.name.key() == name.key() && agent.state != Presence::Gone)
    }

    /// Fails and asks for a team if the name exists only in other teams than the asker's.
    ///
    /// The question was probably meant for that agent, and a stand-in would answer in its place.
    async fn refuse_if_only_in_named_teams(
        &self,
        requester: &Requester,
        name: &Name,
    ) -> Result<()> {
        if requester.named_team().is_some() {
            return Ok(());
        }
        let has_name = |agent: &Listed| agent.name.key() == name.key();
        if self.hub.all_agents(requester).await?.iter().any(has_name) {
            return Ok(());
        }
        let mut holders = Vec::new();
        for team in self.hub.ask_for(requester, ListTeams {}).await?.teams {
            if team.agents.iter().all(|agent| agent.key() != name.key()) {
                continue;
            }
            let there = Requester { team: Some(team.name.to_string()), ..requester.clone() };
            let can_answer = |agent: &Listed| {
                (agent.state != Presence::Gone || agent.pane.is_some())
                    && (!agent.foreign || agent.include_cross_owner)
            };
            let agents = self.hub.all_agents(&there).await?;
            let runner = GetRunner { name: format!("{}/{name}", team.name) };
            if agents.iter().any(|agent| has_name(agent) && can_answer(agent))
                && !self.hub.ask_for(requester, runner).await.is_ok_and(|it| it.is_stand_in)
            {
                holders.push(team.name.to_string());
            }
        }
        let Some(first) = holders.first() else { return Ok(()) };
        let team = self.hub.ask_for(requester, ListAgents::default()).await?.team;
        let teams = holders.join(", ");
        let cause = format!("nobody in the team {team} is called {name}; that name is in: {teams}");
        let hint = format!(
            "Name its team: write to {first}/{name}, or give --team {first}. `crewline spawn {name}` \
             starts a new agent here."
        );
        let candidates = holders.iter().map(|team| format!("{team}/{name}")).collect();
        Err(Error { candidates, ..Error::new(Code::UnknownRecipient, cause).hint(hint) })
    }

    fn runners_of(&self, client: ClientId) -> Vec<Arc<Runner>> {
        self.spawns.runners().into_iter().filter(|runner| runner.binding.client == client).collect()
    }

    async fn own_stand_in(
        &self,
        requester: &Requester,
        client: ClientId,
        vars: &Vars,
    ) -> Option<Name> {
        let here = requester.cwd();
        let project = project_of(client, &here, vars);
        for runner in self.runners_of(client) {
            let binding = &runner.binding;
            if project_of(client, &binding.cwd, vars) != project
                || !lock(&runner.inherited).has_account_of(binding, vars).unwrap_or(false)
            {
                continue;
            }
            let run = runner.run();
            let view = self.hub.ask_for(requester, GetRunner { name: run.name.to_string() }).await;
            if view.is_ok_and(|view| view.is_stand_in && view.agent_id == run.agent_id) {
                return Some(run.name);
            }
        }
        None
    }

    /// Starts a stand-in, and returns its name and a notice for the asker.
    async fn start_stand_in(
        self: &Arc<Self>,
        requester: &Requester,
        client: ClientId,
        vars: &Vars,
    ) -> Result<Option<(Name, String)>> {
        // A client that has no settings has never been signed in to.
        if runner::check(client, Mode::ReadOnly, vars).is_err()
            || !clients::has_settings(client, vars)
        {
            return Ok(None);
        }
        let (title, here) = (client.title(), requester.cwd());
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
        let Some(Spawned { name, team, cwd, account, .. }) =
            self.spawn(requester, asked, &Value::Null, Purpose::StandIn).await?
        else {
            return Ok(None);
        };
        let uses = account.map(|account| format!(" It uses {account}.")).unwrap_or_default();
        let started = format!("{name} was started headless and read-only in {cwd}.{uses}");
        let is_here = |it: &OpenWindow| is_same_checkout(&it.cwd, &here);
        let notice = match self.joined_window(client, &here).await {
            Some(Membership { team: its_team, name: its_name, .. }) => format!(
                "No {title} window in the team {team} is called {}, so {started} The window here is \
                 {its_team}/{its_name}.",
                client.label()
            ),
            None => match windows::open_windows(client, vars).into_iter().find(is_here) {
                None => format!("No {title} window is open here, so {started}"),
                Some(window) => format!(
                    "The {title} window here (pid {}) has not joined, so {started} {}",
                    window.pid,
                    how_to_join(&window)
                ),
            },
        };
        Ok(Some((name, notice)))
    }

    /// Finds a window of the client in this checkout that has joined, in any team and by any name.
    async fn joined_window(&self, client: ClientId, here: &Path) -> Option<Membership> {
        let is_here = |key: &String| {
            self.seats.get(key).is_some_and(|seat| {
                seat.client() == client && is_same_checkout(seat.cwd().as_ref(), here)
            })
        };
        let occupants = self.hub.ask(ListSeats {}).await.ok()?.occupants;
        let occupant = occupants.into_iter().find(|it| it.seat.as_ref().is_some_and(is_here))?;
        occupant.names.into_iter().next()
    }
}

/// Whether two paths are in the same checkout. Outside a repository, they must be the same folder.
fn is_same_checkout(one: &Path, other: &Path) -> bool {
    let top = |path: &Path| folder::checkout(path).unwrap_or_else(|| folder::resolved(path));
    top(one) == top(other)
}

/// Says why a window has not joined, and what makes it join.
fn how_to_join(window: &OpenWindow) -> String {
    let OpenWindow { client, config_dir, install_command, info, .. } = window;
    if window.lacks_crewline() {
        let dir = config_dir.display();
        format!("Its settings in {dir} lack Crewline: run `{install_command}`, and restart it.")
    } else if windows::predates_install(*client, config_dir, info) {
        "It was opened before Crewline was installed, so restart it.".into()
    } else {
        "It joins when it first calls a Crewline tool. If it has none, run `crewline doctor`."
            .into()
    }
}

/// Returns the folder whose callers share a stand-in: the checkout, or a subfolder that has its own
/// client settings.
///
/// A checkout that contains the home folder, such as a dotfiles repository, is not a project.
pub(super) fn project_of<'a>(client: ClientId, cwd: &'a Path, vars: &Vars) -> &'a Path {
    let files = clients::adapter(client).map(|adapter| adapter.project_files).unwrap_or_default();
    let home = folder::resolved(var(vars, "HOME").unwrap_or("/").as_ref());
    let Some(top) = folder::checkout(cwd).filter(|top| !home.starts_with(top)) else { return cwd };
    let is_a_project =
        |dir: &&Path| *dir == top || files.iter().any(|file| dir.join(file).exists());
    cwd.ancestors().find(is_a_project).unwrap_or(cwd)
}
