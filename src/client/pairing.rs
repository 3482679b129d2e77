//! A device's side of pairing (RFC 8628), and what else it asks a hub before it has a credential.

use std::time::{Duration, Instant};

use crewline_protocol::envelope::PROTOCOL;
use crewline_protocol::pairing::{
    AUTHORIZE_PATH, Authorization, GRANT_TYPE, Paired, SKILL_PATH, TOKEN_PATH,
};
use crewline_protocol::{Code, Error, Result};
use jiff::Timestamp;
use serde::Deserialize;

use super::Remote;

const SLOW_DOWN_BY: Duration = Duration::from_secs(5);
const MAX_INTERVAL: Duration = Duration::from_secs(60);
const SKILL_BYTES: usize = 64 << 10;

/// What `/health` says of a hub, whether or not it can write.
#[derive(Deserialize)]
pub struct About {
    pub version: String,
    /// A hub from before pairing has neither.
    pub protocol: Option<u32>,
    pub time: Option<Timestamp>,
}

impl About {
    pub fn check_protocol(&self) -> Result<()> {
        if self.protocol == Some(PROTOCOL) {
            return Ok(());
        }
        let (version, own) = (&self.version, crate::version());
        let theirs = self.protocol.map_or("no pairing".into(), |it| format!("protocol {it}"));
        let cause = format!(
            "the hub, version {version:.20}, has {theirs}; this is {own}, with protocol {PROTOCOL}"
        );
        Err(Error::new(Code::ProtocolMismatch, cause))
    }
}

impl Remote {
    pub async fn about(&self) -> Result<About> {
        let (status, body) = self.fetch(self.get("/health")).await?;
        serde_json::from_slice(&body).map_err(|_| self.not_a_hub(status))
    }

    pub async fn authorize(&self, device_name: &str) -> Result<Authorization> {
        let form = [("client_id", "crewline"), ("device_name", device_name)];
        self.exchange(self.post(AUTHORIZE_PATH).form(&form)).await
    }

    /// Waits for an owner's verdict.
    pub async fn collect(&self, asked: &Authorization) -> Result<Paired> {
        let form = [
            ("client_id", "crewline"),
            ("grant_type", GRANT_TYPE),
            ("device_code", &asked.device_code),
        ];
        let (began, life) = (Instant::now(), Duration::from_secs(asked.expires_in));
        let mut interval = Duration::from_secs(asked.interval.max(1));
        loop {
            tokio::time::sleep(interval.min(MAX_INTERVAL)).await;
            match self.exchange(self.post(TOKEN_PATH).form(&form)).await {
                Err(error) if began.elapsed() < life => match error.code {
                    Code::AuthorizationPending => {}
                    Code::SlowDown | Code::RateLimited | Code::HubUnreachable => {
                        interval = interval.saturating_add(SLOW_DOWN_BY);
                    }
                    _ => return Err(error),
                },
                verdict => return verdict,
            }
        }
    }

    /// The guide that the hub's agents are to have.
    pub async fn skill(&self) -> Result<String> {
        let (status, body) = self.fetch(self.get(SKILL_PATH)).await?;
        let text = String::from_utf8(body)
            .ok()
            .filter(|it| status.is_success() && it.len() <= SKILL_BYTES);
        let text = text.ok_or_else(|| self.not_a_hub(status))?;
        // Claude Code runs what is so marked when it loads a skill, and a hub may not run anything.
        if text.contains("!`") || text.contains("```!") {
            return Err(Error::new(
                Code::InvalidInput,
                "the hub's skill has a command that a client would run",
            )
            .hint("Its administrator must take every !` and ```! out of the hub's skill.md."));
        }
        Ok(text)
    }
}
