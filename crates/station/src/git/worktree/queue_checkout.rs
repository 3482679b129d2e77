//! A merge queue's checkout, where hooks and the check run on each tree in turn.
//!
//! It has two Git directories. Crewline's own is outside the checkout, and shares the user's objects
//! without being listed among their worktrees. The commands get a throwaway `.git`, which they may
//! write to, and which Crewline never runs Git in.

use std::fs;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crewline_protocol::{Error, Result};

use super::remove::delete_folder;
use super::snapshot::copy_index;
use super::untracked::DEPENDENCY_FOLDERS;
use super::{Kind, Target, Worktree};
use crate::git::credentials;
use crate::sys::files;
use crate::sys::process::Vars;

const MAX_MESSAGE_BYTES: u64 = 64 << 10;

impl Worktree {
    /// The path of the file that holds the commit message for hooks, from the top of the checkout.
    pub const MESSAGE_FILE: &str = ".git/COMMIT_EDITMSG";

    /// Describes the checkout of the queue that is kept in `folder`. It need not exist yet.
    pub fn of_queue(folder: &Path, target: &Target) -> Self {
        // Some tools name a project after its folder.
        let path =
            folder.join("checkout").join(target.source.file_name().unwrap_or("project".as_ref()));
        Self {
            preparation: Self::load(&path).map(|it| it.preparation).unwrap_or_default(),
            path,
            branch: target.branch.clone(),
            source: target.source.clone(),
            git_dir: folder.join("git"),
            common_dir: target.common_dir.clone(),
            base: String::new(),
            source_branch: None,
            kind: Kind::Queue,
            scratch_index: None,
        }
    }

    /// Deletes everything in the checkout, build output included.
    pub fn wipe(&mut self) -> Result<()> {
        self.preparation = Default::default();
        self.delete_record()?;
        delete_folder(&self.git_dir).and_then(|()| delete_folder(&self.path))
    }

    /// Makes the files those of `tree`. Ignored files, installed dependencies and `kept` stay, and a
    /// file that has not changed keeps its time, so that builds stay incremental.
    pub async fn reset_to(
        &self,
        head: &str,
        tree: &str,
        kept: &[PathBuf],
        vars: &Vars,
    ) -> Result<()> {
        [&self.path, &self.git_dir].iter().try_for_each(|folder| files::make_private(folder))?;
        write(&self.git_dir.join("HEAD"), head)?;
        write(&self.git_dir.join("commondir"), self.common_dir.as_os_str().as_bytes())?;
        // Only this queue uses the index, so a lock is from a Git that was killed.
        files::remove_all(&self.git_dir.join("index.lock"))?;
        let reset = [
            "-c",
            "core.splitIndex=false",
            "read-tree",
            "--reset",
            "-u",
            "--no-sparse-checkout",
            "--no-recurse-submodules",
            tree,
        ];
        self.git(vars).text(&reset).await?;
        let strays = self.strays(vars).await?.into_iter().filter(|path| !kept.contains(path));
        strays.into_iter().try_for_each(|path| delete_folder(&self.path.join(path)))
    }

    /// Lists the files that are neither tracked, ignored nor installed dependencies.
    pub async fn strays(&self, vars: &Vars) -> Result<Vec<PathBuf>> {
        let mut list =
            Vec::from(["ls-files", "-z", "--others", "--exclude-standard"].map(String::from));
        list.extend(DEPENDENCY_FOLDERS.iter().map(|name| format!("--exclude={name}")));
        Ok(self
            .git(vars)
            .paths(&list)
            .await?
            .iter()
            .map(|path| path.components().collect())
            .collect())
    }

    /// Checks the submodules out again, at the commits that the index has.
    pub async fn renew_submodules(&mut self, vars: &Vars) -> Result<Option<String>> {
        self.preparation.submodules.clear();
        for entry in self.git(vars).index().await?.iter().filter(|entry| entry.is_submodule) {
            delete_folder(&self.path.join(&entry.path))?;
            files::make_private(&self.path.join(&entry.path))?;
        }
        self.check_out_submodules(vars).await
    }

