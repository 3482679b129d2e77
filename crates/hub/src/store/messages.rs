//! Messages. A stored message never changes.

use crewline_protocol::{AgentId, Error, MessageId, Origin, OwnerId, Result, TeamId};

use super::Tx;
use super::clock::Millis;
use super::tx::{record, sql};
use super::value::ToValue;

record! {
    /// A message without its body, which is read only when it is shown.
    pub struct StoredMessage {
        pub id: MessageId,
        /// The sender's owner or, for a confined turn, the owner whose mail started the turn.
        pub owner_id: OwnerId,
        pub team_id: TeamId,
        /// The message's position in the team's history.
        pub seq: i64,
        /// The other team of a message between two teams. The message is in that team's history
        /// too.
        pub guest_team_id: Option<TeamId>,
        pub guest_seq: Option<i64>,
        pub thread_id: MessageId,
        pub sender_id: AgentId,
        /// The recipient's address, as the sender wrote it.
        pub address: String,
        pub question: bool,
        pub reply_to: Option<MessageId>,
        pub implicit: bool,
        pub sent_at: Millis,
        pub cwd: Option<String>,
        pub branch: Option<String>,
        pub git_commit: Option<String>,
    }
}

impl StoredMessage {
    /// The message's position in the history of `team`, if it appears there.
    pub fn seq_in(&self, team: TeamId) -> Option<i64> {
        let as_guest = self.guest_seq.filter(|_| self.guest_team_id == Some(team));
        (self.team_id == team).then_some(self.seq).or(as_guest)
    }

    pub fn origin(&self) -> Option<Origin> {
        let cwd = self.cwd.clone()?;
        Some(Origin { cwd, branch: self.branch.clone(), commit: self.git_commit.clone() })
    }
}

pub struct NewMessage<'a> {
    pub owner: OwnerId,
    pub team: TeamId,
    pub guest_team: Option<TeamId>,
    pub sender: AgentId,
    pub address: String,
    pub body: &'a str,
    pub question: bool,
    pub parent: Option<&'a StoredMessage>,
    pub implicit: bool,
    pub origin: Option<&'a Origin>,
}

/// A query for a range of a team's message history.
#[derive(Clone)]
pub struct LogQuery {
    pub team: TeamId,
    pub agent: Option<AgentId>,
    pub thread: Option<MessageId>,
    pub after_seq: i64,
    pub before_seq: i64,
    pub direction: Direction,
    pub limit: i64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    NewestFirst,
    OldestFirst,
}

impl LogQuery {
    pub fn new(team: TeamId, direction: Direction, limit: i64) -> Self {
        Self {
            team,
            agent: None,
            thread: None,
            after_seq: 0,
            before_seq: i64::MAX,
            direction,
            limit,
        }
    }
}

