//! The main use case: one client asks the other, and gets the answer.

use crewline_rig::{Gate, World, computed, say, shell, tool};
use serde_json::json;

use super::{Client, for_each_client, install, installed, question_in, reply, talk};
use crate::support::{Crewline, awkward_text, items, text, world};

for_each_client!(
    idle_window_wakes_and_answers,
    busy_window_gets_question_in_next_request,
    final_message_is_implicit_answer,
    timed_out_talk_returns_and_late_answer_wakes_asker,
    m6_awkward_text_arrives_whole_by_paging,
    largest_wake_is_not_truncated,
);

/// Asserts a full exchange: the other client wakes `asked`, which answers with `reply`.
pub fn exchange(world: &World, asked: Client) {
    let asker = asked.other();
    let (asking, answering) = (asker.open(world), asked.open(world));
    asker
        .model(world)
        .when("please ask", [talk(asked.name(), "What is the capital of Peru?"), say("I have it")]);
    asked.model(world).when("capital of Peru", [reply("It is Lima."), say("I told them")]);

    asking.submit("please ask your colleague");

    let result = asker.model(world).wait_for("It is Lima.").last_tool_json();
    assert_eq!(
        (&result["status"], &result["response"]),
        (&json!("completed"), &json!("It is Lima."))
    );
    assert_eq!((&result["target"], &result["implicit"]), (&json!(asked.name()), &json!(null)));
    let first = &asked.model(world).requests()[0];
    assert!(
        first.fresh.contains("What is the capital of Peru?"),
        "not in the first request: {}",
        first.fresh
    );
    assert!(first.fresh.contains(&format!("from=\"{}\"", asker.name())));
    assert!(first.fresh.contains("not from your user"));
    answering.wait_for(&format!("a question from {}", asker.name()));
    asking.wait_for("I have it");

    let receipt = world.wait_for_receipt(&text(&result["id"]), "done");
    assert_eq!(receipt["transport_used"], asked.route());
    world.wait_for_receipt(&text(&result["response_id"]), "done");
    assert_eq!(asker.model(world).count(), 2, "the answer came in the result, so it woke nobody");
}

fn idle_window_wakes_and_answers(asked: Client) {
    exchange(&installed(), asked);
}

/// With a real model name, Codex calls tools from code, and defers loading them unless told not to.
#[test]
fn codex_asks_and_is_asked_under_real_model_names() {
    for (model, asked) in [
        ("gpt-6.1-sol", Client::Codex),
        ("gpt-6.1-sol", Client::Claude),
        ("gpt-5.5", Client::Codex),
    ] {
        let world = world();
        world.use_codex_model(model);
        let world = install(world);
        exchange(&world, asked);
        let first = world.codex_model().requests()[0].body.to_string();
        assert!(first.contains("wait for its answer"), "{model} is not shown the tools");
    }
}

fn busy_window_gets_question_in_next_request(asked: Client) {
    let (world, asker) = (installed(), asked.other());
    let (asking, working) = (asker.open(&world), asked.open(&world));
    let mid_turn = Gate::new();
    asked
        .model(&world)
        .when("do the chores", [shell("true"), shell("true").after(&mid_turn), say("chores done")]);
    asked.model(&world).when("Which port?", [reply("Port 8080."), say("back to the chores")]);
    asker.model(&world).when("please ask", [talk(asked.name(), "Which port?")]);
    working.submit("do the chores");
    mid_turn.wait_reached();

    asking.submit("please ask your colleague");
    let question =
        crewline_rig::eventually("the question", || world.log().first().map(|it| text(&it["id"])));
    world.wait_for_receipt(&question, "woken");
    mid_turn.open();

    assert_eq!(asker.model(&world).wait_for("Port 8080.").last_tool_json()["status"], "completed");
    let requests = asked.model(&world).requests();
    assert!(requests[2].fresh.contains("Which port?"), "not in the request after the running one");
}

fn final_message_is_implicit_answer(client: Client) {
    let world = installed();
    let _window = client.open(&world);
    client.model(&world).when("six times seven", [shell("true"), say("It is 42.")]);

    let answer = world.crewline(["talk", client.name(), "What is six times seven?"]).run().ok();
    assert_eq!((answer.stdout.as_str(), answer.stderr.as_str()), ("It is 42.\n", ""));

    // A second question starts a turn of its own.
    let again = world.json(["talk", client.name(), "Again, six times seven?"]);
    assert_eq!((&again["response"], &again["implicit"]), (&json!("It is 42."), &json!(true)));
    assert_eq!(world.json(["inbox"])["messages"], json!([]));
}

