//! Ids that a person has shortened to their first characters.
//!
//! Only owners can shorten an id. An agent's short id is a copying mistake, and must match nothing. An
//! approval's id cannot be shortened, since a prefix could come to mean a request that nobody has read.

use std::ops::RangeInclusive;

use crewline_protocol::{Code, Error, MessageId, Result, TaskId};

use super::caller::Caller;
use crate::store::{IdTable, StoredMessage, StoredTask, Tx};

impl Caller<'_> {
    /// Finds a message by its id, or by the start of it. The caller may not be allowed to read it.
    pub fn find_message(&self, tx: &Tx, id: &str) -> Result<Option<StoredMessage>> {
        if let Some(whole) =
            MessageId::parse(id).map(|id| tx.find_message(id)).transpose()?.flatten()
        {
            return Ok(Some(whole));
        }
        let ids_in = |range: &_| tx.ids_in(IdTable::Messages, self.agent.owner_id, range);
        let found = self.only_match(id, MessageId::starting_with(id), ids_in, "message")?;
        Ok(found.map(|id| tx.find_message(MessageId(id))).transpose()?.flatten())
    }

    /// Finds a task by its id, or by the start of it. The caller may not be allowed to read it.
    pub fn find_task(&self, tx: &Tx, id: &str) -> Result<Option<StoredTask>> {
        if let Some(whole) = TaskId::parse(id).map(|id| tx.task(id)).transpose()?.flatten() {
            return Ok(Some(whole));
        }
        let ids_in = |range: &_| tx.ids_in(IdTable::Tasks, self.agent.owner_id, range);
        let found = self.only_match(id, TaskId::starting_with(id), ids_in, "task")?;
        Ok(found.map(|id| tx.task(TaskId(id))).transpose()?.flatten())
    }

    fn only_match(
        &self,
        prefix: &str,
        ranges: Vec<RangeInclusive<i64>>,
        ids_in: impl Fn(&RangeInclusive<i64>) -> Result<Vec<i64>>,
        noun: &str,
    ) -> Result<Option<i64>> {
        let found = ranges.iter().filter(|_| self.is_owner()).map(ids_in);
        match found.collect::<Result<Vec<_>>>()?.concat()[..] {
            [] => Ok(None),
            [only] => Ok(Some(only)),
            _ => Err(Error::new(
                Code::Usage,
                format!("more than one {noun} has an id that starts with {prefix}"),
            )
            .hint("Give more of the id.")),
        }
    }
}
