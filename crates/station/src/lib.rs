//! The station: the part on each machine that knows processes and clients, and carries wakes out.
//!
//! It decides nothing about mail and never opens the database. It works out who is calling, tells
//! its hub what happens at each seat, and delivers the wakes that the hub gives it, all through
//! the serialisable calls of a [`HubLink`].

mod alerts;
pub mod attach;
mod blockers;
mod caller;
mod calls;
mod channels;
mod clients;
pub mod config;
mod courier;
pub mod credentials;
pub mod doctor;
mod files;
pub mod folder;
mod frame;
pub mod headless;
mod home;
pub mod install;
mod keyed_lock;
mod link;
pub mod listener;
mod manual;
mod paired;
mod panes;
pub mod platform;
mod pokes;
mod process;
#[cfg(test)]
mod properties;
mod reporter;
mod routes;
mod seat;
mod seats;
mod settings;
mod signs;
mod slow;
mod socket;
mod spawns;
mod station;
mod tethers;
mod tls;
mod tmux;
mod tmux_team;
pub mod version;
pub mod wire;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use crate::channels::{is_under_an_unrestricted_client, post_of};
pub use crate::clients::claude::{hook as claude_hook, inbox as claude_inbox};
pub use crate::files::{is_executable, read_credential, read_json, read_optional, write_private};
pub use crate::home::Home;
pub use crate::link::HubLink;
pub use crate::paired::Pairing;
pub use crate::spawns::{damaged_spawns, spawned_binding};
pub use crate::station::{Options, Station};

/// Nothing here is left half-changed under a lock, so a panic elsewhere need not spread.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}
