//! Who is calling, worked out from the calling process.
//!
//! The first that applies: a token, or the headless turn that it is part of; the nearest ancestor
//! that is a client; a live seat's session variables; a registered pane whose terminal it is on;
//! the owner. When unsure, refuse.

use std::sync::Arc;

use crewline_protocol::{Code, Error, Result, Who};
use serde_json::{Value, json};
use tokio::io::AsyncBufReadExt;

use crate::clients::{self, Patience, claude, codex, gemini, opencode, plain};
use crate::process::{self, Info, Process};
use crate::seat::Seat;
use crate::socket::{Connection, say};
use crate::wire::{self, Context, Via};
use crate::{Station, channels};

pub struct Peer {
    /// As the kernel gives it.
    pub pid: Option<u32>,
    pub context: Context,
}

/// Where a caller sits, before anything is joined.
pub enum Origin {
    Token(String),
    Claude(Process),
    Codex(Process),
    Gemini(Process),
    Opencode(Process),
    /// A bridge under no client that is known.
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

impl Origin {
    pub fn of_client(info: &Info, context: &Context) -> Option<Self> {
        match info.process {
            process if claude::is_client(info, context) => Some(Self::Claude(process)),
            process if codex::is_client(info) => Some(Self::Codex(process)),
            process if gemini::is_client(info) => Some(Self::Gemini(process)),
            process if opencode::is_program(&info.name) => Some(Self::Opencode(process)),
            _ => None,
        }
    }
}

pub struct Caller {
    pub who: Who,
    /// The seat whose waits this call counts among.
    pub seat: Option<Arc<Seat>>,
    /// What its client bears in one tool call.
    pub patience: Patience,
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
            .ok_or_else(|| unknown("the calling process cannot be seen from here"))?;
        if let Some(token) = self
            .tethers
            .turn_of(&lineage, self.spawns.has_runners() || self.listener.has_bindings())
        {
            return Ok(Origin::Token(token));
        }
        for ancestor in ancestors {
            if let Some(origin) = Origin::of_client(ancestor, context) {
                return Ok(origin);
            }
        }
        match context.via {
            Via::Bridge => Ok(Origin::Bridge(own.process)),
            Via::Hook => Err(unknown("a hook ran under no client that Crewline knows")),
            Via::Command => match clients::session_var(context) {
                None => Ok(match self.panes.around(&lineage) {
                    Some((key, is_owners_shell)) => Origin::Pane { key, is_owners_shell },
                    None => Origin::Owner,
                }),
                Some((name, value)) => {
                    self.seat_of_session(name, value).map(Origin::Job).ok_or_else(|| {
                        unknown(&format!(
                            "{name} says that this runs under a client, but it is no live seat's"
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
        match var {
            opencode::PID_VAR => self.opencode.seat_with_pid(value.parse().ok()?),
            _ => self.seats.with_conversation(value),
        }
    }

    /// The caller of an operation. Making one joins a client that has not joined yet.
    pub(crate) async fn caller(&self, origin: Origin, context: &Context) -> Result<Caller> {
        let seatless = |who| Ok(Caller { who, seat: None, patience: Patience::USUAL });
        let (seat, patience) = match origin {
            Origin::Token(token) => {
                let patience =
                    if context.thread.is_some() { Patience::CODEX } else { Patience::USUAL };
                let who = Who::Token(token);
                let patience = if who.is_a_turn() { patience } else { Patience::USUAL };
                return Ok(Caller { who, seat: None, patience });
            }
            Origin::Job(seat) => return seatless(Who::Job(seat.key.clone())),
            Origin::Owner => return seatless(Who::Owner),
            Origin::Pane { key, .. } => {
                let seat = self.seats.get(&key);
                return Ok(Caller { who: Who::Pane(key), seat, patience: Patience::USUAL });
            }
            Origin::Gemini(process) => {
                (self.gemini.seat_of_call(process, context).await?, Patience::USUAL)
            }
            Origin::Opencode(process) => {
                (self.opencode.seat_of_call(process, context).await?, Patience::USUAL)
            }
            Origin::Claude(process) => {
                (self.claude.seat_of_call(process, context).await?, claude::patience(context))
            }
            Origin::Codex(process) => self.codex.seat_of_call(process, context).await?,
            Origin::Bridge(process) => {
                (plain::bridge(&self.seats, process, context).await?, Patience::USUAL)
            }
        };
        Ok(Caller { who: Who::Seat(seat.key.clone()), seat: Some(seat), patience })
    }

    pub(crate) async fn hook(&self, peer: &Peer, input: &Value) -> Result<Value> {
        match self.origin(peer)? {
            Origin::Claude(process) => self.claude.hook(process, &peer.context, input).await,
            Origin::Gemini(process) => self.gemini.hook(process, &peer.context, input).await,
            _ => Ok(Value::Null),
        }
    }

    /// Serves a bridge that has started, or found the daemon again, until it goes.
    pub(crate) async fn attach(&self, peer: &Peer, connection: &mut Connection) -> Result<()> {
        let context = &peer.context;
        let origin = self.origin(peer)?;
        self.recover_secrets_from(peer.pid);
        let bridge = peer.pid.and_then(process::info);
        let around = &self.seats.around;
        let mut channel = context
            .channel
            .as_ref()
            .zip(bridge)
            .map(|(id, it)| around.channels.open(id, it.process));
        if channel.is_some() {
            // A seat may have been bound to it before the daemon restarted.
            self.seats.review().await;
        }
        let mut is_woken = channel.is_some()
            || matches!(origin, Origin::Codex(_) | Origin::Gemini(_) | Origin::Opencode(_));
        let joined = match origin {
            Origin::Claude(process) => {
                return self.claude.attach(process, context, connection, channel).await;
            }
            Origin::Codex(process) => self.codex.notice_bridge(process, context).await,
            Origin::Gemini(process) => self.gemini.notice_bridge(process, context).await,
            Origin::Opencode(process) => self.opencode.notice_bridge(process, context).await,
            Origin::Bridge(process)
                if context.name.is_some() || self.is_in_a_registered_pane(process) =>
            {
                let seat = plain::bridge(&self.seats, process, context).await;
                seat.map(|seat| is_woken = seat.open_routes().is_ok())
            }
            _ => Ok(()),
        };
        if let Err(error) = joined {
            // Its first tool call tries again, and shows the error where someone will see it.
            tracing::info!(%error, "a bridge did not join");
        }
        say(connection, json!({ "is_woken": is_woken }), false).await;
        loop {
            tokio::select! {
                // Such a bridge says nothing, so this is its going away.
                _ = connection.fill_buf() => return Ok(()),
                Some(post) = channels::next(&mut channel) => drop(wire::write(connection, &post).await),
            }
        }
    }

    fn is_in_a_registered_pane(&self, process: Process) -> bool {
        self.panes.around(&process::lineage(process.pid).collect::<Vec<_>>()).is_some()
    }
}

pub fn unknown(cause: &str) -> Error {
    Error::new(Code::UnknownCaller, format!("cannot tell who is calling: {cause}"))
}
