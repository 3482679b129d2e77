//! What a database has to do for a transaction.

use crewline_protocol::{MessageId, Result, TeamId};

use super::locks::Lock;
use super::value::{ToValue, Value};
use super::{Gram, StoredMessage, Tx};

/// Parameters are written `?1`, `?2`.
pub type Params<'a> = &'a [&'a dyn ToValue];

pub trait Session {
    fn query(
        &self,
        sql: &str,
        params: Params,
        each_row: &mut dyn FnMut(&dyn Columns) -> Result<()>,
    ) -> Result<()>;

    /// Gives the number of rows changed.
    fn change(&self, sql: &str, params: Params) -> Result<usize>;

    /// Like [`Self::change`], but it may travel with the next statement, and fail there.
    fn execute(&self, sql: &str, params: Params) -> Result<()> {
        self.change(sql, params).map(drop)
    }

    /// Holds `lock` from the next statement to the end of the transaction. Gives whether another
    /// transaction may until now have changed what it covers.
    fn lock(&self, lock: Lock) -> Result<bool>;

    fn search_index(&self) -> &'static dyn SearchIndex;
}

pub trait Columns {
    /// `None` for a kind of value that the store never writes.
    fn get(&self, column: usize) -> Result<Option<Value<'_>>>;
}

/// Which grams each message holds.
pub trait SearchIndex {
    /// A message between two teams comes here once for each.
    fn insert(&self, tx: &Tx, team: TeamId, message: &StoredMessage, grams: &[Gram]) -> Result<()>;

    fn delete(&self, tx: &Tx, message: MessageId) -> Result<()>;

    /// Some of the team's messages that are older than `before` and hold all of `grams`: the
    /// newest, in order, and none only if there are none.
    fn holders(
        &self,
        tx: &Tx,
        team: TeamId,
        grams: &[Gram],
        before: Option<&StoredMessage>,
    ) -> Result<Vec<MessageId>>;
}
