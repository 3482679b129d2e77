//! The operations on panes.

use std::collections::BTreeMap;
use std::path::Path;

use crewline_protocol::ops::{
    AddPane, Added, CheckPane, Checked, GetRunner, Identify, ListPanes, ListedPane, Membership,
    NamePane, PaneNaming, Panes as PaneList, Registration, ScopeType, UpdateAgent, check_lines,
};
use crewline_protocol::{Code, Error, Result, limits};

use super::Locator;
use super::Panes;
use crate::seats::Requester;
use crate::tmux::{Listed, Server};

impl Panes {
    pub(crate) async fn add_pane(&self, requester: &Requester, input: AddPane) -> Result<Added> {
        let AddPane { name, pane, remark, role } = input;
        let pane = match pane {
            Some(target) => requester.find_pane(&target).await?.live()?,
            None => requester.pane().await.ok_or_else(|| {
                Error::new(
                    Code::NoSeat,
                    "this shell is in neither a client nor a tmux pane, so there is nothing to name",
                )
            })?,
        };
        let naming = NamePane { name: Some(name), remark, role, ..NamePane::default() };
        self.name_pane(requester, Some(Locator { pane, has_tools: false }), naming).await
    }

    pub(crate) async fn update_agent(
        &self,
        requester: &Requester,
        input: UpdateAgent,
    ) -> Result<Added> {
        let UpdateAgent { name, pane, remark } = input;
        let locator = match pane {
            Some(target) => Some(Locator {
                pane: requester.find_pane(&target).await?.live()?,
                has_tools: false,
            }),
            None if remark.is_some() => None,
            None => {
                return Err(Error::new(Code::Usage, "there is nothing to change")
                    .hint("Give a pane, a remark or both."));
            }
        };
        let naming =
            NamePane { name: Some(name), remark, how: PaneNaming::Update, ..NamePane::default() };
        self.name_pane(requester, locator, naming).await
    }

    /// Registers a pane, and starts its seat so that the next call can use it.
    pub(crate) async fn name_pane(
        &self,
        requester: &Requester,
        locator: Option<Locator>,
        mut naming: NamePane,
    ) -> Result<Added> {
        if let Some(locator) = &locator {
            self.refresh_presence().await;
            naming.seat = self.seats.client_in(&locator.pane).map(|seat| seat.key.clone());
            naming.pane = Some(locator.record());
        }
        let before = locator.as_ref().map(|it| self.names(&it.pane)).unwrap_or_default();
        let mut registered = self.hub.ask_for(requester, naming).await?;
        self.reload().await?;
        self.sync_seats(true).await;
        let is_replaced =
            |it: &&Membership| it.team == registered.team && it.name != registered.name;
        let was =
            before.iter().find(is_replaced).map(|it| format!("It was {} until now.", it.name));
        let allowed = self.seats.config().current().panes(Some(registered.team.as_str())).allowed;
        let refusal =
            locator.as_ref().and_then(|it| crate::panes::Front::of(&it.pane, &allowed).err());
        let refusal = refusal.map(|why| format!("Nothing is typed there while {why}."));
        registered.hint =
            [was, refusal].into_iter().flatten().reduce(|one, other| one + " " + &other);
        Ok(Added { registered, pane: locator.map(|it| it.pane.id) })
    }

    pub(crate) async fn list_panes(
        &self,
        requester: &Requester,
        input: ListPanes,
    ) -> Result<PaneList> {
        self.reload().await?;
        let found = match &input.pane {
            Some(target) => {
                vec![(Server::of(&requester.context), requester.find_pane(target).await?)]
            }
            None => self.all_panes(requester).await?,
        };
        let (mut teams, mut panes) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for (server, Listed { id, pane, target, cwd, command, .. }) in found {
            let names = pane.map(|pane| self.names(&pane)).unwrap_or_default();
            for named in names.iter().filter(|it| it.root.is_none()) {
                teams.entry(named.team.to_string()).or_default().push(named.name.clone());
            }
            let socket = server.socket.to_string_lossy().into_owned();
            let registrations = names.into_iter().map(registration).collect();
            panes.push(ListedPane { pane: id, target, cwd, command, socket, registrations });
        }
        Ok(PaneList { teams, panes })
    }

    /// Lists the panes of the caller's tmux server and of all servers in use. Fails only if no pane
    /// is found and a server failed.
    pub(crate) async fn all_panes(&self, requester: &Requester) -> Result<Vec<(Server, Listed)>> {
        let (mut found, mut failure) = (Vec::<(Server, Listed)>::new(), None);
        for server in self.servers(&requester.context) {
            match server.panes().await {
                Ok(panes) => {
                    for listed in panes {
                        // A window that is linked into several sessions is listed for each.
                        if !found.iter().any(|it| it.0 == server && it.1.id == listed.id) {
                            found.push((server.clone(), listed));
                        }
                    }
                }
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        failure.filter(|_| found.is_empty()).map_or(Ok(found), Err)
    }

    pub(crate) async fn check_pane(
        &self,
        requester: &Requester,
        input: CheckPane,
    ) -> Result<Checked> {
        let max = check_lines(input.lines.unwrap_or(limits::DEFAULT_LINES))?;
        let target = input.name;
        let agent = self.hub.ask_for(requester, Identify { name: Some(target.clone()) }).await?;
        let of_seat = agent.seat.and_then(|key| self.seats.get(&key)?.pane());
        let Some(pane) = of_seat.or_else(|| self.registered(&agent.pane?)) else {
            if let Ok(headless) =
                self.hub.ask_for(requester, GetRunner { name: target.clone() }).await
            {
                return headless.checked(target, input.lines);
            }
            let cause = format!("{target} is in no tmux pane on this machine");
            return Err(Error::new(Code::UnknownPane, cause)
                .hint(format!("`crewline log --agent {target}` shows its mail.")));
        };
        let (_, lines) = pane.lines(max).await?;
        let last = &lines[lines.len().saturating_sub(max as usize)..];
        let socket = Some(pane.server.socket.to_string_lossy().into_owned());
        Ok(Checked { target, pane: pane.id, socket, lines: last.len(), output: last.join("\n") })
    }
}

fn registration(Membership { team, root, name, remark }: Membership) -> Registration {
    let (scope_type, scope) = match root {
        Some(root) => (ScopeType::Workspace, folder_of(&root)),
        None => (ScopeType::Team, team.to_string()),
    };
    Registration { scope_type, scope, team, agent: name, remark }
}

/// Returns the folder to show for a team's root. A repository's team is keyed by its Git directory,
/// but people know it by the parent folder.
fn folder_of(root: &str) -> String {
    let around = Path::new(root).parent().filter(|_| root.ends_with("/.git"));
    around.map_or(root.to_owned(), |folder| folder.to_string_lossy().into_owned())
}
