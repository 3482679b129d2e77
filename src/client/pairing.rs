//! A device's side of pairing (RFC 8628), and the other requests that need no credential.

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
const MAX_SKILL_BYTES: usize = 64 << 10;

/// The hub's description from `/health`, which it gives even when it cannot write.
#[derive(Deserialize)]
pub struct About {
    pub version: String,
    pub protocol: u32,
    pub time: Timestamp,
}

impl About {
    pub fn check_protocol(&self) -> Result<()> {
        if self.protocol == PROTOCOL {
            return Ok(());
        }
        let (version, own) = (&self.version, crate::version());
        let theirs = self.protocol;
        let cause = format!(
            "the hub, version {version:.20}, has protocol {theirs}; this is {own}, with protocol {PROTOCOL}"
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

    /// Polls until an owner approves or denies the pairing, or the request expires.
    pub async fn wait_for_approval(&self, asked: &Authorization) -> Result<Paired> {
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

    /// Fetches the skill, which is the guide that the hub provides for its agents.
    pub async fn skill(&self) -> Result<String> {
        let (status, body) = self.fetch(self.get(SKILL_PATH)).await?;
        let text = String::from_utf8(body)
            .ok()
            .filter(|it| status.is_success() && it.len() <= MAX_SKILL_BYTES);
        let text = text.ok_or_else(|| self.not_a_hub(status))?;
        // Claude Code runs commands with these markers when it loads a skill. A hub must not be
        // able to run anything on this machine.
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
