//! Messages. A stored message never changes.

use crewline_protocol::{AgentId, Error, MessageId, OwnerId, Result, TeamId};

use super::Tx;
use super::tx::{record, sql};
use crate::clock::Millis;

record! {
    /// A message without its body, which is read only when it is shown.
    pub struct StoredMessage {
        pub id: MessageId,
        pub owner_id: OwnerId,
        pub team_id: TeamId,
        /// Its place in the team's record.
        pub seq: i64,
        pub thread_id: MessageId,
        pub sender_id: AgentId,
        /// As the sender wrote it.
        pub address: String,
        pub question: bool,
        pub reply_to: Option<MessageId>,
        pub implicit: bool,
        pub sent_at: Millis,
    }
}

pub struct NewMessage<'a> {
    pub owner: OwnerId,
    pub team: TeamId,
    pub sender: AgentId,
    pub address: String,
    pub body: &'a str,
    pub question: bool,
    pub parent: Option<&'a StoredMessage>,
    pub implicit: bool,
}

pub struct LogQuery {
    pub team: TeamId,
    pub agent: Option<AgentId>,
    pub thread: Option<MessageId>,
    pub before_seq: i64,
    pub limit: i64,
}

impl Tx<'_> {
    pub fn insert_message(&self, new: &NewMessage) -> Result<MessageId> {
        // From a counter on the team's row, so that the record has no gaps for a cursor to miss.
        let sql = "UPDATE teams SET last_seq = last_seq + 1 WHERE id = ?1 RETURNING last_seq";
        let seq = self.one(sql, &[&new.team])?;
        let sql = sql!(
            "INSERT INTO messages ({}, body) VALUES ({}, ?12) ON CONFLICT (id) DO NOTHING",
            StoredMessage::COLUMNS,
            StoredMessage::placeholders()
        );
        let body = new.body.as_bytes();
        // An id can be taken if the clock was set back across a restart.
        loop {
            let id = MessageId(self.new_id());
            let message = StoredMessage {
                id,
                owner_id: new.owner,
                team_id: new.team,
                seq,
                thread_id: new.parent.map_or(id, |parent| parent.thread_id),
                sender_id: new.sender,
                address: new.address.clone(),
                question: new.question,
                reply_to: new.parent.map(|parent| parent.id),
                implicit: new.implicit,
                sent_at: self.now,
            };
            if self.execute(sql, &[message.values(), vec![&body]].concat())? == 1 {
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

    pub fn body(&self, id: MessageId) -> Result<String> {
        String::from_utf8(self.one("SELECT body FROM messages WHERE id = ?1", &[&id])?)
            .map_err(Error::internal)
    }

    /// Newest first.
    pub fn log(&self, query: &LogQuery) -> Result<Vec<StoredMessage>> {
        const REST: &str = "seq < ?2 AND (?3 = 0 OR sender_id = ?3 OR EXISTS (
                                SELECT 1 FROM deliveries
                                WHERE message_id = messages.id AND agent_id = ?3
                            )) ORDER BY seq DESC LIMIT ?4";
        let agent = query.agent.unwrap_or(AgentId(0));
        match query.thread {
            None => self.all(
                sql!(
                    "SELECT {} FROM messages WHERE team_id = ?1 AND {REST}",
                    StoredMessage::COLUMNS
                ),
                &[&query.team, &query.before_seq, &agent, &query.limit],
            ),
            Some(thread) => self.all(
                sql!(
                    "SELECT {} FROM messages WHERE id IN (
                         SELECT id FROM messages WHERE thread_id = ?1 AND reply_to IS NOT NULL
                         UNION ALL SELECT ?1
                     ) AND {REST}",
                    StoredMessage::COLUMNS
                ),
                &[&thread, &query.before_seq, &agent, &query.limit],
            ),
        }
    }
}
