//! The HTTP API, and invalid input over HTTP and the Unix socket.

use std::io::{BufRead, BufReader, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;

use crewline_rig::{World, http};
use serde_json::{Value, json};

use crate::support::*;

const SEND: &str = "/api/v1/send_message";
const HELLO: &[u8] = br#"{"to": "human", "body": "hello"}"#;

/// A running daemon, with an agent's `Authorization` header.
struct Api {
    world: World,
    url: String,
    bearer: String,
}

impl Api {
    fn start() -> Self {
        let world = world();
        let bearer = format!("Bearer {}", world.token("ci"));
        Self { url: world.url(), world, bearer }
    }

    /// Asserts that a request fails with this status and error code, and that nothing was stored.
    #[track_caller]
    fn assert_refused(
        &self,
        path: &str,
        headers: &[(&str, &str)],
        body: &[u8],
        refusal: (u16, &str),
    ) {
        let (status, error) = http("POST", &(self.url.clone() + path), headers, body).unwrap();
        assert_error(&error.parse().unwrap_or_else(|_| panic!("not JSON: {error}")), refusal.1);
        assert_eq!(status, refusal.0, "{error}");
        assert!(self.world.log().is_empty());
    }

    fn auth(&self) -> (&str, &str) {
        ("Authorization", &self.bearer)
    }
}

#[test]
fn health_needs_no_token() {
    let api = Api::start();
    let (status, body) = http("GET", &(api.url + "/health"), &[], b"").unwrap();
    let body: Value = body.parse().unwrap();
    assert!(body["time"].is_string());
    let health = json!({ "status": "ok", "writable": true, "version": env!("CARGO_PKG_VERSION"), "protocol": 2, "time": body["time"] });
    assert_eq!((status, body), (200, health));
}

#[test]
fn token_acts_as_agent_and_mail_repeats_until_acked() {
    let world = world();
    let (ann, bob) = (world.token("ann"), world.token("bob"));
    let input = json!({ "to": "bob", "body": "hello", "from": "human", "key": "k" });
    let id = world.post(&ann, "send_message", input).1["id"].take();
    let reused = world.post(&ann, "send_message", json!({ "to": "bob", "body": "x", "key": "k" }));
    assert_eq!((reused.0, &reused.1["error"]), (409, &json!("key_reused")));

    let inbox = |input| world.post(&bob, "get_inbox", input).1["messages"].take();
    let state = || {
        world.post(&ann, "get_delivery_status", json!({ "id": id })).1["deliveries"][0]["state"]
            .take()
    };
    assert_eq!((each(&inbox(json!({})), "from"), state()), (vec!["ann".into()], json!("read")));
    assert_eq!(inbox(json!({}))[0]["redelivered"], true);
    assert_eq!((inbox(json!({ "ack": [id] })), state()), (json!([]), json!("done")));
    assert_eq!(world.post(&ann, "issue_token", json!({ "name": "x" })).0, 403);
}

#[test]
fn every_call_needs_valid_token() {
    let api = Api::start();
    api.assert_refused(SEND, &[], HELLO, (401, "unauthorized"));
    let token = api.bearer.trim_start_matches("Bearer ");
    for wrong in
        ["Bearer guess", "Bearer ", token, &format!("Basic {token}"), &format!("{}x", api.bearer)]
    {
        for body in [HELLO, b"{"] {
            api.assert_refused(SEND, &[("Authorization", wrong)], body, (401, "unauthorized"));
        }
    }
}

#[test]
fn foreign_host_or_origin_is_refused_even_with_token() {
    let api = Api::start();
    for host in ["evil.invalid", "127.0.0.1.evil.invalid", "localhost.evil.invalid:9100"] {
        api.assert_refused(SEND, &[api.auth(), ("Host", host)], HELLO, (403, "forbidden_host"));
    }
    for origin in ["http://evil.invalid", "null", "http://127.0.0.1:1"] {
        api.assert_refused(
            SEND,
            &[api.auth(), ("Origin", origin)],
            HELLO,
            (403, "forbidden_origin"),
        );
    }
    let own = [api.auth(), ("Origin", &api.url)];
    assert_eq!(http("POST", &(api.url.clone() + SEND), &own, HELLO).unwrap().0, 200);
}

#[test]
fn bad_input_is_refused_and_stores_nothing() {
    let api = Api::start();
    let sized =
        |bytes| json!({ "to": "human", "body": "x".repeat(bytes) }).to_string().into_bytes();
    for (body, refusal) in [
        (&br#"{"to": "human", "#[..], (400, "invalid_json")),
        (br#"{"to": "human", "body": "\ud800"}"#, (400, "invalid_json")),
        (&b"[".repeat(100_000), (400, "invalid_json")),
        (b"{\"to\": \"human\", \"body\": \"\xff\"}", (400, "invalid_utf8")),
        (br#"{"to": "human", "body": 7}"#, (400, "invalid_input")),
        (b"[]", (400, "invalid_input")),
        (b"", (400, "invalid_input")),
        (&sized((1 << 20) + 1), (413, "too_large")),
        (&sized(8 << 20), (413, "too_large")),
    ] {
        api.assert_refused(SEND, &[api.auth()], body, refusal);
    }
    let chunked = [api.auth(), ("Transfer-Encoding", "chunked")];
    let endless = [&b"800000\r\n"[..], &[b' '; 8 << 20], b"\r\n0\r\n\r\n"].concat();
    api.assert_refused(SEND, &chunked, &endless, (413, "too_large"));
    api.assert_refused(SEND, &chunked, b"not a size\r\n", (400, "invalid_json"));
}

#[test]
fn station_operations_and_unknown_paths_are_not_found() {
    let api = Api::start();
    let owner = format!("Bearer {}", api.world.owner_token());
    let stations = "list_seats join report_seat leave await_wake claim_wake confirm_handover";
    for op in stations.split(' ').chain(["stop_daemon", "set_config", "nothing", "a/b", "%ff", ""])
    {
        let headers = [("Authorization", owner.as_str())];
        api.assert_refused(&format!("/api/v1/{op}"), &headers, b"{}", (404, "unknown_operation"));
    }
    api.assert_refused("/health", &[], b"", (405, "wrong_method"));
}

#[test]
fn bad_socket_input_is_refused_and_stores_nothing() {
    let world = world();
    let (ci, pid) = (world.token("ci"), world.daemon_pid());
    // Always send a token, so that the daemon does not inspect this test's parent processes.
    let call = |token: &str, op, input: Value| {
        let ask = json!({ "call": { "op": op, "input": input } });
        format!("{}\n", json!({ "version": "0", "context": { "token": token }, "ask": ask }))
            .into_bytes()
    };
    let message = |body: String| json!({ "to": "human", "body": body });
    for (request, code) in [
        (b"hello\n".to_vec(), "invalid_json"),
        (b"{}\n".to_vec(), "invalid_json"),
        (b"{\"version\":".to_vec(), "invalid_json"),
        (b"\"\xff\"\n".to_vec(), "invalid_utf8"),
        (vec![b' '; 8 << 20], "too_large"),
        (call(&ci, "send_message", message("x".repeat((1 << 20) + 1))), "too_large"),
        (call(&ci, "send_message", json!(7)), "invalid_input"),
        (call(&ci, "talk", json!("text")), "invalid_input"),
        (call(&ci, "leave", json!({ "seat": "any" })), "unknown_operation"),
        (call("guess", "send_message", message("hello".into())), "unauthorized"),
    ] {
        let mut stream = UnixStream::connect(world.crewline_home().join("daemon.sock")).unwrap();
        // A request can be refused before all of it is written.
        let _ = stream.write_all(&request).and_then(|()| stream.shutdown(Shutdown::Write));
        let response = BufReader::new(stream).lines().next().unwrap().unwrap();
        assert_error(&response.parse::<Value>().unwrap()["failed"], code);
    }
    assert_eq!((world.log().len(), world.daemon_pid()), (0, pid));
}
