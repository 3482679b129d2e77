//! Callers that flood, stall or send too much are limited, and other callers are still served.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::os::unix::net::UnixStream;

use crewline_rig::{HttpMcpClient, http, private_mebibytes};
use serde_json::json;

use super::{connect, wait_for_metric};
use crate::support::*;

#[test]
fn connection_flood_ends_no_wait_and_blocks_no_caller() {
    let world = world();
    let daemon = start_daemon(world.crewline(["daemon", "--max-connections", "20"]));
    let (mut ann, bob, url) = (connect(&world, "ann"), world.token("bob"), world.url());
    ann.begin("get_inbox", &json!({ "wait_s": 60 })).unwrap();
    wait_for_metric(&mut connect(&world, "bob"), "crewline_waits", |it| it == 1.0);
    let before = open_files(daemon.pid()).len();

    let starts = ["", "POST /api/v1/talk HTTP/1.1\r\nHo", &ann.request("talk", &json!("x"))];
    let flood = starts.iter().cycle().take(600).map(|start| {
        let mut stream = TcpStream::connect(url.trim_start_matches("http://")).unwrap();
        // The hub may have closed this connection already.
        let _ = stream.write_all(start.trim_end_matches('"').as_bytes());
        stream
    });
    let _flood: Vec<_> = flood.collect();
    let sent = try_post(&url, &bob, "send_message", &json!({ "to": "ann", "body": "through" }));
    assert_eq!(sent.unwrap().0, 200);
    assert_eq!(ann.read().unwrap().json().unwrap()["messages"][0]["body"], "through");
    assert!(open_files(daemon.pid()).len() < before + 30);
}

#[test]
fn connection_limit_refuses_callers_but_not_probes_or_socket() {
    let world = world();
    start_daemon(world.crewline(["daemon", "--max-connections", "3"]));
    let mut waits = ["ann", "bob", "cat"].map(|name| connect(&world, name));
    for wait in &mut waits {
        // The first call's answer shows that the hub has read the second.
        let calls = [("list_agents", json!({})), ("get_inbox", json!({ "wait_s": 60 }))];
        wait.write(&calls.map(|(op, input)| wait.request(op, &input)).concat()).unwrap();
        wait.read().unwrap();
    }
    assert_has(connect(&world, "dan").call("list_agents", &json!({})).unwrap_err(), "rate_limited");
    assert_eq!(http("GET", &(world.url() + "/live"), &[], b"").unwrap().0, 200);
    let refused = connect(&world, "dan").metric("crewline_connections_refused_total");
    assert_eq!(refused.unwrap(), Some(1.0));
    world.send("all", "through");
    for wait in &mut waits {
        assert_eq!(wait.read().unwrap().json().unwrap()["messages"][0]["body"], "through");
    }
    connect(&world, "dan").call("list_agents", &json!({})).unwrap();
}

#[test]
fn stalled_readers_use_little_memory_and_lose_nothing() {
    let world = world();
    let (mut slow, mut other) = (connect(&world, "ann"), connect(&world, "bob"));
    let (body, daemon) = ("x".repeat(1 << 20), world.daemon_pid());
    world.send("ann", &body);
    let before = private_mebibytes(daemon);

    // Answering all of these at once would take 300 MiB.
    slow.write(&slow.request("get_inbox", &json!({})).repeat(300)).unwrap();
    let mut socket = UnixStream::connect(world.crewline_home().join("daemon.sock")).unwrap();
    let ask = json!({ "call": { "op": "get_inbox", "input": {} } });
    let context = json!({ "token": world.token("ann") });
    writeln!(socket, "{}", json!({ "version": "0", "context": context, "ask": ask })).unwrap();
    let answered = r#"crewline_calls_total{operation="get_inbox",result="ok"}"#;
    wait_for_metric(&mut other, answered, |it| it >= 2.0);
    for _ in 0..300 {
        other.call("send_message", &json!({ "to": "human", "body": "served" })).unwrap();
    }
    assert!(other.metric(answered).unwrap() < Some(30.0));
    assert!(private_mebibytes(daemon) < before + 40.0);

    drop((slow, socket));
    let inbox = connect(&world, "ann").call("get_inbox", &json!({})).unwrap();
    assert!(inbox["messages"][0]["body"] == body);
}

