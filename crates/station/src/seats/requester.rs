//! The caller of one operation, and calling the hub on its behalf.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crewline_protocol::ops::{ListAgents, Listed, Op, OpName, to_json};
use crewline_protocol::{Acting, Call, Code, Error, Name, Result, Who};

use super::seat::Seat;
use crate::home::folder;
use crate::link::Hub;
use crate::link::wire::{Context, Via};
use crate::sys::process::Vars;
use crate::tmux::{self, Pane, Server};

/// A caller, with everything known about where it runs.
#[derive(Clone)]
pub struct Requester {
    pub acting: Acting,
    /// The `team` argument of the call.
    pub team: Option<String>,
    pub context: Context,
    /// The calling process. A caller over HTTP has neither a pid nor a seat.
    pub pid: Option<u32>,
    pub seat: Option<Arc<Seat>>,
    /// The variables to use in place of the calling process's, which a browser does not have.
    pub lent_vars: Option<Arc<LentVars>>,
}

/// An agent's variables, for a call that has no process of its own.
pub struct LentVars {
    pub known: Vars,
    /// The names of the secrets whose values were lost when the daemon restarted.
    pub lost: Vec<String>,
}

impl Requester {
    /// The owner, in a team and a folder. The daemon calls as this when it acts by itself.
    pub fn owner_in(team: &Name, cwd: &Path) -> Self {
        let context = Context { cwd: cwd.to_string_lossy().into_owned(), ..Context::default() };
        Self {
            acting: Acting::new(Who::Owner),
            team: Some(team.to_string()),
            context,
            pid: None,
            seat: None,
            lent_vars: None,
        }
    }

    /// The team that the call, or its `CREWLINE_TEAM`, names.
    pub fn named_team(&self) -> Option<Result<Name>> {
        self.team.as_deref().or(self.context.team.as_deref()).map(Name::parse)
    }

    /// Returns the caller's folder. For a bridge this is its seat's folder, because the bridge
    /// process stays in the folder where it was started.
    pub fn cwd(&self) -> PathBuf {
        let seat = self.seat.as_ref().filter(|_| self.context.via == Via::Bridge);
        folder::resolved(seat.map_or(self.context.cwd.clone(), |seat| seat.cwd()).as_ref())
    }

    /// The pane that the caller is in.
    pub(crate) async fn pane(&self) -> Option<Pane> {
        match &self.seat {
            // The calling process may be in another pane, if the client's windows share a server.
            Some(seat) => seat.pane(),
            None => tmux::pane_of(self.pid?).await,
        }
    }

    pub(crate) async fn find_pane(&self, target: &str) -> Result<tmux::Listed> {
        Server::of(&self.context).find(target, self.pane().await.as_ref()).await
    }

    /// Returns an asker that acts as the owner, from this caller's folder.
    pub fn as_owner(&self) -> Self {
        let acting = Acting { folder: Some(self.context.folder()), ..Acting::new(Who::Owner) };
        Self { acting, team: None, ..self.clone() }
    }
}

impl Hub {
    /// Calls the hub as `requester`, in the team that it named.
    pub async fn ask_for<I: Op>(&self, requester: &Requester, input: I) -> Result<I::Output> {
        let mut input = to_json(input);
        input["team"] = requester.team.clone().into();
        let answer =
            self.call(Call { op: I::NAME, input, acting: requester.acting.clone() }).await?;
        serde_json::from_value(answer.output).map_err(Error::internal)
    }

    /// Lists the asker's whole team, ignoring the asker's page size limit.
    pub async fn all_agents(&self, requester: &Requester) -> Result<Vec<Listed>> {
        let acting = Acting { page_bytes: None, ..requester.acting.clone() };
        Ok(self
            .ask_for(&Requester { acting, ..requester.clone() }, ListAgents::default())
            .await?
            .agents)
    }
}

pub fn owner_only_error(op: OpName) -> Error {
    Error::new(
        Code::Forbidden,
        format!("only the owner may call `{op}`, and this runs as an agent"),
    )
}
