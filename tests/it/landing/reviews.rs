//! Who reviews, what they see, and what counts as their verdict.

use std::fs;

use crewline_rig::{McpClient, eventually};
use serde_json::json;

use super::*;

fn reviews(world: &World) -> Vec<String> {
    prompts_with(world, "Review this change")
}

#[test]
fn findings_go_back_to_the_author_and_on_to_the_next_reviewer() {
    let world = project();
    author(&world, "ann", "echo rough > new");
    on(
        &world,
        "review",
        r#"if grep -q rough new; then verdict changes '"new:1 is rough"'; else verdict approve; fi"#,
    );
    let result = expect(&world, ["land", "ann", "--rounds", "1"], "changes_requested");
    assert_eq!((&result["findings"], reviews(&world).len()), (&json!(["new:1 is rough"]), 2));
    assert_has(&reviews(&world)[1], "An earlier review asked for changes");

    on(&world, "fix", "echo smooth > new");
    expect(&world, ["land", "ann"], "landed");
    assert_eq!(
        (prompts_with(&world, "The reviewer asks for changes").len(), reviews(&world).len()),
        (2, 3)
    );
    assert_nothing_is_left(&world);
}

#[test]
fn verdict_survives_a_clean_merge_but_not_a_new_commit() {
    let world = project();
    let folders = ["ann", "bob"].map(|name| author(&world, name, &format!("touch {name}")));
    for name in ["ann", "bob"] {
        assert_eq!(world.json(["review", name])["verdict"], "approve");
    }
    git(&world, "touch later; git add later; git commit -qm later");
    sh(&world, &folders[0], "git merge -q main");
    sh(&world, &folders[1], "touch more");
    on(&world, "review", ":");
    assert_statuses(&results(&world, ["land", "ann", "bob"]), &["landed", "review_unavailable"]);
    assert_eq!(reviews(&world).len(), 3);
}

#[test]
fn reviewer_that_fails_or_gives_no_verdict_never_approves() {
    let world = project();
    author(&world, "ann", "touch new");
    let limit = r#"notify turn/completed '"turn":{"status":"failed","error":{"message":"limit","codexErrorInfo":"usageLimitExceeded"}}' >&4; exit"#;
    let approves_in_words = r#"answer='{\"verdict\":\"approve\",\"summary\":\"ok\"}'"#;
    fake_codex(&world, &format!("exec 4>&1\n{TURN}"));
    for (turn, cause) in [
        (":", "no verdict"),
        ("verdict maybe", "no verdict"),
        (approves_in_words, "no verdict"),
        (limit, "usage limit"),
        ("exit 1", "keeps failing"),
    ] {
        on(&world, "review", turn);
        let result = expect(&world, ["land", "ann"], "review_unavailable");
        assert_has(&result["reason"], cause);
        assert_eq!((&result["rounds"], world.names()), (&json!([]), vec!["ann".to_owned()]));
    }
    assert_eq!(landed(&world), [""; 0]);
}

#[test]
fn only_the_agent_that_was_asked_can_give_the_verdict() {
    let world = project();
    let folder = world.worktree("feature");
    let ann =
        McpClient::start(world.crewline(["mcp", "--name", "ann", "--tools", "all"]).cwd(&folder));
    let (bob, cat) = (world.bridge("bob"), world.bridge("cat"));
    world.wait_for_state("ann", "idle");
    fs::write(folder.join("new"), "new").unwrap();
    assert!(!ann.request("tools/list", json!({})).to_string().contains("submit_review"));
    assert_has(
        &expect(&world, ["land", "ann", "--by", "ann"], "review_unavailable")["reason"],
        "its own work",
    );

    let landing = world.crewline(["land", "ann", "--by", "bob"]).spawn();
    let question = eventually("the request", || {
        bob.call("get_inbox", json!({})).unwrap()["messages"][0]["id"].as_str().map(str::to_owned)
    });
    let approval = json!({ "verdict": "approve", "summary": "Fine" });
    for other in [&ann, &cat] {
        assert_error(&other.call("submit_review", approval.clone()).unwrap_err(), "forbidden");
        assert!(
            other.call("reply", json!({ "id": question, "body": approval.to_string() })).is_err()
        );
    }
    assert_error(
        &bob.call("reply", json!({ "id": question, "body": "Looks good" })).unwrap_err(),
        "invalid_input",
    );
    assert_eq!(landed(&world), [""; 0]);
    bob.call("submit_review", approval.clone()).unwrap();
    landing.wait().ok();
    assert_has(git(&world, "git log -1"), "Crewline-Reviewer: bob");
    assert_error(&bob.call("submit_review", approval).unwrap_err(), "forbidden");
}

