//! Reading and changing the rules for paths in a permission profile.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::client::headless::adapter::LaunchContext;
use crate::client::headless::turn_log::text;
use crate::home::folder;
use crate::sys::files::{in_home, without_dots};
use crate::sys::process::var;

/// The key for the system's programs, libraries and settings.
pub const MINIMAL: &str = ":minimal";
/// The folders that [`MINIMAL`] stands for on Linux.
const SYSTEM_FOLDERS: [&str; 7] = ["/bin", "/etc", "/lib", "/lib64", "/nix/store", "/sbin", "/usr"];

/// One path of a profile, and the access to it.
pub struct Rule {
    /// The path with its links resolved.
    pub path: PathBuf,
    /// The path as it was written, which is where Codex mounts it.
    pub given: PathBuf,
    pub access: Access,
}

impl Rule {
    pub fn new(given: PathBuf, access: Access) -> Self {
        // A file's path does not resolve if it ends in a slash.
        let given = without_dots(&given);
        Self { path: folder::resolved(&given), given, access }
    }
}

/// Of two rules for one path, the later of these wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Read,
    Write,
    Deny,
}

/// Returns the part of a path that comes before any glob.
pub fn before_glob(path: &Path) -> &Path {
    path.ancestors().find(|it| !is_glob(it)).unwrap_or(path)
}

pub fn is_glob(path: &Path) -> bool {
    path.to_string_lossy().contains(['*', '?', '[', ']'])
}

pub fn set(profile: &mut Value, path: &Path, access: &str) {
    profile["filesystem"][path.to_string_lossy().as_ref()] = access.into();
}

/// The rule for the longest path decides.
pub fn access_to(path: &Path, rules: &[Rule]) -> Access {
    let matching = rules.iter().filter(|rule| path.starts_with(&rule.path));
    let deciding = matching.max_by_key(|rule| (rule.path.components().count(), rule.access));
    deciding.map_or(Access::Deny, |rule| rule.access)
}

/// Lists a profile's rules, with those of the built-in profile that it extends.
pub fn rules_of(profile: &Value, context: &LaunchContext) -> Vec<Rule> {
    let mut rules = Vec::new();
    for (key, value) in profile["filesystem"].as_object().into_iter().flatten() {
        let nested = value.as_object().into_iter().flatten().map(|(it, access)| (&**it, access));
        for (inside, access) in nested.chain(value.is_string().then_some(("", value))) {
            let paths = folders_of(key, profile, context).into_iter().map(|it| it.join(inside));
            rules.extend(paths.map(|path| Rule::new(path, parse(access))));
        }
    }
    let everything = Rule::new("/".into(), Access::Read);
    let workspace = Rule::new(context.binding.cwd.clone(), Access::Write);
    let mut inherited = match text(&profile["extends"]) {
        ":workspace" => vec![everything, workspace],
        ":read-only" => vec![everything],
        _ => Vec::new(),
    };
    inherited.retain(|it| rules.iter().all(|own| own.path != it.path));
    rules.into_iter().chain(inherited).collect()
}

/// Removes the rules that allow a single path, if `is_removed` is true of it.
pub fn remove_grants(
    profile: &mut Value,
    context: &LaunchContext,
    is_removed: impl Fn(&Path) -> bool,
) {
    let Some(filesystem) = profile.get_mut("filesystem").and_then(Value::as_object_mut) else {
        return;
    };
    filesystem.retain(|key, value| {
        let Some(base) = folder_of(key, context) else { return true };
        let is_kept = |inside: &str, access: &Value| {
            let rule = Rule::new(base.join(inside), parse(access));
            rule.access == Access::Deny || !is_removed(&rule.path)
        };
        match value {
            Value::Object(nested) => {
                nested.retain(|inside, access| is_kept(inside, access));
                !nested.is_empty()
            }
            access => is_kept("", access),
        }
    });
}

fn parse(access: &Value) -> Access {
    match text(access) {
        "read" => Access::Read,
        "write" => Access::Write,
        _ => Access::Deny,
    }
}

/// Returns the agent's folder, and the other folders that the profile counts as its workspace.
pub fn workspace_roots(profile: &Value, context: &LaunchContext) -> Vec<PathBuf> {
    let more = profile["workspace_roots"].as_object().into_iter().flatten();
    let more = more.filter(|it| it.1 == true).filter_map(|it| folder_of(it.0, context));
    more.chain([context.binding.cwd.clone()]).collect()
}

/// Removes the profile's workspace roots of which `is_removed` is true.
pub fn remove_roots(
    profile: &mut Value,
    context: &LaunchContext,
    is_removed: impl Fn(&Path) -> bool,
) {
    if let Some(roots) = profile.get_mut("workspace_roots").and_then(Value::as_object_mut) {
        roots.retain(|key, _| {
            !folder_of(key, context).is_some_and(|it| is_removed(&folder::resolved(&it)))
        });
    }
}

/// Returns every folder that a key of `filesystem` stands for.
fn folders_of(key: &str, profile: &Value, context: &LaunchContext) -> Vec<PathBuf> {
    match key {
        MINIMAL => SYSTEM_FOLDERS.map(PathBuf::from).into(),
        ":workspace_roots" | ":project_roots" => workspace_roots(profile, context),
        _ => Vec::from_iter(folder_of(key, context)),
    }
}

/// Returns the path of a key that stands for a single one.
fn folder_of(key: &str, context: &LaunchContext) -> Option<PathBuf> {
    let path = match key {
        ":root" => "/",
        ":slash_tmp" => "/tmp",
        ":tmpdir" => var(&context.vars, "TMPDIR")?,
        "~" => "~/",
        _ => key,
    };
    Some(in_home(path, &context.vars)).filter(|it| it.is_absolute())
}
