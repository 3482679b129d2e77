//! The real clients, reaching a hub through the entries that `connect` and `install` write.

use crewline_rig::{Model, Step, World, native, say, tool};
use serde_json::json;

use crate::connect::{ALWAYS_BRIDGED, connect};
use crate::headless::{Supervisor, answer, for_clients};
use crate::support::{Crewline, assert_has, each, world};

struct Client {
    name: &'static str,
    model: fn(&World) -> Model,
    /// The client's settings folder, relative to the home.
    dir: &'static str,
    /// The arguments that run one turn. The prompt is appended.
    args: &'static [&'static str],
}

const CLAUDE: Client = Client {
    name: "claude",
    model: World::claude_model,
    dir: ".claude",
    args: &["--allowedTools=mcp__crewline", "-p"],
};
const CODEX: Client = Client {
    name: "codex",
    model: World::codex_model,
    dir: ".codex",
    // Mark the server as required, or Codex sends its first request without waiting for it.
    args: &["exec", "-c", "mcp_servers.crewline.required=true"],
};
const GEMINI: Client = Client {
    name: "gemini",
    model: World::gemini_model,
    dir: ".gemini",
    args: &["--skip-trust", "-p"],
};
const OPENCODE: Client = Client {
    name: "opencode",
    model: World::opencode_model,
    dir: ".config/opencode",
    args: &["run", "--title", "test"],
};
const PI: Client =
    Client { name: "pi", model: |world| world.model_of("pi"), dir: ".pi", args: &["--print"] };
const QWEN: Client = Client {
    name: "qwen",
    model: |world| world.model_of("qwen"),
    dir: ".qwen",
    args: &["--yolo", "-p"],
};
const KILO: Client =
    Client { name: "kilo", model: |world| world.model_of("kilo"), dir: ".config/kilo", ..OPENCODE };
const COPILOT: Client = Client {
    name: "copilot",
    model: |world| world.model_of("copilot"),
    dir: ".copilot",
    args: &["--allow-tool=crewline", "-p"],
};
const HERMES: Client = Client {
    name: "hermes",
    model: World::hermes_model,
    dir: ".hermes",
    args: &["chat", "-Q", "-q"],
};
const OPENCLAW: Client = Client {
    name: "openclaw",
    model: World::openclaw_model,
    dir: ".openclaw",
    args: &["agent", "--session-key", "test", "--message"],
};

for_clients! {
    connect_replaces_install_and_acts_as_token: [
        claude CLAUDE, codex CODEX;
        gemini GEMINI, opencode OPENCODE, pi PI, qwen QWEN, kilo KILO, copilot COPILOT, hermes HERMES, openclaw OPENCLAW
    ];
    uses_bridge_when_settings_are_in_git: [
        claude CLAUDE, codex CODEX; opencode OPENCODE, kilo KILO, copilot COPILOT, openclaw OPENCLAW
    ];
    headless_turns_keep_own_identity: [
        gemini GEMINI;
        claude CLAUDE, codex CODEX, opencode OPENCODE, pi PI, qwen QWEN, kilo KILO, copilot COPILOT, hermes HERMES
    ];
    install_provides_tools_and_skill: [; hermes HERMES, openclaw OPENCLAW];
}

impl Client {
    fn call(&self, name: &str, input: serde_json::Value) -> Step {
        match self.name {
            // OpenClaw exposes MCP tools only through its tool search.
            "openclaw" => {
                native("tool_call", json!({ "id": format!("crewline__{name}"), "args": input }))
            }
            _ => tool(name, input),
        }
    }

    /// Makes the client's model message the owner, and returns the senders that the hub recorded.
    fn report(&self, world: &World) -> Vec<String> {
        let report = self.call("send_message", json!({ "to": "human", "body": "here" }));
        (self.model)(world).when("please report", [report, say("I have reported")]);
        let _gateway = (self.name == "openclaw").then(|| world.openclaw_gateway());
        let run = world.command(self.name).args(self.args).arg("please report").run().ok();
        assert_has(run.stdout, "I have reported");
        each(&world.log().into(), "from")
    }
}

fn connect_replaces_install_and_acts_as_token(client: &Client) {
    let world = world();
    let (model, token) = ((client.model)(&world), world.token("ann"));
    world.json(["install", client.name]);
    let transport = connect(&world, client.name, &token).run().json()["transport"].take();
    assert_eq!(transport, if ALWAYS_BRIDGED.contains(&client.name) { "stdio" } else { "http" });
    assert_eq!(client.report(&world), ["ann"]);
    assert_eq!(world.names(), ["ann"]);
    assert!(!model.wait_for("please report").text().contains("plugin_crewline"));

    // Uninstall must remove the token even if the client has rewritten its config since `connect`.
    world.json(["uninstall", "--client", client.name]);
    let search = world.command("grep").args(["-rlF", &token, "--exclude-dir=backups"]);
    assert_eq!(search.arg(world.home()).run().stdout, "");
}

fn uses_bridge_when_settings_are_in_git(client: &Client) {
    let world = world();
    (client.model)(&world);
    world.command("git").arg("init").cwd(world.home().join(client.dir)).run().ok();
    let token = world.token("ann");
    assert_eq!(connect(&world, client.name, &token).run().json()["transport"], "stdio");
    assert_eq!(client.report(&world), ["ann"]);
}

fn headless_turns_keep_own_identity(client: &Client) {
    let world = world();
    let (model, token) = ((client.model)(&world), world.token("ann"));
    connect(&world, client.name, &token).run().ok();
    let supervise = ["supervise", "--client", client.name, "--name", "bob", "--write"];
    let _supervisor = Supervisor::start(world.crewline(supervise));
    let input = json!({ "to": "human", "body": "here" });
    let report = match client.name {
        // When the config has an entry with a URL, the turn's MCP server gets a different name.
        "codex" => native("mcp__crewline_turn.send_message", input),
        _ => tool("send_message", input),
    };
    model.when("please report", [report, say("I have reported")]);
    assert_eq!(answer(&world, "bob", "please report"), "I have reported");
    assert_eq!(world.log().iter().find(|it| it["body"] == "here").unwrap()["from"], "bob");
}

fn install_provides_tools_and_skill(client: &Client) {
    let world = world();
    let model = (client.model)(&world);
    world.json(["install", client.name]);
    assert_eq!(client.report(&world), [client.name]);
    assert_has(model.wait_for("please report").text(), "crewline-agents");
}
