//! The packages, built by `scripts/package` and installed outside the checkout from a loopback
//! registry.

mod installing;
mod readme;
mod releasing;
mod updates;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crewline_rig::{Running, World};
use serde_json::{Value, json};

use crate::support::*;
use crate::tidy::path;

const REPOSITORY: &str = "https://github.com/example/crewline";

static PACKAGES: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let (binary, out) = (folder.join("stripped"), folder.join("packages"));
    let _ = fs::remove_dir_all(&out);
    build(Command::new("strip").arg(env!("CARGO_BIN_EXE_crewline")).arg("-o").arg(&binary));
    let mut script = Command::new(path("scripts/package"));
    build(script.args(["--repository", REPOSITORY, "--binary"]).arg(binary).arg("--out").arg(&out));
    out
});

/// Runs a build tool outside the world, because it needs the toolchain's environment variables.
#[track_caller]
fn build(command: &mut Command) {
    let ran = command.output().unwrap();
    assert!(ran.status.success(), "{command:?}: {}", String::from_utf8_lossy(&ran.stderr));
}

/// A world with no `crewline` on its PATH, where npm, pip and Crewline use only a test registry.
struct RegistryWorld {
    world: World,
    folder: PathBuf,
    registry: Running,
    url: String,
}

impl RegistryWorld {
    fn new() -> Self {
        let world = world();
        fs::remove_file(world.root().join("bin/crewline")).unwrap();
        ["npm", "npx"].into_iter().for_each(|name| world.link_system_program(name));
        let folder = world.root().join("registry");
        fs::create_dir(&folder).unwrap();
        let registry = world.script("registry.mjs").arg(&folder).spawn();
        let url = registry.read_line();
        world.set_env("npm_config_registry", &url);
        world.set_env("npm_config_audit", "false");
        world.set_env("npm_config_update_notifier", "false");
        world.set_env("CREWLINE_REGISTRY", &url);
        Self { world, folder, registry, url }
    }

    fn publish(self) -> Self {
        for file in fs::read_dir(&*PACKAGES).unwrap().flatten() {
            symlink(file.path(), self.folder.join(file.file_name())).unwrap();
        }
        self
    }

    /// Overrides `fields` in the registry's response for `path`.
    fn change(&self, path: &str, fields: Value) {
        let file = self.folder.join(format!("over/{path}.json"));
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, fields.to_string()).unwrap();
    }

    /// Returns the paths that were requested from the registry since the last call.
    fn requests(&self) -> Vec<String> {
        crewline_rig::http("GET", &format!("{}/mark", self.url), &[], b"").unwrap();
        std::iter::repeat_with(|| self.registry.read_line())
            .take_while(|it| it != "/mark")
            .collect()
    }

    /// Installs an older version in the layout of a `registry` package, and returns its binary.
    fn older_package(&self, registry: &str) -> PathBuf {
        let ((binary, version), folder) =
            (older_binary(&self.world), self.world.root().join(registry));
        for inner in ["bin", "share/crewline"] {
            fs::create_dir_all(folder.join(inner)).unwrap();
        }
        fs::rename(binary, folder.join("bin/crewline")).unwrap();
        let label = json!({ "version": version, "registry": registry, "repository": REPOSITORY });
        fs::write(folder.join("share/crewline/label.json"), label.to_string()).unwrap();
        folder.join("bin/crewline")
    }
}
