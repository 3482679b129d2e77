//! Turning the daemon's flags into the hub's network settings: address, TLS, proxy and limits.

use std::net::{IpAddr, Ipv4Addr};

use crewline_hub::http::{Exposure, Tls};
use crewline_protocol::{Code, Error, Result};
use crewline_station::home::Home;
use rustix::process::{Resource, getrlimit};

use super::LastRun;

/// The default requests per minute for each token, on a hub that other machines can reach.
const DEFAULT_RATE_LIMIT: u32 = 6000;
const DEFAULT_MAX_CONNECTIONS: u32 = 20_000;

impl LastRun {
    pub(super) fn address(&self) -> IpAddr {
        self.bind.unwrap_or(Ipv4Addr::LOCALHOST.into())
    }

    /// Whether the hub is meant for other machines, which rely on its port staying the same.
    pub fn is_shared(&self) -> bool {
        !self.address().is_loopback() || self.tls.is_some() || self.behind_proxy.is_some()
    }

    /// Returns the limit on HTTP connections. It leaves a quarter of the file descriptors for the
    /// socket, the database and clients.
    fn connection_limit(&self) -> usize {
        let room = getrlimit(Resource::Nofile).current.map_or(u64::MAX, |max| max / 4 * 3);
        room.min(self.max_connections.unwrap_or(DEFAULT_MAX_CONNECTIONS).into()) as usize
    }

    pub(super) fn exposure(&self, home: &Home) -> Result<Exposure> {
        if self.is_shared() && self.tls.is_none() && self.behind_proxy.is_none() {
            let cause = format!(
                "on {}, tokens and mail would cross the network in the clear",
                self.address()
            );
            return Err(Error::new(Code::TlsRequired, cause).hint(
                "Give --tls-cert and --tls-key, or --behind-proxy URL if a proxy provides TLS.",
            ));
        }
        Ok(Exposure {
            tls: self
                .tls
                .clone()
                .map(|(certificate, key)| Tls::load(certificate, key))
                .transpose()?,
            proxy: self.behind_proxy.as_deref().map(public_address).transpose()?,
            rate_limit: self.rate_limit.unwrap_or(if self.is_shared() {
                DEFAULT_RATE_LIMIT
            } else {
                0
            }),
            max_connections: Some(self.connection_limit()),
            skill: crewline_station::client::setup::guide::guide(home)?,
        })
    }
}

/// Normalises the proxy's address to the form that a browser uses.
fn public_address(text: &str) -> Result<String> {
    let url =
        crate::client::parse_url(text).filter(|url| url.scheme() == "https").ok_or_else(|| {
            Error::new(Code::TlsRequired, "--behind-proxy takes the proxy's https:// address")
                .hint("Give one such as https://crew.example.com.")
        })?;
    Ok(crate::client::base_address(&url))
}
