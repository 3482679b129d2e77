//! The test fixture: a hub and its callers. Only `TestDatabase` knows which database is in use.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use crewline_hub::{Clock, Database, Hub, OwnerToken};
use crewline_protocol::ops::{Join, OpName, SeatRecord, to_json};
use crewline_protocol::{
    Acting, Answer, Call, Catalog, ClientProfile, Config, DeviceId, Folder, Who, limits,
};
use futures_util::future::try_join_all;
use tokio::runtime::Runtime;
use tokio::task::JoinHandle;

use crate::TestDatabase;

pub use crewline_protocol::ops::{InputSource, Presence, SeatEvent, TurnEnd};
pub use crewline_protocol::{Code, Key, Result, Route, Wake, WakeContent};
pub use serde_json::{Value, json};

pub const SECOND: i64 = 1000;
pub const MINUTE: i64 = 60 * SECOND;
pub const DAY: i64 = 24 * 60 * MINUTE;
pub const OWNER_TOKEN: &str = "the-owners-token";

pub struct Crew {
    replicas: Vec<Hub>,
    calls_made: Cell<usize>,
    clock: Clock,
    config: RefCell<Config>,
    seats_made: Cell<u32>,
    pub runtime: Runtime,
    pub backing: TestDatabase,
}

/// Creates an empty hub. Every test of the rules starts here.
pub fn crew() -> Crew {
    let (runtime, backing, clock) = (runtime(), TestDatabase::empty(), Clock::stopped());
    let open = |_| runtime.block_on(open(backing.database(), clock.clone())).unwrap();
    let replicas = (0..TestDatabase::REPLICAS).map(open).collect();
    let (calls_made, seats_made, config) = (Cell::default(), Cell::default(), config().into());
    Crew { replicas, calls_made, clock, config, seats_made, runtime, backing }
}

pub async fn open(database: Database, clock: Clock) -> Result<Hub> {
    let mut token = OwnerToken { text: OWNER_TOKEN.into(), is_chosen: true };
    let hub = Hub::open(&database, &mut token, clock).await?;
    hub.configure(Arc::new(config()));
    Ok(hub)
}

const CLAUDE: ClientProfile = ClientProfile {
    label: "claude",
    joins_by_itself: true,
    ..ClientProfile::new("claude-code", "Claude Code")
};

/// The default settings, on a machine that knows two clients.
fn config() -> Config {
    let codex = ClientProfile { joins_by_itself: true, ..ClientProfile::new("codex", "Codex") };
    Config { clients: Catalog(vec![CLAUDE, codex]), ..Config::default() }
}

pub fn runtime() -> Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()
}

