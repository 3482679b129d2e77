//! The demo's repository: a shopping cart in shell, so that its tests need no toolchain.

use std::path::Path;
use std::process::Command;

use crewline_protocol::{Code, Error, Result};

const CART: &str = r#"# Prints the total of a cart, in cents: sh cart.sh PRICE...
total=0
for price in "$@"; do total=$((total + price)); done
echo "$total"
"#;

const CHECK: &str = r#"expect() {
    [ "$2" = "$1" ] || { echo "FAIL $test: expected $1, got $2"; exit 1; }
}
for test in tests/*.sh; do . "./$test"; echo "ok   $test"; done
"#;

const FILES: [(&str, &str); 3] = [
    ("cart.sh", CART),
    ("check.sh", CHECK),
    ("tests/cart.sh", "expect 7500 \"$(sh cart.sh 5000 2500)\"\n"),
];

/// Work that is started from inside a client uses that client's Git settings. These override them, so that
/// the demo runs none of the user's hooks or filters, and signs nothing.
const GIT_SETTINGS: [(&str, &str); 7] = [
    ("user.name", "Crewline demo"),
    ("user.email", "demo@crewline.invalid"),
    ("commit.gpgSign", "false"),
    ("core.hooksPath", "/dev/null"),
    ("core.attributesFile", "/dev/null"),
    ("core.excludesFile", "/dev/null"),
    ("core.autocrlf", "false"),
];

/// Creates the repository in `folder`, with one commit on `main`.
///
/// With no sandbox, every check would need an approval. The demo's own scripts are safe to run without one.
pub fn create(folder: &Path, has_sandbox: bool) -> Result<()> {
    write(
        &folder.join(".crewline.toml"),
        &format!("check = \"sh check.sh\"\nsandbox = {has_sandbox}\n"),
    )?;
    FILES.iter().try_for_each(|(name, text)| write(&folder.join(name), text))?;
    git(folder, &["init", "--quiet", "--initial-branch=main"])?;
    GIT_SETTINGS.iter().try_for_each(|(name, value)| git(folder, &["config", name, value]))?;
    git(folder, &["add", "--all"])?;
    git(folder, &["commit", "--quiet", "--message=Start the shop"])
}

pub fn write(path: &Path, text: &str) -> Result<()> {
    let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
    folder
        .and_then(|()| std::fs::write(path, text))
        .map_err(|cause| Error::file("write", path, cause))
}

fn git(folder: &Path, args: &[&str]) -> Result<()> {
    let failed = |cause: String| {
        Error::new(Code::GitFailed, format!("the demo's repository cannot be made: {cause}"))
            .hint("The demo needs Git 2.38 or later on PATH.")
    };
    let path = std::env::var_os("PATH").unwrap_or_default();
    let output =
        Command::new("git").args(args).current_dir(folder).env_clear().env("PATH", path).output();
    let output = output.map_err(|cause| failed(format!("git: {cause}")))?;
    match output.status.success() {
        true => Ok(()),
        false => Err(failed(String::from_utf8_lossy(&output.stderr).trim().to_owned())),
    }
}
