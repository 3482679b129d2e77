//! `transcript`, the usage of windows, and opening a window that is gone.

use crewline_rig::{World, eventually, say, shell, tool};
use serde_json::{Value, json};

use super::{Client, answer_notices, for_each_client, installed_to};
use crate::headless::answer;
use crate::support::*;

for_each_client!([claude: Claude, codex: Codex; gemini: Gemini, opencode: Opencode, pi: Pi, qwen: Qwen, kilo: Kilo, copilot: Copilot]:
    window_is_read_counted_and_opened_again,
    headless_agent_is_read_after_rm_and_counted_once,
);

/// Each entry as `KIND: TEXT`.
fn lines(transcript: &Value) -> Vec<String> {
    let line = |entry: &Value| format!("{}: {}", text(&entry["kind"]), text(&entry["text"]));
    items(&transcript["entries"]).iter().map(line).collect()
}

/// Waits for the usage, since a client can write its transcript just after a turn. Each of the scripted
/// model's requests has 100 input tokens.
#[track_caller]
fn assert_usage(world: &World, turns: i64, requests: usize) {
    let totals = eventually("the usage", || {
        Some(world.json(["usage"])["totals"].take())
            .filter(|it| it["input_tokens"].as_u64() >= Some(100 * requests as u64))
    });
    assert_eq!(
        (&totals["turns"], &totals["input_tokens"]),
        (&turns.into(), &(100 * requests).into())
    );
}

fn window_is_read_counted_and_opened_again(client: Client) {
    let (world, name) = (installed_to(&[client]), client.name());
    let model = client.model(&world);
    let window = client.unrestricted_window(&world).open();
    world.wait_for_state(name, "idle");
    world.json(["budget", "set", "--tokens", "1"]);
    model.when("typed-prompt", [shell("echo tool-$((6 * 7))"), say("first-answer")]);
    window.submit("typed-prompt");
    window.wait_for("first-answer");
    world.wait_for_state(name, "idle");
    assert_usage(&world, 1, 2);
    model.when("sent-question", [say("second-answer")]);
    if matches!(client, Client::Gemini | Client::Qwen | Client::Copilot) {
        answer_notices(&model, "second-answer");
    }
    assert_eq!(answer(&world, name, "sent-question"), "second-answer");
    world.wait_for_state(name, "idle");
    assert_usage(&world, 2, model.count());
    assert_eq!(world.json(["budget"])["budgets"][0]["used_tokens"], 0);

    let all = world.json(["transcript", name, "--tools"]);
    assert_eq!(
        each(&all["entries"], "kind")[..4],
        ["prompt", "call", "output", "answer"],
        "{all:#}"
    );
    assert_has(&lines(&all)[2], "tool-42");
    let said = lines(&world.json(["transcript", name]));
    assert_eq!(said[..2], ["prompt: typed-prompt", "answer: first-answer"]);
    // A window that is woken by typing fetches its mail with a tool.
    if !matches!(client, Client::Gemini | Client::Qwen | Client::Copilot) {
        assert_eq!(said[2..], ["prompt: sent-question", "answer: second-answer"]);
    }

    // A model gets no output, and pages back to the start.
    let (reader, mut before, mut read) = (world.bridge("reader"), Value::Null, Vec::new());
    loop {
        let mut page = reader
            .call(
                "read_transcript",
                json!({ "name": name, "tools": true, "limit": 3, "before": before }),
            )
            .unwrap();
        read.splice(..0, each(&page["entries"], "kind"));
        before = page["earlier"].take();
        if before.is_null() {
            break;
        }
    }
    assert_eq!(
        read,
        Vec::from_iter(each(&all["entries"], "kind").into_iter().filter(|it| it != "output"))
    );

    // This is what a reboot leaves.
    world.crewline(["daemon", "stop"]).run().ok();
    window.kill();
    world.wait_for_state(name, "gone");
    let gone = world.agent(name);
    assert_eq!(
        (gone["cwd"].as_str(), gone["conversation"].is_string()),
        (world.repo().to_str(), true),
        "{gone}"
    );
    let reopened = world.terminal(&format!("cd /; crewline open api/{name}"));
    reopened.wait_for("first-answer");
    world.wait_for_state(name, "idle");
    model.when("third-question", [say("third-answer")]);
    answer_notices(&model, "third-answer");
    assert_eq!(answer(&world, name, "third-question"), "third-answer");
    assert_has(model.requests().pop().unwrap().text(), "typed-prompt");
    world.wait_for_state(name, "idle");
    assert_usage(&world, 3, model.count());
    assert_error(&world.crewline(["open", name, "--json"]).run().error(), "state_in_use");

    let stored = sh(
        &world,
        world.crewline_home(),
        "cat data.db* | grep -ac -e first-answer -e tool-42 || true",
    );
    assert_eq!(stored.trim(), "0");
}

fn headless_agent_is_read_after_rm_and_counted_once(client: Client) {
    let world = installed_to(&[client]);
    let model = client.model(&world);
    world.json(["spawn", client.name(), "--name", "ann"]);
    assert_error(&world.crewline(["transcript", "ann", "--json"]).run().error(), "no_transcript");
    model.when("first-question", [say("first-answer")]);
    answer(&world, "ann", "first-question");

    let window = world.terminal("crewline open ann");
    window.wait_for("first-answer");
    world.wait_for_state("ann", "idle");
    model.when("window-question", [say("window-answer")]);
    answer_notices(&model, "window-answer");
    assert_eq!(answer(&world, "ann", "window-question"), "window-answer");
    world.wait_for_state("ann", "idle");
    world.tmux(["kill-pane", "-t", &window.pane()]);
    eventually("the runner to have it back", || {
        crate::headless::runner(&world, "ann")["is_lent"] != true
    });

    // A headless turn has nobody to ask, so it may not read another agent's conversation.
    world.bridge("bob");
    model.when(
        "last-question",
        [tool("read_transcript", json!({ "name": "bob" })), say("last-answer")],
    );
    assert_eq!(answer(&world, "ann", "last-question"), "last-answer");
    assert_has(
        model.requests().pop().unwrap().text(),
        "only the conversations whose work it has taken over",
    );
    // Claude Code's next headless turn reports the window's tokens as its own.
    assert_usage(&world, if client == Client::Claude { 2 } else { 3 }, model.count());

    world.json(["rm", "ann"]);
    let said = lines(&world.json(["transcript", "ann", "--since", "1h"]));
    assert_eq!(said[..2], ["prompt: first-question", "answer: first-answer"]);
    assert_eq!(said[said.len() - 2..], ["prompt: last-question", "answer: last-answer"]);
}
