//! Watching a team from the page, and acting on it.

use crewline_rig::{alive, eventually, say};
use serde_json::json;

use super::{VIEWS, assert_no_page_errors, open};
use crate::headless::{
    Supervisor, fake_codex, later_answer, pid_in, post_question, release, supervise,
};
use crate::real::{Client, installed, talk};
use crate::support::{Crewline, assert_has, each, free_port, items, start_daemon, text, world};

#[test]
fn real_clients_question_is_answered_by_keyboard() {
    let world = installed();
    let (window, model) = (Client::Claude.open(&world), Client::Claude.model(&world));
    let page = open(&world);
    page.see("Nothing needs you");
    model.when("please ask", [talk("human", "Which **port** shall I use?"), say("I have it")]);
    window.submit("please ask me");

    page.see("Which port shall I use?");
    page.wait_for_title("(1) Crewline");
    page.step(json!(["tabTo", "Answer claude"]));
    page.step(json!(["type", "Use 8443"]));
    page.step(json!(["press", "Control+Enter"]));

    assert_eq!(model.wait_for("Use 8443").last_tool_json()["response"], "Use 8443");
    page.wait_for_title("Crewline");
    assert_no_page_errors(&page);
}

#[test]
fn mail_is_searched_and_answered_and_draft_survives_restart() {
    let (world, port) = (world(), free_port().to_string());
    let daemon = start_daemon(world.crewline(["daemon", "--port", &port]));
    let (ann, bob) = (world.token("ann"), world.token("bob"));
    let page = open(&world);
    page.follow("Threads");
    page.see("No mail yet");

    let change = "Look at this:\n\n```diff\n@@ -1 +1 @@\n-slow()\n+quick()\n```";
    let id =
        text(&world.post(&ann, "send_message", json!({ "to": "bob", "body": change })).1["id"]);
    world.post(&bob, "send_message", json!({ "to": "ann", "body": "A wombat ate the logs" }));
    page.see("A wombat ate the logs");
    page.fill("Search", "quick");
    page.step(json!(["press", "Enter"]));
    page.wait_until_gone("wombat");
    page.follow("ann → bob");
    page.see("stored");
    assert_eq!(page.evaluate("document.querySelector('.added').textContent"), "+quick()\n");
    world.post(&bob, "get_inbox", json!({ "ack": [id] }));
    page.see("done");
    assert_eq!(page.evaluate("document.querySelectorAll('.receipts time').length"), 2);

    page.fill("Reply", "Half a thought");
    world.json(["daemon", "stop"]);
    daemon.wait();
    page.see("The connection to the hub is lost");
    page.click("Send to ann");
    page.see("The hub cannot be reached");
    let _daemon = start_daemon(world.crewline(["daemon", "--port", &port]));
    page.wait_until_gone("The connection to the hub is lost");
    page.click("Try again");
    page.see("Sent to ann");
    let inbox = world.post(&ann, "get_inbox", json!({})).1;
    assert_eq!(each(&inbox["messages"], "body"), ["A wombat ate the logs", "Half a thought"]);
    world.post(
        &ann,
        "reply",
        json!({ "id": inbox["messages"][1]["id"], "body": "After the restart" }),
    );
    page.see("After the restart");
    assert_no_page_errors(&page);
}

#[test]
fn draft_keeps_recipient_and_opening_mail_marks_it_read() {
    let world = world();
    let [bob, cy] = ["bob", "cy"].map(|name| world.token(name));
    let bodies = |token| each(&world.post(token, "get_inbox", json!({})).1["messages"], "body");
    let page = open(&world);
    page.follow("Threads");
    page.step(json!(["choose", "To", "cy"]));
    page.fill("Message", "For cy only");
    world.token("aaron");
    eventually("aaron to be offered", || page.text().contains("aaron"));
    page.click("Send without asking");
    page.see("Sent to cy");
    assert_eq!(bodies(&cy), ["For cy only"]);

    let id = world
        .post(&bob, "talk", json!({ "to": "human", "body": "Ship it?", "timeout_s": 0 }))
        .1["id"]
        .take();
    page.follow("Overview");
    page.fill("Answer bob", "Not yet");
    page.follow("Open the thread");
    page.see("Send to bob, as the answer");
    page.follow("Overview");
    page.see("Needs you");
    let aside = json!({ "to": "cy", "body": "Is it **green**?", "reply_to": id });
    let id = world.post(&bob, "send_message", aside).1["id"].take();
    world.post(
        &cy,
        "send_message",
        json!({ "to": "human", "body": "It *failed*", "reply_to": id }),
    );
    page.see("It *failed*");
    let unread = || page.evaluate("document.querySelectorAll('.threads [data-tone=busy]').length");
    assert_eq!(unread(), 1);
    page.follow("cy → you");
    page.see("Is it green?");
    page.evaluate("document.querySelectorAll('.message .plain')[1].click()");
    page.see("Is it **green**?");
    eventually("it to be read", || unread() == 0);
    page.click("Send to bob, as the answer");
    page.see("Answered bob");
    assert_eq!(bodies(&bob), ["Not yet"]);

    page.wait_until_gone("as the answer");
    page.fill("Reply", "For bob only");
    world.post(
        &cy,
        "send_message",
        json!({ "to": "bob", "body": "One more thing", "reply_to": id }),
    );
    page.see("One more thing");
    page.click("Send to bob");
    page.see("Sent to bob");

    world.post(&cy, "talk", json!({ "to": "human", "body": "Lunch?", "timeout_s": 0 }));
    page.follow("Overview");
    page.click("Decline");
    page.see("Nothing needs you");
    assert_eq!(bodies(&cy), ["For cy only", "I will not answer this."]);
    assert_no_page_errors(&page);
}

