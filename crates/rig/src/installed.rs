//! Finds what the tests need on this machine. Anything missing fails the test; nothing is skipped.

use std::env;
use std::path::{Path, PathBuf};

/// A program on the test's own `PATH`.
pub(crate) fn program(name: &str) -> PathBuf {
    env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .map(|folder| folder.join(name))
        .find(|path| path.is_absolute() && path.is_file())
        .unwrap_or_else(|| missing(name))
}

/// Returns Claude Code's native binary. The npm launcher works only after its install script has
/// run.
pub(crate) fn claude() -> PathBuf {
    pinned(&format!("@anthropic-ai/claude-code-linux-{}/claude", npm_arch()))
}

pub fn chromium() -> PathBuf {
    refuse_in_quick_run("a browser");
    program("chromium")
}

pub(crate) fn codex_launcher() -> PathBuf {
    pinned("@openai/codex/bin/codex.js")
}

/// The folder that holds Codex's native binary and its resources.
pub(crate) fn codex_package() -> PathBuf {
    let target = format!("{}-unknown-linux-musl", env::consts::ARCH);
    pinned(&format!("@openai/codex-linux-{}/vendor/{target}", npm_arch()))
}

pub(crate) fn gemini_launcher() -> PathBuf {
    pinned("@google/gemini-cli/bundle/gemini.js")
}

/// Returns opencode's native binary, which npm's install script would put in place of the launcher.
pub(crate) fn opencode() -> PathBuf {
    pinned(&format!("opencode-linux-{}/bin/opencode", npm_arch()))
}

pub(crate) fn kilo() -> PathBuf {
    pinned(&format!("@kilocode/cli-linux-{}/bin/kilo", npm_arch()))
}

pub(crate) fn copilot() -> PathBuf {
    pinned(&format!("@github/copilot-linux-{}/copilot", npm_arch()))
}

/// Returns Node 22 or later. The conformance suite needs it, and the machine's own may be older.
pub(crate) fn recent_node() -> PathBuf {
    in_clients("node/bin/node")
}

/// The folder of PostgreSQL's programs: Debian's newest, or else the one that was fetched.
pub(crate) fn postgres() -> PathBuf {
    refuse_in_quick_run("PostgreSQL");
    let debians = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let debians = debians.map(|version| version.path().join("bin"));
    debians
        .filter(|bin| bin.join("initdb").exists())
        .max()
        .unwrap_or_else(|| in_clients("postgres/bin"))
}

/// Whether this is `scripts/test --quick`, in which no real client, browser or PostgreSQL is there.
pub(crate) fn is_quick_run() -> bool {
    env::var_os("RIG_QUICK").is_some()
}

fn refuse_in_quick_run(what: &str) {
    assert!(!is_quick_run(), "this test needs {what}: list it in tests/not-quick.txt");
}

pub(crate) fn pinned(path: &str) -> PathBuf {
    refuse_in_quick_run("a real client");
    in_clients(&format!("node_modules/{path}"))
}

pub(crate) fn in_clients(path: &str) -> PathBuf {
    let clients = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/clients");
    clients.join(path).canonicalize().unwrap_or_else(|_| missing(path))
}

fn npm_arch() -> &'static str {
    if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" }
}

fn missing(what: &str) -> ! {
    panic!("{what} is not installed: run scripts/test")
}
