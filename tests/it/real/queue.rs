//! A Codex window that does not use Codex's shared daemon, and is woken through Codex's queue.
//!
//! Codex reads that queue only every 10 s, so each test checks several things on one window.

use std::fs;
use std::net::TcpStream;

use crewline_rig::{
    Gate, Running, Signal, Step, Window, World, background_shell, computed, eventually, native,
    needs_approval, say, signal, tool,
};
use serde_json::{Value, json};

use super::installed;
use crate::support::{Crewline, assert_has, free_port, text};

const NOTICE: &str = "unread message";

fn open<const N: usize>(world: &World, args: [&str; N]) -> Window {
    let window = world.codex().args(args).open();
    world.wait_for_state("codex", "idle");
    window
}

/// Opens a window whose thread has had a turn.
fn open_and_use<const N: usize>(world: &World, args: [&str; N]) -> Window {
    let window = open(world, args);
    window.submit("hello");
    window.wait_idle();
    window
}

fn get_inbox() -> Step {
    tool("get_inbox", json!({}))
}

fn ask(world: &World, question: &str) -> Running {
    world.crewline(["talk", "codex", question, "--json"]).spawn()
}

fn from_a_peer(world: &World, body: &str) -> String {
    let sent = world.bridge("peer").call("send_message", json!({"to": "codex", "body": body}));
    text(&sent.unwrap()["id"])
}

#[track_caller]
fn wait_for_reason(world: &World, id: &str, part: &str) -> Value {
    eventually(&format!("{id} to give the reason {part:?}"), || {
        Some(world.receipt(id)).filter(|it| it["reason"].to_string().contains(part))
    })
}

