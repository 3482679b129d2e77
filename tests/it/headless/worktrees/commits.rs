//! What a runner commits after a turn, and how it reports the result.

use std::fs;

use crewline_rig::{Gate, eventually, fail, tool};

use super::*;
use crate::headless::{Supervisor, post_question};

#[track_caller]
fn committed(world: &World, name: &str) -> String {
    in_repo(world, &format!("git diff --name-only main...crewline/{name}"))
}

#[test]
fn ignored_files_are_reported_and_kept_except_build_output() {
    let world = world();
    in_repo(
        &world,
        "printf 'plans/\\ntarget/\\n*.pyc\\n' > .gitignore; git add .; git commit -qm ignore",
    );
    let ann = spawn(&world, "ann");
    sh(&world, &ann, "mkdir -p target/debug lib; touch target/debug/app lib/a.pyc");
    let told = turn(&world, "ann", [write("plans/next.md", "The plan\n")]);
    assert_has(
        &told,
        r#"Changes: none; left uncommitted in the folder: ignored files ("plans/")."#,
    );
    assert_removal_refused(&world, "ann", "plans/");

    fs::remove_file(ann.join("plans/next.md")).unwrap();
    world.json(["rm", "ann", "--worktree"]);
    assert_nothing_is_left(&world);
}

#[test]
fn credentials_and_outside_links_are_reported_not_committed() {
    let world = world();
    let ann = spawn(&world, "ann");
    let script = r#"echo KEY=1 > .env; echo KEY= > .env.example; echo a > staged.key; git add staged.key
        ln -s "$HOME" node_modules; ln -s ../../outside up; ln -s README.md inside
        touch "$(printf 'odd\377name')""#;
    sh(&world, &ann, script);
    let told = turn(&world, "ann", [write("code.txt", "code\n")]);
    assert_eq!(committed(&world, "ann"), ".env.example\ncode.txt\ninside\n\"odd\\377name\"\n");
    for named in [r#"credentials (".env", "staged.key")"#, r#"("node_modules")"#, r#"("up")"#] {
        assert_has(&told, named);
    }
    in_repo(&world, "git merge --quiet crewline/ann");
    assert_removal_refused(&world, "ann", ".env");
    sh(&world, &ann, "rm .env staged.key up");
    world.json(["rm", "ann", "--worktree"]);
    assert!(world.crewline_home().exists(), "the link was followed");
}

#[test]
fn ignore_rules_apply_from_every_location() {
    let world = world();
    world.json(["config", "set", "headlessEnv", "GIT_CONFIG_*"]);
    let rules = r#"echo global > ~/rules; git config -f ~/other-config core.excludesFile ~/rules
        mkdir -p ~/xdg/git; echo xdg > ~/xdg/git/ignore
        echo counted > ~/counted; echo relative > .my-rules; echo uncommitted > .gitignore"#;
    in_repo(&world, rules);
    let at_home = |path| world.home().join(path).display().to_string();
    let setting = |value| {
        let key = "core.excludesFile".to_owned();
        vec![
            ("GIT_CONFIG_COUNT", "1".to_owned()),
            ("GIT_CONFIG_KEY_0", key),
            ("GIT_CONFIG_VALUE_0", value),
        ]
    };
    for (name, vars) in [
        ("global", vec![("GIT_CONFIG_GLOBAL", at_home("other-config"))]),
        ("xdg", vec![("XDG_CONFIG_HOME", at_home("xdg"))]),
        ("counted", setting(at_home("counted"))),
        ("relative", setting(".my-rules".into())),
        ("uncommitted", vec![]),
    ] {
        let spawn = world.crewline(["spawn", "claude", "--name", name, "--write", "--worktree"]);
        vars.into_iter().fold(spawn, |spawn, (key, value)| spawn.env(key, value)).run().ok();
        let told = turn(&world, name, [write(name, "private\n"), write("code.txt", "code\n")]);
        assert_eq!(committed(&world, name), "code.txt\n", "{name}");
        assert_has(told, &format!("ignored files ({name:?})"));
    }
}

