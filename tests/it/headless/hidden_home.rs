//! What the sandboxed commands of real Claude Code and Codex can read from a worktree, while other
//! worktrees come and go.

use std::fs;

use crewline_rig::{Model, World, say, shell};

use super::approvals::{CLAUDE, CODEX, Client};
use super::workers::{prepare, spawn};
use super::{ask, for_clients, later_answer};
use crate::support::*;

for_clients! {
    command_is_unaffected_by_other_worktrees_that_come_and_go: [claude CLAUDE, codex CODEX];
    other_worktrees_are_hidden_when_their_folder_is_moved: [claude CLAUDE, codex CODEX];
}

/// A client looks at the paths that it is to hide, and only then starts its sandbox.
fn assert_unaffected_by_other_worktrees(world: &World, model: &Model, spawn_args: &str) {
    sh(world, world.repo(), "echo of-its-own > own-file; git add -A; git commit -qm file");
    let (home, bin) = (world.crewline_home(), world.root().join("bin"));
    let changes = "rm -r worktrees/api/bob worktrees/api/.bob.json worktrees/web brief
        mkdir worktrees/api/cy; echo of-another > worktrees/api/cy/file";
    let wrapper = format!(
        "case $* in *own-file*) (cd {home:?}; {changes}) ;; esac; exec {bin:?}/real-bwrap \"$@\""
    );
    world.add_script("bwrap", &wrapper);
    // Claude Code runs only the system's bubblewrap, so the daemon gets mounts of its own.
    let mount = format!(
        "cp /usr/bin/bwrap {bin:?}/real-bwrap && mount --bind {bin:?}/bwrap /usr/bin/bwrap"
    );
    let spawn = format!("crewline spawn {spawn_args} --name ann --worktree");
    sh(world, world.repo(), &format!("unshare -Urm sh -c '{mount} && {spawn}'"));
    sh(world, &home, "mkdir worktrees/api/bob worktrees/web; touch worktrees/api/.bob.json brief");

    model.when("one-command", [shell("cat own-file ../cy/file; touch made"), say("done")]);
    ask(world, "ann", "one-command");
    let printed = &model.requests()[1].fresh;
    assert!(home.join("worktrees/api/cy/file").exists(), "the wrapper did not run: {printed}");
    assert!(printed.contains("of-its-own") && !printed.contains("of-another"), "{printed}");
    assert_eq!(home.join("worktrees/api/ann/made").exists(), spawn_args.contains("--write"));
}

fn command_is_unaffected_by_other_worktrees_that_come_and_go(client: &Client) {
    let (world, model) = prepare(client);
    assert_unaffected_by_other_worktrees(&world, &model, &format!("{} --write", client.name));
}

#[test]
fn read_only_codex_is_unaffected_by_other_worktrees_that_come_and_go() {
    let (world, model) = prepare(&CODEX);
    assert_unaffected_by_other_worktrees(&world, &model, "codex");
}

#[test]
fn codex_with_the_users_profile_is_unaffected_by_other_worktrees_that_come_and_go() {
    let wide = "extends = ':workspace'
        workspace_roots = { '~/.crewline/worktrees/api' = true }
        filesystem = { '~' = 'read', '~/.crewline/worktrees' = 'write' }";
    let listed = "filesystem = { ':root' = 'read', ':workspace_roots' = { '.' = 'write' } }";
    for (profile, spawn_args) in
        [wide, listed].iter().flat_map(|it| [(it, "codex"), (it, "codex --write")])
    {
        let (world, model) = prepare(&CODEX);
        use_codex_profile(&world, profile);
        assert_unaffected_by_other_worktrees(&world, &model, spawn_args);
    }
}

fn use_codex_profile(world: &World, profile: &str) {
    let path = world.home().join(".codex/config.toml");
    let rest = fs::read_to_string(&path).unwrap();
    fs::write(path, format!("default_permissions = 'mine'\n{rest}\n[permissions.mine]\n{profile}"))
        .unwrap();
}

