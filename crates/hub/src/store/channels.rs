//! Channels, their workers and their events.
//!
//! The lock of the channel's team covers all these rows. Reading a [`Channel`] takes that lock, so
//! the queries on workers and events do not.

use crewline_protocol::ops::ReportKind;
use crewline_protocol::{AgentId, ChannelId, Error, MessageId, Name, Result, TeamId};

use super::chain::Chain;
use super::clock::Millis;
use super::session::Params;
use super::tokens::hash;
use super::tx::{Tx, record, sql};

record! {
    pub struct Channel {
        pub id: ChannelId,
        pub team_id: TeamId,
        pub name: Name,
        pub coordinator_id: AgentId,
        pub last_seq: i64,
        pub unread: i64,
        /// The number of read events that are still stored.
        pub kept: i64,
        pub finished: bool,
        pub active_at: Millis,
        /// When to notify the coordinator of urgent events, unless it has taken them by then.
        pub urgent_at: Option<Millis>,
        pub urgent_hops: Chain,
    }
}

record! {
    pub struct Worker {
        pub channel_id: ChannelId,
        pub name_key: String,
        pub name: Name,
        pub declared: bool,
        pub last_kind: Option<ReportKind>,
        pub last_at: Millis,
        /// When the worker last reported, or when its coordinator was last told of its silence.
        pub quiet_since: Millis,
    }
}

record! {
    pub struct Event {
        pub channel_id: ChannelId,
        pub seq: i64,
        pub worker: Name,
        pub kind: ReportKind,
        pub summary: String,
        pub reported_at: Millis,
        pub unread: bool,
        /// The event is urgent, and the coordinator has neither taken it nor been notified.
        pub untold: bool,
        pub notice_id: Option<MessageId>,
        pub has_message: bool,
    }
}

