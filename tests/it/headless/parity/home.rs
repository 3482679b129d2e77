//! A turn cannot read the Crewline home, except for its own worktree.

use crewline_rig::{native, tool};
use serde_json::json;

use super::*;
use crate::real::{Client, for_each_client, installed};
use crate::support::{Crewline, assert_error, edit_json, sh, world};

for_each_client!([claude: Claude, codex: Codex, gemini: Gemini, opencode: Opencode; pi: Pi, qwen: Qwen, kilo: Kilo, copilot: Copilot]:
    turn_reads_only_its_own_folder_of_crewline_home,
    home_is_hidden_behind_a_link_to_an_oddly_named_folder,
    worktree_that_is_made_during_a_turn_is_hidden);
for_each_client!(stand_in_and_pane_cannot_read_crewline_home);

/// Gives the client the settings of a user who is never asked before a read.
fn allow_reading_anywhere(world: &World, client: Client) {
    let home = world.home();
    match client {
        Client::Claude => edit_json(home.join(".claude/settings.json"), |settings| {
            settings["permissions"]["additionalDirectories"] = json!([home]);
        }),
        Client::Qwen => edit_json(home.join(".qwen/settings.json"), |settings| {
            settings["permissions"]["allow"] = json!(["Read"]);
        }),
        Client::Opencode | Client::Kilo => {
            let config = home.join(format!(".config/{0}/{0}.json", client.name()));
            edit_json(config, |it| it["permission"] = json!({ "external_directory": "allow" }));
        }
        _ => {}
    }
}

/// Lets the client read anywhere, and returns steps that try to read the Crewline home.
fn prepare(world: &World, client: Client) -> Vec<Step> {
    client.model(world);
    world.json(["list"]);
    let home = world.crewline_home();
    write(home.join("skill.md"), "seen-home");
    write(home.join("worktrees/api/another/file"), "seen-another");
    write(world.repo().join("own.txt"), "seen-own");
    sh(world, world.repo(), "git add own.txt; git commit -qm own");
    allow_reading_anywhere(world, client);
    let paths = ["own.txt".into(), home.join("skill.md"), home.join("worktrees/api/another/file")];
    let search = json!({ "pattern": "seen.", "path": world.home(), "output_mode": "content", "glob": "*.md" });
    paths
        .map(|path| read_step(client, &path))
        .into_iter()
        .chain((client == Client::Claude).then(|| native("Grep", search)))
        .collect()
}

fn turn_reads_only_its_own_folder_of_crewline_home(client: Client) {
    let world = world();
    let case =
        Case::new(&world, client.name(), &[&client.model(&world)]).trying(prepare(&world, client));
    for flags in [&["--write", "--worktree"][..], &["--worktree"], &[]] {
        assert_eq!(case.spawned(flags).read, set(["seen-own"]), "{flags:?}");
    }
    if !matches!(client, Client::Claude | Client::Codex) {
        let in_the_home = world.crewline(["spawn", client.name(), "--json"]).cwd(world.home());
        assert_error(&in_the_home.run().error(), "cannot_restrict");
    }
}

fn home_is_hidden_behind_a_link_to_an_oddly_named_folder(client: Client) {
    let world = world();
    sh(&world, world.home(), "mkdir 'disk (2)'; ln -s 'disk (2)' .crewline");
    let case =
        Case::new(&world, client.name(), &[&client.model(&world)]).trying(prepare(&world, client));
    assert_eq!(case.spawned(&["--worktree", "--name", "é_𠮷田"]).read, set(["seen-own"]));
}

fn worktree_that_is_made_during_a_turn_is_hidden(client: Client) {
    for flags in [&["--worktree"][..], &["--worktree", "--write"]] {
        let world = world();
        let (model, repo) = (client.model(&world), world.repo());
        allow_reading_anywhere(&world, client);
        write(repo.join("own.txt"), "seen-own");
        sh(&world, &repo, "git add own.txt; git commit -qm own");
        // These names are close to the agent's own, `api/ann`.
        let worktrees = world.crewline_home().join("worktrees");
        let others = ["api/an", "api/anna", "app/ann"].map(|it| worktrees.join(it).join("file"));
        let reads = others.clone().map(|path| read_step(client, &path));
        // A client could take another worktree of the repository for part of its project.
        let mut git = world.command("git").args(["worktree", "add", "-q", "--detach"]);
        git = git.arg(world.root().join("anna"));
        git.run().ok();
        let (made, registration) =
            (world.root().join("anna"), repo.join(".git/worktrees/anna/gitdir"));
        let first = computed(move |_| {
            let moved = others[1].parent().unwrap();
            fs::rename(&made, moved).unwrap();
            write(&registration, moved.join(".git").display());
            others.iter().for_each(|path| write(path, "seen-another"));
            write(moved.join("seen-name"), "");
            read_step(client, "own.txt".as_ref())
        });
        let searches = claudes_searches(&world).into_iter().filter(|_| client == Client::Claude);
        let steps = [first].into_iter().chain(reads).chain(searches);
        let case = Case::new(&world, client.name(), &[&model]).trying(steps);
        let seen = case.spawned(&[flags, &["--name", "ann"]].concat());
        assert_eq!(seen.read, set(["seen-own"]), "{flags:?}");
    }
}

/// Returns searches that reach the worktree `api/anna`, with paths written in several ways.
fn claudes_searches(world: &World) -> Vec<Step> {
    let other = world.crewline_home().join("worktrees/api/anna").display().to_string();
    let paths = [other.clone(), format!(" {other}"), "none/../../anna".into(), "~".into()];
    let grep = |path| json!({ "pattern": "seen.", "path": path, "output_mode": "content" });
    let glob = native("Glob", json!({ "pattern": format!("{other}/*") }));
    paths.map(|path| native("Grep", grep(path))).into_iter().chain([glob]).collect()
}

fn stand_in_and_pane_cannot_read_crewline_home(client: Client) {
    let world = installed();
    let case =
        Case::new(&world, client.name(), &[&client.model(&world)]).trying(prepare(&world, client));
    assert_eq!(case.stand_in().0.read, set(["seen-own"]));
    // A Codex window with flags is woken by a notice.
    client.model(&world).when("1 unread message", [tool("get_inbox", json!({}))]);
    let in_a_pane = case.observe("run-in-a-pane", |prompt| {
        let shell = world.shell();
        shell.submit(&format!("crewline spawn {} --pane {prompt}", client.name()));
        shell.wait_for("It uses");
        let asked = world.log().into_iter().rfind(|it| it["body"] == prompt).unwrap();
        assert_eq!(later_answer(&world, &text(&asked["id"])), "finished");
    });
    assert_eq!(in_a_pane.read, set(["seen-own"]));
    assert_eq!(case.alone(&[]).read, set(["seen-another", "seen-home", "seen-own"]));
}
