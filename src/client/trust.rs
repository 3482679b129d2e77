//! Which authorities a hub's certificate may come from.

use std::path::Path;

use crewline_hub::http::{certificates, provider};
use crewline_protocol::{Error, Result};
use rustls::{ClientConfig, RootCertStore};

/// With `authority`, that alone is trusted. The system's are read only for a hub that has TLS,
/// since reading them takes most of a command's time.
pub fn config(authority: Option<&Path>, has_tls: bool) -> Result<ClientConfig> {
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
