//! The interface that lets one procedure time the commands of both Crewline and hcom.

use std::process::Command;

use serde_json::Value;

use crate::Result;

/// A tool with one sender and one receiver set up.
pub trait Messenger {
    fn send(&self, body: &str) -> Command;

    /// Prints the receiver's next message as one line of JSON, waiting if need be, and ends.
    fn receive(&self) -> Command;

    /// Whether the outputs of the two commands show that exactly this message was delivered.
    fn passed(&self, body: &str, sent: &Value, received: &Value) -> bool;

    fn check(&self, body: &str, sent: &str, received: &str) -> Result<()> {
        match (sent.parse(), received.parse()) {
            (Ok(sent), Ok(received)) if self.passed(body, &sent, &received) => Ok(()),
            _ => Err(format!("`{body}` did not arrive as sent\n{sent}\n{received}").into()),
        }
    }
}