fn timed_out_talk_returns_and_late_answer_wakes_asker(client: Client) {
    let world = installed();
    world.set_env("MCP_TOOL_TIMEOUT", "3000");
    let config = world.home().join(".codex/config.toml");
    let entry = "[mcp_servers.crewline]\n";
    let shortened = std::fs::read_to_string(&config)
        .unwrap()
        .replace(entry, &format!("{entry}tool_timeout_sec = 3\n"));
    std::fs::write(config, shortened).unwrap();
    let (window, slow, model) = (client.open(&world), world.bridge("slow"), client.model(&world));
    model.when(
        "please ask",
        [
            tool("talk", json!({"to": "slow", "body": "Well?", "timeout_s": 600})),
            say("I will wait"),
        ],
    );

    window.submit("please ask");
    let result = model.wait_for("end your turn").last_tool_json();
    assert_eq!(result["status"], "timeout");
    window.wait_for("I will wait");
    world.wait_for_state(client.name(), "idle");

    slow.call("reply", json!({"id": result["id"], "body": "At last: yes."})).unwrap();
    assert!(model.wait_for("At last: yes.").fresh.contains(&format!("reply_to={}", result["id"])));
}

fn m6_awkward_text_arrives_whole_by_paging(client: Client) {
    let world = installed();
    let (window, model, body) = (client.open(&world), client.model(&world), awkward_text());
    let read_on = computed(|request| {
        let message = &request.last_tool_json()["messages"][0];
        tool("get_inbox", json!({"id": message["id"], "offset": message["next_offset"]}))
    });
    model.when("1 unread message", [tool("get_inbox", json!({}))]);
    model.when("Read on with get_inbox", [read_on]);

    let id = world.send(client.name(), &body);
    world.wait_for_receipt(&id, "done");

    let requests = model.requests();
    assert!(!requests[0].text().contains("rm -rf` $HOME"), "the wake must be a bare notice");
    let pages: String =
        requests[1..].iter().map(|it| text(&it.last_tool_json()["messages"][0]["body"])).collect();
    assert!(pages == body, "{} bytes came of {}", pages.len(), body.len());
    window.wait_for("1 unread message");
}

/// Mail that is included in a wake is marked as read, so no client may truncate it.
fn largest_wake_is_not_truncated(client: Client) {
    let world = installed();
    let (_window, model) = (client.open(&world), client.model(&world));
    let size = if client == Client::Claude { 15_500 } else { 8200 };
    let body =
        format!("! /clear @README.md `x` $HOME <b> 你好 {} THE END", "word ".repeat(size / 5 - 12));

    let id = world.send(client.name(), &body);

    assert!(model.wait_for("THE END").fresh.contains(&body));
    world.wait_for_receipt(&id, "done");
    assert_eq!(model.count(), 1);
}

#[test]
fn m7_simultaneous_mutual_questions_are_both_answered() {
    let world = installed();
    let both_ready = Gate::new();
    let windows = [Client::Claude, Client::Codex].map(|client| {
        let (me, other, model) = (client.name(), client.other().name(), client.model(&world));
        let answer = if client == Client::Claude { "claude says blue" } else { "codex says green" };
        // The question interrupts `talk`, or arrives in a wake if it comes slightly earlier.
        let respond = computed(move |request| {
            let id = match request.fresh.contains("\"interrupted\"") {
                true => text(&request.last_tool_json()["messages"][0]["id"]),
                false => question_in(request),
            };
            tool("reply", json!({"id": id, "body": answer}))
        });
        model.when("ask now", [talk(other, &format!("{me} wants your colour")).after(&both_ready)]);
        model.when(format!("{other} wants your colour"), [respond]);
        client.open(&world)
    });
    for (window, client) in windows.iter().zip([Client::Claude, Client::Codex]) {
        window.submit("ask now");
        client.model(&world).wait_for("ask now");
    }
    both_ready.open();

    world.claude_model().wait_for("codex says green");
    world.codex_model().wait_for("claude says blue");
    let questions: Vec<_> =
        world.log().into_iter().filter(|it| it["needs_reply"] == true).collect();
    assert_eq!(questions.len(), 2);
    assert!(questions.iter().all(|it| items(&it["deliveries"])[0]["state"] == "done"));
}
