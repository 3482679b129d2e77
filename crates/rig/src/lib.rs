//! Runs Crewline and the real coding clients in a throwaway [`World`], against scripted models.
//!
//! The rig knows nothing of the product's code: it starts programs and looks at what a user or a
//! model would see. Whatever goes wrong is a panic, and every wait has a deadline. Linux only.

mod authority;
mod client;
mod command;
mod connection;
mod http;
mod installed;
mod mcp;
mod mcp_http;
mod model;
mod page;
mod postgres;
mod process;
mod promises;
mod reaper;
mod relay;
mod running;
mod tmux;
mod wait;
mod window;
mod world;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use authority::Authority;
pub use command::{Command, Output};
pub use connection::{Connection, Response};
pub use http::http;
pub use installed::chromium;
pub use mcp::McpClient;
pub use mcp_http::{HttpMcpClient, Pending};
pub use model::{
    Gate, Model, Outage, Request, Step, background_shell, computed, fail, native, needs_approval,
    say, shell, tool,
};
pub use page::Page;
pub use postgres::Postgres;
pub use process::{alive, ancestors, children, private_mebibytes, signal};
pub use promises::{assert_generated, assert_promises_kept};
pub use relay::{Forward, Relay};
pub use running::Running;
pub use rustix::process::Signal;
pub use wait::{Outcome, eventually};
pub use window::{Window, WindowBuilder};
pub use world::World;

/// Locks a mutex and ignores poisoning, because the report on a failed test reads state that was
/// locked during the panic.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
