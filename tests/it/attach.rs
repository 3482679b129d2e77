//! A message's origin and attachments.

use std::fs;
use std::path::Path;

use crewline_rig::{McpClient, World};
use serde_json::{Value, json};

use crate::support::{Crewline, assert_error, assert_has, each, items, sh, text, world};

/// Sends a message from `cwd` with one attachment. Returns the stored body, or the error.
fn attach(world: &World, cwd: impl AsRef<Path>, entry: &str) -> Result<String, Value> {
    let args = ["send", "me", "see", "--no-wake", &format!("--attach={entry}"), "--json"];
    let sent = world.crewline(args).cwd(&cwd).run();
    if sent.code != 0 {
        return Err(sent.error());
    }
    Ok(text(&world.crewline(["inbox", "--json"]).cwd(cwd).run().json()["messages"][0]["body"]))
}

#[test]
fn message_records_folder_branch_and_commit() {
    let world = world();
    let fix = world.worktree("fix");
    for (script, branch) in [
        ("git commit -q --allow-empty -m Loose", json!("fix")),
        ("git commit -q --allow-empty -m Packed; git pack-refs --all", json!("fix")),
        ("git checkout -q --detach HEAD~", Value::Null),
    ] {
        let commit = sh(&world, &fix, &format!("{script}; git rev-parse --short=12 HEAD"));
        world.crewline(["send", "me", "hello"]).cwd(&fix).run().ok();
        let origin = &world.json(["inbox"])["messages"][0]["origin"];
        assert_eq!((&origin["cwd"], &origin["branch"]), (&json!(fix), &branch));
        assert_eq!(origin["commit"], commit.trim());
    }
    assert_has(world.crewline(["log"]).run().stdout, &format!("from {} fix ", fix.display()));
    assert!(!world.crewline(["log"]).cwd(&fix).run().stdout.contains("from"));
}

#[test]
fn diff_includes_uncommitted_work_and_leaves_repo_unchanged() {
    let (world, state) = (world(), "find .git -type f | sort | xargs cksum");
    let script = "
        printf 'secret\\n' > .gitignore; echo one > staged; echo one > edited; echo old > deleted
        git add .; git commit -qm More
        echo two > staged; git add staged; echo three > edited; rm deleted
        mkdir sub; echo fresh > 'sub/新 file'; echo hunter2 > secret; printf '\\0\\1' > blob
        echo 'hunter2 too' > mine; mkdir -p ~/.config/git; echo mine > ~/.config/git/ignore
        printf 'caf\\351\\n' > latin1; git init -q --template= empty
        git config color.ui always; git config diff.noprefix true; git config diff.relative true
        git config diff.external 'touch ~/ran'; git config core.fsmonitor 'touch ~/ran'";
    sh(&world, world.repo(), script);
    let before = sh(&world, world.repo(), state);

    let body = attach(&world, world.repo().join("sub"), "diff").unwrap();

    assert!(
        body.starts_with("see\n\nAttached diff (uncommitted work):\n```diff\ndiff --git a/"),
        "{body}"
    );
    for part in [
        "\n+two\n",
        "\n+three\n",
        "\n-old\n",
        "b/sub/新 file",
        "\n+fresh\n",
        "b/blob differ",
        "+caf",
    ] {
        assert_has(&body, part);
    }
    assert!(!body.contains("hunter2") && !body.contains('\u{1b}'), "{body}");
    assert_eq!(sh(&world, world.repo(), state), before);
    assert!(!world.home().join("ran").exists());
}

