//! This device's live seats: joining and ending them, reporting on them, and waking them.
//!
//! A client's module gives its seats a [`Carrier`](courier::Carrier), and the rest is the same for all.

mod asker;
pub mod channels;
pub mod courier;
pub mod frame;
pub mod pane_route;
pub mod pokes;
mod reporter;
pub mod routes;
pub mod seat;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use crewline_protocol::ops::{self, Join, Joined, ListSections, SeatEvent, SeatRecord, to_json};
use crewline_protocol::{Acting, Result, Who};
use tokio::sync::Notify;

pub use self::asker::{Asker, only_the_owner};
use self::routes::{Bound, InPane, SharedState};
use self::seat::{Seat, place};
use crate::home::config;
use crate::home::folder;
use crate::home::signs::{Sign, Signs};
use crate::link::Hub;
use crate::link::wire::Context;
use crate::sys::process::{LOOKING_SPAWNS, Process};
use crate::tmux::{self, Pane};
use crate::util::lock;

pub struct Seats {
    hub: Hub,
    pub signs: Signs,
    pub shared: Arc<SharedState>,
    /// A seat in a pane has come or gone.
    pub changed: Notify,
    live: Mutex<HashMap<String, Arc<Seat>>>,
    /// A client's hook and its bridge start at the same moment, and must make one seat.
    joining: tokio::sync::Mutex<()>,
}

pub struct Admitted {
    pub seat: Arc<Seat>,
    /// `None` if it had joined already.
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
            !seat.is_only_a_pane() && seat.pane().is_some_and(|it| it.root == pane.root)
        };
        self.all().into_iter().find(is_there)
    }

    /// Joins a seat that a person can see, in whatever pane its `window` is.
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
        let _one_at_a_time = self.joining.lock().await;
        if let Some(seat) = self.get(&join.seat.key) {
            return Ok(Some(Admitted { seat, joined: None }));
        }
        // The name that it wants may be held by a process that has only just died.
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
            // Nothing more is to be typed for the program that has now turned out to be this client.
            if let Some(typed_for) = self.get(&pane) {
                typed_for.end().await;
            }
            self.changed.notify_one();
        }
        self.refresh_sections().await;
        let seat = self.adopt(&record, process);
        seat.note(Sign::Window);
        seat.routes().team = Some(joined.team.to_string());
        events.iter().for_each(|event: &SeatEvent| seat.routes().note(event));
        Ok(Some(Admitted { seat, joined: Some(joined) }))
    }

    /// Learns of teams that were renamed or left elsewhere, before a team's settings are looked up.
    ///
    /// Gives whether anything changed. The last answer stands while the hub is out of reach.
    pub async fn refresh_sections(&self) -> bool {
        let config = self.shared.config.current();
        if config.teams.is_empty() && config.borrowed.is_empty() {
            return false;
        }
        self.fetch_sections().await
    }

    /// The same, even if no team has settings yet.
    pub async fn fetch_sections(&self) -> bool {
        let fetched = self.hub.ask(ListSections {}).await;
        let has_changed = fetched.is_ok_and(|sections| self.shared.config.set_sections(sections));
        if has_changed {
            // Seats may still go by their team's old name.
            self.changed.notify_one();
        }
        has_changed
    }

    /// Takes charge of a seat that the hub knows.
    pub fn adopt(&self, record: &SeatRecord, process: Option<Process>) -> Arc<Seat> {
        let seat =
            Seat::start(record, process, self.hub.clone(), self.signs.clone(), self.shared.clone());
        lock(&self.live).insert(seat.key.clone(), seat.clone());
        seat
    }

    /// Lets go of the seats that the hub has ended itself, as it does when a name is removed.
    pub async fn agree_with(
        &self,
        listing: impl Future<Output = Result<ops::Seats>>,
    ) -> Result<ops::Seats> {
        let _none_joins_meanwhile = self.joining.lock().await;
        let listed = listing.await?;
        for seat in self.all() {
            if listed.seats.iter().all(|record| record.key != seat.key) {
                seat.ended.cancel();
            }
        }
        Ok(listed)
    }

    /// Ends the seats whose processes have.
    pub async fn sweep(&self) {
        for seat in self.all() {
            if seat.process.is_some_and(|process| !process.is_alive()) {
                seat.end().await;
            }
        }
    }

    /// Notices windows that have been suspended or resumed. `is_asked`: a caller is waiting to know.
    pub async fn check_suspensions(&self, is_asked: bool) {
        for seat in self.all() {
            if is_asked || !LOOKING_SPAWNS || seat.routes().bound.is_suspended {
                seat.check_suspension().await;
            }
        }
    }

    /// Sends the reports that an outage has kept back.
    pub async fn catch_up(&self) {
        for seat in self.all() {
            if seat.is_behind() {
                seat.tell(Vec::new()).await;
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
            seat.tell(vec![place(&seat.cwd())]).await;
        }
    }
}
