//! Opening the daemon's TCP listener and its Unix socket.

use std::fs::{self, Permissions};
use std::io::ErrorKind;
use std::net::{IpAddr, SocketAddr as Address};
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::os::unix::net::{SocketAddr, UnixStream};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crewline_protocol::{Code, Error, Result};
use crewline_station::home::Home;
use tempfile::TempDir;
use tokio::net::{TcpListener, UnixListener};
use tokio::time::{Instant, sleep_until};

use super::Ownership;

/// How often the daemon checks that its socket is still there.
const SOCKET_CHECK_INTERVAL: Duration = Duration::from_secs(1);

/// Binds the TCP listener and returns it with its address. Unless `is_port_required`, a port that
/// is taken is replaced by a free one: agents on this machine use the socket, and should not be cut
/// off by a busy port.
///
/// `picked` is the last such replacement. It is tried first, because dashboards and clients may
/// still use it.
pub async fn tcp(
    address: IpAddr,
    port: u16,
    is_port_required: bool,
    picked: &mut Option<u16>,
) -> Result<(TcpListener, Address)> {
    let failed = |cause: std::io::Error| {
        let error = Error::new(
            Code::PortInUse,
            format!("cannot listen on {}: {cause}", Address::new(address, port)),
        );
        if cause.kind() == ErrorKind::AddrNotAvailable {
            error.hint("Give --bind one of this machine's addresses, or 0.0.0.0.")
        } else {
            error
        }
    };
    let pick = async || match TcpListener::bind((address, picked.unwrap_or(0))).await {
        Err(_) => TcpListener::bind((address, 0)).await,
        bound => bound,
    };
    let listener = match port {
        0 => pick().await,
        _ => match TcpListener::bind((address, port)).await {
            Err(cause) if !is_port_required => {
                tracing::warn!(port, %cause, "the port is unavailable, so a free one is used");
                pick().await
            }
            bound => bound,
        },
    };
    let listener = listener.map_err(failed)?;
    let bound = listener.local_addr().map_err(failed)?;
    if bound.port() != port {
        *picked = Some(bound.port());
    }
    Ok((listener, bound))
}

/// The daemon's Unix socket, whose file is removed when it is dropped.
pub struct Socket {
    listener: UnixListener,
    home: Home,
    inode: u64,
    next_check: Instant,
    _elsewhere: Option<TempDir>,
}

impl Socket {
    /// Creates the socket, replacing any existing one. The caller holds the daemon's lock, so an
    /// existing socket belongs to a dead daemon.
    pub fn open(home: &Home) -> Result<Self> {
        let path = home.socket();
        let open = || {
            remove_linked_socket(&path);
            match fs::remove_file(&path) {
                Err(cause) if cause.kind() != ErrorKind::NotFound => return Err(cause),
                _ => {}
            }
            let elsewhere = (!fits(&path)).then(short_private_dir).transpose()?;
            let real =
                elsewhere.as_ref().map_or(path.clone(), |dir| dir.path().join("daemon.sock"));
            let listener = UnixListener::bind(&real)?;
            fs::set_permissions(&real, Permissions::from_mode(0o600))?;
            if elsewhere.is_some() {
                std::os::unix::fs::symlink(&real, &path)?;
            }
            let (inode, next_check) = (real.metadata()?.ino(), Instant::now());
            Ok(Self { listener, home: home.clone(), inode, next_check, _elsewhere: elsewhere })
        };
        open().map_err(|cause| Error::file("listen on", &path, cause))
    }

    /// Accepts the next connection. While waiting, recreates the socket if something such as a
    /// `/tmp` cleaner deletes it, unless this daemon has lost its lock on the home.
    pub async fn accept(
        &mut self,
        ownership: &Ownership,
    ) -> std::io::Result<tokio::net::UnixStream> {
        loop {
            tokio::select! {
                accepted = self.listener.accept() => return accepted.map(|(stream, _)| stream),
                () = sleep_until(self.next_check) => {}
            }
            if !self.is_in_place() && ownership.is_held() {
                match Self::open(&self.home) {
                    Ok(new) => {
                        tracing::warn!("the socket was deleted, and has been made again");
                        *self = new;
                    }
                    Err(error) => tracing::warn!(%error, "the socket was deleted"),
                }
            }
            self.next_check = Instant::now() + SOCKET_CHECK_INTERVAL;
        }
    }

    fn is_in_place(&self) -> bool {
        self.home.socket().metadata().is_ok_and(|file| file.ino() == self.inode)
    }
}

/// Removes the folder that a killed daemon kept its socket in, if `link` leads to one.
fn remove_linked_socket(link: &Path) {
    let is_socket =
        |path: &PathBuf| path.symlink_metadata().is_ok_and(|it| it.file_type().is_socket());
    // A copy of a home has the link too, and the original's daemon may be listening there.
    let is_dead = |path: &PathBuf| UnixStream::connect(path).is_err();
    if let Some(real) = fs::read_link(link).ok().filter(is_socket).filter(is_dead) {
        let _ = fs::remove_file(&real).and_then(|()| real.parent().map_or(Ok(()), fs::remove_dir));
    }
}

/// Whether `path` fits in a socket address, which holds only about 100 bytes.
fn fits(path: &Path) -> bool {
    SocketAddr::from_pathname(path).is_ok()
}

fn short_private_dir() -> std::io::Result<TempDir> {
    let usual =
        Some(std::env::temp_dir()).filter(|dir| fits(&dir.join("crewline-XXXXXX/daemon.sock")));
    let mut builder = tempfile::Builder::new();
    builder
        .prefix("crewline-")
        .permissions(Permissions::from_mode(0o700))
        .tempdir_in(usual.unwrap_or("/tmp".into()))
}

impl Drop for Socket {
    fn drop(&mut self) {
        // An error is harmless: a leftover socket refuses connections, and the next daemon removes
        // it.
        if self.is_in_place() {
            let _ = fs::remove_file(self.home.socket());
        }
    }
}
