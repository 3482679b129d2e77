//! The fixed facts about a client's windows.

use std::path::Path;
use std::sync::Arc;

use crewline_protocol::Result;
use serde_json::Value;
use tokio::sync::mpsc::UnboundedSender;

use super::read_rules::SettingsPaths;
use super::screen::{ScreenRules, SubmitKeys};
use super::{BridgeRoute, WindowTracker};
use crate::git::globs::Globs;
use crate::link::wire::{Context, Posted};
use crate::seats::Seats;
use crate::sys::process::Info;

/// Finds a bridge's own route to its client. The route reports the result of each wake to the
/// sender.
pub type FindBridgeRoute = fn(UnboundedSender<Posted>) -> Option<Box<dyn BridgeRoute>>;

/// How a client's windows are recognised and handled. [`WindowRules::new`] gives the defaults.
pub struct WindowRules {
    /// Starts the part of the daemon that keeps this client's seats.
    pub start: fn(Arc<Seats>) -> Arc<dyn WindowTracker>,
    /// Whether a program's name and arguments are this client's. Used to find the client in a pane.
    pub is_command: fn(&str, &[String]) -> bool,
    /// Whether a caller's ancestor is this client.
    pub is_client: fn(&Info, &Context) -> bool,
    /// Whether the client's arguments turn approvals off.
    pub starts_unrestricted: fn(&[String]) -> bool,

    /// The variables that a caller passes on to the daemon. None is a secret.
    pub context_vars: &'static [&'static str],
    /// The variable by which a detached job of one of its sessions is traced to that seat.
    pub session_var: Option<&'static str>,
    /// A variable that shows only that a process runs inside this client.
    pub inside_var: Option<&'static str>,

    /// How the client's screen is read. Without this, the rules for unknown programs apply.
    pub screen: Option<ScreenRules>,
    /// Reads the user's key bindings from its settings folder, if they change the submit key.
    pub submit_keys: fn(&Path) -> Option<SubmitKeys>,
    /// Reads which files the user has forbidden the client to read.
    pub read_rules: fn(&SettingsPaths) -> Result<Globs>,
    /// Whether a settings folder has an entry for Crewline that the user wrote.
    pub is_set_up_by_hand: fn(&Path) -> bool,
    /// Answers a hook that needs no daemon.
    pub answer_hook_locally: fn(&Value) -> Option<Value>,
    pub bridge_route: Option<FindBridgeRoute>,

    /// Whether the client's windows share one server process, which makes their calls and starts
    /// their bridges late. A caller's process then says nothing about its folder, and its pane can
    /// only be inferred.
    pub shares_a_server: bool,
    /// Whether only typing can wake an idle window, with the client's default settings.
    pub needs_tmux: bool,
    /// Whether the person can turn approvals off with no sign but on the screen.
    pub shows_mode: bool,
    /// Whether the client restarts as its own child, with a project's variables added to the
    /// user's.
    pub relaunches_itself: bool,
}

impl WindowRules {
    pub const fn new(
        start: fn(Arc<Seats>) -> Arc<dyn WindowTracker>,
        is_command: fn(&str, &[String]) -> bool,
        is_client: fn(&Info, &Context) -> bool,
    ) -> Self {
        Self {
            start,
            is_command,
            is_client,
            starts_unrestricted: Self::has_a_common_bypass_flag,
            context_vars: &[],
            session_var: None,
            inside_var: None,
            screen: None,
            submit_keys: |_| None,
            read_rules: |_| Ok(Globs::default()),
            is_set_up_by_hand: |_| false,
            answer_hook_locally: |_| None,
            bridge_route: None,
            shares_a_server: false,
            needs_tmux: false,
            shows_mode: false,
            relaunches_itself: false,
        }
    }

    /// Whether `args` has a flag by which most clients turn approvals off.
    pub fn has_a_common_bypass_flag(args: &[String]) -> bool {
        args.iter().any(|arg| arg.starts_with("--dangerously-") || arg == "--yolo")
    }
}
