//! Deliveries: one message's progress toward one recipient.
//!
//! Every query of a mailbox repeats `stage <> 'done'`, which lets it use the partial index. It
//! also names its stages, or SQLite would take the index of all that the agent was ever sent.

use std::sync::LazyLock;

use crewline_protocol::{AgentId, MessageId, OwnerId, Result, Route, TeamId, WakeId};

use super::Tx;
use super::chain::Chain;
use super::clock::Millis;
use super::tx::{record, sql};
use super::value::ToValue;

record! {
    pub struct Delivery {
        pub message_id: MessageId,
        pub agent_id: AgentId,
        /// Its place in the mailbox.
        pub position: i64,
        pub team_id: TeamId,
        pub sender_id: AgentId,
        pub purpose: Purpose,
        pub stage: Stage,
        pub may_wake: bool,
        /// It may wake a seat that bypasses approvals.
        pub trusted: bool,
        /// An agent caused it, so the loop guard applies.
        pub by_agent: bool,
        /// It was sent to an automatic name that was free, and goes to whoever takes that up.
        pub for_label: bool,
        pub redelivered: bool,
        pub hops: Chain,
        /// How many wakes have been for it.
        pub wakes: i64,
        /// The latest of them.
        pub wake_id: Option<WakeId>,
        /// The latest that carried its body.
        pub carried_by: Option<WakeId>,
        pub route: Option<Route>,
        pub ending: Option<Ending>,
        /// The answer, or the notice that told the asker how it ended.
        pub ending_id: Option<MessageId>,
        /// When upkeep is to look at it.
        pub due_at: Option<Millis>,
        pub woken_at: Option<Millis>,
        /// It can be past `woken` without one, if it was only typed into a pane.
        pub read_at: Option<Millis>,
        pub done_at: Option<Millis>,
        /// The recipient's, if it was this message's turn to have it.
        pub preamble: Option<String>,
        /// The most lines that the asker wants of an answer on a screen.
        pub screen_lines: Option<i64>,
        /// It is an answer from a screen, and its start is missing.
        pub truncated: bool,
        /// The other owner whose text it is, if it is foreign.
        pub foreign_id: Option<OwnerId>,
    }
}

crewline_protocol::words! {
    /// A delivery's state, in more detail than a receipt gives.
    pub enum Stage {
        /// Stored, and due a wake.
        Fresh = "fresh",
        /// Stored, and waking nobody.
        Quiet = "quiet",
        /// Stored, and kept from wakes and waits by the loop guard.
        Held = "held",
        Woken = "woken",
        Read = "read",
        /// A question that its reader has acknowledged and still has to answer.
        Acked = "acked",
        Done = "done",
    }
}

impl Stage {
    pub const UNREAD: [Self; 4] = [Self::Fresh, Self::Quiet, Self::Woken, Self::Held];
    /// The unread mail that a wait may take.
    pub const TAKEABLE: [Self; 3] = [Self::Fresh, Self::Quiet, Self::Woken];
    pub const IN_HAND: [Self; 2] = [Self::Read, Self::Acked];
    pub const UNFINISHED: [Self; 6] =
        [Self::Fresh, Self::Quiet, Self::Woken, Self::Held, Self::Read, Self::Acked];

    pub fn is_unread(self) -> bool {
        Self::UNREAD.contains(&self)
    }
}

crewline_protocol::words! {
    pub enum Purpose {
        Plain = "plain",
        Question = "question",
        /// It tells the recipient how a question of its own ended.
        Outcome = "outcome",
    }
}

crewline_protocol::words! {
    pub enum Ending { Answered = "answered", Gone = "gone", Unanswered = "unanswered" }
}

/// Narrows a look into a mailbox. The default takes everything.
#[derive(Debug, Clone, Copy, Default)]
pub struct Filter {
    pub team: Option<TeamId>,
    pub purpose: Option<Purpose>,
    pub trusted_only: bool,
    pub fewer_wakes_than: Option<i64>,
    pub foreign: Foreign,
}

