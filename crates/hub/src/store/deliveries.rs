//! Deliveries: one message's progress toward one recipient.
//!
//! Every mailbox query repeats `stage <> 'done'` so that it can use the partial index. It also
//! lists its stages, because otherwise SQLite would use the index of all the agent's deliveries.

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
        /// The delivery's position in the recipient's mailbox.
        pub position: i64,
        pub team_id: TeamId,
        pub sender_id: AgentId,
        pub purpose: Purpose,
        pub stage: Stage,
        pub may_wake: bool,
        /// The message may wake a seat that bypasses approvals.
        pub trusted: bool,
        /// An agent caused the message, so the loop guard applies.
        pub by_agent: bool,
        /// The message was sent to an unused automatic name, and goes to the next agent that takes
        /// the name.
        pub for_label: bool,
        pub redelivered: bool,
        pub hops: Chain,
        /// The number of wakes that have been attempted for this delivery.
        pub wakes: i64,
        /// The latest wake for this delivery.
        pub wake_id: Option<WakeId>,
        /// The latest wake that carried the message's body.
        pub carried_by: Option<WakeId>,
        pub route: Option<Route>,
        pub ending: Option<Ending>,
        /// The answer, or the notice that told the asker how the question ended.
        pub ending_id: Option<MessageId>,
        /// When upkeep should next check this delivery.
        pub due_at: Option<Millis>,
        pub woken_at: Option<Millis>,
        /// When the message was read. It stays `None` for mail that was only typed into a pane,
        /// even in a later stage.
        pub read_at: Option<Millis>,
        pub done_at: Option<Millis>,
        /// The recipient's preamble, if this message is one of those that include it.
        pub preamble: Option<String>,
        /// The maximum number of lines that the asker wants of an answer captured from a screen.
        pub screen_lines: Option<i64>,
        /// The message is an answer captured from a screen, and its start is missing.
        pub truncated: bool,
        /// For foreign mail, the other owner that the text came from.
        pub foreign_id: Option<OwnerId>,
    }
}

crewline_protocol::words! {
    /// A delivery's state, in more detail than a receipt gives.
    pub enum Stage {
        /// Stored, and due a wake.
        Fresh = "fresh",
        /// Stored, but not due a wake.
        Quiet = "quiet",
        /// Stored, and kept from wakes and waits by the loop guard.
        Held = "held",
        Woken = "woken",
        Read = "read",
        /// A question that the recipient has acknowledged but not answered.
        Acked = "acked",
        Done = "done",
    }
}

impl Stage {
    pub const UNREAD: [Self; 4] = [Self::Fresh, Self::Quiet, Self::Woken, Self::Held];
    /// The unread mail that a wait may take.
    pub const TAKEABLE: [Self; 3] = [Self::Fresh, Self::Quiet, Self::Woken];
    pub const IN_PROGRESS: [Self; 2] = [Self::Read, Self::Acked];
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
        /// A message that tells the recipient how its own question ended.
        Outcome = "outcome",
    }
}

crewline_protocol::words! {
    pub enum Ending { Answered = "answered", Gone = "gone", Unanswered = "unanswered" }
}

/// Filters a mailbox query. The default matches everything.
#[derive(Debug, Clone, Copy, Default)]
pub struct Filter {
    pub team: Option<TeamId>,
    pub purpose: Option<Purpose>,
    pub trusted_only: bool,
    pub fewer_wakes_than: Option<i64>,
    pub foreign: Foreign,
}

/// Filters mail by the owner that it came from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Foreign {
    #[default]
    Any,
    /// Only mail that is not foreign.
    Own,
    /// Mail that is not foreign, plus foreign answers to the agent's own questions.
    Answers,
    /// Only foreign mail.
    Others,
    From(OwnerId),
}

/// A SQL condition for the mail of agent `?1` that is not done.
pub(super) const OPEN_MAIL: &str = "agent_id = ?1 AND stage <> 'done'
    AND stage IN ('fresh', 'quiet', 'held', 'woken', 'read', 'acked')";

/// A SQL condition for a filtered mailbox. `?1` is the agent, and `?2` to `?6` are a [`Filter`].
const MAILBOX: &str = "agent_id = ?1 AND stage <> 'done'
                       AND (?2 = 0 OR team_id = ?2) AND (?3 = '' OR purpose = ?3)
                       AND trusted >= ?4 AND wakes < ?5
    AND (?6 = 0 OR foreign_id = ?6 OR ?6 = -3 AND foreign_id IS NOT NULL
         OR ?6 IN (-1, -2) AND foreign_id IS NULL OR ?6 = -2 AND purpose = 'outcome')";

