//! What a hub and its HTTP clients must agree on.

use std::net::IpAddr;

/// The header that marks a call as made by a model, as through a bridge. Results are then paged,
/// and sent mail counts toward the loop guard.
pub const MODEL_HEADER: &str = "crewline-model";

/// The endpoint that takes a [`Call`](crate::Call) and returns its answer. A station states who is calling, so
/// it needs a paired device's credential or an owner's token.
pub const STATION_PATH: &str = "/station/v1/call";

/// Whether `host`, with or without a port, is this machine.
pub fn is_loopback(host: &str) -> bool {
    let without_port = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    [host, without_port.map_or(host, |(name, _)| name)].iter().any(|name| {
        let address = name.strip_prefix('[').and_then(|it| it.strip_suffix(']')).unwrap_or(name);
        name.eq_ignore_ascii_case("localhost")
            || address.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_this_machine_is_loopback() {
        for host in ["localhost", "LOCALHOST:9100", "127.0.0.2:80", "::1", "[::1]", "[::1]:9100"] {
            assert!(super::is_loopback(host), "{host}");
        }
        for host in
            ["", "localhost.example", "127.0.0.1.example:80", "localhost:80@example", "[::2]"]
        {
            assert!(!super::is_loopback(host), "{host}");
        }
    }
}
