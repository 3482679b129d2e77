//! `crewline demo`, which also fills every view for the accessibility checker.

use std::fs;

use crewline_rig::Signal;
use serde_json::{Value, json};

use super::{VIEWS, assert_no_page_errors, audit_each_theme_and_width};
use crate::support::{bare_world, text};

#[test]
fn demo_completes_and_is_accessible_in_every_theme_and_width() {
    let world = bare_world();
    let temporary = world.home().join("tmp");
    fs::create_dir(&temporary).unwrap();
    let demo = world.crewline(["demo", "--print", "--json"]).env("TMPDIR", &temporary).spawn();
    let page = world.page(&text(&demo.read_line().parse::<Value>().unwrap()["url"]));
    page.see("Scripted: no model is running");
    page.see("May I release 1.4.1?");
    page.wait_for_title("(2) Crewline");
    page.click("Mark read");
    page.wait_for_title("(1) Crewline");
    page.wait_until_gone("Marked 1 message read");

    let audit = |name: &str, shown: &str| {
        page.see(shown);
        audit_each_theme_and_width(&page, name);
    };
    for (view, shown) in
        VIEWS.into_iter().zip(["planner", "New message", "retries", "By agent", "Your tokens"])
    {
        page.follow(view);
        audit(view, shown);
    }
    page.follow("Threads");
    page.follow("reviewer → builder");
    audit("Thread", "sleep(jitter");

    page.follow("Overview");
    page.fill("Answer planner", "Yes");
    page.click("Answer");
    page.see("That is the demo");
    page.follow("Work");
    page.see("Done 4");
    assert_no_page_errors(&page);

    // Add an unlabelled button, to prove that the accessibility checker can fail.
    page.evaluate("void document.body.append(document.createElement('button'))");
    assert!(text(&page.step(json!(["audit"]))[0]).starts_with("button-name"));

    demo.signal(Signal::INT);
    demo.wait().ok();
    assert!(fs::read_dir(temporary).unwrap().next().is_none() && !world.crewline_home().exists());
}
