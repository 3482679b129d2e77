//! Accepts connections, and closes idle ones.
//!
//! A connection is *active* while it has a complete request that is being answered. Otherwise it
//! counts as *idle*, which includes being slow to handshake, send or read. Only idle connections
//! are closed, oldest first, so a flood of them ends no wait and locks no caller out.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::net::IpAddr;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::Body;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep};
use tokio_util::task::TaskTracker;

use super::SharedState;
use super::response_budget::ResponseBudget;
use super::routes::Routes;
use crate::lock;

/// How long a connection may be idle. This is longer than HTTP clients keep one, so that no client
/// reuses a connection as it closes.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);
/// The read buffer's size, which limits the size of a request's headers.
const BUFFER_BYTES: usize = 64 << 10;
/// Extra connections allowed past the limit, so that a full hub is not mistaken for a dead one.
const SPARE_CONNECTIONS: usize = 8;
/// The memory allowed for large unread responses: the amount per connection, and the minimum total.
const RESPONSE_BUDGET_BYTES: (usize, usize) = (8 << 10, 16 << 20);

tokio::task_local! {
    static SLOT: Arc<Slot>;
}

/// Marks the current connection as active: its request is complete, so it stays open until
/// answered.
pub(super) fn mark_active() {
    let _ = SLOT.try_with(|slot| {
        slot.set(|table| {
            table.active += 1;
            State::Active
        });
    });
}

pub(super) struct Connections {
    pub tasks: TaskTracker,
    max: usize,
    table: Arc<Mutex<ConnectionTable>>,
    response_budget: ResponseBudget,
}

#[derive(Default)]
struct ConnectionTable {
    /// The number of active connections.
    active: usize,
    tickets: u64,
    /// The idle connections by ticket, oldest first, each with its start time and its close signal.
    idle: BTreeMap<u64, (Instant, Arc<Notify>)>,
}

/// One connection's entry in the table of idle and active connections.
struct Slot {
    table: Arc<Mutex<ConnectionTable>>,
    state: Mutex<State>,
    close: Arc<Notify>,
    response_budget: ResponseBudget,
}

enum State {
    Absent,
    Idle(u64),
    Active,
}

impl Slot {
    fn set_idle(&self) {
        self.set(|table| {
            table.tickets += 1;
            table.idle.insert(table.tickets, (Instant::now(), self.close.clone()));
            State::Idle(table.tickets)
        });
    }

    fn set(&self, enter: impl FnOnce(&mut ConnectionTable) -> State) {
        let (mut state, mut table) = (lock(&self.state), lock(&self.table));
        match *state {
            State::Absent => {}
            State::Idle(ticket) => drop(table.idle.remove(&ticket)),
            State::Active => table.active -= 1,
        }
        *state = enter(&mut table);
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.set(|_| State::Absent);
    }
}

impl Connections {
    pub fn up_to(max: usize) -> Self {
        let bytes = max.saturating_mul(RESPONSE_BUDGET_BYTES.0).max(RESPONSE_BUDGET_BYTES.1);
        Self {
            tasks: TaskTracker::new(),
            max,
            table: Arc::default(),
            response_budget: ResponseBudget::within(bytes),
        }
    }

    /// Accepts connections forever.
    pub async fn accept(&self, listener: TcpListener, served: SharedState) {
        let (usual, when_full) =
            (Arc::new(Routes::usual(served.clone())), Arc::new(Routes::when_full(served)));
        let mut sweeps = tokio::time::interval(IDLE_TIMEOUT / 10);
        loop {
            let accepted = tokio::select! {
                accepted = listener.accept() => accepted,
                _ = sweeps.tick() => {
                    while self.close_oldest(IDLE_TIMEOUT) {}
                    continue;
                }
            };
            match accepted {
                Ok((stream, peer)) => {
                    let routes = if self.make_room().await { &usual } else { &when_full };
                    self.start(stream, peer.ip(), routes.clone());
                }
                // The process is most likely out of file descriptors, so retrying immediately would
                // spin.
                Err(_) => {
                    self.close_oldest(Duration::ZERO);
                    sleep(Duration::from_millis(10)).await;
                }
            }
        }
    }

    /// Closes the oldest idle connection if the hub is at its limit. Returns false if only a spare
    /// slot is available.
    async fn make_room(&self) -> bool {
        let has_room = lock(&self.table).active < self.max;
        if self.tasks.len() >= self.max.saturating_add(if has_room { 0 } else { SPARE_CONNECTIONS })
        {
            self.close_oldest(Duration::ZERO);
            // Yield, so that the connection closes and new ones can deliver their requests.
            tokio::task::yield_now().await;
        }
        has_room
    }

    fn close_oldest(&self, min_age: Duration) -> bool {
        let mut table = lock(&self.table);
        let oldest = table.idle.first_entry().filter(|it| it.get().0.elapsed() >= min_age);
        oldest.map(|it| it.remove().1.notify_one()).is_some()
    }

    fn start(&self, stream: TcpStream, peer: IpAddr, routes: Arc<Routes>) {
        // Without `TCP_NODELAY` a result can sit in the kernel for 40 ms. Failing to set it is
        // harmless.
        let _ = stream.set_nodelay(true);
        let close = Arc::new(Notify::new());
        let slot = Arc::new(Slot {
            table: self.table.clone(),
            state: State::Absent.into(),
            close: close.clone(),
            response_budget: self.response_budget.clone(),
        });
        slot.set_idle();
        self.tasks.spawn(SLOT.scope(slot, async move {
            let _open = routes.served.hub.0.metrics.connection();
            let serving = async {
                let Some(tls) = &routes.served.exposure.tls else {
                    return serve_connection(stream, peer, &routes).await;
                };
                // Boxed, so that plain connections do not carry the size of the TLS future.
                Box::pin(async {
                    if let Ok(stream) = tls.acceptor().accept(stream).await {
                        serve_connection(stream, peer, &routes).await;
                    }
                })
                .await;
            };
            tokio::select! {
                () = serving => {}
                () = close.notified() => {}
            }
        }));
    }
}

/// Serves one connection. Errors are ignored, since they concern only the peer.
async fn serve_connection(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    peer: IpAddr,
    routes: &Routes,
) {
    let service = service_fn(|request: hyper::Request<_>| {
        let slot = SLOT.get();
        slot.set_idle();
        let response = routes.answer(peer, request.map(Body::new));
        async move {
            let response = response.await;
            slot.set_idle();
            Ok::<_, Infallible>(
                Box::pin(slot.response_budget.enter(response, slot.close.clone())).await,
            )
        }
    });
    let mut builder = http1::Builder::new();
    let mut connection =
        pin!(builder.max_buf_size(BUFFER_BYTES).serve_connection(TokioIo::new(stream), service));
    tokio::select! {
        _ = connection.as_mut() => return,
        _ = routes.served.stopping.clone().begun() => connection.as_mut().graceful_shutdown(),
    }
    let _ = connection.await;
}
