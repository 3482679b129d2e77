//! Connecting to an app-server that was registered by hand, and checking whether the daemon may
//! send it a secret.

use std::sync::Arc;

use crewline_protocol::{Code, Config, Error, Result, setting};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::net::{TcpStream, lookup_host};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::http::{HeaderValue, Uri, header};

use super::rpc::{self, Rpc, RpcError, Socket, Stream, TIMEOUT, unreachable};

pub const DEFAULT_URL: &str = "ws://127.0.0.1:8799";
/// The URL prefix for a shared daemon's socket path. Only the station creates such URLs.
pub const UNIX: &str = "unix://";
/// Prefixes of the variables that hold the daemon's own secrets. They are never sent to an
/// app-server.
const SECRET_PREFIXES: [&str; 2] = ["CREWLINE_", "PG"];

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Endpoint {
    pub url: String,
    /// The name of the daemon's variable that holds the token.
    pub token_var: Option<String>,
    pub thread: String,
}

/// The parts of a URL that identify a server.
#[derive(Debug, PartialEq, Eq)]
pub struct Address {
    is_tls: bool,
    host: String,
    port: u16,
}

impl Address {
    pub fn parse(url: &str) -> Result<Self> {
        let address = url.parse::<Uri>().ok().and_then(|uri| {
            let is_tls = uri.scheme_str().filter(|it| ["ws", "wss"].contains(it))? == "wss";
            // Reject a user name, since `ws://127.0.0.1@elsewhere` looks like this machine.
            let authority = uri.authority().filter(|it| !it.as_str().contains('@'))?;
            let host = authority.host().trim_matches(['[', ']']).to_lowercase();
            Some(Self {
                is_tls,
                host,
                port: authority.port_u16().unwrap_or(if is_tls { 443 } else { 80 }),
            })
        });
        address.ok_or_else(|| {
            Error::new(
                Code::InvalidInput,
                "`ws_url` must be a ws:// or wss:// URL, with no user name",
            )
            .hint(format!("Give one such as {DEFAULT_URL}."))
        })
    }

    fn is_loopback(&self) -> bool {
        crewline_protocol::http::is_loopback(&self.host)
    }

    /// Checks that the settings allow this server and token variable. It runs on every connection,
    /// so a server that is removed from the settings is dropped.
    fn check(&self, token_var: Option<&str>, config: &Config) -> Result<()> {
        let refuse = |cause: String| Err(Error::new(Code::ServerNotAllowed, cause));
        if let Some(var) =
            token_var.filter(|var| SECRET_PREFIXES.iter().any(|it| var.starts_with(it)))
        {
            return refuse(format!("{var:.80} is reserved for the daemon, and is never sent"))
                .map_err(|error| error.hint("Keep the app-server's token in another variable."));
        }
        // Any local user can listen on loopback, so even there a server must be listed to get a
        // token.
        if self.is_loopback() && token_var.is_none() {
            return Ok(());
        }
        let entries = config.get(setting::CODEX_SERVERS, None).0;
        let entries = entries.iter().map(|entry| entry.split_whitespace().collect::<Vec<_>>());
        let mine: Vec<_> =
            entries.filter(|words| Self::parse(words[0]).is_ok_and(|it| it == *self)).collect();
        let (host, port) = (&self.host, self.port);
        match token_var {
            _ if mine.is_empty() && !self.is_loopback() => {
                refuse(format!("{host}:{port} is off this machine, and not in `codexServers`"))
            }
            // The error omits the variable's name, in case a token was given in its place.
            Some(var) if mine.iter().all(|words| !words[1..].contains(&var)) => {
                refuse(format!("`codexServers` does not list that variable for {host}:{port}"))
            }
            _ => Ok(()),
        }
    }

