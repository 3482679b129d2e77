//! A thread that was registered by hand, on whichever app-server has it.
//!
//! The seat is kept while the server or the thread is unavailable, so that a restart needs no new
//! registration. While the server is down, a window in a bound pane is woken by typing. Otherwise
//! the agent is `gone` until the thread returns.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crewline_protocol::ops::{Presence, SeatEvent};
use crewline_protocol::{Code, Config, Error, Result};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::endpoint::{self, Address, DEFAULT_URL, Endpoint, UNIX};
use super::placement::{Place, Placement};
use super::rpc::Rpc;
use super::survey::presence;
use super::thread::{Thread, ThreadLocator, ThreadView};
use crate::seats::Seats;
use crate::seats::seat::Seat;

/// The key under which a seat stores its [`Endpoint`].
const BOUND_KEY: &str = "codex";
const INITIAL_BACKOFF: Duration = Duration::from_millis(250);
const MAX_BACKOFF: Duration = Duration::from_secs(5);

/// The thread and server that a caller named when registering.
pub struct ThreadRequest {
    pub thread: Option<String>,
    pub url: Option<String>,
    pub token_var: Option<String>,
}

/// The app-server and thread that have been bound to a seat by hand.
pub fn endpoint_of(seat: &Seat) -> Option<Endpoint> {
    Endpoint::deserialize(seat.routes().bound.by_client.get(BOUND_KEY)?).ok()
}

pub fn seat_of(seats: &Seats, thread: &str) -> Option<Arc<Seat>> {
    let is_its = |seat: &Arc<Seat>| endpoint_of(seat).is_some_and(|it| it.thread == thread);
    seats.all().into_iter().find(is_its)
}

/// Finds the thread, and checks that it can be reached. Each of `homes` may have a shared daemon.
pub async fn verify(given: ThreadRequest, homes: &[PathBuf], config: &Config) -> Result<Endpoint> {
    let ThreadRequest { thread, url, token_var } = given;
    if thread.as_deref().is_some_and(|thread| thread.parse::<uuid::fmt::Hyphenated>().is_err()) {
        return Err(Error::new(Code::InvalidInput, "`thread_id` must be a UUID")
            .hint(Code::ThreadIdRequired.hint()));
    }
    let thread = thread.map(|thread| thread.to_lowercase());
    url.as_deref().map(Address::parse).transpose()?;
    let connect = async |url: &str| {
        endpoint::connect(url, token_var.as_deref(), config, mpsc::unbounded_channel().0).await
    };

    let mut shared = None;
    for home in homes.iter().filter(|_| url.is_none() && token_var.is_none()) {
        let url = format!("{UNIX}{}", crate::clients::codex::socket_in(home).display());
        let Ok(rpc) = connect(&url).await else { continue };
        let holds = |loaded: Vec<String>| {
            thread.as_ref().map_or(!loaded.is_empty(), |it| loaded.contains(it))
        };
        if loaded(&rpc).await.is_ok_and(holds) {
            shared = Some((url, rpc));
            break;
        }
    }
    let (url, rpc) = match (shared, url.unwrap_or(DEFAULT_URL.to_owned())) {
        (Some(shared), _) => shared,
        (None, url) => connect(&url).await.map(|rpc| (url, rpc))?,
    };
    let Some(thread) = thread else { return Err(missing_thread_error(&rpc, &url).await?) };
    open(&rpc, &thread).await?;
    Ok(Endpoint { url, token_var, thread })
}

async fn loaded(rpc: &Rpc) -> Result<Vec<String>> {
    let listed = rpc.call("thread/loaded/list", json!({})).await;
    let listed = listed.map_err(|error| error.into_error(Code::CodexInitializeFailed))?;
    Ok(listed["data"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|id| Some(id.as_str()?.to_owned()))
        .collect())
}

/// Builds the error for a call that names no thread, listing the candidates. Even a single
/// candidate is not chosen automatically, since it may be somebody else's.
async fn missing_thread_error(rpc: &Rpc, url: &str) -> Result<Error> {
    let mut candidates = Vec::new();
    for id in loaded(rpc).await? {
        let read = rpc.call("thread/read", json!({ "threadId": id })).await.unwrap_or_default();
        if read["thread"]["ephemeral"] != true && read["thread"]["parentThreadId"].is_null() {
            candidates.push(id);
        }
    }
    if candidates.is_empty() {
        return Ok(Error::new(Code::NoLoadedThreads, format!("{url} has no thread loaded")));
    }
    let cause = format!("the call names no thread, and {url} has: {}", candidates.join(", "));
    Ok(Error { candidates, ..Error::new(Code::ThreadIdRequired, cause) })
}

