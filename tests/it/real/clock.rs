//! A change of the system clock must not break the identification of a window.

use std::fs;

use serde_json::{Value, json};

use super::{Client, installed_to};
use crate::support::{Crewline, sh};

#[test]
fn renamed_claude_code_is_identified_after_clock_jump() {
    let world = installed_to(&[Client::Claude]);
    let window = Client::Claude.open(&world);
    let sessions = world.home().join(".claude/sessions");
    let file = fs::read_dir(&sessions).unwrap().flatten().map(|it| it.path());
    let file = file.into_iter().find(|it| it.extension().is_some_and(|it| it == "json")).unwrap();
    let real: Value = fs::read_to_string(file).unwrap().parse().unwrap();
    let ticks = sh(&world, world.repo(), &format!("cut -d' ' -f22 /proc/{}/stat", real["pid"]));
    assert_eq!(real["procStart"], ticks.trim());
    window.kill();
    world.wait_for_state("claude", "gone");

    // A shell plays the native build, whose process is named after its version number.
    let who_has = |start: &str| {
        let file = json!({ "sessionId": "s", "startedAt": 1, "procStart": "%s" });
        let script = format!(
            "printf '{file}' {start} > ~/.claude/sessions/$$.json; CLAUDECODE=1 crewline list --json 2>&1 || :"
        );
        sh(&world, world.repo(), &script).parse::<Value>().unwrap()
    };
    assert_eq!(who_has("$(cut -d' ' -f22 /proc/$$/stat)")["you"], "claude");
    assert_eq!(who_has("1")["error"], "unknown_caller");
}
