//! Coming from tmux-team: taking its stores over, and using its file until then.

mod fallback;
mod migrate;
mod stores;

use crewline_protocol::ops::{Added, NamePane, PaneNaming};
use crewline_protocol::{Acting, Result, Who};

pub use self::fallback::Fallbacks;
use self::stores::Entry;
use crate::Station;
use crate::calls::Asker;
use crate::panes::Locator;
use crate::tmux::Pane;

impl Station {
    /// `scope` says which team, and is the owner's.
    async fn take_entry(
        &self,
        scope: &Asker,
        entry: &Entry,
        pane: Option<Pane>,
        how: PaneNaming,
    ) -> Result<Added> {
        let Entry { name, remark, preamble, .. } = entry.clone();
        let naming = NamePane { name: Some(name), remark, preamble, how, ..NamePane::default() };
        self.name_pane(scope, pane.map(|pane| Locator { pane, has_tools: false }), naming).await
    }
}

impl Asker {
    /// The owner, where this caller is.
    fn as_owner(&self) -> Self {
        let acting = Acting { folder: Some(self.context.folder()), ..Acting::new(Who::Owner) };
        Self { acting, team: None, ..self.clone() }
    }
}
