//! The daemon, which runs a station and, unless it uses a remote hub, the hub too.

pub mod database;
mod exposure;
mod history;
mod last_run;
mod link;
mod listen;
mod log;
mod ownership;

use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use crewline_hub::{Clock, Database, Hub, OwnerToken};
use crewline_protocol::ops::Status;
use crewline_protocol::{Code, Error, Link, Result};
use crewline_station::home::{Home, Pairing};
use crewline_station::serve::{Options, Station};
use crewline_station::supervisor::listener::EventSink;
use crewline_station::sys::files::{read_optional, write_private};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

pub use self::history::History;
pub use self::last_run::LastRun;
use self::link::{LocalStation, OverHttp};
use self::listen::Socket;
use self::ownership::PidFile;
pub use self::ownership::{Ownership, find, open_lock, stop, try_lock};
use crate::client::{Local, Remote};

/// How long shutdown waits for calls and turns to finish. A turn that does not stop is killed after
/// 4 s.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(4700);
/// How long after shutdown begins the process exits regardless. Closing the database waits for its
/// writes, and a disk can stall indefinitely.
const FORCE_EXIT_TIMEOUT: Duration = Duration::from_millis(4900);

/// Options that apply to one run of the daemon and are not saved with its flags.
pub struct RunOptions {
    pub token: Option<String>,
    pub on_event: EventSink,
    pub is_dry_run: bool,
}

impl RunOptions {
    pub fn quiet(token: Option<String>) -> Self {
        Self { token, on_event: Arc::new(|_, _, _| {}), is_dry_run: false }
    }
}

/// Runs the daemon until it is stopped. Calls `ready` once it is serving.
pub async fn run(
    local: &Local,
    flags: LastRun,
    options: RunOptions,
    ready: impl FnOnce(&Status) -> Result<()>,
) -> Result<()> {
    let home = &local.home;
    home.create()?;
    let ownership = Ownership::take(local).await?;
    log::start(home, &flags);
    let served = serve(local, &ownership, flags, options, ready).await;
    match &served {
        Ok(()) => tracing::info!("stopped"),
        Err(error) => tracing::error!(%error, "the daemon failed"),
    }
    served
}

async fn serve(
    local: &Local,
    ownership: &Ownership,
    mut flags: LastRun,
    RunOptions { token, on_event, is_dry_run }: RunOptions,
    ready: impl FnOnce(&Status) -> Result<()>,
) -> Result<()> {
    let (home, shutdown) = (&local.home, shutdown_signal()?);
    // Update the home's copy of the binary first. Opening the database may migrate it to a schema
    // that an older copy cannot read.
    let program = local.stable_program()?;
    // Raise the file limit, because every open wait holds a descriptor. On failure the old limit
    // stays.
    let max = getrlimit(Resource::Nofile).maximum.unwrap_or(10_240);
    let _ =
        setrlimit(Resource::Nofile, Rlimit { current: Some(max), ..getrlimit(Resource::Nofile) });

    let stored_token = read_optional(&home.token())?
        .map(|text| text.trim().to_owned())
        .filter(|it| !it.is_empty());
    let (is_chosen, token) = (token.is_some(), token.or(stored_token.clone()));
    let pairing = Pairing::load(home)?;
    // A paired home keeps its own hub's flags and token as they are, for when it leaves.
    let HubConnection { link, url, token, own, database_lock: _database_lock } =
        match (&pairing, &flags.hub) {
            (Some(pairing), _) => HubConnection {
                token: None,
                ..connect_to_hub(Remote::of(pairing, home)?, Some(pairing.credential.clone()))?
            },
            (None, Some(url)) => connect_to_hub(Remote::new(url, flags.ca.as_deref())?, token)?,
            (None, None) => {
                let text = token.map_or_else(crewline_hub::new_token, Ok)?;
                open_hub(home, &mut flags, OwnerToken { text, is_chosen }).await?
            }
        };

    let status = Status {
        running: true,
        pid: Some(std::process::id()),
        url: Some(url),
        version: crate::version().into(),
        home: home.path().display().to_string(),
        device: pairing.as_ref().map(Pairing::shown),
        ..Status::default()
    };
    let hub = own.as_ref().map(|(hub, _)| hub.clone());
    let station = Station::start(Options {
        home: home.clone(),
        link,
        configure: Box::new(move |config| hub.iter().for_each(|hub| hub.configure(config.clone()))),
        status: status.clone(),
        program,
        automatic: flags.automatic,
        pairing,
        on_event,
        is_dry_run,
    })
    .await?;
    own.iter().for_each(|(hub, _)| hub.serve_beside(LocalStation(Arc::downgrade(&station))));
    // Save the token and flags only after start-up succeeds, so that bad ones are never kept.
    if let Some(token) = token.filter(|token| stored_token.as_ref() != Some(token)) {
        write_private(&home.token(), &format!("{token}\n"))?;
    }
    flags.save(home)?;
    let _pid_file = PidFile::write(flags.pid_file(home))?;
    // Open the socket last, so that a daemon which accepts a connection can also answer it.
    let mut socket = Socket::open(home)?;
    tracing::info!(pid = status.pid, url = status.url, version = status.version, "serving");
    ready(&station.status())?;

    let until_shutdown = async {
        tokio::select! {
            () = shutdown => {}
            () = ownership.lost() => tracing::warn!("the Crewline home has been deleted"),
        }
        station.stop();
        std::thread::spawn(|| {
            std::thread::sleep(FORCE_EXIT_TIMEOUT);
            tracing::warn!(
                "the database has not closed; what it has not synced was never accepted"
            );
            std::process::exit(1);
        });
        tokio::time::sleep(DRAIN_TIMEOUT).await;
        tracing::warn!("the daemon is exiting before all its turns have ended");
    };
    let to_close = own.as_ref().map(|(hub, _)| hub.clone());
    let accept = async move || socket.accept(ownership).await;
    let hub = async {
        let Some((hub, tcp)) = own else { return };
        tokio::select! {
            () = crewline_hub::http::serve(hub.clone(), tcp, station.stopping()) => {}
            () = hub.run_upkeep() => {}
        }
    };
    tokio::select! {
        // Both servers let their calls finish, so wait for both instead of cancelling one.
        _ = async { tokio::join!(station.serve(accept), hub) } => {}
        () = until_shutdown => {}
        () = trim_memory_periodically() => {}
    }
    if let Some(hub) = to_close {
        hub.close().await;
    }
    Ok(())
}

