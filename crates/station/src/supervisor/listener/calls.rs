//! The operations that add and remove bindings.

use std::path::Path;

use crewline_protocol::ops::{
    AddBinding, GetRunner, Identify, IncludeCrossOwner, ListAgents, ListedBinding, Mode,
    RemoveBinding,
};
use crewline_protocol::{Code, Error, Name, Result};

use super::BindingRecord;
use crate::client::headless::Binding;
use crate::clients;
use crate::clients::ClientNames;
use crate::runner::{self, confinement};
use crate::seats::Requester;
use crate::supervisor::Supervisor;
use crate::sys::files::{self, remove_all, stamp};
use crate::util::lock;

impl Supervisor {
    pub(crate) async fn add_binding(
        &self,
        requester: &Requester,
        input: AddBinding,
    ) -> Result<ListedBinding> {
        let (name, client) = (Name::for_agent(&input.name)?, clients::parse(&input.client)?);
        let given = Path::new(&requester.context.cwd).join(&input.workspace);
        let cwd = crate::home::folder::enter(&given)?;
        let team = self.hub.ask_for(requester, Identify::default()).await?.team;
        let binding = Binding {
            client,
            mode: Mode::writing_if(input.write == Some(true)),
            cwd,
            model: input.model,
            phase: None,
            timeout: None,
            worktree: None,
            include_cross_owner: Some(input.include_cross_owner == Some(true)),
        };
        let inherited = self.inherit(&binding, &requester.vars(), &team)?;
        // Validate first, so that a refused binding does not interrupt the existing binding's turn.
        if binding.include_cross_owner == Some(true) {
            let (home, vars) = (&self.listener.factory.bridge_config.home, inherited.vars());
            let checking = confinement::check_off_thread(&binding, home, &vars);
            crate::util::slow::step(format!("checking {}", client.title()), checking).await?;
        }
        runner::check(client, binding.mode, &inherited.vars())?;
        let record = BindingRecord { name, team, binding, inherited, opened: None };

        let listener = &self.listener;
        let path = BindingRecord::path(&listener.dir, &record.team, &record.name);
        let _file_lock = listener.file_locks.lock(path.clone()).await;
        if let Some(listed) = self.update_in_place(requester, &path, &record).await? {
            return Ok(listed);
        }

        let earlier = listener.end(&path).await;
        let opened = async {
            if let Some(earlier) = &earlier {
                listener.factory.flush_and_close(earlier).await?;
            }
            let (runner, record) = listener.factory.open(record).await?;
            files::make_private(&listener.dir)?;
            files::save(&path, &record).map(|()| (runner, record))
        };
        let (runner, record) = opened.await.inspect_err(|_| {
            earlier.into_iter().for_each(|earlier| listener.start(path.clone(), earlier, None));
        })?;
        let listed = ListedBinding {
            is_served: true,
            ..record.listed(&listener.factory.bridge_config.home)
        };
        lock(&listener.file_stamps).insert(path.clone(), (stamp(&path), None));
        listener.start(path, record, Some(runner));
        Ok(listed)
    }

    /// Updates a binding whose terms are unchanged, without ending its runner or its current turn.
    /// Returns `None` if the binding needs a new runner.
    async fn update_in_place(
        &self,
        requester: &Requester,
        path: &Path,
        new: &BindingRecord,
    ) -> Result<Option<ListedBinding>> {
        let served = lock(&self.listener.served).get(path).cloned();
        let Some(served) = served.filter(|it| lock(&it.record).terms() == new.terms()) else {
            return Ok(None);
        };
        let Some(runner) = served.slot.runner() else { return Ok(None) };
        let name = new.name.to_string();
        match self.hub.ask_for(requester, GetRunner { name: name.clone() }).await {
            Ok(view) if view.agent_id == runner.run().agent_id && view.halt.is_none() => {}
            Err(error) if error.is_hub_access_lost() => return Err(error),
            // Only a new run resumes a stopped agent or recreates a removed agent.
            _ => return Ok(None),
        }
        // Resend this setting as a new run would, since the owner may have changed it at the hub.
        self.hub
            .ask_for(
                requester,
                IncludeCrossOwner { name, include: new.binding.include_cross_owner },
            )
            .await?;
        let record =
            BindingRecord { opened: Some((runner.run().agent_id, new.terms())), ..new.clone() };
        files::save(path, &record)?;
        lock(&runner.inherited).clone_from(&record.inherited);
        *lock(&served.record) = record;
        Ok(Some(self.listener.listed(&served)))
    }

    pub(crate) async fn remove_binding(
        &self,
        requester: &Requester,
        input: RemoveBinding,
    ) -> Result<ListedBinding> {
        let (name, listener) = (Name::parse(&input.name)?, &self.listener);
        // Take a named team without asking the hub, since the owner may have left that team.
        let team = match requester.named_team() {
            Some(team) => team?,
            None => match self.hub.ask_for(requester, ListAgents::default()).await {
                Err(error) if error.is_hub_access_lost() => {
                    return Err(error.hint("Only the hub knows this folder's team. Give --room."));
                }
                roster => roster?.team,
            },
        };
        let path = BindingRecord::path(&listener.dir, &team, &name);
        let _file_lock = listener.file_locks.lock(path.clone()).await;
        let record = listener.end(&path).await.ok_or_else(|| {
            Error::new(
                Code::UnknownBinding,
                format!("this machine has no binding of {name} in {team}"),
            )
        })?;
        remove_all(&path).map(|()| record.listed(&listener.factory.bridge_config.home))
    }
}
