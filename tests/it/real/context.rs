//! How much context Crewline adds to a session that never uses it, measured at the model server.

use crewline_rig::{Request, World};

use super::{Client, install};
use crate::support::{Crewline, world};

/// Returns a session's second request, by which time everything has loaded.
fn request_of(world: &World, client: Client, is_installed: bool) -> Request {
    let window = client.window(world).open();
    assert!(!window.has_dialog());
    if is_installed {
        world.wait_for_state(client.name(), "idle");
    }
    for prompt in ["first prompt", "second prompt"] {
        window.submit(prompt);
        client.model(world).wait_for(prompt);
        window.wait_idle();
    }
    client.model(world).wait_for("second prompt")
}

fn assert_within_limit(client: Client, codex_model: &str) {
    let fresh_world = || {
        let world = world();
        world.use_codex_model(codex_model);
        world
    };
    let without = request_of(&fresh_world(), client, false);
    let with = request_of(&install(fresh_world()), client, true);

    let body = with.body.to_string();
    for shown in ["wait for its answer", "Answer a message by its id", "never poll"] {
        assert!(body.contains(shown), "the model is not shown {shown:?}");
    }
    assert!(body.contains(if client == Client::Claude {
        "crewline:agents"
    } else {
        "crewline-ask-other-agents"
    }));
    let added = with.bytes - without.bytes;
    // Codex has a higher limit, because it cannot defer individual tools.
    let limit = if client == Client::Claude { 6000 } else { 10_000 };
    assert!(added <= limit, "Crewline adds {added} bytes to each request");
}

#[test]
fn claude_stays_within_the_limit() {
    assert_within_limit(Client::Claude, "scripted-model");
}

#[test]
fn codex_stays_within_the_limit() {
    assert_within_limit(Client::Codex, "scripted-model");
}

#[test]
fn codex_stays_within_the_limit_under_real_model_names() {
    assert_within_limit(Client::Codex, "gpt-6.1-sol");
    assert_within_limit(Client::Codex, "gpt-5.5");
}
