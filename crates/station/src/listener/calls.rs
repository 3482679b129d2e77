//! The operations on bindings, and on the pairing that they are served under.

use std::path::Path;

use crewline_protocol::ops::{
    AddBinding, Done, Identify, ListAgents, ListedBinding, Listening, Mode, Probe, RemoveBinding,
    Status,
};
use crewline_protocol::{ClientKind, Code, Error, Name, Result};

use super::Record;
use crate::calls::Asker;
use crate::files::{remove_all, stamp};
use crate::headless::{self, Binding, confinement, state};
use crate::{Station, lock};

impl Station {
    pub(crate) async fn add_binding(
        &self,
        asker: &Asker,
        input: AddBinding,
    ) -> Result<ListedBinding> {
        let (name, client) = (Name::for_agent(&input.name)?, ClientKind::parse(&input.client)?);
        let given = Path::new(&asker.context.cwd).join(&input.workspace);
        let cwd =
            given.join(".").canonicalize().map_err(|cause| Error::file("enter", &given, cause))?;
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
        let inherited = self.inherit(client, &asker.vars(), &team)?;
        // What can be refused here must not cost the earlier binding its turn.
        if binding.include_cross_owner == Some(true) {
            confinement::check_apart(
                &binding,
                &self.listener.shared.way_back.home,
                &inherited.vars(),
            )
            .await?;
        }
        headless::check(client, binding.mode, &inherited.vars())?;
        let record = Record { name, team, binding, inherited, opened: None };

        let listener = &self.listener;
        let _changing = listener.changing.lock().await;
        let path = Record::path(&listener.dir, &record.team, &record.name);

        let earlier = listener.end(&path).await;
        let opened = async {
            let (runner, record) = listener.shared.open(record).await?;
            state::make_private(&listener.dir)?;
            state::save(&path, &record).map(|()| (runner, record))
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

    pub(crate) async fn remove_binding(
        &self,
        asker: &Asker,
        input: RemoveBinding,
    ) -> Result<ListedBinding> {
        let (name, listener) = (Name::parse(&input.name)?, &self.listener);
        // By name alone, since its owner may have left that team.
        let team = match asker.team.as_ref().or(asker.context.team.as_ref()) {
            Some(team) => Name::parse(team)?,
            None => self.ask_for(asker, ListAgents {}).await?.team,
        };
        let _changing = listener.changing.lock().await;
        let path = Record::path(&listener.dir, &team, &name);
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
        let connected = outage.is_none();
        let problem =
            outage.or(self.listener.problem()).map(|it| format!("{}. {}", it.message, it.hint));
        let is_wanted = self.guarded.is_some() || !bindings.is_empty() || problem.is_some();
        let listener =
            Listening { running: true, connected, dry_run: self.listener.is_dry_run(), problem };
        Status { bindings, listener: is_wanted.then_some(listener), ..self.status.clone() }
    }
}
