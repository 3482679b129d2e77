//! The operations on bindings, and on the pairing that they are served under.

use std::path::Path;

use crewline_protocol::ops::{
    AddBinding, Done, GetRunner, Identify, IncludeCrossOwner, ListAgents, ListedBinding, Listening,
    Mode, Probe, RemoveBinding, Status,
};
use crewline_protocol::{ClientKind, Code, Error, Name, Result};

use super::Record;
use crate::calls::Asker;
use crate::files;
use crate::files::{remove_all, stamp};
use crate::headless::{self, Binding, confinement};
use crate::{Station, lock};

impl Station {
    pub(crate) async fn add_binding(
        &self,
        asker: &Asker,
        input: AddBinding,
    ) -> Result<ListedBinding> {
        let (name, client) = (Name::for_agent(&input.name)?, ClientKind::parse(&input.client)?);
        let given = Path::new(&asker.context.cwd).join(&input.workspace);
        let cwd = crate::folder::enter(&given)?;
        let team = self.ask_for(asker, Identify::default()).await?.team;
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
        let inherited = self.inherit(&binding, &asker.vars(), &team)?;
        // What can be refused here must not cost the earlier binding its turn.
        if binding.include_cross_owner == Some(true) {
            let (home, vars) = (&self.listener.shared.way_back.home, inherited.vars());
            let checking = confinement::check_apart(&binding, home, &vars);
            crate::slow::step(format!("checking {}", client.title()), checking).await?;
        }
        headless::check(client, binding.mode, &inherited.vars())?;
        let record = Record { name, team, binding, inherited, opened: None };

        let listener = &self.listener;
        let path = Record::path(&listener.dir, &record.team, &record.name);
        let _changing = listener.changing.lock(path.clone()).await;
        if let Some(listed) = self.keep_serving(asker, &path, &record).await? {
            return Ok(listed);
        }

        let earlier = listener.end(&path).await;
        let opened = async {
            if let Some(earlier) = &earlier {
                listener.shared.hand_in(earlier).await?;
            }
            let (runner, record) = listener.shared.open(record).await?;
            files::make_private(&listener.dir)?;
            files::save(&path, &record).map(|()| (runner, record))
        };
        let (runner, record) = opened.await.inspect_err(|_| {
            earlier.into_iter().for_each(|earlier| listener.start(path.clone(), earlier, None));
        })?;
        let listed =
            ListedBinding { is_served: true, ..record.listed(&listener.shared.way_back.home) };
        lock(&listener.read).insert(path.clone(), (stamp(&path), None));
        listener.start(path, record, Some(runner));
        Ok(listed)
    }

    /// Renews a binding whose terms are the same, without ending its runner and so its turn.
    async fn keep_serving(
        &self,
        asker: &Asker,
        path: &Path,
        new: &Record,
    ) -> Result<Option<ListedBinding>> {
        let served = lock(&self.listener.served).get(path).cloned();
        let Some(served) = served.filter(|it| lock(&it.record).terms() == new.terms()) else {
            return Ok(None);
        };
        let Some(runner) = lock(&served.runner).clone() else { return Ok(None) };
        let name = new.name.to_string();
        match self.ask_for(asker, GetRunner { name: name.clone() }).await {
            Ok(view) if view.agent_id == runner.run().agent_id && view.halt.is_none() => {}
            Err(error) if error.is_cut_off() => return Err(error),
            // Only a new run lifts a stop, or brings back an agent that has been removed.
            _ => return Ok(None),
        }
        // As a new run would say, since the owner may have changed that at the hub.
        self.ask_for(asker, IncludeCrossOwner { name, include: new.binding.include_cross_owner })
            .await?;
        let record = Record { opened: Some((runner.run().agent_id, new.terms())), ..new.clone() };
        files::save(path, &record)?;
        lock(&runner.inherited).clone_from(&record.inherited);
        *lock(&served.record) = record;
        Ok(Some(self.listener.listed(&served)))
    }

    pub(crate) async fn remove_binding(
        &self,
        asker: &Asker,
        input: RemoveBinding,
    ) -> Result<ListedBinding> {
        let (name, listener) = (Name::parse(&input.name)?, &self.listener);
        // By name alone, since its owner may have left that team.
        let team = match asker.named_team() {
            Some(team) => team?,
            None => match self.ask_for(asker, ListAgents::default()).await {
                Err(error) if error.is_cut_off() => {
                    return Err(error.hint("Only the hub knows this folder's team. Give --room."));
                }
                roster => roster?.team,
            },
        };
        let path = Record::path(&listener.dir, &team, &name);
        let _changing = listener.changing.lock(path.clone()).await;
        let record = listener.end(&path).await.ok_or_else(|| {
            Error::new(
                Code::UnknownBinding,
                format!("this machine has no binding of {name} in {team}"),
            )
        })?;
        remove_all(&path).map(|()| record.listed(&listener.shared.way_back.home))
    }

    pub(crate) async fn check_signature(&self) -> Result<Done> {
        if self.guarded.is_none() {
            return Err(Error::new(Code::NotPaired, "this machine is paired with no hub"));
        }
        let nonce = format!("{:032x}", fastrand::u128(..));
        self.hub.ask(Probe { nonce: nonce.clone() }).await.map(|echo| Done { ok: echo == nonce })
    }

    pub fn status(&self) -> Status {
        let (bindings, outage) =
            (self.listener.bindings(), self.guarded.as_ref().and_then(|it| it.problem()));
        let connected = self.guarded.as_ref().is_none_or(|it| it.is_connected());
        let revoked = outage.as_ref().is_some_and(|it| it.code == Code::DeviceRevoked);
        let problem =
            outage.or(self.listener.problem()).map(|it| format!("{}. {}", it.message, it.hint));
        let is_wanted = self.guarded.is_some() || !bindings.is_empty() || problem.is_some();
        let (dry_run, in_turn) = (self.listener.is_dry_run(), self.has_a_turn_running());
        let listener = Listening { running: true, connected, revoked, dry_run, problem };
        Status { bindings, in_turn, listener: is_wanted.then_some(listener), ..self.status.clone() }
    }
}
