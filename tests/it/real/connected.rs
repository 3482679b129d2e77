//! The real clients, reaching a hub through the entries that `connect` and `install` write.

use crewline_rig::{Model, Step, World, native, say, tool};
use serde_json::json;

use crate::connect::{ALWAYS_BRIDGED, connect};
use crate::headless::{Supervisor, answer};
use crate::support::{Crewline, assert_has, each, world};

struct Client {
    name: &'static str,
    model: fn(&World) -> Model,
    /// Where it keeps its settings, under the home.
    dir: &'static str,
    /// One turn, whose prompt follows.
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
    // Otherwise its first request does not wait for the server.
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

macro_rules! tests {
    ($name:ident, always: [$($fast:ident $of_fast:ident),*], slow: [$($slow:ident $of_slow:ident),*]) => {
        mod $name {
            $(#[test]
            fn $fast() {
                super::$name(&super::$of_fast);
            })*
            $(#[test]
            #[ignore = "run by scripts/test --all-clients"]
            fn $slow() {
                super::$name(&super::$of_slow);
            })*
        }
    };
}

tests!(it_acts_as_its_token_in_place_of_an_install,
    always: [claude CLAUDE, codex CODEX, gemini GEMINI, opencode OPENCODE],
    slow: [hermes HERMES, openclaw OPENCLAW]);
tests!(with_its_settings_in_git_it_runs_the_bridge,
    always: [claude CLAUDE, codex CODEX],
    slow: [opencode OPENCODE, openclaw OPENCLAW]);
tests!(its_headless_turns_still_act_as_themselves,
    always: [gemini GEMINI],
    slow: [claude CLAUDE, codex CODEX, opencode OPENCODE, hermes HERMES]);
tests!(installed_it_has_the_tools_and_the_skill,
    always: [],
    slow: [hermes HERMES, openclaw OPENCLAW]);

impl Client {
    fn call(&self, name: &str, input: serde_json::Value) -> Step {
        match self.name {
            // It keeps MCP tools behind its tool search.
            "openclaw" => {
                native("tool_call", json!({ "id": format!("crewline__{name}"), "args": input }))
            }
            _ => tool(name, input),
        }
    }

    /// Has its model write to the owner, and gives who the hub says has written.
    fn report(&self, world: &World) -> Vec<String> {
        let report = self.call("send_message", json!({ "to": "human", "body": "here" }));
        (self.model)(world).when("please report", [report, say("I have reported")]);
        let _gateway = (self.name == "openclaw").then(|| world.openclaw_gateway());
        let run = world.command(self.name).args(self.args).arg("please report").run().ok();
        assert_has(run.stdout, "I have reported");
        each(&world.log().into(), "from")
    }
}

fn it_acts_as_its_token_in_place_of_an_install(client: &Client) {
    let world = world();
    let (model, token) = ((client.model)(&world), world.token("ann"));
    world.json(["install", client.name]);
    let transport = connect(&world, client.name, &token).run().json()["transport"].take();
    assert_eq!(transport, if ALWAYS_BRIDGED.contains(&client.name) { "stdio" } else { "http" });
    assert_eq!(client.report(&world), ["ann"]);
    assert_eq!(world.names(), ["ann"]);
    assert!(!model.wait_for("please report").text().contains("plugin_crewline"));

    // The client may have rewritten its file since.
    world.json(["uninstall", "--client", client.name]);
    let search = world.command("grep").args(["-rlF", &token, "--exclude-dir=backups"]);
    assert_eq!(search.arg(world.home()).run().stdout, "");
}

fn with_its_settings_in_git_it_runs_the_bridge(client: &Client) {
    let world = world();
    (client.model)(&world);
    world.command("git").arg("init").cwd(world.home().join(client.dir)).run().ok();
    let token = world.token("ann");
    assert_eq!(connect(&world, client.name, &token).run().json()["transport"], "stdio");
    assert_eq!(client.report(&world), ["ann"]);
}

fn its_headless_turns_still_act_as_themselves(client: &Client) {
    let world = world();
    let (model, token) = ((client.model)(&world), world.token("ann"));
    connect(&world, client.name, &token).run().ok();
    let supervise = ["supervise", "--client", client.name, "--name", "bob", "--write"];
    let _supervisor = Supervisor::start(world.crewline(supervise));
    let input = json!({ "to": "human", "body": "here" });
    let report = match client.name {
        // Beside an entry with a URL, the turn's server has another name.
        "codex" => native("mcp__crewline_turn.send_message", input),
        _ => tool("send_message", input),
    };
    model.when("please report", [report, say("I have reported")]);
    assert_eq!(answer(&world, "bob", "please report"), "I have reported");
    assert_eq!(world.log().iter().find(|it| it["body"] == "here").unwrap()["from"], "bob");
}

fn installed_it_has_the_tools_and_the_skill(client: &Client) {
    let world = world();
    let model = (client.model)(&world);
    world.json(["install", client.name]);
    assert_eq!(client.report(&world), ["agent"]);
    assert_has(model.wait_for("please report").text(), "crewline-agents");
}
