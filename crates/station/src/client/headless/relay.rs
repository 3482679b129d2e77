//! The way from a sandboxed agent to Crewline's tools.
//!
//! The agent's MCP server only copies its streams to a port. Outside the sandbox, each connection to
//! that port gets a bridge with the turn's token, so the agent never holds a credential.

use std::io::{self, Write};
use std::net::{Ipv4Addr, Shutdown};
use std::process::Stdio;
use std::sync::Arc;

use crewline_protocol::{Error, Result};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Mutex;
use tokio_util::task::AbortOnDropHandle;

use super::adapter::{Command, LaunchContext, TurnInput};
use crate::sandbox::serve_each;

/// Holds `PORT:KEY`. The key keeps other users of the machine out.
pub const RELAY_VAR: &str = "CREWLINE_RELAY";

/// The outer end of the relay, which stops when this is dropped.
pub struct Relay {
    pub port: u16,
    /// The value for [`RELAY_VAR`].
    pub address: String,
    _server: AbortOnDropHandle<()>,
}

impl Relay {
    pub async fn start(context: &LaunchContext, turn: &TurnInput) -> Result<Self> {
        let listener =
            TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(Error::internal)?;
        let (port, key) = (
            listener.local_addr().map_err(Error::internal)?.port(),
            uuid::Uuid::new_v4().to_string(),
        );
        let mut bridge = context.process(turn.bridge.as_ref(), &Command::of(["mcp"]));
        bridge.stderr(Stdio::null()).kill_on_drop(true);
        let (address, bridge) = (format!("{port}:{key}"), Arc::new(Mutex::new(bridge)));
        let server = serve_each(listener, move |stream| serve(stream, key.clone(), bridge.clone()));
        Ok(Self { port, address, _server: AbortOnDropHandle::new(tokio::spawn(server)) })
    }
}

async fn serve(
    mut stream: TcpStream,
    key: String,
    bridge: Arc<Mutex<tokio::process::Command>>,
) -> io::Result<()> {
    let mut given = vec![0; key.len()];
    stream.read_exact(&mut given).await?;
    if given != key.as_bytes() {
        return Ok(());
    }
    let mut bridge = bridge.lock().await.spawn()?;
    let (Some(mut input), Some(mut output)) = (bridge.stdin.take(), bridge.stdout.take()) else {
        return Ok(());
    };
    let (mut from_agent, mut to_agent) = stream.split();
    // The bridge exits when its input closes.
    let requests = async move { tokio::io::copy(&mut from_agent, &mut input).await };
    let responses = async {
        tokio::io::copy(&mut output, &mut to_agent).await?;
        to_agent.shutdown().await
    };
    tokio::try_join!(requests, responses).map(drop)
}

/// Runs the inner end: copies this process's standard streams to the relay until it closes.
pub fn connect(address: &str) -> io::Result<()> {
    let (port, key) = address.split_once(':').unwrap_or_default();
    let mut stream = std::net::TcpStream::connect((
        Ipv4Addr::LOCALHOST,
        port.parse().map_err(io::Error::other)?,
    ))?;
    stream.write_all(key.as_bytes())?;
    let mut requests = stream.try_clone()?;
    std::thread::spawn(move || {
        let _ = io::copy(&mut io::stdin(), &mut requests);
        requests.shutdown(Shutdown::Write)
    });
    io::copy(&mut stream, &mut io::stdout()).map(drop)
}
