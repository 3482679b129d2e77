//! More mail than a client takes at once.

use std::time::Duration;

use super::{Client, installed};
use crate::support::Crewline;

#[test]
fn m10_mail_timed_around_the_end_of_a_turn_is_all_seen() {
    is_all_seen(Client::Codex, 200);
    is_all_seen(Client::Claude, 20);
}

/// Its limit on outside messages stretches this to minutes of waiting. Tests start in the order of
/// their names, so this module's must sort early, or the whole run waits for it at the end.
#[test]
#[ignore = "run by scripts/test --all-clients"]
fn m10_more_mail_than_claude_code_takes_at_once_is_all_seen() {
    is_all_seen(Client::Claude, 200);
}

fn is_all_seen(client: Client, count: usize) {
    let world = installed();
    let (_window, model) = (client.open(&world), client.model(&world));
    let mut random = fastrand::Rng::with_seed(10);
    let mut ids = Vec::new();
    for number in 0..count {
        ids.push(world.send(client.name(), &format!("note #{number}#")));
        // The model answers at once, so from here its turn is ending. The next send lands at a
        // varying point of that: the pause is the input, not a wait for anything.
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
