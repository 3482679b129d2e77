//! Writing a first project file from what a repository holds.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use crewline_protocol::{Error, Result};

use super::FILE;
use crate::sys::files::{read_optional, settings_in};

/// A language's setup command, and its check if it has one.
type Commands = (String, Option<String>);

/// Returns the setup and the check that fit a repository. Either is empty if none does.
pub fn commands(root: &Path) -> (String, String) {
    let has = |file: &str| root.join(file).is_file();
    let simple =
        |file, setup: &str, check: &str| has(file).then(|| (setup.into(), Some(check.into())));
    let languages = [
        node(root),
        simple("Cargo.toml", "cargo fetch", "cargo test"),
        simple("go.mod", "go mod download", "go test ./..."),
        python(root),
    ];
    let (setups, checks): (Vec<_>, Vec<_>) = languages.into_iter().flatten().unzip();
    let checks = Vec::from_iter(checks.into_iter().flatten());
    let check =
        if checks.is_empty() { make(root).unwrap_or_default() } else { checks.join(" && ") };
    (setups.join(" && "), check)
}

pub fn write_file(root: &Path) -> Result<()> {
    let (setup, check) = commands(root);
    let text = format!(
        "# Runs in each new worktree, before its agent's first turn.\n\
         setup = \"{setup}\"\n\n\
         # Tests the project. Workers are told to run it.\n\
         check = \"{check}\"\n\n\
         # Ignored files to copy into each new worktree, such as \".env\". Its agent can read them.\n\
         copy = []\n"
    );
    let path = root.join(FILE);
    let written = File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes()));
    written.map_err(|cause| {
        Error::file("create", &path, cause).hint("If it exists, edit it, or delete it first.")
    })
}

fn node(root: &Path) -> Option<Commands> {
    const MANAGERS: [(&str, &str, &str); 5] = [
        ("pnpm-lock.yaml", "pnpm install --frozen-lockfile", "pnpm test"),
        ("yarn.lock", "yarn install --frozen-lockfile", "yarn test"),
        ("bun.lock", "bun install --frozen-lockfile", "bun run test"),
        ("package-lock.json", "npm ci", "npm test"),
        ("package.json", "npm install --no-package-lock", "npm test"),
    ];
    let (_, setup, check) = MANAGERS.into_iter().find(|it| root.join(it.0).is_file())?;
    let package = settings_in(&root.join("package.json")).unwrap_or_default();
    // `npm init` writes a test script that only fails.
    let script = package["scripts"]["test"].as_str().filter(|it| !it.contains("no test specified"));
    Some((setup.into(), script.map(|_| check.into())))
}

fn python(root: &Path) -> Option<Commands> {
    let has = |file: &str| root.join(file).is_file();
    let mentions_pytest = |file: &&str| text_of(root, file).contains("pytest");
    let uses_pytest = has("pytest.ini")
        || has("conftest.py")
        || ["pyproject.toml", "requirements.txt", "requirements-dev.txt"]
            .iter()
            .any(mentions_pytest);
    let in_venv = |packages: &str| {
        let pytest = if uses_pytest { " pytest" } else { "" };
        format!("python3 -m venv .venv && .venv/bin/pip install {packages}{pytest}")
    };
    let setups = [
        ("uv.lock", "uv sync --frozen".into()),
        ("poetry.lock", "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install".into()),
        ("requirements.txt", in_venv("-r requirements.txt")),
        ("pyproject.toml", in_venv("-e .")),
    ];
    let (_, setup) = setups.into_iter().find(|it| has(it.0))?;
    let tests = if uses_pytest { "pytest" } else { "unittest" };
    Some((setup, Some(format!(".venv/bin/python -m {tests}"))))
}

fn make(root: &Path) -> Option<String> {
    let makefile = text_of(root, "Makefile");
    let has_target =
        |name: &&str| makefile.lines().any(|line| line.starts_with(&format!("{name}:")));
    ["test", "check"].into_iter().find(has_target).map(|target| format!("make {target}"))
}

fn text_of(root: &Path, file: &str) -> String {
    read_optional(&root.join(file)).ok().flatten().unwrap_or_default()
}

/// Whether a setup command builds the project's own code, so that any change can change its result.
pub fn builds_the_project(setup: &str) -> bool {
    let words = Vec::from_iter(setup.split(|c: char| c.is_whitespace() || ":;&'\"".contains(c)));
    words.iter().any(|word| ["build", "compile", "generate", "codegen", "make"].contains(word))
        || words
            .windows(2)
            .any(|pair| pair[0] == "install" && (pair[1] == "." || pair[1].starts_with(".[")))
}

/// Whether a change to this file can change what the setup installs.
pub fn is_a_manifest(path: &Path) -> bool {
    const NAMES: &str = "package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml \
        pnpm-workspace.yaml Cargo.toml go.mod go.sum go.work pyproject.toml setup.py setup.cfg Pipfile \
        Gemfile composer.json pom.xml build.gradle build.gradle.kts";
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    NAMES.split_whitespace().any(|it| it == name)
        || [".lock", ".patch", ".prisma"].iter().any(|ending| name.ends_with(ending))
        || name.starts_with("requirements") && name.ends_with(".txt")
}