    async fn open(&self, url: &str, bearer: Option<HeaderValue>) -> Result<Socket, RpcError> {
        let found = lookup_host((self.host.as_str(), self.port)).await.map_err(unreachable)?;
        let found: Vec<_> =
            found.filter(|at| at.ip().is_loopback() || !self.is_loopback()).collect();
        let tcp = TcpStream::connect(&found[..]).await.map_err(unreachable)?;
        tcp.set_nodelay(true).map_err(unreachable)?;
        let stream: Box<dyn Stream> = match self.is_tls {
            true => {
                let name = self.host.clone().try_into().map_err(unreachable)?;
                Box::new(tls()?.connect(name, tcp).await.map_err(unreachable)?)
            }
            false => Box::new(tcp),
        };
        let mut request = url.into_client_request().map_err(unreachable)?;
        request.headers_mut().extend(bearer.map(|bearer| (header::AUTHORIZATION, bearer)));
        Ok(tokio_tungstenite::client_async(request, stream).await.map_err(unreachable)?.0)
    }
}

fn tls() -> Result<TlsConnector, RpcError> {
    Ok(Arc::new(crate::link::tls::config(crate::link::tls::system_roots()).map_err(unreachable)?)
        .into())
}

pub async fn connect(
    url: &str,
    token_var: Option<&str>,
    config: &Config,
    notifications: mpsc::UnboundedSender<Value>,
) -> Result<Rpc> {
    let socket = match url.strip_prefix(UNIX) {
        Some(path) => rpc::open(path.as_ref()).await,
        None => {
            let address = Address::parse(url)?;
            address.check(token_var, config)?;
            let opened =
                timeout(TIMEOUT, address.open(url, token_var.map(bearer).transpose()?)).await;
            opened.unwrap_or_else(|cause| Err(unreachable(cause)))
        }
    };
    let rpc = Rpc::over(
        socket.map_err(|error| {
            Error::new(Code::CodexConnectFailed, format!("{url:.200}: {error}"))
        })?,
        notifications,
    );
    match rpc.initialize().await {
        Ok(()) => Ok(rpc),
        Err(error) => Err(Error::new(Code::CodexInitializeFailed, error.to_string())),
    }
}

fn bearer(var: &str) -> Result<HeaderValue> {
    // The error omits the variable's name, in case a token was given in its place.
    let token =
        std::env::vars_os().find(|(name, _)| name == var).and_then(|it| it.1.into_string().ok());
    let header = token
        .filter(|it| !it.trim().is_empty())
        .and_then(|it| format!("Bearer {}", it.trim()).parse().ok());
    header.ok_or_else(|| {
        Error::new(
            Code::MissingAuthToken,
            "`auth_token_ref` names no variable that holds a token in the daemon's environment",
        )
    })
}

#[cfg(test)]
mod tests {
    use crewline_protocol::Layer;

    use super::*;

    #[test]
    fn token_is_sent_only_to_listed_servers() {
        let servers = "wss://build.example:8799 BUILD, ws://open.example, ws://127.0.0.1:1 OWN";
        let config = Config {
            global: Layer::from([(setting::CODEX_SERVERS.key, servers.into())]),
            ..Config::default()
        };
        for (url, var, is_allowed) in [
            ("ws://127.0.0.1:1", Some("OWN"), true),
            ("ws://127.0.0.1:1", Some("OPENAI_API_KEY"), false),
            ("ws://127.0.0.1:2", Some("OWN"), false),
            ("ws://[::1]:1/path", None, true),
            ("ws://localhost", Some("PGPASSWORD"), false),
            ("wss://BUILD.example:8799/", Some("BUILD"), true),
            ("wss://build.example:8799", Some("OTHER"), false),
            ("ws://build.example:8799", Some("BUILD"), false),
            ("ws://open.example:80", None, true),
            ("ws://open.example", Some("BUILD"), false),
            ("ws://127.0.0.1.example", None, false),
            ("ws://127.0.0.1@build.example", None, false),
            ("unix:///run/other.sock", None, false),
        ] {
            let checked = Address::parse(url).and_then(|address| address.check(var, &config));
            assert_eq!(checked.is_ok(), is_allowed, "{url} {var:?}");
        }
    }
}