#[test]
fn diff_since_ref_includes_only_senders_work() {
    let world = world();
    let fix = world.worktree("fix");
    sh(&world, world.repo(), "echo theirs > theirs; git add .; git commit -qm Theirs");
    sh(&world, &fix, "echo committed > a; git add .; git commit -qm Mine");
    assert_has(&attach(&world, &fix, "diff").unwrap_err()["hint"], "diff:main");
    sh(&world, &fix, "echo pending > b");

    let has = |entry| {
        let body = attach(&world, &fix, entry).unwrap();
        ["+committed", "+pending", "theirs"].map(|part| body.contains(part))
    };
    assert_eq!(has("diff"), [false, true, false]);
    assert_eq!(has("diff:main"), [true, true, false]);
    assert_eq!(has("diff:main...HEAD"), [true, false, false]);
    assert_eq!(has("diff:main..fix"), [true, false, true]);
    for entry in ["diff:mian", "diff:--output=written", "diff:HEAD:a", "diff:^main", "diff:$(id)"] {
        let refusal = attach(&world, &fix, entry).unwrap_err();
        assert_error(&refusal, "attachment_refused");
        assert_has(&refusal["message"], "is no branch, tag or commit");
    }
}

#[test]
fn diff_works_before_first_commit() {
    let world = world();
    sh(&world, world.root(), "git init -q --template= new; echo first > new/file");
    assert_has(attach(&world, world.root().join("new"), "diff").unwrap(), "\n+first\n");
}

#[test]
fn file_visible_to_git_is_attached_verbatim() {
    let world = world();
    let (repo, content) = (world.repo(), "\u{feff}你好\r\n```\r\nend");
    sh(
        &world,
        &repo,
        "mkdir sub; echo '*.log' > .gitignore; echo kept > a.log; git add -f a.log; ln -s 'sub/a [1].md' link",
    );
    sh(&world, &repo, "git init -q --template= inner; echo nested > inner/file");
    fs::write(repo.join("sub/a [1].md"), content).unwrap();

    let absolute = repo.join("sub/a [1].md").display().to_string();
    for entry in ["a [1].md", "sub/a [1].md", "../link", &absolute] {
        let body = attach(&world, repo.join("sub"), entry).unwrap();
        assert_eq!(body, format!("see\n\nAttached file \"sub/a [1].md\":\n````\n{content}\n````"));
    }
    assert_has(attach(&world, &repo, "a.log").unwrap(), "kept");
    assert_has(attach(&world, &repo, "inner/file").unwrap(), "nested");
}

#[test]
fn invalid_attachment_is_refused_with_cause() {
    let world = world();
    let script = "
        echo secret > ../outside; ln -s ../outside out; ln -s .. up
        printf '.env\\nvendor/\\n' > .gitignore; echo secret > .env; ln -s .env alias
        git init -q --template= vendor/lib; echo secret > vendor/lib/file
        git init -q --template= inner; echo key > inner/.gitignore; echo secret > inner/key
        printf 'a\\0b' > blob; printf 'caf\\351' > latin1; mkfifo pipe
        yes | head -c 1048570 > large; yes | head -c 9000000 > huge";
    sh(&world, world.repo(), script);
    for (entry, cause) in [
        ("../outside", "outside the checkout"),
        ("out", "outside the checkout"),
        ("up/outside", "outside the checkout"),
        (".env", "ignores"),
        ("alias", "ignores"),
        (".git/config", "ignores"),
        ("vendor/lib/file", "ignores"),
        ("inner/key", "ignores"),
        ("blob", "binary"),
        ("latin1", "not UTF-8"),
        ("pipe", "not a plain file"),
        ("inner", "not a plain file"),
        ("missing", "No such file"),
    ] {
        let refusal = attach(&world, world.repo(), entry).unwrap_err();
        assert_error(&refusal, "attachment_refused");
        assert_has(&refusal["message"], cause);
    }
    for entry in ["large", "huge", "diff"] {
        assert_error(&attach(&world, world.repo(), entry).unwrap_err(), "too_large");
    }
    assert_has(
        &attach(&world, world.home(), ".profile").unwrap_err()["message"],
        "not in a Git checkout",
    );
    assert!(world.log().is_empty());
}

