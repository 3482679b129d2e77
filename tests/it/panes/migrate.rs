//! Migrating from tmux-team.

use std::fs;

use serde_json::json;

use super::*;

fn write_file(world: &World, text: impl AsRef<[u8]>) -> PathBuf {
    let path = world.repo().join("tmux-team.json");
    fs::write(&path, text).unwrap();
    path
}

fn setting(world: &World, key: &str) -> (Value, Value) {
    let config = world.json(["config"]);
    let found = items(&config["settings"]).iter().find(|it| it["key"] == key).unwrap();
    (found["value"].clone(), found["source"].clone())
}

#[test]
fn pane_options_and_file_are_migrated_and_cleaned_up() {
    let world = world();
    let [ann, bob] = ["ann", "bob"].map(|name| Agent::start(&world, name, ""));
    let registrations = json!({
        "version": 1,
        "workspaces": { world.repo().to_str().unwrap(): { "name": "ann", "remark": "From the option", "deny": ["x"] } },
        "teams": { "big launch": { "name": "lead", "preamble": "Lead." } },
    });
    world.tmux([
        "set-option",
        "-p",
        "-t",
        &ann.window.pane(),
        "@tmux-team.agent",
        &registrations.to_string(),
    ]);
    let file = write_file(&world, json!({
        "$config": { "mode": "wait", "preambleMode": "disabled", "preambleEvery": 2, "pasteEnterDelayMs": 0 },
        "ann": { "pane": bob.window.pane(), "remark": "From the file" },
        "bob": { "pane": option(&world, &bob.window.pane(), "session_name") + ".0.0", "preamble": "Be brief." },
        "away": { "pane": "%77", "preamble": "Kept." },
        "all": { "pane": "%0" },
    }).to_string());
    let (before, config) = (fs::read(&file).unwrap(), world.crewline_home().join("config.toml"));
    let migrate = |flags: &[&str]| {
        let run = world.crewline(["migrate", "--json"]).args(flags).run();
        assert_eq!(run.code, 1, "one name is left out");
        run.stdout.parse::<Value>().unwrap()
    };

    let plan = migrate(&["--dry-run", "--cleanup"]);
    assert_eq!(each(&plan["agents"], "name"), ["ann", "lead", "bob", "away"]);
    for words in [
        "`mode` is dropped",
        "`deny` of ann",
        "`preambleEvery` 0",
        "option wins",
        "away has no live pane",
    ] {
        assert_has(&plan["notes"], words);
    }
    assert_has(&plan["skipped"], "all: the name `all` is reserved");
    assert_eq!(world.json(["team"])["teams"], json!([]));
    assert_eq!(
        (fs::read(&file).unwrap(), fs::read_to_string(&config).unwrap()),
        (before.clone(), "port = 0\n".into())
    );

    assert_eq!(migrate(&[])["agents"], plan["agents"]);
    assert_eq!(fs::read(&file).unwrap(), before);
    assert!(world.json(["list"])["hint"].is_null());
    assert_eq!(world.agent("ann")["remark"], "From the option");
    assert_eq!(setting(&world, "preambleEvery"), (json!(0), json!("team")));
    assert_eq!(each(&world.json(["preamble"])["preambles"], "preamble"), ["Kept.", "Be brief."]);
    assert_eq!(world.json(["talk", "big-launch/lead", "One?"])["response"], "heard: One?");
    assert_eq!(world.json(["talk", "bob", "Two?"])["response"], "heard: Two?");
    assert_eq!((ann.prompts().len(), bob.prompts().len()), (1, 1));

    migrate(&["--cleanup"]);
    assert_eq!(
        fs::read_to_string(&file).unwrap().parse::<Value>().unwrap(),
        json!({ "ann": { "pane": "%1", "remark": "From the file" }, "all": { "pane": "%0" } })
    );
    assert_eq!(option(&world, &ann.window.pane(), "@tmux-team.agent"), "");
    assert_eq!(world.names(), ["ann", "away", "bob"]);
    fs::remove_file(&file).unwrap();
    assert_error(&world.crewline(["migrate", "--json"]).run().error(), "nothing_to_migrate");
}

