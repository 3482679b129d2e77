//! Account parity for Hermes.

use serde_json::json;

use super::*;
use crate::support::{edit_json, world};

#[test]
#[ignore = "run by scripts/test --all-clients"]
fn second_home_and_its_key_are_used() {
    let world = world();
    let personal = world.hermes_model();
    let work = world.another_model(&personal);
    let config = world.home().join(".hermes-work/config.yaml");
    write(&config, fs::read_to_string(world.home().join(".hermes/config.yaml")).unwrap());
    edit_json(&config, |config| {
        config["model"]["base_url"] = json!(format!("{}/v1", work.url()));
        config["model"]["api_key"] = json!("${CORP_LLM_KEY}");
    });
    world.set_env("HERMES_HOME", config.parent().unwrap());
    world.set_env("CORP_LLM_KEY", "company");
    let case = Case::new(&world, "hermes", &[&personal, &work]);
    let control = case.observe("run-alone", |prompt| {
        world.command("hermes").args(["chat", "--query", prompt]).run().ok();
    });
    assert_eq!((&control.endpoint, control.credential.as_str()), (&work.url(), "Bearer company"));
    assert_eq!(case.spawned(&["--write"]), control);
}
