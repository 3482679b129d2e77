//! The hub holds all state and decides everything.
//!
//! It never touches a terminal, a process or a client's files, and it keeps nothing in memory that
//! a second replica would need. [`Hub::call`] is the way in, and [`http`] puts that on the network.
//!
//! The modules are layers: `tls`, `store`, `call`, the subjects, `dispatch` and `edge`. A module may
//! import only earlier layers. The subjects share a layer, because one transaction touches several.

pub mod tls;

mod store;

mod call;

mod access;
mod approvals;
mod history;
mod mail;
mod monitoring;
mod runs;
mod seats;
mod teams;
mod upkeep;
mod work;

mod dispatch;

mod edge;

use std::sync::atomic::AtomicI64;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use crewline_protocol::envelope::SigningKey;
use crewline_protocol::{Config, Link, OwnerId, Result};

use crate::access::owners;
pub use crate::access::tokens::new_token;
pub use crate::call::credential::Credential;
pub use crate::edge::{http, mcp};
use crate::monitoring::{health, metrics};
use crate::store::Store;
pub use crate::store::clock::Clock;
use crate::store::hints::Hints;
pub use crate::store::{Contents, Database, PostgresAddress, SCHEMA_VERSION, export, import};
use crate::upkeep::retention;

/// A handle to the hub. Clones share it.
#[derive(Clone)]
pub struct Hub(Arc<Inner>);

struct Inner {
    store: Store,
    hints: Arc<Hints>,
    config: Mutex<Arc<Config>>,
    /// The hub's own owner, who administers it.
    owner: OwnerId,
    health: health::Health,
    metrics: metrics::Metrics,
    retention: tokio::sync::Mutex<retention::Retention>,
    /// When upkeep last ran. An earlier time shows that the clock has been set back.
    last_upkeep_at: AtomicI64,
    /// The station in the hub's own process, which runs the manual operations of HTTP callers.
    station: OnceLock<Box<dyn Link>>,
    exposure: OnceLock<http::Exposure>,
    signing_key: tokio::sync::OnceCell<SigningKey>,
}

/// The owner's token that a hub is opened with.
#[derive(Clone)]
pub struct OwnerToken {
    pub text: String,
    /// Whether a person has just chosen this token. If so, it replaces the tokens of all replicas.
    pub is_chosen: bool,
}

impl Hub {
    /// Opens the database. `token` is updated to the token in force, which can be new on a replica.
    pub async fn open(database: &Database, token: &mut OwnerToken, clock: Clock) -> Result<Self> {
        let hints = Arc::new(Hints::default());
        let store = Store::open(database, clock, hints.clone()).await?;
        let (text, is_sole) = (token.text.clone(), token.is_chosen || !store.has_replicas());
        let (owner, text) = store
            .write(move |tx| {
                // The clock may have been set back while no hub ran.
                tx.correct_timers()?;
                owners::set_up(tx, text, is_sole)
            })
            .await?;
        token.text = text;
        let (config, health, metrics, retention, last_upkeep_at, station, exposure, signing_key) =
            Default::default();
        Ok(Self(Arc::new(Inner {
            store,
            hints,
            config,
            owner,
            health,
            metrics,
            retention,
            last_upkeep_at,
            station,
            exposure,
            signing_key,
        })))
    }

    /// Finishes the queued writes, and leaves a SQLite database whole in its main file.
    pub async fn close(&self) {
        self.0.store.close().await;
    }

    /// Puts new settings in force.
    pub fn configure(&self, config: Arc<Config>) {
        *lock(&self.0.config) = config;
        self.0.hints.send_to_all();
    }

    fn config(&self) -> Arc<Config> {
        lock(&self.0.config).clone()
    }

    /// Links the hub to the station in its own process. Later calls are ignored.
    pub fn serve_beside(&self, station: impl Link) {
        self.0.station.get_or_init(|| Box::new(station));
    }

    /// Says how [`http::serve`] is reached, if that is not by plain HTTP on loopback. Later calls
    /// are ignored.
    pub fn expose(&self, exposure: http::Exposure) {
        self.0.exposure.get_or_init(|| exposure);
    }
}

/// Locks a mutex and ignores poisoning. No data is left half changed under these locks.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
