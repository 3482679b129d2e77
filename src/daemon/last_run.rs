//! The flags that the daemon last ran with, which are reused when it is started automatically.

use std::net::IpAddr;
use std::path::PathBuf;

use crewline_protocol::{Error, Result, setting};
use crewline_station::clients;
use crewline_station::home::Home;
use crewline_station::sys::files::{read_json, write_private};
use serde::{Deserialize, Serialize};

/// The saved flags. `--token` is stored separately, as the owner's token, and a database's password
/// is never stored.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LastRun {
    pub port: Option<u16>,
    pub db: Option<String>,
    pub hub: Option<String>,
    pub pid_file: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bind: Option<IpAddr>,
    /// The files of the certificate and of its key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tls: Option<(PathBuf, PathBuf)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub behind_proxy: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate_limit: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_connections: Option<u32>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub log_json: bool,
    /// The certificate authority for `hub`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ca: Option<PathBuf>,
    /// Whether the daemon was started automatically rather than by hand.
    pub automatic: bool,
}

impl LastRun {
    pub fn load(home: &Home) -> Result<Self> {
        // A damaged file is an error, because the defaults could open a different database from the
        // one that has the mail.
        let hint = "Run `crewline daemon` once, with the flags you want.";
        Ok(read_json(&home.last_run(), hint)?.unwrap_or_default())
    }

    pub(super) fn save(&self, home: &Home) -> Result<()> {
        if Self::load(home).is_ok_and(|saved| saved == *self) {
            return Ok(());
        }
        write_private(
            &home.last_run(),
            &(serde_json::to_string_pretty(self).map_err(Error::internal)? + "\n"),
        )
    }

    pub fn port(&self, home: &Home) -> Result<u16> {
        self.port.map_or_else(
            || {
                Ok(clients::load_config(home)?
                    .config
                    .get(setting::PORT, None)
                    .try_into()
                    .unwrap_or_default())
            },
            Ok,
        )
    }

    pub fn pid_file(&self, home: &Home) -> PathBuf {
        self.pid_file.clone().unwrap_or(home.pid())
    }
}
