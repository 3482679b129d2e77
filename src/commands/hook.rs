//! `crewline hook`: passes a client's hook event to the daemon.

use std::io::Read;
use std::time::Duration;

use crewline_protocol::limits;
use crewline_station::clients;
use crewline_station::link::wire::{Ask, Response};
use serde_json::Value;

use crate::client::Client;
use crate::output::Output;

/// How long a hook waits for the daemon. It is short because the client blocks on its hooks.
const TIMEOUT: Duration = Duration::from_millis(750);

/// Handle a client's hook, which the client runs itself
///
/// It never starts the daemon, and always exits 0.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline hook < event.json")]
pub struct Args {}

/// Handles one hook event. Every failure is silent, so that a hook never disrupts the client.
pub async fn run(client: Option<Client>, output: &Output) {
    let stdin = std::io::stdin().lock().take(limits::CALL_BYTES as u64);
    let Ok(input) = serde_json::from_reader::<_, Value>(stdin) else { return };
    let answer = match clients::answer_hook_locally(&input) {
        Some(answer) => Some(answer),
        None => tokio::time::timeout(TIMEOUT, ask(client, input)).await.ok().flatten(),
    };
    if let Some(answer) = answer.filter(|answer| !answer.is_null()) {
        let _ = output.print(answer);
    }
}

async fn ask(client: Option<Client>, input: Value) -> Option<Value> {
    let client = client.filter(|client| client.remote.is_none())?;
    match client.local.connect().await.ok()??.ask(&client.context, Ask::Hook(input)).await? {
        Response::Done { output, .. } => Some(output),
        Response::Failed(_) => None,
    }
}
