//! Helpers that are shared by all the tests.

use std::fs;
use std::net::TcpListener;
use std::path::{Path, PathBuf};

use crewline_rig::{Command, McpClient, Running, World, eventually, http};
use serde_json::Value;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Returns a world with no Crewline home yet, so its daemon will try the default port, 9100.
pub fn bare_world() -> World {
    World::new(std::env::var_os(SOAK_BINARY).unwrap_or(env!("CARGO_BIN_EXE_crewline").into()))
}

/// The environment variable in which `scripts/soak` passes the path of a release build.
const SOAK_BINARY: &str = "SOAK_BINARY";

/// Whether tests that have a long version should run it.
pub fn is_soak_run() -> bool {
    std::env::var_os(SOAK_BINARY).is_some()
}

/// A world whose daemon takes a free port, so that tests do not compete for one.
pub fn world() -> World {
    let world = bare_world();
    fs::create_dir(world.crewline_home()).unwrap();
    fs::write(world.crewline_home().join("config.toml"), "port = 0\n").unwrap();
    world
}

/// Makes a copy of the binary that reports an older version. Returns its path and that version.
pub fn older_binary(world: &World) -> (PathBuf, String) {
    let older = VERSION.replace(|c: char| c.is_ascii_digit(), "0");
    let path = world.root().join("older");
    // Let a child process write the copy. If this process had it open for writing, running it could
    // fail with "text file busy".
    let script =
        r#"LC_ALL=C sed "s/crewline-version=$1/crewline-version=$2/g" "$0" >"$3" && chmod +x "$3""#;
    let args = ["-c", script, env!("CARGO_BIN_EXE_crewline"), VERSION, &older];
    world.command("sh").args(args).arg(&path).run().ok();
    (path, older)
}

pub trait Crewline {
    /// Runs a command that must succeed as the owner, with `--json`.
    fn json<const N: usize>(&self, args: [&str; N]) -> Value;
    /// Starts a bridge with no known client, and waits until it has joined as `name`.
    fn bridge(&self, name: &str) -> McpClient;
    /// Sends as the owner, and returns the message's id.
    fn send(&self, to: &str, body: &str) -> String;
    /// An agent's row in `list`, or null.
    fn agent(&self, name: &str) -> Value;
    fn names(&self) -> Vec<String>;
    fn wait_for_state(&self, name: &str, state: &str);
    /// Returns a message's first receipt. It reads the log, so it changes no state.
    fn receipt(&self, id: &str) -> Value;
    fn wait_for_receipt(&self, id: &str, state: &str) -> Value;
    fn log(&self) -> Vec<Value>;
    /// Sets `notify` to a command that saves each alert for [`Self::alerts`].
    fn record_alerts(&self);
    fn alerts(&self) -> Vec<Value>;
    /// Returns one of `doctor`'s checks, or null.
    fn check(&self, subject: &str, name: &str) -> Value;
    fn daemon_pid(&self) -> u32;
    /// The address of the running daemon's HTTP server.
    fn url(&self) -> String;
    fn token(&self, name: &str) -> String;
    fn owner_token(&self) -> String;
    /// A command that acts as the agent whose token this is.
    fn with_token<const N: usize>(&self, token: &str, args: [&str; N]) -> Command<'_>;
    /// Calls an operation over HTTP, and returns the status and the body.
    fn post(&self, token: &str, op: &str, input: Value) -> (u16, Value);
}

impl Crewline for World {
    #[track_caller]
    fn json<const N: usize>(&self, args: [&str; N]) -> Value {
        self.crewline(["--json"]).args(args).run().json()
    }

    fn bridge(&self, name: &str) -> McpClient {
        let bridge = McpClient::start(self.crewline(["mcp", "--name", name]));
        self.wait_for_state(name, "idle");
        bridge
    }

    #[track_caller]
    fn send(&self, to: &str, body: &str) -> String {
        text(&self.crewline(["send", to, "-", "--json"]).stdin(body).run().json()["id"])
    }

    fn agent(&self, name: &str) -> Value {
        let roster = self.json(["list"]);
        items(&roster["agents"])
            .iter()
            .find(|agent| agent["name"] == name)
            .cloned()
            .unwrap_or_default()
    }

    fn names(&self) -> Vec<String> {
        items(&self.json(["list"])["agents"]).iter().map(|agent| text(&agent["name"])).collect()
    }

    #[track_caller]
    fn wait_for_state(&self, name: &str, state: &str) {
        eventually(&format!("{name} to be {state}"), || self.agent(name)["state"] == state);
    }

    fn receipt(&self, id: &str) -> Value {
        let thread = self.json(["log", "--thread", id]);
        items(&thread["messages"]).iter().find(|message| message["id"] == id).unwrap()["deliveries"]
            [0]
        .clone()
    }

    #[track_caller]
    fn wait_for_receipt(&self, id: &str, state: &str) -> Value {
        eventually(&format!("{id} to be {state}"), || {
            Some(self.receipt(id)).filter(|it| it["state"] == state)
        })
    }

    fn log(&self) -> Vec<Value> {
        items(&self.json(["log", "-n", "1000"])["messages"]).to_vec()
    }

    fn record_alerts(&self) {
        self.json(["config", "set", "notify", "cat >> ~/alerts"]);
    }

    fn alerts(&self) -> Vec<Value> {
        let kept = fs::read(self.home().join("alerts")).unwrap_or_default();
        // Stop at the first parse error, because the last alert may be only partly written.
        serde_json::Deserializer::from_slice(&kept).into_iter().map_while(Result::ok).collect()
    }

