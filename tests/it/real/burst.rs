//! More mail than a client takes at once.
//!
//! Claude Code's limit on outside messages stretches this to minutes of waiting. Tests start in the
//! order of their names, so this module's must sort early, or the whole run waits for it at the end.

use std::time::Duration;

use super::{Client, for_each_client, installed};
use crate::support::Crewline;

for_each_client!(m10_mail_timed_around_the_end_of_a_turn_is_all_seen);

fn m10_mail_timed_around_the_end_of_a_turn_is_all_seen(client: Client) {
    let world = installed();
    let (_window, model) = (client.open(&world), client.model(&world));
    let mut random = fastrand::Rng::with_seed(10);
    let mut ids = Vec::new();
    for number in 0..200 {
        ids.push(world.send(client.name(), &format!("note #{number}#")));
        // The model answers at once, so from here its turn is ending. The next send lands at a
        // varying point of that: the pause is the input, not a wait for anything.
        model.wait_for(&format!("note #{number}#"));
        std::thread::sleep(Duration::from_millis(random.u64(0..60)));
    }
    world.wait_for_receipt(&ids[199], "done");

    let seen: String = model.requests().iter().map(|request| request.fresh.clone()).collect();
    assert!(!seen.contains("unread message for"), "a wake had to be sent again");
    let log = world.log();
    assert_eq!(log.len(), 200);
    assert!(log.iter().all(|message| message["deliveries"][0]["state"] == "done"));
}
