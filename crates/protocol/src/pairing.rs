//! Pairing a device with a hub, by the device authorization grant of RFC 8628.

use serde::{Deserialize, Serialize};

use crate::envelope::HubKey;
use crate::{DeviceId, Name};

/// Takes a form with `client_id` and `device_name`, and gives an [`Authorization`].
pub const AUTHORIZE_PATH: &str = "/oauth/device_authorization";
/// Takes a form with `grant_type` and `device_code`, and returns [`Paired`] after approval.
pub const TOKEN_PATH: &str = "/oauth/token";
/// The page on which a person approves a device.
pub const PAGE_PATH: &str = "/device";
/// The guide that the hub serves for agents.
pub const SKILL_PATH: &str = "/skill.md";

pub const GRANT_TYPE: &str = "urn:ietf:params:oauth:grant-type:device_code";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Authorization {
    pub device_code: String,
    pub user_code: String,
    pub verification_uri: String,
    pub verification_uri_complete: String,
    /// The lifetime of the codes. `expires_in` and `interval` are in seconds.
    pub expires_in: u64,
    pub interval: u64,
    /// The hub's key, so that the user can compare its fingerprint with the page's before
    /// approving.
    pub hub_key: HubKey,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Paired {
    /// The device's credential, which only its station can use.
    pub access_token: String,
    pub token_type: String,
    pub device: DeviceId,
    pub owner: Name,
}
