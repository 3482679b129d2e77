//! Who is calling, worked out from the calling process.
//!
//! The first that applies: a token; the nearest ancestor that is a client; a live seat's session
//! variables; the owner. When unsure, refuse.

use std::sync::Arc;

use crewline_protocol::{Code, Error, Result, Who};
use serde_json::{Value, json};

use crate::Station;
use crate::clients::{self, Patience, claude, codex, plain};
use crate::process::{self, Process};
use crate::seat::Seat;
use crate::socket::{Connection, say};
use crate::wire::{self, Context, Posted, Via};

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
    /// A bridge under no client that is known.
    Bridge(Process),
    /// A detached job of this seat.
    Job(Arc<Seat>),
    Owner,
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
        let mut lineage = peer.pid.into_iter().flat_map(process::lineage);
        let own = lineage
            .next()
            .ok_or_else(|| unknown("the calling process cannot be seen from here"))?;
        for ancestor in lineage {
            if claude::is_client(&ancestor, context) {
                return Ok(Origin::Claude(ancestor.process));
            }
            if codex::is_client(&ancestor) {
                return Ok(Origin::Codex(ancestor.process));
            }
        }
        match context.via {
            Via::Bridge => Ok(Origin::Bridge(own.process)),
            Via::Hook => Err(unknown("a hook ran under no client that Crewline knows")),
            Via::Command => match clients::session_var(context) {
                None => Ok(Origin::Owner),
                Some((name, conversation)) => self.seats.with_conversation(conversation).map(Origin::Job).ok_or_else(|| {
                    unknown(&format!("{name} says that this runs under a client, but it is no live seat's"))
                        .hint(format!("If this is your own shell, unset {name} and that client's other variables."))
                }),
            },
        }
    }

    /// The caller of an operation. Making one joins a client that has not joined yet.
    pub(crate) async fn caller(&self, origin: Origin, context: &Context) -> Result<Caller> {
        let seatless = |who| Ok(Caller { who, seat: None, patience: Patience::USUAL });
        let (seat, patience) = match origin {
            Origin::Token(token) => return seatless(Who::Token(token)),
            Origin::Job(seat) => return seatless(Who::Job(seat.key.clone())),
            Origin::Owner => return seatless(Who::Owner),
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
            _ => Ok(Value::Null),
        }
    }

    /// Serves a bridge that has started, or found the daemon again, until it goes.
    pub(crate) async fn attach(&self, peer: &Peer, connection: &mut Connection) -> Result<()> {
        let context = &peer.context;
        let origin = self.origin(peer)?;
        let is_woken = matches!(origin, Origin::Codex(_));
        let joined = match origin {
            Origin::Claude(process) => {
                return self.claude.attach(process, context, connection).await;
            }
            Origin::Codex(process) => self.codex.notice_bridge(process, context).await,
            Origin::Bridge(process) if context.name.is_some() => {
                plain::bridge(&self.seats, process, context).await.map(drop)
            }
            _ => Ok(()),
        };
        if let Err(error) = joined {
            // Its first tool call tries again, and shows the error where someone will see it.
            tracing::info!(%error, "a bridge did not join");
        }
        say(connection, json!({ "is_woken": is_woken }), false).await;
        while wire::read::<Posted>(connection).await?.is_some() {}
        Ok(())
    }
}

pub fn unknown(cause: &str) -> Error {
    Error::new(Code::UnknownCaller, format!("cannot tell who is calling: {cause}"))
}
