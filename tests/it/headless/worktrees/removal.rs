//! What `rm --worktree`, `team rm` and `uninstall` delete, and what they keep.

use super::*;

#[test]
fn moved_worktree_is_left_intact() {
    let world = world();
    let (ann, moved) = (spawn(&world, "ann"), world.root().join("moved"));
    in_repo(&world, &format!("git worktree move {} ../moved", ann.display()));
    let work =
        "git switch -q --detach; git commit -q --allow-empty -m detached; echo 1 > a; git add a";
    sh(&world, &moved, work);
    assert_removal_refused(&world, "ann", "has been moved to");

    assert_has(&world.json(["rm", "ann", "--worktree", "--force"])["hint"], "is left as it is");
    assert_eq!(
        sh(&world, &moved, "git status --short; git log -1 --format=%s"),
        "A  a\ndetached\n"
    );
}

#[test]
fn only_branch_with_starting_commit_is_kept() {
    let world = world();
    in_repo(&world, "git switch -q --detach; echo 1 > a; git add a; git commit -qm detached");
    spawn(&world, "ann");
    in_repo(&world, "git switch -q main");
    assert_removal_refused(&world, "ann", "commits that no other branch has: 1");
    in_repo(&world, "git tag kept crewline/ann");
    world.json(["rm", "ann", "--worktree"]);
    assert_nothing_is_left(&world);
}

#[test]
fn unsaved_work_needs_force() {
    let commit = "git switch -q --detach; echo 1 > a; git add a; git commit -qm a";
    let back = "git symbolic-ref HEAD refs/heads/crewline/ann; git reset -q --hard";
    let world = world();
    in_repo(&world, "printf 'build/\\nplans/' > .gitignore; git add .; git commit -qm ignore");
    for (setup, cause) in [
        ("git worktree lock .".to_owned(), "is locked"),
        (format!("{commit}; git update-ref refs/worktree/keep HEAD; {back}"), "has commits"),
        (format!("{commit}; git switch -q crewline/ann"), "has commits"),
        ("GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi HEAD~1".into(), "a rebase is in"),
        ("git update-index --assume-unchanged README.md; echo 1 > README.md".into(), "README.md"),
        ("echo 1 > a; git add a; rm -r \"$PWD\"".into(), "not committed: \"a\""),
        (format!("{commit}; rm -r \"$PWD\""), "has commits"),
        ("rm -r \"$(git rev-parse --git-dir)\"".into(), "cannot be checked"),
        ("mkdir -p plans/build; echo 1 > plans/build/steps.md".into(), "plans"),
        ("mkdir -p fixtures/node_modules; echo 1 > fixtures/node_modules/a".into(), "fixtures"),
        ("git worktree add -q --detach build/inner".into(), "another worktree within it"),
    ] {
        sh(&world, spawn(&world, "ann"), &setup);
        assert_removal_refused(&world, "ann", cause);
        world.json(["rm", "ann", "--worktree", "--force"]);
    }
    in_repo(&world, "git worktree prune");
    assert_nothing_is_left(&world);
}

#[test]
fn squashed_or_rebased_branch_counts_as_merged() {
    let world = world();
    in_repo(&world, "seq 30 > shared; git add .; git commit -qm shared");
    for (line, land) in [
        (10, "git merge -q --squash crewline/ann; git commit -qm squashed"),
        (20, "git cherry-pick main..crewline/ann"),
    ] {
        let work = format!(
            "sed -i '{line}s/$/ ann/' shared; git commit -qam one
            echo {line} > own; git add .; git commit -qm two"
        );
        let ann = spawn(&world, "ann");
        sh(&world, &ann, &work);
        in_repo(&world, "sed -i '1s/$/ main/' shared; git commit -qam meanwhile");
        assert_removal_refused(&world, "ann", "no other branch has: 2");
        in_repo(&world, &format!("{land}; echo later > own; git commit -qam later"));
        sh(&world, &ann, "echo more >> shared; git commit -qam three");
        assert_removal_refused(&world, "ann", "no other branch has: 3");
        sh(&world, &ann, "git reset -q --hard HEAD~1");
        world.json(["rm", "ann", "--worktree"]);
        assert_nothing_is_left(&world);
    }
}

#[test]
fn worktree_can_be_removed_after_agent() {
    let world = world();
    for keeps_record in [true, false] {
        let ann = spawn(&world, "ann");
        sh(&world, &ann, "echo 1 > draft");
        assert_has(&world.json(["rm", "ann"])["hint"], "crewline rm api/ann --worktree");
        if !keeps_record {
            sh(&world, &ann, "rm ../.ann.json");
        }
        assert_removal_refused(&world, "ann", "draft");
        sh(&world, &ann, "rm draft");
        assert_has(world.crewline(["rm", "ann", "--worktree"]).run().ok().stdout, "are gone");
        assert_nothing_is_left(&world);
    }
    let again = world.crewline(["rm", "ann", "--worktree", "--json"]).run();
    assert_error(&again.error(), "unknown_recipient");
}

#[test]
fn branch_checked_out_elsewhere_is_kept_and_reported() {
    let world = world();
    sh(&world, spawn(&world, "ann"), "git switch -q --detach");
    in_repo(&world, "git switch -q crewline/ann");
    assert_has(&world.json(["rm", "ann", "--worktree"])["hint"], "crewline/ann is kept");
    assert_eq!(in_repo(&world, "git log -1 --format=%s"), "Start\n");
}

#[test]
fn force_removes_worktree_of_deleted_repo() {
    let world = world();
    let ann = spawn(&world, "ann");
    in_repo(&world, "rm -rf .git");
    assert_removal_refused(&world, "api/ann", "cannot be checked");
    world.json(["rm", "api/ann", "--worktree", "--force"]);
    assert!(!ann.exists());
}

#[test]
fn team_rm_and_uninstall_list_kept_worktrees() {
    let world = world();
    let spawn_in_team = |name| {
        let args = ["spawn", "claude", "--name", name, "--worktree", "--team", "crew"];
        text(&world.json(args)["cwd"])
    };
    let (ann, bob) = (spawn_in_team("ann"), spawn_in_team("bob"));
    assert_has(world.crewline(["team", "rm", "crew", "--force"]).run().ok().stdout, &ann);
    world.json(["rm", "crew/ann", "--worktree"]);

    let told = world.crewline(["uninstall", "--yes"]).run().ok().stdout;
    assert_has(&told, "worktrees/crew/bob is kept");
    assert!(!told.contains("Deleted"), "{told}");
    assert_eq!(sh(&world, &bob, "git branch --show-current"), "crewline/bob\n");
    world.json(["rm", "crew/bob", "--worktree"]);
    assert_eq!(world.json(["uninstall", "--yes"])["home_deleted"], true);
    assert!(!world.crewline_home().exists());
}
