//! The shell of an opencode writer, which runs a command only if the owner has approved it.
//!
//! opencode asks about the programs in a command line. So a line with none, such as `> FILE`, would
//! run without a request. This shell also keeps the account's keys from commands.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crewline_protocol::ops::PermissionRequest;
use crewline_protocol::{Error, Result};

use super::super::Flavor;
use crate::client::headless::adapter::LaunchContext;
use crate::sys::process::var;
use crate::util::shell_word;

/// The start of the name of a file that holds one approved command.
const APPROVED: &str = "approved-";
const REFUSAL: &str = "This command was not approved";

/// Writes the shell, and returns its path. `configured` is the shell in the user's config.
pub fn write(
    flavor: &'static Flavor,
    context: &LaunchContext,
    configured: Option<&str>,
) -> Result<String> {
    let is_posix = |shell: &&str| {
        ["bash", "zsh", "sh", "dash", "ksh"].iter().any(|it| Path::new(shell).ends_with(it))
    };
    let shell = configured.or(var(&context.vars, "SHELL")).filter(is_posix).unwrap_or("bash");
    let mut secrets = context.account_secrets(&super::OpencodeDriver(flavor));
    secrets.extend(["SERVER_PASSWORD", super::config::CONTENT].map(|name| flavor.var(name)));
    let secrets: String = secrets.iter().map(|name| format!(" -u {}", shell_word(name))).collect();
    let script = format!(
        r#"#!/bin/sh
for command; do :; done
for file in {approved}*; do
    if printf %s "$command" | cmp -s - "$file" && rm -- "$file" 2>/dev/null; then
        exec env{secrets} {shell} "$@"
    fi
done
echo '{REFUSAL}, since it names no program to ask about.' >&2
exit 126
"#,
        approved = shell_word(&context.scratch.join(APPROVED).to_string_lossy()),
        shell = shell_word(shell),
    );
    // opencode tells its model which shell this is by the file's name.
    let path = context.file(shell.rsplit('/').next().unwrap_or(shell), &script)?;
    let made = std::fs::set_permissions(&path, PermissionsExt::from_mode(0o700));
    made.map(|()| path.clone()).map_err(|cause| Error::file("write", path.as_ref(), cause))
}

/// Lets the shell run the request's command once.
pub fn allow(context: &LaunchContext, request: &PermissionRequest) -> Result<()> {
    let name = format!("{APPROVED}{:x}", fastrand::u64(..));
    request.command.iter().try_for_each(|command| context.file(&name, command).map(drop))
}