impl Crew {
    /// A caller in the repository `api`.
    pub fn actor(&self, who: Who) -> Actor<'_> {
        let folder = Some(Folder { root: "/src/api/.git".into(), name: "api".into() });
        let acting = Acting { device: Some(DeviceId(1)), folder, ..Acting::new(who) };
        Actor { crew: self, acting, station: None, turn: Cell::default() }
    }

    pub fn owner(&self) -> Actor<'_> {
        self.actor(Who::Owner)
    }

    /// A program with a token and no seat.
    pub fn script(&self, name: &str) -> Actor<'_> {
        let issued = self.owner().call("issue_token", json!({ "name": name }));
        self.actor(Who::Token(text(&issued["token"])))
    }

    /// A model in an idle window, under a chosen name.
    #[track_caller]
    pub fn seat(&self, name: &str) -> Actor<'_> {
        self.join(|join| join.name = Some(name.into())).unwrap()
    }

    /// A model in an idle window that shows `conversation`, under an automatic name.
    pub fn window(&self, conversation: &str) -> Actor<'_> {
        self.join(|join| join.seat.conversation = Some(conversation.into())).unwrap()
    }

    pub fn join(&self, adjust: impl FnOnce(&mut Join)) -> Result<Actor<'_>> {
        self.join_at(&self.actor(Who::Station), adjust)
    }

    pub fn join_at<'a>(
        &self,
        station: &Actor<'a>,
        adjust: impl FnOnce(&mut Join),
    ) -> Result<Actor<'a>> {
        let key = format!("seat-{}", self.seats_made.replace(self.seats_made.get() + 1));
        let seat = SeatRecord {
            key: key.clone(),
            client: CLAUDE.id,
            locator: String::new(),
            conversation: None,
            cwd: "/src/api".into(),
            open_turn: None,
            routes: None,
        };
        let mut join = Join::new(seat, None, false, vec![]);
        adjust(&mut join);
        station.try_call("join", to_json(join))?;
        let mut seated = station.at_same_station(Who::Seat(key)).by_model();
        (seated.acting.folder, seated.acting.team) = (self.owner().acting.folder, None);
        Ok(seated)
    }

    /// A model in an idle window of another repository.
    pub fn seat_in(&self, team: &str, name: &str) -> Actor<'_> {
        let mut station = self.actor(Who::Station);
        station.acting.folder =
            Some(Folder { root: format!("/src/{team}/.git"), name: team.into() });
        self.join_at(&station, |join| {
            (join.name, join.seat.cwd) = (Some(name.into()), format!("/src/{team}"))
        })
        .unwrap()
    }

    /// Takes the alerts that are due, as a station does.
    pub fn alerts(&self) -> Vec<Value> {
        let (station, mut alerts) = (self.actor(Who::Station), Vec::new());
        while station.call("await_alert", json!({ "wait_s": 0 })) == true {
            alerts.extend(Some(station.call("claim_alert", json!({}))).filter(|it| !it.is_null()));
        }
        alerts
    }

    pub fn set(&self, key: Key, value: impl Into<Value>) {
        self.config.borrow_mut().global.insert(key, value.into());
        self.replicas.iter().for_each(|hub| hub.configure(Arc::new(self.config.borrow().clone())));
    }

    /// Sets a value under `[teams.SECTION]`.
    pub fn set_in(&self, section: &str, key: Key, value: impl Into<Value>) {
        self.config.borrow_mut().teams.entry(section.into()).or_default().insert(key, value.into());
        self.replicas.iter().for_each(|hub| hub.configure(Arc::new(self.config.borrow().clone())));
    }

    /// Advances the clock and runs upkeep. All replicas run it, as can happen when the leader
    /// changes.
    pub fn advance(&self, millis: i64) {
        self.clock.skip(millis);
        self.runtime.block_on(try_join_all(self.replicas.iter().map(Hub::upkeep))).unwrap();
    }

    pub fn now(&self) -> i64 {
        self.clock.now()
    }

    /// Advances the clock without running upkeep.
    pub fn skip(&self, millis: i64) {
        self.clock.skip(millis);
    }

    pub fn log(&self) -> Vec<Value> {
        items(&self.owner().call("read_log", json!({ "limit": 1000 }))["messages"])
    }

    /// The first receipt of a message.
    pub fn receipt(&self, id: &str) -> Value {
        self.owner().call("get_delivery_status", json!({ "id": id }))["deliveries"][0].take()
    }

    pub fn state(&self, id: &str) -> String {
        text(&self.receipt(id)["state"])
    }

    #[track_caller]
    pub fn reason(&self, id: &str) -> String {
        text(&self.receipt(id)["reason"])
    }

    pub fn agents(&self) -> Vec<Value> {
        items(&self.owner().call("list_agents", json!({}))["agents"])
    }

    #[track_caller]
    pub fn agent(&self, name: &str) -> Value {
        self.agents().into_iter().find(|agent| agent["name"] == name).expect("a listed agent")
    }

    /// Raises an agent's unread count directly, since sending that much mail would take minutes.
    pub fn inflate_unread(&self, name: &str, by: i64) {
        self.backing.execute(&format!(
            "UPDATE agents SET unread = unread + {by}
             WHERE id = (SELECT agent_id FROM members WHERE name = '{name}')"
        ));
    }

    /// Picks the replica for the next call, in rotation.
    pub fn next_replica(&self) -> Hub {
        self.calls_made.set(self.calls_made.get() + 1);
        self.replicas[self.calls_made.get() % self.replicas.len()].clone()
    }
}

