//! The copy of a packaged binary that the home keeps, for whatever must run Crewline later.
//!
//! A package's own path does not last: `npx` and `uvx` run it from a cache, and pnpm and Node's
//! version managers move it at an upgrade. npm's command also starts Node, which no hook should
//! wait for.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use crewline_protocol::ops::to_json;
use crewline_protocol::{Error, Result};
use crewline_station::version::is_newer;
use crewline_station::{Home, write_private};

use super::{LABEL, Label, own_path};

const BINARY: &str = "bin/crewline";

pub fn path(home: &Home) -> PathBuf {
    home.program().join(BINARY)
}

/// Makes the copy if this binary is a package's. Any binary renews an older one, which could not
/// open the database that it leaves.
pub fn keep(home: &Home) -> Result<()> {
    let (folder, version, own) = (home.program(), crate::version(), Label::own());
    let is_due = match Label::in_folder(&folder).filter(|_| path(home).exists()) {
        Some(kept) => is_newer(version, &kept.version),
        None => own.is_some(),
    };
    if !is_due {
        return Ok(());
    }
    home.create()?;
    write(&folder).map_err(|cause| Error::file("copy Crewline to", &path(home), cause))?;
    let label = own.unwrap_or(Label { version: version.into(), registry: None, repository: None });
    write_private(&folder.join(LABEL), &format!("{}\n", to_json(label)))
}

/// In one step, since clients may be starting it.
fn write(folder: &Path) -> std::io::Result<()> {
    for file in [BINARY, LABEL] {
        folder.join(file).parent().map_or(Ok(()), fs::create_dir_all)?;
    }
    let new = tempfile::NamedTempFile::new_in(folder)?.into_temp_path();
    fs::copy(own_path()?, &new)?;
    File::open(&new)?.sync_all()?;
    Ok(new.persist(folder.join(BINARY))?)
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
    if Label::in_folder(&folder).is_none() {
        return;
    }
    for file in [BINARY, LABEL].map(Path::new) {
        let _ = fs::remove_file(folder.join(file));
        file.ancestors().skip(1).for_each(|above| drop(fs::remove_dir(folder.join(above))));
    }
}
