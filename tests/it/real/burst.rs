//! Bursts of mail, larger than a client accepts at once.

use std::time::Duration;

use super::{Client, installed};
use crate::support::Crewline;

#[test]
fn m10_mail_sent_as_turn_ends_is_all_seen() {
    assert_all_seen(Client::Codex, 200);
    assert_all_seen(Client::Claude, 20);
}

/// Claude Code's rate limit on external messages makes this test take minutes. Tests start in name
/// order, so this module's name must sort early, or the whole run waits for it at the end.
#[test]
#[ignore = "run by scripts/test --all-clients"]
fn m10_burst_over_claude_code_rate_limit_is_all_seen() {
    assert_all_seen(Client::Claude, 200);
}

fn assert_all_seen(client: Client, count: usize) {
    let world = installed();
    let (_window, model) = (client.open(&world), client.model(&world));
    let mut random = fastrand::Rng::with_seed(10);
    let mut ids = Vec::new();
    for number in 0..count {
        ids.push(world.send(client.name(), &format!("note #{number}#")));
        // The model answers at once, so its turn is now ending. The random sleep varies where in
        // that ending the next send lands. It is test input, not a wait for a condition.
        model.wait_for(&format!("note #{number}#"));
        std::thread::sleep(Duration::from_millis(random.u64(0..60)));
    }
    world.wait_for_receipt(&ids[count - 1], "done");

    let seen: String = model.requests().iter().map(|request| request.fresh.clone()).collect();
    assert!(!seen.contains("unread message for"), "a wake had to be sent again");
    let log = world.log();
    assert_eq!(log.len(), count);
    assert!(log.iter().all(|message| message["deliveries"][0]["state"] == "done"));
}
