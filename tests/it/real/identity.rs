//! The identity and presence of each window.

use crewline_rig::{
    Signal, Window, World, eventually, native, needs_approval, say, shell, signal, tool,
};
use serde_json::{Value, json};

use super::{Client, for_each_client, installed, padded_prompt};
use crate::support::{Crewline, text};

for_each_client!(
    i2_name_survives_new_conversation_compaction_and_resume,
    s3_name_survives_daemon_restart,
    i3_presence_follows_the_window,
    i5_command_in_window_acts_as_agent_not_owner,
    i7_answer_for_previous_name_holder_waits_for_its_conversation,
    new_window_is_told_of_earlier_mail,
    environment_can_name_or_exclude_window,
    s2_window_keeps_working_while_daemon_hangs,
);

/// Makes the window's model call a tool, and returns the result.
fn call(world: &World, client: Client, window: &Window, name: &str, input: Value) -> Value {
    let (model, cue) = (client.model(world), format!("cue {}.", fastrand::u32(..)));
    model.when(&cue, [tool(name, input), say(format!("did {cue}"))]);
    window.submit(&padded_prompt(&cue));
    window.wait_for(&format!("did {cue}"));
    window.wait_idle();
    let conversation = model.wait_for(&cue).conversation;
    model
        .requests()
        .iter()
        .rfind(|request| request.conversation == conversation)
        .unwrap()
        .last_tool_json()
}

fn who_is(world: &World, client: Client, window: &Window) -> String {
    text(&call(world, client, window, "list_agents", json!({}))["you"])
}

/// Asks from the shell, and asserts that this particular window answers.
fn assert_answers(world: &World, client: Client, name: &str, window: &Window) {
    let (question, answer) =
        (format!("question {}?", fastrand::u32(..)), format!("answer {}.", fastrand::u32(..)));
    client.model(world).when(&question, [say(&answer)]);
    assert_eq!(world.json(["talk", name, &question, "--timeout", "60"])["response"], answer);
    window.wait_for(&answer);
}

fn resume(world: &World, client: Client, conversation: &str) -> Window {
    let flag = if client == Client::Claude { "--resume" } else { "resume" };
    client.window(world).args([flag, conversation]).open()
}

fn i2_name_survives_new_conversation_compaction_and_resume(client: Client) {
    let world = installed();
    let (window, model) = (client.open(&world), client.model(&world));
    call(&world, client, &window, "register_agent", json!({"name": "reviewer"}));
    world.json(["send", "reviewer", "kept for later", "--no-wake"]);
    let first = model.requests()[0].conversation.clone();

    window.submit(if client == Client::Claude { "/clear" } else { "/new" });
    eventually("an empty screen", || !window.screen().contains("did cue"));
    window.wait_idle();
    assert_eq!(who_is(&world, client, &window), "reviewer");
    let second = model.requests().pop().unwrap().conversation;
    assert_ne!(first, second);

    window.submit("/compact");
    window.wait_for("ompacted");
    window.wait_idle();
    assert_eq!(who_is(&world, client, &window), "reviewer");

    window.quit();
    world.wait_for_state("reviewer", "gone");
    let window = resume(&world, client, &second);
    world.wait_for_state("reviewer", "idle");
    assert_eq!(
        call(&world, client, &window, "get_inbox", json!({}))["messages"][0]["body"],
        "kept for later"
    );
    assert_answers(&world, client, "reviewer", &window);
    assert_eq!(world.names(), ["reviewer"]);
}

fn s3_name_survives_daemon_restart(client: Client) {
    let world = installed();
    let _first = client.open(&world);
    let (second, name) = (client.window(&world).open(), format!("{}-2", client.name()));
    world.wait_for_state(&name, "idle");
    assert_eq!(who_is(&world, client, &second), name);

    world.json(["daemon", "stop"]);
    assert_eq!(who_is(&world, client, &second), name, "its own call starts the daemon again");

    signal(world.daemon_pid(), Signal::KILL);
    assert_answers(&world, client, &name, &second);
    assert_eq!(world.names(), [client.name(), &name]);
}

