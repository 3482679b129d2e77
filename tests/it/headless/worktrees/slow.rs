//! Slow spawns and removals, and the calls that are made meanwhile.

use crewline_rig::{alive, eventually};

use super::interruptions::{HOLD, SPAWN, filter_checkouts};
use super::*;
use crate::headless::{fake_codex, pid_in, release, wait_until_held};

#[test]
fn slow_checkout_shows_progress_and_blocks_nothing() {
    let world = world();
    spawn(&world, "old");
    // Only ann's checkout is slowed, so that the other agents can use the same repository.
    filter_checkouts(&world, &format!("case $PWD in */ann) {HOLD} ;; *) cat ;; esac"));
    let shell = world.shell();
    shell.submit(&format!("crewline {}", SPAWN.join(" ")));
    wait_until_held(&world);

    spawn(&world, "bob");
    world.json(["spawn", "claude", "--name", "cat"]);
    world.json(["rm", "old", "--worktree"]);
    eventually("the command to outlast 15 s of waiting", || {
        (17..100).any(|seconds| shell.screen().contains(&format!(" {seconds}s  checking out")))
    });
    let removing = world.crewline(["rm", "ann", "--worktree"]).spawn();
    release(&world);
    shell.wait_for("Spawned ann");
    removing.wait().ok();
    assert_eq!(world.names(), ["bob", "cat"]);
}

#[test]
fn slow_stand_in_does_not_block_other_checkouts() {
    let world = crate::support::world();
    world.codex_model();
    fake_codex(&world, r#"begin; finish "from-${PWD##*/}""#);
    let hold =
        r#"case $PWD in */api) echo $$ > ~/held; while [ ! -e ~/go ]; do sleep 0.02; done ;; esac"#;
    let wrap = format!(r#"sed -i '1a {hold}' "$(command -v codex)""#);
    in_repo(&world, &wrap);
    let other = world.worktree("other");

    let first = world.crewline(["talk", "codex", "where?"]).spawn();
    let starting = pid_in(&world, "held");
    let second = world.crewline(["talk", "codex", "where?"]).cwd(&other).run().ok();
    let name = other.file_name().unwrap().display();
    assert_eq!(second.stdout, format!("from-{name}\n"));
    assert!(alive(starting), "the second waited for the first to time out");
    release(&world);
    assert_eq!(first.wait().ok().stdout, "from-api\n");
    assert_eq!(world.names(), ["codex", "codex-2"]);
}
