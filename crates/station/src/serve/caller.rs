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
                let tracker = self.windows.of(client)?;
                (
                    tracker.seat_of_call(process, context).await?,
                    tracker.tool_limits(process, context),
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

#[cfg(test)]
mod tests {
    use crewline_protocol::{Answer, Call, Code, Link, PendingAnswer};
    use serde_json::json;
    use tempfile::TempDir;

    use super::*;
    use crate::home::Home;
    use crate::serve::Options;
    use crate::sys::fake::{FakeProcess, FakeSystem};

    /// A hub that knows no seats and no panes.
    struct EmptyHub;

    impl Link for EmptyHub {
        fn call(&self, _: Call) -> PendingAnswer<'_> {
            let output = json!({ "seats": [], "panes": [] });
            Box::pin(std::future::ready(Ok(Answer { output, handover: None })))
        }
    }

    /// Starts a station on a made-up machine, and returns it with a person's shell.
    async fn station() -> (Arc<Station>, FakeProcess, TempDir) {
        let shell = FakeSystem::install().open_terminal_with(&["-zsh"]);
        let folder = tempfile::tempdir().unwrap();
        let station = Station::start(Options {
            home: Home::locate(Some(folder.path().into())).unwrap(),
            link: Arc::new(EmptyHub),
            configure: Box::new(|_| {}),
            status: Default::default(),
            program: "crewline".into(),
            automatic: false,
            pairing: None,
            on_event: Arc::new(|_, _, _| {}),
            is_dry_run: true,
        });
        (station.await.unwrap(), shell, folder)
    }

    fn command_under(parent: FakeProcess, via: Via, vars: &[(&str, &str)]) -> Peer {
        let vars = vars.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        let context = Context { via, vars, ..Context::default() };
        Peer { pid: Some(parent.start(&["crewline"]).pid()), context }
    }

    #[tokio::test]
    async fn command_at_a_shell_is_the_owners() {
        let (station, shell, _folder) = station().await;
        let origin = station.origin(&command_under(shell, Via::Command, &[]));
        assert!(matches!(origin, Ok(Origin::Owner)));
    }

    #[tokio::test]
    async fn nearest_client_is_the_caller() {
        let (station, shell, _folder) = station().await;
        let outer = shell.start_job(&["claude"]);
        let inner = outer.start(&["bash", "-c", "codex"]).start(&["codex", "review this"]);
        for (window, name) in [(outer, "claude"), (inner, "codex")] {
            let peer = command_under(window.start(&["bash", "-c", "make"]), Via::Command, &[]);
            let Ok(Origin::Client(client, process)) = station.origin(&peer) else {
                panic!("{name}")
            };
            assert_eq!((client, process), (clients::parse(name).unwrap(), window.process));
        }
    }

    #[tokio::test]
    async fn job_that_outlives_its_client_does_not_become_the_owner() {
        let (station, shell, _folder) = station().await;
        let window = shell.start_job(&["claude"]);
        let job = window.start(&["bash", "./watch.sh"]);
        window.exit();
        let origin = station.origin(&command_under(job, Via::Command, &[("CLAUDECODE", "1")]));
        assert_eq!(origin.err().unwrap().code, Code::UnknownCaller);
    }

    #[tokio::test]
    async fn only_a_bridge_may_call_from_an_unknown_client() {
        let (station, shell, _folder) = station().await;
        let editor = shell.start_job(&["some-editor"]);
        assert!(matches!(
            station.origin(&command_under(editor, Via::Bridge, &[])),
            Ok(Origin::Bridge(_))
        ));
        let hook = station.origin(&command_under(editor, Via::Hook, &[]));
        assert_eq!(hook.err().unwrap().code, Code::UnknownCaller);
    }

    #[tokio::test]
    async fn caller_that_cannot_be_seen_is_refused() {
        let (station, _, _folder) = station().await;
        let origin = station.origin(&Peer { pid: None, context: Context::default() });
        assert_eq!(origin.err().unwrap().code, Code::UnknownCaller);
    }
}
