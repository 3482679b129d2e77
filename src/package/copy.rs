//! The home's copy of a packaged binary, which gives clients and turns a stable path to Crewline.
//!
//! A package's own path does not last: `npx` and `uvx` run it from a cache, and pnpm and Node's
//! version managers move it at an upgrade. npm's command also starts Node, which no hook should
//! wait for.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use crewline_protocol::ops::to_json;
use crewline_protocol::{Error, Result};
use crewline_station::home::Home;
use crewline_station::sys::files::{is_executable, write_private};
use crewline_station::sys::version::is_newer;

use super::{LABEL, Label, own_path};

const BINARY: &str = "bin/crewline";
const UNFINISHED: &str = "bin/crewline.new";

pub fn path(home: &Home) -> PathBuf {
    home.program().join(BINARY)
}

/// Copies this binary into the home if it came from a package. Any newer binary also replaces an
/// older copy, which could not open the database after a migration.
pub fn update(home: &Home) -> Result<()> {
    if !needs_update(home) {
        return Ok(());
    }
    home.create()?;
    let failed = |cause| Error::file("copy Crewline to", &path(home), cause);
    let folder = home.program();
    for file in [BINARY, LABEL] {
        folder.join(file).parent().map_or(Ok(()), fs::create_dir_all).map_err(failed)?;
    }
    // Without the lock, two versions could leave one's binary with the other's label.
    let lock = File::open(&folder).and_then(|it| it.lock().map(|()| it)).map_err(failed)?;
    if needs_update(home) {
        write(&folder)
            .inspect_err(|_| drop(fs::remove_file(folder.join(UNFINISHED))))
            .map_err(failed)?;
        let unpublished =
            || Label { version: crate::version().into(), registry: None, repository: None };
        write_private(
            &folder.join(LABEL),
            &format!("{}\n", to_json(Label::own().unwrap_or_else(unpublished))),
        )?;
    }
    drop(lock);
    Ok(())
}

fn needs_update(home: &Home) -> bool {
    let size = |path: std::io::Result<PathBuf>| Some(fs::metadata(path.ok()?).ok()?.len());
    match Label::in_folder(&home.program()).filter(|_| is_executable(&path(home))) {
        Some(kept) if kept.version != crate::version() => is_newer(crate::version(), &kept.version),
        Some(_) => Label::own().is_some() && size(own_path()) != size(Ok(path(home))),
        None => Label::own().is_some(),
    }
}

/// Replaces the copy atomically, because clients may be starting it.
fn write(folder: &Path) -> std::io::Result<()> {
    let new = folder.join(UNFINISHED);
    fs::copy(own_path()?, &new)?;
    File::open(&new)?.sync_all()?;
    fs::rename(new, folder.join(BINARY))
}

/// Updates the copy and returns its path, if this binary came from a package and copying works.
pub fn stable_path(home: &Home) -> Option<PathBuf> {
    update(home)
        .inspect_err(|error| tracing::warn!(%error, "cannot copy the binary into the home"))
        .ok()?;
    Label::own().map(|_| path(home))
}

/// Deletes the copy. Any other files in its folders are left alone.
pub fn delete(home: &Home) {
    let folder = home.program();
    for file in [UNFINISHED, BINARY, LABEL].map(Path::new) {
        let _ = fs::remove_file(folder.join(file));
        file.ancestors().skip(1).for_each(|above| drop(fs::remove_dir(folder.join(above))));
    }
}
