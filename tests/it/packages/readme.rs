//! The README's two main jobs, done as a new user would after `crewline install`, with the real clients.

use crewline_rig::{World, say, shell, tool};
use serde_json::json;

use crate::support::*;
use crate::tidy::read;

const PROJECT: &str = r#"echo '{"name": "shop", "scripts": {"test": "node -e 1"}}' > package.json
git add -A; git commit -qm project"#;

pub fn follow_the_readme(world: &World) {
    sh(world, world.repo(), PROJECT);
    let (claude_model, codex_model) = (world.claude_model(), world.codex_model());
    let (readme, terminal) = (read("README.md"), world.shell());
    let type_command = |start: &str| {
        let mut commands = readme.lines().filter_map(|line| line.strip_prefix("$ "));
        terminal.submit(commands.find(|it| it.starts_with(start)).unwrap());
    };

    let question = json!({ "to": "codex", "body": "What do you make of it?" });
    claude_model.when("ask codex", [tool("talk", question), say("Asked.")]);
    codex_model.when("What do you make", [say("It looks fine.")]);
    codex_model.when("retry logic", [say("src/net/retry.rs")]);
    let (claude, _codex) = (world.claude().open(), world.codex().open());
    world.wait_for_state("codex", "idle");
    claude.submit("ask codex to review this");
    claude.wait_for("Asked.");
    assert_eq!(each(&world.log().into(), "body"), ["What do you make of it?", "It looks fine."]);
    type_command("crewline ask");
    terminal.wait_for("src/net/retry.rs");

    for model in [&claude_model, &codex_model] {
        model.when("Add coupons", [shell("touch coupons"), say("Done.")]);
        model.when("Add free shipping", [shell("touch shipping"), say("Done.")]);
        let verdict = json!({ "verdict": "approve", "summary": "Fine" });
        model.when("Review this change", [tool("submit_review", verdict), say("Done.")]);
    }
    type_command("crewline work");
    terminal.wait_for("check  npm test\nWrite and trust that?");
    terminal.submit("y");
    let shown = terminal.wait_for(" turns used ");
    ["2 of 2 landed", "approved by codex", "approved by claude"]
        .iter()
        .for_each(|it| assert_has(&shown, it));
    assert_eq!(
        sh(world, world.repo(), "git ls-tree --name-only main coupons shipping"),
        "coupons\nshipping\n"
    );
}
