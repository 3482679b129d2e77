//! Finding and binding the pane of a process that a caller names.

use super::Manual;
use super::{Target, known_client, process_of};
use crate::clients::codex;
use crate::home::folder;
use crate::panes::{Front, Locator};
use crate::seats::Requester;
use crate::seats::routes::InPane;
use crate::seats::seat::Seat;
use crate::sys::process::{self, Process};
use crate::tmux::{self, Listed, Pane};
use crewline_protocol::ops::{
    BindRuntimeIdentity, Candidate, DetectTmuxPane, Detected, NamePane, PaneBound, PaneNaming,
};
use crewline_protocol::{ClientId, Code, Error, Result};
use std::path::Path;

impl Manual {
    /// Finds the pane that a registration names, by its window's process, its id or both.
    pub(super) async fn pane_to_bind(
        &self,
        requester: &Requester,
        window: Option<Process>,
        id: Option<&str>,
    ) -> Result<Option<Pane>> {
        let of_window = match window {
            Some(window) => tmux::pane_of(window.pid).await,
            None => None,
        };
        let Some(id) = id.map(str::trim) else { return Ok(of_window) };
        if let Some(Process { pid, .. }) = window {
            let cause = format!("the process {pid} is not in the pane {id:.40}");
            let error = Error::new(Code::InvalidInput, cause)
                .hint("Give only one of `ui_pid` and `tmux_pane_id`. detect_tmux_pane lists both.");
            return of_window.filter(|pane| pane.id == id).map(Some).ok_or(error);
        }
        // Pane ids are per tmux server, so the caller's server is searched first.
        let mut panes =
            self.panes.all_panes(requester).await?.into_iter().filter_map(|it| it.1.pane);
        let unknown = || Error::new(Code::UnknownPane, format!("no pane has the id {id:.40}"));
        panes.find(|pane| pane.id == id).map(Some).ok_or_else(unknown)
    }

    pub(super) fn is_own_window(
        &self,
        seat: &Seat,
        pane: &Pane,
        window: Option<Process>,
        client: Option<ClientId>,
    ) -> bool {
        match (seat.pane(), window) {
            (Some(own), _) => own.root == pane.root,
            // The caller has no pane yet, so accept its claim to this pane.
            (None, None) => true,
            // Codex's calls come from its app-server, so only the caller knows which window it is
            // in.
            (None, Some(window)) => {
                let is_codex = process::lineage(window.pid)
                    .next()
                    .is_some_and(|it| codex::is_program(&it.name));
                seat.client() == codex::ID && (is_codex || client == Some(codex::ID))
            }
        }
    }

    pub(crate) async fn bind_runtime_identity(
        &self,
        requester: &Requester,
        input: BindRuntimeIdentity,
    ) -> Result<PaneBound> {
        let target = self.caller_as_target(requester).await?;
        let (pane, window) = match input {
            BindRuntimeIdentity { ui_pid: Some(pid), .. } => {
                let window = process_of(pid)?;
                let pane = tmux::pane_of(pid).await;
                (
                    pane.ok_or_else(|| {
                        Error::new(
                            Code::UnknownPane,
                            format!("the process {pid} is in no tmux pane"),
                        )
                    })?,
                    Some(window),
                )
            }
            BindRuntimeIdentity { ui_tty: Some(tty), tmux_pane_id: Some(id), .. } => {
                let path = Path::new("/dev").join(tty.trim());
                let mut panes =
                    self.panes.all_panes(requester).await?.into_iter().filter_map(|it| it.1.pane);
                let pane = panes.find(|pane| pane.id == id.trim() && pane.tty == path);
                (
                    pane.ok_or_else(|| {
                        Error::new(
                            Code::UnknownPane,
                            format!("no pane {id:.40} has the terminal {tty:.80}"),
                        )
                    })?,
                    None,
                )
            }
            _ => {
                return Err(Error::new(
                    Code::InvalidInput,
                    "give `ui_pid`, or both `ui_tty` and `tmux_pane_id`",
                )
                .hint("detect_tmux_pane lists them."));
            }
        };
        let tmux_pane_id = pane.id.clone();
        self.bind_pane(requester, &target, pane, window).await?;
        Ok(PaneBound { ok: true, tmux_pane_id })
    }

    pub(super) async fn bind_pane(
        &self,
        requester: &Requester,
        target: &Target,
        pane: Pane,
        window: Option<Process>,
    ) -> Result<()> {
        let has_tools = requester.acting.page_bytes.is_some();
        let client = target.seat.as_ref().filter(|seat| !seat.is_pane_only());
        let how = if target.name.is_some() { PaneNaming::Update } else { PaneNaming::Add };
        let naming = NamePane { name: target.name.clone(), how, ..NamePane::default() };
        // A seat's tools end with the seat, so the pane's next program gets its mail typed in.
        let locator =
            Locator { pane: pane.clone(), has_tools: has_tools && requester.seat.is_none() };
        self.panes.name_pane(requester, Some(locator), naming).await?;
        let Some(seat) = client else { return Ok(()) };
        seat.bind(|bound| {
            bound.pane = Some(InPane { pane, window, by_hand: true, has_tools: true })
        })
        .await?;
        self.panes.reload().await
    }

    pub(crate) async fn detect_tmux_pane(
        &self,
        requester: &Requester,
        input: DetectTmuxPane,
    ) -> Result<Detected> {
        let client = known_client(&input.agent).unwrap_or(ClientId::CUSTOM);
        let within = input.cwd.map(|cwd| folder::resolved(cwd.as_ref()));
        let candidate = |Listed { pane, target, cwd, command, .. }| {
            let pane: Pane =
                pane.filter(|_| within.as_ref().is_none_or(|it| Path::new(&cwd).starts_with(it)))?;
            let front = Front::of(&pane, &[]).ok()?;
            let is_called_so = command.eq_ignore_ascii_case(input.agent.trim());
            (front.client == client || is_called_so).then(|| Candidate {
                ui_pid: front.main().pid,
                ui_tty: pane.tty.to_string_lossy().into_owned(),
                tmux_pane_id: pane.id,
                target,
                cwd,
                command,
            })
        };
        Ok(Detected {
            candidates: self
                .panes
                .all_panes(requester)
                .await?
                .into_iter()
                .map(|it| it.1)
                .filter_map(candidate)
                .collect(),
        })
    }
}
