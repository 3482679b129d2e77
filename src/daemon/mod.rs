//! The daemon: a station and, unless that is elsewhere, its hub.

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
use crewline_protocol::{Code, Error, Result};
use crewline_station::home::{Home, Pairing};
use crewline_station::link::HubLink;
use crewline_station::serve::{Options, Station};
use crewline_station::supervisor::listener::EventSink;
use crewline_station::sys::files::{read_optional, write_private};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

pub use self::history::History;
pub use self::last_run::LastRun;
use self::link::{Beside, InProcess, OverHttp};
use self::listen::Socket;
use self::ownership::PidFile;
pub use self::ownership::{Ownership, find, open_lock, stop, try_lock};
use crate::client::{Local, Remote};

/// From a signal to the end. A turn that will not stop is killed after 4 s.
const DRAIN: Duration = Duration::from_millis(4700);
/// Closing the database waits for its writes, and a disk can stall for ever.
const LAST_MOMENT: Duration = Duration::from_millis(4900);

/// What a daemon is given for this run alone.
pub struct Manner {
    pub token: Option<String>,
    pub on_event: EventSink,
    pub is_dry_run: bool,
}

impl Manner {
    pub fn quiet(token: Option<String>) -> Self {
        Self { token, on_event: Arc::new(|_, _, _| {}), is_dry_run: false }
    }
}

/// Runs until it is stopped. `ready` is called once it serves.
pub async fn run(
    local: &Local,
    flags: LastRun,
    manner: Manner,
    ready: impl FnOnce(&Status) -> Result<()>,
) -> Result<()> {
    let home = &local.home;
    home.create()?;
    let ownership = Ownership::take(local).await?;
    log::start(home, &flags);
    let served = serve(local, &ownership, flags, manner, ready).await;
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
    Manner { token, on_event, is_dry_run }: Manner,
    ready: impl FnOnce(&Status) -> Result<()>,
) -> Result<()> {
    let (home, ending) = (&local.home, ending_signal()?);
    // Before the database is opened, and perhaps migrated past what an older copy reads.
    let program = local.lasting_program()?;
    // Every open wait is a descriptor. Failing to raise the limit only leaves it as it was.
    let most = getrlimit(Resource::Nofile).maximum.unwrap_or(10_240);
    let _ =
        setrlimit(Resource::Nofile, Rlimit { current: Some(most), ..getrlimit(Resource::Nofile) });

    let stored_token = read_optional(&home.token())?
        .map(|text| text.trim().to_owned())
        .filter(|it| !it.is_empty());
    let (is_chosen, token) = (token.is_some(), token.or(stored_token.clone()));
    let pairing = Pairing::load(home)?;
    // A paired home keeps its own hub's flags and token as they are, for when it leaves.
    let Reached { link, url, token, own, database_lock: _database_lock } =
        match (&pairing, &flags.hub) {
            (Some(pairing), _) => Reached {
                token: None,
                ..reach_hub(Remote::of(pairing, home)?, Some(pairing.credential.clone()))?
            },
            (None, Some(url)) => reach_hub(Remote::new(url, flags.ca.as_deref())?, token)?,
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
    own.iter().for_each(|(hub, _)| hub.serve_beside(Beside(Arc::downgrade(&station))));
    // Only now, so that flags or a token that do not work are not the ones that are kept.
    if let Some(token) = token.filter(|token| stored_token.as_ref() != Some(token)) {
        write_private(&home.token(), &format!("{token}\n"))?;
    }
    flags.save(home)?;
    let _pid_file = PidFile::write(flags.pid_file(home))?;
    // Last, so that a daemon which accepts a connection is one that answers.
    let mut socket = Socket::open(home)?;
    tracing::info!(pid = status.pid, url = status.url, version = status.version, "serving");
    ready(&station.status())?;

    let until_told = async {
        tokio::select! {
            () = ending => {}
            () = ownership.lost() => tracing::warn!("the Crewline home has been deleted"),
        }
        station.stop();
        std::thread::spawn(|| {
            std::thread::sleep(LAST_MOMENT);
            tracing::warn!(
                "the database has not closed; what it has not synced was never accepted"
            );
            std::process::exit(1);
        });
        tokio::time::sleep(DRAIN).await;
        tracing::warn!("the daemon is ending before all its turns have been put away");
    };
    let to_close = own.as_ref().map(|(hub, _)| hub.clone());
    let accept = async move || socket.accept(ownership).await;
    let hub = async {
        let Some((hub, tcp)) = own else { return };
        tokio::select! {
            () = crewline_hub::http::serve(hub.clone(), tcp, station.stopping()) => {}
            () = hub.keep_up() => {}
        }
    };
    tokio::select! {
        // Each lets its calls finish, so neither may end the other.
        _ = async { tokio::join!(station.serve(accept), hub) } => {}
        () = until_told => {}
        () = keep_trim() => {}
    }
    if let Some(hub) = to_close {
        hub.close().await;
    }
    Ok(())
}

/// Never returns. With no memory to give back, a round takes microseconds.
async fn keep_trim() {
    loop {
        tokio::time::sleep(Duration::from_secs(20)).await;
        crewline_station::sys::platform::trim_memory();
    }
}

/// The daemon's hub.
struct Reached {
    link: Arc<dyn HubLink>,
    url: String,
    /// The owner's, which the home is to keep.
    token: Option<String>,
    /// What there is to serve, if it is in this process.
    own: Option<(Hub, TcpListener)>,
    database_lock: Option<File>,
}

/// Leaves in `flags` the database's name as it may be kept.
async fn open_hub(home: &Home, flags: &mut LastRun, mut token: OwnerToken) -> Result<Reached> {
    let (database, name) = flags.db.as_deref().map(database::named).transpose()?.unzip();
    flags.db = name;
    let insisted = flags.is_shared() || flags.port.is_some() && !flags.automatic;
    let exposure = flags.exposure(home)?;
    let (mut history, port) = (History::load(home), flags.port(home)?);
    let (tcp, address) =
        listen::tcp(flags.address(), port, insisted, &mut history.picked_port).await?;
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
    Ok(Reached {
        link: Arc::new(InProcess(hub.clone())),
        url,
        token: Some(token.text),
        own: Some((hub, tcp)),
        database_lock,
    })
}

fn reach_hub(hub: Remote, token: Option<String>) -> Result<Reached> {
    let token = token.ok_or_else(|| {
        Error::new(Code::Unauthorized, "--hub needs the owner's token of that hub")
            .hint("Give --token what is in the `token` file of the hub's home.")
    })?;
    Ok(Reached {
        url: hub.address(),
        link: Arc::new(OverHttp { hub, token: token.clone() }),
        token: Some(token),
        own: None,
        database_lock: None,
    })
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
