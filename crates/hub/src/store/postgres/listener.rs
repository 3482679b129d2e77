//! A replica's long-lived connection, which receives other replicas' hints and competes to lead
//! upkeep.

use std::collections::BTreeSet;
use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crewline_protocol::{Error, Result};
use tokio::time::{sleep, timeout};
use tokio_postgres::{AsyncMessage, Client};

use super::address::{Driver, PostgresAddress};
use super::connection::TIMEOUT;
use super::errors::Fault;
use super::pool::Pool;
use super::schema;
use crate::lock;
use crate::store::hints::Topic;

pub const NOTIFY: &str = "SELECT pg_notify('crewline', ?1)";
/// Keeps a payload under PostgreSQL's limit of 8,000 bytes.
const MAX_TOPICS_PER_PAYLOAD: usize = 300;
/// The advisory lock that the leader holds: "Crew", 2.
const TRY_LEADER_LOCK: &str = "SELECT pg_try_advisory_lock(1131570551, 2)";
/// Subscribes to hints. The timeout ends a frozen replica's session, which frees the leader lock.
const LISTEN: &str = "SET idle_session_timeout = '30s'; LISTEN crewline";

const CHECK_INTERVAL: Duration = Duration::from_secs(2);
const RECONNECT_DELAY: Duration = Duration::from_millis(250);
/// The interval of the fallback poll, which covers hints that were lost because a server or replica
/// died before sending them.
const POLL_INTERVAL: Duration = Duration::from_secs(5);

/// Encodes hints as notification payloads: the replica's id and then topics, separated by spaces.
pub fn payloads(replica: u64, hinted: &[Topic]) -> impl Iterator<Item = String> {
    let topics =
        Vec::from_iter(hinted.iter().map(|it| format!(" {}", it.0)).collect::<BTreeSet<_>>());
    let payloads =
        topics.chunks(MAX_TOPICS_PER_PAYLOAD).map(|it| format!("{replica}{}", it.concat()));
    payloads.collect::<Vec<_>>().into_iter()
}

/// Listens for hints, reconnecting as needed, until the future is dropped.
pub async fn listen(pool: Arc<Pool>, is_leader: Arc<AtomicBool>) {
    let stay_connected = async {
        let mut is_down = false;
        loop {
            let error = listen_once(&pool, &is_leader, &mut is_down).await;
            is_leader.store(false, Ordering::SeqCst);
            pool.shared.fault.store(true, Ordering::SeqCst);
            if !std::mem::replace(&mut is_down, true) {
                tracing::warn!(%error, "lost the connection to the database; reconnecting");
                pool.clear();
            }
            sleep(RECONNECT_DELAY).await;
        }
    };
    let poll = async {
        loop {
            sleep(POLL_INTERVAL).await;
            pool.shared.hints.send_to_all_throttled().await;
        }
    };
    tokio::join!(stay_connected, poll);
}

/// Whether any replica is running on the database, judged by whether the leader lock is held.
pub async fn is_served(address: &PostgresAddress) -> Result<bool> {
    let (client, driver) = address.connect().await?;
    tokio::spawn(driver);
    let asked = client.query_one("SELECT NOT pg_try_advisory_xact_lock(1131570551, 2)", &[]).await;
    asked.and_then(|row| row.try_get(0)).map_err(|cause| Fault::from(cause).into_error(address))
}

async fn listen_once(pool: &Pool, is_leader: &AtomicBool, is_down: &mut bool) -> Error {
    let (client, mut driver) = match pool.address.connect().await {
        Ok(connected) => connected,
        Err(error) => return error,
    };
    let fault = tokio::select! {
        fault = forward_hints(pool, &mut driver) => fault,
        Err(fault) = keep_checking(pool, &client, is_leader, is_down) => fault,
    };
    fault.into_error(&pool.address)
}

async fn forward_hints(pool: &Pool, driver: &mut Driver) -> Fault {
    let own = pool.replica.to_string();
    loop {
        match poll_fn(|cx| driver.poll_message(cx)).await {
            Some(Ok(AsyncMessage::Notification(heard))) => {
                let mut words = heard.payload().split(' ');
                if words.next() != Some(&own) {
                    let topics: Vec<_> =
                        words.filter_map(|it| it.parse().ok().map(Topic)).collect();
                    pool.shared.hints.send(&topics);
                }
            }
            Some(Ok(_)) => {}
            Some(Err(cause)) => return cause.into(),
            None => return Fault::Lost("the connection closed".into()),
        }
    }
}

/// Checks the schema version and the leader lock periodically. These queries are also the only way
/// to detect that the server has stopped responding.
async fn keep_checking(
    pool: &Pool,
    client: &Client,
    is_leader: &AtomicBool,
    is_down: &mut bool,
) -> Result<(), Fault> {
    timeout(TIMEOUT, client.batch_execute(LISTEN)).await.map_err(|_| Fault::Timeout)??;
    if std::mem::take(is_down) {
        tracing::info!("the database is back");
    }
    // Hint every waiter, to cover anything committed while this replica was not listening.
    pool.shared.hints.send_to_all();
    loop {
        timeout(TIMEOUT, check(pool, client, is_leader)).await.map_err(|_| Fault::Timeout)??;
        sleep(CHECK_INTERVAL).await;
    }
}

async fn check(pool: &Pool, client: &Client, is_leader: &AtomicBool) -> Result<(), Fault> {
    let usable = crate::store::check_version(&pool.address, schema::version(client).await?);
    *lock(&pool.blocking_error) = usable.clone().err();
    if let Err(error) = usable {
        // Ending the session hands the lead to the newer replica.
        return if is_leader.load(Ordering::SeqCst) { Err(Fault::Failed(error)) } else { Ok(()) };
    }
    if !is_leader.load(Ordering::SeqCst)
        && client.query_one(TRY_LEADER_LOCK, &[]).await?.try_get(0)?
    {
        tracing::info!("this replica does the upkeep");
        is_leader.store(true, Ordering::SeqCst);
    }
    Ok(())
}
