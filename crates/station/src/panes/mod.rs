//! Reaching agents through their tmux panes.
//!
//! `front` and `inspector` decide whether a pane may be typed at, and `typist` types. This file
//! keeps a seat for the program in each registered pane, and shows its names in tmux.
//!
//! The hub stores the registrations. This module keeps the station's copy, and acts on it.

mod answers;
mod calls;
mod front;
mod inspector;
#[cfg(test)]
mod properties;
mod route;
mod text;
mod typist;
mod unknown;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crewline_protocol::Result;
use crewline_protocol::ops::{
    ForgetPane, Join, ListSeats, Membership, Occupant, PaneRecord, SeatEvent, SeatRecord, to_json,
};
use serde::{Deserialize, Serialize};

pub use self::front::Front;
pub use self::route::TmuxPoke;
use crate::clients::WindowTrackers;
use crate::link::Hub;
use crate::link::wire::Context;
use crate::seats::Seats;
use crate::seats::routes::{Bound, InPane};
use crate::seats::seat::Seat;
use crate::sys::process::{self, Info};
use crate::sys::terminal;
use crate::tmux::{Pane, Server};
use crate::util::lock;

/// The pane options that a status line can show: `ann`, and `api/ann room/reviewer`.
const NAME_OPTION: &str = "@crewline.name";
const TEAMS_OPTION: &str = "@crewline.teams";

/// What the hub stores about a registered pane.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Locator {
    pub pane: Pane,
    /// Whether the pane's program calls Crewline's tools over HTTP. If so, it is sent only notices.
    pub has_tools: bool,
}

impl Locator {
    pub fn record(&self) -> PaneRecord {
        let (key, label) = (self.pane.key(), self.pane.id.clone());
        PaneRecord { key, label, locator: to_json(self).to_string() }
    }
}

pub struct Panes {
    seats: Arc<Seats>,
    windows: WindowTrackers,
    hub: Hub,
    /// The registered panes, by pane key.
    registered: Mutex<BTreeMap<String, Locator>>,
    /// Every pane that has a name, registered or not, by pane key.
    named: Mutex<BTreeMap<String, (Pane, Vec<Membership>)>>,
    /// Held while pane seats are started or ended, and while the registrations are reloaded.
    sync_lock: tokio::sync::Mutex<()>,
}

impl Panes {
    pub fn new(seats: Arc<Seats>, windows: WindowTrackers, hub: Hub) -> Self {
        let (registered, named, sync_lock) = Default::default();
        Self { seats, windows, hub, registered, named, sync_lock }
    }

    /// Brings every seat's presence up to date, in a pane or not, for a call that depends on it.
    pub async fn refresh_presence(&self) {
        self.seats.sweep().await;
        self.seats.check_suspensions().await;
        self.windows.refresh().await;
        self.sync_seats(true).await;
    }

    pub fn restore(&self, record: &SeatRecord) {
        watch(self.seats.adopt(record, None));
    }

    pub fn registered(&self, key: &str) -> Option<Pane> {
        lock(&self.registered).get(key).map(|it| it.pane.clone())
    }

    pub fn names(&self, pane: &Pane) -> Vec<Membership> {
        lock(&self.named).get(&pane.key()).map(|it| it.1.clone()).unwrap_or_default()
    }

    /// The caller's server, and then any other in which a pane has a name.
    pub fn servers(&self, context: &Context) -> Vec<Server> {
        let mut servers = vec![Server::of(context)];
        for (pane, _) in lock(&self.named).values() {
            if servers.iter().all(|known| known.socket != pane.server.socket) {
                servers.push(pane.server.clone());
            }
        }
        servers
    }

    /// Returns the key of the registered pane whose terminal a process is on, and whether the
    /// process was run by the owner's shell there.
    pub fn pane_of_process(&self, lineage: &[Info]) -> Option<(String, bool)> {
        let registered = lock(&self.registered);
        let (key, Locator { pane, .. }) = registered.iter().find(|(_, Locator { pane, .. })| {
            let root = process::info(pane.root.pid).filter(|root| root.process == pane.root);
            root.is_some_and(|root| {
                root.terminal.is_some() && lineage.iter().any(|it| it.terminal == root.terminal)
            })
        })?;
        let depth = lineage.iter().position(|info| info.process == pane.root);
        // A script also counts as the owner's, unless it has waited at a prompt as an agent does.
        let has_agent =
            self.seats.get(key).is_some_and(|seat| lock(&seat.pane_history.main).is_some());
        let is_shells_own =
            depth.is_some_and(|depth| lineage[1..=depth].iter().all(front::is_shell));
        Some((key.clone(), is_shells_own && !has_agent))
    }