/// Runs a read-only Codex in a subfolder of a worktree, and returns the `seen-` words that it read.
fn read_by_codex_in_a_worktree(profile: Option<&str>) -> String {
    let (world, model) = prepare(&CODEX);
    let project = "mkdir src; echo seen-top > top; echo seen-own > src/own
        echo follow-these-instructions > AGENTS.md
        git add -A; git commit -qm seen-history; echo seen-checkout > .env";
    sh(&world, world.repo(), project);
    let files = "mkdir -p tool/bin tool/lib notes .codex/skills/one
        echo seen-notes > notes/file; echo seen-skill > .codex/skills/one/file
        echo seen-library > tool/lib/file; echo 'cat ~/tool/lib/file' > tool/bin/tool; chmod +x tool/bin/tool";
    sh(&world, world.home(), files);
    profile.inspect(|profile| use_codex_profile(&world, profile));
    sh(
        &world,
        world.repo().join("src"),
        "PATH=$PATH:~/tool/bin crewline spawn codex --name ann --worktree",
    );
    sh(&world, world.crewline_home(), "echo seen-home > skill.md");

    let command = format!(
        "cat own ../top ~/notes/file ~/.codex/skills/one/file ~/.crewline/skill.md {:?}
        git log --format=%s; ~/tool/bin/tool; rg --version && echo seen-rg",
        world.repo().join(".env")
    );
    model.when("look-around", [shell(command), say("done")]);
    ask(&world, "ann", "look-around");
    let printed = &model.requests()[1].fresh;
    let has_instructions = model.requests()[0].text().contains("follow-these-instructions");
    assert_eq!(has_instructions, printed.contains("seen-top"), "{printed}");
    let mut seen = Vec::from_iter(printed.lines().filter_map(|line| line.strip_prefix("seen-")));
    seen.sort();
    seen.join(" ")
}

#[test]
fn read_only_codex_in_a_worktree_reads_the_project_and_its_tools() {
    assert_eq!(read_by_codex_in_a_worktree(None), "history library own rg skill top");
}

#[test]
fn read_only_codex_in_a_worktree_keeps_the_users_grants_and_denials() {
    let profile = "extends = ':workspace'
        filesystem = { '~/notes' = 'read', '~/tool' = 'deny', '~/.codex/skills/one' = 'deny' }";
    assert_eq!(read_by_codex_in_a_worktree(Some(profile)), "history notes own rg top");
}

#[test]
fn read_only_codex_in_a_worktree_is_given_nothing_that_the_users_profile_lacks() {
    let clients = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/clients");
    let profile = format!(
        "filesystem = {{ ':minimal' = 'read', {clients:?} = 'read', ':workspace_roots' = {{ '.' = 'read' }} }}"
    );
    assert_eq!(read_by_codex_in_a_worktree(Some(&profile)), "own rg");
}

#[test]
fn read_only_codex_in_a_worktree_reads_the_users_workspace_roots() {
    let profile = "extends = ':workspace'\nworkspace_roots = { '~/notes' = true }";
    assert_eq!(
        read_by_codex_in_a_worktree(Some(profile)),
        "history library notes own rg skill top"
    );
}

/// Runs a read-only Codex for a user whose tools, skills and settings are all behind links.
fn printed_by_codex_with_links(profile: Option<&str>) -> String {
    let (world, model) = prepare(&CODEX);
    let files = r"mkdir -p dot/skills dot/two apps/t versions/1/bin .agents/skills .local/bin .rustup
        echo first-skill > dot/skills/file; ln -s ~/dot/skills .codex/skills
        echo second-skill > dot/two/file; ln -s ~/dot/two .agents/skills/two
        echo 'echo first-tool' > apps/t/t1; ln -s ~/apps/t/t1 .local/bin/t1
        echo 'echo second-tool' > versions/1/bin/t2; ln -s ~/versions/1 current; chmod +x apps/t/t1 current/bin/t2
        echo third-tool > .rustup/file; echo not-allowed > versions/1/private
        mkdir -p .cargo/bin .local/share/keyrings; echo a-credential | tee .cargo/credentials.toml .local/share/keyrings/one
        git config --global made.up git-setting; mv .gitconfig dot; ln -s dot/.gitconfig";
    sh(&world, world.home(), files);
    sh(&world, world.root(), "ln -s home linked");
    profile.inspect(|profile| use_codex_profile(&world, profile));
    let linked = format!("export HOME={:?}", world.root().join("linked"));
    let tools = "PATH=$PATH:~/.local/bin:~/current/bin:~/.cargo/bin";
    sh(
        &world,
        world.repo(),
        &format!("{linked}; {tools} crewline spawn codex --name ann --worktree"),
    );

    let command = format!(
        "{tools}; cat ~/.codex/skills/file ~/.agents/skills/two/file ~/.rustup/file ~/current/private {:?}
        for home in ~ {:?}; do cat $home/.cargo/credentials.toml $home/.local/share/keyrings/one; done
        t1; t2; git config made.up",
        world.home().join("versions/1/private"),
        world.home()
    );
    model.when("use-the-tools", [shell(command), say("done")]);
    ask(&world, "ann", "use-the-tools");
    model.requests()[1].fresh.clone()
}