#[test]
fn sending_tools_attach_only_from_callers_repo() {
    let world = world();
    let (fix, other) = (world.worktree("fix"), world.new_repo("other"));
    sh(&world, &fix, "echo mine > file");
    sh(&world, &other, "echo theirs > file");
    let bridge = McpClient::start(world.crewline(["mcp", "--name", "ann"]).cwd(&fix));
    world.wait_for_state("ann", "idle");
    let id = world.send("ann", "show me");
    for tool in ["send_message", "talk", "reply"] {
        let mut input = json!({ "body": "see", "attach": ["file"], "origin": { "cwd": other }, "timeout_s": 0 });
        if tool == "reply" {
            input["id"] = json!(id)
        } else {
            input["to"] = json!("human")
        }
        bridge.call(tool, input).unwrap();
        let message = &world.json(["inbox"])["messages"][0];
        assert_has(text(&message["body"]), "\nmine\n");
        assert_eq!(message["origin"]["cwd"], json!(fix));
    }
}

#[test]
fn attachments_are_read_by_cli_not_by_http_hub() {
    let world = world();
    let token = world.token("ci");
    let input = json!({ "to": "human", "body": "see", "attach": ["README.md"] });
    assert_error(&world.post(&token, "send_message", input).1, "attachment_refused");

    let send = ["send", "human", "see", "--attach", "README.md", "--key", "once", "--json"];
    let send = || world.with_token(&token, send).env("CREWLINE_HUB", world.url()).run().json();
    let first = send();
    sh(&world, world.repo(), "echo changed > README.md");
    assert_eq!(send()["id"], first["id"]);
    let log = world.log();
    assert_eq!((log.len(), &log[0]["origin"]["branch"]), (1, &json!("main")));
    assert_has(&log[0]["body"], &world.repo().display().to_string());
}

#[test]
fn diff_covers_dirty_submodule_and_sparse_checkout() {
    let (world, script) = (
        world(),
        "
        git -c protocol.file.allow=always submodule -q add ../lib lib; mkdir in; echo x > in/x
        git add .; git commit -qm More; git sparse-checkout set in
        echo edited > lib/README.md; mkdir out; echo fresh > out/new",
    );
    world.new_repo("lib");
    sh(&world, world.repo(), script);
    let body = attach(&world, world.repo(), "diff").unwrap();
    assert_has(&body, "-dirty\n");
    assert_has(&body, "\n+fresh\n");
}

#[test]
fn dotfiles_untracked_files_and_hub_token_are_not_attached() {
    let world = world();
    let script = "git init -q --template=; git add .profile; git commit -qm Dots
                  echo '# mine' >> .profile; echo hunter2 > .netrc";
    sh(&world, world.home(), script);
    let body = attach(&world, world.home(), "diff").unwrap();
    assert!(body.contains("+# mine") && body.contains("without new files"), "{body}");
    assert!(!body.contains("hunter2") && !body.contains(&world.owner_token()), "{body}");
    assert_has(attach(&world, world.home(), ".netrc").unwrap_err(), "does not track it");

    world.set_env("CREWLINE_HOME", world.repo().join("state"));
    assert_has(attach(&world, world.repo(), "diff").unwrap_err(), "is empty");
    assert_has(attach(&world, world.repo(), "state/token").unwrap_err(), "ignores");
}

/// Made-up key material. `with_secret` splices it into a script, so that secret scanners do not
/// flag this file.
const SECRET: &str = "q7Zk2Lw9Xb4Tn8Vc1Rd6Hs3Jm5Pf0GyAe7Ui";

fn with_secret(world: &World, script: &str) {
    sh(world, world.repo(), &script.replace("SECRET", SECRET));
}

/// Sends a message with one attachment. Returns the sender's `attached` report and the stored body.
fn send_attached(world: &World, entry: &str) -> (Value, String) {
    let mut sent = world.json(["send", "me", "see", "--no-wake", "--attach", entry]);
    (sent["attached"].take(), text(&world.json(["inbox"])["messages"][0]["body"]))
}

