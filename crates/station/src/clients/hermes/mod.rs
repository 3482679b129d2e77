//! Hermes, which supports `install` and headless turns. Its windows are treated like any other
//! program.

mod headless;
mod install;

use crewline_protocol::ClientProfile;

use crate::client::Client;

pub const CLIENT: Client = Client {
    setup: Some(install::SETUP),
    headless: Some(headless::ADAPTER),
    session_state_vars: "HERMES_SESSION_*",
    tested_version: Some("0.19.0"),
    ..Client::new(ClientProfile {
        aliases: &["hermes-agent"],
        ..ClientProfile::new("hermes", "Hermes")
    })
};
