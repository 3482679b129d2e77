//! HTTP plumbing: a hub's URL, and a client that trusts the right certificate authorities.

use std::path::Path;
use std::time::Duration;

use crewline_protocol::http::is_loopback;
use crewline_protocol::{Error, Result};
use reqwest::Url;
use rustls::{ClientConfig, RootCertStore};

pub(super) const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

/// Parses an `http://` or `https://` URL that a user typed.
pub fn parse_url(text: &str) -> Option<Url> {
    Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// Returns a URL's origin and path, with no trailing slash. A user and password are dropped, because
/// they would be sent instead of the token.
pub fn base_address(url: &Url) -> String {
    url.origin().ascii_serialization() + url.path().trim_end_matches('/')
}

pub fn http_client(url: &Url, authority: Option<&Path>) -> Result<reqwest::Client> {
    // Redirects are not followed, because one could carry a message to another host.
    let http = reqwest::Client::builder()
        .tls_backend_preconfigured(tls_config(authority, url.scheme() == "https")?)
        .connect_timeout(CONNECT_TIMEOUT)
        .redirect(reqwest::redirect::Policy::none());
    // Loopback addresses bypass any proxy, which would reach its own loopback and see the token.
    let is_this_machine = is_loopback(url.host_str().unwrap_or_default());
    if is_this_machine { http.no_proxy() } else { http }.build().map_err(Error::internal)
}

/// Builds the TLS configuration. If `authority` is given, no other is trusted. System roots are
/// loaded only for a hub that uses TLS, because loading them takes most of a command's time.
fn tls_config(authority: Option<&Path>, has_tls: bool) -> Result<ClientConfig> {
    let roots =
        if has_tls { crewline_hub::tls::authorities(authority)? } else { RootCertStore::empty() };
    crewline_station::link::tls::config(roots).map_err(Error::internal)
}

/// Returns the innermost error. A request's outer errors say only that it failed.
pub fn root_cause<'a>(
    error: &'a (dyn std::error::Error + 'static),
) -> &'a (dyn std::error::Error + 'static) {
    error.source().map_or(error, root_cause)
}
