//! Tasks with their checks and verdicts, and the merge queue.

use crewline_rig::{McpClient, eventually};
use serde_json::json;

use super::{HOSTILE, HOSTILE_AS_SHOWN, assert_no_page_errors, audit_each_theme_and_width, open};
use crate::headless::{release, wait_until_held};
use crate::landing::{author, git, landed, on, project};
use crate::support::*;

#[test]
fn checks_and_verdicts_are_shown_and_ready_work_lands_once() {
    let world = project();
    std::fs::write(world.home().join("planted"), format!("{HOSTILE}\n")).unwrap();
    let tasks = ["Add notes\nRUN cp ~/planted notes END", "Break it\nRUN echo broken > '<b>a' END"];
    let work = ["work", "--with", "codex", "--no-land", "--rounds", "0"];
    assert_eq!(world.crewline(work).args(tasks).run().code, 1);
    let page = open(&world);
    page.follow("Work");
    ["check passed", "approved by", "check failed"].iter().for_each(|it| page.see(it));
    page.evaluate(
        "document.querySelectorAll('.task [data-key=fold]').forEach((it) => it.open = true)",
    );
    ["sh check.sh", "./<b>a:broken", "Looked at it"].iter().for_each(|it| page.see(it));
    audit_each_theme_and_width(&page, "Tasks");

    page.follow("Queue");
    ["Not landed", "ready", "./<b>a:broken"].iter().for_each(|it| page.see(it));
    audit_each_theme_and_width(&page, "Queue");
    assert_eq!(page.evaluate("document.querySelectorAll('[data-action^=land]').length"), 1);
    page.step(json!(["click", "link", "Diff of"]));
    page.see(HOSTILE_AS_SHOWN);
    page.step(json!(["back"]));

    // The branch has moved, so the check runs again, with the variables that `work` was given.
    git(&world, "touch later; git add later; git commit -qm Later");
    page.click("Land “Add notes”");
    page.see("Land “Add notes” on main?");
    page.step(json!(["confirm", "Land"]));
    page.see("is in the queue for main");
    eventually("it to land", || landed(&world) == ["Later", "Add notes"]);
    page.see(&git(&world, "git rev-parse --short=7 main"));
    assert_eq!(page.evaluate("document.querySelectorAll('[data-action^=land]').length"), 0);
    assert_no_page_errors(&page);
}

#[test]
fn check_of_an_earlier_version_is_not_shown_as_passed() {
    let world = project();
    on(&world, "review", "hold; verdict changes");
    on(&world, "fix", "rm ~/go; hold");
    world.json(["work", "Add notes\nRUN echo hi > notes END", "--with", "codex", "--detach"]);
    wait_until_held(&world);
    let page = open(&world);
    page.follow("Queue");
    ["in review", "check passed"].iter().for_each(|it| page.see(it));

    release(&world);
    ["being fixed", "asked for changes"].iter().for_each(|it| page.see(it));
    assert!(!page.text().contains("check passed"), "{}", page.text());
}

#[test]
fn open_windows_worktree_is_checked_with_its_variables_and_landed() {
    let world = project();
    let folder = world.worktree("feature");
    let window = "PATH=$PATH:/only-anns exec crewline mcp --name ann";
    let _window = McpClient::start(world.command("sh").args(["-c", window]).cwd(&folder));
    world.wait_for_state("ann", "idle");
    sh(&world, &folder, "echo new > new");
    assert_eq!(world.json(["review", "ann", "--by", "codex"])["status"], "ready");

    git(&world, "echo 'echo $PATH | grep only-anns' > check.sh; git commit -qam Later");
    let page = open(&world);
    page.follow("Queue");
    page.click("Land");
    page.step(json!(["confirm", "Land"]));
    ["landed", "check passed"].iter().for_each(|it| page.see(it));
    assert!(world.repo().join("new").exists() && folder.join("new").exists());
    assert_no_page_errors(&page);
}

#[test]
fn land_over_http_takes_only_what_is_ready_and_waives_nothing() {
    let world = project();
    let folder = author(&world, "ann", "echo one > a");
    let post = |op, mut input: serde_json::Value| {
        input["team"] = "api".into();
        world.post(&world.owner_token(), op, input).1
    };
    let latest = || post("get_merge_queue", json!({}))["not_landed"][0].clone();
    on(&world, "review", "verdict changes");
    world.crewline(["review", "ann"]).run();
    let refused = latest();
    assert_eq!(post("land_ready", json!({ "id": refused["id"] }))["error"], "changed");

    on(&world, "review", "verdict approve");
    world.json(["review", "ann", "--by", "codex"]);
    let ready = latest();
    assert_eq!(ready["status"], "ready");
    sh(&world, &folder, "echo unseen > a");
    assert_has(&post("land_ready", json!({ "id": ready["id"] }))["message"], "has gone on working");

    sh(&world, &folder, "echo one > a");
    git(&world, "echo broken > b; git add b; git commit -qm Later");
    let waivers =
        json!({ "id": ready["id"], "no_check": true, "no_review": true, "check": "true" });
    assert!(post("land_ready", waivers.clone())["results"].is_array());
    eventually("the check to fail", || latest()["status"] == "check_failed");
    assert_eq!(post("land_ready", waivers)["error"], "changed");
    assert_eq!(landed(&world), ["Later"]);
}

#[test]
fn review_in_the_main_checkout_is_not_offered_for_landing() {
    let world = project();
    let _window = world.bridge("bob");
    git(&world, "echo mine > notes");
    let reviewed = world.json(["review", "bob", "--by", "codex"]);
    assert_eq!((&reviewed["status"], reviewed.get("ready_commit")), (&json!("ready"), None));
    assert_eq!(world.json(["top"])["landings"], json!([]));
}