pub struct Actor<'a> {
    pub crew: &'a Crew,
    pub acting: Acting,
    /// The token of the actor's station, or `None` for the station on the hub's machine.
    pub station: Option<String>,
    turn: Cell<u32>,
}

/// Calls.
impl<'a> Actor<'a> {
    pub fn by_model(mut self) -> Self {
        self.acting.page_bytes = Some(limits::PAGE_BYTES);
        self
    }

    /// Another caller at the same station.
    pub fn at_same_station(&self, who: Who) -> Actor<'a> {
        let acting = Acting { who, page_bytes: None, ..self.acting.clone() };
        Actor { crew: self.crew, acting, station: self.station.clone(), turn: Cell::default() }
    }

    /// A detached job of this seat.
    pub fn job(&self) -> Actor<'a> {
        self.crew.actor(Who::Job(self.key()))
    }

    /// Starts a call in the background.
    pub fn begin(&self, op: &str, input: Value) -> JoinHandle<Result<Answer>> {
        let call = Call { op: OpName::from_word(op).unwrap(), input, acting: self.acting.clone() };
        let (hub, station) = (self.crew.next_replica(), self.station.clone());
        self.crew.runtime.spawn(async move {
            match station {
                Some(token) => hub.call_for_station(hub.admit_station(token).await?, call).await,
                None => hub.call(call).await,
            }
        })
    }

    /// Waits for a call, and confirms that its mail was passed on.
    pub fn finish(&self, call: JoinHandle<Result<Answer>>) -> Result<Value> {
        let Answer { output, handover } = self.crew.runtime.block_on(call).unwrap()?;
        if let Some(handover) = handover {
            self.try_call("confirm_handover", to_json(handover))?;
        }
        Ok(output)
    }

    /// Lets background calls run until `condition` holds.
    #[track_caller]
    pub fn run_until(&self, what: &str, condition: impl Fn() -> bool) {
        crewline_rig::eventually(what, || {
            self.name();
            condition()
        });
    }

    /// Makes a call without confirming its handover, as if the result never reached the caller.
    pub fn call_without_handover(&self, op: &str, input: Value) -> Value {
        self.crew.runtime.block_on(self.begin(op, input)).unwrap().unwrap().output
    }

    pub fn try_call(&self, op: &str, input: Value) -> Result<Value> {
        self.finish(self.begin(op, input))
    }

    #[track_caller]
    pub fn call(&self, op: &str, input: Value) -> Value {
        self.try_call(op, input).unwrap()
    }

    #[track_caller]
    pub fn error_code(&self, op: &str, input: Value) -> Code {
        self.try_call(op, input).unwrap_err().code
    }

    pub fn name(&self) -> String {
        text(&self.call("list_agents", json!({}))["you"])
    }

    #[track_caller]
    pub fn send(&self, to: &str, body: &str) -> String {
        text(&self.call("send_message", json!({ "to": to, "body": body }))["id"])
    }

    /// Asks without waiting.
    #[track_caller]
    pub fn ask(&self, to: &str, body: &str) -> String {
        text(&self.call("talk", json!({ "to": to, "body": body, "timeout_s": 0 }))["id"])
    }

    /// The current outcome of a question, without waiting.
    #[track_caller]
    pub fn outcome(&self, id: &str) -> Value {
        self.call("talk", json!({ "id": id, "timeout_s": 0 }))
    }

    #[track_caller]
    pub fn reply(&self, id: &str, body: &str) -> String {
        text(&self.call("reply", json!({ "id": id, "body": body }))["id"])
    }

    pub fn inbox(&self) -> Vec<Value> {
        items(&self.call("get_inbox", json!({}))["messages"])
    }

    pub fn bodies(&self) -> Vec<String> {
        each(&self.inbox(), "body")
    }

    /// Waits for mail, and returns the first message.
    pub fn next_message(&self) -> Value {
        self.call("get_inbox", json!({ "wait_s": 60, "limit": 1 }))["messages"][0].take()
    }
}