impl Tx<'_> {
    pub fn insert_message(&self, new: &NewMessage) -> Result<MessageId> {
        let seq = self.next_seq(new.team)?;
        let guest_seq = new.guest_team.map(|team| self.next_seq(team)).transpose()?;
        let sql = sql!(
            "INSERT INTO messages ({}, body) VALUES ({}, ?17) ON CONFLICT (id) DO NOTHING",
            StoredMessage::COLUMNS,
            StoredMessage::placeholders()
        );
        let body = new.body.as_bytes();
        // Retry if the id is taken, by another replica or because the clock was set back across a
        // restart.
        loop {
            let id = MessageId(self.new_id());
            let message = StoredMessage {
                id,
                owner_id: new.owner,
                team_id: new.team,
                seq,
                guest_team_id: new.guest_team,
                guest_seq,
                thread_id: new.parent.map_or(id, |parent| parent.thread_id),
                sender_id: new.sender,
                address: new.address.clone(),
                question: new.question,
                reply_to: new.parent.map(|parent| parent.id),
                implicit: new.implicit,
                sent_at: self.now,
                cwd: new.origin.map(|origin| origin.cwd.clone()),
                branch: new.origin.and_then(|origin| origin.branch.clone()),
                git_commit: new.origin.and_then(|origin| origin.commit.clone()),
            };
            if self.changes(sql, &[message.values(), vec![&body]].concat())? {
                return Ok(id);
            }
        }
    }

    pub fn find_message(&self, id: MessageId) -> Result<Option<StoredMessage>> {
        self.optional(sql!("SELECT {} FROM messages WHERE id = ?1", StoredMessage::COLUMNS), &[&id])
    }

    pub fn message(&self, id: MessageId) -> Result<StoredMessage> {
        self.find_message(id)?.ok_or_else(|| Error::internal(format!("message {id} is missing")))
    }

    pub fn message_with_body(&self, id: MessageId) -> Result<(StoredMessage, String)> {
        let sql = sql!("SELECT {}, body FROM messages WHERE id = ?1", StoredMessage::COLUMNS);
        let (message, body) = self.one(sql, &[&id])?;
        Ok((message, String::from_utf8(body).map_err(Error::internal)?))
    }

    pub fn body(&self, id: MessageId) -> Result<String> {
        String::from_utf8(self.one("SELECT body FROM messages WHERE id = ?1", &[&id])?)
            .map_err(Error::internal)
    }

    /// The first 1000 bytes of a body, for a preview. The last character may be cut in half.
    pub fn body_start(&self, id: MessageId) -> Result<String> {
        let sql = "SELECT substr(body, 1, 1000) FROM messages WHERE id = ?1";
        Ok(String::from_utf8_lossy(&self.one::<Vec<u8>>(sql, &[&id])?).into_owned())
    }

    pub fn log(&self, query: &LogQuery) -> Result<Vec<StoredMessage>> {
        // This avoids `EXISTS`, for which PostgreSQL may read all deliveries before the first row.
        const ABOUT: &str = "(?4 = 0 OR sender_id = ?4 OR (
                                 SELECT 1 FROM deliveries
                                 WHERE message_id = messages.id AND agent_id = ?4
                             ) IS NOT NULL)";
        const IN_THREAD: &str = "id IN (
                                     SELECT id FROM messages
                                     WHERE thread_id = ?6 AND reply_to IS NOT NULL
                                     UNION ALL SELECT ?6
                                 )";
        let LogQuery { team, after_seq, before_seq, direction, limit, .. } = query;
        let order = if *direction == Direction::NewestFirst { "DESC" } else { "ASC" };
        let agent = query.agent.unwrap_or(AgentId(0));
        let mut params: Vec<&dyn ToValue> = vec![team, after_seq, before_seq, &agent, limit];
        params.extend(query.thread.iter().map(|thread| thread as &dyn ToValue));

        let mut found: Vec<StoredMessage> = Vec::new();
        // One query for each side reads its index in order. `OR` would sort the whole history.
        for side in ["", "guest_"] {
            let (scope, seq) = match query.thread {
                None => (format!("{side}team_id = ?1"), format!("{side}seq")),
                // `+ 0` makes the planner use the thread's index instead of the team's.
                Some(_) => {
                    (format!("{IN_THREAD} AND {side}team_id + 0 = ?1"), format!("{side}seq + 0"))
                }
            };
            let sql = format!(
                "SELECT {} FROM messages
                 WHERE {scope} AND {seq} > ?2 AND {seq} < ?3 AND {ABOUT}
                 ORDER BY {seq} {order} LIMIT ?5",
                StoredMessage::COLUMNS
            );
            found.extend(self.all(&sql, &params)?);
        }
        found.sort_by_key(|message| message.seq_in(*team));
        if *direction == Direction::NewestFirst {
            found.reverse();
        }
        found.truncate(usize::try_from(*limit).unwrap_or_default());
        Ok(found)
    }

    /// Deletes a message with its deliveries.
    pub fn delete_message(&self, id: MessageId) -> Result<()> {
        for unread in self.deliveries_of(id)?.iter().filter(|it| it.stage.is_unread()) {
            self.add_unread(unread.agent_id, -1)?;
        }
        self.delete_grams(id)?;
        self.execute("DELETE FROM deliveries WHERE message_id = ?1", &[&id])?;
        self.execute("DELETE FROM messages WHERE id = ?1", &[&id])
    }
}