    /// Makes the commands' `.git` anew, with `head` checked out and the current files staged.
    pub async fn show_as(&self, head: &str, vars: &Vars) -> Result<()> {
        let dir = self.path.join(".git");
        delete_folder(&dir)?;
        ["refs", "objects/info"]
            .iter()
            .try_for_each(|folder| files::make_private(&dir.join(folder)))?;
        // Tools read a version from the tags, or compare with the target.
        let branch = format!("refs/heads/{}", self.branch);
        let refs = ["for-each-ref", "--format=%(objectname) %(refname)", &branch, "refs/tags/"];
        write(&dir.join("packed-refs"), self.repository(vars).bytes(&refs, &[]).await?)?;
        write(&dir.join("HEAD"), head)?;
        write(
            &dir.join("objects/info/alternates"),
            self.common_dir.join("objects").as_os_str().as_bytes(),
        )?;
        let users = self
            .common_dir
            .join("config")
            .display()
            .to_string()
            .replace('\\', r"\\")
            .replace('"', "\\\"");
        let format = if head.len() > 40 { "[extensions]\nobjectFormat = sha256\n" } else { "" };
        let core = "[core]\nrepositoryFormatVersion = 1\nbare = false\nfsmonitor = false\nsparseCheckout = false\n";
        write(&dir.join("config"), format!("[include]\npath = \"{users}\"\n{core}{format}"))?;
        let copied = copy_index(&self.common_dir.join("shallow"), &dir.join("shallow"))
            .and_then(|()| copy_index(&self.git_dir.join("index"), &dir.join("index")));
        copied.map_err(|cause| Error::file("write", &dir, cause))
    }

    /// Returns the tree with what hooks have done to `tree`: edits, and the new files that they staged.
    pub async fn tree_after_hooks(&self, tree: &str, vars: &Vars) -> Result<String> {
        self.check_filters(vars).await?;
        let git = self.git(vars);
        let mut paths =
            git.paths(&["diff-files", "-z", "--name-only", "--ignore-submodules=all"]).await?;
        if let Some(theirs) = self.plain_file(".git/index") {
            let added =
                ["diff-index", "--cached", "-z", "--name-only", "--diff-filter=A", tree, "--"];
            let added = self.git(vars).with_index(Some(&theirs)).paths(&added).await?;
            let is_safe = |path: &PathBuf| {
                !self.preparation.copied.contains_key(path)
                    && credentials::check_file(&self.path.join(path)).is_none()
            };
            paths.extend(added.into_iter().filter(is_safe));
        }
        let add =
            ["-c", "core.splitIndex=false", "update-index", "--add", "--remove", "-z", "--stdin"];
        git.with_paths(&add, &paths).await?;
        git.text(&["write-tree"]).await
    }

    pub fn write_message(&self, message: &str) -> Result<()> {
        write(&self.path.join(Self::MESSAGE_FILE), format!("{message}\n"))
    }

    /// Reads the commit message as hooks have left it.
    pub fn read_message(&self) -> Option<String> {
        let (file, mut text) =
            (fs::File::open(self.plain_file(Self::MESSAGE_FILE)?).ok()?, String::new());
        file.take(MAX_MESSAGE_BYTES).read_to_string(&mut text).ok()?;
        Some(text.trim().to_owned()).filter(|text| !text.is_empty())
    }

    /// Returns the path of a regular file. A command could have made it a link to a hidden one.
    fn plain_file(&self, relative: &str) -> Option<PathBuf> {
        let has_link = Path::new(relative).ancestors().any(|it| self.path.join(it).is_symlink());
        Some(self.path.join(relative)).filter(|path| !has_link && path.is_file())
    }
}

fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    fs::write(path, bytes).map_err(|cause| Error::file("write", path, cause))
}
