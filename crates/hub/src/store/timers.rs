//! Correcting stored timers after the clock has been set back.

use crewline_protocol::Result;

use super::Tx;
use super::chain::Chain;
use super::clock::{MINUTE, Millis, SECOND};

/// Each timer's table and column, and the furthest ahead of the clock that it is ever set.
const TIMERS: [(&str, &str, Millis); 12] = [
    ("alerts", "due_at", 0),
    ("channels", "urgent_at", 0),
    ("deliveries", "due_at", 10 * MINUTE),
    ("paired_devices", "check_at", 2 * MINUTE),
    ("paired_devices", "seen_at", 0),
    ("runners", "check_at", MINUTE),
    ("runners", "retry_at", 5 * MINUTE),
    ("seats", "blocked_at", 0),
    ("seats", "retry_at", 5 * MINUTE),
    ("seats", "state_at", 0),
    ("seats", "wake_at", 0),
    ("workers", "last_at", 0),
];

impl Tx<'_> {
    /// Brings forward each timer that is further ahead than any rule would have set it.
    pub fn correct_timers(&self) -> Result<()> {
        for (table, column, max_ahead) in TIMERS {
            let sql = format!("UPDATE {table} SET {column} = ?1 WHERE {column} > ?1");
            self.execute(&sql, &[&(self.now + max_ahead)])?;
        }
        let leases = "UPDATE tasks SET expires_at = ?1 + abs(lease_ms)
                      WHERE expires_at IS NOT NULL AND expires_at > ?1 + abs(lease_ms)";
        self.execute(leases, &[&self.now])?;
        // A chain that starts in the future would outrank every new one, and so never restart. An
        // hour's margin leaves alone the chains that quick prompts have pushed a few seconds ahead.
        let first_at = |time| Chain::default().restarted(time, false).to_number();
        let (now, too_late) = (first_at(self.now), first_at(self.now + 60 * MINUTE));
        for (table, column) in
            [("agents", "hops"), ("deliveries", "hops"), ("channels", "urgent_hops")]
        {
            let sql =
                format!("UPDATE {table} SET {column} = ?1 + {column} % ?2 WHERE {column} >= ?3");
            self.execute(&sql, &[&now, &first_at(SECOND), &too_late])?;
        }
        // Wakes dated in the future would count against an agent until the clock caught up.
        self.execute("DELETE FROM recent_wakes WHERE at > ?1", &[&self.now])?;
        self.skip_used_ids(self.one("SELECT coalesce(max(id), 0) FROM messages", &[])?);
        Ok(())
    }
}
