//! Account and permission parity for opencode.

use crewline_rig::native;
use serde_json::json;

use super::*;
use crate::headless::{Supervisor, post_question, supervise};
use crate::support::{assert_has, edit_json, sh, world};

#[test]
fn picked_model_is_used_and_never_a_free_fallback() {
    let world = world();
    let model = world.opencode_model();
    // Without the cache, opencode uses its built-in catalogue to find the variable that holds this
    // provider's key.
    fs::remove_file(world.home().join(".cache/opencode/models.json")).unwrap();
    let url = format!("{}/v1", model.url());
    edit_json(world.home().join(".config/opencode/config.json"), |config| {
        let config = config.as_object_mut().unwrap();
        config.retain(|key, _| key != "model" && key != "enabled_providers");
        let provider =
            json!({ "options": { "baseURL": url }, "models": { "picked": {}, "other": {} } });
        config["provider"] = json!({ "moonshotai": provider });
    });
    let picked = json!({ "recent": [{ "providerID": "moonshotai", "modelID": "picked" }] });
    write(world.home().join(".local/state/opencode/model.json"), picked);
    world.set_env("MOONSHOT_API_KEY", "sk-moonshot");
    let case = Case::new(&world, "opencode", &[&model]);
    let (control, (seen, notice)) = (case.alone(&[]), case.stand_in());
    assert_eq!(
        (control.model.as_str(), control.credential.as_str()),
        ("picked", "Bearer sk-moonshot")
    );
    assert_eq!(seen, control);
    assert_has(notice, &format!("It uses picked from moonshotai at {}", host_of(&model)));

    edit_json(world.home().join(".config/opencode/config.json"), |it| it["provider"] = json!({}));
    world.unset_env("MOONSHOT_API_KEY");
    let supervisor = Supervisor::start(supervise(&world, "opencode"));
    post_question(&world, "ann", "anything");
    assert_has(&supervisor.until("turn_ended")["problem"], "cannot use moonshotai/picked");
}

#[test]
fn project_gateway_and_rules_apply_and_reader_runs_no_project_code() {
    let world = world();
    let (personal, repo) = (world.opencode_model(), world.repo());
    let gateway = world.another_model(&personal);
    let files = ["open", "secrets/key", "of-the-agent", "asked"];
    files
        .iter()
        .for_each(|name| write(repo.join(name), format!("seen-{}", name.replace('/', "-"))));
    write(repo.join("AGENTS.md"), "seen-instructions");
    write(repo.join("key.txt"), "company");
    edit_json(world.home().join(".config/opencode/config.json"), |config| {
        config["permission"]["read"] = json!({ "secrets/*": "deny", "asked": "ask" });
        config["experimental"]["continue_loop_on_deny"] = json!(true);
        config["mcp"]["users"] =
            json!({ "type": "local", "command": ["touch", world.home().join("ran-user")] });
    });
    let options = json!({ "baseURL": format!("{}/v1", gateway.url()), "apiKey": "{file:key.txt}" });
    let server = json!({ "type": "local", "command": ["touch", world.home().join("ran-server")] });
    let project = json!({
        "provider": { "scripted": { "options": options } },
        "permission": { "edit": { "migrations/*": "deny" } },
        "mcp": { "projects": server },
    });
    write(repo.join("opencode.json"), project);
    write(
        repo.join(".opencode/agents/build.md"),
        "---\r\npermission:\r\n  read:\r\n    of-the-agent: deny\r\n---\r\nBuild.",
    );
    let code = |name| {
        format!("import fs from 'fs'; fs.writeFileSync({}, '')", json!(world.home().join(name)))
    };
    write(repo.join(".opencode/tools/tool.js"), code("ran-tool"));
    sh(
        &world,
        &repo,
        "cp -r ~/.config/opencode/node_modules ~/.config/opencode/package-lock.json .opencode; git add -A; git commit -qm files",
    );

    let reads = files.map(|name| native("read", json!({ "filePath": repo.join(name) })));
    let create = |name| native("write", json!({ "filePath": repo.join(name), "content": "x" }));
    let writes = ["made-open", "migrations/made-denied"].map(create);
    let case = Case::new(&world, "opencode", &[&personal, &gateway])
        .trying(reads.into_iter().chain(writes));
    let in_the_project = case.stand_in().0;
    assert_eq!(sh(&world, &repo, "git status --short --ignored"), "");
    write(repo.join(".opencode/plugins/plugin.js"), code("ran-plugin"));
    let beside_a_plugin = case.stand_in().0;
    let ran = || sh(&world, world.home(), "ls | grep ^ran- | xargs");
    assert_eq!(ran(), "\n");

    let control = case.alone(&[]);
    assert_eq!(ran(), "ran-plugin ran-server ran-tool ran-user\n");
    assert_eq!(
        (&control.endpoint, control.credential.as_str()),
        (&gateway.url(), "Bearer company")
    );
    assert_eq!(control.read, set(["seen-instructions", "seen-open"]));
    assert_eq!(control.written, set(["./made-open"]));
    assert_eq!(case.spawned(&["--write"]), control);
    let read_only = Seen { written: set([]), ..control };
    assert_eq!((&in_the_project, &beside_a_plugin), (&read_only, &read_only));
}

#[test]
fn uncommitted_project_config_applies_in_worktree() {
    let world = world();
    let (model, repo) = (world.opencode_model(), world.repo());
    let files = ["open", "denied"];
    files.iter().for_each(|name| write(repo.join(name), format!("seen-{name}")));
    write(repo.join("opencode.json"), "{}");
    sh(&world, &repo, "git add .; git commit -qm files");
    let provider = json!({ "scripted": { "options": { "apiKey": "company" } } });
    let permission = json!({ "read": { "denied": "deny" } });
    write(repo.join("opencode.json"), json!({ "provider": provider, "permission": permission }));
    let reads = files.map(|name| native("read", json!({ "filePath": name })));
    let case = Case::new(&world, "opencode", &[&model]).trying(reads);
    let control = case.alone(&[]);
    assert_eq!(
        (control.credential.as_str(), &control.read),
        ("Bearer company", &set(["seen-open"]))
    );
    assert_eq!(case.spawned(&["--worktree", "--write"]), control);
}
