//! Removing an agent that was spawned here, and perhaps its worktree.

use crewline_protocol::ops::{
    GetRunner, Identify, RemoveAgent, Removed, StopAgent, parse_input, to_json,
};
use crewline_protocol::{Answer, Call, Code, Error, Result};

use crate::Station;
use crate::calls::Asker;

impl Station {
    pub(crate) async fn remove_agent(&self, asker: &Asker, mut call: Call) -> Result<Answer> {
        let RemoveAgent { name, worktree: with_worktree, force } = parse_input(&call.input)?;
        let (with_worktree, force) = (with_worktree == Some(true), force == Some(true));
        let view = self.ask_for(asker, GetRunner { name: name.clone() }).await.ok();
        let record =
            view.as_ref().map(|view| self.spawns.record(view.agent_id)).transpose()?.flatten();
        let worktree = record.as_ref().and_then(|it| it.binding.worktree.as_ref());
        let vars = asker.vars();
        if with_worktree {
            self.ask_for(asker, Identify { name: Some(name.clone()) }).await?;
            if self.ask_for(asker, Identify::default()).await?.agent.is_some() {
                return Err(crate::calls::only_the_owner(call.op));
            }
            let worktree = worktree.ok_or_else(|| {
                Error::new(Code::Usage, format!("no worktree was made for {name} on this machine"))
                    .hint("Leave --worktree out.")
            })?;
            if !force && view.as_ref().is_some_and(|view| view.in_turn) {
                return Err(Error::new(
                    Code::UnsavedWork,
                    format!("{name} is in the middle of a turn"),
                )
                .hint(format!("Let it finish, or `crewline stop {name}`.")));
            }
            if !force {
                worktree.check_saved(&vars).await?;
            }
            self.stop_agent(asker, StopAgent { name }).await?;
            if !force {
                // It may have written meanwhile.
                worktree.check_saved(&vars).await?;
            }
            worktree.remove(&vars).await?;
            call.input["worktree"] = false.into();
        }
        let mut removed: Removed =
            serde_json::from_value(self.hub.call(call).await?.output).map_err(Error::internal)?;
        removed.hint = worktree.map(|it| {
            let fate = if with_worktree { "are gone" } else { "are left as they are" };
            format!("Its worktree {} and the branch {} {fate}.", it.path.display(), it.branch)
        });
        if let Some(record) = &record {
            self.spawns.forget(record.agent).await;
        }
        self.panes.renew().await?;
        Ok(Answer { output: to_json(removed), handover: None })
    }
}
