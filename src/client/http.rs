//! Building the HTTP client, and choosing the certificate authorities that it trusts.

use std::path::Path;
use std::time::Duration;

use crewline_hub::http::{certificates, is_loopback, provider};
use crewline_protocol::{Error, Result};
use rustls::{ClientConfig, RootCertStore};

pub(super) const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

pub fn http_client(url: &reqwest::Url, authority: Option<&Path>) -> Result<reqwest::Client> {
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

/// Returns the innermost error. A request's outer errors say only that it failed.
pub fn root_cause<'a>(
    error: &'a (dyn std::error::Error + 'static),
) -> &'a (dyn std::error::Error + 'static) {
    error.source().map_or(error, root_cause)
}
