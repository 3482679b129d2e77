//! The TLS settings of the station's own connections.

use std::sync::Arc;

use rustls::{ClientConfig, RootCertStore};

/// Settings that trust `roots` and nothing else.
pub fn config(roots: RootCertStore) -> Result<ClientConfig, rustls::Error> {
    #[expect(deprecated, reason = "the other provider needs far more of a C toolchain")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder = ClientConfig::builder_with_provider(provider);
    Ok(builder
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth())
}

/// The authorities that the system trusts.
pub fn system_roots() -> RootCertStore {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    roots
}
