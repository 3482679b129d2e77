//! What the daemon's flags say of how its hub is reached.

use std::net::{IpAddr, Ipv4Addr};

use crewline_hub::http::{Exposure, Tls};
use crewline_protocol::{Code, Error, Result};
use crewline_station::home::Home;
use reqwest::Url;
use rustix::process::{Resource, getrlimit};

use super::LastRun;

/// A minute's requests for each token, on a hub that others can reach.
const USUAL_RATE_LIMIT: u32 = 6000;
const USUAL_CONNECTIONS: u32 = 20_000;

impl LastRun {
    pub(super) fn address(&self) -> IpAddr {
        self.bind.unwrap_or(Ipv4Addr::LOCALHOST.into())
    }

    /// Whether it is meant for other machines, which know it by its port.
    pub fn is_shared(&self) -> bool {
        !self.address().is_loopback() || self.tls.is_some() || self.behind_proxy.is_some()
    }

    /// A quarter of the descriptors is kept for the socket, the database and clients.
    fn most_connections(&self) -> usize {
        let room = getrlimit(Resource::Nofile).current.map_or(u64::MAX, |most| most / 4 * 3);
        room.min(self.max_connections.unwrap_or(USUAL_CONNECTIONS).into()) as usize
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
                USUAL_RATE_LIMIT
            } else {
                0
            }),
            most_connections: Some(self.most_connections()),
            skill: crewline_station::client::setup::guide::guide(home)?,
        })
    }
}

/// As a browser writes it.
fn public_address(text: &str) -> Result<String> {
    let url =
        Url::parse(text.trim()).ok().filter(|url| url.scheme() == "https").ok_or_else(|| {
            Error::new(Code::TlsRequired, "--behind-proxy takes the proxy's https:// address")
                .hint("Give one such as https://crew.example.com.")
        })?;
    Ok(url.origin().ascii_serialization() + url.path().trim_end_matches('/'))
}
