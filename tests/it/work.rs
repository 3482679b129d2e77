//! Channels and tasks, through the commands and the bridge.

use std::fs;

use crewline_rig::{Output, Signal, World, eventually, signal};
use serde_json::{Value, json};

use crate::support::*;
use crate::tidy::read;

fn channel(world: &World, on: &Value, action: &str, more: &[&str]) -> Output {
    let command = world.crewline(["channel", action, &text(&on["channel"])]).args(more);
    command.env("CREWLINE_CHANNEL_TOKEN", text(&on["token"])).run()
}

#[test]
fn channel_commands_match_tools_and_export_json_lines() {
    let world = world();
    let on = world.json(["channel", "open", "release", "--worker", "build,docs"]);
    let message = "one\n\u{1b}[2Jtwo";
    channel(&world, &on, "report", &["build", "- compiled", "--message", message]).ok();
    assert_error(
        &channel(&world, &on, "report", &["build", "again", "--json"]).error(),
        "throttled",
    );
    channel(&world, &on, "report", &["build", "Built", "--kind", "done"]).ok();

    assert_eq!(channel(&world, &on, "read", &["--json"]).json()["unread_count"], 2);
    let printed = channel(&world, &on, "wait", &[]).ok().stdout;
    assert!(printed.contains("build done: Built") && !printed.contains('\u{1b}'), "{printed}");
    assert_eq!(channel(&world, &on, "wait", &["--timeout", "10ms"]).code, 4);
    assert_has(channel(&world, &on, "wait", &["--silence", "1"]).ok().stderr, "Silent: docs.");

    let exported = world.crewline(["channel", "export", &text(&on["channel"])]).run().ok().stdout;
    let lines: Vec<Value> = exported.lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!(
        (each(&json!(lines), "summary"), &lines[0]["message"]),
        (vec!["- compiled".into(), "Built".into()], &json!(message))
    );
    assert_has(world.crewline(["channel"]).run().ok().stdout, "\thuman\t1/2\t0");

    world.json(["daemon", "stop"]);
    for file in fs::read_dir(world.crewline_home()).unwrap() {
        let bytes = fs::read(file.unwrap().path()).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&bytes).contains(&text(&on["token"])));
    }
}

#[test]
fn channel_events_survive_cancelled_wait_and_daemon_kill() {
    let world = world();
    let lead = world.bridge("lead");
    let on = lead.call("open_channel", json!({})).unwrap();
    lead.cancel(lead.begin("wait_worker_event", on.clone()));
    lead.call("list_agents", json!({})).unwrap();
    channel(&world, &on, "report", &["early", "Before"]).ok();

    let (name, token) = (text(&on["channel"]), text(&on["token"]));
    let wait = ["channel", "wait", &name, "--token", &token, "--worker", "late", "--json"];
    let waiting = start_waiting(&world, world.crewline(wait));
    signal(world.daemon_pid(), Signal::KILL);
    channel(&world, &on, "report", &["late", "After"]).ok();

    assert_eq!(each(&waiting.wait().json()["events"], "summary"), ["After"]);
    assert_eq!(each(&lead.call("wait_worker_event", on).unwrap()["events"], "summary"), ["Before"]);
}

#[test]
fn task_commands_take_task_from_open_to_done() {
    let world = world();
    let ann = world.token("ann");
    let added =
        world.crewline(["task", "add", "Migrate", "--detail", "-"]).stdin("- step\u{1b}[2J");
    let first = added.run().ok().stdout.trim().to_owned();
    let second = text(&world.json(["task", "add", "Review", "--after", &first])["id"]);
    let as_ann = |args: &[&str]| world.with_token(&ann, ["task"]).args(args).run();
    assert_eq!(as_ann(&["claim", &second]).code, 5);
    let claimed = as_ann(&["claim", "--lease", "5m"]).ok().stdout;
    assert!(
        claimed.contains("lease 1 until")
            && claimed.contains("- step")
            && !claimed.contains('\u{1b}')
    );
    assert_eq!([as_ann(&["claim"]).code, as_ann(&["update", &first, "--lease", "2"]).code], [3, 5]);

    as_ann(&["update", &first, "--lease", "1", "--status", "done", "--note", "Merged"]).ok();

    assert_has(&world.json(["inbox"])["messages"][0]["body"], "(Migrate) is done, says ann");
    assert_eq!(world.json(["task", "show", &first])["notes"][0]["text"], "Merged");
    assert_eq!(world.json(["task", "edit", &second, "--after", ""])["depends_on"], Value::Null);
    assert_eq!(each(&world.json(["task", "list", "--status", "open"])["tasks"], "id"), [second]);
}

#[test]
fn task_reopens_when_holder_dies() {
    let world = world();
    let (ann, id) = (world.bridge("ann"), text(&world.json(["task", "add", "Migrate"])["id"]));
    ann.call("task_claim", json!({})).unwrap();
    ann.kill();
    eventually("it to reopen", || world.json(["task", "show", &id])["status"] == "open");
}

#[test]
fn plugin_manifests_and_version_agree() {
    let json = |file: &str| read(file).parse::<Value>().unwrap();
    let market = json(".claude-plugin/marketplace.json");
    assert_eq!(market, json("marketplace.json"));
    let listed = &market["plugins"][0];
    assert_eq!(listed["version"], env!("CARGO_PKG_VERSION"));
    for folder in [".claude-plugin", ".zcode-plugin"] {
        let manifest = json(&format!("{}/{folder}/plugin.json", text(&listed["source"])));
        for field in ["name", "version", "description"] {
            assert_eq!(manifest[field], listed[field]);
        }
    }
    let protocol = |agent| {
        let prompt = read(&format!("{}/agents/{agent}.md", text(&listed["source"])));
        prompt.split_once("## Reporting").unwrap().1.to_owned()
    };
    assert_eq!(protocol("worker"), protocol("scout"));
}

#[test]
fn s1_zcode_install_is_idempotent_and_reversible() {
    let world = world();
    let (config, plugin) =
        (world.home().join(".zcode/cli/config.json"), world.home().join(".zcode/crewline"));
    let own = "{\r\n  \"plugins\": { \"dirs\": [\"/mine\"] }\r\n}";
    fs::create_dir_all(config.parent().unwrap()).unwrap();
    fs::write(&config, own).unwrap();
    let parsed = |path| fs::read_to_string(path).unwrap().parse::<Value>().unwrap();

    world.json(["install", "zcode"]);
    assert_eq!(world.json(["install", "zcode"])["clients"][0]["changes"], json!([]));
    assert_eq!(parsed(config.clone())["plugins"]["dirs"], json!([plugin, "/mine"]));
    assert_eq!(world.check("zcode", "entries")["status"], "ok");
    let server = parsed(plugin.join(".zcode-plugin/plugin.json"))["mcpServers"]["crewline"].take();
    let command =
        world.command(text(&server["command"])).args(items(&server["args"]).iter().map(text));
    assert!(crewline_rig::McpClient::start(command).call("open_channel", json!({})).is_ok());
    assert!(plugin.join("agents/worker.md").exists());
    world.json(["uninstall", "--keep-config"]);
    assert_eq!((fs::read_to_string(&config).unwrap().as_str(), plugin.exists()), (own, false));

    fs::write(&config, r#"{ "plugins": { "enabledPlugins": { "crewline@crewline": true } } }"#)
        .unwrap();
    assert_eq!(world.json(["install", "zcode"])["clients"][0]["changes"], json!([]));
    fs::write(&config, "{ // Mine\n}").unwrap();
    assert_error(&world.crewline(["install", "zcode", "--json"]).run().error(), "invalid_config");
}
