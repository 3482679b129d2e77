//! The files that the user has told Codex not to read, which are kept out of attachments.

use std::path::PathBuf;

use crewline_protocol::Result;
use toml_edit::{DocumentMut, Item};

use crate::client::read_rules::SettingsPaths;
use crate::git::globs::Globs;
use crate::home::config;
use crate::sys::files::read_optional;

/// The longest chain of profiles that is followed, in case they extend each other in a cycle.
const MAX_PROFILES: usize = 16;

/// The `filesystem` entries of the `default_permissions` profile, and of those that it extends.
pub fn load(places: &SettingsPaths) -> Result<Globs> {
    let own = places.config_dir("CODEX_HOME", ".codex").join("config.toml");
    let of_projects = places.project_dirs().map(|(source, _)| source.join(".codex/config.toml"));
    let mut documents = Vec::new();
    for file in [own].into_iter().chain(of_projects) {
        let text = read_optional(&file)?.unwrap_or_default();
        documents
            .push(text.parse::<DocumentMut>().map_err(|cause| config::not_toml(&file, &cause))?);
    }
    let profiles = |name: &str| {
        Vec::from_iter(documents.iter().filter_map(|it| it.get("permissions")?.get(name)))
    };
    let default = documents.iter().rev().find_map(|it| it.get("default_permissions")?.as_str());
    let extended =
        |name: &&str| profiles(name).iter().rev().find_map(|it| it.get("extends")?.as_str());
    let names = Vec::from_iter(std::iter::successors(default, extended).take(MAX_PROFILES));

    let mut entries = Vec::new();
    for profile in names.into_iter().rev().flat_map(profiles) {
        for (key, item) in table_entries(profile.get("filesystem")) {
            let bases = match key.strip_prefix("~/") {
                Some(rest) => vec![places.home.join(rest)],
                None if key.ends_with("_roots") && key.starts_with(':') => places.projects.clone(),
                None => vec![PathBuf::from(key)],
            };
            let nested = table_entries(Some(item)).map(|(path, item)| (path, item.as_str()));
            for (path, access) in nested.chain([("", item.as_str())]) {
                let paths = bases.iter().filter(|it| it.is_absolute()).map(|it| it.join(path));
                entries.extend(
                    access
                        .into_iter()
                        .flat_map(|access| paths.clone().map(move |path| (path, access))),
                );
            }
        }
    }
    // The most specific entry wins. An entry that covers the whole checkout is skipped, because the
    // workspace's own access overrides it.
    entries.sort_by_key(|(path, _)| path.components().count());
    let mut globs = Globs::default();
    for (path, access) in entries.iter().filter(|it| !places.projects[0].starts_with(&it.0)) {
        let is_denied = ["deny", "none"].contains(access);
        match path.strip_prefix(&places.projects[0]) {
            Ok(inside) => globs.add(&places.projects[0], &inside.to_string_lossy(), is_denied),
            Err(_) => globs.add("/".as_ref(), &path.to_string_lossy(), is_denied),
        }
    }
    Ok(globs)
}

fn table_entries(item: Option<&Item>) -> impl Iterator<Item = (&str, &Item)> {
    item.and_then(Item::as_table_like).into_iter().flat_map(|table| table.iter())
}
