//! A sender and a blocked receiver, on open connections.

use crewline_rig::Connection;
use serde_json::{Value, json};

use crate::crewline::{Daemon, holds_only};
use crate::process::TIMEOUT;
use crate::{Result, timing};

pub struct Pair {
    sender: Connection,
    receiver: Connection,
    /// The last message's id. The receiver has no seat, so it gets that message again unless it
    /// acknowledges it.
    ack: Vec<Value>,
}

impl Pair {
    pub fn between(from: &Daemon, to: &Daemon) -> Result<Self> {
        Ok(Self {
            sender: from.connect("sender")?,
            receiver: to.connect("receiver")?,
            ack: Vec::new(),
        })
    }

    /// The milliseconds from writing a send to reading it.
    pub fn pass(&mut self, idle: &[u32], round: usize) -> Result<f64> {
        let Self { sender, receiver, ack } = self;
        receiver.begin("get_inbox", &json!({"wait_s": TIMEOUT.as_secs(), "ack": ack}))?;
        let body = timing::body(round);
        let send = sender.request("send_message", &json!({"to": "receiver", "body": body}));
        let (time, inbox) = timing::paced(idle, || {
            sender.write(&send)?;
            Ok(receiver.read()?)
        })?;
        let (sent, inbox) = (sender.read()?.json()?, inbox.json()?);
        if !holds_only(&inbox, &sent, &body) {
            return Err(format!("`{body}` did not arrive as sent\n{sent}\n{inbox}").into());
        }
        *ack = vec![sent["id"].clone()];
        Ok(time)
    }
}