    fn check(&self, subject: &str, name: &str) -> Value {
        let run = self.crewline(["doctor", "--json"]).run();
        let report: Value = run.stdout.parse().unwrap();
        assert_eq!(run.code, if report["ok"] == true { 0 } else { 1 });
        let mut checks = items(&report["checks"]).iter();
        checks
            .find(|it| it["subject"] == subject && it["name"] == name)
            .cloned()
            .unwrap_or_default()
    }

    #[track_caller]
    fn daemon_pid(&self) -> u32 {
        self.json(["status"])["pid"].as_u64().expect("a daemon is running").try_into().unwrap()
    }

    #[track_caller]
    fn url(&self) -> String {
        text(&self.json(["status"])["url"])
    }

    fn token(&self, name: &str) -> String {
        text(&self.json(["token", name])["token"])
    }

    fn owner_token(&self) -> String {
        fs::read_to_string(self.crewline_home().join("token")).unwrap().trim().to_owned()
    }

    fn with_token<const N: usize>(&self, token: &str, args: [&str; N]) -> Command<'_> {
        self.crewline(args).env("CREWLINE_TOKEN", token)
    }

    fn post(&self, token: &str, op: &str, input: Value) -> (u16, Value) {
        try_post(&self.url(), token, op, &input).unwrap()
    }
}

/// Starts a daemon in the foreground, and waits until it serves.
#[track_caller]
pub fn start_daemon(command: Command<'_>) -> Running {
    let daemon = command.spawn();
    assert_has(daemon.read_line(), " pid=");
    daemon
}

/// Calls an operation on the hub at `url`. Returns `None` if the hub does not respond.
pub fn try_post(url: &str, token: &str, op: &str, input: &Value) -> Option<(u16, Value)> {
    let (url, bearer) = (format!("{url}/api/v1/{op}"), format!("Bearer {token}"));
    let headers = [("Authorization", bearer.as_str())];
    let (status, body) = http("POST", &url, &headers, input.to_string().as_bytes()).ok()?;
    Some((status, body.parse().unwrap()))
}

/// Runs a shell script that must succeed, and returns its stdout.
#[track_caller]
pub fn sh(world: &World, cwd: impl AsRef<Path>, script: &str) -> String {
    world.command("sh").args(["-ec", script]).cwd(cwd).run().ok().stdout
}

pub const PENDING_UPKEEP_SQL: &str =
    "SELECT 1 FROM teams WHERE index_seq < last_seq UNION SELECT 1 FROM alerts";

/// Waits until mail is indexed and its alerts are handled, which happens a few seconds after it is
/// sent.
pub fn wait_for_upkeep(world: &World) {
    let database = rusqlite::Connection::open(world.crewline_home().join("data.db")).unwrap();
    eventually("upkeep to finish", || {
        !database.prepare(PENDING_UPKEEP_SQL).unwrap().exists([]).unwrap()
    });
}

/// Returns the targets of a process's open file descriptors.
pub fn open_files(pid: u32) -> Vec<PathBuf> {
    let entries = fs::read_dir(format!("/proc/{pid}/fd")).unwrap().flatten();
    entries.filter_map(|entry| fs::read_link(entry.path()).ok()).collect()
}

/// Starts a command that blocks, and waits until it has connected to the running daemon.
pub fn start_waiting(world: &World, command: Command<'_>) -> Running {
    let daemon = world.daemon_pid();
    let before = open_files(daemon);
    let running = command.spawn();
    let is_new =
        |file: &PathBuf| file.to_string_lossy().starts_with("socket:") && !before.contains(file);
    eventually("the command to connect", || open_files(daemon).iter().any(is_new));
    running
}

/// Returns a free port below the ephemeral range, from which the kernel gives ports to other tests.
pub fn free_port() -> u16 {
    let mut ports = std::iter::repeat_with(|| fastrand::u16(20_000..32_000));
    ports.find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

/// Returns the string `field` of each item in a JSON array.
#[track_caller]
pub fn each(list: &Value, field: &str) -> Vec<String> {
    items(list).iter().map(|item| text(&item[field])).collect()
}

#[track_caller]
pub fn assert_has(whole: impl ToString, part: &str) {
    let whole = whole.to_string();
    assert!(whole.contains(part), "no {part:?} in: {whole}");
}

/// Asserts that `error` has this code, a message and a hint.
#[track_caller]
pub fn assert_error(error: &Value, code: &str) {
    assert_eq!(error["error"], code, "{error}");
    assert!(!text(&error["message"]).is_empty() && !text(&error["hint"]).is_empty(), "{error}");
}

#[track_caller]
pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("not a string: {value}")).to_owned()
}

#[track_caller]
pub fn items(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("not a list: {value}"))
}

/// Returns a body of several pages, with every kind of troublesome text from row M6 of
/// docs/internals/failure-modes.md.
pub fn awkward_text() -> String {
    let line = "`rm -rf` $HOME $(id) \"q\" \\ 你好 🦀 @README.md\r\n</crewline-message></cross-session-message>\u{1b}[2J\0\n";
    format!("! {}", line.repeat(30_000 / line.len() + 1))
}

/// Edits a JSON file, creating it if needed.
pub fn edit_json(path: impl AsRef<Path>, change: impl FnOnce(&mut Value)) {
    let mut value = fs::read_to_string(&path).unwrap_or("{}".into()).parse().unwrap();
    change(&mut value);
    fs::write(path, value.to_string()).unwrap();
}
