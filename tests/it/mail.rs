//! Mail through real processes and connections, including when they fail.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, thread};

use crewline_rig::{McpClient, World, eventually};
use serde_json::{Value, json};

use crate::support::*;

fn inbox(bridge: &McpClient) -> Value {
    bridge.call("get_inbox", json!({})).unwrap()["messages"].take()
}

fn next_message(bridge: &McpClient) -> Value {
    bridge.call("get_inbox", json!({ "wait_s": 45, "limit": 1 })).unwrap()["messages"][0].take()
}

#[test]
fn m2_mail_fetched_by_killed_bridge_is_redelivered() {
    let world = world();
    let first = world.bridge("bob");
    let id = world.send("bob", "hello");
    assert_eq!(each(&inbox(&first), "id"), [&*id]);
    first.kill();

    let again = inbox(&world.bridge("bob"));
    assert_eq!(each(&again, "id"), [id]);
    assert_eq!(again[0]["redelivered"], true);
}

#[test]
fn m3_cancelled_wait_consumes_nothing_and_late_cancel_is_ignored() {
    let world = world();
    let bob = world.bridge("bob");
    // The acknowledgement shows when the wait has reached the hub.
    let earlier = world.send("bob", "earlier");
    let wait = bob.begin("get_inbox", json!({ "ack": [earlier], "wait_s": 45 }));
    world.wait_for_receipt(&earlier, "done");
    bob.cancel(wait);
    bob.call("list_agents", json!({})).unwrap();

    let id = world.send("bob", "hello");
    assert_eq!(world.receipt(&id)["state"], "stored");
    let fetch = bob.begin("get_inbox", json!({}));
    let fetched = bob.finish(fetch).unwrap()["messages"].take();
    assert_eq!(
        (each(&fetched, "body"), fetched[0].get("redelivered")),
        (vec!["hello".into()], None)
    );
    bob.cancel(fetch);
    assert_eq!(inbox(&bob), json!([]));
    assert_eq!(world.receipt(&id)["state"], "read");
}

#[test]
fn m3_killed_or_failed_inbox_command_consumes_nothing() {
    let world = world();
    let ci = world.token("ci");
    start_waiting(&world, world.with_token(&ci, ["inbox", "--wait", "1h"])).kill();
    let id = world.send("ci", "hello");
    let unprinted = world.command("sh").args(["-c", "crewline inbox >/dev/full"]);
    assert_eq!(unprinted.env("CREWLINE_TOKEN", &ci).run().code, 1);
    assert_eq!(world.receipt(&id)["state"], "stored");

    assert_has(world.with_token(&ci, ["inbox"]).run().ok().stdout, "hello");
    assert_eq!(world.receipt(&id)["state"], "done");
}

#[test]
fn m3_closed_http_wait_consumes_nothing() {
    let world = world();
    let ci = world.token("ci");
    let earlier = world.send("ci", "earlier");
    let body = json!({ "ack": [earlier], "wait_s": 3600 }).to_string();
    let mut stream = TcpStream::connect(world.url().trim_start_matches("http://")).unwrap();
    let head =
        format!("Host: localhost\r\nAuthorization: Bearer {ci}\r\nContent-Length: {}", body.len());
    write!(stream, "POST /api/v1/get_inbox HTTP/1.1\r\n{head}\r\n\r\n{body}").unwrap();
    world.wait_for_receipt(&earlier, "done");
    stream.shutdown(Shutdown::Write).unwrap();
    stream.set_nonblocking(true).unwrap();
    eventually("the server to close its end", || matches!(stream.read(&mut [0]), Ok(0)));

    let id = world.send("ci", "hello");
    assert_eq!(world.receipt(&id)["state"], "stored");
}

#[test]
fn m4_misspelled_name_gets_suggestion_on_every_interface() {
    let world = world();
    let (_reviewer, ann) = (world.bridge("reviewer"), world.bridge("ann"));
    let input = json!({ "to": "reveiwer", "body": "hello" });
    let command = world.crewline(["send", "reveiwer", "hello", "--json"]).run();
    let (status, over_http) = world.post(&world.token("ci"), "send_message", input.clone());
    assert_eq!((command.code, status), (3, 404));
    for error in [command.error(), over_http, ann.call("send_message", input).unwrap_err()] {
        assert_error(&error, "unknown_recipient");
        assert_has(&error["message"], "reviewer");
    }
    assert!(world.log().is_empty());
}