/// Loads the thread if necessary. A thread that has never been used cannot be resumed, and does not
/// need to be.
async fn open(rpc: &Rpc, thread: &str) -> Result<()> {
    let resumed =
        rpc.call("thread/resume", json!({ "threadId": thread, "excludeTurns": true })).await;
    // Unsubscribe, since a subscriber would keep the thread loaded after its window has closed.
    let _ = rpc.call("thread/unsubscribe", json!({ "threadId": thread })).await;
    match resumed {
        Err(error) if !matches!(state(rpc, thread).await, Ok(Some(_))) => {
            Err(error.into_error(Code::CodexResumeFailed))
        }
        _ => Ok(()),
    }
}

/// Returns the thread's presence, or `None` if the thread is not loaded.
async fn state(rpc: &Rpc, thread: &str) -> Result<Option<Presence>> {
    let read = rpc.call("thread/read", json!({ "threadId": thread })).await;
    Ok(presence(
        &read.map_err(|error| error.into_error(Code::CodexResumeFailed))?["thread"]["status"],
    ))
}

/// Makes the thread the seat's route. Returns after the first connection attempt, and keeps
/// reconnecting in the background.
pub async fn bind(seat: &Arc<Seat>, endpoint: Endpoint, open_turn: Option<String>) -> Result<()> {
    let (notifications, mut received) = mpsc::unbounded_channel();
    let live = attach(seat, &endpoint, notifications).await;
    let (thread, cancellation) =
        Thread::start_cancellable(seat.clone(), view(&endpoint, &live), open_turn);
    let client = SeatEvent::Client { client: super::ID, reports_turns: true };
    seat.report(vec![client, SeatEvent::Obstacle(None)]).await?;
    seat.bind(|bound| drop(bound.by_client.insert(BOUND_KEY.into(), json!(endpoint)))).await?;
    thread.catch_up().await;

    let seat = seat.clone();
    tokio::spawn(cancellation.run_until_cancelled_owned(async move {
        let (mut live, mut pause) = (live, INITIAL_BACKOFF);
        loop {
            // The connection holds the only sender, so this loop ends when the connection closes.
            while let Some(notification) = received.recv().await {
                let params: &Value = &notification["params"];
                if let Ok((_, state)) = &mut live
                    && params["threadId"].as_str().or(params["thread"]["id"].as_str())
                        == Some(&endpoint.thread)
                {
                    *state =
                        params.get("status").or(params["thread"].get("status")).and_then(presence);
                    thread.set_view(view(&endpoint, &live));
                }
                pause = INITIAL_BACKOFF;
            }
            let lost = Error::new(Code::CodexConnectFailed, "Codex's app-server has hung up");
            thread.set_view(view(&endpoint, &live.and(Err(lost))));
            tokio::time::sleep(pause).await;
            pause = MAX_BACKOFF.min(pause * 2);
            let notifications;
            (notifications, received) = mpsc::unbounded_channel();
            live = attach(&seat, &endpoint, notifications).await;
            thread.set_view(view(&endpoint, &live));
            // The seat's pane may have been bound, or its window closed, since the last attempt.
            thread.catch_up().await;
        }
    }));
    Ok(())
}

/// Whether the seat can fall back to `tmux-poke`, and its window is still running in that pane.
pub(super) fn has_typable_window(seat: &Seat) -> bool {
    let Some(place) = seat.routes().bound.pane.clone() else { return false };
    seat.open_routes().is_ok()
        && place
            .window
            .map_or_else(|| seat.shared.panes.accepts_typing(&place.pane), |it| it.is_alive())
}

type Live = Result<(Rpc, Option<Presence>)>;

async fn attach(
    seat: &Seat,
    endpoint: &Endpoint,
    notifications: mpsc::UnboundedSender<Value>,
) -> Live {
    let Endpoint { url, token_var, thread } = endpoint;
    let rpc =
        endpoint::connect(url, token_var.as_deref(), &seat.shared.config.current(), notifications)
            .await?;
    let state = match state(&rpc, thread).await {
        Ok(state) => state,
        Err(_) => loaded(&rpc).await?.contains(thread).then_some(Presence::Idle),
    };
    Ok((rpc, state))
}

fn view(endpoint: &Endpoint, live: &Live) -> ThreadView {
    let place = Place { cwd: PathBuf::new(), root: String::new() };
    let placement = Placement { place, since_ms: 0, windows: BTreeSet::new(), sure: true };
    let unloaded =
        Error::new(Code::CodexResumeFailed, "its thread is not loaded on its app-server");
    ThreadView {
        locator: ThreadLocator { home: PathBuf::new(), thread: endpoint.thread.clone(), placement },
        live: live.clone().ok().and_then(|(rpc, presence)| Some((rpc, presence?))),
        has_subagents: false,
        by_hand: Some(live.clone().err().unwrap_or(unloaded).into()),
    }
}
