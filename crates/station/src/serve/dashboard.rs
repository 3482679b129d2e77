//! The dashboard's calls about an agent's files.
//!
//! A browser has no folder and no variables, so each call borrows the agent's.

use std::path::Path;
use std::sync::Arc;

use crewline_protocol::ops::{
    Diff, GetMergeQueue, Land, LandOptions, LandReady, OpName, Presence, Snapshots, ViewDiff,
    ViewSnapshots, to_json,
};
use crewline_protocol::{Answer, Code, Error, Result};

use super::Station;
use crate::client::headless::own_vars;
use crate::landing::Workplace;
use crate::link::wire::Context;
use crate::seats::{LentVars, Requester};
use crate::util::slow;

impl Station {
    pub(super) async fn view_diff(&self, requester: &Requester, input: ViewDiff) -> Result<Diff> {
        let workplace = self.landings.workplace(requester, &input.diff.name).await?;
        self.landings.diff(&self.viewer(requester, &workplace), input.diff).await
    }

    pub(super) async fn view_snapshots(
        &self,
        requester: &Requester,
        input: ViewSnapshots,
    ) -> Result<Snapshots> {
        let workplace = self.landings.workplace(requester, &input.name).await?;
        let viewer = self.viewer(requester, &workplace);
        self.activity.list_snapshots(&viewer, viewer.vars(), workplace.agent).await
    }

    /// Lands the work that the caller was shown, and refuses if the author has changed it since.
    pub(super) async fn land_ready(
        &self,
        requester: &Requester,
        input: LandReady,
    ) -> Result<Answer> {
        let queue = self.hub.ask_for(requester, GetMergeQueue {}).await?;
        let mut landings = queue.not_landed.into_iter().map(|entry| entry.landing);
        let ready = landings.find(|it| it.id.to_string() == input.id);
        let Some((name, into, commit)) =
            ready.and_then(|it| Some((it.agent?, it.into, it.ready_commit?)))
        else {
            return Err(Error::new(Code::Changed, "that work is no longer waiting to land"));
        };
        let owner = match requester.pid {
            Some(_) => requester.clone(),
            None => self.owner_beside(requester, name.as_str()).await?,
        };

        let agents = self.hub.all_agents(requester).await?;
        let is_in_a_turn = agents.iter().any(|it| it.name == name && it.state == Presence::Busy);
        let (landings, caller, author) = (self.landings.clone(), owner.clone(), name.to_string());
        let is_unchanged =
            slow::off_thread(async move { landings.has_files_of(&caller, &author, &commit).await });
        if is_in_a_turn || !is_unchanged.await? {
            return Err(Error::new(
                Code::Changed,
                format!("{name} has gone on working since this passed"),
            )
            .hint(format!("Look at its diff, and then run `crewline land {name}`.")));
        }
        let options = LandOptions { into: Some(into), ..LandOptions::default() };
        let mut land = to_json(Land { name: name.to_string(), options, timeout_s: Some(0.0) });
        land["key"] = input.id.into();
        self.landings.order(&owner, OpName::Land, &land).await
    }

    /// The caller in the checkout that an agent's worktree was made from, with that agent's variables.
    async fn owner_beside(&self, requester: &Requester, name: &str) -> Result<Requester> {
        let needs_a_shell = |cause: String| {
            Error::new(Code::NoWorktree, cause)
                .hint(format!("Run `crewline land {name}` in your own checkout."))
        };
        let workplace = self.landings.workplace(requester, name).await?;
        // The daemon's own variables would give the check another PATH, and a reviewer another account.
        let vars = self.vars_of_agent(&workplace).ok_or_else(|| {
            needs_a_shell(format!(
                "{name} is not running, so the variables for the check are unknown"
            ))
        })?;
        let viewer = acting_in(requester, &workplace.cwd, vars.clone());
        let worktree = self.landings.checkout_at(&workplace.cwd, &viewer, &vars.known).await?;
        // The project's commands must come from a checkout that the agent does not write to.
        if worktree.source == worktree.path {
            return Err(needs_a_shell(format!("{name}'s checkout is the only one that is known")));
        }
        Ok(acting_in(requester, &worktree.source, vars))
    }

    /// The caller in an agent's folder. Only Git is run for it, so the daemon's variables will do.
    fn viewer(&self, requester: &Requester, workplace: &Workplace) -> Requester {
        let daemons = || Arc::new(LentVars { known: own_vars(), lost: Vec::new() });
        acting_in(requester, &workplace.cwd, self.vars_of_agent(workplace).unwrap_or_else(daemons))
    }

    /// The variables that a spawned agent was given, or those of an open window.
    fn vars_of_agent(&self, Workplace { agent, seat, .. }: &Workplace) -> Option<Arc<LentVars>> {
        let of_window = || {
            let seat = seat.as_ref()?;
            let window = seat.routes().bound.pane.as_ref().and_then(|pane| pane.window);
            Some(LentVars { known: window.or(seat.process)?.vars(), lost: Vec::new() })
        };
        let vars =
            agent.and_then(|agent| self.supervisor.vars_of_spawned(agent)).or_else(of_window);
        vars.filter(|it| !it.known.is_empty()).map(Arc::new)
    }
}

fn acting_in(requester: &Requester, cwd: &Path, vars: Arc<LentVars>) -> Requester {
    let context = Context { cwd: cwd.to_string_lossy().into_owned(), ..requester.context.clone() };
    Requester { context, lent_vars: Some(vars), ..requester.clone() }
}
