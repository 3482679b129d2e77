//! The dashboard, in real Chromium.

mod demo;
mod signing_in;
mod steering;

use crewline_rig::{Page, World};
use serde_json::json;

use crate::support::{Crewline, text};

const VIEWS: [&str; 5] = ["Overview", "Threads", "Work", "Usage", "Devices"];

fn link(world: &World) -> String {
    text(&world.json(["ui", "--print"])["url"])
}

fn open(world: &World) -> Page {
    let page = world.page(&link(world));
    page.see("Needs you");
    page
}

/// No script failed, no dialog opened and the policy blocked nothing.
#[track_caller]
fn assert_no_complaints(page: &Page) {
    assert_eq!(page.step(json!(["complaints"])), json!([]));
}
