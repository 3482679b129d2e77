//! Certificates and keys, for the HTTP server, PostgreSQL and the command line.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use crewline_protocol::{Error, Result, limits};
use rustls::RootCertStore;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

/// Returns the authorities in a PEM file, or the system's if no file is given.
pub fn authorities(file: Option<&Path>) -> Result<RootCertStore> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(match file {
        Some(path) => certificates(path)?,
        None => rustls_native_certs::load_native_certs().certs,
    });
    Ok(roots)
}

pub fn private_key(path: &Path) -> Result<PrivateKeyDer<'static>> {
    PrivateKeyDer::from_pem_slice(&read_pem(path)?).map_err(|cause| {
        Error::file("read", path, cause).hint("Give a private key in PEM, with no password.")
    })
}

fn read_pem(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let max = limits::CREDENTIAL_FILE_BYTES;
    let read = File::open(path).and_then(|it| it.take(max as u64 + 1).read_to_end(&mut bytes));
    read.map_err(|cause| Error::file("read", path, cause))?;
    if bytes.len() > max { Err(Error::credential_file_too_large(path)) } else { Ok(bytes) }
}

/// Reads the certificates in a PEM file. A file with none is an error.
pub fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let bytes = read_pem(path)?;
    let pem = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let cause = match CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>() {
        Ok(found) if found.is_empty() => "it holds no certificate in PEM".to_owned(),
        Ok(found) => return Ok(found),
        Err(cause) => cause.to_string(),
    };
    Err(Error::file("read", path, cause)
        .hint("Give a file that has BEGIN CERTIFICATE, in ASCII or UTF-8."))
}

#[expect(deprecated, reason = "the other provider needs far more of a C toolchain")]
pub fn provider() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}
