//! A usage limit, an expired login and a full context are told apart, in a window and headless.

use crewline_rig::{Model, Outage, World, eventually, say};
use serde_json::Value;

use super::{Client, answer_notices, for_each_client, installed_to};
use crate::headless::{answer, ask, later_answer};
use crate::support::*;

for_each_client!([claude: Claude, codex: Codex; gemini: Gemini, opencode: Opencode, pi: Pi, qwen: Qwen, kilo: Kilo, copilot: Copilot]:
    blocked_window_reports_cause_and_is_not_woken,
    blocked_stand_in_reports_cause_and_retries_on_new_question,
);

fn prepare(client: Client) -> (World, Model) {
    let world = installed_to(&[client]);
    if client == Client::Claude {
        subscribe_claude(&world);
    }
    let model = client.model(&world);
    (world, model)
}

/// Logs Claude Code in as a subscriber, because only then does it honour usage-limit headers.
pub fn subscribe_claude(world: &World) {
    world.unset_env("ANTHROPIC_AUTH_TOKEN");
    let path = world.home().join(".claude/settings.json");
    let settings = std::fs::read_to_string(&path).unwrap();
    std::fs::write(path, settings.replace("ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"))
        .unwrap();
    world.set_env("CLAUDE_CODE_OAUTH_TOKEN", "made-up");
}

/// Asks a question, and asserts that the outcome, the receipt and `list` all report `cause`.
/// Returns the question's id.
#[track_caller]
fn assert_blocked(world: &World, client: Client, cause: &str) -> String {
    let outcome = ask(world, client.name(), "blocked-question");
    assert_eq!(
        (&outcome["status"], &outcome["cause"]),
        (&"unanswered".into(), &cause.into()),
        "{outcome}"
    );
    let listed = world.agent(client.name());
    assert_eq!(
        (&listed["state"], &listed["cause"]),
        (&"waiting".into(), &cause.into()),
        "{listed}"
    );
    assert_eq!(listed["problem"], outcome["reason"]);
    let logged = world.log().into_iter().find(|it| it["id"] == outcome["id"]).unwrap();
    assert_eq!(logged["deliveries"][0]["cause"], cause);
    text(&outcome["id"])
}

#[track_caller]
fn assert_reset_is_known(world: &World, client: Client, limit: Outage) {
    let Outage::UsageLimit { resets_at } = limit else { unreachable!() };
    let shown = world.agent(client.name())["limited_until"].take();
    // These pass on no time, and opencode is given a delay in whole seconds.
    if matches!(client, Client::Gemini | Client::Pi | Client::Qwen | Client::Copilot) {
        return assert_eq!(shown, Value::Null);
    }
    let shown: jiff::Timestamp = text(&shown).parse().unwrap();
    assert!(shown.as_second().abs_diff(resets_at as i64) < 60, "{shown}");
}

fn blocked_window_reports_cause_and_is_not_woken(client: Client) {
    let ((world, model), name) = (prepare(client), client.name());
    let _window = client.open(&world);
    model.when("blocked-question", [say("at last")]);
    answer_notices(&model, "at last");

    for (outage, cause) in
        [(Outage::ExpiredLogin, "login_expired"), (Outage::FullContext, "context_full")]
    {
        model.set_outage(Some(outage));
        let question = assert_blocked(&world, client, cause);
        model.set_outage(None);
        world.json(["resume", name]);
        assert_eq!(later_answer(&world, &question), "at last");
        world.wait_for_state(name, "idle");
        eventually("no cause", || world.agent(name)["cause"].is_null());
    }

    let limit = Outage::usage_limit_for(7200);
    model.set_outage(Some(limit));
    assert_blocked(&world, client, "usage_limit");
    assert_reset_is_known(&world, client, limit);
    let requests = model.count();
    assert_blocked(&world, client, "usage_limit");
    assert_eq!(model.count(), requests);
}

fn blocked_stand_in_reports_cause_and_retries_on_new_question(client: Client) {
    let ((world, model), name) = (prepare(client), client.name());
    model.when("-question", [say("at last")]);
    model.set_outage(Some(Outage::ExpiredLogin));
    let first = assert_blocked(&world, client, "login_expired");

    let limit = Outage::usage_limit_for(7200);
    model.set_outage(Some(limit));
    assert_blocked(&world, client, "usage_limit");
    assert_reset_is_known(&world, client, limit);

    model.set_outage(None);
    assert_eq!(answer(&world, name, "another-question"), "at last");
    assert_eq!(later_answer(&world, &first), "at last");

    model.set_outage(Some(Outage::FullContext));
    assert_eq!(answer(&world, name, "last-question"), "at last");
    let last = model.requests().pop().unwrap().text();
    assert_has(&last, "ran out of context, so this is a new one");
    assert!(!last.contains("another-question"));
}