#[test]
fn read_only_codex_in_a_worktree_reads_linked_tools_and_skills_but_no_credentials() {
    let printed = printed_by_codex_with_links(None);
    for word in
        ["first-skill", "second-skill", "first-tool", "second-tool", "third-tool", "git-setting"]
    {
        assert_has(&printed, word);
    }
    assert!(!printed.contains("a-credential"), "{printed}");
}

#[test]
fn link_does_not_lead_read_only_codex_around_a_denial() {
    let profile = "extends = ':workspace'\nfilesystem = { '~/versions/1/private' = 'deny' }";
    let printed = printed_by_codex_with_links(Some(profile));
    assert!(printed.contains("first-skill") && !printed.contains("not-allowed"), "{printed}");
}

#[test]
fn home_is_hidden_from_read_only_codex_inside_a_workspace_root() {
    let profile = "extends = ':workspace'
        workspace_roots = { '~' = true }
        filesystem = { ':workspace_roots' = { '.' = 'read' } }";
    assert_eq!(
        read_by_codex_in_a_worktree(Some(profile)),
        "history library notes own rg skill top"
    );
}

fn other_worktrees_are_hidden_when_their_folder_is_moved(client: &Client) {
    let (world, model) = prepare(client);
    world.json(["list"]);
    let moving = "mkdir -p disk/api/bob; echo of-another > disk/api/bob/file
        ln -s ~/disk .crewline/worktrees";
    sh(&world, world.home(), moving);
    let cwd = spawn(&world, client, ".");
    // Claude Code itself would refuse a command that names the file.
    fs::write(cwd.join("attempts.sh"), "touch own-file; cat ../bob/file").unwrap();
    model.when("one-command", [shell("sh attempts.sh"), say("done")]);
    ask(&world, "ann", "one-command");
    let printed = &model.requests()[1].fresh;
    assert!(cwd.join("own-file").exists() && !printed.contains("of-another"), "{printed}");
}

#[test]
fn read_only_codex_reads_history_that_is_borrowed_or_in_an_oddly_named_folder() {
    let (world, model) = prepare(&CODEX);
    sh(
        &world,
        world.repo(),
        "git commit -q --allow-empty -m first-commit; git clone -qs . '../code/[old]/api'",
    );
    sh(&world, world.root().join("code/[old]/api"), "crewline spawn codex --name ann --worktree");
    model.when("show-history", [shell("git log --format=%s"), say("done")]);
    sh(&world, world.root().join("code/[old]/api"), "crewline ask ann show-history");
    assert_has(&model.requests()[1].fresh, "first-commit");
}

#[test]
fn read_only_codex_window_in_a_worktree_runs_commands() {
    let world = crate::real::installed();
    let model = (CODEX.model)(&world);
    sh(&world, world.repo(), "echo of-its-own > own-file; git add -A; git commit -qm file");
    sh(&world, world.crewline_home(), "echo of-the-home > skill.md");
    model.when("1 unread message", [crewline_rig::tool("get_inbox", serde_json::json!({}))]);
    model.when("one-command", [shell("cat own-file ~/.crewline/skill.md"), say("done")]);
    let terminal = world.shell();
    terminal.submit("crewline spawn codex --pane --worktree one-command");
    terminal.wait_for("It uses");
    let asked = world.log().into_iter().rfind(|it| it["body"] == "one-command").unwrap();
    assert_eq!(later_answer(&world, &text(&asked["id"])), "done");
    assert!(!model.wait_for("of-its-own").fresh.contains("of-the-home"));
}

#[test]
fn codex_is_refused_if_it_would_take_the_home_for_a_pattern() {
    let (world, _model) = prepare(&CODEX);
    let spawn = world.crewline(["spawn", "codex", "--json"]);
    let refused = spawn.env("CREWLINE_HOME", world.home().join("[mail]")).run().error();
    assert_error(&refused, "cannot_restrict");
}
