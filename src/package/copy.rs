//! The copy of a packaged binary that the home keeps, for whatever must run Crewline later.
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

/// Makes the copy if this binary is a package's. Any binary renews an older one, which could not
/// open the database that it leaves.
pub fn keep(home: &Home) -> Result<()> {
    if !is_due(home) {
        return Ok(());
    }
    home.create()?;
    let failed = |cause| Error::file("copy Crewline to", &path(home), cause);
    let folder = home.program();
    for file in [BINARY, LABEL] {
        folder.join(file).parent().map_or(Ok(()), fs::create_dir_all).map_err(failed)?;
    }
    // Or two versions could leave one's binary under the other's label.
    let lock = File::open(&folder).and_then(|it| it.lock().map(|()| it)).map_err(failed)?;
    if is_due(home) {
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

fn is_due(home: &Home) -> bool {
    let size = |path: std::io::Result<PathBuf>| Some(fs::metadata(path.ok()?).ok()?.len());
    match Label::in_folder(&home.program()).filter(|_| is_executable(&path(home))) {
        Some(kept) if kept.version != crate::version() => is_newer(crate::version(), &kept.version),
        Some(_) => Label::own().is_some() && size(own_path()) != size(Ok(path(home))),
        None => Label::own().is_some(),
    }
}

/// In one step, since clients may be starting it.
fn write(folder: &Path) -> std::io::Result<()> {
    let new = folder.join(UNFINISHED);
    fs::copy(own_path()?, &new)?;
    File::open(&new)?.sync_all()?;
    fs::rename(new, folder.join(BINARY))
}

/// The copy, if this binary is a package's and one can be had.
pub fn lasting(home: &Home) -> Option<PathBuf> {
    keep(home)
        .inspect_err(|error| tracing::warn!(%error, "the binary is used where it is"))
        .ok()?;
    Label::own().map(|_| path(home))
}

/// Leaves whatever else someone has put in its folders.
pub fn delete(home: &Home) {
    let folder = home.program();
    for file in [UNFINISHED, BINARY, LABEL].map(Path::new) {
        let _ = fs::remove_file(folder.join(file));
        file.ancestors().skip(1).for_each(|above| drop(fs::remove_dir(folder.join(above))));
    }
}
