//! A client's live windows, by process.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use crate::seats::seat::Seat;
use crate::sys::process::Process;
use crate::util::lock;

/// A client module's state for one window.
pub trait SeatedWindow {
    fn seat(&self) -> &Seat;
}

/// Holds each window until its seat ends.
pub struct WindowMap<W>(Mutex<HashMap<Process, Arc<W>>>);

impl<W> Default for WindowMap<W> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<W: SeatedWindow> WindowMap<W> {
    pub fn get(&self, process: Process) -> Option<Arc<W>> {
        self.live().get(&process).cloned()
    }

    pub fn with_pid(&self, pid: u32) -> Option<Arc<W>> {
        self.live().iter().find(|(process, _)| process.pid == pid).map(|(_, it)| it.clone())
    }

    /// Returns the process's window, starting it if necessary. A hook and a bridge can join at the
    /// same time, and only one of them may start it.
    pub fn get_or_start(&self, process: Process, start: impl FnOnce() -> Arc<W>) -> Arc<W> {
        self.live().entry(process).or_insert_with(start).clone()
    }

    pub fn all(&self) -> Vec<Arc<W>> {
        self.live().values().cloned().collect()
    }

    fn live(&self) -> MutexGuard<'_, HashMap<Process, Arc<W>>> {
        let mut windows = lock(&self.0);
        windows.retain(|_, window| !window.seat().ended.is_cancelled());
        windows
    }
}