    /// Reloads the registrations from the hub, after a name or a seat has changed.
    pub async fn reload(&self) -> Result<()> {
        let _guard = self.sync_lock.lock().await;
        let listed = self.seats.sync_with_hub(self.hub.ask(ListSeats {})).await?;
        self.seats.refresh_sections().await;
        let (mut registered, mut named) = (BTreeMap::new(), BTreeMap::new());
        for Occupant { seat, pane, names } in listed.occupants {
            let locator = pane.and_then(|it| serde_json::from_str::<Locator>(&it.locator).ok());
            let seat = seat.and_then(|key| self.seats.get(&key));
            let sits_in = seat.as_ref().and_then(|seat| seat.pane());
            if let Some((seat, home)) = seat.zip(names.first()) {
                seat.routes().team = Some(home.team.to_string());
                seat.routes().is_registered = locator.is_some();
            }
            for pane in locator.iter().map(|it| it.pane.clone()).chain(sits_in) {
                let shown: &mut Vec<Membership> =
                    &mut named.entry(pane.key()).or_insert((pane, Vec::new())).1;
                let new: Vec<_> = names.iter().filter(|it| !shown.contains(*it)).cloned().collect();
                shown.extend(new);
            }
            registered.extend(locator.map(|locator| (locator.pane.key(), locator)));
        }
        *lock(&self.registered) = registered;
        let before = std::mem::replace(&mut *lock(&self.named), named.clone());
        for (_, (pane, _)) in before.iter().filter(|(key, _)| !named.contains_key(*key)) {
            show_names(pane, &[]).await;
        }
        for (_, (pane, names)) in named.iter().filter(|(key, now)| before.get(*key) != Some(now)) {
            show_names(pane, names).await;
        }
        self.seats.review().await;
        Ok(())
    }

    /// Starts and ends the seats of registered panes. `is_asked` means that a caller is waiting for
    /// the result, so a program joins even if it is not yet reading its terminal.
    pub async fn sync_seats(&self, is_asked: bool) {
        let _guard = self.sync_lock.lock().await;
        let registered = lock(&self.registered).clone();
        for (key, locator) in registered {
            let is_closed = !locator.pane.root.is_alive();
            let has_client = self.seats.client_in(&locator.pane).is_some();
            if let Some(seat) =
                self.seats.get(&key).filter(|seat| has_client || is_closed || has_exited(seat))
            {
                // The program's last output may be an answer. The seat ends even if reading it
                // fails.
                if is_closed {
                    locator.pane.wait_until_drained().await;
                }
                let _ = answers::collect(&seat, Duration::ZERO).await;
                let _ = locator.pane.stop_lingering().await;
                seat.end().await;
            }
            if is_closed {
                if self.hub.ask(ForgetPane { pane: key.clone() }).await.is_ok() {
                    lock(&self.registered).remove(&key);
                    self.seats.changed.notify_one();
                }
            } else if !has_client
                && self.seats.get(&key).is_none()
                && let Err(error) = self.admit(locator, is_asked).await
            {
                tracing::info!(%error, "a pane's program could not join");
            }
        }
    }

    async fn admit(&self, Locator { pane, has_tools }: Locator, is_asked: bool) -> Result<()> {
        let team = self.names(&pane).first().map(|home| home.team.to_string());
        let allowed = self.seats.shared.config.current().panes(team.as_deref()).allowed;
        let Ok(front) = Front::of(&pane, &allowed) else { return Ok(()) };
        let is_reading = terminal::open(&pane.tty).is_some_and(|it| front.is_reading(&pane, &*it));
        // Otherwise every shell command would briefly get a seat, and askers would hear of each
        // exit.
        if !is_reading && !is_asked {
            return Ok(());
        }
        let (key, window) = (pane.key(), front.leader());
        let place = InPane { pane, window: Some(window), by_hand: true, has_tools };
        let seat = SeatRecord {
            key: key.clone(),
            client: front.client,
            locator: String::new(),
            conversation: None,
            cwd: window.cwd().unwrap_or_default().to_string_lossy().into_owned(),
            open_turn: None,
            routes: Some(to_json(Bound { pane: Some(place), ..Bound::default() }).to_string()),
        };
        let events = vec![SeatEvent::Unrestricted(front.is_unrestricted())];
        let join =
            Join { reports_turns: false, pane: Some(key), ..Join::new(seat, None, true, events) };
        if let Some(admitted) = self.seats.join(join, None, &Context::default()).await? {
            *lock(&admitted.seat.pane_history.main) = is_reading.then(|| front.main());
            admitted.seat.review().await;
            watch(admitted.seat);
        }
        Ok(())
    }

    /// Reports each registered pane's presence from its screen, for a caller that lists agents.
    pub async fn report_presence(&self) {
        let keys: Vec<_> = lock(&self.registered).keys().cloned().collect();
        let seats: Vec<_> = keys.iter().filter_map(|key| self.seats.get(key)).collect();
        futures_util::future::join_all(seats.iter().map(|seat| inspector::report_presence(seat)))
            .await;
    }
}

fn watch(seat: Arc<Seat>) {
    tokio::spawn(
        seat.ended.clone().run_until_cancelled_owned(inspector::poll_while_busy(seat.clone())),
    );
    if seat.routes().bound.pane.as_ref().is_some_and(|place| !place.has_tools) {
        tokio::spawn(seat.ended.clone().run_until_cancelled_owned(answers::watch(seat)));
    }
}

fn has_exited(seat: &Seat) -> bool {
    let Some(window) = seat.routes().bound.pane.as_ref().and_then(|it| it.window) else {
        return true;
    };
    !window.is_alive()
        || lock(&seat.pane_history.main).is_some_and(|main| !main.is_alive())
        // The process may have replaced itself with a shell, as in `sh -c 'agent; exec bash'`.
        || front::is_interactive_shell(window)
}

async fn show_names(pane: &Pane, names: &[Membership]) {
    let name = names.first().map(|home| home.name.as_str());
    let all: Vec<_> = names.iter().map(|it| format!("{}/{}", it.team, it.name)).collect();
    let all = Some(all.join(" ")).filter(|all| !all.is_empty());
    // Ignore errors: this fails for a closed pane, which has nothing to show.
    let _ = pane.set_options(&[(NAME_OPTION, name), (TEAMS_OPTION, all.as_deref())]).await;
}
