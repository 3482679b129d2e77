//! A hub that other machines reach: TLS, proxies, rate limits, and commands that need only a token.

use std::fs;
use std::net::TcpStream;

use crewline_rig::{McpClient, http};
use serde_json::{Value, json};

use super::{Hub, certify};
use crate::headless::{Supervisor, answer, fake_codex};
use crate::support::*;

#[test]
fn public_bind_needs_valid_tls_or_proxy() {
    let world = world();
    let refusal = |args: &[&str]| {
        world
            .crewline(["daemon", "--json", "--port", "0"])
            .args(args)
            .cwd(world.home())
            .run()
            .error()
    };
    assert_error(&refusal(&["--bind", "0.0.0.0"]), "tls_required");
    assert_error(
        &refusal(&["--bind", "0.0.0.0", "--behind-proxy", "http://crew.example"]),
        "tls_required",
    );
    certify(&world);
    assert_has(
        &refusal(&["--tls-cert", "hub.key", "--tls-key", "hub.key"])["message"],
        "no certificate",
    );
    assert_has(&refusal(&["--tls-cert", "ca.pem", "--tls-key", "hub.key"])["hint"], "was made for");
    world.send("human", "none of those is remembered");
}

#[test]
fn token_is_enough_over_tls_and_certificate_reloads() {
    let (hub, machine) = (Hub::start(), world());
    // This connection never starts a TLS handshake, and must not block other callers.
    let _silent = TcpStream::connect(("127.0.0.1", hub.port)).unwrap();
    let ca = machine.home().join("ca.pem");
    let pem = fs::read_to_string(&hub.ca).unwrap();
    fs::write(&ca, format!("\u{feff}{}", pem.replace('\n', "\r\n"))).unwrap();
    let remote = |name: &str, command: &str| {
        let command = machine.crewline([command, "--host", &hub.url(), "--ca"]).arg(&ca);
        command.env("CREWLINE_TOKEN", hub.world.token(name))
    };
    fake_codex(&machine, "begin; crewline send human 'From the turn' >&2; finish Remote");
    let _supervisor = Supervisor::start(remote("ann", "supervise").args(["--client", "codex"]));
    assert_eq!(answer(&hub.world, "ann", "Hello"), "Remote");
    assert!(each(&json!(hub.world.log()), "body").contains(&"From the turn".into()));

    let (watcher, bridge) =
        (remote("ci", "watch").spawn(), McpClient::start(remote("cyd", "serve")));
    bridge.call("send_message", json!({ "to": "ci", "body": "Build" })).unwrap();
    assert_eq!(watcher.read_line().parse::<Value>().unwrap()["from"], "cyd");
    assert!(!machine.crewline_home().join("daemon.pid").exists());

    let renewed = certify(&hub.world);
    assert_has(remote("cyd", "doctor").run().stdout, "certificate");
    fs::copy(renewed, &ca).unwrap();
    let report: Value = remote("cyd", "doctor").arg("--json").run().stdout.parse().unwrap();
    assert_eq!(each(&report["checks"], "status")[..5], ["ok"; 5], "{report}");
}

#[test]
fn behind_proxy_uses_public_url_and_limits_by_token_and_address() {
    let world = world();
    start_daemon(world.crewline([
        "daemon",
        "--behind-proxy",
        "https://Crew.example/hub/",
        "--rate-limit",
        "3",
    ]));
    let (url, ann, bob) = (world.url(), world.token("ann"), world.token("bob"));
    let call = |token: &str, from: &str, origin: &str| {
        let bearer = format!("Bearer {token}");
        let headers = [
            ("Authorization", &*bearer),
            ("Host", "crew.example"),
            ("Origin", origin),
            ("X-Forwarded-For", from),
        ];
        http("POST", &format!("{url}/api/v1/list_agents"), &headers, b"").unwrap().0
    };
    let own = "https://crew.example";
    assert_eq!(call(&bob, "192.0.2.1", "https://other.example"), 403);
    assert_eq!(call(&bob, "192.0.2.1", own), 200);
    let is_refused = |token: &str, from: &str| call(token, from, own) == 429;
    assert!((0..100).position(|_| is_refused(&ann, "192.0.2.1")).unwrap() >= 3);
    // Addresses that a caller puts before the proxy's own `X-Forwarded-For` entry do not evade the
    // limit.
    let guesses =
        (0..2000).position(|n| is_refused(&format!("guess{n}"), &format!("{n}, 192.0.2.1")));
    assert!(guesses.unwrap() >= 120);
    assert_eq!((call(&bob, "192.0.2.1", own), call("guess", "192.0.2.2", own)), (200, 401));

    let form =
        [("Content-Type", "application/x-www-form-urlencoded"), ("X-Forwarded-For", "192.0.2.3")];
    let asked = http("POST", &format!("{url}/oauth/device_authorization"), &form, b"client_id=box")
        .unwrap()
        .1;
    let asked: Value = asked.parse().unwrap();
    assert_eq!(asked["verification_uri"], "https://crew.example/hub/device");
    assert_eq!(
        world.json(["device", "approve", &text(&asked["user_code"])])["address"],
        "192.0.2.3"
    );
}

#[test]
fn loopback_is_not_rate_limited() {
    let world = super::plain_hub();
    assert!((0..200).all(|_| world.post("guess", "list_agents", json!({})).0 == 401));
}

#[test]
fn revoked_token_ends_wait_and_supervisor_and_only_hashes_are_stored() {
    let world = world();
    let (ann, bob) = (world.token("ann"), world.token("bob"));
    let invite = text(&world.json(["team", "invite", "room"])["invite"]);
    fake_codex(&world, "");
    let supervisor = Supervisor::start(world.with_token(&bob, ["supervise", "--client", "codex"]));
    let waiting = world
        .with_token(&ann, ["inbox", "--wait", "1h", "--json"])
        .env("CREWLINE_HUB", world.url());
    let waiting = start_waiting(&world, waiting);
    for secret in [&ann, &invite] {
        assert_eq!(sh(&world, world.crewline_home(), &format!("grep -rl {secret} . || true")), "");
    }

    let tokens = world.json(["token", "--list"])["tokens"].take();
    assert_eq!(each(&tokens, "scope"), ["owner", "agent", "agent", "invite"]);
    world.json(["token", "--revoke", &text(&tokens[1]["id"])]);
    assert_error(&waiting.wait().error(), "unauthorized");
    // Revoke by the token itself instead of its id, as someone who found it in a log would.
    world.json(["token", "--revoke", &bob]);
    assert_eq!(world.agent("bob")["state"], "gone");
    assert_error(&supervisor.0.wait().error(), "unauthorized");
    assert!(!world.json(["audit"]).to_string().contains(&bob));
}
