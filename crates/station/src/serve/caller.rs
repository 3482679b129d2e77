//! Identifying the caller from the calling process.
//!
//! The first match wins: a token, or the headless turn that the process is part of; the nearest
//! ancestor that is a client; a live seat's session variables; a registered pane whose terminal the
//! process is on; the owner. An unclear caller is refused.

use std::sync::Arc;

use crewline_protocol::{ClientId, Result, Who};
use serde_json::Value;

use super::Station;
use crate::client::{ToolLimits, plain};
use crate::clients;
use crate::link::wire::{Connection, Context, Peer, Via, unknown_caller};
use crate::seats::channels;
use crate::seats::seat::Seat;
use crate::sys::process::{self, Process};

/// Where a call comes from, determined before any seat is joined.
pub enum Origin {
    Token(String),
    /// A descendant of this process of a known client.
    Client(ClientId, Process),
    /// A bridge that is not under any known client.
    Bridge(Process),
    /// A detached job of this seat.
    Job(Arc<Seat>),
    /// On the terminal of the registered pane with this key.
    Pane {
        key: String,
        is_owners_shell: bool,
    },
    Owner,
}

pub struct Caller {
    pub who: Who,
    /// The seat that counts this call among its open waits.
    pub seat: Option<Arc<Seat>>,
    /// The client's limits on one tool call.
    pub limits: ToolLimits,
}

impl Station {
    pub(crate) fn origin(&self, peer: &Peer) -> Result<Origin> {
        let context = &peer.context;
        if let Some(token) = &context.token {
            return Ok(Origin::Token(token.clone()));
        }
        let lineage: Vec<_> = peer.pid.into_iter().flat_map(process::lineage).collect();
        let (own, ancestors) = lineage
            .split_first()
            .ok_or_else(|| unknown_caller("the calling process cannot be seen from here"))?;
        if let Some(token) = self.process_watches.turn_of(&lineage, self.supervisor.has_runners()) {
            return Ok(Origin::Token(token));
        }
        for ancestor in ancestors {
            if let Some(client) = clients::of_process(ancestor, context) {
                return Ok(Origin::Client(client, ancestor.process));
            }
        }
        match context.via {
            Via::Bridge => Ok(Origin::Bridge(own.process)),
            Via::Hook => Err(unknown_caller("a hook ran under no client that Crewline knows")),
            Via::Command => match clients::session_var(context) {
                None => Ok(match self.panes.pane_of_process(&lineage) {
                    Some((key, is_owners_shell)) => Origin::Pane { key, is_owners_shell },
                    None => Origin::Owner,
                }),
                Some((name, value)) => {
                    self.seat_of_session(name, value).map(Origin::Job).ok_or_else(|| {
                        unknown_caller(&format!(
                            "{name} says that this runs under a client, but it matches no live session"
                        ))
                        .hint(format!(
                            "If this is your own shell, unset {name} and that client's other variables."
                        ))
                    })
                }
            },
        }
    }

    fn seat_of_session(&self, var: &str, value: &str) -> Option<Arc<Seat>> {
        let uses_var = |client: &ClientId| {
            clients::window_rules(*client).is_some_and(|rules| rules.session_var == Some(var))
        };
        let client = clients::all().map(|client| client.profile.id).find(uses_var);
        let from_client_module =
            client.and_then(|it| self.windows.of(it).ok()?.seat_of_session(value));
        from_client_module.or_else(|| self.seats.with_conversation(value))
    }

    /// Resolves an origin to a caller. This joins a client that has not joined yet.
    pub(crate) async fn caller(&self, origin: Origin, context: &Context) -> Result<Caller> {
        let seatless = |who| Ok(Caller { who, seat: None, limits: ToolLimits::DEFAULT });
        let (seat, limits) = match origin {
            Origin::Token(token) => {
                let who = Who::Token(token);
                let has_thread_id = who.is_turn() && context.thread.is_some();
                let limits = clients::catalog().tool_limits(ClientId::CUSTOM, has_thread_id);
                return Ok(Caller { who, seat: None, limits });
            }
            Origin::Job(seat) => return seatless(Who::Job(seat.key.clone())),
            Origin::Owner => return seatless(Who::Owner),
            Origin::Pane { key, .. } => {
                let seat = self.seats.get(&key);
                return Ok(Caller { who: Who::Pane(key), seat, limits: ToolLimits::DEFAULT });
            }
            Origin::Client(client, process) => {
                let attended = self.windows.of(client)?;
                (
                    attended.seat_of_call(process, context).await?,
                    attended.tool_limits(process, context),
                )
            }
            Origin::Bridge(process) => {
                (plain::bridge(&self.seats, process, context).await?, ToolLimits::DEFAULT)
            }
        };
        Ok(Caller { who: Who::Seat(seat.key.clone()), seat: Some(seat), limits })
    }

    pub(crate) async fn hook(&self, peer: &Peer, input: &Value) -> Result<Value> {
        match self.origin(peer)? {
            Origin::Client(client, process) => {
                self.windows.of(client)?.hook(process, &peer.context, input).await
            }
            _ => Ok(Value::Null),
        }
    }

    /// Serves a bridge that has started or reconnected, until it disconnects.
    pub(crate) async fn attach(&self, peer: &Peer, connection: &mut Connection) -> Result<()> {
        let context = &peer.context;
        let origin = self.origin(peer)?;
        self.supervisor.recover_secrets_from(peer.pid);
        let bridge = peer.pid.and_then(process::info);
        let shared = &self.seats.shared;
        let channel = context
            .channel
            .as_ref()
            .zip(bridge)
            .map(|(id, it)| shared.channels.open(id, it.process));
        if channel.is_some() {
            // A seat may have been bound to this channel before the daemon restarted.
            self.seats.review().await;
        }
        let mut is_woken = channel.is_some();
        match origin {
            Origin::Client(client, process) => {
                return self
                    .windows
                    .of(client)?
                    .serve_bridge(process, context, connection, channel)
                    .await;
            }
            Origin::Bridge(process)
                if context.name.is_some() || self.is_in_a_registered_pane(process) =>
            {
                match plain::bridge(&self.seats, process, context).await {
                    Ok(seat) => is_woken = seat.open_routes().is_ok(),
                    // The bridge's first tool call tries again, and shows the error to its caller.
                    Err(error) => tracing::info!(%error, "a bridge did not join"),
                }
            }
            _ => {}
        }
        channels::serve_bridge(connection, channel, is_woken).await;
        Ok(())
    }

    /// Serves a plugin, which calls from its client's own process, until it disconnects.
    pub(crate) async fn serve_plugin(
        &self,
        peer: &Peer,
        connection: &mut Connection,
    ) -> Result<()> {
        let info = peer.pid.and_then(process::info);
        let found =
            info.and_then(|it| Some((clients::of_process(&it, &peer.context)?, it.process)));
        let (client, process) =
            found.ok_or_else(|| unknown_caller("a plugin called from no known client"))?;
        self.windows.of(client)?.serve_plugin(process, &peer.context, connection).await
    }

    fn is_in_a_registered_pane(&self, process: Process) -> bool {
        self.panes.pane_of_process(&process::lineage(process.pid).collect::<Vec<_>>()).is_some()
    }
}
