//! A replica's standing connection, on which it hears the others' hints and may lead upkeep.

use std::collections::BTreeSet;
use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crewline_protocol::{Error, Result};
use tokio::time::{sleep, timeout};
use tokio_postgres::{AsyncMessage, Client};

use super::address::{PostgresAddress, Wire};
use super::connection::TIMEOUT;
use super::errors::Fault;
use super::pool::Pool;
use super::schema;
use crate::lock;
use crate::store::hints::Topic;

pub const NOTIFY: &str = "SELECT pg_notify('crewline', ?1)";
/// A payload holds under 8,000 bytes.
const TOPICS_IN_A_PAYLOAD: usize = 300;
/// The advisory lock that the leader holds: "Crew", 2.
const LEAD: &str = "SELECT pg_try_advisory_lock(1131570551, 2)";
/// The server ends the session of a replica that has frozen, and so frees the lead.
const LISTEN: &str = "SET idle_session_timeout = '30s'; LISTEN crewline";

const CHECK_EVERY: Duration = Duration::from_secs(2);
const RECONNECT_AFTER: Duration = Duration::from_millis(250);
/// The slow poll, for a hint that was never sent because its server or replica died just then.
const POLL_EVERY: Duration = Duration::from_secs(5);

/// Each is the replica's number and then topics, with spaces between.
pub fn payloads(replica: u64, hinted: &[Topic]) -> impl Iterator<Item = String> {
    let topics =
        Vec::from_iter(hinted.iter().map(|it| format!(" {}", it.0)).collect::<BTreeSet<_>>());
    let payloads = topics.chunks(TOPICS_IN_A_PAYLOAD).map(|it| format!("{replica}{}", it.concat()));
    payloads.collect::<Vec<_>>().into_iter()
}

/// Runs until the future is dropped.
pub async fn listen(pool: Arc<Pool>, leads: Arc<AtomicBool>) {
    let stay_connected = async {
        let mut is_down = false;
        loop {
            let error = listen_once(&pool, &leads, &mut is_down).await;
            leads.store(false, Ordering::SeqCst);
            pool.shared.fault.store(true, Ordering::SeqCst);
            if !std::mem::replace(&mut is_down, true) {
                tracing::warn!(%error, "the database has been lost, and will be tried again");
                pool.clear();
            }
            sleep(RECONNECT_AFTER).await;
        }
    };
    let poll = async {
        loop {
            sleep(POLL_EVERY).await;
            pool.shared.hints.send_to_all_gently().await;
        }
    };
    tokio::join!(stay_connected, poll);
}

/// While any replica runs, one of them has the lead.
pub async fn is_served(address: &PostgresAddress) -> Result<bool> {
    let (client, wire) = address.connect().await?;
    tokio::spawn(wire);
    let asked = client.query_one("SELECT NOT pg_try_advisory_xact_lock(1131570551, 2)", &[]).await;
    asked.and_then(|row| row.try_get(0)).map_err(|cause| Fault::from(cause).into_error(address))
}

async fn listen_once(pool: &Pool, leads: &AtomicBool, is_down: &mut bool) -> Error {
    let (client, mut wire) = match pool.address.connect().await {
        Ok(connected) => connected,
        Err(error) => return error,
    };
    let fault = tokio::select! {
        fault = pass_hints_on(pool, &mut wire) => fault,
        Err(fault) = keep_checking(pool, &client, leads, is_down) => fault,
    };
    fault.into_error(&pool.address)
}

async fn pass_hints_on(pool: &Pool, wire: &mut Wire) -> Fault {
    let own = pool.replica.to_string();
    loop {
        match poll_fn(|cx| wire.poll_message(cx)).await {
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

/// Asking the server something is also the only way to learn that it has gone silent.
async fn keep_checking(
    pool: &Pool,
    client: &Client,
    leads: &AtomicBool,
    is_down: &mut bool,
) -> Result<(), Fault> {
    timeout(TIMEOUT, client.batch_execute(LISTEN)).await.map_err(|_| Fault::Silent)??;
    if std::mem::take(is_down) {
        tracing::info!("the database is back");
    }
    // For whatever was committed while nobody listened.
    pool.shared.hints.send_to_all();
    loop {
        timeout(TIMEOUT, check(pool, client, leads)).await.map_err(|_| Fault::Silent)??;
        sleep(CHECK_EVERY).await;
    }
}

async fn check(pool: &Pool, client: &Client, leads: &AtomicBool) -> Result<(), Fault> {
    let usable = crate::store::check_version(&pool.address, schema::version(client).await?);
    *lock(&pool.barred) = usable.clone().err();
    if let Err(error) = usable {
        // Ending the session hands the lead to the newer replica.
        return if leads.load(Ordering::SeqCst) { Err(Fault::Failed(error)) } else { Ok(()) };
    }
    if !leads.load(Ordering::SeqCst) && client.query_one(LEAD, &[]).await?.try_get(0)? {
        tracing::info!("this replica does the upkeep");
        leads.store(true, Ordering::SeqCst);
    }
    Ok(())
}
