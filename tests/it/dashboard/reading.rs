//! The page shows text as it was written, and its counts cover all the data.

use crewline_rig::{Page, World, eventually};
use serde_json::{Value, json};

use super::{VIEWS, assert_no_page_errors, audit_each_theme_and_width, call, open};
use crate::headless::{Supervisor, fake_codex, supervise};
use crate::support::{Crewline, text, world};

fn is_on_screen(page: &Page, selector: &str) -> bool {
    let check = "(box => box?.top >= 0 && box?.bottom <= innerHeight + 1)";
    page.evaluate(&format!(
        "{check}(document.querySelector('{selector}')?.getBoundingClientRect())"
    )) == true
}

#[test]
fn paths_commands_and_logs_are_shown_verbatim() {
    const LINES: [&str; 5] = [
        "May I run rm -rf build/*/cache/* now?",
        r"C:\work\.git, ~/a:~/b and src/**/*.rs",
        "[ERROR]: ENOSPC",
        "See https://docs.example/retries.",
        "- Prose after the diff",
    ];
    let world = world();
    let table =
        "| Command | Description |\n|---|---|\n| `ps aux | grep internationalization` | Finds it |";
    let body = format!(
        "**Urgent**\n{}\n\n{table}\n\n@@ -1 +1 @@\n-a\n+b\n\n{}",
        LINES[..4].join("\n"),
        LINES[4]
    );
    call(
        &world,
        &world.token("ann"),
        "talk",
        json!({ "to": "human", "body": body, "timeout_s": 0 }),
    );
    let page = open(&world);
    LINES.iter().chain(&["ps aux | grep internationalization"]).for_each(|line| page.see(line));
    let texts = |selector| {
        page.evaluate(&format!(
            "[...document.querySelectorAll('{selector}')].map((it) => it.textContent)"
        ))
    };
    assert_eq!(texts(".body a"), json!(["https://docs.example/retries"]));
    assert_eq!(texts(".removed"), json!(["-a\n"]));
    page.click("As written");
    page.see("**Urgent**");
    assert_eq!(texts(".written"), json!([body]));
    assert_no_page_errors(&page);
}

/// Fills the hub with about a week of every kind of data, using a name of maximum length. Returns
/// the long-named agent's token and the id of the longest thread.
fn fill(world: &World) -> (String, Value) {
    let name = "a-worker-whose-name-is-as-long-as-any-name-is-allowed-to-be-here";
    let (ann, long, url) = (world.token("ann"), world.token(name), world.url());
    let call = |token: &str, op: &str, input: Value| super::call_at(&url, token, op, input);
    let remark = "It owns internationalization, and everything that is in that folder";
    call(&long, "register_agent", json!({ "name": name, "role": name, "remark": remark }));
    call(&long, "send_message", json!({ "to": "human", "body": "The backup has failed" }));
    let root = call(&ann, "send_message", json!({ "to": name, "body": "Step 0" }))["id"].take();
    for step in 1..1100 {
        let body = if step == 40 { "The wombat step".into() } else { format!("Step {step}") };
        call(&long, "send_message", json!({ "to": "ann", "body": body, "reply_to": root }));
    }
    for topic in 0..60 {
        call(&ann, "send_message", json!({ "to": name, "body": format!("Topic {topic}.") }));
    }
    for number in 0..1010 {
        let task = call(&long, "task_add", json!({ "title": format!("Task {number} for {name}") }));
        if number < 56 {
            call(&long, "task_claim", json!({ "id": task["id"] }));
            let status = if number == 0 { "failed" } else { "done" };
            call(&long, "task_update", json!({ "id": task["id"], "lease": 1, "status": status }));
        }
    }
    let mut report = call(&long, "open_channel", json!({}));
    for (field, value) in [
        ("worker", name),
        ("kind", "blocked"),
        ("summary", "No access"),
        ("message", "I need the staging key"),
    ] {
        report[field] = value.into();
    }
    call(&long, "report", report);
    let counted = json!({ "event_id": "a", "conversation": "a", "input_tokens": 1_234_567, "output_tokens": 89, "cost_usd": 0.0004 });
    call(&long, "report_usage", counted);
    call(&long, "report_usage", json!({ "event_id": "b", "conversation": "b" }));
    world.json(["budget", "set", "--tokens", "1M"]);
    (long, root)
}

#[test]
fn large_data_set_is_counted_and_fully_reachable() {
    let world = world();
    fake_codex(&world, "begin; finish Done");
    let (long, thread) = fill(&world);
    let _supervisor =
        Supervisor::start(world.crewline(["supervise", "--client", "codex", "--name", "runner"]));
    let page = open(&world);
    // The three items are the mail, the spent budget and the notice about that budget.
    page.wait_for_title("(3) Crewline");
    let shown =
        ["The backup has failed", "Topic 59.", "To do 954", "at least $0.0004", "This browser"];
    for (view, shown) in VIEWS.into_iter().zip(shown) {
        page.follow(view);
        page.see(shown);
        audit_each_theme_and_width(&page, &format!("Full-{view}"));
    }

    page.follow("Usage");
    let figures = [
        "at least 1,234,567",
        "Total: all that is kept",
        "1 report gave no cost",
        "The tallest bar is 1,234,656",
    ];
    figures.iter().for_each(|it| page.see(it));
    page.follow("Work");
    let shown = [
        "Done 55",
        "Failed 1",
        "Task 0 for",
        "I need the staging key",
        "The budget of the team is spent",
    ];
    shown.iter().for_each(|it| page.see(it));
    page.click("Next page of To do");
    page.see("21–40 of 954");

    page.follow("Threads");
    page.step(json!(["click", "checkbox", "Show Crewline's notices"]));
    for shown in ["Topic 20.", "1,100 messages"] {
        page.click("Older results");
        page.see(shown);
    }
    page.fill("Search", "wombat");
    page.step(json!(["press", "Enter"]));
    page.follow("The wombat step");
    page.see("Messages 26–55 of 1,100");
    eventually("the match to be in view", || is_on_screen(&page, ".message.target"));
    assert!(
        text(&page.evaluate("document.querySelector('.target').textContent")).contains("wombat")
    );
    audit_each_theme_and_width(&page, "Full-Thread");
    page.follow("Newest");
    page.see("Step 1099");
    let body = "A long answer\n".repeat(80);
    call(&world, &long, "send_message", json!({ "to": "ann", "body": body, "reply_to": thread }));
    page.see("A long answer");
    assert!(is_on_screen(&page, ".reply"));
    page.fill("Search", "");
    page.see("Show Crewline's notices");
    assert_eq!(page.evaluate("document.querySelector('[type=checkbox]').checked"), true);

    page.follow("Overview");
    page.click("Mark these 2 messages read");
    page.wait_for_title("(1) Crewline");
    page.evaluate("location.hash = 'view=threads&team=nowhere'");
    page.see("You have no team called nowhere");
    assert!(!page.text().contains("Topic"));
    assert_no_page_errors(&page);
}

#[test]
fn failing_agent_can_be_stopped_and_outage_blanks_no_view() {
    let world = world();
    fake_codex(&world, "exit 1");
    let supervisor = Supervisor::start(supervise(&world, "codex"));
    let page = open(&world);
    world.send("ann", "Work");
    page.follow("Work");
    page.see("failed");
    page.click("Stop ann");
    page.see("Stopped ann");
    supervisor.end();

    world.json(["daemon", "stop"]);
    page.see("The connection to the hub is lost");
    for (view, shown) in [("Usage", "This view cannot be loaded now"), ("Work", "Headless agents")]
    {
        page.follow(view);
        page.see(shown);
    }
}
