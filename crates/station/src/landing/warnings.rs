//! Finding changes that could make a check pass wrongly, to point out to the reviewer and the owner.

use std::path::Path;

use crewline_protocol::Result;
use serde_json::Value;

use crate::attach::patch::{self, FilePatch};
use crate::clients;
use crate::git::worktree::{Target, quote_paths};
use crate::sys::process::Vars;

/// Files that decide which tests run, whatever has changed in them.
const TEST_SETTINGS: &str = "Makefile GNUmakefile justfile Rakefile tox.ini pytest.ini conftest.py noxfile.py \
    nextest.toml .npmrc .mocharc jest.config vitest.config playwright.config karma.conf";
/// Files that do so in a line that mentions tests.
const MANIFESTS: &str = "Cargo.toml pyproject.toml setup.cfg pom.xml build.gradle vite.config";
/// What starts a test in a file that also holds other code, and what turns a test off.
const TEST_MARKS: [&str; 3] = ["#[test]", "::test]", "#[cfg(test)]"];
const SKIP_MARKS: [&str; 7] =
    ["#[ignore", ".skip", ".only(", ".xfail", "skip: true", "t.Skip", "@Disabled"];

/// Returns a sentence for each kind of such change between `base` and `tree`.
pub async fn about(
    target: &Target,
    base: &str,
    tree: &str,
    check: Option<&str>,
    vars: &Vars,
) -> Result<Vec<String>> {
    let diff = target.diff(base, tree, &["--patch", "--unified=0"], vars).await?;
    let patches = patch::split(&diff);
    let scripts_in = async |tree, path| {
        let manifest =
            target.read(tree, path, vars).await.and_then(|text| text.parse::<Value>().ok());
        manifest.map(|it| ["scripts", "jest", "mocha"].map(|key| it[key].clone()))
    };
    let mut new_scripts = Vec::new();
    for patch in patches
        .iter()
        .filter(|it| Path::new(&it.path).ends_with("package.json") && !it.is_new_or_deleted)
    {
        if scripts_in(base, &patch.old_path).await != scripts_in(tree, &patch.path).await {
            new_scripts.push(&*patch.path);
        }
    }
    let scripts = scripts_in(base, "package.json").await.map(|it| it[0]["test"].to_string());
    Ok(of_patches(
        &patches,
        &format!("{} {}", check.unwrap_or_default(), scripts.unwrap_or_default()),
        &new_scripts,
    ))
}

/// `commands` is the text of the commands that run the tests, and `new_scripts` are the manifests in
/// which those have changed.
fn of_patches(patches: &[FilePatch], commands: &str, new_scripts: &[&str]) -> Vec<String> {
    let named = Vec::from_iter(
        commands
            .split(|c: char| c.is_whitespace() || "\"'&;|()".contains(c))
            .map(|word| word.trim_start_matches("./")),
    );
    let (mut deleted, mut weakened, mut scripts, mut settings) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for patch in patches {
        let (path, old_path) = (&*patch.path, &*patch.old_path);
        let count = |sign: char, marks: &[&str]| {
            let lines = patch.hunks.lines().filter_map(|line| line.strip_prefix(sign));
            lines.filter(|line| marks.iter().any(|mark| line.contains(mark))).count()
        };
        let is_deleted = patch.is_new_or_deleted && patch.text.contains("\ndeleted file mode ");
        let has_tests = is_test(old_path) || count('-', &TEST_MARKS) > 0;
        if is_test(old_path) && !is_test(path) || is_deleted && has_tests {
            deleted.push(old_path);
        } else if named.contains(&old_path)
            || new_scripts.contains(&path)
            || is_among(TEST_SETTINGS, path)
            || is_among(MANIFESTS, path) && count('+', &["test"]) + count('-', &["test"]) > 0
        {
            scripts.push(path);
        } else if is_test(path) && count('-', &[""]) > 0
            || count('-', &TEST_MARKS) > count('+', &TEST_MARKS)
            || (is_test(path) || path.ends_with(".rs"))
                && count('+', if is_test(path) { &SKIP_MARKS } else { &SKIP_MARKS[..1] }) > 0
        {
            weakened.push(path);
        } else if is_client_setting(path.as_ref()) {
            settings.push(path);
        }
    }
    let groups = [
        ("It deletes tests", deleted),
        ("It changes how the tests are run", scripts),
        ("It changes, removes or skips existing tests", weakened),
        ("It changes a coding client's settings", settings),
    ];
    let found = groups.into_iter().filter(|(_, paths)| !paths.is_empty());
    found.map(|(what, paths)| format!("{what}: {}.", quote_paths(&paths))).collect()
}

/// Whether the file's name is in `names`, with or without a further extension.
fn is_among(names: &str, path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    names.split_whitespace().any(|it| {
        name.strip_prefix(it).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    })
}

fn is_test(path: &str) -> bool {
    let mut words = path.split(['/', '.', '_', '-']);
    words.any(|word| {
        ["test", "tests", "spec", "specs"].contains(&&*word.to_lowercase())
            || word.ends_with("Test")
            || word.ends_with("Tests")
    })
}

/// Whether a path is in some client's project settings, at any depth and in any case.
pub fn is_client_setting(path: &Path) -> bool {
    let files = clients::all()
        .filter_map(|client| client.headless.as_ref())
        .flat_map(|it| it.project_files);
    let inner = format!("/{}/", path.to_string_lossy().to_lowercase());
    // All of a client's own folder counts, but only its part of `.github`.
    let mut names = files.filter_map(|file| {
        if file.starts_with(".github/") { Some(*file) } else { file.split('/').next() }
    });
    names.any(|name| inner.contains(&format!("/{}/", name.to_lowercase())))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn warnings(path: &str, header: &str, lines: &str) -> String {
        let diff = format!("diff --git a/{path} b/{path}\n{header}\n@@ -1 +1 @@\n{lines}\n");
        of_patches(&patch::split(&diff), "sh ./ci/run.sh && make", &[]).concat()
    }

    #[test]
    fn changes_that_can_weaken_a_check_are_named() {
        let (edit, deletion) = ("index 1..2 100644", "deleted file mode 100644");
        for (path, header, lines, expected) in [
            ("tests/cart.js", deletion, "-a", "deletes tests"),
            ("src/cart.rs", deletion, "-#[test]", "deletes tests"),
            ("ci/run.sh", edit, "+exit 0", "how the tests are run"),
            ("web/jest.config.ts", edit, "+a", "how the tests are run"),
            ("Cargo.toml", edit, "+autotests = false", "how the tests are run"),
            ("cart_test.go", edit, "-assert", "existing tests"),
            ("cart.spec.ts", edit, "+it.only(", "existing tests"),
            ("src/cart.rs", edit, "+#[ignore]", "existing tests"),
        ] {
            assert!(warnings(path, header, lines).contains(expected), "{path}");
        }
    }

    #[test]
    fn ordinary_changes_are_not() {
        let edit = "index 1..2 100644";
        for (path, lines) in [
            ("tests/cart.js", "+new"),
            ("src/latest.rs", "-a\n+b.skip(1)"),
            ("Cargo.toml", "+itoa = \"1\""),
        ] {
            assert_eq!(warnings(path, edit, lines), "", "{path}");
        }
    }
}
