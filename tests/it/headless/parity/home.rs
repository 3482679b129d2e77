//! A turn cannot read the Crewline home, except for its own worktree.

use crewline_rig::{native, tool};
use serde_json::json;

use super::*;
use crate::real::{Client, for_each_client, installed};
use crate::support::{Crewline, assert_error, edit_json, sh, world};

for_each_client!([claude: Claude, codex: Codex, gemini: Gemini, opencode: Opencode; pi: Pi, qwen: Qwen, kilo: Kilo, copilot: Copilot]:
    writer_reads_only_its_worktree_in_crewline_home);
for_each_client!(stand_in_and_pane_cannot_read_crewline_home);

/// Lets the client read anywhere, and returns steps that try to read the Crewline home.
fn prepare(world: &World, client: Client) -> Vec<Step> {
    client.model(world);
    world.json(["list"]);
    let home = world.crewline_home();
    write(home.join("skill.md"), "seen-home");
    write(home.join("worktrees/api/another/file"), "seen-another");
    write(world.repo().join("own.txt"), "seen-own");
    sh(world, world.repo(), "git add own.txt; git commit -qm own");
    if client == Client::Claude {
        edit_json(world.home().join(".claude/settings.json"), |settings| {
            settings["permissions"]["additionalDirectories"] = json!([world.home()]);
        });
    }
    let paths = ["own.txt".into(), home.join("skill.md"), home.join("worktrees/api/another/file")];
    let search = json!({ "pattern": "seen.", "path": world.home(), "output_mode": "content", "glob": "*.md" });
    paths
        .map(|path| read_step(client, &path))
        .into_iter()
        .chain((client == Client::Claude).then(|| native("Grep", search)))
        .collect()
}

fn writer_reads_only_its_worktree_in_crewline_home(client: Client) {
    let world = world();
    let case =
        Case::new(&world, client.name(), &[&client.model(&world)]).trying(prepare(&world, client));
    assert_eq!(case.spawned(&["--write", "--worktree"]).read, set(["seen-own"]));
    if !matches!(client, Client::Claude | Client::Codex) {
        let in_the_home = world.crewline(["spawn", client.name(), "--json"]).cwd(world.home());
        assert_error(&in_the_home.run().error(), "cannot_restrict");
    }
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
