//! Sorting a worktree's new files into those that are committed and those that are left out.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Component, Path, PathBuf};

use crewline_protocol::{Error, Result};

use super::git::{IndexEntry, pathspec};
use super::{Worktree, quote_paths};
use crate::git::credentials;
use crate::sys::process::Vars;

/// Installed dependencies, which are not committed even if no rule ignores them.
pub(super) const DEPENDENCY_FOLDERS: &[&str] = &["node_modules", ".venv", "__pycache__"];

/// Folders that a build or an install recreates. An ignored folder with such a name may be deleted.
const GENERATED_FOLDERS: &str = "node_modules bower_components .pnpm-store .venv venv vendor deps \
    Pods target dist build _build .build obj zig-out .zig-cache .dart_tool .gradle .next .nuxt \
    .svelte-kit .turbo .parcel-cache .cache __pycache__ .pytest_cache .mypy_cache .ruff_cache \
    .tox .nox coverage htmlcov .nyc_output";
const GENERATED_FILES: &str = ".DS_Store .coverage .eslintcache next-env.d.ts Cargo.lock \
    package-lock.json";
const GENERATED_EXTENSIONS: &str = "pyc pyo o class tsbuildinfo egg-info";

/// The files of a worktree that are in no commit. Paths are relative to its top.
#[derive(Default)]
pub struct Untracked {
    pub to_commit: Vec<PathBuf>,
    pub credentials: Vec<PathBuf>,
    /// Symlinks that lead out of the worktree, and so mean nothing in another checkout.
    pub outside_links: Vec<PathBuf>,
    pub dependencies: BTreeSet<PathBuf>,
    /// New nested repositories, and submodules that have been worked in.
    pub repositories: Vec<PathBuf>,
    /// What Git ignores, apart from dependencies and build output.
    pub ignored: Vec<PathBuf>,
}

impl Untracked {
    /// Lists the `node_modules` folders that no rule ignores and no install would recreate.
    pub fn handmade_dependencies(&self, top: &Path) -> Vec<PathBuf> {
        let is_handmade = |dir: &&PathBuf| {
            let dir = top.join(dir);
            dir.ends_with("node_modules")
                && !dir.is_symlink()
                && !dir.with_file_name("package.json").exists()
        };
        self.dependencies.iter().filter(is_handmade).cloned().collect()
    }

    pub fn left_out_apart_from_ignored(self) -> Vec<String> {
        Self { ignored: Vec::new(), dependencies: BTreeSet::new(), ..self }.left_out()
    }

    /// Names what is left out, with a phrase for each reason.
    pub fn left_out(&self) -> Vec<String> {
        let dependencies = Vec::from_iter(self.dependencies.iter().cloned());
        let groups = [
            ("possible credentials", &self.credentials),
            ("links that lead outside", &self.outside_links),
            ("installed dependencies", &dependencies),
            ("repositories within it", &self.repositories),
            ("ignored files", &self.ignored),
        ];
        let groups = groups.into_iter().filter(|(_, paths)| !paths.is_empty());
        groups.map(|(what, paths)| format!("{what} ({})", quote_paths(paths))).collect()
    }
}