#[test]
fn merge_is_committed_only_after_conflicts_are_resolved() {
    let world = world();
    in_repo(&world, "echo base > text; echo base > dropped; git add .; git commit -qm base");
    let ann = spawn(&world, "ann");
    in_repo(&world, "echo theirs > text; git rm -q dropped; git commit -qam theirs");
    sh(
        &world,
        &ann,
        "echo ours | tee text > dropped; git commit -qam ours; git merge main || true",
    );
    let tip = || in_repo(&world, "git rev-parse crewline/ann");
    let before = tip();

    let told = turn(&world, "ann", []);
    assert_has(&told, r#"not committed, since conflicts are not resolved in "dropped", "text""#);
    assert_removal_refused(&world, "ann", "a merge is in progress");
    sh(&world, &ann, "git add text; rm dropped");
    assert_has(turn(&world, "ann", []), r#"not resolved in "text""#);

    fs::write(ann.join("text"), "both\n").unwrap();
    world.claude_model().when("this-fails", [fail(400)]);
    post_question(&world, "ann", "this-fails");
    eventually("the failure", || notices(&world.log()).contains("the turn did not complete"));
    assert_eq!(tip(), before);

    world.claude_model().when("this-fails", [say("resolved")]);
    eventually("the merge", || tip() != before);
    assert_eq!(in_repo(&world, "git show crewline/ann:text"), "both\n");
    assert_eq!(
        in_repo(&world, "git rev-parse crewline/ann^2"),
        in_repo(&world, "git rev-parse main")
    );
}

#[test]
fn failed_commit_in_later_turn_is_reported() {
    let world = world();
    let ann = spawn(&world, "ann");
    turn(&world, "ann", [write("one", "1\n")]);
    sh(&world, &ann, "touch \"$(git rev-parse --git-dir)/index.lock\"");
    let told = turn(&world, "ann", [write("two", "2\n")]);
    assert_has(&told, "ann has ended a turn whose work is not committed");
    assert_has(&told, "index.lock");
    assert_has(&world.agent("ann")["problem"], "index.lock");

    sh(&world, &ann, "rm \"$(git rev-parse --git-dir)/index.lock\"");
    assert_has(turn(&world, "ann", []), "Changes: 2 files changed");
}

#[test]
fn diffstat_counts_only_workers_changes() {
    let world = world();
    let ann = spawn(&world, "ann");
    let advance =
        |file: &str| in_repo(&world, &format!("seq 50 > {file}; git add .; git commit -qm {file}"));
    for (count, update) in
        ["merge --ff-only main", "merge --no-edit main", "rebase main"].iter().enumerate()
    {
        advance(&format!("main-{count}"));
        sh(&world, &ann, &format!("git {update}"));
        let told = turn(&world, "ann", [write(&format!("own-{count}"), "line\n")]);
        let expected = [
            "1 file changed, 1 insertion(+).",
            "2 files changed, 2 insertions(+).",
            "3 files changed, 3 insertions(+).",
        ];
        assert_has(told, expected[count]);
    }
    in_repo(&world, "git switch -qc side main~3");
    advance("side");
    sh(&world, &ann, "git merge --no-edit side; git mv README.md READ.md");
    assert_has(turn(&world, "ann", []), "4 files changed, 3 insertions(+).");
}

#[test]
fn writer_in_another_agents_worktree_commits_there() {
    let world = world();
    let ann = spawn(&world, "ann");
    world.crewline(["spawn", "claude", "--name", "bob", "--write"]).cwd(&ann).run().ok();
    let told = turn(&world, "bob", [write("of-bob", "1\n")]);
    assert_eq!(in_repo(&world, "git log -1 --format=%an crewline/ann"), "bob (Crewline)\n");
    assert_has(told, "Branch: crewline/ann. Changes: 1 file changed");

    let supervise = ["supervise", "--client", "claude", "--name", "cat", "--write"];
    let _cat = Supervisor::start(world.crewline(supervise).cwd(&ann));
    turn(&world, "cat", [write("of-cat", "1\n")]);
    assert_eq!(committed(&world, "ann"), "of-bob\nof-cat\n");

    in_repo(&world, "git merge --quiet crewline/ann");
    assert_removal_refused(&world, "ann", "bob works in");
    assert_error(&world.crewline(["rm", "bob", "--worktree", "--json"]).run().error(), "usage");
}

#[test]
fn read_only_agent_does_not_commit_users_edits() {
    let world = world();
    let spawned = world.json(["spawn", "claude", "--name", "ann", "--worktree"]);
    sh(&world, text(&spawned["cwd"]), "echo mine > draft");
    turn(&world, "ann", []);
    assert_eq!(committed(&world, "ann"), "");
}

#[test]
fn dependent_task_waits_for_commit_and_last_message_is_kept() {
    let world = world();
    let first = text(&world.json(["task", "add", "Write it"])["id"]);
    let second = text(&world.json(["task", "add", "Use it", "--after", &first])["id"]);
    let gate = Gate::new();
    let done = tool("task_update", json!({ "id": first, "lease": 1, "status": "done" }));
    let steps = [write("made", "1\n"), done, say("Warning: untested").after(&gate)];
    world.claude_model().when("has given you the task", steps);
    world.json(["spawn", "claude", "--name", "ann", "--write", "--worktree", "--task", &first]);

    gate.wait_reached();
    let claim = || world.crewline(["task", "claim", &second, "--json"]).run();
    assert_error(&claim().error(), "dependencies_pending");
    gate.open();
    eventually("the dependent to be ready", || claim().code == 0);
    assert_eq!(committed(&world, "ann"), "made\n");
    let told = notices(&world.log());
    assert_has(&told, "ann has finished");
    assert_has(&told, "\"Warning: untested\"");
    assert_has(world.json(["task", "show", &first]), "Warning: untested");
}
