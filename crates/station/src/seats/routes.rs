//! Which routes reach a seat now, and in which order they are tried.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use crewline_protocol::ops::{InputSource, SeatEvent};
use crewline_protocol::{ClientId, Route, WakeId, setting};
use serde::{Deserialize, Serialize};

use super::channels::Channels;
use super::courier::Carrier;
use super::moments::Moments;
use super::pane_route::PaneRoute;
use crate::home::install_record::InstallRecord;
use crate::home::{Home, config};
use crate::sys::process::Process;
use crate::tmux::Pane;
use crate::util::lock;

const NO_ROUTE: &str = "no route reaches it, so it reads mail when it calls get_inbox";
const TURNED_OFF: &str = "\
    no route that the `routes` setting allows reaches it, so it reads mail when it calls \
    get_inbox";
const DRY_RUN: &str = "its machine's listener is a dry run, which wakes nothing";
const SUSPENDED: &str = "held: its window is suspended; run `fg` in its terminal";

/// What every seat's routes depend on.
pub struct SharedState {
    pub config: config::Watcher,
    pub channels: Channels,
    pub panes: Box<dyn PaneRoute>,
    pub home: Home,
    pub moments: Moments,
    is_dry_run: bool,
    /// The typing lock of each pane, by the pane's key.
    typing_locks: Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>,
}

impl SharedState {
    pub fn new(
        home: Home,
        config: config::Watcher,
        panes: Box<dyn PaneRoute>,
        is_dry_run: bool,
    ) -> Self {
        Self {
            config,
            panes,
            channels: Channels::default(),
            home,
            moments: Moments::default(),
            is_dry_run,
            typing_locks: Mutex::default(),
        }
    }

    /// Returns the pane's typing lock. A writer holds it from its first screen check to its last.
    pub fn typing_lock(&self, pane: &Pane) -> Arc<tokio::sync::Mutex<()>> {
        let mut typing_locks = lock(&self.typing_locks);
        typing_locks.retain(|_, writer| writer.strong_count() > 0);
        let writer = typing_locks.get(&pane.key()).and_then(Weak::upgrade).unwrap_or_default();
        typing_locks.insert(pane.key(), Arc::downgrade(&writer));
        writer
    }

    pub fn is_installed(&self, client: ClientId) -> bool {
        InstallRecord::load(&self.home).is_ok_and(|record| record.dirs_of(client).next().is_some())
    }
}

/// The routes that are bound to a seat. The hub stores them for the next daemon.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Bound {
    pub pane: Option<InPane>,
    /// A `channel_session_id`.
    pub channel: Option<String>,
    /// If set, the only route that may be used.
    pub only: Option<Route>,
    /// Whether the window is suspended. This is stored so that a later daemon reports the resume.
    pub is_suspended: bool,
    /// What a client's module has bound, under a key of its choice.
    #[serde(flatten)]
    pub by_client: serde_json::Map<String, serde_json::Value>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct InPane {
    pub pane: Pane,
    /// If set, text is typed only while this process is in the foreground.
    pub window: Option<Process>,
    /// Whether a caller named this pane explicitly, rather than the station detecting it.
    pub by_hand: bool,
    /// Whether the program can fetch its own mail. If so, it is sent only notices.
    pub has_tools: bool,
}

#[derive(Default)]
pub struct Routes {
    pub bound: Bound,
    /// The client's own route. `obstacle` says why that route cannot reach the seat now.
    pub own: Option<Arc<dyn Carrier>>,
    pub obstacle: Option<String>,
    /// The seat's home team, whose settings apply.
    pub team: Option<String>,
    /// Whether the seat's agent has a registered pane.
    pub is_registered: bool,
    /// The latest wake, until something shows that it arrived.
    pub unconfirmed: Option<(WakeId, Route)>,
    /// Whether a channel has lost a wake. Depending on how it was launched, Claude Code drops
    /// either all channel events or none.
    channel_lost_a_wake: bool,
}

impl Routes {
    /// The routes to try, or why there is none.
    pub fn open(&self, client: ClientId, shared: &SharedState) -> Result<Vec<Route>, String> {
        if shared.is_dry_run {
            return Err(DRY_RUN.into());
        }
        if self.bound.is_suspended {
            return Err(SUSPENDED.into());
        }
        let own = self.own.as_ref().and_then(|carrier| carrier.route());
        let reaches = |route: &Route| {
            self.bound.only.is_none_or(|only| only == *route)
                && match *route {
                    Route::CHANNEL => {
                        self.bound.channel.as_ref().is_some_and(|id| shared.channels.has(id))
                    }
                    Route::TMUX_POKE => self.bound.pane.as_ref().is_some_and(|place| {
                        !shared.panes.is_inferred(client) || place.by_hand || self.is_registered
                    }),
                    _ => own == Some(*route),
                }
        };
        let config = shared.config.current();
        let mut open = config.routes(self.team.as_deref());
        open.retain(reaches);
        let uses_default_routes = config.get(setting::ROUTES, self.team.as_deref()).0.is_empty();
        let unused = own.filter(|it| config.clients.is_opt_in(*it) && !open.contains(it));
        if let Some(route) = unused.filter(|_| uses_default_routes) {
            if let Some(refusal) = self.own.as_ref().and_then(|carrier| carrier.refusal()) {
                return Err(refusal.into());
            }
            if open.is_empty() {
                return Err(format!(
                    "while idle, it is woken only in tmux, or after `crewline config set extraRoutes {route}`"
                ));
            }
        }
        match (&self.obstacle, open.first()) {
            (_, None) if config.clients.routes().iter().any(reaches) => {
                return Err(TURNED_OFF.into());
            }
            (obstacle, None) => return Err(obstacle.as_deref().unwrap_or(NO_ROUTE).into()),
            // If the preferred route is the client's own and it is blocked, do not bypass the
            // block.
            (Some(obstacle), Some(first)) if own == Some(*first) => return Err(obstacle.clone()),
            (Some(_), _) => open.retain(|route| own != Some(*route)),
            (None, _) => {}
        }
        let missed = self.unconfirmed.map(|(_, route)| route);
        open.sort_by_key(|route| {
            (Some(*route) == missed, self.channel_lost_a_wake && *route == Route::CHANNEL)
        });
        Ok(open)
    }

    pub fn note_sent(&mut self, wake: WakeId, route: Route) {
        self.channel_lost_a_wake |= matches!(self.unconfirmed, Some((_, Route::CHANNEL)));
        self.unconfirmed = Some((wake, route));
    }

    pub fn note(&mut self, event: &SeatEvent) {
        match event {
            SeatEvent::Obstacle(obstacle) => self.obstacle.clone_from(obstacle),
            // A wake that a client's own setting refuses is not retried on another route.
            SeatEvent::WakeFailed { wake, refused: true, .. }
            | SeatEvent::WakeTyped(wake)
            | SeatEvent::Input {
                source: InputSource::Wake(wake) | InputSource::WakeOnApproval(wake),
                ..
            } => {
                let arrived = self.unconfirmed.take_if(|(latest, _)| latest == wake);
                self.channel_lost_a_wake &= !matches!(arrived, Some((_, Route::CHANNEL)));
            }
            _ => {}
        }
    }
}