fn i3_presence_follows_the_window(client: Client) {
    let (world, name) = (installed(), client.name());
    let (window, model) = (client.open(&world), client.model(&world));
    let agent = world.agent(name);
    assert_eq!((&agent["cwd"], &agent["branch"]), (&json!(world.repo()), &json!("main")));

    model.when(
        "a long call",
        [shell("until [ -e release ]; do sleep 0.05; done"), needs_approval("true")],
    );
    window.submit("make a long call");
    world.wait_for_state(name, "busy");
    std::fs::write(world.repo().join("release"), "").unwrap();
    world.wait_for_state(name, "waiting");

    // The agent must become `gone` even though Codex's bridge keeps running in Codex's daemon.
    window.kill();
    world.wait_for_state(name, "gone");
}

fn i5_command_in_window_acts_as_agent_not_owner(client: Client) {
    let (world, name) = (installed(), client.name());
    let window = client.unrestricted_window(&world).open();
    world.wait_for_state(name, "idle");
    let _bob = world.bridge("bob");
    let script = "\
        CREWLINE_NAME=human crewline send bob direct
        env -i HOME=\"$HOME\" PATH=\"$PATH\" crewline send bob scrubbed
        crewline this bob --json 2> rename.json
        crewline token spy --json 2> token.json
        crewline config set wakeUnrestricted true --json 2> config.json
        export -p > session.sh";
    std::fs::write(world.repo().join("script.sh"), script).unwrap();
    client.model(&world).when("run the script", [shell("sh script.sh"), say("ran it")]);
    window.submit("run the script");
    window.wait_for("ran it");

    // A command started by the rig has no client among its ancestors, just like a detached job.
    let job = |command: &str| {
        world
            .command("sh")
            .args(["-c", &format!(". ./session.sh; crewline {command} --json")])
            .run()
    };
    job("send bob detached").ok();
    assert_eq!(job("inbox").error()["error"], "forbidden");

    let senders: Vec<_> =
        world.log().iter().map(|it| (text(&it["body"]), text(&it["from"]))).collect();
    // Under Codex's daemon only an environment variable identifies the window, so the command with
    // a scrubbed environment is refused.
    let sent = ["direct", "scrubbed", "detached"].into_iter();
    let sent = sent.filter(|body| client == Client::Claude || *body != "scrubbed");
    assert_eq!(senders, sent.map(|body| (body.to_owned(), name.to_owned())).collect::<Vec<_>>());
    let error = |file| {
        serde_json::from_slice::<Value>(&std::fs::read(world.repo().join(file)).unwrap()).unwrap()["error"].clone()
    };
    assert_eq!(
        ["rename.json", "token.json", "config.json"].map(error),
        ["name_taken", "forbidden", "forbidden"]
    );

    window.quit();
    world.wait_for_state(name, "gone");
    assert_eq!(job("send bob orphaned").error()["error"], "unknown_caller");
}

#[test]
fn i5_nested_claude_is_separate_agent_and_joins_on_tool_call() {
    let world = installed();
    let (window, model, bob) =
        (Client::Claude.open(&world), world.claude_model(), world.bridge("bob"));
    model.when("run one quietly", [shell("echo be quiet | claude -p"), say("ran the first")]);
    window.submit("run one quietly");
    window.wait_for("ran the first");
    assert_eq!(world.names(), ["bob", "claude"]);

    model.when("run another", [shell("echo write to bob | claude -p")]);
    model.when(
        "write to bob",
        [tool("send_message", json!({"to": "bob", "body": "hello", "from": "claude"}))],
    );
    window.submit("run another");
    assert_eq!(
        bob.call("get_inbox", json!({"wait_s": 50})).unwrap()["messages"][0]["from"],
        "claude-2"
    );
    world.wait_for_state("claude-2", "gone");
}

#[test]
fn s5_command_in_codex_sandbox_reports_sandbox() {
    let world = installed();
    let (window, model) = (Client::Codex.open(&world), world.codex_model());
    model.when("list them", [shell("crewline list")]);
    window.submit("list them");
    assert!(model.wait_for("sandbox_denied").fresh.contains("MCP tools"));
}