/// Whose mail to take.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Foreign {
    #[default]
    Any,
    /// What is not foreign.
    Own,
    /// That, and the answers to the agent's own questions.
    Answers,
    /// What is foreign.
    Others,
    From(OwnerId),
}

/// The mail of the agent `?1` that is not done.
pub(super) const OPEN_MAIL: &str = "agent_id = ?1 AND stage <> 'done'
    AND stage IN ('fresh', 'quiet', 'held', 'woken', 'read', 'acked')";

/// `?1` is the agent, and `?2` to `?6` are a [`Filter`].
const MAILBOX: &str = "agent_id = ?1 AND stage <> 'done'
                       AND (?2 = 0 OR team_id = ?2) AND (?3 = '' OR purpose = ?3)
                       AND trusted >= ?4 AND wakes < ?5
    AND (?6 = 0 OR foreign_id = ?6 OR ?6 = -3 AND foreign_id IS NOT NULL
         OR ?6 IN (-1, -2) AND foreign_id IS NULL OR ?6 = -2 AND purpose = 'outcome')";

/// The first `?7` deliveries in each of `count` stages, which are `?8` and on.
///
/// A part for each stage reads the index in order, where `IN` would sort the whole mailbox.
fn firsts_of_stages(count: usize) -> String {
    let part = |index| {
        format!(
            "SELECT * FROM (
                 SELECT {} FROM deliveries WHERE {MAILBOX} AND stage = ?{} ORDER BY position LIMIT ?7
             ) AS firsts",
            Delivery::COLUMNS,
            8 + index
        )
    };
    (0..count).map(part).collect::<Vec<_>>().join(" UNION ALL ")
}

impl Filter {
    /// The same, for one team if that is given.
    pub fn within(self, team: Option<TeamId>) -> Self {
        Self { team: team.or(self.team), ..self }
    }

    /// Whether a delivery is of its team, and of an owner whose mail it takes.
    pub fn admits(self, delivery: &Delivery) -> bool {
        self.team.is_none_or(|team| team == delivery.team_id)
            && match (self.foreign, delivery.foreign_id) {
                (Foreign::Any, _)
                | (Foreign::Own | Foreign::Answers, None)
                | (Foreign::Others, Some(_)) => true,
                (Foreign::Answers, Some(_)) => delivery.purpose == Purpose::Outcome,
                (Foreign::From(owner), source) => source == Some(owner),
                (Foreign::Own | Foreign::Others, _) => false,
            }
    }
    fn values(self) -> (TeamId, &'static str, bool, i64, i64) {
        (
            self.team.unwrap_or(TeamId(0)),
            self.purpose.map_or("", Purpose::as_str),
            self.trusted_only,
            self.fewer_wakes_than.unwrap_or(i64::MAX),
            match self.foreign {
                Foreign::Any => 0,
                Foreign::Own => -1,
                Foreign::Answers => -2,
                Foreign::Others => -3,
                Foreign::From(owner) => owner.0,
            },
        )
    }
}

