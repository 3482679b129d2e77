//! The hub's certificate.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use crewline_protocol::{Error, Result, limits};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsAcceptor;

use crate::lock;

/// A certificate and its key, which are read again when their files change, as at a renewal.
#[derive(Clone)]
pub struct Tls {
    files: [PathBuf; 2],
    loaded: Arc<Mutex<(Stamps, TlsAcceptor)>>,
}

type Stamps = [Option<SystemTime>; 2];

impl Tls {
    pub fn load(certificate: PathBuf, key: PathBuf) -> Result<Self> {
        let files = [certificate, key];
        Ok(Self { loaded: Arc::new(Mutex::new((stamps(&files), read(&files)?))), files })
    }

    pub(super) fn acceptor(&self) -> TlsAcceptor {
        let (mut loaded, now) = (lock(&self.loaded), stamps(&self.files));
        if std::mem::replace(&mut loaded.0, now) != now {
            match read(&self.files) {
                Ok(acceptor) => loaded.1 = acceptor,
                Err(error) => {
                    tracing::warn!(%error, "could not reload the certificate; still using the old one")
                }
            }
        }
        loaded.1.clone()
    }
}

fn stamps(files: &[PathBuf; 2]) -> Stamps {
    files.each_ref().map(|path| path.metadata().and_then(|it| it.modified()).ok())
}

fn read([certificate, key]: &[PathBuf; 2]) -> Result<TlsAcceptor> {
    let chain = certificates(certificate)?;
    let secret = private_key(key)?;
    let builder =
        ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
    let builder = builder.map_err(Error::internal)?.with_no_client_auth();
    let config = builder.with_single_cert(chain, secret).map_err(|cause| {
        Error::file("use", key, cause).hint("Give the key that the first certificate was made for.")
    })?;
    Ok(Arc::new(config).into())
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