#[test]
fn diff_omits_and_reports_uncommitted_credentials() {
    let world = world();
    let script = "
        echo 'DEBUG=0' > .env.development; echo 'port = 1' > app.toml; echo hunter2 was the old one > old.env
        git add .; git commit -qm More; git checkout -qb fix; git commit -q --allow-empty -m Fix
        echo 'DEBUG=1' > .env.development; echo 'KEY=' > .env.example; echo 'fn main() {}' > main.rs
        echo hunter2 > .env; ln -s .env link; mkdir -p 'a b/new'; echo hunter2 > 'a b/new/\"x\".env'
        echo hunter2 > .netrc; git add .netrc; git rm -q old.env; printf '\\0\\1' > blob
        echo 'My key is sk-SECRET' > notes.txt; echo 'api_key = \"SECRET\"' >> app.toml";
    with_secret(&world, script);

    for entry in ["diff", "diff:main"] {
        let (attached, body) = send_attached(&world, entry);
        assert!(!body.contains("hunter2") && !body.contains(SECRET), "{body}");
        assert_eq!(
            attached["files"],
            json!([".env.development", ".env.example", "link", "main.rs"])
        );
        assert_eq!(
            each(&attached["left_out"], "path"),
            [".env", ".netrc", "a b/new/\"x\".env", "app.toml", "blob", "notes.txt", "old.env"]
        );
        assert_has(&attached["left_out"][5]["reason"], "API key");
        assert_has(&body, "+fn main() {}\n");
        assert_has(&body, "possibly secret: \".env\", \".netrc\"");
    }

    let told = world.crewline(["send", "me", "see", "--attach", "diff"]).run().ok().stderr;
    assert_has(&told, "Attached: .env.development, .env.example, link, main.rs");
    assert_has(&told, "Left out .env: its name is that of a credentials file.");
}

#[test]
fn committed_file_is_omitted_only_if_name_and_content_look_secret() {
    let world = world();
    let script = "
        git checkout -qb fix; echo 'TOKEN=SECRET' > .env; echo 'DEBUG=1' > test.env
        echo 'const FAKE = \"sk-fixture0SECRET\"' > fixture.js; git add .; git commit -qm All";
    with_secret(&world, script);
    for entry in ["diff:main", "diff:main..fix"] {
        let (attached, body) = send_attached(&world, entry);
        assert_eq!(attached["files"], json!(["fixture.js", "test.env"]));
        assert_eq!(each(&attached["left_out"], "path"), [".env"]);
        assert!(!body.contains("TOKEN="), "{body}");
    }
    assert_has(attach(&world, world.repo(), "fixture.js").unwrap(), "sk-fixture");
    assert_has(attach(&world, world.repo(), ".env").unwrap_err(), "credentials");
}

#[test]
fn model_cannot_attach_credentials() {
    let world = world();
    let script = "
        echo hunter2 > .env; ln -s .env link; ln -s . here; echo hunter2 > .pgpass; git add .pgpass
        echo hunter2 > values; ln -s values .env.local; echo 'ghp_SECRET' >> README.md
        git init -q --template= inner; echo hunter2 > inner/id_rsa";
    with_secret(&world, script);
    let bridge = McpClient::start(world.crewline(["mcp", "--name", "ann"]));
    world.wait_for_state("ann", "idle");
    let id = world.send("ann", "show me");
    let input = |entry| json!({ "to": "human", "body": "see", "attach": [entry], "timeout_s": 0 });

    for entry in [".env", "link", "here/.env", ".pgpass", ".env.local", "README.md", "inner/id_rsa"]
    {
        let refusal = bridge.call("send_message", input(entry)).unwrap_err();
        assert_error(&refusal, "attachment_refused");
        assert_has(&refusal["message"], "looks like credentials");
    }
    assert_eq!(world.log().len(), 1);

    sh(&world, world.repo(), "rm values; for n in $(seq 900); do echo $n > file-$n; done");
    let reply = json!({ "id": id, "body": "see", "attach": ["diff"] });
    for (tool, input) in
        [("send_message", input("diff")), ("talk", input("diff")), ("reply", reply)]
    {
        let attached = bridge.call(tool, input).unwrap()["attached"].take();
        assert_eq!(each(&attached["left_out"], "path"), [".env", ".pgpass", "README.md"]);
        let listed = items(&attached["files"]).len() as u64;
        assert_eq!(listed + attached["more_files"].as_u64().unwrap(), 903);
        assert!(attached.to_string().len() < 2500, "{attached}");
    }
}

