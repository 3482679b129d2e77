//! The traits that each database engine implements for a transaction.

use crewline_protocol::{MessageId, Result, TeamId};

use super::locks::Lock;
use super::value::{ToValue, Value};
use super::{Gram, StoredMessage, Tx};

/// A statement's parameters, which the SQL refers to as `?1`, `?2` and so on.
pub type Params<'a> = &'a [&'a dyn ToValue];

pub trait Session {
    fn query(
        &self,
        sql: &str,
        params: Params,
        each_row: &mut dyn FnMut(&dyn Columns) -> Result<()>,
    ) -> Result<()>;

    /// Runs a statement, and returns the number of rows changed.
    fn change(&self, sql: &str, params: Params) -> Result<usize>;

    /// Like [`Self::change`], but the statement may be queued and sent with the next one. An error
    /// is then reported by that next statement.
    fn execute(&self, sql: &str, params: Params) -> Result<()> {
        self.change(sql, params).map(drop)
    }

    /// Holds `lock` from the next statement to the end of the transaction. Returns whether the lock
    /// is newly taken, in which case rows read earlier may be stale.
    fn lock(&self, lock: Lock) -> Result<bool>;

    fn search_index(&self) -> &'static dyn SearchIndex;
}

pub trait Columns {
    /// Reads a column. Returns `None` for a type of value that the store never writes.
    fn get(&self, column: usize) -> Result<Option<Value<'_>>>;
}

/// An index of the trigrams in each message.
pub trait SearchIndex {
    /// Indexes a message. This is called once for each team whose history has the message.
    fn insert(&self, tx: &Tx, team: TeamId, message: &StoredMessage, grams: &[Gram]) -> Result<()>;

    fn delete(&self, tx: &Tx, message: MessageId) -> Result<()>;

    /// A batch of the team's newest messages before `before` that contain all of `grams`, newest
    /// first. The batch is empty only if there are no such messages.
    fn find_matches(
        &self,
        tx: &Tx,
        team: TeamId,
        grams: &[Gram],
        before: Option<&StoredMessage>,
    ) -> Result<Vec<MessageId>>;
}
