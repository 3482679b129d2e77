//! Turning an entry of `config.toml` into a client.

use crewline_protocol::ClientProfile;

use crate::client::Client;
use crate::client::headless::sandboxed::SandboxedAgent;
use crate::home::acp_entries::AcpEntry;

/// Builds the client of an entry. It keeps the names of the built-in client that it `replaces`.
pub fn of_entry(entry: &AcpEntry, replaces: Option<&'static Client>) -> &'static Client {
    let leak = |text: &str| &*text.to_owned().leak();
    let leak_all = |texts: &[String]| &*Vec::from_iter(texts.iter().map(|it| leak(it))).leak();
    let agent: &SandboxedAgent = Box::leak(Box::new(SandboxedAgent {
        command: leak_all(&entry.command),
        state: leak_all(&entry.state),
        env: leak_all(&entry.env),
        ports: entry.ports.clone().leak(),
    }));
    let name = leak(entry.id.as_str());
    let project_files = replaces.and_then(|it| it.headless.as_ref()).map(|it| it.project_files);
    Box::leak(Box::new(Client {
        headless: Some(agent.adapter(project_files.unwrap_or_default())),
        login_files: Vec::from_iter(agent.state.iter().map(|path| path.trim_start_matches("~/")))
            .leak(),
        ..Client::new(replaces.map_or(ClientProfile::new(name, name), |it| it.profile))
    }))
}