#[test]
fn file_works_before_migration() {
    let world = world();
    let [first, second] = ["first", "second"].map(|name| Agent::start(&world, name, ""));
    let saved = |name: &str, agent: &Agent| {
        let config = json!({ "preambleEvery": 1, "pasteEnterDelayMs": 0 });
        let text = format!(
            "{:#}",
            json!({ "$config": config, name: { "pane": agent.window.pane(), "preamble": "Hi." } })
        );
        write_file(&world, format!("\u{feff}{}\r\n", text.replace('\n', "\r\n")))
    };
    saved("ann", &first);
    let below = world.repo().join("src");
    fs::create_dir(&below).unwrap();
    for _ in 0..2 {
        assert_eq!(
            world.crewline(["talk", "ann", "One?"]).cwd(&below).run().ok().stdout,
            "heard: One?\n"
        );
    }
    assert!(first.prompts().iter().all(|prompt| prompt.contains("[SYSTEM: Hi.]")));
    assert_eq!(setting(&world, "preambleEvery"), (json!(1), json!("tmux-team.json")));
    assert_has(world.crewline(["list"]).run().ok().stderr, "`crewline migrate`");

    saved("ann", &second);
    world.json(["talk", "ann", "Two?"]);
    assert_eq!((first.prompts().len(), second.prompts().len()), (2, 1));
    let file = saved("bob", &second);
    assert_eq!(world.names(), ["bob"]);

    world.json(["migrate", "--cleanup"]);
    assert!(!file.exists());
    assert_eq!(world.json(["talk", "bob", "Three?"])["response"], "heard: Three?");
}

#[test]
fn malformed_file_is_reported_with_position_and_unchanged() {
    let world = world();
    let malformed = "{\n  \"ann\": { \"pane\": \"1.0\", }\n}\n";
    let file = write_file(&world, malformed);
    let error = world.crewline(["migrate", "--cleanup", "--json"]).run().error();
    assert_error(&error, "invalid_config");
    assert_has(&error["message"], "tmux-team.json: trailing comma at line 2 column 27");
    assert_has(&world.json(["list"])["hint"], "line 2 column 27");
    assert_has(
        &world.crewline(["talk", "ann", "Hi", "--json"]).run().error()["hint"],
        "line 2 column 27",
    );
    assert_eq!(fs::read_to_string(&file).unwrap(), malformed);

    write_file(&world, r#"{ "ann": { "pane": 1.0 } }"#);
    assert_has(world.crewline(["migrate"]).run().stderr, "its `pane` must be text, in quotes");
    write_file(&world, b"\xff\xfe{\0}\0");
    assert_has(&world.crewline(["migrate", "--json"]).run().error()["hint"], "UTF-8");
}

#[test]
fn skipped_entries_match_dry_run_and_survive_cleanup() {
    let world = world_without_paste_delay();
    let (one, two) = (world.shell().pane(), world.shell().pane());
    let file = json!({ "Dup": { "pane": one }, "dup": { "pane": two }, "late": { "pane": one } });
    let path = write_file(&world, file.to_string());
    for flag in ["--dry-run", "--cleanup"] {
        let done = world.crewline(["migrate", flag, "--json"]).run();
        let skipped = done.stdout.parse::<Value>().unwrap()["skipped"].take();
        assert_eq!(
            skipped,
            json!(["dup: it differs from Dup only in case", "late: its pane is Dup's"])
        );
    }
    let left: Value = fs::read_to_string(path).unwrap().parse().unwrap();
    assert_eq!(left, json!({ "dup": file["dup"], "late": file["late"] }));
}

#[test]
fn cloned_file_is_ignored_until_owner_opts_in() {
    let world = world_without_paste_delay();
    let unrelated = Agent::start(&world, "unrelated", "");
    write_file(&world, json!({ "ann": { "pane": unrelated.window.pane() } }).to_string());
    sh(&world, world.repo(), "git add .; git commit -qm Theirs; git remote add origin ../upstream");

    let refusal = world.crewline(["send", "ann", "Private", "--json"]).run().error();
    assert_error(&refusal, "unknown_recipient");
    assert_has(&refusal["hint"], "config set readTmuxTeam true");
    assert!(world.names().is_empty());

    world.json(["config", "set", "readTmuxTeam", "true"]);
    assert_eq!(world.json(["talk", "ann", "Hi?"])["response"], "heard: Hi?");
}

#[test]
fn file_edit_after_migration_is_reported_as_ignored() {
    let world = world();
    let pane = world.shell().pane();
    write_file(&world, json!({ "$config": { "preambleEvery": 2 } }).to_string());
    world.json(["migrate"]);
    write_file(
        &world,
        json!({ "$config": { "preambleEvery": 5 }, "new": { "pane": pane } }).to_string(),
    );

    let told = world.crewline(["config"]).run().ok().stderr;
    assert_has(&told, "`$config` in tmux-team.json no longer applies");
    assert_has(&told, "`crewline config set preambleEvery 5`");
    assert_eq!(setting(&world, "preambleEvery"), (json!(2), json!("team")));
    let refusal = world.crewline(["talk", "new", "Hi?", "--json"]).run().error();
    assert_has(&refusal["hint"], "Run `crewline migrate` again");

    assert_has(&world.json(["migrate"])["notes"], "preambleEvery stays 2");
    assert_eq!(world.names(), ["new"]);
}
