//! `start` on a machine that already has a hub, a pairing or bindings.

use std::fs;

use crewline_rig::{Relay, World};
use serde_json::{Value, json};

use super::{Hub, PendingPairing, address, device_with_fake_codex, plain_hub, start};
use crate::headless::{answer, fake_codex, post_question, prompts, release, wait_until_held};
use crate::support::*;

const ANN: [&str; 4] = ["--agent", "ann", "--client", "codex"];

fn refusal(device: &World, url: &str) -> Value {
    device.crewline(["start", "--yes", "--json", "--hub", url]).args(ANN).run().error()
}

#[test]
fn hubs_own_home_cannot_be_paired_by_any_address() {
    let (shared, plain) = (Hub::start(), plain_hub());
    let tunnel = Relay::intercepting(plain.url(), |body, forward| forward(body));
    let proxy = Relay::to(shared.port);
    shared.world.set_env("CREWLINE_CA", &shared.ca);
    let public = format!("https://localhost:{}", proxy.port());
    for (hub, url, cause) in
        [(&shared.world, public, "a shared hub"), (&plain, address(&tunnel), "own hub")]
    {
        fake_codex(hub, "");
        let pid = hub.daemon_pid();
        assert_has(&refusal(hub, &url)["message"], cause);
        assert!(hub.daemon_pid() == pid && !hub.crewline_home().join("pairing.json").exists());
    }
}

#[test]
fn pairing_lists_ended_bindings_and_keeps_local_skill() {
    let (hub, device) = (plain_hub(), world());
    fake_codex(&device, "");
    fs::write(device.crewline_home().join("skill.md"), "Mine.\n").unwrap();
    device.json(["init", "--agent", "old", "--client", "codex"]);
    let said = || device.crewline(["start", "--hub", &hub.url()]).args(ANN).run().stderr;
    let unbound = || {
        let asking = PendingPairing::spawn(&device, start(&device, &hub.url()).args(ANN));
        hub.json(["device", "approve", &asking.code]);
        each(&asking.finish().json()["unbound"], "name")
    };
    assert_has(said(), "not served until `crewline device leave`");
    assert_eq!(unbound(), ["old"]);
    assert_has(&device.json(["learn"])["guide"], "# Working with other agents");

    device.json(["init", "--agent", "bob", "--room", "web", "--client", "codex"]);
    assert!(!said().contains("bob in web"));
    hub.json(["device", "revoke", &text(&device.json(["status"])["device"]["id"])]);
    assert_has(said(), "bob in web");
    assert_eq!(unbound(), ["ann", "bob"]);

    device.json(["device", "leave"]);
    assert_eq!(device.json(["learn"])["guide"], "Mine.\n");
}

#[test]
fn rerunning_start_widens_no_binding_and_ends_no_turn() {
    let hub = plain_hub();
    let device = device_with_fake_codex(&hub, &hub.url(), "begin; hold; finish Once");
    let id = post_question(&hub, "default/ann", "Slow");
    wait_until_held(&device);
    hub.json(["token", "zoe", "--team", "release"]);
    let again = |args: &[&str]| start(&device, &hub.url()).args(ANN).args(args).run().json();
    let widened = again(&["--write"]);
    assert_eq!(widened["kept"], json!(["default"]));
    assert_eq!(each(&widened["bindings"], "team"), ["default", "release"]);
    assert_eq!(each(&widened["bindings"], "mode"), ["read-only", "write"]);
    assert_eq!(again(&["--team", "default"])["bindings"][0]["in_turn"], true);
    release(&device);
    super::wait_for_answer(&hub, &id, "Once");
    assert_eq!(prompts(&device).len(), 1);

    hub.json(["stop", "default/ann"]);
    let problem = || hub.json(["list", "default"])["agents"][0]["problem"].take();
    assert_has(problem(), "`crewline resume default/ann`");
    again(&["--team", "default"]);
    assert_eq!(problem(), Value::Null);
    assert_eq!(again(&["--team", "default", "--write"])["bindings"][0]["mode"], "write");
}

#[test]
fn concurrent_start_is_refused_and_failed_binding_reports_pairing() {
    let (hub, device) = (plain_hub(), world());
    let _first = device_with_fake_codex(&hub, &hub.url(), "");
    fake_codex(&device, "");
    let asking = PendingPairing::spawn(&device, start(&device, &hub.url()).args(ANN));
    assert_error(&refusal(&device, &hub.url()), "state_in_use");
    hub.json(["device", "approve", &asking.code]);
    let error = asking.finish().error();
    assert_error(&error, "name_taken");
    assert_has(&error["hint"], "This machine is paired");
}

#[test]
fn on_demand_listener_inherits_ca_and_proxy_settings() {
    let (hub, device) = (Hub::start(), world());
    fake_codex(&device, "begin; finish Trusted");
    device.set_env("SSL_CERT_FILE", &hub.ca);
    device.set_env("NO_PROXY", "localhost");
    let has_it = || {
        let vars = fs::read(format!("/proc/{}/environ", device.daemon_pid())).unwrap();
        String::from_utf8_lossy(&vars).contains("NO_PROXY=localhost")
    };
    device.json(["list"]);
    assert!(!has_it());
    let asking = PendingPairing::spawn(&device, start(&device, &hub.url()).args(ANN));
    hub.world.json(["device", "approve", &asking.code]);
    asking.finish().json();
    assert_eq!(answer(&hub.world, "default/ann", "Hello"), "Trusted");
    assert!(has_it());
}

