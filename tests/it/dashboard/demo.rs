//! `crewline demo`, which also fills every view for the accessibility checker.

use std::fs;

use crewline_rig::{Signal, eventually};
use serde_json::{Value, json};

use super::{VIEWS, assert_no_page_errors, audit_each_theme_and_width};
use crate::support::{Crewline, assert_has, bare_world, each, sh, text};

#[test]
fn demo_lands_five_tasks_and_is_accessible_in_every_theme_and_width() {
    let world = bare_world();
    let temporary = world.home().join("tmp");
    fs::create_dir(&temporary).unwrap();
    // The user's own Git settings must not change the story.
    let settings =
        "[commit]\ngpgSign = true\n[merge]\nconflictStyle = diff3\n[core]\nautocrlf = true\n";
    fs::write(world.home().join(".gitconfig"), settings).unwrap();
    sh(&world, world.home(), "mkdir -p .config/git; echo '*.csv' > .config/git/ignore");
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
    assert_has(results[2]["warnings"].to_string(), "hit its usage limit");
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
    assert!(!world.home().join(".cache/crewline").exists());
}

#[test]
fn demo_needs_no_sandbox_and_goes_on_after_a_denial() {
    let world = bare_world();
    sh(
        &world,
        world.home(),
        "mkdir tmp bin; for tool in crewline git sh; do ln -s $(command -v $tool) bin; done",
    );
    let demo =
        world.crewline(["demo", "--print", "--json"]).env("TMPDIR", world.home().join("tmp"));
    let demo = demo.env("PATH", world.home().join("bin")).spawn();
    demo.read_line();
    let home = sh(&world, world.home(), "echo $PWD/tmp/*/home");
    let waiting = eventually("the request", || {
        world.json(["--home", home.trim(), "approve"])["approvals"].get(0).cloned()
    });
    world.json(["--home", home.trim(), "deny", &text(&waiting["id"])]);
    assert_eq!(
        each(&demo.read_line().parse::<Value>().unwrap()["results"], "status"),
        ["landed"; 5]
    );
    assert_has(sh(&world, world.home(), "cat tmp/*/shop/.crewline.toml"), "sandbox = false");
    demo.signal(Signal::INT);
    demo.wait().ok();
}
