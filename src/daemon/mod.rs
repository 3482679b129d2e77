//! The daemon: a hub and a station in one process.

mod last_run;
mod listen;
mod log;
mod ownership;

use std::pin::Pin;
use std::sync::Arc;

use crewline_hub::{Clock, Hub};
use crewline_protocol::ops::Status;
use crewline_protocol::{Answer, Call, Error, Result};
use crewline_station::{Home, HubLink, Options, Station, read_optional, write_private};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};

pub use self::last_run::LastRun;
use self::ownership::{Ownership, PidFile};
pub use self::ownership::{open_lock, stop, try_lock};
use crate::client::Local;

/// Runs until it is stopped. `ready` is called once it serves.
pub async fn run(
    local: &Local,
    flags: LastRun,
    token: Option<String>,
    ready: impl FnOnce(&Status) -> Result<()>,
) -> Result<()> {
    let home = &local.home;
    home.create()?;
    let ownership = Ownership::take(local).await?;
    log::start(home, !flags.automatic);
    let served = serve(home, &ownership, flags, token, ready).await;
    match &served {
        Ok(()) => tracing::info!("stopped"),
        Err(error) => tracing::error!(%error, "the daemon failed"),
    }
    served
}

async fn serve(
    home: &Home,
    ownership: &Ownership,
    flags: LastRun,
    token: Option<String>,
    ready: impl FnOnce(&Status) -> Result<()>,
) -> Result<()> {
    let ending = ending_signal()?;
    // Every open wait is a descriptor. Failing to raise the limit only leaves it as it was.
    let most = getrlimit(Resource::Nofile).maximum.unwrap_or(10_240);
    let _ =
        setrlimit(Resource::Nofile, Rlimit { current: Some(most), ..getrlimit(Resource::Nofile) });

    let (tcp, url) =
        listen::tcp(flags.port(home)?, flags.port.is_some() && !flags.automatic).await?;
    let stored_token = read_optional(&home.token())?
        .map(|text| text.trim().to_owned())
        .filter(|it| !it.is_empty());
    let token = token.or(stored_token.clone()).map_or_else(crewline_hub::new_token, Ok)?;
    let hub =
        Hub::open(&flags.db.clone().unwrap_or(home.database()), &token, Clock::default()).await?;
    if stored_token.as_ref() != Some(&token) {
        write_private(&home.token(), &format!("{token}\n"))?;
    }
    flags.save(home)?;

    let status = Status {
        running: true,
        pid: Some(std::process::id()),
        url: Some(url),
        version: crate::version().into(),
        home: home.path().display().to_string(),
    };
    let configured = hub.clone();
    let station = Station::start(Options {
        home: home.clone(),
        link: Arc::new(InProcess(hub.clone())),
        configure: Box::new(move |config| configured.configure(config)),
        status: status.clone(),
        automatic: flags.automatic,
    })
    .await?;
    let _pid_file = PidFile::write(flags.pid_file(home))?;
    // Last, so that a daemon which accepts a connection is one that answers.
    let (unix, _socket) = listen::unix(home)?;
    tracing::info!(pid = status.pid, url = status.url, version = status.version, "serving");
    ready(&status)?;

    let until_told = async {
        tokio::select! {
            () = ending => {}
            () = ownership.lost() => tracing::warn!("the Crewline home has been deleted"),
        }
        station.stop();
        std::future::pending().await
    };
    // Each lets its calls finish, so neither may end the other.
    let servers = async {
        let http = crewline_hub::http::serve(hub.clone(), tcp, station.stopping());
        tokio::join!(station.serve(unix), http);
    };
    tokio::select! {
        () = servers => {}
        () = hub.keep_up() => {}
        () = until_told => {}
    }
    Ok(())
}

/// Resolves at a signal that asks a process to end. It listens from the moment of the call.
pub fn ending_signal() -> Result<impl Future<Output = ()>> {
    let listen = |kind| signal(kind).map_err(Error::internal);
    let (mut term, mut int) = (listen(SignalKind::terminate())?, listen(SignalKind::interrupt())?);
    // Handled, a write past a file-size limit fails as on a full disk instead of killing us.
    drop(listen(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?);
    Ok(async move {
        tokio::select! {
            _ = term.recv() => {}
            _ = int.recv() => {}
        }
    })
}

struct InProcess(Hub);

impl HubLink for InProcess {
    fn call(&self, call: Call) -> Pin<Box<dyn Future<Output = Result<Answer>> + Send + '_>> {
        Box::pin(self.0.call(call))
    }
}
