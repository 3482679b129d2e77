//! This device's live seats: what they have in common, whatever their client.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use crewline_protocol::ops::{
    InputSource, Join, Joined, Leave, OpName, Reported, SeatEvent, SeatRecord,
};
use crewline_protocol::{Acting, ClientKind, Code, Result, Who, first_words, limits};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::link::Hub;
use crate::process::Process;
use crate::reporter::{Reporter, is_outage};
use crate::signs::{Sign, Signs};
use crate::wire::Context;
use crate::{folder, lock};

pub struct Seats {
    hub: Hub,
    pub signs: Signs,
    live: Mutex<HashMap<String, Arc<Seat>>>,
    /// A client's hook and its bridge start at the same moment, and must make one seat.
    joining: tokio::sync::Mutex<()>,
}

pub struct Seat {
    pub key: String,
    /// The process whose end is the seat's. Without one, its client's module ends it.
    process: Option<Process>,
    pub ended: CancellationToken,
    pub hub: Hub,
    client: ClientKind,
    signs: Signs,
    cwd: Mutex<String>,
    /// Those that it has shown, newest last.
    conversations: Mutex<Vec<String>>,
    waits: watch::Sender<Waits>,
    reporter: tokio::sync::Mutex<Reporter>,
}

/// The calls that are open at a seat and will take mail themselves.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Waits {
    pub inbox: usize,
    pub talk: usize,
}

pub struct Admitted {
    pub seat: Arc<Seat>,
    /// `None` if it had joined already.
    pub joined: Option<Joined>,
}

impl Seats {
    pub fn new(hub: Hub, signs: Signs) -> Self {
        Self { hub, signs, live: Mutex::default(), joining: tokio::sync::Mutex::default() }
    }

    pub fn get(&self, key: &str) -> Option<Arc<Seat>> {
        lock(&self.live).get(key).filter(|seat| !seat.ended.is_cancelled()).cloned()
    }

    fn all(&self) -> Vec<Arc<Seat>> {
        let mut live = lock(&self.live);
        live.retain(|_, seat| !seat.ended.is_cancelled());
        live.values().cloned().collect()
    }

    pub fn with_conversation(&self, conversation: &str) -> Option<Arc<Seat>> {
        self.all().into_iter().find(|seat| seat.has_shown(conversation))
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
        let record = join.seat.clone();
        join.events.push(place(&record.cwd));
        let acting = Acting {
            folder: Some(folder::of(record.cwd.as_ref())),
            team: context.team.clone(),
            ..Acting::new(Who::Station)
        };
        let Some(joined) = self.hub.ask_as(acting, join).await? else { return Ok(None) };
        tracing::info!(seat = record.key, name = %joined.name, team = %joined.team, "joined");
        self.signs.note(record.client, Sign::Window);
        Ok(Some(Admitted { seat: self.adopt(&record, process), joined: Some(joined) }))
    }

    /// Takes charge of a seat that the hub knows.
    pub fn adopt(&self, record: &SeatRecord, process: Option<Process>) -> Arc<Seat> {
        let reporter = Reporter::new(self.hub.clone(), record.key.clone());
        let seat = Arc::new(Seat {
            key: record.key.clone(),
            process,
            ended: CancellationToken::new(),
            hub: self.hub.clone(),
            client: record.client,
            signs: self.signs.clone(),
            cwd: Mutex::new(record.cwd.clone()),
            conversations: Mutex::new(Vec::from_iter(record.conversation.clone())),
            waits: watch::Sender::default(),
            reporter: reporter.into(),
        });
        lock(&self.live).insert(seat.key.clone(), seat.clone());
        seat
    }

    /// Ends the seats whose processes have.
    pub async fn sweep(&self) {
        for seat in self.all() {
            if seat.process.is_some_and(|process| !process.is_alive()) {
                seat.end().await;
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

    pub async fn report_branches(&self) {
        for seat in self.all() {
            seat.tell(vec![place(&seat.cwd())]).await;
        }
    }
}

pub fn place(cwd: &str) -> SeatEvent {
    SeatEvent::Place(folder::origin(cwd.as_ref()))
}

/// Only its start leaves the station.
pub fn asked(typed: &str) -> SeatEvent {
    SeatEvent::Asked(first_words(typed, limits::ASKED_CHARS))
}

impl Seat {
    /// Tells the hub that the seat is over. If that fails the seat stays, to be ended again.
    pub async fn end(&self) {
        // Its last turn may have ended with an answer.
        if self.is_behind() && self.report(Vec::new()).await.is_err() {
            return;
        }
        match self.hub.ask(Leave { seat: self.key.clone() }).await {
            Ok(()) => {
                tracing::info!(seat = self.key, "left");
                self.ended.cancel();
            }
            Err(error) => tracing::warn!(seat = self.key, %error, "a seat could not be ended"),
        }
    }

    pub fn cwd(&self) -> String {
        lock(&self.cwd).clone()
    }

    pub fn note(&self, sign: Sign) {
        self.signs.note(self.client, sign);
    }

    pub fn has_shown(&self, conversation: &str) -> bool {
        lock(&self.conversations).iter().any(|shown| shown == conversation)
    }

    fn is_behind(&self) -> bool {
        self.reporter.try_lock().is_ok_and(|reporter| reporter.is_behind())
    }

    /// Holding this keeps anything else from being reported meanwhile.
    pub async fn reporter(&self) -> tokio::sync::MutexGuard<'_, Reporter> {
        self.reporter.lock().await
    }

    pub async fn report(&self, mut events: Vec<SeatEvent>) -> Result<Reported> {
        for event in &events {
            match event {
                SeatEvent::Place(origin) => origin.cwd.clone_into(&mut lock(&self.cwd)),
                SeatEvent::Input {
                    source: InputSource::Wake(_) | InputSource::WakeOnApproval(_),
                    ..
                } => self.note(Sign::Wake),
                SeatEvent::Conversation(shown) if !self.has_shown(shown) => {
                    lock(&self.conversations).push(shown.clone());
                }
                _ => {}
            }
        }
        if events.iter().any(|event| matches!(event, SeatEvent::TurnEnded { .. })) {
            // The turn may have committed, and its last words may become an answer from there.
            events.insert(0, place(&self.cwd()));
        }
        self.reporter().await.report(events).await
    }

    /// Reports where nobody waits for the result. Gives whether the hub has it, or will.
    pub async fn tell(&self, events: Vec<SeatEvent>) -> bool {
        let was_behind = self.is_behind();
        let Err(error) = self.report(events).await else { return true };
        if error.code != Code::NoSeat && !was_behind {
            tracing::warn!(seat = self.key, %error, "a report was not recorded");
        }
        is_outage(&error)
    }

    pub fn waits(&self) -> watch::Receiver<Waits> {
        self.waits.subscribe()
    }

    /// Counts a call among the seat's open waits, if it is one that takes mail.
    pub fn open_wait(self: Arc<Self>, op: OpName) -> Option<OpenWait> {
        let count: fn(&mut Waits) -> &mut usize = match op {
            OpName::GetInbox => |waits| &mut waits.inbox,
            OpName::Talk => |waits| &mut waits.talk,
            _ => return None,
        };
        self.waits.send_modify(|waits| *count(waits) += 1);
        Some(OpenWait { seat: self, count })
    }
}

pub struct OpenWait {
    seat: Arc<Seat>,
    count: fn(&mut Waits) -> &mut usize,
}

impl Drop for OpenWait {
    fn drop(&mut self) {
        self.seat.waits.send_modify(|waits| *(self.count)(waits) -= 1);
    }
}
