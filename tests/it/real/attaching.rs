//! A model cannot attach files that its client's settings forbid it to read.

use std::fs;

use crewline_rig::{World, say, tool};
use serde_json::json;

use super::{Client, for_each_client, installed_to};
use crate::support::*;

for_each_client!(
    [claude: Claude, codex: Codex; gemini: Gemini, opencode: Opencode, qwen: Qwen, kilo: Kilo]:
    denied_file_is_not_attached,
);

/// Denies read access to `customers/`, using the client's own kind of setting.
fn deny_customers(client: Client, world: &World) {
    let (file, text) = match client {
        Client::Claude => (
            ".claude/settings.json",
            json!({ "permissions": { "deny": ["Read(./customers/**)"] } }).to_string(),
        ),
        Client::Codex => {
            let file = world.home().join(".codex/config.toml");
            let config = format!(
                "default_permissions = 'mine'\n{}\n[permissions.mine]\nextends = ':workspace'\n\
                 [permissions.mine.filesystem.':workspace_roots']\ncustomers = 'deny'\n",
                fs::read_to_string(&file).unwrap()
            );
            return fs::write(file, config).unwrap();
        }
        Client::Gemini => (".geminiignore", "\u{feff}# Private\r\ncustomers/\r\n".to_owned()),
        Client::Qwen => (
            ".qwen/settings.json",
            json!({ "permissions": { "deny": ["Read(./customers/**)"] } }).to_string(),
        ),
        Client::Kilo => (".kilocodeignore", "customers/\n".to_owned()),
        Client::Pi | Client::Copilot => panic!("it has no such setting"),
        Client::Opencode => (
            "opencode.json",
            json!({ "permission": { "read": { "customers/*": "deny" } } }).to_string(),
        ),
    };
    let file = world.repo().join(file);
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, text).unwrap();
}

fn denied_file_is_not_attached(client: Client) {
    let world = installed_to(&[client]);
    let model = client.model(&world);
    deny_customers(client, &world);
    let script = "mkdir customers; echo Ada > customers/list; git add .; git commit -qm More
                  echo Grace >> customers/list; ln -s customers/list link; echo fresh > new";
    sh(&world, world.repo(), script);
    let send =
        |entry| tool("send_message", json!({ "to": "human", "body": "see", "attach": [entry] }));
    model
        .when("Send them", [send("customers/list"), send("link"), send("diff"), say("All tried.")]);

    client.open(&world).submit("Send them");

    let told = model.wait_for("left_out").text();
    for refusal in ["customers/list cannot be attached", "link cannot be attached"] {
        assert_has(&told, refusal);
    }
    assert_has(model.wait_for("left_out").fresh, "settings do not let it be read");
    let [sent] = &world.log()[..] else { panic!("only the diff was to be sent") };
    let body = text(&sent["body"]);
    assert!(body.contains("+fresh") && !body.contains("Ada") && !body.contains("Grace"), "{body}");

    let spawn = ["spawn", client.name(), "--name", "ann", "Send them"];
    let question = text(&world.json(spawn)["id"]);
    assert_eq!(crate::headless::later_answer(&world, &question), "All tried.");
    let headless = world.log().into_iter().filter(|it| it["from"] == "ann" && it["to"] == "human");
    let bodies: String = headless.map(|it| text(&it["body"])).collect();
    assert!(bodies.contains("+fresh") && !bodies.contains("Grace"), "{bodies}");

    // The rule applies only to that client, not to the user.
    let own = world.json(["send", "me", "see", "--attach", "customers/list"]);
    assert_eq!(own["attached"]["files"], json!(["customers/list"]));
}
