//! What a device keeps about the hub that it is paired with.

use std::path::PathBuf;

use crewline_protocol::envelope::HubKey;
use crewline_protocol::ops::PairedDevice;
use crewline_protocol::{DeviceId, Name, Result};
use serde::{Deserialize, Serialize};

use super::Home;
use crate::sys::files::{self, remove_all};

#[derive(Clone, Serialize, Deserialize)]
pub struct Pairing {
    pub hub: String,
    /// The hub's pinned key. A wake signed with any other key is dropped.
    pub hub_key: HubKey,
    pub device: DeviceId,
    pub name: String,
    pub owner: Name,
    /// The device's credential. Only the daemon reads it, and no child process receives it.
    pub credential: String,
}

impl Pairing {
    pub fn load(home: &Home) -> Result<Option<Self>> {
        files::read_json(&home.pairing(), "Delete it, and pair again with `crewline start`.")
    }

    pub fn save(&self, home: &Home) -> Result<()> {
        home.create()?;
        files::save(&home.pairing(), self)
    }

    /// The authority that the hub's certificate is checked against, if it is a private one.
    pub fn authority(home: &Home) -> Option<PathBuf> {
        Some(home.hub_authority()).filter(|path| path.exists())
    }

    /// Removes the pairing, so that the home uses its local hub again. The local hub's data is
    /// intact.
    pub fn delete(&self, home: &Home) -> Result<()> {
        self.delete_bindings(home)?;
        let files = [home.seen_wakes(), home.hub_skill(), home.hub_authority(), home.pairing()];
        files.iter().try_for_each(|path| remove_all(path))
    }

    /// Deletes this pairing's bindings, with the state of their runners and of spawned agents.
    pub fn delete_bindings(&self, home: &Home) -> Result<()> {
        [home.bindings(), home.runs()]
            .iter()
            .try_for_each(|dir| remove_all(&dir.join(self.device.to_string())))
    }

    pub fn shown(&self) -> PairedDevice {
        let Self { hub, hub_key, device, name, owner, .. } = self.clone();
        PairedDevice { id: device, name, owner, hub, hub_key: hub_key.fingerprint() }
    }
}
