//! Making a worktree, and undoing that when its spawn fails or is interrupted.

use std::path::{Path, PathBuf};

use crewline_protocol::{Code, Error, Result};
use serde::{Deserialize, Serialize};

use super::preparation::PREPARING;
use super::{FolderLock, Git, Kind, Worktree, is_same, linked_worktrees, mark_of};
use crate::home::{Home, folder};
use crate::sys::process::{RUN_VAR, Tree, Vars};
use crate::util::slow;

/// The state of a checkout at the time that a worktree is requested.
pub struct Source {
    top: PathBuf,
    common_dir: PathBuf,
    head: String,
    branch: Option<String>,
    /// The caller's folder within the checkout, if it is not the top and the commit has it.
    pub subfolder: Option<String>,
    /// Whether the commit is on one of the owner's own branches, and not only on an agent's.
    pub is_owners_commit: bool,
    /// A sentence for each thing in the caller's checkout that the worktree will lack.
    pub lacks: Vec<String>,
    /// The agent names that already have a branch.
    pub taken: Vec<String>,
    /// The repository's lock, which keeps `taken` accurate until the new branch is created.
    lock: FolderLock,
}

/// A worktree that is about to be created. The plan is saved first, to allow rollback after a
/// crash.
#[derive(Clone, Serialize, Deserialize)]
pub struct Plan {
    path: PathBuf,
    branch: String,
    source: PathBuf,
    common_dir: PathBuf,
    base: String,
    source_branch: Option<String>,
}

impl Source {
    /// Describes the checkout that holds `cwd`. The worktree starts at `from`, or else at `HEAD`.
    pub async fn at(cwd: &Path, from: Option<&str>, home: &Home, vars: &Vars) -> Result<Self> {
        let refused = |why| Error::new(Code::NotARepository, format!("{} {why}", cwd.display()));
        let host = Worktree::containing(home, cwd);
        let (top, common_dir) = match &host {
            Some(host) => (host.source.clone(), host.common_dir.clone()),
            None => {
                let top =
                    folder::checkout(cwd).ok_or_else(|| refused("is in no Git repository"))?;
                (top, folder::of(cwd).root.into())
            }
        };
        let git = host.as_ref().map_or_else(|| Git::at(&top, vars), |host| host.git(vars));
        let start = from.unwrap_or("HEAD");
        let resolve = [
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &format!("{start}^{{commit}}"),
        ];
        let head = git.find(&resolve).await?.ok_or_else(|| match from {
            None => refused("has no commit yet"),
            Some(from) => Error::new(
                Code::InvalidInput,
                format!("`{from:.80}` names no commit in this repository"),
            )
            .hint("Give a branch, a tag or a commit. A remote's branch is written as origin/NAME."),
        })?;
        let name =
            ["rev-parse", "--verify", "--quiet", "--symbolic-full-name", "--end-of-options", start];
        let branch = git.find(&name).await?.filter(|name| name.starts_with("refs/"));
        let owners =
            ["--exclude=crewline/*", "--branches", "--exclude=*/crewline/*", "--remotes", "--tags"];
        let not_owners = [&["rev-list", "-1", &head, "--not"][..], &owners].concat();
        let is_owners_commit = git.text(&not_owners).await?.is_empty();

        let mut lacks = Vec::new();
        let checkout = folder::resolved(host.as_ref().map_or(&top, |host| &host.path));
        let inside = folder::resolved(cwd)
            .strip_prefix(checkout)
            .ok()
            .and_then(Path::to_str)
            .map(str::to_owned);
        let mut subfolder = inside.filter(|path| !path.is_empty());
        if let Some(path) = &subfolder
            && git.text(&["cat-file", "-t", &format!("{head}:{path}")]).await.ok().as_deref()
                != Some("tree")
        {
            lacks.push(format!("Its commit has no folder {path}, so it starts at the top."));
            subfolder = None;
        }
        let status =
            ["status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=all"];
        let is_work = |line: &String| {
            ![".crewline.toml", ".worktreeinclude"].contains(&line.get(3..).unwrap_or_default())
        };
        if from.is_none() && git.lines(&status).await.is_ok_and(|lines| lines.iter().any(is_work)) {
            lacks.push("Your uncommitted edits are not in its worktree.".into());
        }
        let lock = FolderLock::take(&common_dir).await?;
        let taken = ["for-each-ref", "--format=%(refname:lstrip=3)", "refs/heads/crewline/"];
        let taken = git.lines(&taken).await?;
        Ok(Self { top, common_dir, head, branch, subfolder, is_owners_commit, lacks, taken, lock })
    }

