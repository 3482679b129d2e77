//! An HTTP client, and whom it trusts.

use std::path::Path;
use std::time::Duration;

use crewline_hub::http::{certificates, is_loopback, provider};
use crewline_protocol::{Error, Result};
use rustls::{ClientConfig, RootCertStore};

pub(super) const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

pub fn http_client(url: &reqwest::Url, authority: Option<&Path>) -> Result<reqwest::Client> {
    // A redirect could carry a message to another host.
    let http = reqwest::Client::builder()
        .tls_backend_preconfigured(trust(authority, url.scheme() == "https")?)
        .connect_timeout(CONNECT_TIMEOUT)
        .redirect(reqwest::redirect::Policy::none());
    // A proxy's loopback is not ours, and it has no business seeing a token.
    let is_this_machine = is_loopback(url.host_str().unwrap_or_default());
    if is_this_machine { http.no_proxy() } else { http }.build().map_err(Error::internal)
}

/// With `authority`, that alone is trusted. The system's are read only for a hub that has TLS,
/// since reading them takes most of a command's time.
fn trust(authority: Option<&Path>, has_tls: bool) -> Result<ClientConfig> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(match authority {
        _ if !has_tls => Vec::new(),
        Some(path) => certificates(path)?,
        None => rustls_native_certs::load_native_certs().certs,
    });
    let builder =
        ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
    Ok(builder.map_err(Error::internal)?.with_root_certificates(roots).with_no_client_auth())
}

/// The outer errors of a request say only that it failed.
pub fn root_cause<'a>(
    error: &'a (dyn std::error::Error + 'static),
) -> &'a (dyn std::error::Error + 'static) {
    error.source().map_or(error, root_cause)
}
