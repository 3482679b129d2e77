//! Commands that are run inside a client that has no Crewline tools, as after `!`.
//!
//! Such a window cannot fetch mail or receive its client's own wakes. In a tmux pane it is treated
//! like any other program: its mail is typed in, and it answers with a command or on its screen.

use crewline_protocol::ops::OpName;

use crate::clients::setup;
use crate::install::windows;
use crate::link::wire::Via;
use crate::panes::Front;
use crate::seats::Requester;
use crate::serve::Station;
use crate::serve::caller::Origin;
use crate::sys::process::{self};
use crate::tmux;

impl Station {
    /// Returns the pane as a command's origin, if the command's client lacks Crewline's tools.
    ///
    /// This applies in a registered pane, and to `this NAME`, which registers the pane.
    pub(crate) async fn origin_without_tools(
        &self,
        origin: &Origin,
        op: OpName,
        requester: &mut Requester,
    ) -> Option<Origin> {
        let (&Origin::Client(client, process), Via::Command) = (origin, requester.context.via)
        else {
            return None;
        };
        let window = process::info(process.pid)?;
        let registered = self.panes.pane_of_process(std::slice::from_ref(&window));
        let concerns_its_pane = registered.is_some() || op == OpName::RegisterAgent;
        if !concerns_its_pane || !windows::started_without_crewline(client, &window) {
            return None;
        }
        let pane = tmux::pane_of(window.process.pid).await?;
        let is_in_front = Front::of(&pane, &[])
            .is_ok_and(|it| it.client == client && it.includes(window.process));
        if !is_in_front || !(setup(client).ok()?.is_window)(&window) {
            return None;
        }
        if let Some(seat) = self.seats.client_in(&pane) {
            if seat.process != Some(window.process) {
                return None;
            }
            // An earlier command joined the window as a client, but no wake can reach that seat.
            seat.end().await;
            self.panes.sync_seats(true).await;
        }
        Some(match registered {
            Some((key, _)) => Origin::Pane { key, is_owners_shell: false },
            None => {
                // The call becomes an `add` of the caller's own pane, and can do nothing else. Use
                // the window's pid to find the pane, since the command may have its own terminal.
                requester.pid = Some(window.process.pid);
                Origin::Owner
            }
        })
    }
}
