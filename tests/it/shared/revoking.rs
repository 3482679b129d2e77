//! Which tokens are revoked with a device, and how the commands report them.

use serde_json::json;

use super::*;

fn status_of(hub: &World, token: &str) -> u16 {
    hub.post(token, "list_agents", json!({})).0
}

#[test]
fn revoking_device_revokes_its_tokens_unless_kept() {
    let hub = plain_hub();
    let device = device_with_fake_codex(&hub, &hub.url(), "");
    let (kept, ended) = (device.token("kept"), device.token("ended"));
    let tokens = hub.json(["token", "--list"]);
    let id_of = |name: &str| {
        text(&items(&tokens["tokens"]).iter().find(|it| it["agent"] == name).unwrap()["id"])
    };
    let id = text(&device.json(["status"])["device"]["id"]);

    let said = hub.crewline(["device", "revoke", &id, "--keep", &id_of("kept")]).run().ok().stdout;

    assert_has(&said, &format!("These tokens ended with it: {}.", id_of("ended")));
    assert_has(&said, &format!("These were kept: {}.", id_of("kept")));
    assert_eq!([&kept, &ended].map(|token| status_of(&hub, token)), [200, 401]);
}

#[test]
fn leave_and_uninstall_list_revoked_tokens() {
    let hub = plain_hub();
    for command in [&["device", "leave"][..], &["uninstall", "--yes"]] {
        let device = device_with_fake_codex(&hub, &hub.url(), "");
        let token = device.token("ci");
        let said = device.crewline(command).run().ok().stdout;
        assert_has(said, "These tokens ended with it: ");
        assert_eq!(status_of(&hub, &token), 401);
        hub.json(["rm", "default/ann"]);
    }
}