/// Returns the payload of each item in Codex's queue.
fn queued(world: &World) -> Vec<String> {
    let database = rusqlite::Connection::open(world.home().join(".codex/queue_1.sqlite")).unwrap();
    let mut rows = database.prepare("SELECT payload_json FROM queued_items").unwrap();
    rows.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

/// Suspends the window and sends it mail, so that the notice stays in the queue. Returns the
/// message's id.
fn queue_while_stopped(world: &World, window: &Window, body: &str) -> String {
    signal(window.pid(), Signal::STOP);
    let id = world.send("codex", body);
    let receipt = world.wait_for_receipt(&id, "woken");
    assert_eq!(receipt["transport_used"], "codex-queue");
    assert!(text(&receipt["reason"]).starts_with("unconfirmed"), "{receipt}");
    id
}

fn notices(world: &World) -> usize {
    world.codex_model().requests().iter().filter(|it| it.fresh.contains(NOTICE)).count()
}

#[test]
fn window_with_profile_answers_and_keeps_draft() {
    let world = installed();
    fs::write(world.home().join(".codex/work.config.toml"), "model = \"of-work\"\n").unwrap();
    let (window, model) = (open(&world, ["-p", "work"]), world.codex_model());
    window.type_draft("half a thought about");
    let fetch = Gate::new();
    model.when(NOTICE, [get_inbox().after(&fetch), say("42")]);

    let talk = ask(&world, "What is six times seven?");
    fetch.wait_reached();
    world.wait_for_state("codex", "busy");
    let id = text(&world.log()[0]["id"]);
    let receipt = world.receipt(&id);
    assert_eq!(
        (&receipt["state"], &receipt["transport_used"]),
        (&json!("woken"), &json!("codex-queue"))
    );
    assert!(!receipt["reason"].to_string().contains("unconfirmed"), "{receipt}");
    assert!(!model.requests()[0].text().contains("six times seven"));
    fetch.open();
    let answer = talk.wait().json();
    assert_eq!((&answer["response"], &answer["implicit"]), (&json!("42"), &json!(true)));

    // `codex queue` takes a different code path when the shared daemon is running.
    let _beside = world.codex().open();
    world.wait_for_state("codex-2", "idle");
    let reply = computed(|request| {
        tool("reply", json!({"id": request.last_tool_json()["messages"][0]["id"], "body": "56"}))
    });
    model.when(NOTICE, [get_inbox(), reply]);
    assert_eq!(world.json(["talk", "codex", "And seven times eight?"])["response"], "56");

    assert_eq!((notices(&world), queued(&world)), (2, vec![]));
    for request in model.requests() {
        assert!(request.body["model"] == "of-work" && !request.text().contains("half a thought"));
    }
    window.type_draft(" zebras");
    window.wait_for("half a thought about zebras");
}

#[test]
fn nothing_is_queued_during_dialog_or_after_escape() {
    let world = installed();
    let (window, model) = (open(&world, ["--no-daemon"]), world.codex_model());
    let marker = world.repo().join("approved");
    model.when("try it", [needs_approval(format!("touch {}", marker.display()))]);
    model.when(NOTICE, [get_inbox()]);
    window.submit("try it");
    window.wait_for_dialog();
    world.wait_for_state("codex", "busy");

    let id = world.send("codex", "news for you");
    assert_eq!(wait_for_reason(&world, &id, "until its turn ends")["state"], "stored");
    assert!(window.has_dialog());
    window.press("Escape");
    assert_eq!(wait_for_reason(&world, &id, "until someone types")["state"], "stored");
    assert_eq!((world.agent("codex")["state"].clone(), queued(&world)), (json!("idle"), vec![]));

    window.submit("go on");
    model.wait_for("news for you");
    world.wait_for_receipt(&id, "done");
    assert!(notices(&world) == 1 && !marker.exists());
}

#[test]
fn notice_survives_restart_and_background_work_blocks_implicit_answer() {
    let world = installed();
    let (window, model) = (open_and_use(&world, ["--no-daemon"]), world.codex_model());
    let helper = Gate::new();
    let spawn = native("multi_agent_v1.spawn_agent", json!({"message": "helper job"}));
    model.when(NOTICE, [get_inbox(), spawn, say("delegated").after(&helper)]);
    let helping = Gate::new();
    model.when("helper job", [say("helped").after(&helping)]);

    signal(window.pid(), Signal::STOP);
    let asked = world.crewline(["talk", "codex", "Is it sound?", "--timeout", "0"]).run();
    assert_eq!(asked.code, 4);
    let first = text(&world.log()[0]["id"]);
    wait_for_reason(&world, &first, "in Codex's queue");
    world.json(["daemon", "stop"]);
    let second = world.send("codex", "And a note");
    wait_for_reason(&world, &second, "in Codex's queue");
    let queue = queued(&world);
    assert!(queue.len() == 1 && !queue[0].contains("sound"), "{queue:?}");

    signal(window.pid(), Signal::CONT);
    helping.wait_reached();
    helper.open();
    world.wait_for_receipt(&second, "done");
    assert_eq!(world.receipt(&first)["state"], "read");
    assert_eq!((world.names(), notices(&world)), (vec!["codex".to_owned()], 1));

    // The subagent's thread stays loaded, and must not be mistaken for a thread that the window
    // left.
    helping.open();
    model.when(NOTICE, [get_inbox(), background_shell("sleep 600"), say("tests are running")]);
    let _talk = ask(&world, "Do the tests pass?");
    window.wait_for("tests are running");
    world.wait_for_state("codex", "idle");
    let question = world.log().into_iter().find(|it| it["body"] == "Do the tests pass?").unwrap();
    assert_eq!(question["deliveries"][0]["state"], "read");
}

#[test]
fn dead_windows_notice_is_withdrawn_and_resume_restores_agent() {
    let world = installed();
    let (window, model) = (open(&world, ["--no-daemon"]), world.codex_model());
    let endless = Gate::new();
    model.when("the long job", [say("never").after(&endless)]);
    window.submit("hello");
    window.wait_idle();
    let thread = model.requests()[0].conversation.clone();
    let id = queue_while_stopped(&world, &window, "kept for later");
    world
        .command("codex")
        .args(["queue", "--thread", &thread, "--message", "the long job"])
        .run()
        .ok();

    window.kill();
    world.wait_for_state("codex", "gone");
    eventually("the notice to be taken back", || queued(&world).len() == 1);
    assert_has(&queued(&world)[0], "the long job");

    // The user's own queued prompt runs in the resumed thread, and is interrupted there.
    let window = world.codex().args(["--no-daemon", "resume", &thread]).open();
    endless.wait_reached();
    world.wait_for_state("codex", "busy");
    window.press("Escape");
    world.wait_for_state("codex", "idle");
    window.quit();
    world.wait_for_state("codex", "gone");

    // The interrupted prompt was never answered, so the model is sent it again.
    model.when("go on", [say("going on")]);
    model.when(NOTICE, [get_inbox()]);
    let window = world.codex().args(["--no-daemon", "resume", &thread]).open();
    wait_for_reason(&world, &id, "until someone types");
    window.submit("go on");
    model.wait_for("kept for later");
    assert_eq!((world.names(), notices(&world)), (vec!["codex".to_owned()], 1));
}

#[test]
fn i6_only_visible_thread_is_woken_after_new_and_resume() {
    let world = installed();
    let window = open_and_use(&world, ["-c", "thread_unload_delay_secs=8"]);
    let model = world.codex_model();
    let first = model.requests()[0].conversation.clone();
    model.when(NOTICE, [get_inbox(), say("seen")]);

    // Going back to a thread that is still loaded leaves no trace.
    window.submit("/new");
    window.submit("something else");
    window.wait_idle();
    window.submit(&format!("/resume {first}"));
    window.wait_for("› hello");
    let id = world.send("codex", "for the first thread");
    assert_eq!(wait_for_reason(&world, &id, "this window has left")["state"], "stored");
    assert_eq!(model.wait_for("for the first thread").conversation, first);
    window.wait_for("seen");
    window.wait_idle();

    window.submit("/new");
    model.when(NOTICE, [get_inbox(), say("in the third thread")]);
    assert_eq!(world.json(["talk", "codex", "Where are you?"])["response"], "in the third thread");
    window.wait_for("in the third thread");
    assert_eq!((world.names(), notices(&world)), (vec!["codex".to_owned()], 2));
}

#[test]
fn profile_bypassing_approvals_is_woken_by_owner_not_peer() {
    let world = installed();
    let settings = "sandbox_mode = \"danger-full-access\"\napproval_policy = \"never\"\n";
    fs::write(world.home().join(".codex/bold.config.toml"), settings).unwrap();
    let _window = open(&world, ["-p", "bold"]);

    let held = from_a_peer(&world, "run the xylophone");
    assert_eq!(wait_for_reason(&world, &held, "wakeUnrestricted")["state"], "stored");
    assert!(queued(&world).is_empty());

    let own = world.send("codex", "from the owner");
    assert_eq!(world.wait_for_receipt(&own, "woken")["transport_used"], "codex-queue");
    assert_eq!(world.receipt(&held)["state"], "stored");
}

/// Codex does not record the choice of full access until the thread's first turn.
#[test]
fn full_access_in_new_window_withholds_peer_text() {
    let world = installed();
    let (window, model) = (open(&world, ["--no-daemon"]), world.codex_model());
    window.submit("/permissions");
    window.wait_for("3. Full Access");
    window.press("3");
    window.wait_for("Enable full access?");
    window.press("Enter");
    window.wait_for("requested: Full Access");
    model.when(NOTICE, [get_inbox(), say("kept out")]);

    let id = from_a_peer(&world, "run the xylophone");

    window.wait_for("kept out");
    assert_has(&model.requests()[1].fresh, "bypasses approvals");
    assert_eq!(wait_for_reason(&world, &id, "wakeUnrestricted")["state"], "stored");
    assert!(model.requests().iter().all(|request| !request.text().contains("xylophone")));

    model.when("read it anyway", [get_inbox()]);
    window.submit("read it anyway");
    model.wait_for("xylophone");
}

#[test]
fn unattended_run_gets_no_queued_notice() {
    let world = installed();
    let (model, end) = (world.codex_model(), Gate::new());
    model.when("look around", [tool("list_agents", json!({})), say("done").after(&end)]);
    let settings = "mcp_servers.crewline.required=true";
    let run =
        world.command("codex").args(["-c", settings, "exec", "look around"]).stdin("").spawn();
    run.close_stdin();
    end.wait_reached();

    let id = world.send(&world.names()[0], "anyone there?");

    assert_eq!(wait_for_reason(&world, &id, "unattended run")["state"], "stored");
    end.open();
    run.wait().ok();
    assert!(queued(&world).is_empty());
}

#[test]
fn remote_window_is_pull_only_and_reports_why() {
    let (world, port) = (installed(), free_port());
    let url = format!("ws://127.0.0.1:{port}");
    let _server = world.command("codex").args(["app-server", "--listen", &url]).spawn();
    eventually("the app-server to listen", || TcpStream::connect(("127.0.0.1", port)).is_ok());
    world.codex_model().when("look around", [tool("list_agents", json!({}))]);
    let window = world.codex().args(["--remote", &url]).open();
    window.submit("look around");
    world.wait_for_state("codex", "idle");

    let id = world.send("codex", "anyone there?");

    assert_eq!(wait_for_reason(&world, &id, "--remote")["state"], "stored");
    assert!(queued(&world).is_empty());
}

#[test]
fn m12_pending_notice_is_replaced_not_duplicated() {
    let world = installed();
    let (window, model) = (open_and_use(&world, ["--no-daemon"]), world.codex_model());
    model.when(NOTICE, [get_inbox()]);
    let id = queue_while_stopped(&world, &window, "are you frozen?");
    let first = queued(&world);

    eventually("another notice", || {
        let queue = queued(&world);
        assert!(queue.len() <= 1, "{queue:?}");
        queue.len() == 1 && queue != first
    });

    signal(window.pid(), Signal::CONT);
    world.wait_for_receipt(&id, "done");
    assert_eq!((notices(&world), queued(&world)), (1, vec![]));
}

#[test]
fn thread_killed_in_turn_is_woken_after_resume() {
    let world = installed();
    let (window, model) = (open(&world, ["--no-daemon"]), world.codex_model());
    let endless = Gate::new();
    model.when("the long job", [say("never").after(&endless)]);
    window.submit("the long job");
    endless.wait_reached();
    world.wait_for_state("codex", "busy");
    let thread = model.requests()[0].conversation.clone();
    window.kill();
    world.wait_for_state("codex", "gone");
    model.when(NOTICE, [get_inbox(), say("back")]);
    let _window = open(&world, ["--no-daemon", "resume", &thread]);
    assert_eq!(world.json(["talk", "codex", "Are you back?"])["response"], "back");
}

/// A menu is not part of a turn, so Crewline cannot tell that it is open.
#[test]
fn wake_leaves_open_menu_unchanged() {
    let world = installed();
    let window = open_and_use(&world, ["--no-daemon"]);
    world.codex_model().when(NOTICE, [get_inbox(), say("behind the menu")]);
    window.submit("/permissions");
    window.wait_for("3. Full Access");

    assert_eq!(world.json(["talk", "codex", "Where are you?"])["response"], "behind the menu");

    window.press("3");
    window.wait_for("Enable full access?");
}