impl Worktree {
    /// Sorts the files that Git does not track, and the new files in `staged`.
    pub(super) async fn untracked(
        &self,
        index: &[IndexEntry],
        staged: &[PathBuf],
        vars: &Vars,
    ) -> Result<Untracked> {
        let mut list: Vec<OsString> =
            ["ls-files", "-z", "--others", "--exclude-standard"].map(Into::into).into();
        for file in self.ignore_files_of_source(vars).await? {
            list.push(pathspec("--exclude-from=", &file));
        }
        let mut new = self.git(vars).paths(&list).await?;
        list.extend(["--ignored".into(), "--directory".into()]);
        let ignored = self.git(vars).paths(&list).await?;

        let was_staged: HashSet<_> = staged.iter().collect();
        let tracked = index.iter().filter(|entry| !was_staged.contains(&entry.path));
        let vendored: HashSet<_> = tracked.filter_map(|it| dependency_folder(&it.path)).collect();
        let submodules = index.iter().filter(|it| it.is_submodule).map(|it| it.path.clone());
        let submodules: Vec<_> = submodules.collect();
        new.extend(staged.iter().filter(|path| !submodules.contains(path)).cloned());
        let worktree = self.clone();
        let sorting = tokio::task::spawn_blocking(move || {
            let (top, unchanged) = (worktree.path.clone(), worktree.unchanged_copies());
            let is_filled =
                |dir: &PathBuf| top.join(dir).read_dir().is_ok_and(|mut it| it.next().is_some());
            let is_work = |dir: &PathBuf| is_filled(dir) && !worktree.is_unchanged_submodule(dir);
            let repositories = submodules.into_iter().filter(is_work).collect();
            let ignored = innermost(ignored)
                .filter(|path| contains_work(&top.join(path), &unchanged))
                .collect();
            let mut sorted = Untracked { repositories, ignored, ..Untracked::default() };
            for path in new {
                match dependency_folder(&path).filter(|dir| !vendored.contains(dir)) {
                    // A copied file is left out even if the agent has stopped ignoring it.
                    _ if unchanged.contains(&top.join(&path)) => {}
                    _ if worktree.preparation.copied.contains_key(&path) => {
                        sorted.ignored.push(path)
                    }
                    Some(dir) => drop(sorted.dependencies.insert(dir)),
                    None if path.as_os_str().as_encoded_bytes().ends_with(b"/") => {
                        sorted.repositories.push(path.components().collect());
                    }
                    None if leads_outside(&top, &path) => sorted.outside_links.push(path),
                    None if credentials::check_file(&top.join(&path)).is_some() => {
                        sorted.credentials.push(path);
                    }
                    None => sorted.to_commit.push(path),
                }
            }
            sorted
        });
        sorting.await.map_err(Error::internal)
    }

    /// Lists the ignore files that are in the user's checkout but not in the worktree.
    async fn ignore_files_of_source(&self, vars: &Vars) -> Result<Vec<PathBuf>> {
        let configured = self.git(vars).find(&["config", "--path", "core.excludesFile"]).await?;
        let names = configured.map(PathBuf::from).into_iter().chain([".gitignore".into()]);
        let lacking = names.filter(|name| name.is_relative() && !self.path.join(name).exists());
        Ok(lacking.map(|name| self.source.join(name)).filter(|file| file.is_file()).collect())
    }
}

/// Returns `path` up to its first dependency folder, such as `node_modules`, if it has one.
fn dependency_folder(path: &Path) -> Option<PathBuf> {
    let at = path.iter().position(|part| DEPENDENCY_FOLDERS.iter().any(|name| part == *name))?;
    Some(path.iter().take(at + 1).collect())
}

fn leads_outside(top: &Path, link: &Path) -> bool {
    let Ok(target) = fs::read_link(top.join(link)) else { return false };
    let mut depth = link.iter().count() - 1;
    target.components().any(|part| {
        match part {
            Component::Normal(_) => depth += 1,
            Component::CurDir => {}
            Component::ParentDir if depth > 0 => depth -= 1,
            _ => return true,
        }
        false
    })
}

/// Keeps only the paths that a rule matches. Git also lists folders that contain only such paths.
fn innermost(mut paths: Vec<PathBuf>) -> impl Iterator<Item = PathBuf> {
    paths.sort_by(|one, other| other.cmp(one));
    paths.dedup_by(|path, later| later.starts_with(path));
    paths.into_iter().rev()
}

/// Whether an ignored path contains any file that a build, an install or a copy would not recreate.
///
/// A common word such as `build` marks generated files only where a rule ignores it by that name.
fn contains_work(ignored: &Path, unchanged_copies: &HashSet<PathBuf>) -> bool {
    let mut to_visit = vec![ignored.components().collect::<PathBuf>()];
    while let Some(path) = to_visit.pop() {
        let Ok(metadata) = path.symlink_metadata() else { continue };
        let is_in = |list: &str, word: Option<&std::ffi::OsStr>| {
            word.is_some_and(|word| list.split_whitespace().any(|it| word == it))
        };
        let is_generated = is_in(GENERATED_EXTENSIONS, path.extension())
            || is_in(GENERATED_FILES, path.file_name())
            || !metadata.is_file()
                && (path == ignored && is_in(GENERATED_FOLDERS, path.file_name())
                    || DEPENDENCY_FOLDERS.iter().any(|name| path.ends_with(name)))
            || path.ends_with(".husky/_")
            || ["CACHEDIR.TAG", "pyvenv.cfg"].iter().any(|tag| path.join(tag).is_file());
        match fs::read_dir(&path) {
            _ if is_generated || unchanged_copies.contains(&path) => {}
            Ok(entries) if metadata.is_dir() => {
                to_visit.extend(entries.flatten().map(|it| it.path()))
            }
            _ => return true,
        }
    }
    false
}
