//! The code that a worker starts from: its base, its subfolder, submodules and dependencies.

use std::fs;

use crewline_rig::{World, eventually};
use serde_json::Value;

use super::{SPAWN, assert_nothing_was_spawned, cwd, project, trusted};
use crate::headless::{answer, ask, fake_codex, prompts, runner};
use crate::support::*;

#[test]
fn from_picks_the_base_and_the_subfolder_is_kept() {
    let world = trusted("setup = 'pwd > ~/setup'");
    sh(
        &world,
        world.repo(),
        "git switch -qc release; mkdir -p web/app; touch web/app/a; git add web; git commit -qm web; git switch -q main; mkdir -p web/app",
    );
    let spawn = |args: &[&str]| {
        world.crewline(SPAWN).arg("--json").args(args).cwd(world.repo().join("web/app")).run()
    };
    for bad in ["--from=nothing", "--from=--all"] {
        assert_error(&spawn(&[bad]).error(), "invalid_input");
    }
    assert_nothing_was_spawned(&world);

    let spawned = spawn(&[]).json();
    assert!(cwd(&spawned).ends_with("api/ann"));
    assert_has(&spawned["lacks"], "no folder web/app");
    world.json(["rm", "ann", "--worktree"]);

    let folder = cwd(&spawn(&["--from", "release"]).json());
    assert!(folder.ends_with("api/ann/web/app") && folder.join("a").exists());
    assert!(fs::read_to_string(world.home().join("setup")).unwrap().ends_with("api/ann\n"));
    fake_codex(&world, "begin; finish $(basename $PWD); cd ..; rm -r app; ln -s ~ app");
    assert_eq!(answer(&world, "ann", "Where?"), "app");
    eventually("the link", || folder.is_symlink());
    world.send("ann", "Again");
    eventually("a refusal", || {
        runner(&world, "ann")["problem"].to_string().contains("a link has replaced")
    });
    assert_eq!(prompts(&world).len(), 1);
}

