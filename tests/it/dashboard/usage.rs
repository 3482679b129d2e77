//! The charts of cost and tokens.

use serde_json::json;

use super::{assert_no_page_errors, audit_each_theme_and_width, call, open};
use crate::support::*;

#[test]
fn cost_is_charted_only_as_far_as_it_was_reported() {
    let world = world();
    let ann = world.token("ann");
    let report = |id: &str, cost: Option<f64>| {
        let used = json!({ "event_id": id, "conversation": "c", "cumulative": false, "input_tokens": 1000, "output_tokens": 1, "cost_usd": cost });
        call(&world, &ann, "report_usage", used)
    };
    report("first", None);
    let page = open(&world);
    page.follow("Usage");
    page.see("No client has reported a cost");

    report("second", Some(0.25));
    world.json(["budget", "set", "--cost", "0.5"]);
    ["The tallest bar is $0.25.", "Budget: $0.50 a day", "1 report gave no cost"]
        .iter()
        .for_each(|it| page.see(it));
    let heights = "[...document.querySelectorAll('[aria-label^=\"Cost a day\"] rect')].map((it) => it.getBBox().height)";
    // The budget is the top of the chart, which is 138 pixels high.
    assert_eq!(
        items(&page.evaluate(heights)).iter().filter_map(|it| it.as_f64()).sum::<f64>(),
        69.0
    );
    audit_each_theme_and_width(&page, "Cost");
    assert_no_page_errors(&page);
}
