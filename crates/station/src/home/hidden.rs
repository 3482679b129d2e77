//! What a turn may not read: the Crewline home, other than the agent's own worktree.
//!
//! Clients differ in how they can be told that, so it comes in three forms. Use the first that a
//! client can follow: [`folders`](HiddenHome::folders), [`patterns`](HiddenHome::patterns) or
//! [`parts`](HiddenHome::parts).

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::{Home, folder};

pub struct HiddenHome {
    /// The home, with links resolved.
    home: Home,
    /// The folder of worktrees, if the user has moved it out of the home and left a link.
    moved: Option<PathBuf>,
    /// The worktree that the agent works in.
    pub own: Option<PathBuf>,
}

impl HiddenHome {
    /// Finds what to hide from an agent that works in `cwd`.
    pub fn new(home: &Home, cwd: &Path) -> Self {
        let home = Home(folder::resolved(home.path()));
        let (worktrees, cwd) = (folder::resolved(&home.worktrees()), folder::resolved(cwd));
        // A worktree is `worktrees/TEAM/NAME`.
        let own = cwd.ancestors().find(|it| it.ancestors().nth(2) == Some(&worktrees));
        let moved = Some(worktrees).filter(|it| !it.starts_with(home.path()));
        Self { home, moved, own: own.map(Path::to_owned) }
    }

    /// Whether `path`, whose links are resolved, is hidden.
    pub fn contains(&self, path: &Path) -> bool {
        self.folders().iter().any(|hidden| path.starts_with(hidden))
            && !self.own.as_ref().is_some_and(|own| path.starts_with(own))
    }

    /// Whether `path`, whose links are resolved, is hidden or holds something that is.
    pub fn overlaps(&self, path: &Path) -> bool {
        self.contains(path) || self.folders().iter().any(|hidden| hidden.starts_with(path))
    }

    /// The hidden folders, whole, for a client that can allow the agent's worktree inside them.
    pub fn folders(&self) -> Vec<PathBuf> {
        self.moved.iter().cloned().chain([self.home.path().to_owned()]).collect()
    }

    /// Globs that match everything hidden, for a client that checks each path as it is opened.
    /// `negation` is the character that negates a class in the client's globs.
    ///
    /// Each glob also needs a form that ends in `/**`. None matches a folder above the worktree, so
    /// its path can still be resolved.
    pub fn patterns(&self, negation: char) -> Vec<String> {
        let whole = self.folders_without_own().map(|path| escaped(&path.to_string_lossy()));
        let beside = |kept: &Path| {
            let parent = escaped(&kept.parent().unwrap_or(kept).to_string_lossy());
            let name = kept.file_name().unwrap_or_default().to_string_lossy();
            Vec::from_iter(other_names(&name, negation).iter().map(|it| format!("{parent}/{it}")))
        };
        whole.chain(self.path_to_own().flat_map(beside)).collect()
    }

    /// The hidden files and folders as they are now, for a client that can only be denied paths.
    ///
    /// This list lacks any worktree that is made later. Also, bubblewrap fails to start a command if
    /// a listed path is deleted just as it is being hidden.
    pub fn parts(&self) -> Vec<PathBuf> {
        let home = &self.home;
        let Some(own) = &self.own else { return self.folders() };
        let parents = self.path_to_own().filter_map(Path::parent);
        let entries = parents.flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
        // A file that holds a secret may be created while the turn runs.
        let later = [
            home.token(),
            home.pairing(),
            home.sign_in_page(),
            home.connections(),
            home.runs(),
            home.activity(),
        ];
        let later = later.into_iter().filter(|_| self.moved.is_none());
        let all = BTreeSet::from_iter(entries.chain(later).chain(self.folders_without_own()));
        all.into_iter().filter(|path| !own.starts_with(path) && !path.is_symlink()).collect()
    }

    fn folders_without_own(&self) -> impl Iterator<Item = PathBuf> {
        let holds_own =
            |hidden: &PathBuf| self.own.as_ref().is_some_and(|it| it.starts_with(hidden));
        self.folders().into_iter().filter(move |hidden| !holds_own(hidden))
    }

    /// The agent's worktree, and each folder between it and the hidden folder that holds it.
    fn path_to_own(&self) -> impl Iterator<Item = &Path> {
        let top = self.moved.as_deref().unwrap_or(self.home.path());
        self.own.iter().flat_map(move |own| own.ancestors().take_while(move |it| *it != top))
    }
}

/// Returns globs that match every name but `name`. For `ab` they are `[!a]*`, `a`, `a[!b]*` and
/// `ab?*`.
fn other_names(name: &str, negation: char) -> Vec<String> {
    let mut globs = vec![format!("{}?*", escaped(name))];
    for (at, next) in name.char_indices() {
        let start = escaped(&name[..at]);
        // Even a client that matches bytes or UTF-16 units finds no match in `name` itself.
        globs.extend((!is_special(next)).then(|| format!("{start}[{negation}{next}]*")));
        globs.extend((at > 0).then_some(start));
    }
    globs
}

/// Turns text into a glob that matches it. Clients escape in different ways, so a character that
/// could be special becomes `?`.
fn escaped(text: &str) -> String {
    text.replace(is_special, "?")
}

fn is_special(c: char) -> bool {
    c.is_ascii_punctuation() && !"/._-".contains(c)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether a pattern matches `path`, or a folder above it.
    fn denies(patterns: &[String], path: &Path) -> bool {
        patterns.iter().any(|glob| {
            let regex = glob.replace('.', r"\.").replace('?', "[^/]").replace('*', "[^/]*");
            let regex = regex_lite::Regex::new(&format!("^{regex}(/|$)")).unwrap();
            regex.is_match(&path.to_string_lossy())
        })
    }

    #[test]
    fn patterns_match_everything_but_the_own_worktree_and_the_folders_above_it() {
        let home = Home("/no/such (odd) [home]".into());
        for name in ["ann", "a", "codex-worker-2", "é_新", "𠮷田"] {
            let own = home.worktrees().join("api").join(name);
            let patterns = HiddenHome::new(&home, &own.join("src")).patterns('^');
            for path in own.join("src/file").ancestors() {
                assert!(!denies(&patterns, path), "{path:?}");
            }
            let team =
                ["ap", "api-2", "app", ".deleting-1"].map(|it| format!("worktrees/{it}/{name}"));
            let names =
                [format!("{name}2"), format!(".{name}.json"), "an".into(), "bob/file".into()];
            let names = names.map(|it| format!("worktrees/api/{it}"));
            for path in team.into_iter().chain(names).chain(["token".into(), "work".into()]) {
                assert!(denies(&patterns, &home.path().join(&path)), "{path} beside {name}");
            }
        }
    }
}
