//! Merging, moving the branch and cleaning up, with the user's checkout in every state.

use std::fs;

use crewline_rig::eventually;
use serde_json::json;

use super::*;

#[test]
fn work_lands_as_one_commit_by_the_user_and_is_cleaned_up() {
    let world = project();
    let prompt = "Add the greeting\nRUN echo hello > greeting END";
    world.json(["spawn", "codex", prompt, "--name", "ann", "--write", "--worktree"]);
    git(
        &world,
        "echo later > later; git add later; git commit -qm later; echo draft >> list; echo x > staged; git add staged",
    );
    let result = expect(&world, ["land", "ann"], "landed");

    assert_eq!(
        (&result["agent"], text(&result["commit"])),
        (&json!("ann"), git(&world, "git rev-parse main"))
    );
    let expected = "Add the greeting\n\nCrewline-Agent: ann (codex)\nCrewline-Check: sh check.sh\nCrewline-Reviewer: codex-reviewer (codex)";
    assert_eq!(git(&world, "git log -1 --format=%B"), expected);
    assert_eq!(git(&world, "git log -2 --format='%an %ae %cn' | uniq | wc -l"), "1");
    assert_eq!(landed(&world), ["later", "Add the greeting"]);
    assert_eq!(git(&world, "cat greeting; git status --porcelain"), "hello\n M list\nA  staged");
    assert_nothing_is_left(&world);
}

#[test]
fn diff_shows_only_the_agents_changes_and_changes_nothing() {
    let world = project();
    let folder = author(&world, "ann", "echo one > committed; git add -A; git commit -qm one");
    git(&world, "echo other > others; git add -A; git commit -qm other");
    sh(
        &world,
        &folder,
        "git merge -q main -m merge; echo two > new; echo ten >> list; echo k > id_rsa; echo n > a.log",
    );
    let before = sh(&world, &folder, "git status --porcelain; git rev-parse HEAD");
    let run = world.crewline(["diff", "ann"]).run().ok();
    assert_has(run.stderr, "id_rsa");
    let applied =
        world.command("git").args(["apply", "--numstat", "-"]).stdin(run.stdout).run().ok();
    assert_eq!(applied.stdout, "1\t0\tcommitted\n1\t0\tlist\n1\t0\tnew\n");
    assert_has(world.crewline(["diff", "ann", "--stat"]).run().stdout, "3 files changed");
    assert_eq!(sh(&world, &folder, "git status --porcelain; git rev-parse HEAD"), before);
}

#[test]
fn changes_that_fail_together_never_both_land() {
    let world = project();
    author(&world, "ann", "touch left");
    author(&world, "bob", "touch right");
    let results = results(&world, ["land", "ann", "bob", "--no-review", "--rounds", "2"]);
    assert_statuses(&results, &["landed", "check_failed"]);
    assert_eq!(results[1]["rounds"], json!(["check_failed", "check_failed"]));
    assert_has(&results[1]["reason"], "kept on crewline/bob");
    let sent_back = prompts_with(&world, "left and right clash");
    assert_eq!(sent_back.len(), 2);
    assert_eq!(
        git(&world, "git ls-tree --name-only crewline/bob left right; ls left"),
        "left\nright\nleft"
    );

    on(&world, "fix", "mv right middle");
    expect(&world, ["land", "bob", "--no-review"], "landed");
    assert_never_red(&world);
    assert_nothing_is_left(&world);
}

#[test]
fn conflict_is_resolved_in_the_authors_worktree_or_kept() {
    let world = project();
    author(&world, "ann", "sed -i 1s/1/ann/ list");
    git(&world, "sed -i 1s/1/user/ list; git commit -qam user");
    let result = expect(&world, ["land", "ann", "--no-review", "--rounds", "1"], "conflict");
    assert_has(text(&result["reason"]), "conflicts with main in \"list\"");
    on(&world, "fix", "grep -q '^<<<<<<<' list && { echo both; seq 2 9; } > list");
    expect(&world, ["land", "ann", "--no-review"], "landed");
    assert_eq!(git(&world, "head -1 list; git log --merges --oneline"), "both");
}

#[test]
fn uncommitted_file_in_the_way_blocks_before_anything_runs() {
    let world = project_with("check = 'touch ~/checked'\nsandbox = false");
    author(
        &world,
        "ann",
        "echo ten >> list; mkdir dir; echo new | tee new dir/a a.log; git add -f a.log; git commit -qm log",
    );
    let cases = [
        ("echo mine >> list", "list"),
        ("echo mine > new; git add new", "new"),
        ("rm list", "list"),
        ("echo mine > new", "new"),
        ("echo mine > a.log", "a.log"),
        ("echo mine > dir", "dir/a"),
    ];
    for (edit, file) in cases {
        let state = "git status --porcelain --ignored; git rev-parse main; cat list new a.log dir 2>&1 || true";
        let before = git(&world, &format!("git reset -q --hard; git clean -qfx; {edit}; {state}"));
        assert_has(&expect(&world, ["land", "ann"], "blocked")["reason"], file);
        assert_eq!(git(&world, state), before, "{edit}");
    }
    assert!(!world.home().join("checked").exists() && prompts(&world).is_empty());
}

#[test]
fn branch_is_moved_wherever_it_is_checked_out_or_if_nowhere() {
    let world = project();
    for name in ["ann", "bob", "cat"] {
        author(&world, name, &format!("touch {name}"));
    }
    git(&world, "git switch -qc other; git config branch.main.mergeOptions --squash");
    expect(&world, ["land", "ann", "--no-review"], "landed");
    git(&world, "git worktree add -q ../elsewhere main");
    expect(&world, ["land", "bob", "--no-review"], "landed");
    assert_eq!(
        git(&world, "git status --porcelain; cd ../elsewhere; git status --porcelain; ls ann bob"),
        "ann\nbob"
    );
    assert!(!world.repo().join("ann").exists());

    git(&world, "cd ../elsewhere; GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git rebase -qi HEAD~");
    assert_has(&expect(&world, ["land", "cat", "--no-review"], "blocked")["reason"], "rebase");
    expect(&world, ["land", "cat", "--no-review", "--into", "other"], "landed");
    assert!(world.repo().join("cat").exists());
}

