//! Accepting connections, and closing those that only take up room.
//!
//! A connection is *slack* unless it has a whole request that is being answered: it is idle, or slow
//! to shake hands, to send or to read. Only slack ones are ever closed, the oldest first, so a flood
//! of them ends no wait and keeps no caller out.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use axum::extract::ConnectInfo;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep};
use tokio_util::task::TaskTracker;

use super::Served;
use crate::lock;

/// Longer than HTTP clients keep an idle connection, so that none reuses one as it closes.
const SLACK_PATIENCE: Duration = Duration::from_secs(120);
/// Bounds a request's head.
const BUFFER_BYTES: usize = 64 << 10;

tokio::task_local! {
    static PLACE: Arc<Place>;
}

/// Says that the calling connection has its whole request, and is to be kept until that is answered.
pub(super) fn keep() {
    let _ = PLACE.try_with(|place| place.set_slack(false));
}

#[derive(Default)]
pub(super) struct Connections {
    pub tasks: TaskTracker,
    slack: Arc<Mutex<Slack>>,
}

#[derive(Default)]
struct Slack {
    tickets: u64,
    /// By ticket, and so oldest first: since when, and how to close it.
    all: BTreeMap<u64, (Instant, Arc<Notify>)>,
}

/// One connection's entry among the slack.
struct Place {
    slack: Arc<Mutex<Slack>>,
    ticket: Mutex<Option<u64>>,
    close: Arc<Notify>,
}

impl Place {
    fn set_slack(&self, is_slack: bool) {
        let (mut ticket, mut slack) = (lock(&self.ticket), lock(&self.slack));
        ticket.take().and_then(|it| slack.all.remove(&it));
        if is_slack {
            slack.tickets += 1;
            let new = *ticket.insert(slack.tickets);
            slack.all.insert(new, (Instant::now(), self.close.clone()));
        }
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.set_slack(false);
    }
}

impl Connections {
    /// Never returns.
    pub async fn accept(&self, listener: TcpListener, routes: Router, served: Served) {
        let mut sweeps = tokio::time::interval(SLACK_PATIENCE / 10);
        loop {
            let accepted = tokio::select! {
                accepted = listener.accept() => accepted,
                _ = sweeps.tick() => {
                    while self.close_oldest(SLACK_PATIENCE) {}
                    continue;
                }
            };
            match accepted {
                Ok((stream, peer)) if self.make_room(&served).await => {
                    self.start(stream, peer, routes.clone(), served.clone())
                }
                Ok(_) => served.hub.0.metrics.turned_away(),
                // Out of descriptors, most likely, and trying again at once would only spin.
                Err(_) => {
                    self.close_oldest(Duration::ZERO);
                    sleep(Duration::from_millis(10)).await;
                }
            }
        }
    }

    async fn make_room(&self, served: &Served) -> bool {
        if served.exposure.most_connections.is_none_or(|most| self.tasks.len() < most) {
            return true;
        }
        let is_made = self.close_oldest(Duration::ZERO);
        // It closes meanwhile, and those that have just come get to show their requests.
        tokio::task::yield_now().await;
        is_made
    }

    fn close_oldest(&self, least_age: Duration) -> bool {
        let mut slack = lock(&self.slack);
        let oldest = slack.all.first_entry().filter(|it| it.get().0.elapsed() >= least_age);
        oldest.map(|it| it.remove().1.notify_one()).is_some()
    }

    fn start(&self, stream: TcpStream, peer: SocketAddr, routes: Router, served: Served) {
        // Without it a result can sit in the kernel for 40 ms. Failing to set it loses nothing.
        let _ = stream.set_nodelay(true);
        let close = Arc::new(Notify::new());
        let place = Arc::new(Place {
            slack: self.slack.clone(),
            ticket: None.into(),
            close: close.clone(),
        });
        place.set_slack(true);
        self.tasks.spawn(PLACE.scope(place, async move {
            let _open = served.hub.0.metrics.connection();
            let talk = async {
                let Some(tls) = &served.exposure.tls else {
                    return converse(stream, peer, routes, &served).await;
                };
                // Boxed, or every plain connection would have room for it.
                Box::pin(async {
                    if let Ok(stream) = tls.acceptor().accept(stream).await {
                        converse(stream, peer, routes, &served).await;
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
async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    peer: SocketAddr,
    routes: Router,
    served: &Served,
) {
    let routes = TowerToHyperService::new(routes);
    let service = service_fn(|mut request: hyper::Request<_>| {
        request.extensions_mut().insert(ConnectInfo(peer));
        let start_afresh = || PLACE.with(|place| place.set_slack(true));
        start_afresh();
        let response = routes.call(request);
        async move {
            let response = response.await;
            start_afresh();
            response
        }
    });
    let mut builder = http1::Builder::new();
    let mut connection =
        pin!(builder.max_buf_size(BUFFER_BYTES).serve_connection(TokioIo::new(stream), service));
    tokio::select! {
        _ = connection.as_mut() => return,
        _ = served.stopping.clone().begun() => connection.as_mut().graceful_shutdown(),
    }
    let _ = connection.await;
}
