//! The `tmux-poke` route, as seats see it.

use async_trait::async_trait;
use crewline_protocol::ops::Presence;
use crewline_protocol::{ClientId, Wake};

use super::typist::Typist;
use super::{Front, inspector};
use crate::clients;
use crate::link::wire::Failure;
use crate::seats::pane_route::{PaneRoute, ReservedPane};
use crate::seats::seat::Seat;
use crate::tmux::Pane;

pub struct TmuxPoke;

#[async_trait]
impl PaneRoute for TmuxPoke {
    fn is_inferred(&self, client: ClientId) -> bool {
        clients::window_rules(client).is_some_and(|rules| rules.shares_a_server)
    }

    fn accepts_typing(&self, pane: &Pane) -> bool {
        Front::of(pane, &[]).is_ok()
    }

    async fn reserve<'a>(&self, seat: &'a Seat) -> Result<Box<dyn ReservedPane + 'a>, String> {
        Ok(Box::new(Typist::ready(seat).await?))
    }

    async fn presence(&self, seat: &Seat) -> Option<Presence> {
        inspector::presence(seat).await
    }

    async fn shows(&self, seat: &Seat, text: &str) -> bool {
        inspector::shows(seat, text).await
    }
}

#[async_trait]
impl ReservedPane for Typist<'_> {
    fn has_tools(&self) -> bool {
        self.has_tools()
    }

    async fn send(self: Box<Self>, wake: &Wake) -> Result<(), Failure> {
        self.type_wake(wake).await
    }
}
