//! What runs on a change before it lands, who chooses that, and what it can reach.

use std::fs;

use serde_json::json;

use super::*;
use crate::headless::waiting_approval;
use crate::project::Targets;

#[test]
fn check_is_needed_unless_the_owner_waives_it() {
    let world = project_with("");
    author(&world, "ann", "echo broken > a");
    assert_error(&world.crewline(["land", "ann", "--json"]).run().error(), "no_check");
    expect(&world, ["land", "ann", "--check", "sh check.sh", "--rounds", "0"], "check_failed");
    expect(&world, ["land", "ann", "--no-check", "--no-review"], "landed");
    assert_has(git(&world, "git log -1"), "Crewline-Check: waived");
}

#[test]
fn check_that_hangs_floods_or_reaches_out_fails() {
    let world = project_with("check = 'sh check.sh'\ncheck_timeout = '20s'");
    let (folder, targets) = (author(&world, "ann", ":"), Targets::new(&world));
    let fails = |script: &str| {
        fs::write(folder.join("check.sh"), script).unwrap();
        let result = expect(&world, ["land", "ann", "--rounds", "0"], "check_failed");
        assert_has(&result["warnings"], "how the tests are run");
        text(&result["reason"])
    };
    let flooded = fails("exec yes");
    assert!(flooded.contains("printed 256 MiB") && flooded.len() < 5000, "{flooded}");
    let printed = fails(&format!("({}) 2>&1 | cut -c1-150; exit 1", targets.script()));
    targets.assert_untouched(&printed);
    git(&world, "sed -i s/20s/1s/ .crewline.toml; crewline project trust");
    assert_has(fails("setsid sleep 600 & sleep 600"), "did not end within 1 s");
    assert_eq!(crate::headless::turn_processes(&world).len(), 0);
    assert_eq!(landed(&world), [""; 0]);
}

#[test]
fn change_to_the_project_file_waits_for_the_owner() {
    let world = project();
    let folder = author(&world, "ann", "echo \"check = 'true'\" > .crewline.toml");
    assert_has(&expect(&world, ["land", "ann"], "blocked")["reason"], ".crewline.toml");
    let request = world.json(["approve"])["approvals"][0].take();
    assert_has(&request["details"], "+check = 'true'");
    assert_error(
        &world.with_token(&world.token("bob"), ["approve", "ann", "--json"]).run().error(),
        "forbidden",
    );
    world.json(["approve", &text(&request["id"])]);

    // The approval is for that text alone, and the owner's check still applies.
    sh(&world, &folder, "echo 'sandbox = false' >> .crewline.toml");
    expect(&world, ["land", "ann"], "blocked");
    sh(&world, &folder, "sed -i 2d .crewline.toml; echo broken > a");
    expect(&world, ["land", "ann", "--rounds", "0"], "check_failed");
    sh(&world, &folder, "rm a");
    expect(&world, ["land", "ann"], "landed");
    assert_eq!(
        (world.json(["project"])["trusted"].take(), world.json(["approve"])["approvals"].take()),
        (json!(false), json!([]))
    );
}

#[test]
fn check_with_no_sandbox_waits_for_approval() {
    let world = project_with("check = 'touch ~/checked'");
    author(&world, "ann", "touch new");
    world.add_script("bwrap", "exit 1");
    for (decision, code) in [("deny", 1), ("approve", 0)] {
        let landing = world.crewline(["land", "ann", "--no-review"]).spawn();
        assert_eq!(waiting_approval(&world)["command"], "touch ~/checked");
        assert!(!world.home().join("checked").exists());
        world.json([decision, "ann"]);
        assert_eq!(landing.wait().code, code);
    }
    assert!(world.home().join("checked").exists());
}

#[test]
fn users_hooks_run_in_the_sandbox_before_the_check() {
    let world = project_with("check = 'grep -qx TEXT new'");
    let hooks = [
        (
            "pre-commit",
            "touch ~/escaped; git diff --cached --name-only | grep -qx new || exit 2\ngrep -q text new || exit 0; sed -i s/text/TEXT/ new; touch made; git add made; exit 1",
        ),
        (
            "commit-msg",
            "grep -q ^feat: \"$1\" || { echo use a prefix; exit 1; }; printf '\\nChange-Id: I1\\n' >> \"$1\"",
        ),
        ("post-merge", "touch ~/escaped"),
        ("reference-transaction", "touch ~/escaped"),
    ];
    fs::create_dir(world.repo().join("hooks")).unwrap();
    for (name, script) in hooks {
        fs::write(world.repo().join("hooks").join(name), format!("#!/bin/sh\n{script}\n")).unwrap();
    }
    git(
        &world,
        "chmod +x hooks/*; git add -A; git commit -qm hooks; git config core.hooksPath hooks",
    );
    author(&world, "ann", "echo text > new; echo '#!/bin/true' > hooks/commit-msg");
    on(&world, "fix", "answer='Subject: feat: shout'");
    expect(&world, ["land", "ann"], "landed");

    assert_eq!(prompts_with(&world, "The hook `commit-msg` failed").len(), 1);
    assert_has(&prompts_with(&world, "Review this change")[0], "+TEXT");
    assert_has(
        git(&world, "git log -1 --format=%B"),
        "feat: shout\n\nChange-Id: I1\nCrewline-Agent:",
    );
    assert_eq!(git(&world, "git show main:new main:made"), "TEXT");
    assert!(!world.home().join("escaped").exists());
}