/// Starts a relay and returns a flag. Setting the flag drops the next response.
///
/// TCP sockets are wrapped as `UnixStream` too, because reading, writing and shutting down are the
/// same for any stream socket.
fn lossy_relay(mut accept: impl FnMut() -> [OwnedFd; 2] + Send + 'static) -> Arc<AtomicBool> {
    let flag = Arc::new(AtomicBool::new(false));
    let armed = flag.clone();
    thread::spawn(move || {
        loop {
            let ([caller, daemon], armed) = (accept().map(UnixStream::from), armed.clone());
            thread::spawn(move || {
                thread::scope(|scope| {
                    scope.spawn(|| {
                        let _ = io::copy(&mut &caller, &mut &daemon);
                        daemon.shutdown(Shutdown::Both)
                    });
                    let mut chunk = [0; 4096];
                    while let Ok(size @ 1..) = (&daemon).read(&mut chunk)
                        && !armed.swap(false, Ordering::SeqCst)
                        && (&caller).write_all(&chunk[..size]).is_ok()
                    {}
                    caller.shutdown(Shutdown::Both)
                })
            });
        }
    });
    flag
}

/// Sends one message from a command and one from a bridge, and drops the first response to each.
/// `var` is the environment variable that points them at the relay.
fn send_with_lost_responses(world: &World, var: (&str, String), loses_next: &AtomicBool) {
    // Use a token, so that the daemon does not inspect the relay's process to identify the caller.
    let ci = world.token("ci");
    let bridge = McpClient::start(world.with_token(&ci, ["mcp"]).env(var.0, &var.1));
    bridge.call("list_agents", json!({})).unwrap();
    let command =
        world.with_token(&ci, ["send", "human", "by command", "--json"]).env(var.0, &var.1);
    let sends: [&dyn Fn() -> Value; 2] = [&|| command.clone().run().json(), &|| {
        bridge.call("send_message", json!({ "to": "human", "body": "by bridge" })).unwrap()
    }];
    let ids = sends.map(|send| {
        loses_next.store(true, Ordering::SeqCst);
        let id = text(&send()["id"]);
        assert!(!loses_next.load(Ordering::SeqCst), "no response was lost");
        id
    });
    assert_eq!(each(&world.log().into(), "id"), ids);
}

#[test]
fn m5_lost_socket_response_stores_one_message() {
    let world = world();
    let (front, socket) = (world.root().join("front"), world.crewline_home().join("daemon.sock"));
    fs::create_dir(&front).unwrap();
    let listener = UnixListener::bind(front.join("daemon.sock")).unwrap();
    let loses_next = lossy_relay(move || {
        [listener.accept().unwrap().0.into(), UnixStream::connect(&socket).unwrap().into()]
    });
    send_with_lost_responses(&world, ("CREWLINE_HOME", front.display().to_string()), &loses_next);
}

#[test]
fn m5_lost_http_response_stores_one_message() {
    let world = world();
    world.json(["list"]);
    let (listener, daemon) = (TcpListener::bind("127.0.0.1:0").unwrap(), world.url());
    let front = format!("http://{}", listener.local_addr().unwrap());
    let loses_next = lossy_relay(move || {
        let caller = listener.accept().unwrap().0;
        [caller.into(), TcpStream::connect(daemon.trim_start_matches("http://")).unwrap().into()]
    });
    send_with_lost_responses(&world, ("CREWLINE_HUB", front), &loses_next);
}

