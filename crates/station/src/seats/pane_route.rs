//! What a seat needs from the code that reads and types into tmux panes.
//!
//! That code depends on each client's screen rules, so it is in a later layer and is passed in.

use std::sync::Mutex;
use std::sync::atomic::AtomicBool;

use async_trait::async_trait;
use crewline_protocol::ops::Presence;
use crewline_protocol::{ClientId, Wake};
use tokio::time::Instant;

use super::seat::Seat;
use crate::link::wire::Failure;
use crate::sys::process::Process;
use crate::tmux::Pane;

/// The `tmux-poke` route.
#[async_trait]
pub trait PaneRoute: Send + Sync {
    /// Whether this client's pane is only inferred. Nothing is typed into a pane on a guess.
    fn is_inferred(&self, client: ClientId) -> bool;

    /// Whether Crewline may type into the pane's foreground program.
    fn accepts_typing(&self, pane: &Pane) -> bool;

    /// Reserves the seat's pane, if it shows an empty prompt. The error is why the wake is held.
    async fn reserve<'a>(&self, seat: &'a Seat) -> Result<Box<dyn ReservedPane + 'a>, String>;

    /// Returns the presence that the seat's screen shows, if the screen can be read.
    async fn presence(&self, seat: &Seat) -> Option<Presence>;

    /// Whether a row of the seat's screen starts with `text`.
    async fn shows(&self, seat: &Seat, text: &str) -> bool;
}

/// A pane that showed an empty prompt a moment ago, and that nothing else is typing into.
#[async_trait]
pub trait ReservedPane: Send + Sync {
    /// Whether the pane's program can fetch mail itself. If so, only a notice is typed.
    fn has_tools(&self) -> bool;

    /// Types the wake, and resolves once the program has taken it from its input box.
    async fn send(self: Box<Self>, wake: &Wake) -> Result<(), Failure>;
}

/// What has been learnt about the program in one seat's pane.
#[derive(Default)]
pub struct PaneHistory {
    /// Whether the program has been seen to echo pasted text.
    pub echoes: AtomicBool,
    /// The foreground process when a prompt was last seen.
    pub main: Mutex<Option<Process>>,
    pub first_prompt_at: Mutex<Option<Instant>>,
}