/// Builds a query for the first `?7` deliveries in each of `count` stages, bound from `?8` on.
///
/// Each stage has its own subquery, which reads the index in order. `IN` would sort the whole
/// mailbox.
fn first_in_each_stage_sql(count: usize) -> String {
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
    /// Restricts the filter to `team`, if one is given.
    pub fn within(self, team: Option<TeamId>) -> Self {
        Self { team: team.or(self.team), ..self }
    }

    /// Whether a delivery matches the filter's `team` and `foreign` fields. Ignores the others.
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

    /// Applies `change`, saves the delivery, and updates the agent's unread count.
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

    /// Whether `ending` is the answer or notice that ended `question`, for any of its recipients.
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
            LazyLock::new(|| (0..=Stage::ALL.len()).map(first_in_each_stage_sql).collect());
        let (team, purpose, trusted, wakes, foreign) = filter.values();
        let max_rows = i64::try_from(limit).unwrap_or(i64::MAX);
        let mut params: Vec<&dyn ToValue> =
            vec![&agent, &team, &purpose, &trusted, &wakes, &foreign, &max_rows];
        params.extend(stages.iter().map(|stage| stage as &dyn ToValue));
        let mut found: Vec<Delivery> = self.all(&SQL[stages.len()], &params)?;
        found.sort_by_key(|delivery| delivery.position);
        found.truncate(limit);
        Ok(found)
    }

    pub fn whole_mailbox(&self, agent: AgentId, stages: &[Stage]) -> Result<Vec<Delivery>> {
        self.mailbox(agent, stages, Filter::default(), usize::MAX)
    }

    /// Records `wake` on every delivery in `stage` that matches `filter`.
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

    /// Any open question from `asker`.
    pub fn open_question_from(&self, asker: AgentId) -> Result<Option<MessageId>> {
        self.lock_agent(asker)?;
        let sql = "SELECT message_id FROM deliveries
                   WHERE sender_id = ?1 AND purpose = 'question' AND ending IS NULL LIMIT 1";
        self.optional(sql, &[&asker])
    }

    /// The first question after `since` that the agent's owner or one of their agents asked it.
    pub fn first_question_to(&self, agent: AgentId, since: MessageId) -> Result<Option<MessageId>> {
        self.lock_agent(agent)?;
        let sql = "SELECT message_id FROM deliveries
                   WHERE agent_id = ?1 AND message_id > ?2 AND purpose = 'question' AND foreign_id IS NULL
                   AND (SELECT kind FROM agents WHERE id = sender_id) <> 'crewline'
                   ORDER BY message_id LIMIT 1";
        self.optional(sql, &[&agent, &since])
    }

    /// Whether `asker` has an open question that is newer than the message `since`.
    pub fn has_open_question_after(&self, asker: AgentId, since: MessageId) -> Result<bool> {
        self.lock_agent(asker)?;
        let sql = "SELECT message_id FROM deliveries
                   WHERE sender_id = ?1 AND purpose = 'question' AND ending IS NULL AND message_id > ?2
                   LIMIT 1";
        Ok(self.optional::<MessageId>(sql, &[&asker, &since])?.is_some())
    }

    /// Makes an id for a wake or turn of `agent` that is greater than the ids of its sent messages.
    ///
    /// The end of a turn compares these ids to tell what the agent asked during the turn. Ids come
    /// from each replica's own clock, so they are not in order by themselves.
    pub fn new_wake_id(&self, agent: AgentId) -> Result<WakeId> {
        let sql = "SELECT coalesce(max(id), 0) FROM messages WHERE sender_id = ?1";
        self.skip_used_ids(self.one(sql, &[&agent])?);
        Ok(WakeId(self.new_id()))
    }

    /// Makes the next id greater than those of the questions that `agent` is working on, and of their
    /// wakes. This is the other half of [`Self::new_wake_id`].
    pub fn skip_ids_of_open_questions(&self, agent: AgentId) -> Result<()> {
        let sql = "SELECT max(CASE WHEN wake_id > message_id THEN wake_id ELSE message_id END)
                   FROM deliveries WHERE agent_id = ?1 AND stage <> 'done'
                   AND stage IN ('woken', 'read', 'acked') AND purpose = 'question'";
        self.skip_used_ids(self.one::<Option<i64>>(sql, &[&agent])?.unwrap_or_default());
        Ok(())
    }

    /// Whether `asker` has an open question to `agent`.
    pub fn is_waiting_on(&self, asker: AgentId, agent: AgentId) -> Result<bool> {
        Ok(!self.stages_of_open_questions(asker, agent)?.is_empty())
    }

    /// Returns the stage of each open question from `asker` to `agent`.
    pub fn stages_of_open_questions(&self, asker: AgentId, agent: AgentId) -> Result<Vec<Stage>> {
        self.lock_agent(agent)?;
        let sql = "SELECT stage FROM deliveries
                   WHERE sender_id = ?1 AND purpose = 'question' AND ending IS NULL AND +agent_id = ?2";
        self.all(sql, &[&asker, &agent])
    }

    /// Open questions that were sent before `time`, other than those that are under way again.
    ///
    /// A question that is reopened, as when a usage limit lifts, gets a timer. It is left alone until
    /// that fires, unless it has been read and its recipient's seat has not changed since `time`.
    pub fn questions_open_since(&self, time: Millis, limit: i64) -> Result<Vec<Delivery>> {
        let sql = sql!(
            "SELECT {} FROM deliveries WHERE sender_id > 0 AND purpose = 'question' AND ending IS NULL
             AND (SELECT sent_at FROM messages WHERE id = message_id) < ?1
             AND (due_at IS NULL OR stage IN ('read', 'acked') AND NOT EXISTS (
                 SELECT 1 FROM seats WHERE seats.agent_id = deliveries.agent_id AND state_at >= ?1))
             ORDER BY sender_id LIMIT ?2",
            Delivery::COLUMNS
        );
        self.all_locked(sql, &[&time, &limit], |it: &Delivery| it.agent_id)
    }

    /// Any open question to `agent`.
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
