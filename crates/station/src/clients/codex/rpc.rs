//! JSON-RPC to an app-server, over WebSocket.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;
use std::time::Duration;

use crewline_protocol::{Code, Error};
use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::UnixStream;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;

pub const TIMEOUT: Duration = Duration::from_secs(4);

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RpcError {
    /// The app-server returned this error message. Nearly all of its errors have the same code.
    Refused(String),
    Unreachable(String),
}

impl fmt::Display for RpcError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused(why) => write!(f, "Codex's app-server refused: {why}"),
            Self::Unreachable(why) => write!(f, "Codex's app-server cannot be reached: {why}"),
        }
    }
}

impl RpcError {
    /// Converts to an [`Error`]. `if_refused` is the code to use if the app-server refused the
    /// call.
    pub fn into_error(self, if_refused: Code) -> Error {
        let code =
            if matches!(self, Self::Refused(_)) { if_refused } else { Code::CodexConnectFailed };
        Error::new(code, self.to_string())
    }
}

pub fn unreachable(cause: impl fmt::Display) -> RpcError {
    RpcError::Unreachable(cause.to_string())
}

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub type Socket = WebSocketStream<Box<dyn Stream>>;

type Reply = oneshot::Sender<Result<Value, RpcError>>;

/// A connection, which closes when its last clone is dropped.
#[derive(Clone)]
pub struct Rpc {
    outgoing: mpsc::UnboundedSender<(Value, Option<Reply>)>,
}

impl Rpc {
    /// Connects to a shared daemon's socket. Notifications about threads go to `notifications`.
    pub async fn connect(
        socket: &Path,
        notifications: mpsc::UnboundedSender<Value>,
    ) -> Result<Self, RpcError> {
        let rpc = Self::over(open(socket).await?, notifications);
        rpc.initialize().await.map(|()| rpc)
    }

    pub fn over(socket: Socket, notifications: mpsc::UnboundedSender<Value>) -> Self {
        let (outgoing, queue) = mpsc::unbounded_channel();
        tokio::spawn(pump(socket, queue, notifications));
        Self { outgoing }
    }

    pub async fn initialize(&self) -> Result<(), RpcError> {
        let hello = json!({
            "clientInfo": { "name": "crewline", "version": env!("CARGO_PKG_VERSION") },
            "capabilities": { "experimentalApi": true },
        });
        self.call("initialize", hello).await?;
        self.outgoing.send((json!({ "method": "initialized" }), None)).map_err(unreachable)
    }

    pub fn is_open(&self) -> bool {
        !self.outgoing.is_closed()
    }

    pub async fn call(&self, method: &str, params: Value) -> Result<Value, RpcError> {
        let (reply, replied) = oneshot::channel();
        // If the connection has closed, `reply` is dropped and `replied` returns an error.
        let _ = self.outgoing.send((json!({ "method": method, "params": params }), Some(reply)));
        timeout(TIMEOUT, replied)
            .await
            .map_err(unreachable)?
            .map_err(|_| unreachable("it hung up"))?
    }
}

pub async fn open(socket: &Path) -> Result<Socket, RpcError> {
    let open = async {
        // Resolve the path first. It is a symlink, because it may itself be too long for a socket.
        let stream = UnixStream::connect(crate::home::folder::resolved(socket))
            .await
            .map_err(unreachable)?;
        let stream: Box<dyn Stream> = Box::new(stream);
        tokio_tungstenite::client_async("ws://localhost/", stream).await.map_err(unreachable)
    };
    Ok(timeout(TIMEOUT, open).await.map_err(unreachable)??.0)
}

async fn pump(
    mut stream: Socket,
    mut queue: mpsc::UnboundedReceiver<(Value, Option<Reply>)>,
    notifications: mpsc::UnboundedSender<Value>,
) {
    let mut awaited: HashMap<u64, Reply> = HashMap::new();
    for id in 0.. {
        tokio::select! {
            next = queue.recv() => {
                let Some((mut message, reply)) = next else { return };
                if let Some(reply) = reply {
                    message["id"] = id.into();
                    awaited.retain(|_, reply| !reply.is_closed());
                    awaited.insert(id, reply);
                }
                if stream.send(Message::text(message.to_string())).await.is_err() {
                    return;
                }
            }
            next = stream.next() => match next {
                Some(Ok(Message::Text(text))) => {
                    dispatch(serde_json::from_str(&text).unwrap_or_default(), &mut awaited, &notifications);
                }
                Some(Ok(_)) => {}
                Some(Err(_)) | None => return,
            }
        }
    }
}

fn dispatch(
    mut message: Value,
    awaited: &mut HashMap<u64, Reply>,
    notifications: &mpsc::UnboundedSender<Value>,
) {
    match (message["method"].as_str(), message.get("id")) {
        // A request from the server asks for an approval, and the first reply of any kind would
        // decide it for the user. So never reply, not even with "method not found".
        (Some(_), Some(_)) => {}
        (Some("thread/started" | "thread/status/changed" | "thread/closed"), None) => {
            let _ = notifications.send(message);
        }
        (Some(_), None) => {}
        (None, id) => {
            if let Some(reply) = id.and_then(Value::as_u64).and_then(|id| awaited.remove(&id)) {
                let _ = reply.send(match message["error"]["message"].as_str() {
                    Some(why) => Err(RpcError::Refused(why.to_owned())),
                    None => Ok(message["result"].take()),
                });
            }
        }
    }
}
