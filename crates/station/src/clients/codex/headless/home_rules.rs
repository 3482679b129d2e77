//! The rules of a permission profile that hide the Crewline home, but not the agent's worktree.
//!
//! Other worktrees come and go during a turn, so they are never named. What is done instead depends
//! on Codex's sandbox:
//!
//! - On Linux it allows a writable folder inside a denied one, so a writer is denied the whole home.
//! - It does not allow a folder there that is only readable. So a reader is given a list of what it
//!   may read, in place of the whole disk.
//! - On macOS, Git could not resolve a path inside a denied folder. But globs cost nothing there,
//!   whereas on Linux Codex lists every file that they match before each command.

use std::fs;
use std::path::{Path, PathBuf};

use crewline_protocol::{Code, Error, Result};
use serde_json::Value;

use crate::client::headless::adapter::LaunchContext;
use crate::client::headless::turn_log::text;
use crate::git::worktree::Worktree;
use crate::home::{HiddenHome, folder};
use crate::sys::files::in_home;
use crate::sys::platform::IS_MACOS;
use crate::sys::process::var;

/// The key for the system's programs, libraries and settings.
const MINIMAL: &str = ":minimal";
/// The folders that [`MINIMAL`] stands for on Linux.
const SYSTEM_FOLDERS: [&str; 7] = ["/bin", "/etc", "/lib", "/lib64", "/nix/store", "/sbin", "/usr"];

/// One path of a profile, with links resolved, and the access to it.
struct Rule {
    path: PathBuf,
    access: Access,
}

/// Of two rules for one path, the later of these wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Access {
    Read,
    Write,
    Deny,
}

pub fn hide_home(profile: &mut Value, context: &LaunchContext) -> Result<()> {
    let home = context.hidden_home();
    if let Some(path) = home.folders().iter().find(|it| is_glob(it)) {
        let cause = format!("Codex would take {} for a pattern, and not hide it", path.display());
        let hint = "Set CREWLINE_HOME to a path with none of the characters * ? [ ] in it.";
        return Err(Error::new(Code::CannotRestrict, cause).hint(hint));
    }
    let rules = rules_of(profile, context);
    remove_grants(profile, context, |path| home.contains(path));
    let denied = match &home.own {
        None => home.folders(),
        Some(_) if IS_MACOS => {
            let globs = home.patterns('!').into_iter();
            globs.flat_map(|glob| [format!("{glob}/**").into(), glob.into()]).collect()
        }
        Some(own) if access_to(own, &rules) == Access::Write => {
            set(profile, own, "write");
            home.folders()
        }
        Some(_) => {
            list_what_is_readable(profile, context, &home, &rules);
            let exposes_home = |it: &Rule| it.access != Access::Deny && home.overlaps(&it.path);
            // Denying any path keeps Codex from running a command outside its sandbox.
            let token = folder::resolved(&context.home.token());
            if rules_of(profile, context).iter().any(exposes_home) {
                home.parts()
            } else {
                vec![token]
            }
        }
    };
    denied.iter().for_each(|path| set(profile, path, "deny"));
    Ok(())
}

/// Replaces each grant that includes the home with those of the needed folders that it included.
fn list_what_is_readable(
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
    let needed = needed_folders(context, home);
    // Codex takes a glob only as a denial.
    for path in needed.iter().filter_map(|it| it.ancestors().find(|it| !is_glob(it))) {
        let is_lost = access_to(path, &rules_of(profile, context)) == Access::Deny;
        if is_lost && was_readable(path) && !home.overlaps(path) {
            set(profile, path, "read");
        }
    }
}