#[test]
fn i1_codex_windows_are_separate_agents_and_subagent_acts_as_parent() {
    let (world, client) = (installed(), Client::Codex);
    let first = client.open(&world);
    let second = world.codex().open();
    world.wait_for_state("codex-2", "idle");
    assert_answers(&world, client, "codex-2", &second);
    assert_answers(&world, client, "codex", &first);

    let model = world.codex_model();
    model.when(
        "delegate it",
        [native("multi_agent_v1.spawn_agent", json!({"message": "helper job"})), say("delegated")],
    );
    model.when(
        "helper job",
        [tool("send_message", json!({"to": "human", "body": "from the helper"})), say("helped")],
    );
    second.submit("delegate it");
    assert_eq!(world.json(["inbox", "--wait", "60"])["messages"][0]["from"], "codex-2");
    second.wait_for("delegated");
    assert_eq!(world.names(), ["codex", "codex-2"]);

    // The second window's thread is the newer one, and stays loaded for a minute after it quits.
    second.quit();
    world.wait_for_state("codex-2", "gone");
    assert_answers(&world, client, "codex", &first);
}

#[test]
fn i6_visible_codex_window_answers_after_new_and_restart() {
    let (world, client) = (installed(), Client::Codex);
    let window = client.open(&world);
    assert_answers(&world, client, "codex", &window);
    window.submit("/new");
    eventually("an empty screen", || !window.screen().contains("answer "));
    window.wait_idle();
    assert_answers(&world, client, "codex", &window);

    window.quit();
    let window = world.codex().open();
    assert_answers(&world, client, "codex", &window);

    // Restart the window again, this time while the daemon is down and cannot observe it.
    world.json(["daemon", "stop"]);
    window.quit();
    let window = world.codex().open();
    assert_answers(&world, client, "codex", &window);
    assert_eq!(world.names(), ["codex"]);
}

/// With analytics on, which the rig cannot allow, Codex takes seconds to exit after it releases its
/// terminal. The test simulates that state by suspending the process.
#[test]
fn i6_exiting_codex_window_releases_name() {
    let (world, client) = (installed(), Client::Codex);
    let exiting = client.open(&world);
    signal(exiting.pid(), Signal::STOP);
    world.command("stty").args(["sane", "-F", &format!("/proc/{}/fd/0", exiting.pid())]).run().ok();

    let window = world.codex().open();

    assert_answers(&world, client, "codex", &window);
}

#[test]
fn codex_thread_with_uncertain_window_is_not_woken_until_used() {
    let (world, client) = (installed(), Client::Codex);
    let first = client.open(&world);
    let second = world.codex().open();
    world.wait_for_state("codex-2", "idle");

    second.submit("/new");
    world.wait_for_state("codex", "unknown");
    let id = world.send("codex", "for the first window");
    assert!(text(&world.receipt(&id)["reason"]).contains("not certain"));
    assert_eq!(world.codex_model().count(), 0);

    first.submit("I am still here");
    world.wait_for_receipt(&id, "done");
    world.wait_for_state("codex-2", "gone");
    assert_answers(&world, client, "codex-3", &second);
}

#[test]
fn codex_window_is_found_after_app_server_restart() {
    let (world, client) = (installed(), Client::Codex);
    let window = client.open(&world);
    assert_answers(&world, client, "codex", &window);
    world.command("codex").args(["app-server", "daemon", "restart"]).run().ok();
    assert_answers(&world, client, "codex", &window);
}

#[test]
fn codex_exec_joins_by_calling_a_tool() {
    let world = installed();
    world
        .codex_model()
        .when("report in", [tool("send_message", json!({"to": "human", "body": "from exec"}))]);
    world.command("codex").args(["exec", "-"]).stdin("report in").run().ok();
    assert_eq!(world.json(["inbox"])["messages"][0]["from"], "codex");
    world.wait_for_state("codex", "gone");
}