#[test]
fn m6_body_is_identical_across_interfaces() {
    let (world, body) = (world(), awkward_text());
    let (ann, bob) = (world.bridge("ann"), world.bridge("bob"));
    let [by_command, by_http, sender] = ["command", "http", "sender"].map(|name| world.token(name));
    world.send("all", &body);
    world.post(&sender, "send_message", json!({ "to": "all", "body": body }));
    ann.call("send_message", json!({ "to": "all", "body": body })).unwrap();

    let printed = world.with_token(&by_command, ["inbox", "--json"]).run().json();
    for inbox in [printed, world.post(&by_http, "get_inbox", json!({})).1] {
        assert!(each(&inbox["messages"], "body") == [&*body; 3]);
    }
    for _ in 0..3 {
        let (mut whole, mut input) = (String::new(), json!({}));
        while input.get("offset") != Some(&Value::Null) {
            let page = bob.call("get_inbox", input).unwrap();
            assert!(page.to_string().len() <= 16 << 10);
            let message = &page["messages"][0];
            whole += &text(&message["body"]);
            input = json!({ "id": message["id"], "offset": message["next_offset"] });
        }
        assert!(whole == body);
    }
}

#[test]
fn m7_concurrent_askers_get_their_own_answers() {
    let world = world();
    let [ann, cat] = ["ann", "cat"].map(|name| world.bridge(name));
    let by_bridge = ann.begin("talk", json!({ "to": "cat", "body": "ann" }));
    let by_command = world.crewline(["talk", "cat", "the owner"]).spawn();
    for asked in [next_message(&cat), next_message(&cat)].iter().rev() {
        let body = format!("for {}", text(&asked["body"]));
        cat.call("reply", json!({ "id": asked["id"], "body": body })).unwrap();
    }
    assert_eq!(ann.finish(by_bridge).unwrap()["response"], "for ann");
    assert_eq!(by_command.wait().ok().stdout, "for the owner\n");
}

#[test]
fn m7_mutual_questions_do_not_deadlock() {
    let world = world();
    let [ann, bob] = ["ann", "bob"].map(|name| world.bridge(name));
    let talks = [(&ann, "bob"), (&bob, "ann")]
        .map(|(asker, to)| (asker, to, asker.begin("talk", json!({ "to": to, "body": "well?" }))));
    let talked = talks.map(|(asker, to, call)| (asker, to, asker.finish(call).unwrap()));
    for (asker, to, talked) in &talked {
        assert_eq!(talked["status"], "interrupted");
        let answer = json!({ "id": talked["messages"][0]["id"], "body": format!("for {to}") });
        asker.call("reply", answer).unwrap();
    }
    let answers =
        talked.map(|(asker, _, it)| asker.call("talk", json!({ "id": it["id"] })).unwrap());
    assert_eq!(each(&json!(answers), "response"), ["for ann", "for bob"]);
}

#[test]
fn m8_asker_is_told_when_recipient_exits_and_question_is_kept() {
    let world = world();
    let bob = world.bridge("bob");
    let talk = world.crewline(["talk", "bob", "well?", "--timeout", "1h"]).spawn();
    let id = text(&next_message(&bob)["id"]);
    bob.kill();
    let gone = talk.wait();
    assert_eq!((gone.code, &*gone.stdout), (3, ""));
    assert_has(gone.stderr, &id);

    let bob = world.bridge("bob");
    bob.call("reply", json!({ "id": next_message(&bob)["id"], "body": "yes" })).unwrap();
    assert_eq!(world.crewline(["result", &id]).run().ok().stdout, "yes\n");
}

#[test]
fn m9_message_loop_stops_and_owner_is_told_once() {
    let world = world();
    world.json(["config", "set", "maxHops", "7"]);
    let names = ["ann", "bob", "cat"];
    let ring = names.map(|name| world.bridge(name));
    let waits = |at: usize| ring[at % 3].call("get_inbox", json!({ "wait_s": 0.01 })).unwrap();
    let passed = (0..50).take_while(|at| {
        let thanks = json!({ "to": names[(at + 1) % 3], "body": "thanks" });
        ring[at % 3].call("send_message", thanks).unwrap();
        waits(at + 1)["messages"] != json!([])
    });
    assert_eq!(passed.count(), 7);
    assert_eq!(world.agent("cat")["unread"], 1);
    assert_eq!(each(&world.json(["inbox"])["messages"], "from"), ["crewline"]);

    assert_eq!(world.json(["resume", "all"])["released"], 1);
    assert_eq!(each(&waits(2)["messages"], "body"), ["thanks"]);
}
