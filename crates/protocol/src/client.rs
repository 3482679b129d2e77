//! What a hub needs to know about clients.
//!
//! This crate names no client. The station's registry supplies a [`Catalog`], and a client that is
//! missing from it still works, under its id.

use serde_json::Value;

use crate::mcp::ToolLimits;
use crate::open_id::open_id;
use crate::{Code, Error, Key, Name, Route};

open_id! {
    /// A client's id on the wire and in the store, such as `claude-code`.
    pub struct ClientId;
}

impl ClientId {
    /// A program that Crewline knows only by its bridge or its pane.
    pub const CUSTOM: Self = Self::new("custom");
}

/// A client's names and limits.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ClientProfile {
    pub id: ClientId,
    /// The client's name as its vendor writes it.
    pub title: &'static str,
    /// The name of its program, which is also the automatic name of its first window.
    pub label: &'static str,
    /// Other names that users type for the client, in lowercase with hyphens.
    pub aliases: &'static [&'static str],
    /// Whether the client's windows join automatically once Crewline is installed in it.
    pub joins_by_itself: bool,
    /// The client's own wake routes, best first.
    pub routes: &'static [Route],
    /// Those of its routes that carry a risk, and are used only if a setting names them.
    pub opt_in_routes: &'static [Route],
    /// The client's limits on a tool call over HTTP.
    pub http_limits: ToolLimits,
    /// Whether the client's tool calls carry a thread id, which identifies a call as this client's.
    pub sends_thread_id: bool,
    /// Whether the client needs an MCP session to stay registered over HTTP.
    pub needs_mcp_session: bool,
}

impl ClientProfile {
    /// The profile of a client with no routes of its own and the usual limits.
    pub const fn new(id: &'static str, title: &'static str) -> Self {
        Self {
            id: ClientId::new(id),
            title,
            label: id,
            aliases: &[],
            joins_by_itself: false,
            routes: &[],
            opt_in_routes: &[],
            http_limits: ToolLimits::DEFAULT,
            sends_thread_id: false,
            needs_mcp_session: false,
        }
    }
}

/// The profiles of all the clients that a machine knows.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Catalog(pub Vec<ClientProfile>);

impl Catalog {
    pub fn get(&self, id: ClientId) -> Option<&ClientProfile> {
        self.0.iter().find(|profile| profile.id == id)
    }

    /// Finds a client by id, label or alias. Ignores case, and treats `_` and spaces as `-`.
    pub fn parse(&self, text: &str) -> crate::Result<ClientId> {
        let name = text.trim().to_lowercase().replace(['_', ' '], "-");
        let has_name = |profile: &&ClientProfile| {
            [profile.id.as_str(), profile.label].iter().chain(profile.aliases).any(|it| *it == name)
        };
        self.0.iter().find(has_name).map(|profile| profile.id).ok_or_else(|| {
            let labels = Vec::from_iter(self.0.iter().map(|profile| profile.label));
            Error::new(Code::UnknownClient, format!("no client is called {text:?}"))
                .hint(format!("Name one of these: {}.", labels.join(", ")))
        })
    }

    /// The automatic name of the client's first window.
    pub fn label(&self, id: ClientId) -> Name {
        let fallback = if id == ClientId::CUSTOM { "agent" } else { id.as_str() };
        Name::from_folder(self.get(id).map_or(fallback, |profile| profile.label))
    }

    /// The automatic name for a client that is known only by the name that it gave itself over MCP, such
    /// as `cursor-vscode`. Returns `None` for a library's default name, which identifies no client.
    pub fn label_of_mcp_client(&self, name: &str) -> Option<Name> {
        const FILLERS: [&str; 9] =
            ["mcp", "client", "cli", "sdk", "rmcp", "example", "test", "python", "typescript"];
        let name = name.to_lowercase();
        let words = name.split(|c: char| !c.is_ascii_alphanumeric());
        let words = Vec::from_iter(
            words.filter(|word| !word.is_empty() && !FILLERS.contains(word)).take(3),
        );
        let known =
            (1..=words.len()).rev().find_map(|count| self.parse(&words[..count].join("-")).ok());
        match known.and_then(|id| self.get(id)) {
            // Such a client's real windows are recognised by their process, and keep its name.
            Some(profile) if profile.joins_by_itself => None,
            Some(profile) => Some(self.label(profile.id)),
            None => Name::for_agent(&words.join("-")).ok(),
        }
    }

    /// The client's name for use in a sentence, or "its client" if the client is unknown.
    pub fn title(&self, id: ClientId) -> &'static str {
        self.get(id).map_or("its client", |profile| profile.title)
    }

    pub fn joins_by_itself(&self, id: ClientId) -> bool {
        self.get(id).is_some_and(|profile| profile.joins_by_itself)
    }

    /// The limits on a tool call from a caller whose process is unknown, as over HTTP.
    ///
    /// A thread id identifies the client better than the name that the caller gave.
    pub fn tool_limits(&self, named: ClientId, has_thread_id: bool) -> ToolLimits {
        let by_thread_id = self.0.iter().find(|profile| has_thread_id && profile.sends_thread_id);
        by_thread_id.or(self.get(named)).map_or(ToolLimits::DEFAULT, |profile| profile.http_limits)
    }

    /// Every route to a window or a pane, in the default order.
    pub fn routes(&self) -> Vec<Route> {
        let own = self.0.iter().flat_map(|profile| profile.routes);
        own.chain(&[Route::CHANNEL, Route::TMUX_POKE]).copied().collect()
    }

    pub fn is_opt_in(&self, route: Route) -> bool {
        self.0.iter().any(|profile| profile.opt_in_routes.contains(&route))
    }

    /// Checks the value of a setting that lists routes, as normalised by [`Key::check`]. Other settings pass.
    pub fn check_routes(&self, key: Key, value: &Value) -> crate::Result<()> {
        let (Key::Routes | Key::ExtraRoutes, Some(list)) = (key, value.as_str()) else {
            return Ok(());
        };
        let known = Vec::from_iter(self.routes().iter().map(Route::to_string));
        let mut named = list.split(", ").filter(|name| !name.is_empty());
        if list == "none" || named.all(|name| known.iter().any(|it| it == name)) {
            return Ok(());
        }
        Err(Error::new(Code::InvalidConfig, format!("{key} cannot be {list:?}"))
            .hint(format!("Give none, or some of these with commas: {}.", known.join(", "))))
    }
}
