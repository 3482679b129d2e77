//! Killing the daemon at every step of `work`.

use std::collections::HashSet;
use std::fs;

use crewline_rig::{Signal, eventually, signal};
use serde_json::json;

use super::*;

/// Runs Git, and kills the daemon before or after the first run of each kind of command for a landing.
/// The seed chooses which. A kind is the command's words, without hashes and paths.
const GIT: &str = r#"PATH=${PATH#*:}
[ "$(cat /proc/$PPID/comm)" = crewline ] && [ -e ~/armed ] || exec git "$@"
kind=$(echo "$*" | sed -E 's/[0-9a-f]{40}|[^ ]*(\/|codex-|Crewline-)[^ ]*|Work of.*|Committed by.*//g' | cksum | cut -d' ' -f1)
when=$(echo "$kind $(cat ~/armed)" | cksum | cut -d' ' -f1)
mkdir ~/kills/$kind 2>/dev/null || exec git "$@"
daemon=$PPID
[ $((when % 2)) = 0 ] && kill -KILL $daemon && exit 1
git "$@"; status=$?
kill -KILL $daemon; exit $status"#;

#[test]
fn no_crash_lands_an_unchecked_tree_or_lands_twice() {
    let seed = std::env::var("FAULT_SEED").unwrap_or("1".into());
    let check = "sh check.sh; git rev-parse HEAD^{tree} >> ~/passed/trees";
    let world = project_with(&format!("check = '{check}'\nwritable = ['~/passed']"));
    git(&world, "mkdir ~/passed ~/kills; echo mine >> check.sh; echo mine > untracked");
    let edits = "git diff; cat untracked";
    let before = git(&world, edits);
    on(&world, "fix", "rm -f bad; sed -i '/^[<=>]/d' list");
    world.add_script("git", GIT);
    fs::write(world.home().join("armed"), &seed).unwrap();

    let tasks = [
        "One\nRUN sed -i 1s/^1/one/ list END",
        "Two\nRUN sed -i 1s/^1/two/ list; echo broken > bad END",
    ];
    // A call gives up after ten crashes in a row, so the order is followed by new ones.
    let input = ["work", tasks[0], tasks[1], "--with", "codex", "--rounds", "9", "--detach"];
    let started = eventually("the order", || {
        Some(world.crewline(input).arg("--json").run()).filter(|run| run.code == 0)
    });
    let input = json!({ "orders": started.json()["orders"] });
    let (mut kills, mut results) = (0, Value::Null);
    while results.is_null() {
        eventually("a crash or the end", || {
            let status = world.crewline(["list"]).run().code == 0;
            let url = world
                .crewline(["status", "--json"])
                .run()
                .stdout
                .parse::<Value>()
                .unwrap_or_default()["url"]
                .take();
            let listed = url
                .as_str()
                .filter(|_| status)
                .and_then(|url| try_post(url, &world.owner_token(), "list_landings", &input));
            results = listed
                .filter(|it| it.1["is_over"] == true)
                .map_or(Value::Null, |mut it| it.1["results"].take());
            let count = fs::read_dir(world.home().join("kills")).unwrap().count();
            std::mem::replace(&mut kills, count) < count || !results.is_null()
        });
    }
    fs::remove_file(world.home().join("armed")).unwrap();

    assert_statuses(&results, &["landed", "landed"]);
    assert!(kills > 30, "only {kills} kills, with FAULT_SEED={seed}");
    assert_eq!(HashSet::<_>::from_iter(landed(&world)).len(), landed(&world).len());
    assert_eq!(landed(&world).len(), 2);
    let passed = git(&world, "cat ~/passed/trees");
    git(&world, "git log -2 --format=%T").lines().for_each(|tree| assert_has(&passed, tree));
    assert_eq!(git(&world, edits), before);
    assert_eq!(
        git(&world, "git status --porcelain; head -2 list | sort"),
        " M check.sh\n?? untracked\none\ntwo"
    );
    assert_eq!(each(&world.json(["task", "list"])["tasks"], "status"), ["done", "done"]);
    assert_nothing_is_left(&world);
}

#[test]
fn attached_command_outlives_a_crash_and_a_stop_of_the_daemon() {
    let check = "touch ~/gate/held; while [ ! -e ~/gate/go ]; do sleep 0.02; done";
    let world = project_with(&format!("check = '{check}'\nwritable = ['~/gate']"));
    let gate = world.home().join("gate");
    fs::create_dir(&gate).unwrap();
    let wait_for_check = || eventually("the check", || fs::remove_file(gate.join("held")).is_ok());
    world.set_env("OPENAI_API_KEY", "sk-made-up");
    author(&world, "ann", "touch new");
    world.json(["land", "ann", "--detach"]);
    wait_for_check();
    world.json(["daemon", "stop"]);

    // The same command follows the order that is under way.
    let landing = world.crewline(["land", "ann"]).spawn();
    wait_for_check();
    signal(world.daemon_pid(), Signal::KILL);
    wait_for_check();
    on(&world, "review", "[ $OPENAI_API_KEY = sk-made-up ] && verdict approve");
    fs::write(gate.join("go"), "").unwrap();
    landing.wait().ok();
    assert_eq!(landed(&world).len(), 1);
    assert_eq!(sh(&world, world.crewline_home(), "grep -rl sk-made-up . || true"), "");
}
