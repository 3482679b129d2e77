//! What the end of a turn means for the question that started it.

use std::path::PathBuf;

use crewline_rig::{Gate, Running, World, background_shell, eventually, fail, say, shell, tool};
use serde_json::{Value, json};

use super::{Client, for_each_client, installed, question_in};
use crate::support::{Crewline, text};

for_each_client!(
    m13_steered_turn_gives_no_implicit_answer,
    m13_interrupted_turn_gives_no_answer,
    m13_background_work_blocks_implicit_answer,
    failed_turn_gets_mail_again,
    m8_asker_is_told_when_window_is_killed,
);

fn ask(world: &World, client: Client, question: &str) -> Running {
    world.crewline(["talk", client.name(), question, "--json"]).spawn()
}

fn outcome(talk: Running) -> (i32, Value) {
    let output = talk.wait();
    (output.code, serde_json::from_str(&output.stdout).unwrap())
}

fn m13_steered_turn_gives_no_implicit_answer(client: Client) {
    let world = installed();
    let (window, model) = (client.open(&world), client.model(&world));
    let (started, release) = (world.repo().join("started"), world.repo().join("release"));
    let long_call = format!(
        "touch {}; until [ -e {} ]; do sleep 0.05; done",
        started.display(),
        release.display()
    );
    model.when("Is it safe?", [shell(&long_call)]);
    model.when("tell me a joke", [say("a joke for my user")]);
    let talk = ask(&world, client, "Is it safe?");
    eventually("the tool call", || started.exists());

    window.submit("never mind that, tell me a joke");
    window.wait_for("never mind that");
    std::fs::write(release, "").unwrap();

    let (code, result) = outcome(talk);
    assert_eq!(
        (code, &result["status"], &result["response"]),
        (1, &json!("unanswered"), &Value::Null)
    );
    window.wait_for("a joke for my user");
}

fn m13_interrupted_turn_gives_no_answer(client: Client) {
    let world = installed();
    let (window, model) = (client.open(&world), client.model(&world));
    let thinking = Gate::new();
    model.when("Is it safe?", [shell("true"), say("too late").after(&thinking)]);
    let talk = ask(&world, client, "Is it safe?");
    thinking.wait_reached();

    window.press("Escape");

    let (code, result) = outcome(talk);
    assert_eq!((code, &result["status"]), (1, &json!("unanswered")));
    world.wait_for_state(client.name(), "idle");
    assert_eq!(model.count(), 2, "what the person stopped is not started again");

    // A later reply still reaches the asker.
    model.when(
        "answer it after all",
        [tool("reply", json!({"id": result["id"], "body": "It is safe."}))],
    );
    window.submit("answer it after all");
    assert_eq!(world.json(["inbox", "--wait", "60"])["messages"][0]["body"], "It is safe.");
    assert_eq!(world.json(["result", &text(&result["id"])])["response"], "It is safe.");
}

fn m13_background_work_blocks_implicit_answer(client: Client) {
    let world = installed();
    let (window, model) = (client.open(&world), client.model(&world));
    model.when(
        "Do the tests pass?",
        [background_shell("sleep 600"), say("I have started the tests")],
    );
    let talk = ask(&world, client, "Do the tests pass?");
    let id = question_in(&model.wait_for("Do the tests pass?"));
    window.wait_for("I have started the tests");
    world.wait_for_state(client.name(), "idle");

    assert_eq!(world.receipt(&id)["state"], "read");

    model.when("report back", [tool("reply", json!({"id": id, "body": "They pass."}))]);
    window.submit("report back");
    let (code, result) = outcome(talk);
    assert_eq!((code, &result["response"]), (0, &json!("They pass.")));
}

fn failed_turn_gets_mail_again(client: Client) {
    let world = installed();
    let (_window, model) = (client.open(&world), client.model(&world));
    model.when("Are you well?", [fail(400)]);
    model.when("redelivered=\"true\"", [say("I am now.")]);

    let result = world.json(["talk", client.name(), "Are you well?"]);

    assert_eq!(result["response"], "I am now.");
}

