//! An agent's page: its transcript, its diff and its snapshots.

use std::fs;

use crewline_rig::{say, shell};
use serde_json::json;

use super::{HOSTILE, HOSTILE_AS_SHOWN, assert_no_page_errors, audit_each_theme_and_width, open};
use crate::real::{Client, install, installed};
use crate::shared::{device_with_fake_codex, plain_hub};
use crate::support::*;

#[test]
fn real_windows_transcript_diff_and_snapshots_are_shown_as_text() {
    let world = installed();
    let (window, model) =
        (Client::Claude.unrestricted_window(&world).open(), Client::Claude.model(&world));
    world.wait_for_state("claude", "idle");
    fs::write(world.root().join("planted"), format!("{HOSTILE}\n")).unwrap();
    let page = open(&world);
    page.follow("claude");
    page.see("Snapshots");

    model.when("make notes", [shell("cat ../planted > notes.txt"), say("The notes are made.")]);
    window.submit("make notes <b>now</b>");
    ["make notes <b>now</b>", "Bash", "The notes are made."].iter().for_each(|it| page.see(it));
    audit_each_theme_and_width(&page, "Transcript");
    page.step(json!(["click", "checkbox", "Tool calls"]));
    page.wait_until_gone("Bash");
    page.see("The notes are made.");

    page.follow("Diff");
    page.see("notes.txt +1 −0");
    page.see(&format!("+{HOSTILE_AS_SHOWN}"));
    audit_each_theme_and_width(&page, "Diff");
    page.step(json!(["reload"]));
    page.see("notes.txt +1 −0");

    page.follow("Snapshots");
    page.see("after a turn of claude");
    audit_each_theme_and_width(&page, "Snapshots");
    let shown = page.text();
    let id =
        shown.split_once("crewline restore --at ").unwrap().1.split_whitespace().next().unwrap();
    fs::remove_file(world.repo().join("notes.txt")).unwrap();
    assert_eq!(world.json(["restore", "--at", id])["files"], json!(["notes.txt"]));
    assert_no_page_errors(&page);

    // `top` reads the same transcript.
    assert_has(world.crewline(["top"]).run().ok().stdout, "said: The notes are made.");
}

#[test]
fn agent_on_another_machine_says_so_and_its_browser_cannot_read_the_hubs_files() {
    let hub = plain_hub();
    let device = device_with_fake_codex(&hub, &hub.url(), "begin; finish Hello");
    let machine = text(&hub.json(["device", "list"])["devices"][0]["name"]);
    let page = open(&hub);
    page.step(json!(["choose", "Team", "default"]));
    page.follow("ann");
    for (tab, command) in
        [("Transcript", "transcript ann"), ("Diff", "diff ann"), ("Snapshots", "restore --list")]
    {
        page.follow(tab);
        page.see(&format!("Run crewline {command} there"));
        page.see(&format!("This is only on another machine, {machine}."));
    }

    let _bob = hub.bridge("bob");
    fs::write(hub.repo().join("private.txt"), "only on the hub").unwrap();
    let show_bobs_diff = "location.hash = 'view=agent&team=api&agent=bob&tab=diff'";
    page.evaluate(show_bobs_diff);
    page.see("only on the hub");
    let page = open(&device);
    page.evaluate(show_bobs_diff);
    page.see("is about the hub's own machine, which this token is not for");
    assert_no_page_errors(&page);

    let other_owner = text(&hub.json(["owner", "add", "eve"])["token"]);
    for token in [hub.token("cy"), other_owner] {
        for op in ["view_transcript", "view_diff", "view_snapshots", "land_ready"] {
            let input = json!({ "team": "api", "name": "bob", "id": "1" });
            assert_eq!(hub.post(&token, op, input).0, 403, "{op}");
        }
    }
}

#[test]
fn closed_window_is_still_said_to_be_on_its_machine() {
    let hub = plain_hub();
    let device = install(device_with_fake_codex(&hub, &hub.url(), "begin; finish Hello"));
    let window = Client::Claude.unrestricted_window(&device).open();
    device.wait_for_state("claude", "idle");
    let team = text(&device.json(["list"])["team"]);
    window.quit();
    device.wait_for_state("claude", "gone");

    let page = open(&hub);
    page.evaluate(&format!("location.hash = 'view=agent&team={team}&agent=claude'"));
    page.see("This is only on another machine");
}
