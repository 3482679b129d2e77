//! The registry of clients, and a module for each vendor.
//!
//! To add a client, write a module that defines a [`Client`], and list it in [`BUILT_IN`].

mod claude;
pub(crate) mod codex;
mod cursor;
mod gemini;
mod hermes;
mod lookup;
mod openclaw;
mod opencode;
#[cfg(test)]
mod tests;
mod vscode;
mod windows;
mod windsurf;
mod zcode;

use std::sync::{LazyLock, OnceLock};

use crewline_protocol::Catalog;

pub use self::lookup::*;
pub use self::windows::WindowTrackers;
use crate::client::Client;

/// The built-in clients. Help texts, `install` and the choice of a route all follow this order.
const BUILT_IN: &[&Client] = &[
    &claude::CLIENT,
    &codex::CLIENT,
    &gemini::CLIENT,
    &opencode::CLIENT,
    &openclaw::CLIENT,
    &hermes::CLIENT,
    &cursor::CLIENT,
    &vscode::CLIENT,
    &windsurf::CLIENT,
    &zcode::CLIENT,
];

static REGISTRY: OnceLock<Vec<&Client>> = OnceLock::new();

/// Adds clients that are defined outside this crate.
///
/// # Panics
///
/// If the registry has already been used. It never changes after that.
pub fn register(added: &[&'static Client]) {
    assert!(REGISTRY.set([BUILT_IN, added].concat()).is_ok(), "the registry is already in use");
}

pub fn all() -> impl Iterator<Item = &'static Client> + Clone {
    REGISTRY.get_or_init(|| BUILT_IN.to_vec()).iter().copied()
}

/// The clients' profiles, which are all that a hub is told about them.
pub fn catalog() -> &'static Catalog {
    static CATALOG: LazyLock<Catalog> =
        LazyLock::new(|| Catalog(all().map(|client| client.profile).collect()));
    &CATALOG
}