#[test]
fn saved_ca_applies_only_to_its_hub() {
    let (hub, device) = (Hub::start(), world());
    fake_codex(&device, "");
    hub.pair(&device, hub.port, "local", &ANN);
    let (token, other) = (hub.world.token("ci"), Relay::to(hub.port));
    let list =
        |url: String| device.with_token(&token, ["list", "--json"]).env("CREWLINE_HUB", url).run();
    assert_eq!(list(hub.url() + "/").json()["you"], "ci");
    let elsewhere = list(format!("https://localhost:{}", other.port()));
    assert_has(&elsewhere.error()["message"], "certificate");
}

#[test]
fn administrator_manages_all_devices_only_from_hub() {
    let (hub, own, hers) = (Hub::start(), world(), world());
    let alice = hub.add_owner("alice");
    for (device, owner) in [(&own, "local"), (&hers, "alice")] {
        fake_codex(device, "");
        hub.pair(device, hub.port, owner, &[&ANN[..], &["--device-name", "box"]].concat());
    }
    let owners = |listed: Value| each(&listed["devices"], "owner");
    assert_eq!(owners(own.json(["device", "list"])), ["local"]);
    assert_eq!(owners(hub.json_as(&alice, ["device", "list"])), ["alice"]);
    let id = text(&hers.json(["status"])["device"]["id"]);
    assert_error(
        &own.crewline(["device", "revoke", &id, "--json"]).run().error(),
        "unknown_device",
    );

    assert_eq!(items(&hub.world.json(["device", "list"])["devices"]).len(), 2);
    let unsure = hub.world.crewline(["device", "revoke", "box", "--json"]).run().error();
    assert_has(&unsure["hint"], "Give its id");
    assert_eq!(owners(hub.world.json(["device", "revoke", &id])), ["alice"]);
    assert_eq!(owners(hub.world.json(["device", "list"])), ["local"]);
}

/// Runs a command that pairs, approves it on the hub, and returns its JSON.
fn approved(hub: &World, device: &World, args: &[&str]) -> Value {
    let script = r#"exec crewline "$@" --yes --json 2> ~/asked"#;
    let asking = PendingPairing::spawn(
        device,
        device.command("sh").args(["-c", script, "sh"]).args(args).args(ANN),
    );
    hub.json(["device", "approve", &asking.code]);
    asking.finish().json()
}

#[test]
fn start_and_init_use_named_hub_on_new_machine() {
    for (command, is_by_variable) in [("start", true), ("init", true), ("init", false)] {
        let (hub, device) = (plain_hub(), world());
        fake_codex(&device, "begin; finish Here");
        let url = hub.url();
        let mut args = vec![command, "--team", "release"];
        match is_by_variable {
            true => device.set_env("CREWLINE_HUB", &url),
            false => args.extend(["--hub", &url]),
        }
        let report = approved(&hub, &device, &args);
        assert_eq!(report["device"]["hub"], url);
        assert_has(
            fs::read_to_string(device.home().join(".codex/config.toml")).unwrap(),
            "crewline",
        );
        assert_eq!(answer(&hub, "release/ann", "Hello"), "Here");
        assert!(!device.crewline_home().join("data.db").exists());

        // The device is already paired, so no approval is needed.
        device.json([
            "init", "--agent", "bob", "--room", "release", "--client", "codex", "--hub", &url,
        ]);
        assert_eq!(answer(&hub, "release/bob", "Hello"), "Here");
    }
}

#[test]
fn nothing_is_bound_locally_while_another_hub_is_named() {
    let (hub, device) = (plain_hub(), world());
    fake_codex(&device, "");
    assert_error(&device.crewline(["start", "--json"]).args(ANN).run().error(), "usage");
    device.set_env("CREWLINE_HUB", hub.url());
    assert_has(&device.crewline(["init", "--json"]).args(ANN).run().error()["hint"], "--yes");
    assert_error(&device.crewline(["listen", "--json"]).run().error(), "not_paired");
    assert!(!device.crewline_home().join("data.db").exists());
}

#[test]
fn init_on_hubs_machine_skips_pairing_and_survives_failed_install() {
    let (shared, plain) = (Hub::start(), plain_hub());
    for (hub, url) in [(&shared.world, shared.url()), (&plain, plain.url())] {
        fake_codex(hub, "begin; finish Here");
        crate::install::write(
            &hub.home().join(".codex/config.toml"),
            "[mcp_servers.crewline]\ncommand = 'x'\n",
        );
        let report =
            hub.crewline(["init", "--json"]).args(ANN).env("CREWLINE_HUB", url).run().json();
        assert_error(&report["failed"][0]["error"], "foreign_entry");
        assert!(report["device"].is_null());
        assert_eq!(answer(hub, "ann", "Hello"), "Here");
    }
}
