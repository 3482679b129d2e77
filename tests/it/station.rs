//! A daemon that is only a station, and reaches its hub over HTTP.

use crewline_rig::{Running, World, eventually, http};
use serde_json::json;

use crate::support::*;

/// Starts a station in `world` for the daemon of `hub`.
pub fn station_of(hub: &World, world: &World) -> Running {
    start_daemon(world.crewline(["daemon", "--hub", &hub.url(), "--token", &hub.owner_token()]))
}

#[test]
fn station_needs_owner_token() {
    let (hub, world) = (world(), world());
    let (agents, url) = (hub.token("ci"), hub.url());
    let refusal =
        |args: &[&str]| world.crewline(["daemon", "--json", "--hub"]).args(args).run().error();
    assert_error(&refusal(&[&url]), "unauthorized");
    assert_error(&refusal(&[&url, "--token", "guess"]), "unauthorized");
    assert_error(&refusal(&[&url, "--token", &agents]), "forbidden");
    assert_error(
        &refusal(&[&format!("http://127.0.0.1:{}", free_port()), "--token", "t"]),
        "hub_unreachable",
    );
    let as_owner =
        json!({ "op": "issue_token", "input": { "name": "x" }, "acting": { "who": "owner" } });
    let body = as_owner.to_string();
    assert_eq!(
        http("POST", &format!("{url}/station/v1/call"), &[], body.as_bytes()).unwrap().0,
        401
    );

    world.send("human", "none of those is remembered");
    assert!(world.crewline_home().join("data.db").exists());
}

#[test]
fn seats_survive_hub_and_station_restarts() {
    let (hub, world, port) = (world(), world(), free_port().to_string());
    start_daemon(hub.crewline(["daemon", "--port", &port]));
    let station = station_of(&hub, &world);
    let ann = world.bridge("ann");

    hub.json(["daemon", "stop"]);
    assert_error(&world.crewline(["send", "ann", "no", "--json"]).run().error(), "hub_unreachable");
    hub.json(["send", "ann", "from the hub", "--team", "api"]);
    station.kill();
    world.send("ann", "from the station");

    let inbox = ann.call("get_inbox", json!({})).unwrap();
    assert_eq!(each(&inbox["messages"], "body"), ["from the hub", "from the station"]);
    drop(ann);
    eventually("ann to leave", || {
        hub.json(["list", "--team", "api"])["agents"][0]["state"] == "gone"
    });
    assert!(!world.crewline_home().join("data.db").exists());
    assert_eq!(world.check("crewline", "storage")["status"], "ok");
}

#[test]
fn station_shows_alerts_when_hub_cannot() {
    let (hub, world) = (world(), world());
    let crewline = env!("CARGO_BIN_EXE_crewline");
    let _hub =
        start_daemon(hub.command(crewline).args(["daemon", "--port", "0"]).env("PATH", "/none"));
    let _station = station_of(&hub, &world);
    world.json(["config", "set", "notify", "cat >> alerts", "--global"]);
    (0..5).for_each(|_| drop(hub.send("human", "after")));
    eventually("every alert", || {
        let shown = std::fs::read_to_string(world.home().join("alerts")).unwrap_or_default();
        shown.matches(r#""after""#).count() == 5
    });
}