/// The calls that a station makes for a seat.
impl Actor<'_> {
    pub fn key(&self) -> String {
        let Who::Seat(key) = &self.acting.who else { panic!("this caller has no seat") };
        key.clone()
    }

    #[track_caller]
    fn station(&self, op: &str, mut input: Value) -> Value {
        input["seat"] = self.key().into();
        self.at_same_station(Who::Station).call(op, input)
    }

    #[track_caller]
    pub fn report(&self, events: impl IntoIterator<Item = SeatEvent>) -> Value {
        self.station("report_seat", json!({ "events": Vec::from_iter(events) }))
    }

    pub fn leave(&self) {
        self.station("leave", json!({}));
    }

    /// Claims the wake that is due, if any, as a station does.
    pub fn claim(&self) -> Option<Wake> {
        while self.station("await_wake", json!({ "talking": false, "wait_s": 0 })) == true {
            let room = limits::PAGE_BYTES;
            let wake = self.station("claim_wake", json!({ "talking": false, "room": room }));
            if let Some(wake) = serde_json::from_value(wake).unwrap() {
                return Some(wake);
            }
        }
        None
    }

    /// Sends the wake that is due, if any, without the client accepting it.
    pub fn post_wake(&self) -> Option<Wake> {
        self.claim().inspect(|wake| {
            self.report([SeatEvent::WakeSent { wake: wake.id, route: Route::new("claude-inbox") }]);
        })
    }

    /// Starts a turn with the wake that is due, if any.
    pub fn wake_up(&self) -> Option<Wake> {
        self.post_wake().inspect(|wake| drop(self.start_turn(InputSource::Wake(wake.id))))
    }

    pub fn start_turn(&self, source: InputSource) -> Value {
        self.turn.set(self.turn.get() + 1);
        self.enter_turn(source)
    }

    pub fn enter_turn(&self, source: InputSource) -> Value {
        let turn = self.turn.get().to_string();
        self.report([SeatEvent::State(Presence::Busy), SeatEvent::Input { turn, source }])
    }

    pub fn end_turn(&self, end: TurnEnd) {
        let turn = self.turn.get().to_string();
        self.report([SeatEvent::TurnEnded { turn, end }, SeatEvent::State(Presence::Idle)]);
    }

    /// Ends the turn normally, with this final message.
    pub fn complete_turn(&self, words: &str) {
        let last_message = Some(words.into());
        self.end_turn(TurnEnd::Completed { last_message, background_work: false });
    }
}

/// The bodies that a wake carries.
pub fn carried(wake: &Wake) -> Vec<&str> {
    match &wake.content {
        WakeContent::Mail(mail) => mail.iter().map(|message| message.body.as_str()).collect(),
        WakeContent::Notice => Vec::new(),
    }
}

#[track_caller]
pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("not a string: {value}")).to_owned()
}

#[track_caller]
pub fn items(value: &Value) -> Vec<Value> {
    value.as_array().unwrap_or_else(|| panic!("not a list: {value}")).clone()
}

/// One text field of each item.
pub fn each(items: &[Value], field: &str) -> Vec<String> {
    items.iter().map(|item| text(&item[field])).collect()
}

#[track_caller]
pub fn assert_has(whole: impl ToString, part: &str) {
    let whole = whole.to_string();
    assert!(whole.contains(part), "no {part:?} in: {whole}");
}
