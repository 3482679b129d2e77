//! Each click acts once, on the item that was shown, and the page reports only what really
//! happened.

use crewline_rig::{Signal, eventually};
use serde_json::{Value, json};

use super::{assert_no_page_errors, call, inbox, open};
use crate::headless::{Supervisor, fake_codex, post_question, supervise, wait_until_held};
use crate::support::{Crewline, each, text, world};

#[test]
fn cross_team_reply_reaches_shown_agent() {
    let world = world();
    let token = |name, team| text(&world.json(["token", name, "--team", team])["token"]);
    let (of_web, of_api, _) =
        (token("claude", "web"), token("claude", "api2"), token("codex", "api2"));
    let asked = call(
        &world,
        &of_web,
        "talk",
        json!({ "to": "api2/codex", "body": "Which port?", "timeout_s": 0 }),
    );
    let page = open(&world);
    page.step(json!(["choose", "Team", "web"]));
    page.follow("claude → api2/codex");
    page.fill("Reply", "From the page");
    page.click("Send to claude");
    page.see("Sent to claude");
    let send =
        json!({ "to": "claude", "body": "By the API", "reply_to": asked["id"], "team": "web" });
    call(&world, &world.owner_token(), "send_message", send);
    assert_eq!(inbox(&world, &of_web), ["From the page", "By the API"]);
    assert_eq!(inbox(&world, &of_api), [""; 0]);
}

#[test]
fn double_click_declines_one_question_and_keeps_focus() {
    let world = world();
    let ann = world.token("ann");
    for body in ["First?", "Second?", "Third?", "Fourth?"] {
        call(&world, &ann, "talk", json!({ "to": "human", "body": body, "timeout_s": 0 }));
    }
    let page = open(&world);
    for (is_double, declined, count) in [(true, "First?", 1), (false, "Second?", 2)] {
        page.step(json!(["clickTwice", "Decline", is_double]));
        page.see("Declined the question from ann");
        page.wait_for_title(&format!("({}) Crewline", 4 - count));
        assert_eq!(inbox(&world, &ann).len(), count, "{declined}");
    }
    assert_eq!(page.evaluate("document.activeElement.ariaLabel"), "Needs you");
    assert_no_page_errors(&page);
}

#[test]
fn already_answered_question_and_gone_agent_are_reported() {
    let world = world();
    let ann = world.token("ann");
    let asked =
        call(&world, &ann, "talk", json!({ "to": "human", "body": "Ship it?", "timeout_s": 0 }));
    let page = open(&world);
    page.fill("Answer ann", "No");
    page.step(json!(["holdBack", "get_overview"]));
    world.json(["reply", &text(&asked["id"]), "Yes"]);
    page.click("Answer");
    page.see("That question has been answered already");
    assert_eq!(inbox(&world, &ann), ["Yes"]);
    page.step(json!(["release"]));

    drop(world.bridge("bob"));
    world.wait_for_state("bob", "gone");
    page.follow("Threads");
    page.step(json!(["choose", "To", "bob"]));
    page.fill("Message", "Are you there?");
    page.click("Ask");
    page.see("bob is not running. The question is stored.");
}

#[test]
fn hung_or_exited_runner_is_not_shown_as_stopped_or_resumed() {
    let world = world();
    fake_codex(&world, "begin; hold");
    let supervisor = Supervisor::start(supervise(&world, "codex"));
    post_question(&world, "ann", "Work");
    wait_until_held(&world);
    let page = open(&world);
    page.follow("Work");
    supervisor.0.signal(Signal::STOP);
    page.step(json!(["clickTwice", "Stop ann", true]));
    page.see("ann has been told to stop, and has yet to say that it has");
    supervisor.0.signal(Signal::CONT);
    supervisor.until("turn_ended");
    supervisor.end();
    page.click("Resume ann");
    page.see("ann is not running");
    assert!(!page.text().contains("no turn yet"));
}