/// Lists what a reader needs besides the system's folders: its worktree and the repository's
/// history, its skills, and the programs on `PATH` with the libraries beside them. Codex also runs
/// its own program inside the sandbox.
fn needed_folders(context: &LaunchContext, home: &HiddenHome) -> Vec<PathBuf> {
    let vars = &context.vars;
    let mut folders = Vec::from_iter(home.own.clone());
    if let Some(worktree) = Worktree::containing(&context.home, &context.binding.cwd) {
        // A repository can borrow its objects from others.
        let objects = worktree.common_dir.join("objects");
        let borrowed = fs::read_to_string(objects.join("info/alternates")).unwrap_or_default();
        folders.extend(borrowed.lines().map(|it| objects.join(it)).chain([worktree.common_dir]));
    }
    let settings = (crate::clients::codex::SETUP.config_dir)(vars);
    folders.extend(settings.iter().flat_map(|dir| ["skills", "plugins"].map(|it| dir.join(it))));
    folders.push(in_home("~/.agents/skills", vars));
    let running = context.running_programs();
    let on_path = std::env::split_paths(var(vars, "PATH").unwrap_or_default());
    for programs in on_path.chain(running.iter().filter_map(|it| it.parent()).map(Path::to_owned)) {
        let has_libraries_beside = programs.ends_with("bin") || programs.ends_with("shims");
        folders.extend(programs.parent().filter(|_| has_libraries_beside).map(Path::to_owned));
        folders.push(programs);
    }
    let absolute = folders.iter().chain(&running).filter(|it| it.is_absolute());
    absolute.filter_map(|it| it.canonicalize().ok()).collect()
}

fn is_glob(path: &Path) -> bool {
    path.to_string_lossy().contains(['*', '?', '[', ']'])
}

fn set(profile: &mut Value, path: &Path, access: &str) {
    profile["filesystem"][path.to_string_lossy().as_ref()] = access.into();
}

/// The rule for the longest path decides.
fn access_to(path: &Path, rules: &[Rule]) -> Access {
    let matching = rules.iter().filter(|rule| path.starts_with(&rule.path));
    let deciding = matching.max_by_key(|rule| (rule.path.components().count(), rule.access));
    deciding.map_or(Access::Deny, |rule| rule.access)
}

/// Lists a profile's rules, with those of the built-in profile that it extends.
fn rules_of(profile: &Value, context: &LaunchContext) -> Vec<Rule> {
    let mut rules = Vec::new();
    for (key, value) in profile["filesystem"].as_object().into_iter().flatten() {
        let nested = value.as_object().into_iter().flatten().map(|(it, access)| (&**it, access));
        for (inside, access) in nested.chain(value.is_string().then_some(("", value))) {
            let paths = folders_of(key, profile, context).into_iter().map(|it| it.join(inside));
            rules.extend(
                paths.map(|it| Rule { path: folder::resolved(&it), access: parse(access) }),
            );
        }
    }
    let everything = Rule { path: "/".into(), access: Access::Read };
    let workspace = Rule { path: folder::resolved(&context.binding.cwd), access: Access::Write };
    let mut inherited = match text(&profile["extends"]) {
        ":workspace" => vec![everything, workspace],
        ":read-only" => vec![everything],
        _ => Vec::new(),
    };
    inherited.retain(|it| rules.iter().all(|own| own.path != it.path));
    rules.into_iter().chain(inherited).collect()
}

/// Removes the rules that allow a single path, if `is_removed` is true of it.
fn remove_grants(profile: &mut Value, context: &LaunchContext, is_removed: impl Fn(&Path) -> bool) {
    let Some(filesystem) = profile.get_mut("filesystem").and_then(Value::as_object_mut) else {
        return;
    };
    filesystem.retain(|key, value| {
        let Some(base) = folder_of(key, context) else { return true };
        let is_kept = |inside: &str, access: &Value| {
            parse(access) == Access::Deny || !is_removed(&folder::resolved(&base.join(inside)))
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

/// Returns every folder that a key of `filesystem` stands for.
fn folders_of(key: &str, profile: &Value, context: &LaunchContext) -> Vec<PathBuf> {
    match key {
        MINIMAL => SYSTEM_FOLDERS.map(PathBuf::from).into(),
        ":workspace_roots" | ":project_roots" => {
            let more = profile["workspace_roots"].as_object().into_iter().flatten();
            let more = more.filter(|it| it.1 == true).filter_map(|it| folder_of(it.0, context));
            more.chain([context.binding.cwd.clone()]).collect()
        }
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
