//! Usage and budgets.

use super::runs::Runner;
use crate::fixture::*;

fn report(by: &Actor, event: &str, conversation: &str, input_tokens: i64) {
    let cost = input_tokens as f64 / 1000.0;
    let input = json!({ "event_id": event, "conversation": conversation, "input_tokens": input_tokens, "cost_usd": cost });
    by.call("report_usage", input);
}

#[test]
fn h4_cumulative_counts_are_per_conversation_high_water_marks() {
    let crew = crew();
    let (ann, bob) = (crew.script("ann"), crew.script("bob"));
    for (event, conversation, total) in
        [("1", "a", 100), ("3", "a", 300), ("2", "a", 200), ("3", "a", 900), ("4", "b", 50)]
    {
        report(&ann, event, conversation, total);
    }
    crew.advance(DAY);
    report(&bob, "1", "a", 7);
    let usage = |input| crew.owner().call("get_usage", input);
    let totals = &usage(json!({}))["totals"];
    assert_eq!((&totals["input_tokens"], &totals["cost_usd"]), (&json!(357), &json!(0.357)));
    assert!(totals["output_tokens"].is_null());
    assert_eq!(usage(json!({ "days": 1 }))["totals"]["input_tokens"], 7);
    assert_eq!(usage(json!({ "agent": "ann" }))["totals"]["input_tokens"], 350);
    for (by, rows) in
        [("agent", 2), ("day", 2), ("model", 1), ("task", 1), ("phase", 1), ("turn", 4)]
    {
        assert_eq!(items(&usage(json!({ "by": by }))["rows"]).len(), rows, "{by}");
    }
    let negative = json!({ "event_id": "9", "conversation": "a", "input_tokens": -1 });
    assert_eq!(ann.error_code("report_usage", negative), Code::InvalidInput);
}

#[test]
fn team_budget_holds_all_runners_until_next_day() {
    let crew = crew();
    let (ann, bob) = (Runner::open(&crew, "ann"), Runner::open(&crew, "bob"));
    crew.owner().call("set_budget", json!({ "cost_usd": 1 }));
    report(&ann.0, "1", "a", 1000);
    report(&ann.0, "2", "a", 2000);
    let id = crew.seat("lead").send("bob", "Go");
    assert_has(bob.held(), "the budget of the team is spent ($2 of $1)");
    assert_has(crew.reason(&id), "is spent");
    assert_eq!(crew.owner().bodies().len(), 1);
    crew.skip(DAY);
    assert_eq!(bob.take()["messages"][0]["id"], id);
}

#[test]
fn agent_budget_holds_only_that_agent() {
    let crew = crew();
    let (ann, bob) = (Runner::open(&crew, "ann"), Runner::open(&crew, "bob"));
    crew.owner().call("set_budget", json!({ "agent": "ann", "tokens": 100 }));
    report(&bob.0, "1", "a", 500);
    report(&ann.0, "1", "a", 99);
    crew.owner().send("all", "Go");
    ann.end(&ann.take(), "completed");
    report(&ann.0, "2", "a", 100);
    crew.owner().send("ann", "More");
    assert!(ann.take().is_null() && !bob.take().is_null());
}
