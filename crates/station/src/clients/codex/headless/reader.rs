//! What a read-only Codex in a worktree can read on Linux, in place of the whole disk.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::path_rules::{
    Access, MINIMAL, Rule, access_to, before_glob, remove_grants, rules_of, set, workspace_roots,
};
use crate::client::headless::adapter::LaunchContext;
use crate::git::worktree::Worktree;
use crate::home::{HiddenHome, folder};
use crate::sandbox;
use crate::sys::files::{in_home, without_dots};
use crate::sys::process::var;

/// Replaces each grant that covers the home with grants for the needed paths inside it. `earlier`
/// is the profile's rules, which are never widened.
pub fn narrow_to_needed_paths(
    profile: &mut Value,
    context: &LaunchContext,
    home: &HiddenHome,
    earlier: &[Rule],
) {
    profile.as_object_mut().and_then(|it| it.remove("extends"));
    remove_grants(profile, context, |path| home.overlaps(path));
    let was_readable = |path: &Path| access_to(path, earlier) != Access::Deny;
    if was_readable(Path::new("/")) {
        set(profile, Path::new(MINIMAL), "read");
    }
    let mut grants = rules_of(profile, context);
    grants.retain(|rule| rule.access != Access::Deny);
    let needed =
        [workspace_roots(profile, context), project(context), settings(context), programs(context)];
    let credentials = credentials(context, earlier);
    // A folder sorts before what it holds. Bubblewrap could not mount on a link inside it.
    for given in spellings(needed.concat()) {
        let rule = Rule::new(given, Access::Read);
        let is_granted = grants.iter().any(|it| rule.given.starts_with(&it.given));
        // A link is mounted as a second view of its target, in which nothing would be denied.
        let would_bypass_a_denial =
            rule.given != rule.path && may_hold_a_denial(&rule.path, earlier);
        if !is_granted
            && !would_bypass_a_denial
            && was_readable(&rule.path)
            && !home.overlaps(&rule.path)
            && !credentials.iter().any(|it| rule.path.starts_with(it))
        {
            set(profile, &rule.given, "read");
            for inside in credentials.iter().filter_map(|it| it.strip_prefix(&rule.path).ok()) {
                set(profile, &rule.given.join(inside), "deny");
            }
            grants.push(rule);
        }
    }
    // The link through which a denial was written may now be missing.
    let denials = earlier.iter().filter(|it| it.access == Access::Deny && it.given != it.path);
    denials.for_each(|rule| set(profile, &rule.path, "deny"));
}

/// Lists the user's credentials, which can lie beside programs, as in `~/.cargo`. Bubblewrap cannot
/// hide a path inside a hidden one, so those are left out.
fn credentials(context: &LaunchContext, earlier: &[Rule]) -> Vec<PathBuf> {
    let mut paths = context.hidden_from_commands(sandbox::credential_files(&context.vars));
    paths.retain(|path| access_to(path, earlier) != Access::Deny);
    paths.sort();
    paths.dedup_by(|inner, outer| inner.starts_with(outer));
    paths
}

fn may_hold_a_denial(path: &Path, rules: &[Rule]) -> bool {
    rules.iter().filter(|rule| rule.access == Access::Deny).any(|rule| {
        let start = folder::resolved(before_glob(&rule.path));
        start.starts_with(path) || path.starts_with(start)
    })
}

/// Returns the paths that exist, each as it is written and with its links resolved. Codex takes a
/// glob only as a denial, so a folder above stands in for a path that looks like one.
fn spellings(paths: Vec<PathBuf>) -> BTreeSet<PathBuf> {
    let absolute = paths.into_iter().filter(|it| it.is_absolute());
    let both =
        absolute.filter_map(|it| Some([it.canonicalize().ok()?, without_dots(&it)])).flatten();
    both.map(|it| before_glob(&it).to_owned()).filter(|it| it.exists()).collect()
}

/// The agent's worktree, and the repository's history.
fn project(context: &LaunchContext) -> Vec<PathBuf> {
    let mut paths = Vec::from_iter(context.hidden_home().own);
    if let Some(worktree) = Worktree::containing(&context.home, &context.binding.cwd) {
        // A repository can borrow its objects from others.
        let objects = worktree.common_dir.join("objects");
        let borrowed = fs::read_to_string(objects.join("info/alternates")).unwrap_or_default();
        paths.extend(borrowed.lines().map(|it| objects.join(it)).chain([worktree.common_dir]));
    }
    paths
}

/// The user's skills, and their settings for Git.
fn settings(context: &LaunchContext) -> Vec<PathBuf> {
    let vars = &context.vars;
    let own = (crate::clients::codex::SETUP.config_dir)(vars);
    let mut paths =
        Vec::from_iter(own.iter().flat_map(|dir| ["skills", "plugins"].map(|it| dir.join(it))));
    paths.push(in_home("~/.agents/skills", vars));
    paths.extend(link_targets(&paths));
    let git = in_home(var(vars, "XDG_CONFIG_HOME").unwrap_or("~/.config"), vars).join("git");
    paths.extend([in_home("~/.gitconfig", vars), git.join("config"), git.join("ignore")]);
    paths
}

/// The programs on `PATH`, with the libraries beside them. Codex also runs itself in the sandbox.
fn programs(context: &LaunchContext) -> Vec<PathBuf> {
    let vars = &context.vars;
    let mut folders = Vec::from_iter(std::env::split_paths(var(vars, "PATH").unwrap_or_default()));
    folders.retain(|it| it.is_absolute());
    let files = [link_targets(&folders), context.running_programs()].concat();
    folders
        .extend(BTreeSet::from_iter(files.iter().filter_map(|it| it.parent()).map(Path::to_owned)));
    let has_libraries_beside = |it: &&PathBuf| it.ends_with("bin") || it.ends_with("shims");
    let above = folders.iter().filter(has_libraries_beside).filter_map(|it| it.parent());
    // The programs in `~/.cargo/bin` only launch these.
    let toolchains = in_home(var(vars, "RUSTUP_HOME").unwrap_or("~/.rustup"), vars);
    [above.map(Path::to_owned).collect(), folders, files, vec![toolchains]].concat()
}

/// Returns what the links in these folders name, and where they finally lead.
fn link_targets(folders: &[PathBuf]) -> Vec<PathBuf> {
    let entries = folders.iter().flat_map(fs::read_dir).flatten().flatten();
    let links = entries.filter(|it| it.file_type().is_ok_and(|kind| kind.is_symlink()));
    let targets = |link: PathBuf| {
        Some([link.parent()?.join(link.read_link().ok()?), link.canonicalize().ok()?])
    };
    links.filter_map(|it| targets(it.path())).flatten().collect()
}