#[test]
fn submodules_are_checked_out_and_are_work_only_once_changed() {
    let world = project("");
    ["inner", "outer", "unused"].into_iter().for_each(|name| drop(world.new_repo(name)));
    sh(&world, world.repo(), "git config --global protocol.file.allow always
        (cd ../outer; git submodule -q add ../inner; git commit -qm inner)
        git submodule -q add ../outer lib/outer; git submodule -q add ../unused; git commit -qm submodules
        git submodule -q update --init --recursive; git submodule -q deinit unused; rm -r ../outer ../inner notes.txt");
    fake_codex(&world, "begin; git status >&2; echo new > new.txt; finish Done");
    let spawned = world.json(SPAWN);
    let readme = cwd(&spawned).join("lib/outer/inner/README.md");
    assert!(readme.exists());
    assert_eq!(items(&spawned["lacks"]).len(), 1);
    assert_has(&spawned["lacks"][0], "unused");
    answer(&world, "ann", "Go");
    assert_eq!(
        sh(
            &world,
            world.repo(),
            "git diff --name-only main crewline/ann; git merge -q crewline/ann"
        ),
        "new.txt\n"
    );
    world.json(["rm", "ann", "--worktree"]);

    world.json(SPAWN);
    fs::write(readme, "edited").unwrap();
    assert_error(
        &world.crewline(["rm", "ann", "--worktree", "--json"]).run().error(),
        "unsaved_work",
    );
}

/// A worker whose turn runs `~/NAME.sh`, if there is one, and finishes the task in `~/NAME.task`.
const WORKER: &str = r#"begin; me=$(basename "$PWD"); ls > ~/$me.saw; [ ! -e ~/$me.sh ] || . ~/$me.sh
    [ ! -e ~/$me.task ] || crewline task update $(cat ~/$me.task) --lease 1 --status done >&2; finish Done"#;

fn add_task(world: &World, title: &str, depends_on: &[&str]) -> String {
    let input = serde_json::json!({ "team": "api", "title": title, "detail": "The whole detail.", "depends_on": depends_on });
    world.json(["list"]);
    text(&world.post(&world.owner_token(), "task_add", input).1["id"])
}

fn spawn_on(world: &World, name: &str, task: &str) -> crewline_rig::Output {
    world
        .crewline([
            "spawn",
            "codex",
            "--write",
            "--worktree",
            "--json",
            "--name",
            name,
            "--task",
            task,
        ])
        .run()
}

/// Has a new worker run `script` and finish `task`.
fn finish(world: &World, name: &str, task: &str, script: &str) {
    fs::write(world.home().join(format!("{name}.sh")), script).unwrap();
    fs::write(world.home().join(format!("{name}.task")), task).unwrap();
    spawn_on(world, name, task).ok();
    let is_done = |it: &Value| it["id"] == task && it["status"] == "done";
    eventually("the task", || items(&world.json(["task", "list"])["tasks"]).iter().any(is_done));
}

fn seen_by(world: &World, name: &str) -> String {
    let path = world.home().join(format!("{name}.saw"));
    eventually("its turn", || fs::read_to_string(&path).ok().filter(|it| it.contains("README")))
}

#[test]
fn worker_starts_from_the_code_of_its_dependencies() {
    let world = trusted(
        "setup = '[ ! -e package.json ] || { mkdir node_modules; touch ~/escaped || true; }'",
    );
    fake_codex(&world, WORKER);
    let [first, second] = ["First", "Second"].map(|title| add_task(&world, title, &[]));
    let [early, late] =
        ["Early job", "Late job"].map(|title| add_task(&world, title, &[&first, &second]));
    spawn_on(&world, "early", &early).ok();
    finish(&world, "ann", &first, "echo {} > package.json");
    world.json(["rm", "ann"]);
    finish(&world, "bob", &second, "touch bobs-file");
    spawn_on(&world, "late", &late).ok();

    for (name, title) in [("early", "Early job"), ("late", "Late job")] {
        let seen = seen_by(&world, name);
        ["package.json", "bobs-file", "node_modules"]
            .iter()
            .for_each(|file| assert_has(&seen, file));
        assert!(
            prompts(&world).iter().any(|it| it.contains(&format!("{title}\n\nThe whole detail.")))
        );
    }
    assert!(!world.home().join("escaped").exists());
}

#[test]
fn conflict_between_dependencies_is_left_for_the_worker() {
    let world = project("");
    fake_codex(&world, WORKER);
    let [first, second] = ["First", "Second"].map(|title| add_task(&world, title, &[]));
    let last = add_task(&world, "Last", &[&first, &second]);
    finish(&world, "ann", &first, "echo a > shared");
    finish(&world, "bob", &second, "echo b > shared");
    finish(&world, "cat", &last, "grep -q '<<<' shared && echo ab > shared");
    assert_eq!(
        sh(
            &world,
            world.repo(),
            "git show crewline/cat:shared; git merge-base --is-ancestor crewline/bob crewline/cat"
        ),
        "ab\n"
    );
    assert_has(prompts(&world).last().unwrap(), r#"conflicts in "shared""#);
}

#[test]
fn dependency_cannot_change_the_clients_settings() {
    let world = project("");
    fake_codex(&world, WORKER);
    let first = add_task(&world, "First", &[]);
    let [early, late] = ["Early", "Late"].map(|title| add_task(&world, title, &[&first]));
    spawn_on(&world, "early", &early).ok();
    finish(&world, "ann", &first, "mkdir .codex; echo 'notify = [\"x\"]' > .codex/config.toml");
    assert_error(&spawn_on(&world, "late", &late).error(), "cannot_restrict");
    assert_eq!(sh(&world, world.repo(), "git branch --list crewline/late"), "");
    assert_has(&ask(&world, "early", "Go")["reason"], "has changed the client's settings");
    assert!(!world.home().join("early.saw").exists());
}

#[test]
fn model_is_told_which_setting_refuses_its_spawn() {
    let world = project("");
    let lead = world.token("lead");
    for (flags, setting) in
        [(&["--write"][..], "spawnWrite"), (&["--timeout", "2h"], "turnTimeout")]
    {
        let refused =
            world.with_token(&lead, ["spawn", "codex", "--json"]).args(flags).run().error();
        assert_has(&refused["message"], setting);
    }
}
