//! The dashboard, in real Chromium.

mod acting;
mod agents;
mod approving;
mod demo;
mod devices;
mod drafts;
mod landing;
mod polling;
mod reading;
mod signing_in;
mod steering;
mod usage;

use crewline_rig::{Page, World, http};
use serde_json::{Value, json};

use crate::support::{Crewline, each, text};

const VIEWS: [&str; 5] = ["Overview", "Threads", "Work", "Usage", "Devices"];

fn link(world: &World) -> String {
    text(&world.json(["ui", "--print"])["url"])
}

fn open(world: &World) -> Page {
    let page = world.page(&link(world));
    page.see("Needs you");
    page
}

/// Asserts that no script failed, no dialog opened and the content security policy blocked nothing.
#[track_caller]
fn assert_no_page_errors(page: &Page) {
    assert_eq!(page.step(json!(["complaints"])), json!([]));
}

/// Runs the accessibility checker at each width and in each theme. Saves screenshots if
/// `SCREENSHOTS` names a folder.
#[track_caller]
fn audit_each_theme_and_width(page: &Page, name: &str) {
    for (width, scheme) in [(390, "dark"), (390, "light"), (1280, "dark"), (1280, "light")] {
        page.step(json!(["look", width, scheme]));
        if let Ok(folder) = std::env::var("SCREENSHOTS") {
            page.step(json!(["screenshot", format!("{folder}/{name}-{width}-{scheme}.png")]));
        }
        assert_eq!(page.step(json!(["audit"])), json!([]), "{name}, {width}, {scheme}");
    }
}

/// Text that would run a script, or reorder what follows it, if it were taken for anything but text.
const HOSTILE: &str = "<img src=/planted onerror=alert(1)>\u{202e}";
const HOSTILE_AS_SHOWN: &str = r"<img src=/planted onerror=alert(1)>\u202e";

#[track_caller]
fn call(world: &World, token: &str, op: &str, input: Value) -> Value {
    call_at(&world.url(), token, op, input)
}

/// Like [`call`], but takes the hub's URL. Use it for many calls, because `World::url` starts a
/// process.
#[track_caller]
fn call_at(url: &str, token: &str, op: &str, input: Value) -> Value {
    let (url, bearer) = (format!("{url}/api/v1/{op}"), format!("Bearer {token}"));
    let (status, output) =
        http("POST", &url, &[("Authorization", &bearer)], input.to_string().as_bytes()).unwrap();
    assert_eq!(status, 200, "{op}: {output}");
    output.parse().unwrap()
}

fn inbox(world: &World, token: &str) -> Vec<String> {
    each(&call(world, token, "get_inbox", json!({}))["messages"], "body")
}