#[test]
fn diff_of_only_credentials_is_refused_and_http_omits_them() {
    let world = world();
    sh(&world, world.repo(), "echo hunter2 > .env");
    let refusal = attach(&world, world.repo(), "diff").unwrap_err();
    assert_error(&refusal, "attachment_refused");
    assert_has(text(&refusal["message"]), "\".env\"");

    sh(&world, world.repo(), "echo fresh > new");
    let (token, talk) =
        (world.token("ci"), ["talk", "human", "see", "--attach=diff", "--timeout=0"]);
    let told = world.with_token(&token, talk).env("CREWLINE_HUB", world.url()).run().stderr;
    assert_has(&told, "Attached: new");
    assert_has(&told, "Left out .env");
    assert!(!text(&world.log()[0]["body"]).contains("hunter2"));
}

#[test]
fn diff_since_ref_is_refused_without_merge_base() {
    let world = world();
    let script = "
        git checkout -qb fix; echo mine > mine; git add .; git commit -qm Mine
        git checkout -q main; echo theirs > theirs; git add .; git commit -qm Theirs
        git clone -q --depth 1 --no-single-branch -b fix \"file://$PWD\" ../shallow
        git checkout -q --orphan unrelated; git commit -qm Unrelated";
    sh(&world, world.repo(), script);
    let shallow = world.root().join("shallow");
    for entry in ["diff:origin/main", "diff:origin/main...HEAD"] {
        let refusal = attach(&world, &shallow, entry).unwrap_err();
        assert_error(&refusal, "attachment_refused");
        assert_has(&refusal["message"], "shallow clone");
        assert_has(&refusal["hint"], "git fetch --unshallow");
    }
    assert_has(attach(&world, world.repo(), "diff:fix").unwrap_err(), "no commit in common");

    sh(&world, &shallow, "git fetch -q --deepen 1");
    let body = attach(&world, &shallow, "diff:origin/main").unwrap();
    assert!(body.contains("+mine") && !body.contains("theirs"), "{body}");
}

#[test]
fn diff_since_ref_is_refused_if_shallow_clone_hides_true_base() {
    let world = world();
    // `main` reaches the first commit through a short side branch, and the true merge base only
    // through a longer path.
    let script = "
        git branch side; echo theirs > theirs; git add .; git commit -qm Base
        git checkout -qb fix; echo mine > mine; git add .; git commit -qm Mine
        git checkout -q side; git commit -q --allow-empty -m Side; git checkout -q main
        for n in 1 2 3 4; do git commit -q --allow-empty -m $n; done; git merge -q --no-edit side
        git clone -q --depth 3 --no-single-branch -b fix \"file://$PWD\" ../shallow";
    sh(&world, world.repo(), script);
    let refusal = attach(&world, world.root().join("shallow"), "diff:origin/main").unwrap_err();
    assert_has(&refusal["message"], "shallow clone");
}

#[test]
fn diff_during_merge_excludes_merged_work() {
    let world = world();
    let fix = world.worktree("fix");
    sh(&world, world.repo(), "echo theirs > theirs; git add .; git commit -qm Theirs");
    sh(&world, &fix, "echo mine > a; git add .; git commit -qm Mine; git merge --no-commit main");
    let body = attach(&world, &fix, "diff:main").unwrap();
    assert!(body.contains("+mine") && !body.contains("theirs"), "{body}");
}
