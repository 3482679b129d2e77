//! Checking a binding's commands against its installed client.

use crewline_protocol::ClientId;
use crewline_protocol::ops::Mode;
use crewline_rig::{Model, World};
use crewline_station::client::checks::{Check, Verdict};
use crewline_station::client::headless::{Binding, Inherited};
use crewline_station::clients::ClientNames;
use crewline_station::home::Home;
use crewline_station::runner::check_commands;

use super::vars_of;
use crate::support::{assert_has, sh, world};

fn checks(world: &World, client: ClientId, mode: Mode, is_confined: bool) -> Vec<Check> {
    let model = Some("scripted/scripted-model".into());
    let binding = Binding { model, ..Binding::new(client, mode, world.repo()) };
    let inherited = Inherited::of(&binding, &vars_of(world), &[]).unwrap();
    let home = Home::locate(Some(world.crewline_home())).unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(check_commands(&binding, is_confined, &inherited, &home))
}

fn verdicts(checks: &[Check]) -> Vec<(&str, Verdict)> {
    checks.iter().map(|check| (check.name, check.status)).collect()
}

fn assert_accepted(client: ClientId, model: fn(&World) -> Model, modes: &[(Mode, bool)]) {
    let world = world();
    let model = model(&world);
    for &(mode, is_confined) in modes {
        let checks = checks(&world, client, mode, is_confined);
        let both = [("create", Verdict::Ok), ("resume", Verdict::Ok)];
        assert_eq!(verdicts(&checks), both, "{checks:?}");
    }
    let conversations = sh(&world, world.home(), "find . -name '*.jsonl'");
    assert_eq!((model.count(), conversations.trim()), (0, ""));
}

const ALL_MODES: &[(Mode, bool)] =
    &[(Mode::ReadOnly, false), (Mode::Write, false), (Mode::Write, true)];

#[test]
fn claude_accepts_its_commands() {
    assert_accepted(ClientId::new("claude-code"), World::claude_model, ALL_MODES);
}

#[test]
fn codex_accepts_its_commands() {
    assert_accepted(ClientId::new("codex"), World::codex_model, ALL_MODES);
}

#[test]
fn gemini_accepts_its_commands() {
    assert_accepted(ClientId::new("gemini"), World::gemini_model, &[(Mode::ReadOnly, false)]);
}

#[test]
fn opencode_accepts_its_commands() {
    assert_accepted(ClientId::new("opencode"), World::opencode_model, &[(Mode::ReadOnly, false)]);
}

#[test]
#[ignore = "run by scripts/test --all-clients"]
fn hermes_and_openclaw_accept_their_commands() {
    assert_accepted(ClientId::new("hermes"), World::hermes_model, &[(Mode::Write, false)]);
    assert_accepted(ClientId::new("openclaw"), World::openclaw_model, &[(Mode::Write, false)]);
}

#[test]
fn missing_client_feature_is_reported_with_remedy() {
    let world = world();
    let help = "  --json\n  --message-file\n  -m, --model\n  --timeout  needs --session-key";
    world.add_script("openclaw", &format!("echo '{help}'"));
    let found = checks(&world, ClientId::new("openclaw"), Mode::Write, false);
    assert_eq!(found[0].detail, "`openclaw agent --help` does not list --session-key");
    assert_has(found[0].remedy.as_ref().unwrap(), "install OpenClaw 2026.");

    world.add_script("hermes", r#"read -r _; echo '{"id":1,"result":{"protocolVersion":1}}'"#);
    let found = checks(&world, ClientId::new("hermes"), Mode::Write, false);
    assert_has(&found[1].detail, "cannot load an earlier session");
    let found = checks(&world, ClientId::new("hermes"), Mode::Write, true);
    assert_eq!(verdicts(&found), [("commands", Verdict::Failed)]);
    assert_has(&found[0].detail, "cannot be confined");
}

#[test]
fn confined_codex_needs_login_outside_keyring() {
    let world = world();
    sh(&world, world.home(), "mkdir .codex");
    let config = "cli_auth_credentials_store = \"auto\"";
    std::fs::write(world.home().join(".codex/config.toml"), config).unwrap();
    let found = checks(&world, ClientId::new("codex"), Mode::ReadOnly, true);
    assert_eq!(verdicts(&found), [("create", Verdict::Failed), ("resume", Verdict::Failed)]);
    assert_has(&found[0].detail, "keyring");
}

#[test]
fn flag_rejected_by_real_client_is_reported() {
    for (client, flag) in [
        (ClientId::new("claude-code"), "--restricted"),
        (ClientId::new("codex"), "--strict-config"),
    ] {
        let (world, name) = (world(), client.label());
        let real = world.root().join("bin").join(name.as_str()).read_link().unwrap();
        let rename =
            format!(r#"for a; do shift; [ "$a" = {flag} ] && a=$a-x; set -- "$@" "$a"; done"#);
        world.add_script(name.as_str(), &format!("{rename}\nexec {} \"$@\"", real.display()));
        let found = checks(&world, client, Mode::ReadOnly, true);
        assert_eq!(verdicts(&found), [("create", Verdict::Failed), ("resume", Verdict::Failed)]);
        assert_has(&found[0].detail, flag);
    }
}
