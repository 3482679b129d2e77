//! Approving and telling apart devices, from a browser that is signed in.

use crewline_rig::{World, http};
use serde_json::{Value, json};

use super::{assert_no_page_errors, audit_each_theme_and_width, open};
use crate::headless::fake_codex;
use crate::shared::{PendingPairing, plain_hub, start};
use crate::support::{Crewline, assert_has, items, text, world};

fn ask_to_pair(hub: &World, agent: &str) -> (World, PendingPairing) {
    let device = world();
    fake_codex(&device, "begin; finish Hello");
    let args = ["--agent", agent, "--client", "codex", "--device-name", "ubuntu"];
    let asking = PendingPairing::spawn(&device, start(&device, &hub.url()).args(args));
    (device, asking)
}

fn post_form(hub: &World, path: &str, body: &str) -> (u16, String) {
    let kind = [("Content-Type", "application/x-www-form-urlencoded")];
    http("POST", &format!("{}{path}", hub.url()), &kind, body.as_bytes()).unwrap()
}

/// Starts a pairing request whose device never polls for the result, and returns its user code.
fn abandoned_code(hub: &World) -> String {
    let (_, answer) = post_form(hub, "/oauth/device_authorization", "client_id=gone");
    text(&answer.parse::<Value>().unwrap()["user_code"])
}

#[test]
fn owner_approves_device_and_tells_same_named_devices_apart() {
    let hub = plain_hub();
    let page = open(&hub);
    let (device, asking) = ask_to_pair(&hub, "ann");
    page.step(json!(["goto", asking.event["url"]]));
    page.see(&text(&asking.event["hub_key"]));
    page.see("Sign out");
    audit_each_theme_and_width(&page, "Pairing");
    page.step(json!(["clickTwice", "Approve", true]));
    page.see("ubuntu is now a device of yours");
    assert_eq!(asking.finish().json()["device"]["owner"], "local");
    assert!(!page.text().contains("No device is waiting"));

    page.step(json!(["goto", format!("{}/device?code={}", hub.url(), abandoned_code(&hub))]));
    page.see("Sign out");
    page.click("Approve");
    page.see("gone is approved, and has yet to finish pairing");

    hub.json(["owner", "add", "alice"]);
    let (_other, asking) = ask_to_pair(&hub, "bob");
    hub.json(["device", "approve", &asking.code, "--owner", "alice"]);
    asking.finish().ok();
    page.follow("Devices");
    page.see("This browser");
    for listed in items(&hub.json(["device", "list"])["devices"]) {
        let [id, owner] = ["id", "owner"].map(|field| text(&listed[field]));
        page.click(&format!("Revoke ubuntu ({id})"));
        page.see(&format!("Revoke ubuntu ({id}), which is {owner}'s"));
        page.step(json!(["confirm", "Cancel"]));
    }
    audit_each_theme_and_width(&page, "Paired-Devices");
    assert_no_page_errors(&page);

    // A device can be stolen, so a browser that it signed in can approve no other.
    let (page, code) = (open(&device), abandoned_code(&hub));
    page.evaluate(&format!("location.hash = 'view=pair&code={code}'"));
    page.click("Approve");
    page.see("credential is not enough");
}

#[test]
fn token_form_can_be_resubmitted_and_does_not_claim_pairing() {
    let hub = plain_hub();
    let form = format!("code={}&token={}&verdict=approve", abandoned_code(&hub), hub.owner_token());
    for _ in 0..2 {
        let (status, page) = post_form(&hub, "/device", &form);
        assert_eq!(status, 200, "{page}");
        assert_has(page, "becomes a device of");
    }
}
