//! Two real windows in one checkout, of which one discards the other's edits.

use crewline_rig::{eventually, say, shell};
use serde_json::json;

use super::{Client, installed, padded_prompt};
use crate::support::*;

#[test]
fn lost_edits_are_reported_and_restored() {
    let world = installed();
    let (models, repo) = ([world.claude_model(), world.codex_model()], world.repo());
    sh(&world, &repo, "echo one > tracked; echo one > others; git add .; git commit -qm files");
    world.record_alerts();
    let windows =
        [Client::Claude, Client::Codex].map(|client| client.unrestricted_window(&world).open());
    let settle = || ["claude", "codex"].map(|name| world.wait_for_state(name, "idle"));
    let mut turns = 0;
    let mut turn = |who: usize, command: &str| {
        turns += 1;
        settle();
        models[who].when(format!("cue-{turns}."), [shell(command), say(format!("done-{turns}."))]);
        windows[who].submit(&padded_prompt(&format!("cue-{turns}.")));
        windows[who].wait_for(&format!("done-{turns}."));
        settle();
        // This waits for the snapshots that are due.
        world.json(["restore", "--list"]);
    };
    let notices = || {
        world
            .log()
            .into_iter()
            .filter(|it| text(&it["body"]).contains("vanished"))
            .collect::<Vec<_>>()
    };
    let files = || sh(&world, &repo, "cksum tracked new");

    turn(0, r"printf 'two\r\n\0' >> tracked; echo new > new");
    turn(1, "echo two >> others");
    assert_eq!(
        world.agent("claude")["changed"],
        json!({ "files": ["new", "tracked"], "total": 2 })
    );
    let diff = text(&world.json(["diff", "codex"])["diff"]);
    assert!(diff.contains("b/others") && !diff.contains("b/new"), "{diff}");
    turn(1, "git checkout -- others; git switch -c other");
    assert_eq!((notices().len(), &world.agent("codex")["changed"]), (0, &json!(null)));

    let before = files();
    for (index, command) in ["git checkout -- .", "git stash", "git reset --hard", "git clean -fd"]
        .into_iter()
        .enumerate()
    {
        turn(1, command);
        let told = json!(notices()[index * 3..]);
        assert_eq!(each(&told, "to"), ["human", "claude", "codex"], "{command}");
        assert_has(&told[0]["body"], "edits by claude vanished");
        assert_has(&told[0]["body"], "during a turn of codex");
        for id in &each(&told, "id")[1..] {
            world.wait_for_receipt(id, "done");
        }
        let command = text(&told[0]["body"]).split('`').nth(1).unwrap().to_owned();
        sh(&world, "/", &command);
        assert_eq!(files(), before);
    }
    eventually("an alert for each", || {
        world.alerts().iter().filter(|it| it["kind"] == "collision").count() == 4
    });

    sh(&world, &repo, "git add .; git commit -qm kept");
    assert_eq!(world.agent("claude")["changed"], json!(null));
    assert_eq!(notices().len(), 12);
}
