//! A device whose hub is unreachable, is unresponsive, has revoked it, or is behind a proxy with a
//! short timeout.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crewline_rig::{Relay, Signal, World, eventually, signal};
use serde_json::{Value, json};

use super::listener::{binding, binding_file, listen};
use super::{address, daemon_log, device_with_fake_codex, plain_hub, wait_for_answer};
use crate::headless::{post_question, prompts, release, wait_until_held};
use crate::support::*;

fn device_behind_relay(turn: &str) -> (World, Relay, World) {
    let hub = plain_hub();
    let link = Relay::to(hub.url().rsplit(':').next().unwrap().parse().unwrap());
    let device = device_with_fake_codex(&hub, &address(&link), turn);
    (hub, link, device)
}

#[test]
fn unsent_result_survives_binding_mode_change() {
    let (hub, link, device) = device_behind_relay("begin; hold; finish Turn$turns");
    let id = post_question(&hub, "default/ann", "Slow");
    wait_until_held(&device);
    link.cut();
    release(&device);
    eventually("the result to be kept", || binding(&device, "ann")["unsent"] == 1);
    let file = binding_file(&device, "default.ann.json");
    let mut edited: Value = fs::read_to_string(&file).unwrap().parse().unwrap();
    edited["mode"] = json!("write");
    fs::write(file, edited.to_string()).unwrap();
    eventually("the edit", || binding(&device, "ann")["mode"] == "write");
    assert_eq!(binding(&device, "ann")["unsent"], 1);

    link.restore();
    wait_for_answer(&hub, &id, "Turn1");
    eventually("it to be served", || binding(&device, "ann")["is_served"] == true);
    assert_eq!(prompts(&device).len(), 1);
}

#[test]
fn device_settings_can_change_while_hub_is_unreachable() {
    let (_hub, link, device) = device_behind_relay("");
    let refusal = |args: &[&str]| device.crewline(args).arg("--json").run().error();
    assert_has(&refusal(&["config", "set", "maxHops", "3"])["message"], "the hub's setting");
    device.json(["init", "--agent", "bob", "--room", "web", "--client", "codex"]);
    link.cut();
    assert_has(&refusal(&["list"])["hint"], "tunnel");
    let pid = device.daemon_pid();
    assert_has(&refusal(&["device", "leave"])["hint"], "--local-only");
    assert_eq!(device.daemon_pid(), pid);
    device.json(["init", "--agent", "bob", "--room", "web", "--remove"]);

    // Restart the daemon, so that the running one has never reached the hub.
    device.json(["daemon", "stop"]);
    assert_has(&refusal(&["init", "--agent", "ann", "--remove"])["hint"], "--room");
    device.json(["init", "--agent", "ann", "--room", "default", "--remove"]);
    assert_eq!(device.json(["status"])["bindings"], Value::Null);
    assert_has(&refusal(&["config", "set", "routes", "none"])["hint"], "--global");
    device.json(["config", "set", "routes", "none", "--global"]);
    device.json(["config", "set", "notify", "true", "--team", "web"]);
    let shown = device.json(["config"]);
    assert!(items(&shown["settings"]).iter().any(|it| it["value"] == "none"), "{shown}");
    assert!(!each(&shown["settings"], "key").contains(&"maxHops".into()));
}

#[test]
fn listener_resumes_if_leave_fails() {
    let hub = plain_hub();
    let proxy = Relay::intercepting(hub.url(), |body, forward| {
        if body.contains("revoke_device") { (502, String::new()) } else { forward(body) }
    });
    let device = device_with_fake_codex(&hub, &address(&proxy), "");
    assert_error(&device.crewline(["device", "leave", "--json"]).run().error(), "hub_unreachable");
    eventually("the binding", || binding(&device, "ann")["is_served"] == true);
}

#[test]
fn revoked_device_reports_it_and_can_remove_binding() {
    let hub = plain_hub();
    let device = device_with_fake_codex(&hub, &hub.url(), "");
    hub.json(["device", "revoke", &text(&device.json(["status"])["device"]["id"])]);
    eventually("it to know", || device.json(["status"])["listener"]["revoked"] == true);
    assert_has(device.crewline(["status"]).run().stdout, "revoked");
    assert_has(&device.check("crewline", "listener")["remedy"], "crewline start");
    assert_eq!(
        device.json(["init", "--agent", "ann", "--room", "default", "--remove"])["name"],
        "ann"
    );
}

#[test]
fn unresponsive_hub_is_reported_as_unreachable() {
    let hub = plain_hub();
    let device = device_with_fake_codex(&hub, &hub.url(), "");
    device.json(["daemon", "stop"]);
    let pid = hub.daemon_pid();
    signal(pid, Signal::STOP);
    let _listener = listen(&device, &[]);
    let connected = || device.json(["status"])["listener"]["connected"] == true;
    assert!(!connected());
    assert_error(&device.crewline(["list", "--json"]).run().error(), "hub_unreachable");
    signal(pid, Signal::CONT);
    eventually("the link", connected);
}

#[test]
fn short_proxy_timeout_ends_no_wait_and_is_not_an_outage() {
    let (hub, inbox_timeouts) = (plain_hub(), Arc::new(AtomicUsize::new(0)));
    let count = inbox_timeouts.clone();
    let proxy = Relay::intercepting(hub.url(), move |body, forward| {
        let mut call: Value = body.parse().unwrap_or_default();
        let is_station_call = call["op"].is_string();
        let input = if is_station_call { &mut call["input"] } else { &mut call };
        if input["wait_s"].as_f64() <= Some(1.0) {
            return forward(body);
        }
        input["wait_s"] = json!(1);
        let answer = forward(&call.to_string());
        if answer.1.contains("At last") {
            return answer;
        }
        count.fetch_add(usize::from(!is_station_call), Ordering::SeqCst);
        (504, String::new())
    });
    let device = device_with_fake_codex(&hub, &address(&proxy), "");
    let inbox = hub.with_token(&hub.token("ci"), ["inbox", "--wait", "55", "--json"]);
    let waiting = inbox.env("CREWLINE_HUB", address(&proxy)).spawn();
    eventually("more timeouts than tries", || inbox_timeouts.load(Ordering::SeqCst) > 10);
    hub.send("ci", "At last");
    assert_eq!(each(&waiting.wait().json()["messages"], "body"), ["At last"]);
    assert!(!daemon_log(&device).contains("the hub is lost"));
}