/// Periodically returns free memory to the system. Never returns. With nothing to free, a round
/// takes microseconds.
async fn trim_memory_periodically() {
    loop {
        tokio::time::sleep(Duration::from_secs(20)).await;
        crewline_station::sys::platform::trim_memory();
    }
}

/// The daemon's link to its hub, which is in this process or remote.
struct HubConnection {
    link: Arc<dyn Link>,
    url: String,
    /// The owner's token, to be saved in the home.
    token: Option<String>,
    /// The hub and its listener, if the hub runs in this process.
    own: Option<(Hub, TcpListener)>,
    database_lock: Option<File>,
}

/// Opens the hub in this process. Replaces `flags.db` with a name that is safe to save.
async fn open_hub(
    home: &Home,
    flags: &mut LastRun,
    mut token: OwnerToken,
) -> Result<HubConnection> {
    let (database, name) = flags.db.as_deref().map(database::parse).transpose()?.unzip();
    flags.db = name;
    let is_port_required = flags.is_shared() || flags.port.is_some() && !flags.automatic;
    let exposure = flags.exposure(home)?;
    let (mut history, port) = (History::load(home), flags.port(home)?);
    let (tcp, address) =
        listen::tcp(flags.address(), port, is_port_required, &mut history.picked_port).await?;
    let url = format!("{}://{address}", if exposure.tls.is_some() { "https" } else { "http" });
    let database = database.unwrap_or(Database::Sqlite(home.database()));
    let mut database_lock = None;
    if let Database::Sqlite(path) = &database {
        database_lock = Some(database::lock(path, home).await?);
        history.check_database(path)?;
    }
    let hub = Hub::open(&database, &mut token, Clock::default()).await?;
    history.save(home)?;
    hub.expose(exposure);
    Ok(HubConnection {
        link: Arc::new(hub.clone()),
        url,
        token: Some(token.text),
        own: Some((hub, tcp)),
        database_lock,
    })
}

fn connect_to_hub(hub: Remote, token: Option<String>) -> Result<HubConnection> {
    let token = token.ok_or_else(|| {
        Error::new(Code::Unauthorized, "--hub needs the owner's token of that hub")
            .hint("Give --token what is in the `token` file of the hub's home.")
    })?;
    Ok(HubConnection {
        url: hub.address(),
        link: Arc::new(OverHttp { hub, token: token.clone() }),
        token: Some(token),
        own: None,
        database_lock: None,
    })
}

/// Returns a future that resolves on SIGTERM or SIGINT. The handlers are installed by this call,
/// not when the future is first polled.
pub fn shutdown_signal() -> Result<impl Future<Output = ()>> {
    let listen = |kind| signal(kind).map_err(Error::internal);
    let (mut term, mut int) = (listen(SignalKind::terminate())?, listen(SignalKind::interrupt())?);
    // Handling SIGXFSZ makes a write past a file-size limit fail, as on a full disk, instead of
    // killing the process.
    drop(listen(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?);
    Ok(async move {
        tokio::select! {
            _ = term.recv() => {}
            _ = int.recv() => {}
        }
    })
}