impl Tx<'_> {
    fn channels(&self, sql: &str, params: Params) -> Result<Vec<Channel>> {
        self.all_team_locked(sql, params, |channel: &Channel| channel.team_id)
    }

    pub fn channel(&self, id: ChannelId) -> Result<Option<Channel>> {
        let sql = sql!("SELECT {} FROM channels WHERE id = ?1", Channel::COLUMNS);
        Ok(self.channels(sql, &[&id])?.pop())
    }

    /// Finds a channel by name, and returns whether `token` is valid for it.
    pub fn channel_named(&self, name: &Name, token: &str) -> Result<Option<(Channel, bool)>> {
        let sql = sql!(
            "SELECT {}, (SELECT count(*) FROM channel_tokens WHERE channel_id = id AND hash = ?2)
             FROM channels WHERE name = ?1",
            Channel::COLUMNS
        );
        let team_of = |found: &(Channel, bool)| found.0.team_id;
        Ok(self.all_team_locked(sql, &[&name.key(), &hash(token)], team_of)?.pop())
    }

    pub fn newest_channels(&self, team: TeamId, limit: i64) -> Result<Vec<Channel>> {
        let sql = sql!(
            "SELECT {} FROM channels WHERE team_id = ?1 ORDER BY id DESC LIMIT ?2",
            Channel::COLUMNS
        );
        self.channels(sql, &[&team, &limit])
    }

    pub fn urgent_channels(&self, limit: i64) -> Result<Vec<Channel>> {
        let sql = sql!(
            "SELECT {} FROM channels WHERE urgent_at <= ?1 ORDER BY urgent_at LIMIT ?2",
            Channel::COLUMNS
        );
        self.channels(sql, &[&self.now, &limit])
    }

    /// The team's channels that have no unread events and have been inactive since before `time`.
    pub fn idle_channels(
        &self,
        team: TeamId,
        finished: bool,
        time: Millis,
        limit: i64,
    ) -> Result<Vec<Channel>> {
        let sql = sql!(
            "SELECT {} FROM channels
             WHERE team_id = ?1 AND finished = ?2 AND unread = 0 AND active_at < ?3 LIMIT ?4",
            Channel::COLUMNS
        );
        self.channels(sql, &[&team, &finished, &time, &limit])
    }

    pub fn insert_channel(&self, channel: &Channel) -> Result<()> {
        self.lock_team(channel.team_id)?;
        let sql = sql!(
            "INSERT INTO channels ({}) VALUES ({})",
            Channel::COLUMNS,
            Channel::placeholders()
        );
        self.execute(sql, &channel.values())
    }

    pub fn save_channel(&self, it: &Channel) -> Result<()> {
        let sql = "UPDATE channels SET last_seq = ?2, unread = ?3, kept = ?4, finished = ?5,
                   active_at = ?6, urgent_at = ?7, urgent_hops = ?8 WHERE id = ?1";
        let Channel { id, last_seq, unread, kept, finished, active_at, urgent_at, .. } = it;
        self.execute(
            sql,
            &[id, last_seq, unread, kept, finished, active_at, urgent_at, &it.urgent_hops],
        )
    }

    pub fn delete_channel(&self, id: ChannelId) -> Result<()> {
        self.execute("DELETE FROM worker_events WHERE channel_id = ?1", &[&id])?;
        self.execute("DELETE FROM workers WHERE channel_id = ?1", &[&id])?;
        self.execute("DELETE FROM channel_tokens WHERE channel_id = ?1", &[&id])?;
        self.execute("DELETE FROM channels WHERE id = ?1", &[&id])
    }

    pub fn insert_channel_token(&self, channel: ChannelId, token: &str) -> Result<()> {
        let sql = "INSERT INTO channel_tokens (channel_id, hash) VALUES (?1, ?2)";
        self.execute(sql, &[&channel, &hash(token)])
    }

    pub fn workers(&self, channel: ChannelId) -> Result<Vec<Worker>> {
        let sql =
            sql!("SELECT {} FROM workers WHERE channel_id = ?1 ORDER BY name_key", Worker::COLUMNS);
        self.all(sql, &[&channel])
    }

    pub fn save_worker(&self, worker: &Worker) -> Result<()> {
        let sql = sql!(
            "INSERT INTO workers ({}) VALUES ({}) ON CONFLICT (channel_id, name_key)
             DO UPDATE SET last_kind = ?5, last_at = ?6, quiet_since = ?7",
            Worker::COLUMNS,
            Worker::placeholders()
        );
        self.execute(sql, &worker.values())
    }

    pub fn insert_event(&self, event: &Event, message: Option<&str>) -> Result<()> {
        let sql = sql!(
            "INSERT INTO worker_events ({}, message) VALUES ({}, ?11)",
            Event::COLUMNS,
            Event::placeholders()
        );
        let message = message.map(str::as_bytes);
        self.hint(event.channel_id);
        self.execute(sql, &[&event.values()[..], &[&message]].concat())
    }

    pub fn save_event(&self, it: &Event) -> Result<()> {
        let sql = "UPDATE worker_events SET unread = ?3, untold = ?4, notice_id = ?5
                   WHERE channel_id = ?1 AND seq = ?2";
        self.execute(sql, &[&it.channel_id, &it.seq, &it.unread, &it.untold, &it.notice_id])
    }

    pub fn event_message(&self, event: &Event) -> Result<Option<String>> {
        let sql = "SELECT message FROM worker_events WHERE channel_id = ?1 AND seq = ?2";
        let read = || {
            String::from_utf8(self.one(sql, &[&event.channel_id, &event.seq])?)
                .map_err(Error::internal)
        };
        event.has_message.then(read).transpose()
    }

    pub fn unread_events(
        &self,
        channel: ChannelId,
        worker: Option<&Name>,
        limit: i64,
    ) -> Result<Vec<Event>> {
        const UNREAD: &str = "FROM worker_events WHERE channel_id = ?1 AND unread = 1";
        match worker {
            Some(worker) => self.all(
                sql!("SELECT {} {UNREAD} AND worker = ?3 ORDER BY seq LIMIT ?2", Event::COLUMNS),
                &[&channel, &limit, worker],
            ),
            None => self.all(
                sql!("SELECT {} {UNREAD} ORDER BY seq LIMIT ?2", Event::COLUMNS),
                &[&channel, &limit],
            ),
        }
    }

    pub fn events_after(&self, channel: ChannelId, seq: i64, limit: i64) -> Result<Vec<Event>> {
        let sql = sql!(
            "SELECT {} FROM worker_events WHERE channel_id = ?1 AND seq > ?2 ORDER BY seq LIMIT ?3",
            Event::COLUMNS
        );
        self.all(sql, &[&channel, &seq, &limit])
    }

    pub fn event(&self, channel: ChannelId, seq: i64) -> Result<Option<Event>> {
        let sql =
            sql!("SELECT {} FROM worker_events WHERE channel_id = ?1 AND seq = ?2", Event::COLUMNS);
        self.optional(sql, &[&channel, &seq])
    }

    /// The channel's latest events, newest first.
    pub fn newest_events(&self, channel: ChannelId, limit: i64) -> Result<Vec<Event>> {
        let sql = sql!(
            "SELECT {} FROM worker_events WHERE channel_id = ?1 ORDER BY seq DESC LIMIT ?2",
            Event::COLUMNS
        );
        self.all(sql, &[&channel, &limit])
    }

    pub fn unnotified_events(&self, channel: ChannelId) -> Result<Vec<Event>> {
        let sql = sql!(
            "SELECT {} FROM worker_events WHERE channel_id = ?1 AND untold = 1 ORDER BY seq",
            Event::COLUMNS
        );
        self.all(sql, &[&channel])
    }

    pub fn is_notice_of_unread(&self, channel: ChannelId, notice: MessageId) -> Result<bool> {
        let sql = "SELECT 1 FROM worker_events
                   WHERE channel_id = ?1 AND unread = 1 AND notice_id = ?2 LIMIT 1";
        self.exists(sql, &[&channel, &notice])
    }

    pub fn delete_oldest_read_events(&self, channel: ChannelId, count: i64) -> Result<()> {
        let sql = "DELETE FROM worker_events WHERE channel_id = ?1 AND seq IN
                   (SELECT seq FROM worker_events WHERE channel_id = ?1 AND unread = 0
                    ORDER BY seq LIMIT ?2)";
        self.execute(sql, &[&channel, &count])
    }
}