impl Tx<'_> {
    /// Puts `delivery` at the end of its agent's mailbox.
    pub fn insert_delivery(&self, delivery: &mut Delivery) -> Result<()> {
        delivery.position = self.next_position(delivery.agent_id, delivery.stage.is_unread())?;
        let sql = sql!(
            "INSERT INTO deliveries ({}) VALUES ({})",
            Delivery::COLUMNS,
            Delivery::placeholders()
        );
        self.hint(delivery.agent_id);
        self.execute(sql, &delivery.values())
    }

    /// Applies `change`, and keeps the agent's unread count true.
    pub fn update_delivery(
        &self,
        delivery: &mut Delivery,
        change: impl FnOnce(&mut Delivery),
    ) -> Result<()> {
        self.require_lock(delivery.agent_id)?;
        let was_unread = delivery.stage.is_unread();
        change(delivery);
        let sql = sql!(
            "UPDATE deliveries SET ({}) = ({}) WHERE message_id = ?1 AND agent_id = ?2",
            Delivery::COLUMNS.splitn(3, ',').last().unwrap_or_default(),
            Delivery::placeholders().splitn(3, ',').last().unwrap_or_default()
        );
        self.execute(sql, &delivery.values())?;
        let gained = i64::from(delivery.stage.is_unread()) - i64::from(was_unread);
        self.add_unread(delivery.agent_id, gained)
    }

    pub fn delete_delivery(&self, delivery: &Delivery) -> Result<()> {
        self.require_lock(delivery.agent_id)?;
        let sql = "DELETE FROM deliveries WHERE message_id = ?1 AND agent_id = ?2";
        self.execute(sql, &[&delivery.message_id, &delivery.agent_id])?;
        self.add_unread(delivery.agent_id, -i64::from(delivery.stage.is_unread()))
    }

    pub fn delivery(&self, message: MessageId, agent: AgentId) -> Result<Option<Delivery>> {
        self.lock_agent(agent)?;
        let sql = sql!(
            "SELECT {} FROM deliveries WHERE message_id = ?1 AND agent_id = ?2",
            Delivery::COLUMNS
        );
        self.optional(sql, &[&message, &agent])
    }

    pub fn deliveries_of(&self, message: MessageId) -> Result<Vec<Delivery>> {
        let sql = sql!(
            "SELECT {} FROM deliveries WHERE message_id = ?1 ORDER BY agent_id",
            Delivery::COLUMNS
        );
        self.all_locked(sql, &[&message], |it: &Delivery| it.agent_id)
    }

    /// The first of [`Self::deliveries_of`] whose agent's id is `from` or more.
    pub fn delivery_from(&self, message: MessageId, from: AgentId) -> Result<Option<Delivery>> {
        let sql = sql!(
            "SELECT {} FROM deliveries WHERE message_id = ?1 AND agent_id >= ?2
             ORDER BY agent_id LIMIT 1",
            Delivery::COLUMNS
        );
        Ok(self.all_locked(sql, &[&message, &from], |it: &Delivery| it.agent_id)?.pop())
    }

    /// Whether `ending` is what tells how `question` ended, for any of its recipients.
    pub fn is_ended_by(&self, question: MessageId, ending: MessageId) -> Result<bool> {
        let sql = "SELECT agent_id FROM deliveries WHERE message_id = ?1 AND ending_id = ?2";
        Ok(!self.all_locked(sql, &[&question, &ending], |agent| *agent)?.is_empty())
    }

    /// The first `limit` deliveries in any of `stages`, in the order that they were sent.
    pub fn mailbox(
        &self,
        agent: AgentId,
        stages: &[Stage],
        filter: Filter,
        limit: usize,
    ) -> Result<Vec<Delivery>> {
        self.lock_agent(agent)?;
        static SQL: LazyLock<Vec<String>> =
            LazyLock::new(|| (0..=Stage::ALL.len()).map(firsts_of_stages).collect());
        let (team, purpose, trusted, wakes, foreign) = filter.values();
        let most = i64::try_from(limit).unwrap_or(i64::MAX);
        let mut params: Vec<&dyn ToValue> =
            vec![&agent, &team, &purpose, &trusted, &wakes, &foreign, &most];
        params.extend(stages.iter().map(|stage| stage as &dyn ToValue));
        let mut found: Vec<Delivery> = self.all(&SQL[stages.len()], &params)?;
        found.sort_by_key(|delivery| delivery.position);
        found.truncate(limit);
        Ok(found)
    }

    pub fn whole_mailbox(&self, agent: AgentId, stages: &[Stage]) -> Result<Vec<Delivery>> {
        self.mailbox(agent, stages, Filter::default(), usize::MAX)
    }

    /// Counts `wake` against everything in `stage` that passes `filter`.
    pub fn count_wake(
        &self,
        agent: AgentId,
        stage: Stage,
        filter: Filter,
        (wake, route): (WakeId, Option<Route>),
    ) -> Result<()> {
        self.lock_agent(agent)?;
        let sql = sql!(
            "UPDATE deliveries SET wakes = wakes + 1, wake_id = ?8, route = coalesce(?9, route)
             WHERE {MAILBOX} AND stage = ?7"
        );
        let (team, purpose, trusted, wakes, foreign) = filter.values();
        self.execute(
            sql,
            &[&agent, &team, &purpose, &trusted, &wakes, &foreign, &stage, &wake, &route],
        )
    }

    /// The unread deliveries that `wake` was for, or carried.
    pub fn deliveries_in_wake(&self, agent: AgentId, wake: WakeId) -> Result<Vec<Delivery>> {
        self.lock_agent(agent)?;
        let sql = sql!(
            "SELECT {} FROM deliveries
             WHERE agent_id = ?1 AND stage IN ('fresh', 'quiet', 'woken') AND stage <> 'done'
               AND (wake_id = ?2 OR carried_by = ?2) ORDER BY position",
            Delivery::COLUMNS
        );
        self.all(sql, &[&agent, &wake])
    }

    /// A question from `asker` that has yet to end.
    pub fn open_question_from(&self, asker: AgentId) -> Result<Option<MessageId>> {
        self.lock_agent(asker)?;
        let sql = "SELECT message_id FROM deliveries
                   WHERE sender_id = ?1 AND purpose = 'question' AND ending IS NULL LIMIT 1";
        self.optional(sql, &[&asker])
    }

    /// Whether `asker` has asked a question since the message `since` that has yet to end.
    pub fn has_open_question_after(&self, asker: AgentId, since: MessageId) -> Result<bool> {
        self.lock_agent(asker)?;
        let sql = "SELECT message_id FROM deliveries
                   WHERE sender_id = ?1 AND purpose = 'question' AND ending IS NULL AND message_id > ?2
                   LIMIT 1";
        Ok(self.optional::<MessageId>(sql, &[&asker, &since])?.is_some())
    }

    /// Whether `asker` has a question to `agent` that has yet to end.
    pub fn is_waiting_on(&self, asker: AgentId, agent: AgentId) -> Result<bool> {
        self.lock_agent(agent)?;
        let sql = "SELECT message_id FROM deliveries
                   WHERE sender_id = ?1 AND purpose = 'question' AND ending IS NULL AND +agent_id = ?2
                   LIMIT 1";
        Ok(self.optional::<MessageId>(sql, &[&asker, &agent])?.is_some())
    }

    /// Questions that were sent before `time` and have yet to end.
    pub fn questions_open_since(&self, time: Millis, limit: i64) -> Result<Vec<Delivery>> {
        let sql = sql!(
            "SELECT {} FROM deliveries WHERE sender_id > 0 AND purpose = 'question' AND ending IS NULL
             AND (SELECT sent_at FROM messages WHERE id = message_id) < ?1 ORDER BY sender_id LIMIT ?2",
            Delivery::COLUMNS
        );
        self.all_locked(sql, &[&time, &limit], |it: &Delivery| it.agent_id)
    }

    /// A question to `agent` that has yet to end.
    pub fn open_question_to(&self, agent: AgentId) -> Result<Option<MessageId>> {
        self.lock_agent(agent)?;
        let sql = sql!(
            "SELECT message_id FROM deliveries
             WHERE {OPEN_MAIL} AND purpose = 'question' AND ending IS NULL LIMIT 1"
        );
        self.optional(sql, &[&agent])
    }

    pub fn move_open_questions(&self, asker: AgentId, successor: AgentId) -> Result<()> {
        let asked = "SELECT agent_id FROM deliveries
                     WHERE sender_id = ?1 AND purpose = 'question' AND ending IS NULL";
        self.all_locked(asked, &[&asker], |agent| *agent)?;
        let sql = "UPDATE deliveries SET sender_id = ?2
                   WHERE sender_id = ?1 AND purpose = 'question' AND ending IS NULL";
        self.execute(sql, &[&asker, &successor])
    }

    pub fn due_deliveries(&self, limit: i64) -> Result<Vec<Delivery>> {
        let sql = sql!(
            "SELECT {} FROM deliveries WHERE due_at <= ?1 ORDER BY due_at LIMIT ?2",
            Delivery::COLUMNS
        );
        self.all_locked(sql, &[&self.now, &limit], |it: &Delivery| it.agent_id)
    }
}