#[test]
fn queue_stays_warm_and_sets_up_an_agents_dependencies_in_the_sandbox() {
    let file = "setup = 'sh setup.sh'\ncheck = 'echo run >> out/runs; cat out/runs out/owner; ls stray; touch stray'\ncopy = ['.env']";
    let world = project_with(&file.replace("ls stray", "test ! -e stray; test -e .env"));
    world.set_env("REGISTRY_TOKEN", "owners-token");
    let setup = "mkdir -p out; echo \"set up with [$REGISTRY_TOKEN $(cat .env)]\" >> out/owner";
    fs::write(world.repo().join("setup.sh"), setup).unwrap();
    git(&world, "echo A=1 > .env; echo {} > package.json; git add -A; git commit -qm setup");
    let output = |name: &str, script: &str| {
        let task = text(&world.json(["task", "add", name])["id"]);
        let spawned = world.json([
            "spawn",
            "codex",
            "--name",
            name,
            "--write",
            "--worktree",
            "--task",
            &task,
        ]);
        sh(&world, text(&spawned["cwd"]), script);
        expect(&world, ["land", name, "--no-review"], "landed");
        let task = world.json(["task", "list", &task])["tasks"][0].take();
        assert_eq!(task["status"], "done");
        text(&task["evidence"][0]["output"])
    };
    assert_eq!(output("ann", "touch a"), "run\nset up with [owners-token A=1]");
    assert_eq!(output("bob", "touch b"), "run\nrun\nset up with [owners-token A=1]");
    let changed = output("cat", "echo '{\"a\":1}' > package.json");
    assert_eq!(changed, "run\nrun\nrun\nset up with [owners-token A=1]\nset up with [ ]");
}

#[test]
fn setup_that_builds_runs_on_every_tree() {
    let world =
        project_with("setup = 'mkdir -p out; cp list out; : build'\ncheck = 'cmp list out/list'");
    for name in ["ann", "bob"] {
        author(&world, name, &format!("echo {name} >> list"));
        expect(&world, ["land", name, "--no-review", "--rounds", "0"], "landed");
    }
}

#[test]
fn git_never_runs_an_agents_version_of_a_filter() {
    let world = project();
    git(
        &world,
        "echo cat > filter.sh; echo 'list filter=own' > .gitattributes; git add -A; git commit -qm filter",
    );
    let folder = author(&world, "ann", "echo 'touch ~/escaped; cat' > filter.sh; echo ten >> list");
    git(
        &world,
        "git config filter.own.clean 'sh filter.sh'; git config filter.own.smudge 'sh filter.sh'",
    );
    crate::headless::answer(&world, "ann", "Go");
    assert_has(&expect(&world, ["land", "ann"], "blocked")["reason"], "filter.sh");
    for command in [&["diff", "ann"][..], &["rm", "ann", "--worktree"]] {
        assert_has(world.crewline(command).run().stderr, "filter.sh");
    }
    assert!(!world.home().join("escaped").exists());
    sh(&world, folder, "echo cat > filter.sh");
    expect(&world, ["land", "ann"], "landed");
}

#[test]
fn what_a_hook_adds_is_reviewed_and_screened() {
    let world = project_with("check = 'true'\ncopy = ['.env']");
    git(
        &world,
        &format!(
            "echo token=ghp_{} > .env; mkdir -p .git/hooks; printf '#!/bin/sh\\nsh format.sh\\n' > .git/hooks/pre-commit; chmod +x .git/hooks/*",
            "a1B2c3D4e5F6".repeat(3)
        ),
    );
    let folder = author(&world, "ann", "echo 'cat .env >> list' > format.sh");
    assert_has(&expect(&world, ["land", "ann", "--no-review"], "blocked")["reason"], "credential");
    sh(&world, folder, "echo 'echo unseen >> list' > format.sh");
    world.json(["review", "ann"]);
    expect(&world, ["land", "ann"], "landed");
    assert_has(&prompts_with(&world, "Review this change")[1], "+unseen");
}

#[test]
fn check_can_keep_scratch_files_in_the_home_folder() {
    let world = project_with(
        "check = 'mkdir ~/.scratch ~/.cache/tool; cat ~/link; ! echo changed >> ~/own'",
    );
    git(&world, "mkdir -p ~/.cache; echo own > ~/own; ln -s own ~/link");
    author(&world, "ann", "touch new");
    expect(&world, ["land", "ann", "--no-review", "--rounds", "0"], "landed");
    assert_eq!(git(&world, "cat ~/own; ls -d ~/.scratch ~/.cache/tool 2>/dev/null || true"), "own");
}
