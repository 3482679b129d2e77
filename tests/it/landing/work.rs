//! `work`: scheduling tasks, stopping and going on, and what it prints.

use std::fs;

use crewline_rig::{Signal, eventually};
use serde_json::json;

use super::*;
use crate::headless::{release, wait_until_held};

fn add(world: &World, title: &str, script: &str, after: &str) -> String {
    text(
        &world.json([
            "task",
            "add",
            title,
            "--detail",
            &format!("RUN {script} END"),
            "--after",
            after,
        ])["id"],
    )
}

fn task(world: &World, id: &str) -> Value {
    world.json(["task", "list", id])["tasks"][0].take()
}

#[test]
fn failure_stops_only_its_dependents_and_evidence_is_kept() {
    let world = project();
    world.record_alerts();
    let base = add(&world, "Base", "echo base > base", "");
    let on_base = add(&world, "On base", "cp base top", &base);
    let broken = add(&world, "Broken", "echo broken > a", "");
    let on_broken = add(&world, "On broken", "touch never", &broken);
    add(&world, "Nothing", ":", "");
    assert_error(&world.crewline(["work", "--json"]).run().error(), "usage");
    let results = results(&world, ["work", "--with", "codex", "--rounds", "1"]);
    assert_statuses(&results, &["landed", "landed", "check_failed", "blocked", "no_changes"]);
    assert_eq!((&results[1]["task"], &results[1]["title"]), (&json!(on_base), &json!("On base")));
    assert_eq!(results[0]["usage"]["input_tokens"], 200);
    assert_eq!(
        (landed(&world), git(&world, "cat top")),
        (vec!["Base".into(), "On base".into()], "base".into())
    );
    assert_eq!(
        [&on_base, &broken, &on_broken].map(|id| text(&task(&world, id)["status"])),
        ["done", "blocked", "open"]
    );

    let evidence = task(&world, &on_base)["evidence"].take();
    assert_eq!(each(&evidence, "kind"), ["check", "review"]);
    assert_eq!(each(&evidence, "tree"), vec![git(&world, "git rev-parse main^{tree}"); 2]);
    let shown = world.crewline(["task", "list", &broken]).run().stdout;
    assert!(shown.contains("check sh check.sh") && shown.contains("./a:broken"), "{shown}");
    assert_eq!((world.json(["inbox"])["messages"].take(), world.alerts()), (json!([]), vec![]));

    // The clients are remembered, and landing the fix by hand frees its dependent.
    on(&world, "fix", "echo fixed > a");
    expect(&world, ["land", &text(&results[2]["agent"])], "landed");
    expect(&world, ["work"], "landed");
    assert_nothing_is_left(&world);
}

#[test]
fn plan_keeps_to_its_jobs_and_prints_plain_lines() {
    let world = project();
    let item = |n| format!("- Task {n}\r\n  RUN ls .. | wc -l > at-once-{n} END\r\n");
    fs::write(
        world.home().join("plan.md"),
        format!("\u{feff}# Plan\r\n{}", (1..=4).map(item).collect::<String>()),
    )
    .unwrap();
    let run = world
        .crewline(["work", "--with", "codex", "--jobs", "2", "--no-review", "--file"])
        .arg(world.home().join("plan.md"))
        .run()
        .ok();
    let at_once = git(&world, "cat at-once-*");
    assert!(
        at_once.lines().count() == 4 && at_once.lines().all(|count| ["1", "2"].contains(&count)),
        "{at_once}"
    );
    assert_has(&run.stdout, "✓ Task 3  codex  check passed  not reviewed  ");
    assert_has(&run.stdout, "4 of 4 landed. 4 turns used 440 tokens");
    assert_has(&run.stderr, "Task 4: waits for its turn");
    assert!(!run.stderr.contains('\x1b'));
    assert_eq!(prompts(&world).len(), 4);
}

