//! Deciding on requests for a permission from the page.

use serde_json::json;

use super::{assert_no_page_errors, audit_each_theme_and_width, open};
use crate::headless::{fake_codex, later_answer, post_question, waiting_approval};
use crate::support::{Crewline, world};

#[test]
fn request_is_shown_exactly_and_a_double_click_decides_one() {
    let world = world();
    let command = format!(r"rm -rf build/*/cache/* <b>x</b>  \u202e{}", "/very-long".repeat(30));
    fake_codex(&world, &format!("begin; ask '{command}' && ask second || finish Denied"));
    world.json(["spawn", "codex", "--name", "ann", "--write"]);
    let id = post_question(&world, "ann", "Go");
    let page = open(&world);
    page.see(r"rm -rf build/*/cache/* <b>x</b>  \u{202e}/very-long");
    page.wait_for_title("(1) Crewline");
    audit_each_theme_and_width(&page, "approval");

    // On a phone, each button is a target for a thumb, well apart from the other.
    page.step(json!(["look", 360, "light"]));
    let boxes = "[...document.querySelectorAll('.decision button')].map((it) => it.getBoundingClientRect())";
    let is_comfortable = "([yes, no]) => Math.min(yes.height, no.height) >= 44 && no.width >= 120 && no.left - yes.right >= 12";
    assert_eq!(page.evaluate(&format!("({is_comfortable})({boxes})")), true);
    assert_eq!(page.step(json!(["audit"])), json!([]));

    page.step(json!(["clickTwice", "Approve", true]));
    page.see("second");
    assert_eq!(waiting_approval(&world)["command"], "second");
    page.click("Deny");
    page.see("Denied the request of ann.");
    assert_eq!(later_answer(&world, &id), "Denied");
    assert_no_page_errors(&page);
}
