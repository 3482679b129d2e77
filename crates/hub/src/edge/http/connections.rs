//! Accepting connections, and closing those that only take up room.
//!
//! A connection is *slack* unless it has a whole request that is being answered: it is idle, or slow
//! to shake hands, to send or to read. Only slack ones are ever closed, the oldest first, so a flood
//! of them ends no wait and keeps no caller out.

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

use super::Served;
use super::response_budget::Unwritten;
use super::routes::Routes;
use crate::lock;

/// Longer than HTTP clients keep an idle connection, so that none reuses one as it closes.
const SLACK_TIMEOUT: Duration = Duration::from_secs(120);
/// Bounds a request's head.
const BUFFER_BYTES: usize = 64 << 10;
/// Connections past the limit, so that a full hub is not taken for a dead one.
const SPARE: usize = 8;
/// The allowance for large answers that are not yet read: this for each connection, and at least that.
const UNWRITTEN_BYTES: (usize, usize) = (8 << 10, 16 << 20);

tokio::task_local! {
    static PLACE: Arc<Place>;
}

/// Says that the calling connection has its whole request, and is to be kept until that is answered.
pub(super) fn keep() {
    let _ = PLACE.try_with(|place| {
        place.set(|slack| {
            slack.kept += 1;
            State::Kept
        });
    });
}

pub(super) struct Connections {
    pub tasks: TaskTracker,
    most: usize,
    slack: Arc<Mutex<Slack>>,
    unwritten: Unwritten,
}

#[derive(Default)]
struct Slack {
    /// How many connections are not slack.
    kept: usize,
    tickets: u64,
    /// By ticket, and so oldest first: since when, and how to close it.
    all: BTreeMap<u64, (Instant, Arc<Notify>)>,
}

/// One connection's entry among the slack.
struct Place {
    slack: Arc<Mutex<Slack>>,
    state: Mutex<State>,
    close: Arc<Notify>,
    unwritten: Unwritten,
}

enum State {
    Absent,
    Slack(u64),
    Kept,
}

impl Place {
    fn set_slack(&self) {
        self.set(|slack| {
            slack.tickets += 1;
            slack.all.insert(slack.tickets, (Instant::now(), self.close.clone()));
            State::Slack(slack.tickets)
        });
    }

    fn set(&self, enter: impl FnOnce(&mut Slack) -> State) {
        let (mut state, mut slack) = (lock(&self.state), lock(&self.slack));
        match *state {
            State::Absent => {}
            State::Slack(ticket) => drop(slack.all.remove(&ticket)),
            State::Kept => slack.kept -= 1,
        }
        *state = enter(&mut slack);
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.set(|_| State::Absent);
    }
}

impl Connections {
    pub fn up_to(most: usize) -> Self {
        let bytes = most.saturating_mul(UNWRITTEN_BYTES.0).max(UNWRITTEN_BYTES.1);
        Self {
            tasks: TaskTracker::new(),
            most,
            slack: Arc::default(),
            unwritten: Unwritten::within(bytes),
        }
    }

    /// Never returns.
    pub async fn accept(&self, listener: TcpListener, served: Served) {
        let (usual, when_full) =
            (Arc::new(Routes::usual(served.clone())), Arc::new(Routes::when_full(served)));
        let mut sweeps = tokio::time::interval(SLACK_TIMEOUT / 10);
        loop {
            let accepted = tokio::select! {
                accepted = listener.accept() => accepted,
                _ = sweeps.tick() => {
                    while self.close_oldest(SLACK_TIMEOUT) {}
                    continue;
                }
            };
            match accepted {
                Ok((stream, peer)) => {
                    let routes = if self.make_room().await { &usual } else { &when_full };
                    self.start(stream, peer.ip(), routes.clone());
                }
                // Out of descriptors, most likely, and trying again at once would only spin.
                Err(_) => {
                    self.close_oldest(Duration::ZERO);
                    sleep(Duration::from_millis(10)).await;
                }
            }
        }
    }

    /// Whether there is any but a spare place.
    async fn make_room(&self) -> bool {
        let has_room = lock(&self.slack).kept < self.most;
        if self.tasks.len() >= self.most.saturating_add(if has_room { 0 } else { SPARE }) {
            self.close_oldest(Duration::ZERO);
            // It closes meanwhile, and those that have just come get to show their requests.
            tokio::task::yield_now().await;
        }
        has_room
    }

    fn close_oldest(&self, least_age: Duration) -> bool {
        let mut slack = lock(&self.slack);
        let oldest = slack.all.first_entry().filter(|it| it.get().0.elapsed() >= least_age);
        oldest.map(|it| it.remove().1.notify_one()).is_some()
    }

    fn start(&self, stream: TcpStream, peer: IpAddr, routes: Arc<Routes>) {
        // Without it a result can sit in the kernel for 40 ms. Failing to set it loses nothing.
        let _ = stream.set_nodelay(true);
        let close = Arc::new(Notify::new());
        let place = Arc::new(Place {
            slack: self.slack.clone(),
            state: State::Absent.into(),
            close: close.clone(),
            unwritten: self.unwritten.clone(),
        });
        place.set_slack();
        self.tasks.spawn(PLACE.scope(place, async move {
            let _open = routes.served.hub.0.metrics.connection();
            let talk = async {
                let Some(tls) = &routes.served.exposure.tls else {
                    return converse(stream, peer, &routes).await;
                };
                // Boxed, or every plain connection would have room for it.
                Box::pin(async {
                    if let Ok(stream) = tls.acceptor().accept(stream).await {
                        converse(stream, peer, &routes).await;
                    }
                })
                .await;
            };
            tokio::select! {
                () = talk => {}
                () = close.notified() => {}
            }
        }));
    }
}

/// However it ends, its peer is the only one who could be told.
async fn converse(stream: impl AsyncRead + AsyncWrite + Unpin, peer: IpAddr, routes: &Routes) {
    let service = service_fn(|request: hyper::Request<_>| {
        let place = PLACE.get();
        place.set_slack();
        let response = routes.answer(peer, request.map(Body::new));
        async move {
            let response = response.await;
            place.set_slack();
            Ok::<_, Infallible>(
                Box::pin(place.unwritten.enter(response, place.close.clone())).await,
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