    /// Names the branch that the work is for, where the worktree starts from a bare commit.
    pub fn set_branch(&mut self, branch: &str) {
        self.branch = Some(format!("refs/heads/{branch}"));
    }

    /// Plans the worktree of an agent whose folder is `cwd`. A path in use is refused, since a
    /// rollback deletes whatever is there.
    pub fn plan(self, branch: &str, cwd: &Path) -> Result<(Plan, FolderLock)> {
        let depth = self.subfolder.as_ref().map_or(0, |it| Path::new(it).iter().count());
        let path = cwd.ancestors().nth(depth).unwrap_or(cwd);
        let Self { top: source, common_dir, head: base, branch: source_branch, lock, .. } = self;
        let (path, branch) = (path.to_owned(), branch.to_owned());
        let plan = Plan { path, branch, source, common_dir, base, source_branch };
        if plan.path.symlink_metadata().is_ok() || plan.git_dir().is_some() {
            let cause = format!("an earlier worktree still has the folder {}", plan.path.display());
            let name = plan.path.file_name().unwrap_or_default().display();
            return Err(Error::new(Code::BranchExists, cause)
                .hint(format!("Choose another name, or run `crewline rm {name} --worktree`.")));
        }
        Ok((plan, lock))
    }
}

impl Plan {
    pub async fn carry_out(&self, repository_lock: FolderLock, vars: &Vars) -> Result<Worktree> {
        let mut vars = vars.clone();
        vars.insert(RUN_VAR.into(), mark_of(&self.path));
        let path = self.path.to_string_lossy();
        let add =
            ["worktree", "add", "--quiet", "--no-checkout", "-b", &self.branch, &path, &self.base];
        // Run in the checkout if it still exists, since Git copies its sparse-checkout settings.
        let git = match self.source.exists() {
            true => Git::at(&self.source, &vars),
            false => Git::in_git_dir(&self.common_dir, &vars),
        };
        git.text(&add).await?;
        let git_dir = self.git_dir().ok_or_else(|| Error::internal("Git made no worktree"))?;
        drop(repository_lock);
        let worktree = self.worktree(git_dir);
        // `git worktree add` would run this itself. It is separate so that it runs without the
        // lock.
        let check_out = ["reset", "--quiet", "--hard", "--no-recurse-submodules"];
        slow::step("checking out the worktree", worktree.git(&vars).text(&check_out)).await?;
        worktree.save_record().map(|()| worktree)
    }

    /// Removes a partly or fully created worktree, unless somebody has worked in it since.
    pub async fn undo(&self, vars: &Vars) -> Result<()> {
        // Git outlives a killed daemon and would keep writing files, so end it first.
        let mark = mark_of(&self.path);
        Tree::marked(move |it| it == mark).end().await;
        // Git writes the index once it has checked everything out.
        let is_complete = |git_dir: &PathBuf| {
            git_dir.join("index").exists()
                && !["locked", PREPARING].iter().any(|it| git_dir.join(it).exists())
        };
        let git_dir = self.git_dir();
        let mut worktree = self.worktree(git_dir.clone().unwrap_or_default());
        worktree.preparation =
            Worktree::load(&self.path).map(|it| it.preparation).unwrap_or_default();
        // Preparing can merge other branches, whose commits are not work of this one.
        let is_preparing = git_dir.as_ref().is_some_and(|it| it.join(PREPARING).exists());
        let is_used = !is_preparing
            && worktree.tip(vars).await.is_ok_and(|tip| tip.is_some_and(|it| it != self.base))
            || git_dir.as_ref().is_some_and(is_complete)
                && worktree.check_files_saved(vars).await.is_err();
        if is_used { worktree.save_record() } else { worktree.remove(vars).await.map(drop) }
    }

    fn git_dir(&self) -> Option<PathBuf> {
        linked_worktrees(&self.common_dir).find(|it| is_same(&it.1, &self.path)).map(|it| it.0)
    }

    fn worktree(&self, git_dir: PathBuf) -> Worktree {
        let Self { path, branch, source, common_dir, base, source_branch } = self.clone();
        Worktree {
            path,
            branch,
            source,
            git_dir,
            common_dir,
            base,
            source_branch,
            preparation: Default::default(),
            kind: Kind::Spawned,
            scratch_index: None,
        }
    }
}