#[test]
fn target_that_moves_during_the_check_is_checked_again() {
    let check = "ls > ~/checked-$(ls ~ | grep -c checked); while [ ! -e ~/go ]; do sleep 0.02; done; sh check.sh";
    let world = project_with(&format!("check = '{check}'\nsandbox = false"));
    author(&world, "ann", "touch left");
    let landing = world.crewline(["land", "ann", "--no-review", "--rounds", "0", "--json"]).spawn();
    eventually("the check", || world.home().join("checked-0").exists());
    git(&world, "touch right; git add right; git commit -qm right; touch ~/go");
    assert_statuses(&landing.wait().stdout.parse::<Value>().unwrap()["results"], &["check_failed"]);
    assert_eq!(landed(&world), ["right"]);
}

#[test]
fn cleaning_up_keeps_what_the_agent_made_by_hand() {
    let world = project_with(
        "setup = 'mkdir -p out; touch out/set-up'\ncheck = 'touch out/built'\ncopy = ['.env']",
    );
    git(&world, "echo A=1 > .env");
    let folder = author(&world, "ann", "touch new out/built; echo notes | tee notes.log out/plan");
    let result = expect(&world, ["land", "ann", "--no-review"], "landed");
    assert_has(&result["warnings"], "notes.log");
    assert_eq!(sh(&world, &folder, "find . -type f | sort"), "./notes.log\n./out/plan\n");
    assert_nothing_is_left(&world);
    world.json(["rm", "ann", "--worktree", "--force"]);
    assert!(!folder.exists());
}

#[test]
fn kept_worktree_lands_again_with_no_conflict() {
    let world = project();
    let folder = author(&world, "ann", "sed -i 1s/1/first/ list");
    expect(&world, ["land", "ann", "--no-review", "--keep"], "landed");
    expect(&world, ["land", "ann", "--no-review"], "no_changes");
    sh(&world, &folder, "sed -i 1s/first/second/ list; git commit -qam 'Say second'");
    expect(&world, ["land", "ann", "--no-review", "--keep", "--rounds", "0"], "landed");
    assert_eq!(landed(&world), ["Land the work of ann", "Say second"]);
    world.json(["rm", "ann", "--worktree"]);
}

#[test]
fn window_in_the_users_own_worktree_lands_and_keeps_it() {
    let world = project();
    let folder = world.worktree("feature");
    let bridge =
        crewline_rig::McpClient::start(world.crewline(["mcp", "--name", "ann"]).cwd(&folder));
    world.wait_for_state("ann", "idle");
    fs::write(folder.join("new"), "new").unwrap();
    for refused in [
        json!({ "no_review": true }),
        json!({ "no_check": true }),
        json!({ "check": "true" }),
        json!({ "by": "bob" }),
    ] {
        let mut input = refused;
        input["name"] = json!("ann");
        assert_error(&bridge.call("land", input).unwrap_err(), "forbidden");
    }
    world.json(["config", "set", "reviewer", "codex"]);
    assert_has(&bridge.call("land", json!({ "name": "ann" })).unwrap()["hint"], "End your turn");
    eventually("the notice", || {
        bridge.call("get_inbox", json!({})).unwrap().to_string().contains("ann: landed on main")
    });
    assert!(world.repo().join("new").exists() && folder.join("new").exists());
    assert_eq!(git(&world, "ls -A ..").matches(".json").count(), 0);

    let _in_main = world.bridge("bob");
    assert_error(&world.crewline(["land", "bob", "--json"]).run().error(), "no_worktree");
}

#[test]
fn commit_is_signed_with_the_callers_agent_or_blocked() {
    let world = project();
    let signer = r#"cat > /dev/null; [ "$SSH_AUTH_SOCK" = /made-up.sock ] || exit 1
printf '\n[GNUPG:] SIG_CREATED \n' >&2; echo made-up-signature"#;
    world.add_script("signer", signer);
    author(&world, "ann", "touch new");
    git(&world, "git config commit.gpgSign true; git config gpg.program signer");
    assert_has(
        &expect(&world, ["land", "ann", "--no-review"], "blocked")["reason"],
        "could not be signed",
    );
    assert_eq!(landed(&world), [""; 0]);
    world.crewline(["land", "ann", "--no-review"]).env("SSH_AUTH_SOCK", "/made-up.sock").run().ok();
    assert_has(git(&world, "git cat-file commit main"), "gpgsig made-up-signature");
}

#[test]
fn commit_that_the_user_has_dropped_does_not_come_back() {
    let world = project();
    git(&world, "touch dropped; git add dropped; git commit -qm dropped");
    let folder = author(&world, "ann", "touch new; git add new; git commit -qm new");
    author(&world, "bob", "touch other");
    git(&world, "git commit -q --amend -m reworded");
    expect(&world, ["land", "bob", "--no-review"], "landed");
    git(&world, "git reset -q --hard HEAD~2");
    let reason = text(&expect(&world, ["land", "ann", "--no-review"], "blocked")["reason"]);
    sh(&world, folder, reason.split('`').nth(1).unwrap());
    expect(&world, ["land", "ann", "--no-review"], "landed");
    assert_eq!(git(&world, "git diff --name-only HEAD~"), "new");
}
