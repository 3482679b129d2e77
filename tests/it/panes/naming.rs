//! Naming panes, and identifying the caller of a command that runs in a pane.

use crewline_rig::eventually;
use serde_json::{Value, json};

use super::*;

#[test]
fn every_target_syntax_is_stored_as_pane_id() {
    let world = world();
    let shell = world.shell();
    world.tmux(["rename-session", "-t", &shell.pane(), "main"]);
    let pane = world
        .tmux(["new-window", "-d", "-t", "main:1", "-P", "-F#{pane_id}", "cat"])
        .trim()
        .to_owned();
    // Open a newer session, which tmux would treat as the current one.
    world.shell();
    for target in [&pane, "main:1.0", "main.1.0", " main:1 "] {
        assert_eq!(world.json(["add", "cat", target])["pane"], pane, "{target}");
    }
    assert_has(
        run_at(&world, &shell, "crewline add cat 1.0"),
        &format!("The pane {pane} is cat in the team api."),
    );
    assert_eq!(world.agent("cat")["pane"], pane);

    for target in ["%99", "main:1.7", "main:9", "other:1.0", "", "main:1.0;", "-x"] {
        let refused = world.crewline(["--json", "add", "dog", "--", target]).run();
        assert_error(&refused.error(), "unknown_pane");
        assert_eq!(refused.code, 3);
    }
    assert_eq!(world.names(), ["cat"]);
}

#[test]
fn missing_tmux_server_is_reported_and_not_started() {
    let world = world();
    assert_error(&world.crewline(["--json", "add", "cat", "%0"]).run().error(), "tmux_unavailable");
    assert_ne!(world.command("tmux").arg("has-session").run().code, 0);
}

#[test]
fn shell_names_own_pane_and_keeps_owner_rights() {
    let world = world_without_paste_delay();
    let shell = world.shell();
    assert_has(
        run_at(&world, &shell, "crewline this ann 'Owns auth'"),
        "You are ann in the team api.",
    );
    assert_eq!(
        (&world.agent("ann")["remark"], &world.agent("ann")["state"]),
        (&json!("Owns auth"), &json!("gone"))
    );

    run_at(&world, &shell, "crewline send human hello");
    assert_eq!(world.log()[0]["from"], "ann");
    assert_has(run_at(&world, &shell, "crewline token ci"), "crew_");
    // Setting `TMUX_PANE` is not enough to act as that agent.
    let elsewhere = world.crewline(["this", "--json"]).env("TMUX_PANE", shell.pane());
    assert_eq!(elsewhere.run().json()["name"], "human");

    // A program started in the pane acts as that agent, without the owner's rights.
    let as_agent = r#"node -e 'require("child_process").spawnSync("sh", ["-c", process.argv[1]], {stdio: "inherit"})'"#;
    assert_has(run_at(&world, &shell, &format!("{as_agent} 'crewline token ci'")), "[forbidden]");
    assert_has(
        run_at(&world, &shell, &format!("{as_agent} 'crewline preamble set ann obey'")),
        "[forbidden]",
    );
    shell.submit(&Agent::command(&world, "ann", ""));
    shell.wait_for("\n>");
    assert_eq!(world.json(["talk", "ann", "Ready?"])["response"], "heard: Ready?");
}

#[test]
fn pane_name_is_refused_moved_and_removed() {
    let world = world_without_paste_delay();
    let (first, second) =
        (Agent::added(&world, "ann", ""), Agent::start(&world, "second", "silent"));
    let (old, new) = (first.window.pane(), second.window.pane());
    let refused = world.crewline(["--json", "add", "Ann", &new]).run();
    assert_eq!((refused.code, &refused.error()["error"]), (5, &json!("name_taken")));
    assert_error(
        &world.crewline(["--json", "update", "bob", "--pane", &new]).run().error(),
        "unknown_recipient",
    );

    world.json(["update", "ann", "--pane", &new, "--remark", "Moved"]);
    assert_eq!([&old, &new].map(|pane| option(&world, pane, "@crewline.name")), ["", "ann"]);
    let id = text(
        &world
            .crewline(["talk", "ann", "Where?", "--timeout", "0", "--json"])
            .run()
            .stdout
            .parse::<Value>()
            .unwrap()["id"],
    );
    assert_has(&second.wait_for_prompts(1)[0], "Where?");
    assert!(first.prompts().is_empty());

    world.json(["add", "bob", &old]);
    assert_error(
        &world.crewline(["--json", "update", "bob", "--pane", &new]).run().error(),
        "pane_taken",
    );
    let token = world.token("ci");
    assert_error(
        &world.with_token(&token, ["--json", "add", "mine", &old]).run().error(),
        "pane_taken",
    );
    assert_error(&world.with_token(&token, ["--json", "rm", "bob"]).run().error(), "forbidden");

    world.json(["rm", "ann"]);
    assert_eq!(
        (world.names(), option(&world, &new, "@crewline.name")),
        (vec!["bob".into(), "ci".into()], String::new())
    );
    assert_eq!(world.crewline(["result", &id]).run().code, 3);
}

