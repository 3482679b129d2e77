//! Drafts last through a reload, and no longer than their sign-in.

use serde_json::json;

use super::{assert_no_page_errors, inbox, open};
use crate::support::*;

#[test]
fn draft_keeps_its_text_and_recipient_through_a_reload() {
    let world = world();
    let [ann, bob] = ["ann", "bob"].map(|name| world.token(name));
    let page = open(&world);
    page.follow("Threads");
    page.step(json!(["choose", "To", "bob"]));
    page.fill("Message", "Half a thought");
    page.step(json!(["reload"]));
    page.click("Send without asking");
    page.see("Sent to bob");
    assert_eq!(inbox(&world, &bob), ["Half a thought"]);
    assert_eq!(page.evaluate("sessionStorage.length"), 0);

    // The hub takes this one, and its answer is lost along with the page.
    page.step(json!(["choose", "To", "ann"]));
    page.step(json!(["loseAnswer", "send_message"]));
    page.fill("Message", "Only once");
    page.click("Send without asking");
    page.see("This may not have been sent");
    page.step(json!(["reload"]));
    page.click("Try again");
    page.see("Sent to ann");
    assert_eq!(inbox(&world, &ann), ["Only once"]);

    page.fill("Message", "Private");
    assert_eq!(page.evaluate("sessionStorage.length"), 1);
    page.click("Sign out");
    page.see("You are not signed in");
    assert_eq!(page.evaluate("sessionStorage.length"), 0);
    assert_no_page_errors(&page);
}
