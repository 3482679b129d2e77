//! Finding a client, or one of its parts, in the registry.

use std::path::PathBuf;

use crewline_protocol::{ClientId, ClientProfile, Code, Error, Name, Result};
use serde_json::Value;
use tokio::sync::mpsc::UnboundedSender;

use super::{all, catalog};
use crate::client::headless::adapter::Adapter;
use crate::client::screen::ScreenRules;
use crate::client::setup::Setup;
use crate::client::transcript::TranscriptFormat;
use crate::client::{BridgeRoute, Client, WindowRules};
use crate::link::wire::{Context, Posted, Via};
use crate::sys::process::{self, Info, RUN_VAR, Vars};
use crate::{git, tmux};

/// A client's names, by its id.
pub trait ClientNames {
    /// The client's name as its vendor writes it.
    fn title(self) -> &'static str;

    /// The name of the client's program, which is also the automatic name of its first window.
    fn label(self) -> Name;
}

impl ClientNames for ClientId {
    fn title(self) -> &'static str {
        catalog().title(self)
    }

    fn label(self) -> Name {
        catalog().label(self)
    }
}

pub fn get(id: ClientId) -> Option<&'static Client> {
    all().find(|client| client.profile.id == id)
}

pub fn profile(id: ClientId) -> Result<&'static ClientProfile> {
    let unknown = || Error::new(Code::UnknownClient, format!("no client is called {id:?}"));
    catalog().get(id).ok_or_else(unknown)
}

/// Reads a client's name as a user typed it.
pub fn parse(name: &str) -> Result<ClientId> {
    catalog().parse(name)
}

/// The clients that Crewline can be installed in.
pub fn installable() -> Vec<ClientId> {
    all().filter(|client| client.setup.is_some()).map(|client| client.profile.id).collect()
}

/// The clients that can be run headless.
pub fn runnable() -> Vec<ClientId> {
    all().filter(|client| client.headless.is_some()).map(|client| client.profile.id).collect()
}

/// Lists clients for a help text or a hint, as in `claude, codex or gemini`.
pub fn one_of(ids: &[ClientId]) -> String {
    let labels = Vec::from_iter(ids.iter().map(|id| id.label().to_string()));
    match labels.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} or {last}", rest.join(", ")),
        _ => labels.concat(),
    }
}

pub fn adapter(id: ClientId) -> Result<&'static Adapter> {
    get(id).and_then(|client| client.headless.as_ref()).ok_or_else(|| {
        Error::new(Code::UnknownClient, format!("{id} cannot be run headless"))
            .hint(format!("Name {}.", one_of(&runnable())))
    })
}

pub fn setup(id: ClientId) -> Result<&'static Setup> {
    get(id).and_then(|client| client.setup.as_ref()).ok_or_else(|| {
        Error::new(Code::UnknownClient, format!("Crewline cannot be installed in {id}"))
    })
}

/// The folder of a client's settings, for a user with these variables.
pub fn config_dir(id: ClientId, vars: &Vars) -> Result<PathBuf> {
    let dir = (setup(id)?.config_dir)(vars);
    dir.and_then(|dir| std::path::absolute(dir).ok()).ok_or_else(|| {
        let cause = format!("cannot tell where {} keeps its settings", id.title());
        Error::new(Code::FileError, cause).hint("Set HOME.")
    })
}

/// Whether the user has ever set the client up.
pub fn has_settings(id: ClientId, vars: &Vars) -> bool {
    config_dir(id, vars).is_ok_and(|dir| dir.is_dir())
}

pub fn tested_version(id: ClientId) -> Option<&'static str> {
    get(id)?.tested_version
}

pub fn window_rules(id: ClientId) -> Option<&'static WindowRules> {
    get(id)?.windows.as_ref()
}

pub fn transcript_format(id: ClientId) -> Option<&'static TranscriptFormat> {
    get(id)?.transcript.as_ref()
}

pub fn screen_rules(id: ClientId) -> Option<&'static ScreenRules> {
    window_rules(id)?.screen.as_ref()
}

pub(super) fn with_windows() -> impl Iterator<Item = (ClientId, &'static WindowRules)> + Clone {
    all().filter_map(|client| Some((client.profile.id, client.windows.as_ref()?)))
}

/// The client that a program's name and arguments belong to.
pub fn of_command(name: &str, args: &[String]) -> Option<ClientId> {
    with_windows().find(|(_, rules)| (rules.is_command)(name, args)).map(|(id, _)| id)
}

/// Identifies which client a caller's ancestor process is, if any.
pub fn of_process(info: &Info, context: &Context) -> Option<ClientId> {
    with_windows().find(|(_, rules)| (rules.is_client)(info, context)).map(|(id, _)| id)
}

/// Whether these arguments turn a client's approvals off.
pub fn starts_unrestricted(id: ClientId, args: &[String]) -> bool {
    let rule = window_rules(id).map(|rules| rules.starts_unrestricted);
    rule.unwrap_or(WindowRules::has_a_common_bypass_flag)(args)
}

/// Whether this process runs under a client that was started with its approvals turned off.
pub fn is_under_an_unrestricted_client() -> bool {
    let is_unrestricted = |info: Info| {
        let args = info.process.args();
        Some(starts_unrestricted(of_command(&info.name, &args)?, &args))
    };
    process::lineage(std::process::id()).find_map(is_unrestricted).unwrap_or(false)
}

/// Builds a caller's context, with the variables that the daemon needs in order to identify it.
pub fn context_of(via: Via, cwd: PathBuf, var: impl Fn(&str) -> Option<String>) -> Context {
    let of_clients = with_windows().map(|(_, rules)| rules.context_vars);
    let names = of_clients.chain([&[RUN_VAR], git::reader::VARS, tmux::VARS]).flatten();
    let with_value = |name: &&str| Some((name.to_string(), var(name)?));
    let vars = names.filter_map(with_value).filter(|(_, value)| !value.trim().is_empty()).collect();
    Context { vars, ..Context::new(via, cwd, var) }
}

/// A variable that shows the caller to come from a client's session, with its value.
pub fn session_var(context: &Context) -> Option<(&'static str, &str)> {
    let identifying = with_windows().filter_map(|(_, rules)| rules.session_var);
    let others = with_windows().filter_map(|(_, rules)| rules.inside_var).chain([RUN_VAR]);
    identifying.chain(others).find_map(|name| Some((name, context.var(name)?)))
}

/// What a hook prints, if its event needs no daemon.
pub fn answer_hook_locally(input: &Value) -> Option<Value> {
    with_windows().find_map(|(_, rules)| (rules.answer_hook_locally)(input))
}

/// The route from this bridge to the client that started it, if that client has one.
///
/// Only the nearest client counts, since a client that was started from another inherits its variables.
pub fn bridge_route(
    context: &Context,
    results: UnboundedSender<Posted>,
) -> Option<Box<dyn BridgeRoute>> {
    let client =
        process::lineage(std::process::id()).skip(1).find_map(|it| of_process(&it, context))?;
    window_rules(client)?.bridge_route?(results)
}
