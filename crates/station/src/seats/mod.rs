//! This device's live seats: joining and ending them, reporting on them, and waking them.
//!
//! Each client's module gives its seats a [`Carrier`](courier::Carrier). Everything else is the
//! same for all clients.

pub mod channels;
pub mod courier;
pub mod frame;
pub mod moments;
pub mod pane_route;
pub mod pokes;
mod reporter;
mod requester;
pub mod routes;
pub mod seat;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use crewline_protocol::ops::{self, Join, Joined, ListSections, SeatEvent, SeatRecord, to_json};
use crewline_protocol::{Acting, Result, Who};
use tokio::sync::Notify;

pub use self::requester::{LentVars, Requester, owner_only_error};
use self::routes::{Bound, InPane, SharedState};
use self::seat::{Seat, place};
use crate::home::config;
use crate::home::folder;
use crate::home::signs::{Sign, Signs};
use crate::link::Hub;
use crate::link::wire::Context;
use crate::sys::process::Process;
use crate::tmux::{self, Pane};
use crate::util::lock;

pub struct Seats {
    hub: Hub,
    pub signs: Signs,
    pub shared: Arc<SharedState>,
    /// Notified when a seat in a pane is added or removed, or a team's name may have changed.
    pub changed: Notify,
    live: Mutex<HashMap<String, Arc<Seat>>>,
    /// Serializes joins. A client's hook and its bridge start together, and must create only one
    /// seat.
    joining: tokio::sync::Mutex<()>,
}

pub struct Admitted {
    pub seat: Arc<Seat>,
    /// The hub's reply, or `None` if the seat had already joined.
    pub joined: Option<Joined>,
}

impl Seats {
    pub fn new(hub: Hub, signs: Signs, shared: Arc<SharedState>) -> Self {
        let (changed, live, joining) = Default::default();
        Self { hub, signs, shared, changed, live, joining }
    }

    pub fn config(&self) -> &config::Watcher {
        &self.shared.config
    }

    pub fn get(&self, key: &str) -> Option<Arc<Seat>> {
        lock(&self.live).get(key).filter(|seat| !seat.ended.is_cancelled()).cloned()
    }

    pub fn all(&self) -> Vec<Arc<Seat>> {
        let mut live = lock(&self.live);
        live.retain(|_, seat| {
            if seat.ended.is_cancelled() && seat.pane().is_some() {
                self.changed.notify_one();
            }
            !seat.ended.is_cancelled()
        });
        live.values().cloned().collect()
    }

    pub fn with_conversation(&self, conversation: &str) -> Option<Arc<Seat>> {
        self.all().into_iter().find(|seat| seat.has_shown(conversation))
    }

    /// The seat of the client that has joined from a pane, or been bound to it.
    pub fn client_in(&self, pane: &Pane) -> Option<Arc<Seat>> {
        let is_there = |seat: &Arc<Seat>| {
            !seat.is_pane_only() && seat.pane().is_some_and(|it| it.root == pane.root)
        };
        self.all().into_iter().find(is_there)
    }

    /// Joins an attended seat, and binds it to the tmux pane that `window` runs in, if any.
    pub async fn join_window(
        &self,
        mut join: Join,
        process: Option<Process>,
        window: Option<Process>,
        context: &Context,
    ) -> Result<Option<Admitted>> {
        if let Some(pid) = window.map(|window| window.pid)
            && let Some(pane) = tmux::pane_of(pid).await
        {
            join.pane = Some(pane.key());
            let place = InPane { pane, window, by_hand: false, has_tools: true };
            join.seat.routes =
                Some(to_json(Bound { pane: Some(place), ..Bound::default() }).to_string());
        }
        self.join(join, process, context).await
    }

