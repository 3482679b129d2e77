//! Devices, pairing requests, and the hub's key for signing wakes.

use crewline_protocol::{Code, DeviceId, Error, OwnerId, Result};

use super::Tx;
use super::clock::Millis;
use super::tokens::hash;
use super::tx::{record, sql};

record! {
    pub struct Device {
        pub id: DeviceId,
        pub owner_id: OwnerId,
        pub name: String,
        pub paired_at: Millis,
        pub seen_at: Millis,
        /// When upkeep should next check that the device is still online. `None` if it is offline.
        pub check_at: Option<Millis>,
        pub doubted: bool,
    }
}

record! {
    pub struct Pairing {
        pub user_code: String,
        pub name: String,
        pub address: String,
        pub expires_at: Millis,
        pub polled_at: Millis,
        /// Set once the request has been approved or denied.
        pub owner_id: Option<OwnerId>,
        pub denied: bool,
    }
}

impl Tx<'_> {
    /// Fails if the device belongs to another owner. An owner's id also serves as the device id of
    /// that owner's runs.
    pub fn check_device(&self, device: DeviceId, owner: OwnerId) -> Result<()> {
        let has_other_owner =
            match self.optional("SELECT owner_id FROM devices WHERE id = ?1", &[&device])? {
                Some(OwnerId(known)) => known != owner.0,
                None => device.0 != owner.0 && self.is_owner_id(device.0)?,
            };
        if has_other_owner {
            return Err(Error::new(
                Code::Forbidden,
                format!("the device {device} belongs to another owner"),
            )
            .hint("Use a Crewline home of your own."));
        }
        Ok(())
    }

    pub fn ensure_device(&self, device: DeviceId, owner: OwnerId) -> Result<()> {
        self.check_device(device, owner)?;
        let sql = "INSERT INTO devices (id, owner_id, created_at) VALUES (?1, ?2, ?3)
                   ON CONFLICT DO NOTHING";
        self.execute(sql, &[&device, &owner, &self.now])
    }

    pub fn paired_device(&self, id: DeviceId) -> Result<Option<Device>> {
        self.optional(sql!("SELECT {} FROM paired_devices WHERE id = ?1", Device::COLUMNS), &[&id])
    }

    pub fn devices_of(&self, owner: OwnerId) -> Result<Vec<Device>> {
        let sql = sql!(
            "SELECT {} FROM paired_devices WHERE owner_id = ?1 ORDER BY paired_at, id",
            Device::COLUMNS
        );
        self.all(sql, &[&owner])
    }

    pub fn overdue_devices(&self, limit: i64) -> Result<Vec<Device>> {
        let sql =
            sql!("SELECT {} FROM paired_devices WHERE check_at <= ?1 LIMIT ?2", Device::COLUMNS);
        self.all(sql, &[&self.now, &limit])
    }

    pub fn insert_paired_device(&self, device: &Device) -> Result<()> {
        self.ensure_device(device.id, device.owner_id)?;
        let sql = sql!(
            "INSERT INTO paired_devices ({}) VALUES ({})",
            Device::COLUMNS,
            Device::placeholders()
        );
        self.execute(sql, &device.values())
    }

    /// Saves the device unless it has been seen after `seen_at`. Returns whether it was saved.
    pub fn update_device(&self, device: &Device, seen_at: Millis) -> Result<bool> {
        let sql = "UPDATE paired_devices SET seen_at = ?2, check_at = ?3, doubted = ?4
                   WHERE id = ?1 AND seen_at <= ?5";
        let Device { id, check_at, doubted, .. } = device;
        self.changes(sql, &[id, &device.seen_at, check_at, doubted, &seen_at])
    }

    pub fn delete_paired_device(&self, id: DeviceId) -> Result<()> {
        self.execute("DELETE FROM paired_devices WHERE id = ?1", &[&id])
    }

    pub fn pairing(&self, user_code: &str) -> Result<Option<Pairing>> {
        let sql = sql!("SELECT {} FROM pairings WHERE user_code = ?1", Pairing::COLUMNS);
        self.optional(sql, &[&user_code])
    }

    pub fn pairing_of(&self, device_code: &str) -> Result<Option<Pairing>> {
        let sql = sql!("SELECT {} FROM pairings WHERE hash = ?1", Pairing::COLUMNS);
        self.optional(sql, &[&hash(device_code)])
    }

    /// Counts the open pairing requests, in total and from `address`. Also deletes the requests
    /// that expired before `expired_before`.
    pub fn open_pairings(&self, address: &str, expired_before: Millis) -> Result<(i64, i64)> {
        self.execute("DELETE FROM pairings WHERE expires_at < ?1", &[&expired_before])?;
        let sql = "SELECT count(*), count(CASE WHEN address = ?1 THEN 1 END)
                   FROM pairings WHERE expires_at > ?2";
        self.one(sql, &[&address, &self.now])
    }

    /// Inserts a pairing request. Returns `false` if its user code is already taken.
    pub fn insert_pairing(&self, pairing: &Pairing, device_code: &str) -> Result<bool> {
        let sql = sql!(
            "INSERT INTO pairings ({}, hash) VALUES ({}, ?8) ON CONFLICT (user_code) DO NOTHING",
            Pairing::COLUMNS,
            Pairing::placeholders()
        );
        self.changes(sql, &[pairing.values(), vec![&hash(device_code)]].concat())
    }

    /// Approves or denies a pairing request. Returns whether the request was still pending.
    pub fn decide_pairing(&self, user_code: &str, owner: OwnerId, denied: bool) -> Result<bool> {
        let sql = "UPDATE pairings SET owner_id = ?2, denied = ?3
                   WHERE user_code = ?1 AND owner_id IS NULL AND expires_at > ?4";
        self.changes(sql, &[&user_code, &owner, &denied, &self.now])
    }

    pub fn note_poll(&self, user_code: &str) -> Result<()> {
        self.execute(
            "UPDATE pairings SET polled_at = ?2 WHERE user_code = ?1",
            &[&user_code, &self.now],
        )
    }

    /// Deletes a pairing request, and returns whether it still existed.
    pub fn delete_pairing(&self, user_code: &str) -> Result<bool> {
        self.changes("DELETE FROM pairings WHERE user_code = ?1", &[&user_code])
    }

    pub fn delete_pairings_of(&self, owner: OwnerId) -> Result<()> {
        self.execute("DELETE FROM pairings WHERE owner_id = ?1", &[&owner])
    }

    pub fn hub_seed(&self) -> Result<Option<Vec<u8>>> {
        self.optional("SELECT seed FROM hub_keys", &[])
    }

    /// Stores the seed of the hub's key unless one exists, so the first replica to offer a seed
    /// wins.
    pub fn offer_hub_seed(&self, seed: &[u8]) -> Result<()> {
        self.execute(
            "INSERT INTO hub_keys (id, seed) VALUES (1, ?1) ON CONFLICT DO NOTHING",
            &[&seed],
        )
    }
}
