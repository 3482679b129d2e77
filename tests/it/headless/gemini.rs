//! How a Gemini CLI turn interacts with user, project and administrator settings.

use std::fs;
use std::path::Path;

use crewline_rig::{World, say, tool};
use serde_json::{Value, json};

use super::{Supervisor, answer, output_of, post_question, supervise};
use crate::support::{Crewline, assert_has, world};

fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

#[test]
fn tools_need_no_install_and_only_writer_runs_hooks_and_servers() {
    let world = world();
    let model = world.gemini_model();
    let [hook, server] = ["hook-ran", "server-ran"].map(|name| world.home().join(name));
    let path = world.home().join(".gemini/settings.json");
    let mut settings: Value = fs::read_to_string(&path).unwrap().parse().unwrap();
    let touch = json!({ "type": "command", "command": format!("touch {}", hook.display()) });
    settings["hooks"]["BeforeAgent"] = json!([{ "hooks": [touch] }]);
    settings["hooksConfig"]["enabled"] = json!(true);
    settings["mcpServers"]["other"] = json!({ "command": "touch", "args": [server] });
    settings["context"]["includeDirectories"] = json!(["~/notes"]);
    write(&path, &settings.to_string());
    let of_project = json!({ "hooks": { "SessionStart": [{ "hooks": [touch] }] } });
    write(&world.repo().join(".gemini/settings.json"), &of_project.to_string());
    write(&world.home().join("notes/kept-at-home.txt"), "");
    write(&world.home().join(".gemini/GEMINI.md"), "the-persons-memory");

    for (question, writes) in [("only-read", false), ("may-write", true)] {
        let supervisor =
            Supervisor::start(supervise(&world, "gemini").args(writes.then_some("--write")));
        let body = format!("by-tool-{writes}");
        let report = tool("send_message", json!({ "to": "human", "body": body }));
        model.when(question, [report, say("reported")]);
        assert_eq!(answer(&world, "ann", question), "reported");
        let sender = world.log().into_iter().find(|it| it["body"] == body);
        assert_eq!(sender.unwrap_or_default()["from"], "ann", "{}", output_of(&world, "ann"));
        assert_eq!((hook.exists(), server.exists()), (writes, writes));
        let shown = model.wait_for(question).text();
        assert_has(&shown, "the-persons-memory");
        assert_has(&shown, "kept-at-home.txt");
        supervisor.end();
    }
    assert_eq!(fs::read_to_string(&path).unwrap(), settings.to_string());
}

/// Writes `text` to `file` in the repository, runs a turn that must fail, and returns its
/// `turn_ended` event. A stub replaces the real client.
fn refusal(file: &str, text: &str, prepare: fn(&World)) -> String {
    let world = world();
    world.add_script("gemini", "echo started >&2");
    world.set_env("GEMINI_CLI_TRUST_WORKSPACE", "true");
    write(&world.repo().join(file), text);
    prepare(&world);
    let supervisor = Supervisor::start(supervise(&world, "gemini"));
    post_question(&world, "ann", "anything");
    let ended = supervisor.until("turn_ended");
    assert_eq!(ended["ending"], "failed");
    ended.to_string()
}

#[test]
fn settings_that_override_the_turns_own_are_refused() {
    const PROJECT: &str = ".gemini/settings.json";
    let hooks_on = r#"{ "hooksConfig": { "enabled": true } }"#;
    for (file, text, cause) in [
        (PROJECT, hooks_on, "turns hooks on"),
        (PROJECT, r#"{ "hooksConfig": null }"#, "turns hooks on"),
        (PROJECT, r#"{ "mcpServers": { "crewline": { "command": "x" } } }"#, "would replace"),
        (PROJECT, r#"{ "tools": { "sandbox": { "enabled": true } } }"#, "sandbox"),
        (".gemini/.env", "export GEMINI_SANDBOX='docker'\n", "sandbox"),
        (PROJECT, r#"{ "hooksConfig": { "enabled": false }, "mcpServers": {} }"#, "started"),
        (".env", "GEMINI_SANDBOX=false # for now\nGEMINI_SANDBOX_IMAGE=x\n", "started"),
    ] {
        assert_has(refusal(file, text, |_| ()), cause);
    }
    let as_administrators = |world: &World| {
        let path = world.repo().join("system.json");
        world.set_env("GEMINI_CLI_SYSTEM_SETTINGS_PATH", path.to_str().unwrap());
    };
    assert_has(refusal("system.json", hooks_on, as_administrators), "turns hooks on");
    let unboxed = |world: &World| world.set_env("GEMINI_SANDBOX", "false");
    assert_has(refusal(PROJECT, r#"{ "tools": { "sandbox": true } }"#, unboxed), "started");
}
