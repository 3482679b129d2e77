//! TLS to PostgreSQL, with the meanings that libpq gives to `sslmode`.

use std::path::Path;
use std::sync::Arc;

use crewline_protocol::{Error, Result};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::address::invalid;
use crate::tls::{authorities, certificates, private_key, provider};

/// The URL's `sslmode`, `sslrootcert`, `sslcert` and `sslkey`.
#[derive(Default)]
pub struct TlsOptions {
    pub mode: Option<String>,
    pub roots: Option<String>,
    pub certificate: Option<String>,
    pub key: Option<String>,
}

impl TlsOptions {
    pub fn prepare(self) -> Result<(SslMode, MakeRustlsConnect)> {
        let roots = self.roots.as_deref();
        // Anyone can get a certificate from a public authority, so with system roots the host name
        // must be checked too.
        let default_mode = if roots == Some("system") { "verify-full" } else { "prefer" };
        let (mode, checks_chain, checks_name) = match self.mode.as_deref().unwrap_or(default_mode) {
            "verify-full" => (SslMode::Require, true, true),
            _ if roots == Some("system") => {
                return Err(invalid("has sslrootcert=system, which needs sslmode=verify-full"));
            }
            "verify-ca" if roots.is_none() => {
                return Err(invalid("has sslmode=verify-ca, which needs sslrootcert=FILE"));
            }
            "verify-ca" | "require" => (SslMode::Require, roots.is_some(), false),
            "prefer" | "allow" => (SslMode::Prefer, roots.is_some(), false),
            "disable" => (SslMode::Disable, false, false),
            _ => {
                let modes = "disable, prefer, require, verify-ca or verify-full";
                return Err(invalid(&format!("has an sslmode that is not {modes}")));
            }
        };
        let provider = provider();
        let verifier = Verifier {
            roots: checks_chain
                .then(|| authorities(roots.filter(|it| *it != "system").map(Path::new)))
                .transpose()?,
            checks_name,
            algorithms: provider.signature_verification_algorithms,
        };
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(Error::internal)?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match (&self.certificate, &self.key) {
            (None, None) => builder.with_no_client_auth(),
            (Some(certificate), Some(path)) => {
                let key = private_key(path.as_ref())?;
                let with_key =
                    builder.with_client_auth_cert(certificates(certificate.as_ref())?, key);
                with_key.map_err(|cause| unreadable(path, cause))?
            }
            _ => return Err(invalid("has only one of sslcert and sslkey")),
        };
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok((mode, MakeRustlsConnect::new(config)))
    }
}

fn unreadable(path: &str, cause: impl std::fmt::Display) -> Error {
    Error::file("read", Path::new(path), cause)
}

#[derive(Debug)]
struct Verifier {
    /// The trusted roots. With `None`, any certificate passes, and TLS stops only eavesdroppers.
    roots: Option<RootCertStore>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(roots) = &self.roots {
            let (parsed, all) = (ParsedCertificate::try_from(certificate)?, self.algorithms.all);
            verify_server_cert_signed_by_trust_anchor(&parsed, roots, chain, now, all)?;
            if self.checks_name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