fn m8_asker_is_told_when_window_is_killed(client: Client) {
    let world = installed();
    let (window, model) = (client.open(&world), client.model(&world));
    let thinking = Gate::new();
    model.when("Will you last?", [say("never said").after(&thinking)]);
    let talk = ask(&world, client, "Will you last?");
    thinking.wait_reached();

    window.kill();

    let (code, result) = outcome(talk);
    assert_eq!((code, &result["status"]), (3, &json!("gone")));
    let agent = world.agent(client.name());
    assert_eq!((&agent["state"], &agent["unread"]), (&json!("gone"), &json!(1)));
}

/// Another `Stop` hook can make the model continue after Crewline's hook has seen it stop.
#[test]
fn turn_continued_by_another_hook_answers_with_final_message() {
    let world = installed();
    let script = r#"grep -q '"stop_hook_active":true' || echo '{"decision":"block","reason":"check it again"}'"#;
    let settings =
        json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": script}]}]}});
    let _window = world.claude().args(["--settings", &settings.to_string()]).open();
    world.wait_for_state("claude", "idle");
    world.claude_model().when("Is it right?", [say("a first guess")]);
    world.claude_model().when("check it again", [say("the checked answer")]);

    assert_eq!(world.json(["talk", "claude", "Is it right?"])["response"], "the checked answer");
}

/// Delays the `StopFailure` hook by running the shell code `first` before it. Claude Code does not
/// wait for that hook.
fn delay_the_failure_hook(world: &World, first: &str) {
    let path = world.home().join(".claude/skills/crewline/hooks/hooks.json");
    let mut file: Value = std::fs::read_to_string(&path).unwrap().parse().unwrap();
    let script = format!("{first} && crewline hook && touch {}", hook_has_run(world).display());
    file["hooks"]["StopFailure"][0]["hooks"][0] = json!({"type": "command", "command": script});
    std::fs::write(path, file.to_string()).unwrap();
}

fn hook_has_run(world: &World) -> PathBuf {
    world.root().join("hook-has-run")
}

#[test]
fn failure_reported_after_idle_is_not_an_interruption() {
    let world = installed();
    // `list` makes the station look at the window.
    delay_the_failure_hook(
        &world,
        r#"until grep -q '"status":"idle"' ~/.claude/sessions/*.json; do sleep 0.01; done && crewline list"#,
    );
    let (_window, model) = (Client::Claude.open(&world), world.claude_model());
    model.when("Are you well?", [fail(400)]);
    model.when("redelivered=\"true\"", [say("I am now.")]);

    assert_eq!(world.json(["talk", "claude", "Are you well?"])["response"], "I am now.");
    assert!(hook_has_run(&world).exists());
}

#[test]
fn exit_just_after_escape_counts_as_interruption() {
    let world = installed();
    let (window, model) = (Client::Claude.open(&world), world.claude_model());
    let thinking = Gate::new();
    model.when("Is it safe?", [say("too late").after(&thinking)]);
    let talk = ask(&world, Client::Claude, "Is it safe?");
    thinking.wait_reached();

    window.press("Escape");
    window.wait_idle();
    // `list` makes the station look at the window.
    world.json(["list"]);
    window.kill();

    assert_eq!(outcome(talk).1["status"], "unanswered");
    world.wait_for_state("claude", "gone");
    assert_eq!(world.agent("claude")["unread"], 0);
}

#[test]
fn late_failure_report_does_not_end_next_turn() {
    let world = installed();
    let release = world.root().join("release");
    delay_the_failure_hook(
        &world,
        &format!("until [ -e {} ]; do sleep 0.05; done", release.display()),
    );
    let (window, model) = (Client::Claude.open(&world), world.claude_model());
    let thinking = Gate::new();
    model.when("try something", [fail(400)]);
    model.when("Are you well?", [say("I am now.").after(&thinking)]);
    window.submit("try something");
    window.wait_idle();
    let talk = ask(&world, Client::Claude, "Are you well?");
    thinking.wait_reached();

    std::fs::write(release, "").unwrap();
    eventually("the late hook", || hook_has_run(&world).exists());
    thinking.open();

    let (code, result) = outcome(talk);
    assert_eq!((code, &result["response"]), (0, &json!("I am now.")));
}
