//! Settings on a hub whose teams share a name.

use serde_json::json;

use super::*;

fn value_in(world: &World, team: &str, key: &str) -> Value {
    let config = world.json(["config", "--team", team]);
    items(&config["settings"]).iter().find(|it| it["key"] == key).unwrap()["value"].clone()
}

#[test]
fn administrator_addresses_other_owners_team_by_owner() {
    let hub = plain_hub();
    let alice = text(&hub.json(["owner", "add", "alice"])["token"]);
    hub.post(&alice, "issue_token", json!({ "name": "ann", "team": "api" }));
    hub.json(["config", "set", "maxHops", "7"]);
    hub.json(["config", "set", "spawnWrite", "true", "--team", "alice/api"]);

    assert_eq!(["api", "alice/api"].map(|it| value_in(&hub, it, "maxHops")), [7, 100]);
    assert_eq!(["api", "alice/api"].map(|it| value_in(&hub, it, "spawnWrite")), [false, true]);
    let file = fs::read_to_string(hub.crewline_home().join("config.toml")).unwrap();
    assert_has(file, "[teams.\"alice/api\"]\nspawnWrite = true");
    for (team, key, code) in [
        ("alice/web", "maxHops", "unknown_team"),
        ("bob/api", "maxHops", "unknown_owner"),
        ("alice/api", "panePrompt", "invalid_config"),
    ] {
        let set = hub.crewline(["config", "set", key, "5", "--team", team, "--json"]);
        assert_error(&set.run().error(), code);
    }
}

#[test]
fn device_settings_follow_team_renamed_elsewhere() {
    let hub = plain_hub();
    let device = device_with_fake_codex(&hub, &hub.url(), "");
    let alice = text(&hub.json(["owner", "add", "alice"])["token"]);
    let mine = crate::panes::Agent::start(&device, "mine", "");
    device.json(["team", "add", "room", "mine", &mine.window.pane()]);
    device.json(["config", "set", "routes", "none", "--team", "room"]);

    let invite = text(&hub.post(&alice, "invite", json!({ "team": "room" })).1["invite"]);
    hub.json(["team", "join", &invite, "--rename-own", "old"]);

    let shared = crate::panes::Agent::start(&device, "shared", "");
    device.json(["team", "add", "room", "shared", &shared.window.pane()]);
    device.json(["send", "old/mine", "News"]);
    device.json(["send", "room/shared", "News"]);
    shared.wait_for_prompts(1);
    eventually("the renamed team's mail to be held", || {
        let log = device.json(["log", "--team", "old"]);
        log["messages"][0]["deliveries"][0]["reason"].to_string().contains("`routes`")
    });
    assert_eq!(["old", "room"].map(|it| value_in(&device, it, "routes")), ["none", ""]);

    device.json(["config", "set", "paneAllow", "ssh", "--team", "room"]);
    assert_eq!(["old", "room"].map(|it| value_in(&device, it, "paneAllow")), ["", "ssh"]);
}
