//! Crewline's own build and download caches, which sandboxed commands write to.
//!
//! They never write to the user's caches, since the user's own builds would run what they put there.

use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::sys::files::make_private;
use crate::sys::process::{Vars, var};

/// Tools that fail or slow down if they cannot write to their cache.
const BUILD_CACHES: [(&str, &str); 4] = [
    ("GOCACHE", "go-build"),
    ("npm_config_cache", "npm"),
    ("PIP_CACHE_DIR", "pip"),
    ("UV_CACHE_DIR", "uv"),
];
/// Tools that keep dependencies outside the checkout. These replace the user's only in a worktree
/// whose setup ran in the sandbox, and so downloaded into them.
const DOWNLOAD_CACHES: [(&str, &str); 4] = [
    ("CARGO_HOME", "cargo"),
    ("GOMODCACHE", "go-modules"),
    ("COREPACK_HOME", "corepack"),
    ("YARN_CACHE_FOLDER", "yarn"),
];

/// One repository's caches.
pub struct Caches {
    pub folder: PathBuf,
    /// The variables that point tools at them.
    pub vars: Vars,
}

/// The folder of every repository's caches. It is outside the Crewline home, which agents cannot read.
pub fn cache_folder(vars: &Vars) -> Option<PathBuf> {
    let usual = || Some(Path::new(var(vars, "HOME")?).join(".cache"));
    Some(var(vars, "XDG_CACHE_HOME").map(PathBuf::from).or_else(usual)?.join("crewline"))
}

impl Caches {
    pub fn folder_of(root: &Path, caller: &Vars) -> Option<PathBuf> {
        let digest = format!("{:x}", Sha256::digest(root.as_os_str().as_encoded_bytes()));
        Some(cache_folder(caller)?.join(&digest[..16]))
    }

    /// Creates the caches of the repository at `root`. Returns `None` if there is nowhere to put them.
    pub fn create(root: &Path, with_downloads: bool, caller: &Vars) -> Option<Self> {
        let folder = Self::folder_of(root, caller).filter(|folder| make_private(folder).is_ok())?;
        let downloads = DOWNLOAD_CACHES.iter().filter(|_| with_downloads);
        let in_folder = |(name, path): &(&str, &str)| {
            (name.to_string(), folder.join(path).display().to_string())
        };
        let mut vars: Vars = BUILD_CACHES.iter().chain(downloads).map(in_folder).collect();
        if with_downloads {
            // Go would make its modules read-only, and so hard to delete.
            vars.insert("GOFLAGS".into(), "-modcacherw".into());
            link_cargo_settings(&folder, caller);
        }
        Some(Self { folder, vars })
    }
}

/// Lets Cargo find the user's settings, such as a mirror, which it looks for in `CARGO_HOME`.
fn link_cargo_settings(folder: &Path, caller: &Vars) {
    let usual = || Some(Path::new(var(caller, "HOME")?).join(".cargo"));
    let settings = var(caller, "CARGO_HOME")
        .map(PathBuf::from)
        .or_else(usual)
        .map(|it| it.join("config.toml"));
    let own = folder.join("cargo");
    // A command could have replaced the folder with a link to anywhere.
    if let Some(settings) = settings.filter(|it| it.is_file() && !own.is_symlink()) {
        let _ = std::fs::create_dir(&own);
        let _ = std::os::unix::fs::symlink(settings, own.join("config.toml"));
    }
}
