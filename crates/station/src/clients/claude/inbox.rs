//! The bridge's side of `claude-inbox`: posting to its parent's inbox socket.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crewline_protocol::WakeId;
use serde::Deserialize;
use serde_json::json;
use tokio::io::{AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::mpsc;
use tokio::time::timeout;

use crate::client::BridgeRoute;
use crate::link::wire::{self, Failure, Post, Posted};
use crate::util::lock;

pub(super) const SOCKET_VAR: &str = "CLAUDE_CODE_MESSAGING_SOCKET";
const TOKEN_VAR: &str = "CLAUDE_CODE_MESSAGING_TOKEN";
const TIMEOUT: Duration = Duration::from_secs(3);

pub struct Inbox {
    socket: PathBuf,
    token: Option<String>,
    results: mpsc::UnboundedSender<Posted>,
    /// The socket on which Claude Code reports that it held or dropped a post. It does not report
    /// success.
    return_address: Option<PathBuf>,
    /// The wakes of the latest posts, by the message ids that those reports use.
    recent: Arc<Mutex<VecDeque<(String, WakeId)>>>,
}

impl Inbox {
    /// Finds the inbox from the variables that Claude Code sets for its children, if they are set.
    pub fn find(
        var: impl Fn(&str) -> Option<String>,
        results: mpsc::UnboundedSender<Posted>,
    ) -> Option<Self> {
        let (socket, token) = (var(SOCKET_VAR)?.into(), var(TOKEN_VAR));
        Some(Self { socket, token, results, return_address: None, recent: Arc::default() })
    }

    /// Starts listening for reports, and returns the address. Claude Code replies only to a
    /// `PID.sock` in the same folder as its own socket.
    fn listen(&mut self) -> Option<&PathBuf> {
        if self.return_address.is_none() {
            let address = self.socket.with_file_name(format!("{}.sock", std::process::id()));
            // An existing socket was left by a dead process that had our pid.
            let _ = std::fs::remove_file(&address);
            let listener = UnixListener::bind(&address).ok()?;
            tokio::spawn(receive_notices(listener, self.recent.clone(), self.results.clone()));
            self.return_address = Some(address);
        }
        self.return_address.as_ref()
    }
}

#[async_trait::async_trait]
impl BridgeRoute for Inbox {
    async fn post(&mut self, Post { wake, text, .. }: Post) {
        let id = uuid::Uuid::new_v4().to_string();
        {
            let mut recent = lock(&self.recent);
            recent.truncate(15);
            recent.push_front((id.clone(), wake));
        }
        let mut frame =
            json!({ "type": "user", "msg_id": id, "message": { "role": "user", "content": text } });
        if let Some(address) = self.listen() {
            frame["from"] = format!("uds:{}", address.display()).into();
        }
        let auth = self
            .token
            .iter()
            .flat_map(|token| wire::encode(&json!({ "type": "auth", "token": token })));
        let lines: Vec<u8> = auth.chain(wire::encode(&frame)).collect();
        let write = async {
            let mut stream = UnixStream::connect(&self.socket).await?;
            stream.write_all(&lines).await?;
            stream.shutdown().await
        };
        let failure = match timeout(TIMEOUT, write).await {
            Ok(Ok(())) => None,
            Ok(Err(cause)) => {
                Some(Failure::new(format!("Claude Code's inbox socket failed: {cause}")))
            }
            Err(_) => Some(Failure::new("Claude Code did not read its inbox socket")),
        };
        // The receiver lives as long as the bridge does.
        let _ = self.results.send(Posted { wake, failure });
    }
}

impl Drop for Inbox {
    fn drop(&mut self) {
        self.return_address.iter().for_each(|address| drop(std::fs::remove_file(address)));
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Notice {
    orig_msg_id: String,
    status: String,
}

impl Notice {
    fn failure(&self) -> Option<Failure> {
        let by_setting = |what| Failure {
            refused: true,
            ..Failure::new(format!(
                "Claude Code {what} it, as its crossSessionInbound setting asks"
            ))
        };
        match self.status.as_str() {
            "held" => Some(by_setting("held")),
            "expired" | "denied" | "refused" => Some(by_setting("refused")),
            // Claude Code accepts a burst of 30 from one sender, then about one every two seconds.
            "dropped" => {
                Some(Failure { is_too_soon: true, ..Failure::new("Claude Code dropped the wake") })
            }
            _ => None,
        }
    }
}

async fn receive_notices(
    listener: UnixListener,
    recent: Arc<Mutex<VecDeque<(String, WakeId)>>>,
    results: mpsc::UnboundedSender<Posted>,
) {
    while let Ok((stream, _)) = listener.accept().await {
        let mut stream = BufReader::new(stream);
        while let Ok(Ok(Some(notice))) = timeout(TIMEOUT, wire::read::<Notice>(&mut stream)).await {
            let wake =
                lock(&recent).iter().find(|(id, _)| *id == notice.orig_msg_id).map(|it| it.1);
            if let Some((wake, failure)) = wake.zip(notice.failure()) {
                let _ = results.send(Posted { wake, failure: Some(failure) });
            }
        }
    }
}
