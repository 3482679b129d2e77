//! The [`WindowTracker`] trait: the part of the daemon that manages the seats of one client's windows.

use std::any::Any;
use std::sync::Arc;

use async_trait::async_trait;
use crewline_protocol::Result;
use crewline_protocol::ops::SeatRecord;
use serde_json::Value;

use super::ToolLimits;
use crate::link::wire::{Connection, Context, Post, unknown_caller};
use crate::seats::channels::{self, ChannelPosts};
use crate::seats::seat::Seat;
use crate::sys::process::{self, Info, Process};

/// The reason shown for not waking a client that was started for one prompt, with no window.
pub const UNTRACKED: &str = "it is an unattended run, and reads mail when it calls get_inbox";

/// Manages the seats of one client. In each method, `process` is the client process that the caller
/// runs under.
#[async_trait]
pub trait WindowTracker: Any + Send + Sync {
    /// Returns the caller's seat, joining it first if necessary.
    async fn seat_of_call(&self, process: Process, context: &Context) -> Result<Arc<Seat>>;

    /// The limits on one of the caller's tool calls.
    fn tool_limits(&self, _process: Process, _context: &Context) -> ToolLimits {
        ToolLimits::DEFAULT
    }

    /// Joins a window whose bridge has just started, if the window joins automatically.
    async fn notice_bridge(&self, _process: Process, _context: &Context) -> Result<()> {
        Ok(())
    }

    /// Serves a bridge's long-lived connection until the bridge disconnects.
    async fn serve_bridge(
        &self,
        process: Process,
        context: &Context,
        connection: &mut Connection,
        channel: Option<ChannelPosts>,
    ) -> Result<()> {
        if let Err(error) = self.notice_bridge(process, context).await {
            // The bridge's first tool call retries the join, and shows the error to the caller.
            tracing::info!(%error, "a bridge did not join");
        }
        channels::serve_bridge(connection, channel, true).await;
        Ok(())
    }

    /// Handles one of the client's hooks, and returns what the hook is to print.
    async fn hook(&self, _process: Process, _context: &Context, _input: &Value) -> Result<Value> {
        Ok(Value::Null)
    }

    /// Serves a plugin that runs inside `process`, until the plugin disconnects.
    async fn serve_plugin(
        &self,
        _process: Process,
        _context: &Context,
        _connection: &mut Connection,
    ) -> Result<()> {
        Err(unknown_caller("a plugin called from a client for which Crewline has none"))
    }

    /// Restores a seat after a daemon restart. Returns false if the seat is not this module's.
    async fn restore(&self, _record: &SeatRecord) -> bool {
        false
    }

    /// Restores a route that this module had bound to a seat. It is called for every client's
    /// seats.
    fn restore_bound_route(&self, _seat: &Arc<Seat>, _record: &SeatRecord) {}

    /// Does periodic work. It runs twice a second, so it must be cheap.
    async fn tick(&self) {}

    /// Updates the presence of this client's seats, before a call whose result depends on it.
    async fn refresh(&self) {}

    /// Finds a seat by the value of the client's `session_var`, if that is not a conversation's id.
    fn seat_of_session(&self, _value: &str) -> Option<Arc<Seat>> {
        None
    }

    /// The windows that may be showing `seat`, if `process` is a server that several windows share.
    async fn windows_behind(
        &self,
        _process: Process,
        _seat: Option<&Seat>,
    ) -> Option<Vec<Process>> {
        None
    }
}

/// A route that runs in the bridge, because only the client's own child may use it.
#[async_trait]
pub trait BridgeRoute: Send {
    async fn post(&mut self, post: Post);
}

/// Whether `crewline mcp` is running under a process.
pub fn runs_a_bridge(window: Process) -> bool {
    let is_a_bridge = |info: &&Info| {
        info.name.starts_with("crewline")
            && info.process.args().iter().skip(1).any(|arg| arg == "mcp" || arg == "serve")
    };
    let is_descendant = |info: &Info| process::lineage(info.parent).any(|it| it.process == window);
    process::all().iter().filter(is_a_bridge).any(is_descendant)
}
