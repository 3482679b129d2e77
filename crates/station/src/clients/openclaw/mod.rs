//! OpenClaw, which supports `install` and headless turns. Its windows are treated like any other
//! program.

mod headless;
mod install;

use crewline_protocol::ClientProfile;

use crate::client::Client;

pub const CLIENT: Client = Client {
    setup: Some(install::SETUP),
    headless: Some(headless::ADAPTER),
    tested_version: Some("2026.9.6"),
    ..Client::new(ClientProfile {
        aliases: &["open-claw"],
        ..ClientProfile::new("openclaw", "OpenClaw")
    })
};
