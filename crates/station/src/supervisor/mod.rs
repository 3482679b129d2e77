//! The supervisor, which keeps this daemon's spawned agents and bindings running.

pub mod listener;
mod slot;
pub mod spawns;

use std::cell::LazyCell;
use std::sync::Arc;

use futures_util::future::join_all;

use self::listener::Listener;
pub use self::slot::is_final;
use self::spawns::Spawns;
use crate::activity::Activity;
use crate::clients::WindowTrackers;
use crate::link::Hub;
use crate::panes::Panes;
use crate::runner::Runner;
use crate::runner::RunnerEvent;
use crate::seats::Seats;
use crate::sys::process::{self, Vars};
use crate::util::lock;

/// Runs the operations that start, stop and remove this machine's agents.
pub(crate) struct Supervisor {
    pub hub: Hub,
    pub seats: Arc<Seats>,
    pub activity: Arc<Activity>,
    pub windows: WindowTrackers,
    pub panes: Arc<Panes>,
    pub spawns: Spawns,
    pub listener: Listener,
}

impl Supervisor {
    /// Every runner that is open now.
    pub fn runners(&self) -> Vec<Arc<Runner>> {
        [self.spawns.runners(), self.listener.runners()].concat()
    }

    /// Restores secrets that were lost in a restart, if this caller has the same values.
    pub fn recover_secrets_from(&self, pid: Option<u32>) {
        let offered = LazyCell::new(|| vars_of(pid, true));
        self.listener.recover_secrets(|| offered.clone());
        for runner in self.runners() {
            let mut inherited = lock(&runner.inherited);
            if !inherited.missing().is_empty() {
                inherited.recover(&offered);
            }
        }
    }

    pub fn has_runners(&self) -> bool {
        !self.spawns.runners().is_empty() || self.listener.has_bindings()
    }

    pub fn has_running_turn(&self) -> bool {
        self.runners().iter().any(|runner| runner.is_in_turn())
    }

    /// Interrupts every turn. The next daemon replays them.
    pub async fn shut_down(&self) {
        let slots = [self.spawns.slots(), self.listener.slots()].concat();
        join_all(slots.iter().map(|slot| slot.stop())).await;
    }
}

/// Returns a caller's environment variables, optionally merged over its parent's. The parent
/// matters because clients pass few of their variables on to a bridge.
pub(crate) fn vars_of(pid: Option<u32>, with_parents: bool) -> Vars {
    let lineage = pid.into_iter().flat_map(process::lineage).take(1 + usize::from(with_parents));
    lineage.collect::<Vec<_>>().iter().rev().flat_map(|info| info.process.vars()).collect()
}

fn log(agent: impl std::fmt::Display, event: &RunnerEvent) {
    match event {
        RunnerEvent::TurnEnded { ending, problem } => {
            tracing::info!(%agent, %ending, problem, "a turn ended")
        }
        RunnerEvent::WouldStart { messages, .. } => {
            tracing::info!(%agent, messages = messages.len(), "a dry run has verified a turn")
        }
        RunnerEvent::Trouble { error } => tracing::warn!(%agent, %error, "a runner is in trouble"),
        _ => {}
    }
}
