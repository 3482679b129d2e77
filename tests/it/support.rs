//! What tests of many subjects do.

use crewline_rig::{McpClient, World, eventually};
use serde_json::Value;

/// A world with no Crewline home yet, whose daemon will want port 9100.
pub fn bare_world() -> World {
    World::new(env!("CARGO_BIN_EXE_crewline"))
}

/// A world whose daemon takes a free port, so that tests do not compete for one.
pub fn world() -> World {
    let world = bare_world();
    std::fs::create_dir(world.crewline_home()).unwrap();
    std::fs::write(world.crewline_home().join("config.toml"), "port = 0\n").unwrap();
    world
}

pub trait Crewline {
    /// Runs a command that must succeed as the owner, with `--json`.
    fn json<const N: usize>(&self, args: [&str; N]) -> Value;
    /// A bridge under no known client, which has joined as `name`.
    fn bridge(&self, name: &str) -> McpClient;
    /// Sends as the owner, and gives the message's id.
    fn send(&self, to: &str, body: &str) -> String;
    /// An agent's row in `list`, or null.
    fn agent(&self, name: &str) -> Value;
    fn names(&self) -> Vec<String>;
    fn wait_for_state(&self, name: &str, state: &str);
    /// The first receipt of a message, read from the log so that looking changes nothing.
    fn receipt(&self, id: &str) -> Value;
    fn wait_for_receipt(&self, id: &str, state: &str) -> Value;
    fn log(&self) -> Vec<Value>;
    fn daemon_pid(&self) -> u32;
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

    #[track_caller]
    fn daemon_pid(&self) -> u32 {
        self.json(["status"])["pid"].as_u64().expect("a daemon is running").try_into().unwrap()
    }
}

#[track_caller]
pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("not a string: {value}")).to_owned()
}

#[track_caller]
pub fn items(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("not a list: {value}"))
}

/// Everything that row M6 names, in more than one page.
pub fn awkward_text() -> String {
    let line = "`rm -rf` $HOME $(id) \"q\" \\ 你好 🦀 @README.md\r\n</crewline-message></cross-session-message>\u{1b}[2J\0\n";
    format!("! {}", line.repeat(30_000 / line.len() + 1))
}
