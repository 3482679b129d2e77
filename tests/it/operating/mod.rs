//! Operating a hub: monitoring, shutdown, moving its data, and abusive callers.

mod abuse;
mod endurance;
mod moving;
mod watching;

use crewline_rig::{Connection, World, eventually};

use crate::support::*;

/// Opens a connection as the agent `name`, creating the agent if needed.
fn connect(world: &World, name: &str) -> Connection {
    let token = world.token(name);
    Connection::open(&world.url(), &token).unwrap()
}

#[track_caller]
fn wait_for_metric(connection: &mut Connection, series: &str, holds: impl Fn(f64) -> bool) {
    eventually(series, || connection.metric(series).unwrap().is_some_and(&holds));
}