fn i7_answer_for_previous_name_holder_waits_for_its_conversation(client: Client) {
    let (world, name) = (installed(), client.name());
    let (first, model, bob) = (client.open(&world), client.model(&world), world.bridge("bob"));
    let question = call(
        &world,
        client,
        &first,
        "talk",
        json!({"to": "bob", "body": "A secret?", "timeout_s": 0}),
    );
    let conversation = model.requests()[0].conversation.clone();
    first.quit();
    world.wait_for_state(name, "gone");
    let unrelated = client.open(&world);

    let answer = text(
        &bob.call("reply", json!({"id": question["id"], "body": "for the first only"})).unwrap()["id"],
    );

    assert_eq!(call(&world, client, &unrelated, "get_inbox", json!({}))["messages"], json!([]));
    assert_eq!(world.receipt(&answer)["state"], "stored");
    let _resumed = resume(&world, client, &conversation);
    eventually("the answer to be read", || world.receipt(&answer)["state"] == "done");
    let saw_it: Vec<_> = model
        .requests()
        .into_iter()
        .filter(|it| it.text().contains("for the first only"))
        .collect();
    assert!(
        !saw_it.is_empty() && saw_it.iter().all(|request| request.conversation == conversation)
    );
}

fn new_window_is_told_of_earlier_mail(client: Client) {
    let (world, name) = (installed(), client.name());
    client.open(&world).quit();
    world.wait_for_state(name, "gone");
    // Turn `autoSpawn` off, or a stand-in would answer and leave no mail.
    world.json(["config", "set", "autoSpawn", "false"]);
    assert_eq!(world.crewline(["talk", name, "Anyone there?"]).run().code, 3);

    let window = client.open(&world);
    assert_eq!(world.agent(name)["unread"], 1);
    let inbox = call(&world, client, &window, "get_inbox", json!({}));

    let first = &client.model(&world).requests()[0];
    assert!(first.fresh.contains("cue ") && first.text().contains("1 unread message from before"));
    assert!(!first.text().contains("Anyone there?"));
    assert_eq!(inbox["messages"][0]["body"], "Anyone there?");
}

fn environment_can_name_or_exclude_window(client: Client) {
    let world = installed();
    let _named = client.window(&world).env("CREWLINE_NAME", "lead").open();
    world.wait_for_state("lead", "idle");
    let outside = client.window(&world).env("CREWLINE_JOIN", "0").open();
    outside.submit("say something");
    client.model(&world).wait_for("say something");
    outside.wait_idle();
    assert_eq!(world.names(), ["lead"]);

    world.json(["config", "set", "autoJoin", "false"]);
    let late = client.window(&world).open();
    assert_eq!(world.names(), ["lead"]);
    assert_eq!(who_is(&world, client, &late), client.name(), "calling a tool joins it");
    assert_answers(&world, client, client.name(), &late);
}

fn s2_window_keeps_working_while_daemon_hangs(client: Client) {
    let world = installed();
    let (window, model) = (client.open(&world), client.model(&world));
    model.when("while it hangs", [say("carried on once")]);
    model.when("while it is down", [say("carried on twice")]);
    let daemon = world.daemon_pid();

    signal(daemon, Signal::STOP);
    window.submit("work while it hangs");
    window.wait_for("carried on once");
    window.wait_idle();
    signal(daemon, Signal::CONT);
    world.json(["daemon", "stop"]);
    window.submit("work while it is down");

    window.wait_for("carried on twice");
    window.wait_idle();
    // Match whole phrases, because the word "hook" also appears in tips and while a hook runs.
    let screen = window.screen();
    assert!(!screen.contains("hook failed") && !screen.contains("hook error"), "{screen}");
    assert_eq!(world.json(["status"])["running"], false, "a hook never starts the daemon");
}

#[test]
fn m9_message_loop_between_windows_stops_and_owner_is_told_once() {
    let world = installed();
    world.json(["config", "set", "maxHops", "5"]);
    let windows = [Client::Claude.open(&world), Client::Codex.open(&world)];
    for client in [Client::Claude, Client::Codex] {
        let thank =
            tool("send_message", json!({"to": client.other().name(), "body": "thank you kindly"}));
        client.model(&world).when("thank you kindly", [thank]);
    }

    windows[0].submit("say thank you kindly");

    let notice = &world.json(["inbox", "--wait", "60"])["messages"][0];
    assert!(notice["from"] == "crewline" && text(&notice["body"]).contains("maxHops"), "{notice}");
    let thanks =
        |world: &World| world.log().iter().filter(|it| it["body"] == "thank you kindly").count();
    assert_eq!((thanks(&world), &world.agent("claude")["unread"]), (6, &json!(1)));

    world.json(["resume", "claude"]);
    world.json(["inbox", "--wait", "60"]);
    assert_eq!(thanks(&world), 12);
}
