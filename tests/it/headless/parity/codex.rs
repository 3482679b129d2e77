//! Account and permission parity for Codex.

use crewline_rig::shell;
use serde_json::json;

use super::*;
use crate::support::{assert_error, assert_has, world};

/// An unsigned token for a ChatGPT Plus account that expires in 2096.
const ID_TOKEN: &str = "eyJhbGciOiJub25lIn0.eyJleHAiOjQwMDAwMDAwMDAsImh0dHBzOi8vYXBpLm9wZW5haS5jb20vYXV0aCI6eyJjaGF0Z3B0X3BsYW5fdHlwZSI6InBsdXMiLCJjaGF0Z3B0X2FjY291bnRfaWQiOiJhIiwiY2hhdGdwdF91c2VyX2lkIjoidSJ9fQ.made-up";

/// Adds settings at the start and end of the user's config file.
fn configure(world: &World, before: &str, after: &str) {
    let path = world.home().join(".codex/config.toml");
    write(&path, format!("{before}\n{}\n{after}", fs::read_to_string(&path).unwrap()));
}

/// Creates and selects a second Codex home that uses `model`. `provider` holds extra provider
/// settings.
fn second_home(world: &World, model: &Model, provider: &str) -> std::path::PathBuf {
    let (dir, url) = (world.home().join(".codex-work"), model.url());
    let config = format!(
        "model = \"work-model\"\nmodel_provider = \"work\"\nchatgpt_base_url = \"{url}\"\n\
         analytics.enabled = false\nfeatures = {{ plugins = false, apps = false, enable_request_compression = false }}\n\
         [model_providers.work]\nname = \"work\"\nbase_url = \"{url}/v1\"\n{provider}\n"
    );
    write(dir.join("config.toml"), config);
    world.set_env("CODEX_HOME", &dir);
    dir
}

#[test]
fn second_home_and_its_key_are_used() {
    let world = world();
    let personal = world.codex_model();
    let work = world.another_model(&personal);
    let dir = second_home(&world, &work, "env_key = \"CORP_LLM\"");
    world.set_env("CORP_LLM", "company");
    let case = Case::new(&world, "codex", &[&personal, &work]);
    let (control, (seen, notice)) = (case.alone(&[]), case.stand_in());
    assert_eq!((&control.endpoint, control.credential.as_str()), (&work.url(), "Bearer company"));
    assert_eq!(seen, control);
    assert_has(
        notice,
        &format!("It uses work-model from work at {}, with CORP_LLM.", host_of(&work)),
    );

    // A turn must not mark the project as trusted, which would enable the project's settings and
    // hooks in the user's windows.
    let before = fs::read_to_string(dir.join("config.toml")).unwrap();
    assert_eq!(case.spawned(&["--write"]), control);
    assert_eq!(fs::read_to_string(dir.join("config.toml")).unwrap(), before);
}

#[test]
fn login_takes_precedence_over_environment_key() {
    let world = world();
    let model = world.codex_model();
    let dir = second_home(&world, &model, "requires_openai_auth = true");
    assert_error(&refusal(&world, "codex"), "account_unclear");

    let case = Case::new(&world, "codex", &[&model]);
    world.set_env("CODEX_API_KEY", "sk-from-the-shell");
    assert_eq!(case.stand_in().0, case.alone(&[]));
    assert!(!dir.join("auth.json").exists());

    let tokens = json!({ "id_token": ID_TOKEN, "access_token": "subscription", "refresh_token": "made-up", "account_id": "a" });
    let login =
        json!({ "auth_mode": "chatgpt", "tokens": tokens, "last_refresh": "2096-01-01T00:00:00Z" });
    write(dir.join("auth.json"), login);
    // A window ignores the key, and only `codex exec` would prefer it to the login.
    let (seen, notice) = case.stand_in();
    world.unset_env("CODEX_API_KEY");
    let control = case.alone(&[]);
    assert_eq!(control.credential, "Bearer subscription");
    assert_eq!(seen, control);
    // The notice names no plan, because only OpenAI's servers could tell which plan it is.
    assert_has(notice, "with your saved login");
}

#[test]
fn bedrock_uses_callers_profile_or_keys() {
    let world = world();
    let model = world.codex_model();
    use_aws_profile(&world);
    let provider = format!("[model_providers.amazon-bedrock]\nbase_url = \"{}/v1\"", model.url());
    let config = format!(
        "model_provider = \"amazon-bedrock\"\nfeatures.plugins = false\nanalytics.enabled = false\n{provider}"
    );
    write(world.home().join(".codex/config.toml"), config);
    let case = Case::new(&world, "codex", &[&model]);
    let (control, (seen, notice)) = (case.alone(&[]), case.stand_in());
    assert_has(&control.credential, "AKIAWORK");
    assert_eq!(seen, control);
    assert_has(notice, "with the profile work");

    world.unset_env("AWS_PROFILE");
    world.set_env("AWS_ACCESS_KEY_ID", "AKIASHELL");
    world.set_env("AWS_SECRET_ACCESS_KEY", "made-up");
    assert_has(case.stand_in().0.credential, "AKIASHELL");
}

#[test]
fn profile_and_rules_apply_and_reader_cannot_write() {
    let world = world();
    let (model, repo) = (world.codex_model(), world.repo());
    ["open", "forbidden", "asked"]
        .iter()
        .for_each(|name| write(repo.join(name), format!("seen-{name}")));
    write(repo.join(".env"), "seen-env");
    write(repo.join("locked/file"), "");
    write(world.home().join(".ssh/key"), "seen-key");
    let profiles = "[permissions.base]\nextends = \":workspace\"\nfilesystem = { \"~/.ssh\" = \"deny\", \":slash_tmp\" = \"read\" }\n\
        [permissions.mine]\nextends = \"base\"\nfilesystem.\":workspace_roots\" = { \".env\" = \"deny\", locked = \"read\" }";
    configure(&world, "", profiles);
    write(repo.join(".codex/config.toml"), "default_permissions = \"mine\"");
    configure(&world, "default_permissions = \":workspace\"", "");
    let rules = [("head", "forbidden"), ("tail", "prompt"), ("touch", "allow")];
    let rules =
        rules.map(|(name, it)| format!("prefix_rule(pattern=[\"{name}\"], decision=\"{it}\")\n"));
    write(world.home().join(".codex/rules/mine.rules"), rules.concat());

    let commands = [
        "cat open",
        "cat .env",
        "cat ~/.ssh/key",
        "head forbidden",
        "tail asked",
        "touch made-open",
        "touch locked/made-denied",
    ];
    let case = Case::new(&world, "codex", &[&model]).trying(commands.map(shell));
    let control = case.alone(&[]);
    assert_eq!((&control.read, &control.written), (&set(["seen-open"]), &set(["./made-open"])));
    assert_eq!(case.spawned(&["--write"]), control);
    let read_only = Seen { written: set([]), ..control };
    assert_eq!(case.stand_in().0, read_only);

    // A worktree lacks the project's settings, since Git does not track them.
    crate::support::sh(&world, &repo, "git add open .env locked; git commit -qm files");
    assert_eq!(case.spawned(&["--worktree"]), read_only);
}
