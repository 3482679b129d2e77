//! A hub that machines and people share. Each machine is a world of its own.

mod approvals;
mod envelopes;
mod exposure;
mod listener;
mod matrix;
mod outages;
mod pairing;
mod real;
mod revoking;
mod settings;
mod starting;

use std::fs;
use std::path::PathBuf;

use crewline_rig::{Authority, Command, Output, Relay, Running, World, eventually};
use serde_json::Value;

use crate::support::*;

/// A hub that serves TLS as `localhost`, with a private certificate authority.
pub struct Hub {
    pub world: World,
    pub port: u16,
    pub ca: PathBuf,
}

impl Hub {
    pub fn start() -> Self {
        let (world, port) = (world(), free_port());
        let ca = certify(&world);
        let tls = ["--tls-cert", "hub.pem", "--tls-key", "hub.key", "--port", &port.to_string()];
        start_daemon(world.crewline(["daemon"]).args(tls).cwd(world.home()));
        Self { world, port, ca }
    }

    pub fn url(&self) -> String {
        format!("https://localhost:{}", self.port)
    }

    /// Adds an owner and returns their token.
    pub fn add_owner(&self, name: &str) -> String {
        text(&self.world.json(["owner", "add", name])["token"])
    }

    /// Runs a command on the hub's machine with `token`, and returns its JSON output.
    #[track_caller]
    pub fn json_as<const N: usize>(&self, token: &str, args: [&str; N]) -> Value {
        self.world.with_token(token, args).arg("--json").run().json()
    }

    /// Pairs `device` for `owner` through `port`, and returns the output of `start`.
    #[track_caller]
    pub fn pair(&self, device: &World, port: u16, owner: &str, args: &[&str]) -> Value {
        let start = start(device, &format!("https://localhost:{port}")).arg("--ca").arg(&self.ca);
        let asking = PendingPairing::spawn(device, start.args(args));
        self.world.json(["device", "approve", &asking.code, "--owner", owner]);
        asking.finish().json()
    }
}

/// Writes `hub.pem` and `hub.key` in the home, signed by a new certificate authority. Returns the
/// path of the authority's certificate.
pub fn certify(world: &World) -> PathBuf {
    let authority = Authority::new("authority");
    let (certificate, key) = authority.certify("localhost");
    for (name, pem) in [("hub.key", key), ("hub.pem", certificate), ("ca.pem", authority.pem())] {
        fs::write(world.home().join(name), pem).unwrap();
    }
    world.home().join("ca.pem")
}

/// Builds a `crewline start` command. Its stderr goes to `~/asked`, so that a test can read it
/// while the command waits.
pub fn start<'w>(device: &'w World, hub: &str) -> Command<'w> {
    let script = r#"exec crewline start --yes --json "$@" 2> ~/asked"#;
    device.command("sh").args(["-c", script, "sh", "--hub", hub])
}

/// A `crewline start` command that is waiting for approval.
pub struct PendingPairing {
    pub code: String,
    pub event: Value,
    running: Running,
    said: PathBuf,
}

impl PendingPairing {
    #[track_caller]
    pub fn spawn(device: &World, start: Command<'_>) -> Self {
        let said = device.home().join("asked");
        let _ = fs::remove_file(&said);
        let running = start.spawn();
        let event: Value = eventually("a code", || fs::read_to_string(&said).ok()?.parse().ok());
        assert_eq!(event["event"], "approve", "{event}");
        Self { code: text(&event["user_code"]), event, running, said }
    }

    pub fn finish(self) -> Output {
        let output = self.running.wait();
        let said = fs::read_to_string(self.said).unwrap();
        Output { stderr: said.split_once('\n').unwrap().1.to_owned(), ..output }
    }
}

/// Pairs a device for the hub's own owner. Its agent `ann`, in the team `default`, is a fake Codex
/// that runs `turn`.
pub fn device_with_fake_codex(hub: &World, url: &str, turn: &str) -> World {
    let device = world();
    crate::headless::fake_codex(&device, turn);
    let asking = PendingPairing::spawn(
        &device,
        start(&device, url).args(["--agent", "ann", "--client", "codex"]),
    );
    hub.json(["device", "approve", &asking.code]);
    asking.finish().json();
    device
}

pub fn daemon_log(world: &World) -> String {
    fs::read_to_string(world.crewline_home().join("daemon.log")).unwrap()
}

/// A running hub on loopback, with no TLS.
pub fn plain_hub() -> World {
    let hub = world();
    hub.json(["list"]);
    hub
}

pub fn address(relay: &Relay) -> String {
    format!("http://127.0.0.1:{}", relay.port())
}

#[track_caller]
pub fn wait_for_answer(hub: &World, id: &str, answer: &str) {
    eventually(answer, || hub.crewline(["result", id]).run().stdout.trim_end() == answer);
}
