//! Kimi Code, which runs headless like any agent that an owner adds in `config.toml`.

use crewline_protocol::ClientProfile;

use crate::client::Client;
use crate::client::headless::sandboxed::SandboxedAgent;

const AGENT: SandboxedAgent =
    SandboxedAgent { command: &["kimi", "acp"], state: &["~/.kimi-code"], env: &[], ports: &[] };

pub const CLIENT: Client = Client {
    headless: Some(AGENT.adapter(&[".kimi-code"])),
    login_files: &[".kimi-code"],
    tested_version: Some("2.1.0"),
    ..Client::new(ClientProfile {
        aliases: &["kimi-code"],
        ..ClientProfile::new("kimi", "Kimi Code")
    })
};
