//! Serving the Unix socket.

use std::convert::Infallible;
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::Duration;

use crewline_protocol::ops::{OpName, Policy};
use crewline_protocol::{Code, Handover, Result};
use serde_json::Value;
use tokio::io::BufReader;
use tokio::net::UnixStream;
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_util::task::TaskTracker;

use super::Station;
use super::caller::Origin;
use crate::link::wire::{self, Ask, Confirm, Peer, Progress, Request, Response};
use crate::link::wire::{Connection, say};
use crate::util::slow::{self, Step};

/// How long a connection may stay silent before its request.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
/// How long calls that are under way get to finish when the daemon stops.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(2);
/// How long a call that works offline waits for the daemon's first contact with the hub.
const RESTORE_TIMEOUT: Duration = Duration::from_secs(3);
/// How often progress is resent during a slow step. The caller gives up after 15 s of silence.
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(2);

impl Station {
    /// Serves until [`Station::stop`], and then lets the calls that are under way finish.
    pub async fn serve(
        self: &Arc<Self>,
        mut next_caller: impl AsyncFnMut() -> io::Result<UnixStream>,
    ) {
        let connections = TaskTracker::new();
        let accept = async {
            loop {
                match next_caller().await {
                    Ok(stream) => drop(connections.spawn(self.clone().handle_connection(stream))),
                    Err(error) => {
                        // The likely cause is running out of file descriptors, so pause before
                        // retrying.
                        tracing::warn!(%error, "a connection could not be accepted");
                        tokio::time::sleep(Duration::from_millis(100)).await;
                    }
                }
            }
        };
        tokio::select! {
            () = accept => {}
            () = self.watch_seats() => {}
            () = self.supervisor.listener.watch_files() => {}
            () = self.show_alerts() => {}
            () = self.activity.watch() => {}
            () = self.seats.forward_pokes() => {}
            _ = self.stopping() => {}
        }
        drop(next_caller);
        connections.close();
        // Landings stop first, so that none starts an agent or takes an interrupted turn for a result.
        let shut_down = async {
            self.landings.shut_down().await;
            self.supervisor.shut_down().await;
        };
        let _ = tokio::join!(timeout(DRAIN_TIMEOUT, connections.wait()), shut_down);
    }

    async fn handle_connection(self: Arc<Self>, stream: UnixStream) {
        let mut connection = BufReader::new(stream);
        if let Err(error) = self.respond(&mut connection).await {
            if error.code == Code::Internal {
                tracing::error!(%error, "a call failed");
            }
            // Ignore errors, since the caller may have disconnected.
            let _ = wire::write(&mut connection, &Response::Failed(error)).await;
        }
    }

    async fn respond(self: &Arc<Self>, connection: &mut Connection) -> Result<()> {
        let Ok(request) = timeout(REQUEST_TIMEOUT, wire::read(connection)).await else {
            return Ok(());
        };
        let Some(Request { version, context, ask, takes_progress }) = request? else {
            return Ok(());
        };
        let pid = connection.get_ref().peer_cred().ok().and_then(|peer| peer.pid());
        let peer = Peer { pid: pid.and_then(|pid| pid.try_into().ok()), context };
        match ask {
            Ask::Call { op, input } => {
                let op = OpName::public(&op);
                // `status` and `daemon stop` start nothing, so they must not cause a restart.
                if !op.as_ref().is_ok_and(|op| op.has(Policy::Anonymous)) {
                    self.hand_over_if_newer(&version)?;
                    self.restore_before_call(&peer, op.clone()?).await?;
                }
                let op = op?;
                self.respond_to_call(connection, peer, op, input, takes_progress).await
            }
            Ask::Hook(input) => {
                self.restore_once().await?;
                let output = self.hook(&peer, &input).await?;
                say(connection, output, false).await;
                Ok(())
            }
            Ask::Plugin => tokio::select! {
                served = async { self.restore_once().await?; self.serve_plugin(&peer, connection).await } => served,
                why = self.stopping() => Err(why),
            },
            Ask::Attach => {
                self.hand_over_if_newer(&version)?;
                self.restore_once().await?;
                tokio::select! {
                    attached = self.attach(&peer, connection) => attached,
                    why = self.stopping() => Err(why),
                }
            }
        }
    }

    /// Waits for the station's state to be restored. Operations that work offline wait only
    /// briefly, because the owner of an offline or revoked device must still be able to remove
    /// access.
    async fn restore_before_call(self: &Arc<Self>, peer: &Peer, op: OpName) -> Result<()> {
        if self.verified_link.is_some() && op.has(Policy::WorksOffline) {
            // Use a separate task, so that a timeout leaves no seat half restored.
            let station = self.clone();
            let _ =
                timeout(RESTORE_TIMEOUT, tokio::spawn(async move { station.restore_once().await }))
                    .await;
            if matches!(self.origin(peer), Ok(Origin::Owner)) {
                return Ok(());
            }
        }
        self.restore_once().await
    }

    async fn respond_to_call(
        self: &Arc<Self>,
        connection: &mut Connection,
        peer: Peer,
        op: OpName,
        input: Value,
        takes_progress: bool,
    ) -> Result<()> {
        let (may_block, stream) = (!op.wait_of(&input)?.is_zero(), connection.get_ref());
        let (call, steps) = slow::watched(async {
            // This is outside the `select!`, since joining a seat must not be cancelled halfway.
            let call = self.prepare(&peer, op, input).await?;
            tokio::select! {
                biased;
                reply = self.run(call) => reply.map(Some),
                () = hung_up(stream), if may_block => Ok(None),
                why = self.stopping(), if may_block => Err(why),
            }
        });
        let reply = tokio::select! {
            biased;
            reply = call => reply?,
            never = report_progress(stream, steps), if takes_progress => match never {},
        };
        let Some(mut reply) = reply else { return Ok(()) };
        let handover = reply.answer.handover.take();
        say(connection, reply.answer.output.take(), handover.is_some()).await;
        if let Some(handover) = handover
            && let Some(Confirm { ack }) = wire::read(connection).await?
        {
            let handover = Handover { ack: ack || handover.ack, ..handover };
            self.hub.ask_as(reply.acting, handover).await?;
            say(connection, Value::Null, false).await;
        }
        // Keep the wait open until here, so that no wake is sent for the mail being handed over.
        drop(reply.wait);
        Ok(())
    }
}

/// Resolves when the caller disconnects. A waiting caller sends nothing, so any read means that.
async fn hung_up(stream: &UnixStream) {
    let is_spurious = |cause: io::Error| cause.kind() == ErrorKind::WouldBlock;
    while stream.readable().await.is_ok() && stream.try_read(&mut [0]).is_err_and(is_spurious) {}
}

async fn report_progress(stream: &UnixStream, mut steps: watch::Receiver<Step>) -> Infallible {
    let mut is_in_a_step = false;
    loop {
        tokio::select! {
            Ok(()) = steps.changed() => {}
            () = tokio::time::sleep(HEARTBEAT_INTERVAL), if is_in_a_step => {}
            else => return std::future::pending().await,
        }
        let progress = steps.borrow_and_update().clone();
        is_in_a_step = progress.is_some();
        // A line this short is written whole or not at all. A caller that is not reading misses it.
        let _ = stream.try_write(&wire::encode(&Progress { progress }));
    }
}
