//! Files that `install` must not or cannot change, and what their owner can add to them by hand.
//!
//! Tools such as Nix's Home Manager generate a client's settings and link them in read-only.

use std::path::Path;

use rustix::fs::{Access, access};
use serde_json::{Map, Value};

use super::Action;
use crate::client::setup::servers::Servers;
use crate::sys::files::{follow_links, parse_settings};

/// Returns why `action` cannot be done to a file, or `None` if it can.
///
/// A file is saved by replacing it, which would succeed on a read-only file in a writable folder,
/// and root may write anywhere. So a read-only mode is honoured even where it is not enforced.
pub fn obstacle(path: &Path, action: Action) -> Option<String> {
    let has_read_only_mode = |it: &Path| it.metadata().is_ok_and(|it| it.permissions().readonly());
    let target = follow_links(path);
    if action != Action::Remove && has_read_only_mode(&target) {
        return Some("it is read-only".into());
    }
    let folder = target.ancestors().skip(1).find(|it| it.exists())?;
    (has_read_only_mode(folder) || access(folder, Access::WRITE_OK).is_err())
        .then(|| format!("the folder {} is read-only", folder.display()))
}

/// Returns what Crewline would add to a file, as a document of its own to merge into that file.
pub fn entry_to_add(
    servers: &Servers,
    path: &Path,
    current: Option<&str>,
    wanted: &str,
) -> Option<String> {
    servers.entry_alone(path, wanted).or_else(|| {
        let added = additions(&parse_settings(current?).ok()?, &parse_settings(wanted).ok()?)?;
        Some(format!("{added:#}\n"))
    })
}

/// Returns the fields and list items that `new` has and `old` lacks.
fn additions(old: &Value, new: &Value) -> Option<Value> {
    match (old, new) {
        _ if old == new => None,
        (Value::Object(_), Value::Object(fields)) => {
            let added = fields
                .iter()
                .filter_map(|(key, it)| Some((key.clone(), additions(&old[key], it)?)));
            Some(added.collect::<Map<_, _>>()).filter(|it| !it.is_empty()).map(Value::Object)
        }
        (Value::Array(old), Value::Array(items)) => {
            let added: Vec<_> = items.iter().filter(|it| !old.contains(it)).cloned().collect();
            (!added.is_empty()).then(|| added.into())
        }
        _ => Some(new.clone()),
    }
}