#[test]
fn turn_is_stopped_and_resumed_and_budget_raised() {
    let world = world();
    let working = "say 'Reading the parser'";
    fake_codex(&world, &format!("begin; {working}; echo $$ > ~/pid; hold; finish Finished"));
    let _supervisor = Supervisor::start(supervise(&world, "codex"));
    let page = open(&world);
    let question = post_question(&world, "ann", "Fix the parser");
    page.follow("Work");
    page.see("Reading the parser");
    let pid = pid_in(&world, "pid");
    page.click("Stop ann");
    eventually("the turn to die", || !alive(pid));
    world.wait_for_state("ann", "gone");
    release(&world);
    page.click("Resume ann");
    assert_eq!(later_answer(&world, &question), "Finished");

    world.json(["budget", "set", "--tokens", "1"]);
    page.follow("Overview");
    page.see("has spent today's budget");
    page.follow("Raise the budget");
    page.fill("Tokens a day", "5000");
    page.click("Set budget");
    page.see("of 5,000 tokens");
    page.follow("Overview");
    page.wait_until_gone("has spent today's budget");
    assert_no_page_errors(&page);
}

#[test]
fn html_is_escaped_in_every_view() {
    const MARKUP: &str = "<img src=/planted onerror=alert(1)><script>alert(2)</script>";
    let world = world();
    let ann = world.token("ann");
    let call = |op: &str, input| {
        let (status, output) = world.post(&ann, op, input);
        assert_eq!(status, 200, "{output}");
        output
    };
    call("register_agent", json!({ "name": "ann", "remark": format!("remark {MARKUP}") }));
    call("task_add", json!({ "title": format!("title {MARKUP}"), "detail": MARKUP }));
    let body =
        format!("body {MARKUP}\n\n[link](javascript:alert(3)) ![image](https://planted.invalid/)");
    call("talk", json!({ "to": "human", "body": body, "timeout_s": 0 }));

    let page = open(&world);
    let is_inert = || {
        let planted = "document.querySelectorAll('main :is(img, script, [onerror], [href^=javascript])').length";
        assert_eq!(page.evaluate(planted), 0);
    };
    for part in ["remark", "body"] {
        page.see(&format!("{part} {MARKUP}"));
    }
    is_inert();
    page.follow("Open the thread");
    page.see("Send to ann, as the answer");
    page.fill("Search", "onerror");
    page.step(json!(["press", "Enter"]));
    eventually("a match", || page.evaluate("document.querySelectorAll('mark').length") == 1);
    assert_has(page.text(), &format!("body {MARKUP}"));
    is_inert();
    page.follow("Work");
    page.see(&format!("title {MARKUP}"));
    is_inert();
    assert_no_page_errors(&page);
    let (requests, hub) = (page.step(json!(["requests"])), world.url());
    assert!(
        items(&requests).iter().map(text).all(|it| it.starts_with(&hub) && !it.contains("planted"))
    );
}

#[test]
fn empty_hub_shows_next_step_in_each_view() {
    let world = world();
    let page = open(&world);
    let advice = [
        "crewline install",
        "No mail yet",
        "crewline task add",
        "Nothing has been used",
        "crewline start",
    ];
    for (view, advice) in VIEWS.into_iter().zip(advice) {
        page.follow(view);
        page.see(advice);
        assert_eq!(page.step(json!(["audit"])), json!([]), "{view}");
    }
    page.follow("Queue");
    page.see("crewline work");
}
