//! `update-check`, and the daily update check that supervisors run.

use crewline_rig::{Signal, eventually};

use super::*;

#[test]
fn source_build_is_unpublished_and_makes_no_request() {
    let setup = RegistryWorld::new();
    let check = setup.world.command(env!("CARGO_BIN_EXE_crewline")).arg("update-check");
    assert_has(check.clone().run().ok().stdout, "unpublished");
    assert_eq!(
        check.arg("--json").run().json(),
        json!({ "status": "unpublished", "version": VERSION })
    );
    assert_eq!(setup.requests(), [""; 0]);
}

#[test]
fn update_is_offered_only_if_name_and_repository_match() {
    let setup = RegistryWorld::new();
    let packages = ["npm", "pypi"].map(|registry| setup.older_package(registry));
    let check = |binary| setup.world.command(binary).args(["update-check", "--json"]);
    for binary in &packages {
        assert_eq!(check(binary).run().json()["status"], "unpublished");
    }
    let list = |name: &str, version: &str, repository: &str| {
        let npm = json!({ "name": name, "version": version, "repository": { "url": format!("git+{repository}.git") } });
        setup.change("crewline/latest", npm);
        let info = json!({ "name": name, "version": version, "project_urls": { "Repository": repository } });
        setup.change("pypi/crewline/json", json!({ "info": info }));
    };
    list("crewline", "9.10.0", REPOSITORY);
    for (binary, upgrade) in
        packages.iter().zip(["npm install -g crewline@9.10.0", "crewline==9.10.0"])
    {
        let found = check(binary).run().json();
        assert_eq!([&found["status"], &found["latest"]], ["available", "9.10.0"]);
        assert_has(&found["upgrade"], upgrade);
    }
    for (name, version, repository) in [
        ("crew-line", "9.10.0", REPOSITORY),
        ("crewline", "9.10.0", &format!("{REPOSITORY}-fork")),
        ("crewline", "9.10.0; rm -rf ~", REPOSITORY),
        ("crewline", "9.10.0-rc.1", REPOSITORY),
    ] {
        list(name, version, repository);
        for error in packages.iter().map(|binary| check(binary).run().error()) {
            assert_error(&error, "package_mismatch");
            assert!(!error.to_string().contains("9.10"), "{error}");
        }
    }
    let nowhere = format!("http://127.0.0.1:{}", free_port());
    assert_error(
        &check(&packages[0]).args(["--registry", &nowhere]).run().error(),
        "registry_unreachable",
    );
    setup.change("crewline/latest", json!({ "readme": "x".repeat(9 << 20) }));
    assert_error(&check(&packages[0]).run().error(), "registry_unreachable");
}

#[test]
fn supervisors_share_daily_check_and_only_print_notice() {
    let setup = RegistryWorld::new();
    let (world, older) = (&setup.world, setup.older_package("npm"));
    symlink(&older, world.root().join("bin/crewline")).unwrap();
    let listing = json!({ "name": "crewline", "version": "9.0.0", "repository": REPOSITORY });
    setup.change("crewline/latest", listing);
    let run = |args: &[&str], notices: usize| {
        let said = world.root().join("said");
        let script = r#"exec crewline "$@" 2>"$0""#;
        fs::write(&said, "").unwrap();
        let running = world.command("sh").args(["-c", script]).arg(&said).args(args).spawn();
        let count = |part| fs::read_to_string(&said).unwrap().matches(part).count();
        eventually("it to be ready", || {
            count("Ctrl-C") == 1 && count("9.0.0 is available") >= notices
        });
        running.signal(Signal::TERM);
        assert_eq!((running.wait().code, count("9.0.0 is available")), (0, notices));
        setup.requests().len()
    };
    let supervise = ["supervise", "--client", "codex", "--name", "reviewer"];
    world.json(["config", "set", "updateCheck", "false", "--global"]);
    assert_eq!(run(&supervise, 0), 0);
    world.json(["config", "clear", "updateCheck", "--global"]);
    assert_eq!([run(&supervise, 1), run(&["listen"], 1)], [1, 0]);

    let file = world.crewline_home().join("update-check.json");
    let mut checked: Value = fs::read_to_string(&file).unwrap().parse().unwrap();
    checked["at"] = json!("2020-01-01T00:00:00Z");
    fs::write(file, checked.to_string()).unwrap();
    assert_eq!(run(&supervise, 1), 1);
    assert_eq!(world.json(["status"])["version"], checked["version"]);
}