#[test]
fn unfinished_large_requests_do_not_block_others() {
    let world = world();
    let mut other = connect(&world, "bob");
    let (daemon, url, token) = (world.daemon_pid(), world.url(), world.token("ann"));
    let before = private_mebibytes(daemon);
    let head = format!(
        "POST /api/v1/talk HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n\
         Content-Length: 6000000\r\n\r\n"
    );
    let streams = (0..200).map(|_| {
        let mut stream = TcpStream::connect(url.trim_start_matches("http://")).unwrap();
        stream.write_all(head.as_bytes()).unwrap();
        stream.set_nonblocking(true).unwrap();
        stream
    });
    let mut streams: Vec<_> = streams.collect();
    for _ in 0..20 {
        // Ignore write errors, because the socket buffer is expected to fill up.
        streams.iter_mut().for_each(|stream| drop(stream.write(&[b' '; 50_000])));
        other.call("send_message", &json!({ "to": "human", "body": "served" })).unwrap();
    }
    assert!(private_mebibytes(daemon) < before + 100.0);
    other.call("send_message", &json!({ "to": "human", "body": "x".repeat(1 << 20) })).unwrap();
    let headers =
        [("Authorization", &*format!("Bearer {token}")), ("Transfer-Encoding", "chunked")];
    let small = http("POST", &(url + "/api/v1/list_agents"), &headers, b"2\r\n{}\r\n0\r\n\r\n");
    assert_eq!(small.unwrap().0, 200);
}

#[test]
fn oldest_unread_responses_are_dropped_over_memory_limit() {
    let world = world();
    start_daemon(world.crewline(["daemon", "--max-connections", "20"]));
    let (mut other, body) = (connect(&world, "bob"), "x".repeat(1 << 20));
    let mut slow = [(); 4].map(|()| connect(&world, "ann"));
    for _ in 0..6 {
        other.call("send_message", &json!({ "to": "ann", "body": body })).unwrap();
    }
    // Each response is larger than the kernel's buffer, and the hub's memory limit fits two of
    // them.
    for slow in &mut slow {
        slow.begin("get_inbox", &json!({})).unwrap();
        slow.wait_for_response().unwrap();
    }
    wait_for_metric(&mut other, "crewline_connections", |it| it == 3.0);
    assert_eq!(slow.map(|mut it| it.read().is_ok()), [false, false, true, true]);
}

#[test]
fn deep_json_and_long_lines_are_refused_on_every_interface() {
    let world = world();
    let (bridge, token, url) = (world.bridge("bob"), world.token("ann"), world.url());
    let (daemon, bearer) = (world.daemon_pid(), format!("Bearer {token}"));
    let deep = format!(r#"{{"to":"human","body":"x","more":{}"#, "[".repeat(500_000));
    let headers = [("Authorization", bearer.as_str()), ("Content-Type", "application/json")];
    let owner = format!("Bearer {}", world.owner_token());
    for (path, headers) in [
        ("/api/v1/send_message", &headers[..]),
        ("/mcp", &headers),
        ("/station/v1/call", &[("Authorization", &owner)]),
    ] {
        let refusal = |body: &str| {
            let (_, error) = http("POST", &(url.clone() + path), headers, body.as_bytes()).unwrap();
            error.parse().unwrap()
        };
        assert_error(&refusal(&deep), "invalid_json");
        assert_error(&refusal(&" ".repeat(8 << 20)), "too_large");
    }
    let long = "x".repeat(400_000);
    let status = http("GET", &(url.clone() + "/health"), &[("X-Long", &long)], b"");
    // The hub may close the connection before the whole request is written, and its response is
    // then lost.
    assert!(status.is_err() || status.is_ok_and(|it| it.0 == 431));

    let mut socket = UnixStream::connect(world.crewline_home().join("daemon.sock")).unwrap();
    writeln!(socket, r#"{{"version":"0","context":{{"token":"{token}"}},"ask":{{"hook":{deep}"#)
        .unwrap();
    assert_has(BufReader::new(socket).lines().next().unwrap().unwrap(), "invalid_json");
    assert_eq!(world.crewline(["hook"]).stdin(&deep).run().ok().stdout, "");
    bridge.server().write_line(&deep);
    bridge.server().write_line(" x".repeat(10 << 20));

    bridge.call("send_message", json!({ "to": "human", "body": "one" })).unwrap();
    let mcp = HttpMcpClient::stateless(&(url + "/mcp"), &token);
    mcp.call("send_message", json!({ "to": "human", "body": "two" })).unwrap();
    assert_eq!(each(&world.log().into(), "body"), ["one", "two"]);
    assert_eq!(world.daemon_pid(), daemon);
}
