//! The running station: its socket, working out who is calling, and passing each call on.

mod alerts;
mod caller;
mod calls;
mod dashboard;
mod process_watches;
mod settings;
mod socket;
mod station;
mod status;
mod without_tools;

pub use self::station::{Options, Station};
