//! `crewline demo`, which also fills every view for the accessibility checker.

use std::fs;

use crewline_rig::Signal;
use serde_json::{Value, json};

use super::{VIEWS, assert_no_page_errors, audit_each_theme_and_width};
use crate::support::{assert_has, bare_world, each, sh, text};

#[test]
fn demo_lands_five_tasks_and_is_accessible_in_every_theme_and_width() {
    let world = bare_world();
    let temporary = world.home().join("tmp");
    fs::create_dir(&temporary).unwrap();
    // The user's own Git settings must not reach the demo's repository.
    let settings =
        "[commit]\ngpgSign = true\n[merge]\nconflictStyle = diff3\n[core]\nautocrlf = true\n";
    fs::write(world.home().join(".gitconfig"), settings).unwrap();
    let demo = world.crewline(["demo", "--print", "--json"]).env("TMPDIR", &temporary).spawn();
    let read = || demo.read_line().parse::<Value>().unwrap();
    let page = world.page(&text(&read()["url"]));
    page.see("curl -O https://example.com/tax-rates.csv");
    page.follow("Work");
    page.see("Done 4");

    let audit = |name: &str, shown: &str| {
        page.see(shown);
        audit_each_theme_and_width(&page, name);
    };
    page.follow("Queue");
    audit("Demo", "needs your approval");
    let shown = ["curl -O", "New message", "Latest turn", "By agent", "Your tokens"];
    for (view, shown) in VIEWS.into_iter().zip(shown) {
        page.follow(view);
        audit(view, shown);
    }
    page.follow("Threads");
    page.follow("→");
    audit("Thread", "As written");

    page.follow("Overview");
    page.click("Approve");
    let results = read()["results"].take();
    assert_eq!(each(&results, "status"), ["landed"; 5], "{results:#}");
    let rounds = |at: usize| results[at]["rounds"].as_array().unwrap().clone();
    assert_eq!([rounds(0), rounds(1)].concat(), ["conflict"]);
    assert_eq!([rounds(2), rounds(3)], [["changes_requested"], ["check_failed"]]);
    assert_has(&results[2]["warnings"][0], "hit its usage limit");
    let shop =
        sh(&world, &temporary, "cd */shop && sh check.sh && git log --oneline | wc -l && cat tax*");
    assert!(
        shop.contains("ok   tests/receipt.sh") && shop.contains("\n6\n") && shop.contains("north"),
        "{shop}"
    );
    assert_no_page_errors(&page);

    // Add an unlabelled button, to prove that the accessibility checker can fail.
    page.evaluate("void document.body.append(document.createElement('button'))");
    assert!(text(&page.step(json!(["audit"]))[0]).starts_with("button-name"));

    demo.signal(Signal::INT);
    demo.wait().ok();
    assert!(fs::read_dir(temporary).unwrap().next().is_none() && !world.crewline_home().exists());
}
