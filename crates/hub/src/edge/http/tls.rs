//! The hub's certificate.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use crewline_protocol::{Error, Result};
use rustls::ServerConfig;
use tokio_rustls::TlsAcceptor;

use crate::lock;
use crate::tls::{certificates, private_key, provider};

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
