//! Which clients, and which folders, may be given another owner's mail.
//!
//! How a turn is confined is in its client's module.

use std::fs;
use std::path::{Path, PathBuf};

use crewline_protocol::ops::Mode;
use crewline_protocol::{ClientId, Code, Error, Result};

use super::launch;
use crate::client::headless::{Binding, variables};
use crate::clients;
use crate::clients::ClientNames;
use crate::clients::config_dir;
use crate::home::Home;
use crate::sys::process::{Vars, var};
use crate::sys::version::{NoVersion, is_newer, version_of};

/// Fails if the client cannot be confined, or if the folder contains the private files that
/// confinement should protect.
///
/// It blocks while the client prints its version.
pub fn check_confinable(client: ClientId, folder: &Path, home: &Home, vars: &Vars) -> Result<()> {
    check_supported(client)?;
    let user = var(vars, "HOME").ok_or_else(|| {
        let cause = "HOME is not set, so Crewline cannot check that the folder excludes your home";
        Error::new(Code::CannotConfine, cause).hint("Set HOME.")
    })?;
    let inside = fs::canonicalize(folder).map_err(|cause| Error::file("enter", folder, cause))?;
    let private = [
        ("your home folder".to_owned(), PathBuf::from(user)),
        ("the Crewline home".to_owned(), home.path().to_owned()),
        (format!("{}'s own settings", client.title()), config_dir(client, vars)?),
    ];
    for (what, path) in private {
        // The client would resolve a relative path against its working folder.
        if resolved(&inside.join(&path)).starts_with(&inside) {
            let cause = format!("{} holds {what}, {}", folder.display(), path.display());
            let hint = "Run the agent in a folder that holds only what the sender may read.";
            return Err(Error::new(Code::CannotConfine, cause).hint(hint));
        }
    }
    check_version(client, vars)
}

/// Runs [`check_confinable`] on a blocking thread.
pub(crate) async fn check_off_thread(binding: &Binding, home: &Home, vars: &Vars) -> Result<()> {
    let (client, folder, home, vars) =
        (binding.client, binding.cwd.clone(), home.clone(), vars.clone());
    let check =
        tokio::task::spawn_blocking(move || check_confinable(client, &folder, &home, &vars));
    check.await.map_err(Error::internal)?
}

pub(super) fn check_supported(client: ClientId) -> Result<()> {
    let why = match clients::adapter(client) {
        Ok(adapter) if adapter.can_confine => return Ok(()),
        adapter => adapter.ok().and_then(|it| it.always_writes).unwrap_or("that is not yet proved"),
    };
    let cause = format!("{} cannot be confined for another owner's mail: {why}", client.title());
    let confinable =
        clients::all().filter(|it| it.headless.as_ref().is_some_and(|it| it.can_confine));
    let confinable = Vec::from_iter(confinable.map(|it| it.profile.title));
    Err(Error::new(Code::CannotConfine, cause).hint(format!("Choose {}.", confinable.join(" or "))))
}

/// Fails if the client is older than the tested version. An older client ignores variables that it
/// does not know, and its flags may restrict less.
pub(super) fn check_version(client: ClientId, vars: &Vars) -> Result<()> {
    let program = launch::check(client, Mode::ReadOnly, vars)?;
    let version = version_of(&program, &variables::without_secrets(vars));
    let (title, tested) = (client.title(), clients::tested_version(client).unwrap_or_default());
    let upgrade = format!("Install {title} {tested} or later.");
    let (cause, hint) = match version {
        Ok(version) if !is_newer(tested, &version) => return Ok(()),
        Ok(version) => (format!("{title} {version} is too old to be confined"), upgrade),
        Err(why @ NoVersion::TooSlow) => (why.cause(&program), NoVersion::IF_TOO_SLOW.to_owned()),
        Err(why) => (why.cause(&program), upgrade),
    };
    Err(Error::new(Code::CannotConfine, cause).hint(hint))
}

/// Resolves links in the part of `path` that exists. A client creates its folder only on first use.
fn resolved(path: &Path) -> PathBuf {
    let through =
        |start: &Path| Some(fs::canonicalize(start).ok()?.join(path.strip_prefix(start).ok()?));
    path.ancestors().find_map(through).unwrap_or_else(|| path.to_owned())
}
