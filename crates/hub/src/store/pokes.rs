//! Pokes on their way to a station, and their results on the way back.
//!
//! Each change is a single conditional statement, so no lock is needed.

use crewline_protocol::{DeviceId, Result, WakeId};

use super::clock::Millis;
use super::{Seat, Tx};

impl Tx<'_> {
    pub fn insert_poke(&self, id: WakeId, seat: &Seat) -> Result<()> {
        let sql = "INSERT INTO pokes (id, device_id, seat_key, taken, created_at)
                   VALUES (?1, ?2, ?3, 0, ?4)";
        self.hint(seat.device_id);
        self.execute(sql, &[&id, &seat.device_id, &seat.key, &self.now])
    }

    pub fn has_pokes(&self, device: DeviceId, since: Millis) -> Result<bool> {
        let sql =
            "SELECT 1 FROM pokes WHERE device_id = ?1 AND taken = 0 AND created_at > ?2 LIMIT 1";
        self.exists(sql, &[&device, &since])
    }

    /// Claims the device's pending pokes, and returns each id with the key of its seat.
    pub fn take_pokes(&self, device: DeviceId, since: Millis) -> Result<Vec<(WakeId, String)>> {
        let sql =
            "UPDATE pokes SET taken = 1 WHERE device_id = ?1 AND taken = 0 AND created_at > ?2
                   RETURNING id, seat_key";
        self.all(sql, &[&device, &since])
    }

    pub fn end_poke(&self, id: WakeId, device: DeviceId, result: &str) -> Result<()> {
        self.hint(id);
        let sql = "UPDATE pokes SET result = ?3 WHERE id = ?1 AND device_id = ?2";
        self.execute(sql, &[&id, &device, &result])
    }

    pub fn poke_result(&self, id: WakeId) -> Result<Option<String>> {
        self.optional("SELECT result FROM pokes WHERE id = ?1 AND result IS NOT NULL", &[&id])
    }

    pub fn delete_pokes_before(&self, time: Millis) -> Result<()> {
        self.execute("DELETE FROM pokes WHERE created_at < ?1", &[&time])
    }
}
