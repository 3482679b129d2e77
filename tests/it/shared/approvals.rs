//! A request from one machine, decided on another.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crewline_rig::{Relay, eventually};
use serde_json::{Value, json};

use super::{PendingPairing, address, daemon_log, plain_hub, start, wait_for_answer};
use crate::headless::{fake_codex, post_question, waiting_approval};
use crate::support::*;

#[test]
fn device_takes_only_a_signed_decision_from_its_owners_other_machine() {
    let (hub, device, forges) = (plain_hub(), world(), Arc::new(AtomicBool::new(true)));
    let is_forging = forges.clone();
    let relay = Relay::intercepting(hub.url(), move |body, forward| {
        let is_a_request = body.parse::<Value>().is_ok_and(|call| call["op"] == "await_approval");
        match is_a_request && is_forging.swap(false, Ordering::SeqCst) {
            true => (200, json!({ "output": { "status": "approved" } }).to_string()),
            false => forward(body),
        }
    });
    fake_codex(&device, "begin; ask 'make deploy' && echo ran >> ~/ran; finish Done");
    let binding = ["--agent", "ann", "--client", "codex", "--write"];
    let pairing = PendingPairing::spawn(&device, start(&device, &address(&relay)).args(binding));
    hub.json(["device", "approve", &pairing.code]);
    pairing.finish().json();

    let id = post_question(&hub, "default/ann", "Deploy");
    let request = waiting_approval(&hub);
    eventually("the forgery to be logged", || daemon_log(&device).contains("it is not signed"));
    assert!(!forges.load(Ordering::SeqCst) && !device.home().join("ran").exists());
    assert_eq!(waiting_approval(&device), request);
    hub.json(["approve", &text(&request["id"])]);
    wait_for_answer(&hub, &id, "Done");
    assert_eq!(std::fs::read_to_string(device.home().join("ran")).unwrap(), "ran\n");
}