#[test]
fn take_back_checks_holder_and_retry_notifies_agent() {
    let world = world();
    let [ann, bob] = ["ann", "bob"].map(|name| world.token(name));
    let id =
        call(&world, &world.owner_token(), "task_add", json!({ "title": "Fix it", "team": "api" }))
            ["id"]
            .take();
    let set = |token: &str, lease: i64, status: &str| {
        call(&world, token, "task_update", json!({ "id": id, "lease": lease, "status": status }))
    };
    call(&world, &ann, "task_claim", json!({}));
    let page = open(&world);
    page.follow("Work");
    page.click("Take back");
    page.see("Take “Fix it” from ann?");
    set(&ann, 1, "open");
    call(&world, &bob, "task_claim", json!({}));
    page.step(json!(["confirm", "Take back"]));
    page.see("is now claimed by bob");

    set(&bob, 2, "failed");
    page.step(json!(["clickTwice", "Retry", true]));
    page.see("The task is open again, and bob has been told");
    let told = inbox(&world, &bob);
    assert!(told.len() == 1 && told[0].contains("has assigned you the task"), "{told:?}");
}

#[test]
fn budget_parses_like_cli_and_rejects_stale_edit() {
    let world = world();
    world.token("ann");
    let page = open(&world);
    page.follow("Usage");
    let budget = || world.json(["budget"])["budgets"][0].clone();
    let set = |field: &str, typed: &str| {
        page.fill(field, typed);
        page.click("Set budget");
    };
    let inputs = [
        ("tokens", "2M"),
        ("tokens", "1.5k"),
        ("tokens", "1.000"),
        ("tokens", "2,000"),
        ("cost", "$2.50"),
        ("cost", "2,50"),
    ];
    for (flag, typed) in inputs {
        let by_command =
            world.crewline(["budget", "set", "--json", &format!("--{flag}"), typed]).run();
        let expected = budget();
        world.json(["budget", "clear"]);
        page.step(json!(["reload"]));
        set(if flag == "tokens" { "Tokens a day" } else { "Dollars a day" }, typed);
        page.see(if by_command.code == 0 {
            "The team may now use"
        } else {
            "The budget is unchanged"
        });
        assert_eq!(budget(), if by_command.code == 0 { expected } else { Value::Null }, "{typed}");
        world.json(["budget", "clear"]);
    }

    page.fill("Dollars a day", "5");
    world.json(["budget", "set", "--tokens", "700"]);
    page.click("Set budget");
    page.see("That budget has been changed meanwhile");
    page.step(json!(["choose", "For", "ann"]));
    page.fill("Tokens a day", "9");
    world.json(["rm", "ann"]);
    page.step(json!(["reloaded", "list_agents"]));
    page.click("Set budget");
    eventually("a refusal", || {
        page.evaluate("document.querySelector('.toast.error')?.textContent.includes('ann')") == true
    });
    assert_eq!((&budget()["agent"], &budget()["tokens"]), (&Value::Null, &json!(700)));
}

#[test]
fn slow_or_lost_send_shows_progress_and_sends_once() {
    let world = world();
    let ann = world.token("ann");
    let page = open(&world);
    page.follow("Threads");
    page.step(json!(["holdBack", "send_message"]));
    page.fill("Message", "One");
    page.click("Send without asking");
    page.see("Sending…");
    page.step(json!(["typeIn", "Message", "Two"]));
    page.step(json!(["release"]));
    page.see("Sent to ann");

    page.step(json!(["loseAnswer", "send_message"]));
    page.click("Send without asking");
    page.see("This may not have been sent");
    page.step(json!(["typeIn", "Message", ""]));
    page.step(json!(["press", "Control+Enter"]));
    page.see("Sent to ann");
    assert_eq!(each(&json!(world.log()), "body"), ["One", "Two"]);
    assert_eq!(inbox(&world, &ann), ["One", "Two"]);
}
