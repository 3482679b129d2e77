//! Results that are slow to get, such as a diff, and how often the page asks for them.

use std::fs;

use serde_json::json;

use super::{assert_no_page_errors, open};
use crate::support::*;

#[test]
fn slow_diff_holds_up_nothing_else_and_a_lost_answer_keeps_the_last_one() {
    let world = world();
    let _bob = world.bridge("bob");
    fs::write(world.repo().join("notes.txt"), "first line\n").unwrap();
    let page = open(&world);
    page.step(json!(["holdBack", "view_diff"]));
    page.evaluate("location.hash = 'view=agent&team=api&agent=bob&tab=diff'");
    page.see("Loading…");
    world.json(["mute", "bob"]);
    page.see("muted");
    page.step(json!(["reloaded", "list_agents"]));
    let requests = page.step(json!(["requests"]));
    assert_eq!(items(&requests).iter().filter(|it| text(it).ends_with("/view_diff")).count(), 1);
    page.step(json!(["release"]));
    page.see("+first line");

    page.step(json!(["loseAnswer", "view_diff"]));
    world.json(["resume", "bob"]);
    page.see("This may be out of date");
    assert_has(page.text(), "+first line");
    page.wait_until_gone("This may be out of date");
    assert_no_page_errors(&page);
}

/// Polls once a second on a made-up clock, and returns the seconds at which a fetch began.
const SECONDS_OF_FETCHES: &str = r#"async (seconds, subjectAt) => {
    const { Polled } = await import("./polled.mjs");
    const fetches = [];
    let second = 0;
    performance.now = () => second * 1000;
    const polled = new Polled({ draw() {} }, 5000, async () => fetches.push(second));
    for (; second < seconds; second++) {
        const subject = subjectAt(second);
        if (subject) await polled.poll(subject);
    }
    delete performance.now;
    return fetches;
}"#;

#[test]
fn result_is_fetched_often_only_while_its_subject_is_active() {
    let world = world();
    let page = open(&world);
    let fetches = |seconds: u32, subject: &str| {
        page.evaluate(&format!("({SECONDS_OF_FETCHES})({seconds}, (second) => ({subject}))"))
    };
    assert_eq!(fetches(20, "{ isBusy: true, state: '' }"), json!([0, 6, 12, 18]));
    assert_eq!(fetches(130, "{ isBusy: false, state: '' }"), json!([0, 61, 122]));
    let changes = "{ isBusy: false, state: second < 30 ? '' : 'changed' }";
    assert_eq!(fetches(90, changes), json!([0, 30, 36]));
    let is_out_of_sight = "(second < 10 || second >= 20) && { isBusy: false, state: '' }";
    assert_eq!(fetches(60, is_out_of_sight), json!([0, 20]));
}