#[test]
fn ctrl_c_stops_the_workers_and_the_next_run_goes_on() {
    let world = project();
    let job = "Slow\nRUN echo turn >> turns; hold END";
    let working = world
        .crewline(["work", job, "Later\nRUN touch later END", "--with", "codex", "--jobs", "1"])
        .spawn();
    wait_until_held(&world);
    working.signal(Signal::INT);
    let stopped = working.wait();
    assert!(stopped.code == 1 && stopped.stdout.contains("It was stopped"), "{stopped}");
    eventually("open tasks", || {
        each(&world.json(["task", "list"])["tasks"], "status") == ["open", "open"]
    });
    assert_eq!(crate::headless::turn_processes(&world).len(), 0);

    release(&world);
    world.record_alerts();
    world.json(["work", "--detach"]);
    let alert = eventually("the alert", || world.alerts().pop());
    assert_eq!(
        (&alert["kind"], text(&alert["body"]).matches(": landed on main").count()),
        (&json!("landing"), 2)
    );
    assert_eq!(git(&world, "cat turns later"), "turn\nturn");
    assert_nothing_is_left(&world);
}

#[test]
fn spent_budget_starts_no_more_turns() {
    let world = project();
    world.json(["budget", "set", "--tokens", "100"]);
    let results = results(
        &world,
        [
            "work",
            "One\nRUN touch one END",
            "Two\nRUN touch two END",
            "--with",
            "codex",
            "--jobs",
            "1",
        ],
    );
    assert_statuses(&results, &["review_unavailable", "blocked"]);
    items(&results)
        .iter()
        .for_each(|result| assert_has(&result["reason"], "budget of the team is spent"));
    assert_eq!((prompts(&world).len(), world.names().len()), (1, 1));
}

#[test]
fn task_is_done_only_once_it_has_landed() {
    let world = project();
    let id = add(
        &world,
        "Claims",
        "touch new; crewline task update $(cat ~/id) --lease 1 --status done",
        "",
    );
    fs::write(world.home().join("id"), &id).unwrap();
    let result = expect(&world, ["work", "--with", "codex", "--no-land"], "ready");
    assert_eq!((task(&world, &id)["status"].take(), landed(&world).len()), (json!("blocked"), 0));
    expect(&world, ["land", &text(&result["agent"])], "landed");
    let task = task(&world, &id);
    assert_eq!((&task["status"], prompts(&world).len()), (&json!("done"), 2));
    assert_has(&task["evidence"][2]["output"], "not checked again");

    let id = add(&world, "Cancelled", "touch other; hold", "");
    let working = world.crewline(["work"]).spawn();
    wait_until_held(&world);
    world.json(["task", "edit", &id, "--status", "failed"]);
    release(&world);
    assert_has(working.wait().stdout, "is now failed");
    assert_eq!(landed(&world), ["Claims"]);
}

#[test]
fn first_run_on_a_terminal_asks_and_shows_live_progress() {
    let world = project();
    git(
        &world,
        "git rm -q .crewline.toml; printf 'test:\\n\\ttrue\\n' > Makefile; git add -A; git commit -qm make",
    );
    world.add_script("make", "true");
    let window = world.terminal("crewline work 'Add it RUN touch new; hold END'; sleep 600");
    for (question, answer) in
        [("check  make test\nWrite and trust that?", "y"), ("Name one or more:", "codex")]
    {
        window.wait_for(question);
        world.tmux(["send-keys", "-t", &window.pane(), answer, "Enter"]);
    }
    window.wait_for("codex-worker is working");
    release(&world);
    window.wait_for("check passed  approved by codex");
    assert!(!window.screen().contains("is working"), "{}", window.screen());
}

#[test]
fn same_command_again_does_only_what_is_left_on_the_same_branch() {
    let world = project();
    git(&world, "git branch release");
    let jobs = [
        "One\nRUN echo 1 >> one END",
        "Two\nRUN echo broken > two END",
        "Three\nRUN touch three; hold END",
    ];
    let work = [
        "work", jobs[0], jobs[1], jobs[2], "--with", "codex", "--into", "release", "--jobs", "1",
        "--rounds", "1",
    ];
    let working = world.crewline(work).spawn();
    wait_until_held(&world);
    working.signal(Signal::INT);
    assert_has(working.wait().stdout, "`crewline work --into 'release'` goes on");
    assert_statuses(&results(&world, ["work"]), &[]);

    release(&world);
    on(&world, "fix", "echo fixed > two");
    let results = results(&world, work);
    assert_statuses(&results, &["landed", "landed"]);
    assert_eq!(each(&results, "title"), ["Two", "Three"]);
    assert_eq!((git(&world, "git show release:one"), landed(&world).len()), ("1".into(), 0));
    assert_eq!(each(&world.json(["task", "list"])["tasks"], "status"), ["done"; 3]);
    assert_nothing_is_left(&world);
}
