//! `diff`, `review`, `land` and `work`. A script stands in for the client, except in `real`.

mod checks;
mod crashes;
mod queue;
mod real;
mod reviews;
mod work;

use std::fs;
use std::path::PathBuf;

use crewline_rig::World;
use serde_json::Value;

use crate::headless::{fake_codex, prompts};
use crate::support::*;

/// The project's tests. They fail if a file says `broken`, or if both `left` and `right` exist.
const CHECK: &str = "! grep -rsx broken --exclude-dir=.git . && ! { [ -e left ] && [ -e right ] && echo left and right clash; }\n";

/// A turn runs the shell code between `RUN` and `END` in its task, or else `~/on-review` or `~/on-fix`.
/// That code can set the final `answer`.
const TURN: &str = r#"begin
question=${line##*sent as the answer to }; question=${question%%.*}
verdict() { crewline reply "$question" '{"verdict":"'$1'","summary":"Looked at it","findings":['"$2"']}' >&2; }
case $line in
*'Review this change'*) . ~/on-review >&2 ;;
*'This is round'*) . ~/on-fix >&2 ;;
*RUN*) job=${line#*RUN }; eval "${job%% END*}" >&2 ;;
esac
finish "${answer:-Done}""#;

/// A repository with a check, whose reviewers approve and whose authors fix nothing.
pub fn project() -> World {
    project_with("check = 'sh check.sh'")
}

fn project_with(file: &str) -> World {
    let world = world();
    fake_codex(&world, TURN);
    on(&world, "review", "verdict approve");
    on(&world, "fix", ":");
    fs::write(world.repo().join(".crewline.toml"), file).unwrap();
    fs::write(world.repo().join("check.sh"), CHECK).unwrap();
    git(
        &world,
        "printf '.env\n*.log\nout/\n' > .gitignore; seq 9 > list; git add -A; git commit -qm project",
    );
    world.json(["project", "trust"]);
    world
}

/// Sets what a turn does on a request for a `review` or a `fix`.
pub fn on(world: &World, request: &str, script: &str) {
    fs::write(world.home().join(format!("on-{request}")), script).unwrap();
}

/// Runs a script in the user's checkout.
#[track_caller]
pub fn git(world: &World, script: &str) -> String {
    sh(world, world.repo(), script).trim_end().to_owned()
}

/// Spawns a writer in a worktree, and runs `script` there.
#[track_caller]
pub fn author(world: &World, name: &str, script: &str) -> PathBuf {
    let folder =
        text(&world.json(["spawn", "codex", "--name", name, "--write", "--worktree"])["cwd"]);
    sh(world, &folder, script);
    folder.into()
}

/// Runs a command that prints results, and checks that its exit code agrees with them.
#[track_caller]
fn results<const N: usize>(world: &World, args: [&str; N]) -> Value {
    let run = world.crewline(["--json"]).args(args).run();
    let results = run.stdout.parse::<Value>().unwrap_or_else(|_| panic!("{run}"))["results"].take();
    let is_success = each(&results, "status").iter().all(|it| it == "landed" || it == "ready");
    assert_eq!(run.code, i32::from(!is_success), "{run}");
    results
}

#[track_caller]
fn assert_statuses(results: &Value, expected: &[&str]) {
    assert_eq!(each(results, "status"), expected, "{results:#}");
}

/// Runs a command with one result, and returns that.
#[track_caller]
fn expect<const N: usize>(world: &World, args: [&str; N], status: &str) -> Value {
    let mut results = results(world, args);
    assert_statuses(&results, &[status]);
    results[0].take()
}

/// The subjects of the commits on `main` since the project's own, oldest first.
pub fn landed(world: &World) -> Vec<String> {
    let log = git(world, "git log --reverse --format=%s main");
    log.lines().skip_while(|subject| *subject != "project").skip(1).map(str::to_owned).collect()
}

fn prompts_with(world: &World, part: &str) -> Vec<String> {
    prompts(world).into_iter().filter(|prompt| prompt.contains(part)).collect()
}

#[track_caller]
fn assert_nothing_is_left(world: &World) {
    assert_eq!(git(world, "git branch --list 'crewline/*'; git worktree list | sed 1d"), "");
    assert_eq!(world.names(), [""; 0]);
}

/// Runs the check on every commit of `main`.
#[track_caller]
fn assert_never_red(world: &World) {
    let of_commit =
        "folder=$(mktemp -d); git archive $commit | tar xC $folder; (cd $folder; sh check.sh)";
    let since = "$(git rev-list main --grep '^project$')";
    git(
        world,
        &format!("set -e; for commit in $(git rev-list {since}..main); do {of_commit}; done"),
    );
}