    /// Joins a seat, unless `autoJoin` keeps it out.
    pub async fn join(
        &self,
        mut join: Join,
        process: Option<Process>,
        context: &Context,
    ) -> Result<Option<Admitted>> {
        let _guard = self.joining.lock().await;
        if let Some(seat) = self.get(&join.seat.key) {
            return Ok(Some(Admitted { seat, joined: None }));
        }
        // End dead seats first, since one of them may still hold the wanted name.
        self.sweep().await;
        let (record, pane, events) = (join.seat.clone(), join.pane.clone(), join.events.clone());
        join.events.push(place(&record.cwd));
        let acting = Acting {
            folder: Some(folder::of(record.cwd.as_ref())),
            team: context.team.clone(),
            ..Acting::new(Who::Station)
        };
        let Some(joined) = self.hub.ask_as(acting, join).await? else { return Ok(None) };
        tracing::info!(seat = record.key, name = %joined.name, team = %joined.team, "joined");
        if let Some(pane) = pane {
            // The pane's program has now joined as a client, so end the pane-only seat for it.
            if let Some(pane_seat) = self.get(&pane) {
                pane_seat.end().await;
            }
            self.changed.notify_one();
        }
        self.refresh_sections().await;
        let seat = self.adopt(&record, process);
        seat.note(Sign::Window);
        seat.routes().team = Some(joined.team.to_string());
        events.iter().for_each(|event: &SeatEvent| seat.routes().note(event));
        events.iter().for_each(|event| seat.note_moment(event));
        Ok(Some(Admitted { seat, joined: Some(joined) }))
    }

    /// Fetches which config section each team uses, since teams may have been renamed or left from
    /// another machine. Call this before looking up a team's settings.
    ///
    /// Returns whether anything changed. The last answer is kept while the hub is unreachable.
    pub async fn refresh_sections(&self) -> bool {
        let config = self.shared.config.current();
        if config.teams.is_empty() && config.borrowed.is_empty() {
            return false;
        }
        self.fetch_sections().await
    }

    /// Like [`Self::refresh_sections`], but asks the hub even if no team has settings yet.
    pub async fn fetch_sections(&self) -> bool {
        let fetched = self.hub.ask(ListSections {}).await;
        let has_changed = fetched.is_ok_and(|sections| self.shared.config.set_sections(sections));
        if has_changed {
            // Seats may still have their team's old name.
            self.changed.notify_one();
        }
        has_changed
    }

    /// Starts tracking a seat that the hub already knows.
    pub fn adopt(&self, record: &SeatRecord, process: Option<Process>) -> Arc<Seat> {
        let seat =
            Seat::start(record, process, self.hub.clone(), self.signs.clone(), self.shared.clone());
        lock(&self.live).insert(seat.key.clone(), seat.clone());
        seat
    }

    /// Drops the seats that the hub itself has ended, for example because a name was removed.
    pub async fn sync_with_hub(
        &self,
        listing: impl Future<Output = Result<ops::Seats>>,
    ) -> Result<ops::Seats> {
        let _guard = self.joining.lock().await;
        let listed = listing.await?;
        for seat in self.all() {
            if listed.seats.iter().all(|record| record.key != seat.key) {
                seat.note_moment(&SeatEvent::State(ops::Presence::Gone));
                seat.ended.cancel();
            }
        }
        Ok(listed)
    }

    /// Ends the seats whose processes have exited.
    pub async fn sweep(&self) {
        for seat in self.all() {
            if seat.process.is_some_and(|process| !process.is_alive()) {
                seat.end().await;
            }
        }
    }

    /// Detects windows that were suspended or resumed.
    pub async fn check_suspensions(&self) {
        for seat in self.all() {
            seat.check_suspension().await;
        }
    }

    /// Sends the reports that were queued during an outage.
    pub async fn flush_reports(&self) {
        for seat in self.all() {
            if seat.has_unsent_reports() {
                seat.report_or_log(Vec::new()).await;
            }
        }
    }

    /// Tells the hub of any change in whether each seat can be reached.
    pub async fn review(&self) {
        for seat in self.all() {
            seat.review().await;
        }
    }

    pub async fn report_branches(&self) {
        for seat in self.all() {
            seat.report_or_log(vec![place(&seat.cwd())]).await;
        }
    }
}
