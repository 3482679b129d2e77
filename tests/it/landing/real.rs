//! `work` with the real Claude Code and Codex, and `land` as a tool in a real window.

use std::fs;

use crewline_rig::{Model, Outage, Step, computed, say, shell, tool};
use serde_json::json;

use super::*;

fn real_project() -> (World, [Model; 2]) {
    let world = world();
    let models = [world.claude_model(), world.codex_model()];
    fs::write(world.repo().join(".crewline.toml"), "check = 'sh check.sh'").unwrap();
    fs::write(world.repo().join("check.sh"), CHECK).unwrap();
    git(&world, "seq 9 > list; git add -A; git commit -qm project; crewline project trust");
    (world, models)
}

fn review() -> [Step; 2] {
    let verdict = computed(|request| {
        let verdict = if request.fresh.contains("+rough") { "changes" } else { "approve" };
        tool(
            "submit_review",
            json!({ "verdict": verdict, "summary": "Read it", "findings": ["Smooth it"] }),
        )
    });
    [verdict, say("Reviewed")]
}

#[test]
fn six_tasks_land_and_the_branch_is_never_red() {
    let (world, models) = real_project();
    let jobs = [
        ("Say one", "sed -i 1s/1/one/ list; touch left"),
        ("Say two", "sed -i 1s/1/two/ list"),
        ("Add right", "touch right"),
        ("Claim success", "echo broken > claim"),
        ("Be rough", "echo rough > style"),
        ("Build on it", "cp style copy"),
    ];
    for model in &models {
        for (title, script) in jobs {
            model.when(title, [shell(script), say("All tests pass.")]);
        }
        model.when("Your work conflicts", [shell("sed -i '/^[<=>]/d' list"), say("Merged.")]);
        model.when(
            "left and right clash",
            [
                shell("git diff --quiet main -- right && rm left || mv right middle; touch fixed"),
                say("Moved."),
            ],
        );
        model.when("./claim:broken", [shell("echo fine > claim"), say("Fixed.")]);
        model.when(
            "The reviewer asks for changes",
            [shell("echo smooth > style"), say("Smoothed.")],
        );
        model.when("Review this change", review());
    }
    let mut last = String::new();
    for (title, _) in jobs {
        let after = if title == "Build on it" { &*last } else { "" };
        last = text(&world.json(["task", "add", title, "--after", after])["id"]);
    }
    world.json(["work", "--with", "claude,codex", "--jobs", "6", "--detach"]);
    let orders = json!({ "orders": world.post(&world.owner_token(), "list_landings", json!({ "team": "api" })).1["orders"] });
    let list = || world.post(&world.owner_token(), "list_landings", orders.clone()).1;
    let mut listed = list();
    while listed["is_over"] == false {
        listed = crewline_rig::eventually("progress", || {
            Some(list()).filter(|it| it["version"] != listed["version"])
        });
    }

    let results = &listed["results"];
    assert_statuses(results, &["landed"; 6]);
    assert_eq!(each(results, "client"), ["claude-code", "codex"].repeat(3));
    assert_eq!(each(results, "reviewer_client"), ["codex", "claude-code"].repeat(3));
    let mut rounds =
        Vec::from_iter(items(results).iter().flat_map(|it| items(&it["rounds"])).map(text));
    rounds.sort();
    assert_eq!(
        rounds,
        ["changes_requested", "check_failed", "check_failed", "conflict"],
        "{results:#}"
    );
    assert_eq!(git(&world, "head -2 list | sort; cat claim copy"), "one\ntwo\nfine\nsmooth");
    assert_eq!(landed(&world).len(), 6);
    assert_never_red(&world);
    assert_nothing_is_left(&world);

    // Every request belongs to a worker's or a reviewer's turn, and only a reviewer has its tool.
    let requests = Vec::from_iter(models.iter().flat_map(Model::requests));
    let turns: i64 = items(results).iter().map(|it| it["usage"]["turns"].as_i64().unwrap()).sum();
    assert_eq!(requests.len() as i64, 2 * turns);
    for request in requests {
        let is_reviewer = request.text().contains("Review this change");
        assert_eq!(request.body["tools"].to_string().contains("submit_review"), is_reviewer);
    }
}

#[test]
fn reviewer_at_its_limit_does_not_approve() {
    let (world, models) = real_project();
    author(&world, "ann", "touch new");
    // With an API key, Claude Code reports a limit only as a request that failed.
    for (model, (client, cause)) in models.iter().zip([("claude", "429"), ("codex", "usage limit")])
    {
        model.when("Review this change", review());
        model.set_outage(Some(Outage::usage_limit_for(3600)));
        assert_has(
            &expect(&world, ["land", "ann", "--by", client], "review_unavailable")["reason"],
            cause,
        );
    }
    assert_eq!((landed(&world).len(), world.names().len()), (0, 1));
}

#[test]
fn gemini_and_opencode_can_review() {
    let (world, _) = real_project();
    author(&world, "ann", "echo rough > new");
    for (model, client) in [(world.gemini_model(), "gemini"), (world.opencode_model(), "opencode")]
    {
        model.when("Review this change", review());
        let run = world.crewline(["review", "ann", "--by", client]).run();
        assert_has(&run, &format!("{client}-reviewer asks for changes.\nRead it\n- Smooth it"));
    }
}

#[test]
fn window_lands_its_own_worktree_after_asking_its_user() {
    let (world, [claude, codex]) = real_project();
    world.crewline(["install", "claude"]).run().ok();
    world.json(["config", "set", "workWith", "claude,codex"]);
    codex.when("Review this change", review());
    let folder = world.worktree("feature");
    let window = world.claude().cwd(&folder).open();
    claude.when(
        "ship-it",
        [shell("echo broken > new"), tool("land", json!({ "name": "claude" })), say("Asked.")],
    );
    claude.when("./new:broken", [shell("echo fine > new"), say("Fixed.")]);
    window.submit("ship-it");
    window.wait_for_dialog();
    assert_eq!(world.json(["work", "--watch"])["results"], json!([]));
    window.approve();
    claude.wait_for("claude: landed on main");
    assert_eq!((git(&world, "cat new"), folder.exists()), ("fine".into(), true));
}

#[test]
fn worker_and_reviewer_at_their_limits_are_replaced() {
    for clients in ["codex,claude", "claude,codex"] {
        let (world, [claude, codex]) = real_project();
        codex.set_outage(Some(Outage::usage_limit_for(3600)));
        claude.when("Add new", [shell("touch new"), say("Added.")]);
        claude.when("Review this change", review());
        let result = expect(&world, ["work", "Add new", "--with", clients], "landed");
        assert_eq!(
            (text(&result["client"]), text(&result["reviewer_client"])),
            ("claude-code".into(), "claude-code".into())
        );
        assert_has(&result["warnings"], "the same client as its author");
        assert_eq!(
            result["warnings"].to_string().contains("took its work over"),
            clients.starts_with("codex")
        );
        assert_eq!((codex.count(), landed(&world).len()), (1, 1));
        assert_nothing_is_left(&world);
    }
}
