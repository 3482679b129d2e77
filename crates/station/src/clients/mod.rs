//! The registry of clients, and a module for each vendor.
//!
//! To add a client, write a module that defines a [`Client`], and list it in [`BUILT_IN`]. The owner's
//! `config.toml` can add agents that speak the Agent Client Protocol.

mod acp_agents;
mod claude;
pub(crate) mod codex;
mod copilot;
mod cursor;
mod gemini;
mod hermes;
mod kilo;
mod kimi;
mod lookup;
mod openclaw;
mod opencode;
mod pi;
mod qwen;
#[cfg(test)]
mod tests;
mod vscode;
mod windows;
mod windsurf;
mod zcode;

use std::sync::{LazyLock, Mutex};

use crewline_protocol::{Catalog, Code, Error, Result};

pub use self::lookup::*;
pub use self::windows::WindowTrackers;
use crate::client::Client;
use crate::home::Home;
use crate::home::acp_entries::AcpEntry;
use crate::home::config::{self, Loaded};
use crate::util::lock;

/// The built-in clients. Help texts, `install` and the choice of a route all follow this order.
const BUILT_IN: &[&Client] = &[
    &claude::CLIENT,
    &codex::CLIENT,
    &gemini::CLIENT,
    &opencode::CLIENT,
    &pi::CLIENT,
    &qwen::CLIENT,
    &kilo::CLIENT,
    &copilot::CLIENT,
    &kimi::CLIENT,
    &openclaw::CLIENT,
    &hermes::CLIENT,
    &cursor::CLIENT,
    &vscode::CLIENT,
    &windsurf::CLIENT,
    &zcode::CLIENT,
];

/// One state of the registry. It is never freed, since a turn may still use it after a change.
struct Registry {
    /// The clients that are defined in code.
    fixed: Vec<&'static Client>,
    entries: Vec<AcpEntry>,
    clients: Vec<&'static Client>,
    catalog: Catalog,
}

static REGISTRY: LazyLock<Mutex<&Registry>> =
    LazyLock::new(|| Mutex::new(Registry::new(BUILT_IN.to_vec(), Vec::new())));

impl Registry {
    fn new(fixed: Vec<&'static Client>, entries: Vec<AcpEntry>) -> &'static Self {
        let is_kept = |client: &&Client| entries.iter().all(|it| it.id != client.profile.id);
        let kept = fixed.iter().copied().filter(is_kept);
        let added = entries.iter().map(|it| acp_agents::of_entry(it, get_in(&fixed, it)));
        let clients = Vec::from_iter(kept.chain(added));
        let catalog = Catalog(clients.iter().map(|client| client.profile).collect());
        Box::leak(Box::new(Self { fixed, entries, clients, catalog }))
    }
}

/// Finds the client that already has an entry's name.
fn get_in(clients: &[&'static Client], entry: &AcpEntry) -> Option<&'static Client> {
    let catalog = Catalog(clients.iter().map(|client| client.profile).collect());
    let id = catalog.parse(entry.id.as_str()).ok()?;
    clients.iter().copied().find(|client| client.profile.id == id)
}

/// Adds clients that are defined outside this crate.
pub fn register(added: &[&'static Client]) {
    let mut registry = lock(&REGISTRY);
    *registry = Registry::new([&registry.fixed, added].concat(), registry.entries.clone());
}

/// Makes the registry hold the agents that the owner has configured, and returns its catalog.
pub fn configure(entries: Vec<AcpEntry>) -> Result<Catalog> {
    let mut registry = lock(&REGISTRY);
    for entry in &entries {
        // An entry may only replace a built-in one of the same kind.
        let is_replaceable = |it: &&Client| {
            it.profile.id == entry.id
                && it.headless.as_ref().is_some_and(|it| it.driver.is_sandboxed())
        };
        if let Some(client) = get_in(&registry.fixed, entry).filter(|it| !is_replaceable(it)) {
            let cause = format!(
                "[clients.{}] has the name of {}, which is built in",
                entry.id, client.profile.title
            );
            return Err(Error::new(Code::InvalidConfig, cause).hint("Give the entry another name."));
        }
    }
    if registry.entries != entries {
        *registry = Registry::new(registry.fixed.clone(), entries);
    }
    Ok(registry.catalog.clone())
}

/// Loads a home's settings, and with them its configured agents.
pub fn load_config(home: &Home) -> Result<Loaded> {
    config::load(&home.config(), configure)
}

pub fn all() -> impl Iterator<Item = &'static Client> + Clone {
    let registry = *lock(&REGISTRY);
    registry.clients.iter().copied()
}

/// The clients' profiles, which are all that a hub is told about them.
pub fn catalog() -> &'static Catalog {
    let registry = *lock(&REGISTRY);
    &registry.catalog
}
