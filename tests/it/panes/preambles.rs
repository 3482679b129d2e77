//! Preambles, as seen in a pane and in the inbox. The real clients' routes are tested in `real`.

use serde_json::json;

use super::*;

#[test]
fn preamble_precedes_every_third_message() {
    let world = world_without_paste_delay();
    let ann = Agent::added(&world, "ann", "");
    world.json(["preamble", "set", "ann", "Be", "brief."]);
    for number in 1..=7 {
        world.json(["talk", "ann", "Not counted", "--no-preamble"]);
        world.json(["talk", "ann", &format!("Number {number}")]);
    }
    let with: Vec<_> = ann.prompts().into_iter().filter(|it| it.contains("[SYSTEM")).collect();
    assert_eq!(with.len(), 3);
    for (prompt, number) in with.iter().zip([1, 4, 7]) {
        assert_has(prompt, "⏎ [SYSTEM: Be brief.] ⏎  ⏎ <crewline-message ");
        assert_has(prompt, &format!("⏎ Number {number} ⏎"));
    }
}

#[test]
fn preamble_is_set_shown_and_cleared() {
    let world = world();
    let token = world.token("ann");
    let preambles_of = |count| {
        (0..count).for_each(|_| drop(world.send("ann", "Hello")));
        let inbox = world.with_token(&token, ["inbox", "--json"]).run().json();
        items(&inbox["messages"]).iter().map(|it| it["preamble"].clone()).collect::<Vec<_>>()
    };
    world.json(["preamble", "set", "ann", "Line one\r\nline two"]);
    assert_eq!(world.crewline(["preamble"]).run().ok().stdout, "ann:\n  Line one\n  line two\n");
    world.json(["config", "set", "preambleEvery", "0", "--global"]);
    assert_eq!(preambles_of(1), [Value::Null]);
    world.json(["config", "set", "preambleEvery", "1"]);
    assert_eq!(
        preambles_of(2),
        [json!("[SYSTEM: Line one\nline two]"), json!("[SYSTEM: Line one\nline two]")]
    );
    assert_eq!(world.log()[1]["body"], "Hello");

    for (text, code) in [("\u{1b}[2J", "invalid_input"), (&"x".repeat(2001), "too_large")] {
        assert_error(
            &world.crewline(["--json", "preamble", "set", "ann", text]).run().error(),
            code,
        );
    }
    assert_error(
        &world.with_token(&token, ["--json", "preamble", "clear", "ann"]).run().error(),
        "forbidden",
    );
    world.json(["preamble", "clear", "ann"]);
    assert_eq!(
        (preambles_of(1), &world.json(["preamble", "show", "ann"])["preambles"]),
        (vec![Value::Null], &json!([]))
    );
}
