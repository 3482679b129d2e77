//! The credential of a station in another process.

use crewline_protocol::ops::Scope;
use crewline_protocol::{Code, DeviceId, Error, OwnerId, Result};

use super::caller::wrong_token;
use crate::store::{Bearer, Tx};

/// A station's credential. The station is trusted to say which of its owner's callers is calling.
#[derive(Clone)]
pub struct Credential {
    pub token: String,
    pub owner: OwnerId,
    /// Set if the token is a paired device's, and not the owner's own.
    pub device: Option<DeviceId>,
}

/// Returns the token's bearer, if a station may use the token. Every transaction checks this, so
/// revoking the token also ends open waits.
pub fn admit(tx: &Tx, token: &str) -> Result<Bearer> {
    match tx.any_bearer(token)? {
        Some(bearer) if matches!(bearer.scope, Scope::Owner | Scope::Device) => Ok(bearer),
        Some(_) => {
            Err(Error::new(Code::Forbidden, "a station needs the owner's token, not an agent's")
                .hint("Pair it with `crewline start`."))
        }
        None if token.starts_with("device_") => Err(Error::new(
            Code::DeviceRevoked,
            "the hub has revoked this device, or never knew it",
        )),
        None => Err(wrong_token()),
    }
}
