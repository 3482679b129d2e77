//! The plugin, channels and tasks in real clients.

use crewline_rig::{Gate, Request, World, computed, eventually, native, say, tool};
use serde_json::{Value, json};

use super::{Client, for_each_client, installed, installed_to, padded_prompt};
use crate::support::*;
use crate::tidy::path;

for_each_client!(
    urgent_report_wakes_coordinator_but_milestone_does_not,
    assignment_wakes_agent_and_task_survives_new_conversation,
);

fn install_from_the_marketplace(world: &World) {
    world.prepare_claude();
    let (claude, root) =
        (|args: &[&str]| world.command("claude").arg("plugin").args(args).run().ok(), path(""));
    for folder in [root.clone(), path("crates/station/plugin")] {
        let said = claude(&["validate", folder.to_str().unwrap()]).stdout;
        assert!(said.trim_end().ends_with("Validation passed"), "{said}");
    }
    claude(&["marketplace", "add", root.to_str().unwrap()]);
    claude(&["install", "crewline@crewline"]);
}

/// Adds the channel and token that appear in the conversation to the tool input `more`.
fn with_channel_args(request: &Request, mut more: Value) -> Value {
    let text = request.text();
    for field in ["channel", "token"] {
        let (_, after) = text.split_once(&format!(r#""{field}":""#)).unwrap();
        more[field] = after.split('"').next().into();
    }
    more
}

fn tools_of(request: &Request) -> Vec<String> {
    each(&request.body["tools"], "name")
}

#[test]
fn marketplace_plugin_dispatches_two_workers() {
    // The plugin is installed both directly and from the marketplace, and only one copy may load.
    let world = installed_to(&[Client::Claude]);
    install_from_the_marketplace(&world);
    let (window, model) = (Client::Claude.open(&world), world.claude_model());
    let dispatch = |name: &'static str| {
        computed(move |request| {
            let prompt =
                format!("You are worker {name}. {}", with_channel_args(request, json!({})));
            let input = json!({ "subagent_type": "crewline:worker", "description": name, "prompt": prompt, "run_in_background": true });
            native("Agent", input)
        })
    };
    let on_channel = |op: &'static str, more: Value| {
        computed(move |request| tool(op, with_channel_args(request, more.clone())))
    };
    let wait = |name| on_channel("wait_worker_event", json!({ "worker": name }));
    let gate = Gate::new();
    for name in ["one", "two"] {
        let done =
            json!({ "worker": name, "kind": "done", "summary": format!("{name} has finished") });
        let steps = [wait(name), on_channel("report", done).after(&gate), say("Over.")];
        model.when(format!("You are worker {name}"), steps);
    }
    let open = tool("open_channel", json!({ "workers": ["one", "two"] }));
    model.when("fan out", [open, dispatch("one"), dispatch("two"), wait("one"), wait("two")]);

    window.submit(&padded_prompt("fan out"));
    let refused = model.wait_for("No such tool available");
    assert!(refused.conversation.contains('/') && refused.fresh.contains("wait_worker_event"));
    assert_has(refused.text(), "RespondToCoordinator");
    let offered = tools_of(&refused).join(" ");
    assert!(
        offered.contains("Bash") && !offered.contains("get_inbox") && !offered.contains("Agent"),
        "{offered}"
    );
    gate.open();

    for name in ["one", "two"] {
        let taken = model.wait_for(&format!(r#""summary":"{name} has finished""#));
        assert!(!taken.conversation.contains('/') && taken.fresh.contains(r#""kind":"done""#));
    }
    // Check a late request, because the first can be sent before the plugin's server has connected.
    let lead = tools_of(&model.wait_for(r#""summary":"two has finished""#));
    assert_eq!(lead.iter().filter(|name| name.ends_with("__talk")).count(), 1);
    assert!(!window.has_dialog() && world.names() == ["claude"]);
    assert_has(world.check("claude-code", "plugin").to_string(), "marketplace");
}

#[test]
fn scout_has_limited_tools_and_slash_commands_reach_model() {
    let world = installed_to(&[Client::Claude]);
    let (window, model) = (Client::Claude.open(&world), world.claude_model());
    let scout = json!({ "subagent_type": "crewline:scout", "description": "look", "prompt": "Have a look" });
    model.when("send a scout", [native("Agent", scout)]);
    window.submit("send a scout");
    let mut tools = tools_of(&model.wait_for("Have a look"));
    tools.retain(|name| name != "DeferredToolPlaceholder");
    let allowed = [
        "Read",
        "Grep",
        "Glob",
        "Bash",
        "WebFetch",
        "WebSearch",
        "mcp__plugin_crewline_crewline__report",
    ];
    assert!(tools.iter().all(|name| allowed.contains(&name.as_str())), "{tools:?}");
    assert!(tools.iter().any(|name| name.ends_with("report")), "{tools:?}");

    for (typed, shown) in
        [("/team talk all ready?", "tools: talk all ready?"), ("/learn ", "crewline:dispatch")]
    {
        window.wait_idle();
        window.submit(typed);
        eventually(typed, || {
            model
                .requests()
                .iter()
                .any(|it| it.fresh.contains(shown) && it.fresh.contains("<command-name>"))
        });
    }
}

fn urgent_report_wakes_coordinator_but_milestone_does_not(client: Client) {
    let world = installed();
    let (window, model, bob) = (client.open(&world), client.model(&world), world.bridge("bob"));
    model.when("open one", [tool("open_channel", json!({}))]);
    model.when(
        "is blocked",
        [computed(|it| tool("wait_worker_event", with_channel_args(it, json!({}))))],
    );
    window.submit(&padded_prompt("open one"));
    let opened = model.wait_for("chan_");
    window.wait_idle();

    for (kind, summary) in [("milestone", "Going well"), ("blocked", "Which database?")] {
        let report = json!({ "worker": "bob", "kind": kind, "summary": summary });
        bob.call("report", with_channel_args(&opened, report)).unwrap();
    }

    assert_has(model.wait_for("Which database?").fresh, "Going well");
    let [notice] = &world.log()[..] else { panic!("there was not one notice") };
    assert_eq!(notice["deliveries"][0]["transport_used"], client.route());
}

fn assignment_wakes_agent_and_task_survives_new_conversation(client: Client) {
    let world = installed();
    let (window, model) = (client.open(&world), client.model(&world));
    model.when("has assigned you", [tool("task_claim", json!({})), say("I have it.")]);
    let id = text(&world.json(["task", "add", "Migrate", "--assignee", client.name()])["id"]);
    window.wait_for("I have it.");
    window.wait_idle();

    window.submit(if client == Client::Claude { "/clear" } else { "/new" });
    eventually("an empty screen", || !window.screen().contains("I have it."));
    window.wait_idle();
    let finish = computed(|request| {
        let task = &request.last_tool_json()["tasks"][0];
        tool("task_update", json!({ "id": task["id"], "lease": task["lease"], "status": "done" }))
    });
    model.when("finish up", [tool("task_list", json!({})), finish]);
    window.submit(&padded_prompt("finish up"));

    assert_has(&world.json(["inbox", "--wait", "50"])["messages"][0]["body"], "is done");
    assert_eq!(world.json(["task", "show", &id])["lease"], 1);
}