#[test]
fn verdict_of_a_reviewer_that_an_agent_chose_does_not_land_work() {
    let world = project();
    author(&world, "ann", "touch new");
    world.json(["spawn", "codex", "--name", "friend"]);
    let bob = world.bridge("bob");
    assert_error(
        &bob.call("review", json!({ "name": "ann", "by": "claude" })).unwrap_err(),
        "forbidden",
    );
    for by in ["friend", "codex"] {
        on(&world, "review", "verdict approve");
        let reviewed = bob.call("review", json!({ "name": "ann", "by": by })).unwrap();
        assert_eq!(reviewed["results"][0]["verdict"], "approve", "{reviewed}");
        on(&world, "review", ":");
        expect(&world, ["land", "ann"], "review_unavailable");
    }
}

#[test]
fn reviewer_gets_no_secret_and_none_of_the_authors_client_settings() {
    let world = project_with("check = 'true'\ncopy = ['.env']");
    git(
        &world,
        "echo A=copied > .env; mkdir tests; echo a > tests/cart.js; git add -A; git commit -qm tests",
    );
    author(
        &world,
        "ann",
        "rm tests/cart.js; mkdir .gemini; echo {} > .gemini/settings.json; touch new",
    );
    on(&world, "review", "ls -A > ~/seen; verdict approve");
    let result = expect(&world, ["land", "ann"], "landed");
    for text in [result["warnings"].to_string(), reviews(&world).remove(0)] {
        assert!(text.contains("It deletes tests") && text.contains("client's settings"), "{text}");
    }
    assert_eq!(
        git(&world, "cat ~/seen"),
        ".crewline.toml\n.git\n.gitignore\nREADME.md\ncheck.sh\nlist\nnew"
    );

    // A window in the main checkout, with a key pasted into a tracked file.
    let key = format!("ghp_{}", "a1B2c3D4e5F6".repeat(3));
    let (bob, _cat) = (world.bridge("bob"), world.bridge("cat"));
    let state = "git status --porcelain; git rev-parse HEAD";
    let before = git(&world, &format!("echo token={key} >> list; echo draft > draft; {state}"));
    on(&world, "review", "cat list draft > ~/seen; verdict changes '\"Finish the draft\"'");
    let run = world.crewline(["review", "cat", "--by", "codex"]).run();
    assert!(
        run.code == 1
            && run.stdout.contains("- Finish the draft")
            && run.stderr.contains("\"list\""),
        "{run}"
    );
    let diff = bob.call("diff", json!({ "name": "cat" })).unwrap().to_string();
    for seen in [git(&world, "cat ~/seen"), reviews(&world).remove(1), diff] {
        assert!(seen.contains("draft") && !seen.contains(&key), "{seen}");
    }
    assert_eq!(git(&world, state), before);
}

#[test]
fn headless_agent_lands_only_with_the_owners_approval() {
    let world = project();
    author(&world, "ann", "touch new");
    world.send("ann", "RUN crewline land ann --detach END");
    assert_has(&crate::headless::waiting_approval(&world)["details"], "ann on main");
    assert_eq!(landed(&world), [""; 0]);
    world.json(["approve", "ann"]);
    eventually("the landing", || landed(&world).len() == 1);
}

#[test]
fn worktree_that_keeps_changing_is_not_reviewed_for_ever() {
    let world = project();
    let folder = author(&world, "ann", "touch new");
    on(&world, "review", &format!("echo more >> {}/new; verdict approve", folder.display()));
    assert_has(&expect(&world, ["land", "ann"], "blocked")["reason"], "keep changing");
    assert_eq!(reviews(&world).len(), 3);
}
