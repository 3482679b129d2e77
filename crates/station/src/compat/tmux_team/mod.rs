//! Moving from tmux-team: importing its stores, and using its file until then.

mod fallback;
mod migrate;
mod stores;

use std::sync::Arc;

use crewline_protocol::Result;
use crewline_protocol::ops::{Added, NamePane, PaneNaming};

use self::fallback::Fallbacks;
use self::stores::Entry;
use crate::link::Hub;
use crate::panes::Locator;
use crate::panes::Panes;
use crate::seats::Requester;
use crate::seats::Seats;
use crate::tmux::Pane;

/// Runs `migrate`, and lends a team the agents and settings of a file that has not been migrated.
pub struct TmuxTeam {
    hub: Hub,
    seats: Arc<Seats>,
    panes: Arc<Panes>,
    fallbacks: Fallbacks,
}

impl TmuxTeam {
    pub fn new(hub: Hub, seats: Arc<Seats>, panes: Arc<Panes>) -> Self {
        Self { hub, seats, panes, fallbacks: Fallbacks::default() }
    }

    /// Registers one entry's agent and pane. `scope` acts as the owner, and selects the team.
    async fn take_entry(
        &self,
        scope: &Requester,
        entry: &Entry,
        pane: Option<Pane>,
        how: PaneNaming,
    ) -> Result<Added> {
        let Entry { name, remark, preamble, .. } = entry.clone();
        let naming = NamePane { name: Some(name), remark, preamble, how, ..NamePane::default() };
        self.panes
            .name_pane(scope, pane.map(|pane| Locator { pane, has_tools: false }), naming)
            .await
    }
}
