//! "Ask codex to review this", with nobody watching.

use std::fs;

use crewline_rig::{Request, Step, computed, eventually, native, needs_approval, say, tool};
use serde_json::{Value, json};

use super::{Client, installed, question_in, reply, talk};
use crate::support::{Crewline, assert_has, each, sh, text};

fn ask_for_a_review() -> Step {
    tool("talk", json!({ "to": "codex", "body": "Review this.", "attach": ["diff"] }))
}

#[test]
fn codex_gets_diff_and_folder_of_claudes_worktree() {
    let world = installed();
    let fix = world.worktree("fix");
    sh(&world, &fix, "echo 'the change in the worktree' > new.txt");
    sh(&world, world.repo(), "echo 'a change in the main checkout' >> README.md");
    let (claude, _codex) = (world.claude().cwd(&fix).open(), Client::Codex.open(&world));
    world.claude_model().when("ask codex", [ask_for_a_review(), say("It passed")]);
    world.codex_model().when("Review this.", [reply("Looks right."), say("Reviewed")]);

    claude.submit("ask codex to review this");

    let result = world.claude_model().wait_for("Looks right.").last_tool_json();
    assert_eq!(result["origin"]["cwd"], json!(world.repo()));
    let shown = &world.codex_model().requests()[0].fresh;
    assert_has(shown, "+the change in the worktree");
    assert_has(shown, &format!("cwd=\"{}\" branch=\"fix\" commit=\"", fix.display()));
    assert!(!shown.contains("a change in the main checkout"));
    claude.wait_for("It passed");
}

#[test]
fn worktree_entered_mid_turn_is_attached() {
    let world = installed();
    sh(&world, world.repo(), "echo 'a change in the main checkout' >> README.md");
    let (claude, _codex) =
        (Client::Claude.unrestricted_window(&world).open(), Client::Codex.open(&world));
    let enter = native("EnterWorktree", json!({ "name": "later" }));
    let change = crewline_rig::shell("echo 'made after moving' > new.txt");
    world.claude_model().when("work apart", [enter, change, ask_for_a_review()]);

    claude.submit("work apart");

    let shown = world.codex_model().wait_for("Review this.").fresh;
    assert_has(&shown, "+made after moving");
    assert_has(&shown, "worktrees/later\" branch=");
    assert!(!shown.contains("a change in the main checkout"));
}

#[test]
fn large_diff_is_read_by_paging() {
    let world = installed();
    let fix = world.worktree("fix");
    let lines = (0..4000)
        .map(|number| format!("let value_{number} = \"第{number}行\"; // of a long change\n"));
    fs::write(fix.join("long.rs"), lines.collect::<String>()).unwrap();
    let (claude, _codex) = (world.claude().cwd(&fix).open(), Client::Codex.open(&world));
    world.claude_model().when("ask codex", [ask_for_a_review()]);
    let page_in = |request: &Request| request.last_tool_json()["messages"][0].clone();
    let read_on = move |request: &Request| match page_in(request) {
        page if page["next_offset"].is_null() => {
            tool("reply", json!({ "id": page["id"], "body": "Read it all." }))
        }
        page => tool("get_inbox", json!({ "id": page["id"], "offset": page["next_offset"] })),
    };
    world.codex_model().when("unread message for codex", [tool("get_inbox", json!({}))]);
    world.codex_model().when("of a long change", [computed(read_on)]);

    claude.submit("ask codex to review this");

    world.claude_model().wait_for("Read it all.");
    let requests = world.codex_model().requests();
    let pages = requests.iter().filter(|it| it.fresh.contains("of a long change")).map(page_in);
    let read = each(&Value::from_iter(pages), "body").concat();
    assert!(read.len() > 200_000 && read == text(&world.log()[0]["body"]));
    assert_has(&read, "+let value_3999 = \"第3999行\"");
}

#[test]
fn ten_rounds_need_only_one_approval_and_one_alert() {
    let world = installed();
    world.record_alerts();
    world.json(["config", "set", "notifyAfter", "2"]);
    let (claude, codex) = (Client::Claude.open(&world), Client::Codex.open(&world));
    let ask = |round: u32| talk("codex", &format!("Review round #{round}#"));
    let marker = world.repo().join("approved");
    world.claude_model().when("review until it is right", [ask(1)]);
    for round in 1..=10 {
        let verdict = format!("Verdict #{round}#");
        let next = if round < 10 { ask(round + 1) } else { say("All ten are done") };
        world.claude_model().when(&verdict, [next]);
        let answer =
            computed(move |it| tool("reply", json!({ "id": question_in(it), "body": verdict })));
        let approval = (round == 6).then(|| needs_approval(format!("touch {}", marker.display())));
        world
            .codex_model()
            .when(format!("Review round #{round}#"), approval.into_iter().chain([answer]));
    }

    claude.submit("review until it is right");

    world.codex_model().wait_for("Review round #6#");
    let alert = eventually("an alert", || world.alerts().pop());
    assert_eq!([&alert["kind"], &alert["agent"]], ["waiting", "codex"]);
    // Wait long enough for upkeep to run again, so that a duplicate alert would show.
    assert_eq!(world.crewline(["inbox", "--wait", "6"]).run().code, 4);
    assert!(codex.has_dialog() && !marker.exists());
    codex.approve();
    claude.wait_for("All ten are done");

    let said = (1..=10)
        .flat_map(|round| [format!("Review round #{round}#"), format!("Verdict #{round}#")]);
    assert_eq!(each(&json!(world.log()), "body"), said.collect::<Vec<_>>());
    assert_eq!((world.alerts().len(), marker.exists()), (1, true));
}