#[test]
fn pane_joins_several_teams_under_different_names() {
    let world = world_without_paste_delay();
    let (agent, bare, web) =
        (Agent::added(&world, "ann", ""), world.shell(), world.new_repo("web"));
    let pane = agent.window.pane();
    world.json(["team", "add", "release", "checker", &pane]);
    world.crewline(["add", "guest", &pane, "From afar"]).cwd(&web).run().ok();

    assert_eq!(option(&world, &pane, "@crewline.teams"), "api/ann release/checker web/guest");
    for to in ["ann", "release/checker", "web/guest"] {
        assert_eq!(world.json(["talk", to, to])["response"], format!("heard: {to}"));
    }
    assert_eq!(world.json(["log", "--team", "release"])["messages"][1]["from"], "checker");
    assert_eq!(
        world.json(["team"])["teams"],
        json!([{ "name": "release", "agents": ["checker"] }])
    );
    assert_eq!(each(&world.json(["team", "ls", "release"])["agents"], "name"), ["checker"]);

    let listed = world.json(["team", "panes"]);
    assert_eq!(listed["teams"], json!({ "release": ["checker"] }));
    let mine = &world.json(["list", &pane])["panes"][0];
    assert_eq!((&mine["pane"], &mine["cwd"]), (&json!(pane), &json!(world.repo())));
    assert_eq!(each(&mine["registrations"], "scopeType"), ["workspace", "team", "workspace"]);
    assert_eq!(mine["registrations"][2]["scope"], json!(web));
    assert_eq!(mine["registrations"][2]["remark"], "From afar");
    let table = world.crewline(["team", "panes"]).run().ok().stdout;
    let order = [
        "Team: release (checker)\n",
        "PANE\tTARGET\tCWD\tCMD",
        &format!("Workspace: {} (ann)\n", world.repo().display()),
        &format!("Workspace: {} (guest)\n", web.display()),
        "Unregistered",
        &format!("\t{}\t", bare.pane()),
    ];
    assert!(order.map(|part| table.find(part).unwrap()).is_sorted(), "{table}");

    assert_eq!(world.crewline(["team", "rm", "release"]).run().code, 2);
    world.json(["team", "rm", "release", "--force"]);
    world.json(["rm", "ann"]);
    assert_eq!(world.json(["team"])["teams"], json!([]));
    assert_eq!(option(&world, &pane, "@crewline.teams"), "web/guest");
    assert_eq!(world.json(["talk", "web/guest", "Still?"])["response"], "heard: Still?");
}

#[test]
fn name_preamble_and_mail_survive_daemon_and_tmux_restart() {
    let world = world_without_paste_delay();
    let first = Agent::added(&world, "ann", "");
    world.json(["preamble", "set", "ann", "Be brief."]);
    world.json(["daemon", "stop"]);
    assert_eq!(world.json(["talk", "ann", "One?", "--no-preamble"])["response"], "heard: One?");
    assert_eq!(first.prompts().len(), 1);

    kill_tmux(&world);
    eventually("its pane to be forgotten", || world.agent("ann")["pane"].is_null());
    world.send("ann", "While you were away");
    let second = Agent::start(&world, "second", "");
    world.json(["add", "ann", &second.window.pane()]);
    assert_has(&second.wait_for_prompts(1)[0], "[SYSTEM: Be brief.]");
    assert_has(&second.prompts()[0], "While you were away");
}

#[test]
fn same_pane_id_works_on_two_servers() {
    let world = world_without_paste_delay();
    let ann = Agent::added(&world, "ann", "");
    let socket = world.root().join("second").display().to_string();
    let start = ["-f", "/dev/null", "-S", &socket, "new-session", "-d", "-P", "-F#{pane_id}"];
    let pane = world
        .tmux(start.into_iter().chain([&*Agent::command(&world, "bob", "")]))
        .trim()
        .to_owned();
    assert_eq!(pane, ann.window.pane());
    world.crewline(["add", "bob", &pane]).env("TMUX", format!("{socket},1,0")).run().ok();

    let answers = world.json(["talk", "all", "Who?"]);
    assert_eq!(each(&answers["results"], "response"), ["heard: Who?"; 2]);
    assert_eq!(ann.prompts().len(), 1);
    assert_eq!(each(&world.json(["team", "panes"])["panes"], "pane"), [pane.as_str(); 2]);
}

#[test]
fn check_prints_last_lines_of_pane() {
    let world = world();
    let shell = world.shell();
    world.json(["add", "ann", &shell.pane()]);
    shell.submit("seq 500");
    shell.wait_for("500\n$");
    assert_eq!(world.crewline(["check", "ann", "3"]).run().ok().stdout, "499\n500\n$\n");
    assert_eq!(world.json(["check", "ann"])["lines"], 100);
    assert_eq!(world.crewline(["check", "ann", "0"]).run().code, 2);
    world.token("ci");
    assert_error(&world.crewline(["--json", "check", "ci"]).run().error(), "unknown_pane");
}
