//! Account and permission parity for Gemini CLI.

use crewline_rig::native;
use serde_json::json;

use super::*;
use crate::support::{assert_error, assert_has, edit_json, sh, world};

#[test]
fn second_home_and_project_gateway_apply_in_worktree() {
    let world = world();
    let personal = world.gemini_model();
    let gateway = world.another_model(&personal);
    ["GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL"].iter().for_each(|name| world.unset_env(name));
    sh(
        &world,
        world.home(),
        "mkdir work; cp -r .gemini work; sed -i s/scripted-model/work-model/ work/.gemini/settings.json",
    );
    world.set_env("GEMINI_CLI_HOME", world.home().join("work"));
    let dotenv = format!(
        "GEMINI_API_KEY='company'\r\nexport GOOGLE_GEMINI_BASE_URL={} # ours\r\n",
        gateway.url()
    );
    write(world.repo().join(".gemini/.env"), dotenv);
    let case = Case::new(&world, "gemini", &[&personal, &gateway]);
    let (control, (seen, notice)) = (case.alone(&[]), case.stand_in());
    assert_eq!((&control.endpoint, control.credential.as_str()), (&gateway.url(), "company"));
    assert_eq!(seen, control);
    assert_has(notice, &format!("It uses work-model from Google at {}", host_of(&gateway)));
    assert_eq!(case.spawned(&["--worktree"]), control);

    fs::remove_file(world.home().join("work/.gemini/trustedFolders.json")).unwrap();
    assert_error(&refusal(&world, "gemini"), "cannot_restrict");
}

#[test]
fn policies_and_guard_hooks_apply() {
    let world = world();
    let (model, repo) = (world.gemini_model(), world.repo());
    let files = ["open", "denied", "asked", "guarded"];
    files.iter().for_each(|name| write(repo.join(format!("{name}.txt")), format!("seen-{name}")));
    let rule = |pattern, decision| {
        let tools = r#"["read_file", "write_file"]"#;
        format!(
            "[[rule]]\ntoolName = {tools}\nargsPattern = \"{pattern}\"\ndecision = \"{decision}\"\npriority = 500\n"
        )
    };
    write(world.home().join(".gemini/policies/mine.toml"), rule("asked", "ask_user"));
    write(world.home().join("company/policy.toml"), rule("denied", "deny"));
    edit_json(world.home().join(".gemini/settings.json"), |settings| {
        settings["adminPolicyPaths"] = json!(["~/company"]);
    });
    let reads =
        files.map(|name| native("read_file", json!({ "file_path": format!("{name}.txt") })));
    let create = |name| native("write_file", json!({ "file_path": name, "content": "x" }));
    let writes = ["made-open", "made-denied", "made-asked"].map(create);
    let case = Case::new(&world, "gemini", &[&model]).trying(reads.into_iter().chain(writes));
    let (reader, writer) = (case.stand_in().0, case.spawned(&["--write"]));

    let hook = |command: &str| json!([{ "hooks": [{ "type": "command", "command": command }] }]);
    edit_json(world.home().join(".gemini/settings.json"), |settings| {
        settings["hooks"]["BeforeTool"] =
            hook("if grep -q guarded; then echo refused >&2; exit 2; fi");
        settings["hooks"]["BeforeAgent"] = hook("touch ~/hook-ran");
    });
    let guarded = case.stand_in().0;
    assert!(!world.home().join("hook-ran").exists());
    let control = case.alone(&["--approval-mode", "auto_edit"]);
    assert_eq!((&control.read, &control.written), (&set(["seen-open"]), &set(["./made-open"])));
    let unguarded = set(["seen-guarded", "seen-open"]);
    assert_eq!((&reader.read, &writer.read), (&unguarded, &unguarded));
    assert_eq!(Seen { read: control.read.clone(), ..writer }, control);
    assert_eq!(guarded, Seen { written: set([]), ..control });

    // A project hook that is missing from the worktree is added to the user's hooks and does not
    // replace them.
    sh(&world, &repo, "git add .; git commit -qm files");
    write(repo.join(".gemini/settings.json"), json!({ "hooks": { "BeforeTool": hook("true") } }));
    assert_eq!(case.spawned(&["--worktree"]), guarded);
}
