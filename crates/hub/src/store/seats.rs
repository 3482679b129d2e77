//! Live seats.

use crewline_protocol::ops::{FailureCause, Presence};
use crewline_protocol::{AgentId, ClientId, DeviceId, Origin, Result, WakeId};

use super::Tx;
use super::clock::Millis;
use super::tx::{record, sql};

record! {
    pub struct Seat {
        pub agent_id: AgentId,
        pub device_id: DeviceId,
        pub key: String,
        pub client: ClientId,
        pub locator: String,
        pub conversation: Option<String>,
        pub cwd: String,
        pub branch: Option<String>,
        pub git_commit: Option<String>,
        pub last_asked: Option<String>,
        pub state: Presence,
        pub state_at: Millis,
        /// The owner has been alerted about the current state.
        pub alerted: bool,
        pub unrestricted: bool,
        pub reports_turns: bool,
        /// If set, why no route reaches the seat.
        pub obstacle: Option<String>,
        /// The client's id for its latest turn.
        pub turn: Option<String>,
        pub turn_open: bool,
        /// The wake that started the latest turn, unless something else has steered the turn.
        pub turn_wake_id: Option<WakeId>,
        /// The number of questions read during the latest turn or, if it has ended, since its end.
        pub turn_questions: i64,
        /// The wake that is outstanding.
        pub wake_id: Option<WakeId>,
        /// When the latest wake was claimed.
        pub wake_at: Millis,
        /// How many wakes in a row went unconfirmed.
        pub failures: i64,
        /// The earliest time for the next wake.
        pub retry_at: Millis,
        /// What went wrong with the latest wake.
        pub problem: Option<String>,
        /// The latest report that was applied.
        pub report_id: Option<i64>,
        /// If set, why the station is delaying a due wake.
        pub hold: Option<String>,
        /// The station's own description of the routes that were bound to the seat.
        pub routes: Option<String>,
        /// The seat's last reported state, saved while its device is offline.
        pub away_state: Option<Presence>,
        /// The failure that has blocked the client since it last completed a turn.
        pub cause: Option<FailureCause>,
        /// When the usage limit resets, if that is the `cause`.
        pub resets_at: Option<Millis>,
        /// When wakes were stopped because of `cause`. If `None`, the next wake is attempted.
        pub blocked_at: Option<Millis>,
    }
}

impl Seat {
    /// An idle seat that has no agent yet.
    pub fn vacant(
        now: Millis,
        device_id: DeviceId,
        key: String,
        client: ClientId,
        cwd: String,
    ) -> Self {
        Self {
            agent_id: AgentId(0),
            device_id,
            key,
            client,
            locator: String::new(),
            conversation: None,
            cwd,
            branch: None,
            git_commit: None,
            last_asked: None,
            state: Presence::Idle,
            state_at: now,
            alerted: false,
            unrestricted: false,
            reports_turns: true,
            obstacle: None,
            turn: None,
            turn_open: false,
            turn_wake_id: None,
            turn_questions: 0,
            wake_id: None,
            wake_at: 0,
            failures: 0,
            retry_at: 0,
            problem: None,
            report_id: None,
            hold: None,
            routes: None,
            away_state: None,
            cause: None,
            resets_at: None,
            blocked_at: None,
        }
    }

    /// Whether the seat is in a turn. A window that is waiting on a person counts, but a waiting
    /// run does not.
    pub fn is_working(&self) -> bool {
        self.state == Presence::Busy || self.state == Presence::Waiting && !self.is_run()
    }

    pub fn origin(&self) -> Origin {
        Origin {
            cwd: self.cwd.clone(),
            branch: self.branch.clone(),
            commit: self.git_commit.clone(),
        }
    }
}

impl Tx<'_> {
    pub fn seat(&self, device: DeviceId, key: &str) -> Result<Option<Seat>> {
        let sql = sql!("SELECT {} FROM seats WHERE device_id = ?1 AND key = ?2", Seat::COLUMNS);
        Ok(self.all_locked(sql, &[&device, &key], |seat: &Seat| seat.agent_id)?.pop())
    }

    pub fn seat_of(&self, agent: AgentId) -> Result<Option<Seat>> {
        self.lock_agent(agent)?;
        self.optional(sql!("SELECT {} FROM seats WHERE agent_id = ?1", Seat::COLUMNS), &[&agent])
    }

    pub fn seats_on(&self, device: DeviceId) -> Result<Vec<Seat>> {
        let sql = sql!("SELECT {} FROM seats WHERE device_id = ?1 ORDER BY key", Seat::COLUMNS);
        self.all_locked(sql, &[&device], |seat: &Seat| seat.agent_id)
    }

    /// The seats that are waiting on a person who has not been told.
    pub fn waiting_seats(&self) -> Result<Vec<Seat>> {
        let sql =
            sql!("SELECT {} FROM seats WHERE state = 'waiting' AND alerted = 0", Seat::COLUMNS);
        self.all_locked(sql, &[], |seat: &Seat| seat.agent_id)
    }

    /// Writes the whole row, and hints its agent: nearly any change can make a wake due.
    pub fn save_seat(&self, seat: &Seat) -> Result<()> {
        self.require_lock(seat.agent_id)?;
        let sql = sql!(
            "INSERT INTO seats ({0}) VALUES ({1}) ON CONFLICT (agent_id) DO UPDATE SET ({0}) = ({1})",
            Seat::COLUMNS,
            Seat::placeholders()
        );
        self.hint(seat.agent_id);
        self.execute(sql, &seat.values())
    }

    pub fn delete_seat(&self, agent: AgentId) -> Result<()> {
        self.lock_agent(agent)?;
        self.hint(agent);
        self.execute("DELETE FROM seats WHERE agent_id = ?1", &[&agent])
    }
}
