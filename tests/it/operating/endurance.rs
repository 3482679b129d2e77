//! Memory and descriptors stay flat. `scripts/soak` runs these at full length.

use crewline_rig::{Connection, HttpMcpClient, World, private_mebibytes};
use serde_json::{Value, json};

use super::{connect, wait_for_metric};
use crate::support::*;

/// Asserts that the daemon's memory and descriptors stay flat while `step` runs `count` times.
///
/// A warm-up fills the database's caches first. A leak of `min_leak_bytes` per step fails the test.
#[expect(clippy::print_stdout, reason = "`scripts/soak` shows the figures")]
fn assert_flat(world: &World, count: usize, min_leak_bytes: usize, mut step: impl FnMut(usize)) {
    let daemon = world.daemon_pid();
    let warm_up = count / 4;
    let mut run = |steps: std::ops::Range<usize>| {
        steps.for_each(&mut step);
        // Connect only after the steps, because the hub closes idle connections.
        let mut watcher = connect(world, "watcher");
        wait_for_metric(&mut watcher, "crewline_waits", |it| it == 0.0);
        wait_for_metric(&mut watcher, "crewline_connections", |it| it < 10.0);
        (private_mebibytes(daemon), open_files(daemon).len())
    };
    let (before, after) = (run(0..warm_up), run(warm_up..warm_up + count));
    println!("over {count} steps: {before:.1?} to {after:.1?} (MiB, descriptors)");
    let allowed = (count * min_leak_bytes) as f64 / f64::from(1 << 20);
    assert!(after.0 < before.0 + allowed, "from {before:?} to {after:?}");
    // Allow a few more, because each database reader opens two descriptors when it is first used.
    assert!(after.1 <= before.1 + 10, "from {before:?} to {after:?}");
}

#[test]
fn memory_and_descriptors_stay_flat_over_many_calls() {
    const AGENTS: usize = 8;
    const CALLS: usize = 5 * AGENTS;
    let world = world();
    let mut agents = Vec::from_iter((0..AGENTS).map(|it| connect(&world, &format!("a{it}"))));
    let (calls, bytes_per_call) = if is_soak_run() { (1_000_000, 8) } else { (12_000, 600) };
    assert_flat(&world, calls / CALLS, CALLS * bytes_per_call, |round| {
        let mut call_all = |op: &str, input: &dyn Fn(usize) -> Value| {
            agents.iter_mut().enumerate().for_each(|(at, it)| it.begin(op, &input(at)).unwrap());
            let read = |agent: &mut Connection| agent.read().ok()?.json().ok();
            Vec::from_iter(agents.iter_mut().map(|agent| read(agent).unwrap_or_default()))
        };
        let key = round.to_string();
        let sent = call_all(
            "send_message",
            &|at| json!({ "to": format!("a{}", (at + 1) % AGENTS), "body": "Is it green?", "key": key }),
        );
        let read = call_all("get_inbox", &|_| json!({ "wait_s": 30 }));
        assert_eq!(text(&read[1]["messages"][0]["id"]), text(&sent[0]["id"]));
        call_all("get_inbox", &|at| json!({ "ack": [read[at]["messages"][0]["id"]] }));
        assert_eq!(call_all("list_agents", &|_| json!({}))[0]["you"], "a0");
        assert!(call_all("send_message", &|_| json!({ "to": key, "body": "x" }))[0].is_null());
    });
}

#[test]
fn memory_and_descriptors_stay_flat_over_abandoned_mcp_sessions() {
    let world = world();
    let (token, url) = (world.token("ann"), world.url() + "/mcp");
    let (sessions, bytes_per_session) = if is_soak_run() { (10_000, 300) } else { (600, 4000) };
    assert_flat(&world, sessions, bytes_per_session, |_| {
        let session = HttpMcpClient::in_session(&url, &token);
        session.begin("get_inbox", json!({ "wait_s": 30 })).hang_up();
    });
}
