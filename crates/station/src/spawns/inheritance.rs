//! The folder and the environment that a spawned agent takes from its caller.

use std::path::PathBuf;

use crewline_protocol::ops::{GetRunner, Halt, Identify, Resume};
use crewline_protocol::{ClientKind, Key, Name, Result};

use super::vars_of;
use crate::caller::Origin;
use crate::calls::Asker;
use crate::headless::{Inherited, RUN_VAR};
use crate::process::{self, Vars};
use crate::wire::Via;
use crate::{Station, folder, lock};

impl Asker {
    /// Under a client they are the client's. A model can set its command's `PATH`, and would so
    /// choose what the daemon runs outside its sandbox.
    pub(crate) fn vars(&self) -> Vars {
        let ancestors: Vec<_> = self.pid.into_iter().flat_map(process::lineage).skip(1).collect();
        let mut outermost_first = ancestors.iter().rev().map(|it| it.process.vars());
        let client = ancestors.iter().find(|it| Origin::of_client(it, &self.context).is_some());
        (outermost_first.find(|vars| vars.contains_key(RUN_VAR)))
            .or_else(|| client.map(|it| it.process.vars()))
            .unwrap_or_else(|| vars_of(self.pid, self.context.via == Via::Bridge))
    }

    pub(super) fn cwd(&self) -> PathBuf {
        let seat = self.seat.as_ref().filter(|_| self.context.via == Via::Bridge);
        folder::resolved(seat.map_or(self.context.cwd.clone(), |seat| seat.cwd()).as_ref())
    }
}

impl Station {
    pub(crate) fn inherit(
        &self,
        client: ClientKind,
        vars: &Vars,
        team: &Name,
    ) -> Result<Inherited> {
        Inherited::of(
            client,
            vars,
            &self.config().current().list(Key::HeadlessEnv, Some(team.as_str())),
        )
    }

    /// An agent that is failing takes its variables anew, since one of them may be the cause.
    pub(crate) async fn before_resuming(&self, asker: &Asker, input: &Resume) -> Result<()> {
        let Ok(view) = self.ask_for(asker, GetRunner { name: input.name.clone() }).await else {
            return Ok(());
        };
        let runner = lock(&self.spawns.runners).get(&view.agent_id).cloned();
        let Some((runner, mut record)) = runner.zip(self.spawns.record(view.agent_id)?) else {
            return Ok(());
        };
        let is_failing = view.problem.is_some() && view.halt != Some(Halt::Stopped);
        // Only the hub knows whose a token is.
        let is_owner = self.ask_for(asker, Identify::default()).await?.agent.is_none();
        if is_owner && (is_failing || !lock(&runner.inherited).missing().is_empty()) {
            record.inherited = self.inherit(view.client, &asker.vars(), &view.team)?;
            self.spawns.save(&record)?;
            *lock(&runner.inherited) = record.inherited;
        }
        Ok(())
    }
}
