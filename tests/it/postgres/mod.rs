//! Daemons on PostgreSQL. The hub's rules are tested on PostgreSQL in `crates/hub`.

mod connecting;
mod faults;
mod replicas;

use std::fs;

use crewline_rig::{Postgres, Running, World, http};
use serde_json::{Value, json};

use crate::support::*;

pub const OWNER: &str = "the-owners-token";

/// A daemon with a home and a port of its own.
pub struct Replica {
    pub world: World,
    pub url: String,
    pub daemon: Running,
    flags: [String; 6],
}

/// Starts a PostgreSQL server, and two replicas on its database `db0`.
pub fn two_replicas() -> (Postgres, [Replica; 2]) {
    let postgres = Postgres::start();
    let database = postgres.url(&postgres.new_database());
    (postgres, [(); 2].map(|()| Replica::start(world(), &database)))
}

impl Replica {
    pub fn start(world: World, database: &str) -> Self {
        let port = free_port().to_string();
        let flags = ["--db", database, "--port", &port, "--token", OWNER].map(String::from);
        let daemon = start_daemon(world.crewline(["daemon"]).args(&flags));
        Self { world, url: format!("http://127.0.0.1:{port}"), daemon, flags }
    }

    pub fn start_again(&mut self) {
        self.daemon = start_daemon(self.world.crewline(["daemon"]).args(&self.flags));
    }

    fn post(&self, token: &str, op: &str, input: Value) -> (u16, Value) {
        try_post(&self.url, token, op, &input).unwrap()
    }

    #[track_caller]
    pub fn call(&self, token: &str, op: &str, input: Value) -> Value {
        let (status, output) = self.post(token, op, input);
        assert_eq!(status, 200, "{output}");
        output
    }

    /// Issues a token for an agent in the team `default`.
    pub fn token(&self, name: &str) -> String {
        text(&self.call(OWNER, "issue_token", json!({ "name": name }))["token"])
    }

    pub fn health(&self) -> (u16, Value) {
        let (status, body) = http("GET", &format!("{}/health", self.url), &[], b"").unwrap();
        (status, body.parse().unwrap())
    }

    pub fn has_logged(&self, words: &str) -> bool {
        fs::read_to_string(self.world.crewline_home().join("daemon.log")).unwrap().contains(words)
    }
}
