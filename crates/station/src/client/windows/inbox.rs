//! Posting from a bridge to its parent's inbox socket, which Claude Code and Qwen Code both have.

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

const TIMEOUT: Duration = Duration::from_secs(3);

/// What differs between the clients' inboxes.
pub struct InboxDialect {
    pub title: &'static str,
    /// The variables that the client sets for its children.
    pub socket_var: &'static str,
    pub token_var: &'static str,
    /// The fields that every line has.
    pub common_fields: &'static [(&'static str, u8)],
    pub id_field: &'static str,
    /// What comes before the path in a return address.
    pub address_prefix: &'static str,
    /// The field that names the sender for the person, if there is one.
    pub sender_field: Option<&'static str>,
}

pub struct Inbox {
    dialect: &'static InboxDialect,
    socket: PathBuf,
    token: Option<String>,
    results: mpsc::UnboundedSender<Posted>,
    /// The socket on which the client reports that it held or dropped a post.
    return_address: Option<PathBuf>,
    /// The wakes of the latest posts, by the message ids that those reports use.
    recent: Arc<Mutex<VecDeque<(String, WakeId)>>>,
}

impl Inbox {
    /// Finds the inbox from this process's variables, if they name one.
    pub fn find(
        dialect: &'static InboxDialect,
        results: mpsc::UnboundedSender<Posted>,
    ) -> Option<Box<dyn BridgeRoute>> {
        let var = |name| std::env::var(name).ok();
        let (socket, token) = (var(dialect.socket_var)?.into(), var(dialect.token_var));
        Some(Box::new(Self {
            dialect,
            socket,
            token,
            results,
            return_address: None,
            recent: Arc::default(),
        }))
    }

    /// Starts listening for reports, and returns the address. A client replies only to a
    /// `PID.sock` in the same folder as its own socket.
    fn listen(&mut self) -> Option<&PathBuf> {
        if self.return_address.is_none() {
            let address = self.socket.with_file_name(format!("{}.sock", std::process::id()));
            // An existing socket was left by a dead process that had our pid.
            let _ = std::fs::remove_file(&address);
            let listener = UnixListener::bind(&address).ok()?;
            tokio::spawn(receive_notices(
                self.dialect.title,
                listener,
                self.recent.clone(),
                self.results.clone(),
            ));
            self.return_address = Some(address);
        }
        self.return_address.as_ref()
    }
}

#[async_trait::async_trait]
impl BridgeRoute for Inbox {
    async fn post(&mut self, Post { wake, text, conversation, .. }: Post) {
        let id = uuid::Uuid::new_v4().to_string();
        {
            let mut recent = lock(&self.recent);
            recent.truncate(15);
            recent.push_front((id.clone(), wake));
        }
        let InboxDialect { title, common_fields, id_field, address_prefix, sender_field, .. } =
            *self.dialect;
        let mut frame =
            json!({ "type": "user", id_field: id, "message": { "role": "user", "content": text } });
        if let Some(address) = self.listen() {
            frame["from"] = format!("{address_prefix}{}", address.display()).into();
        }
        sender_field.into_iter().for_each(|field| frame[field] = "crewline".into());
        // Qwen Code repeats a wake whose request fails, until the wake's conversation has been left.
        conversation.into_iter().for_each(|id| frame["toSessionId"] = id.into());
        let auth = self.token.iter().map(|token| json!({ "type": "auth", "token": token }));
        let encode = |mut line: serde_json::Value| {
            common_fields.iter().for_each(|(name, value)| line[name] = (*value).into());
            wire::encode(&line)
        };
        let lines: Vec<u8> = auth.chain([frame]).flat_map(encode).collect();
        let write = async {
            let mut stream = UnixStream::connect(&self.socket).await?;
            stream.write_all(&lines).await?;
            stream.shutdown().await
        };
        let failure = match timeout(TIMEOUT, write).await {
            Ok(Ok(())) => None,
            Ok(Err(cause)) => Some(Failure::new(format!("{title}'s inbox socket failed: {cause}"))),
            Err(_) => Some(Failure::new(format!("{title} did not read its inbox socket"))),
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
    #[serde(alias = "origMsgId")]
    orig_msg_id: String,
    status: String,
}

impl Notice {
    fn failure(&self, title: &str) -> Option<Failure> {
        let by_setting = |what| Failure {
            refused: true,
            ..Failure::new(format!("{title} {what} it, as its crossSessionInbound setting asks"))
        };
        match self.status.as_str() {
            "held" => Some(by_setting("held")),
            "expired" | "denied" | "refused" => Some(by_setting("refused")),
            // A client accepts a burst of 30 from one sender, then about one every two seconds.
            "dropped" => Some(Failure {
                is_too_soon: true,
                ..Failure::new(format!("{title} dropped the wake"))
            }),
            "misaddressed" => Some(Failure::new(format!("{title} has left that conversation"))),
            _ => None,
        }
    }
}

async fn receive_notices(
    title: &str,
    listener: UnixListener,
    recent: Arc<Mutex<VecDeque<(String, WakeId)>>>,
    results: mpsc::UnboundedSender<Posted>,
) {
    while let Ok((stream, _)) = listener.accept().await {
        let mut stream = BufReader::new(stream);
        while let Ok(Ok(Some(notice))) = timeout(TIMEOUT, wire::read::<Notice>(&mut stream)).await {
            let wake =
                lock(&recent).iter().find(|(id, _)| *id == notice.orig_msg_id).map(|it| it.1);
            if let Some((wake, failure)) = wake.zip(notice.failure(title)) {
                let _ = results.send(Posted { wake, failure: Some(failure) });
            }
        }
    }
}
