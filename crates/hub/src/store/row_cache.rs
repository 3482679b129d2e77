//! A cache of the rows that a transaction has already read.
//!
//! Rules read the same few rows repeatedly, and on PostgreSQL each read is a round trip. A cached
//! row was read under its lock or from a snapshot, so only this transaction can change it. Any
//! statement that changes the row must also call `put`, `change` or `forget`.

use std::cell::RefCell;
use std::collections::BTreeMap;

use crewline_protocol::Result;

pub struct RowCache<K, V>(RefCell<BTreeMap<K, V>>);

impl<K: Ord, V: Clone> RowCache<K, V> {
    pub fn new() -> Self {
        Self(RefCell::default())
    }

    pub fn or_read(&self, key: K, read: impl FnOnce() -> Result<V>) -> Result<V> {
        if let Some(row) = self.0.borrow().get(&key) {
            return Ok(row.clone());
        }
        read().inspect(|row| self.put(key, row.clone()))
    }

    pub fn put(&self, key: K, row: V) {
        self.0.borrow_mut().insert(key, row);
    }

    pub fn change(&self, key: &K, change: impl FnOnce(&mut V)) {
        self.0.borrow_mut().get_mut(key).map(change);
    }

    pub fn forget(&self, key: &K) {
        self.0.borrow_mut().remove(key);
    }
}
