//! Reading and writing the files of a checkout, and storing their bytes by hash.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use crewline_protocol::{Error, Result};
use rustix::fs::{Mode, OFlags};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub const BLOBS: &str = "files";
pub const MAX_FILE_BYTES: u64 = 16 << 20;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    File {
        hash: String,
        mode: u32,
    },
    Link(String),
    Absent,
    /// It is too large, unreadable, or neither a file nor a link.
    Skipped,
}

impl Content {
    pub fn hash(&self) -> Option<&str> {
        if let Self::File { hash, .. } = self { Some(hash) } else { None }
    }

    /// Whether two files are the same to Git, which keeps only the executable bit of a mode.
    pub fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::File { hash, mode }, Self::File { hash: other, mode: others }) => {
                hash == other && (mode ^ others) & 0o100 == 0
            }
            _ => self == other,
        }
    }
}

pub struct Blobs {
    pub folder: PathBuf,
    pub added_bytes: u64,
}

impl Blobs {
    pub fn in_folder(dir: &Path) -> Self {
        Self { folder: dir.join(BLOBS), added_bytes: 0 }
    }

    /// Reads a file of the checkout, and stores its bytes.
    pub fn store(&mut self, top: &Path, path: &str) -> Result<Content> {
        let (content, bytes) = read(top, path);
        if let Some(blob) =
            content.hash().map(|hash| self.folder.join(hash)).filter(|it| !it.exists())
        {
            // This is not synced, which would be slow. `load` detects a file that a crash has damaged.
            replace(&blob, &bytes, 0o600, false)
                .map_err(|cause| Error::file("write", &blob, cause))?;
            self.added_bytes += bytes.len() as u64;
        }
        Ok(content)
    }

    pub fn load(&self, hash: &str) -> Result<Vec<u8>> {
        let path = self.folder.join(hash);
        let bytes = fs::read(&path).map_err(|cause| Error::file("read", &path, cause))?;
        if hash_of(&bytes) != hash {
            return Err(Error::file("read", &path, "this snapshot's copy is damaged")
                .hint("Restore another snapshot, or leave that file out."));
        }
        Ok(bytes)
    }

    /// Makes a file of the checkout equal to `content`.
    pub fn write_out(&self, top: &Path, path: &str, content: &Content) -> Result<()> {
        let target = top.join(path);
        // An earlier file of the same restore may have been a link.
        if is_obstructed(top, path) {
            return Err(Error::file("restore", &target, "a link or a file is in the way"));
        }
        let create_parent = || fs::create_dir_all(target.parent().unwrap_or(top));
        let remove = || {
            fs::remove_file(&target)
                .or_else(|it| if it.kind() == ErrorKind::NotFound { Ok(()) } else { Err(it) })
        };
        let written = match content {
            Content::File { hash, mode } => {
                let bytes = self.load(hash)?;
                create_parent().and_then(|()| replace(&target, &bytes, *mode, true))
            }
            Content::Link(to) => create_parent()
                .and_then(|()| remove())
                .and_then(|()| std::os::unix::fs::symlink(to, &target)),
            Content::Absent => remove(),
            Content::Skipped => Ok(()),
        };
        written.map_err(|cause| Error::file("restore", &target, cause))
    }
}

fn replace(path: &Path, bytes: &[u8], mode: u32, syncs: bool) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(bytes)?;
    file.as_file().set_permissions(Permissions::from_mode(mode))?;
    if syncs {
        file.as_file().sync_all()?;
    }
    file.persist(path).map(drop).map_err(|failed| failed.error)
}

fn hash_of(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

/// Whether a link or a file stands where one of the folders of `path` would be. Following a link
/// would leave the checkout.
pub fn is_obstructed(top: &Path, path: &str) -> bool {
    let folders = Path::new(path).ancestors().skip(1).filter(|it| !it.as_os_str().is_empty());
    folders.filter_map(|folder| top.join(folder).symlink_metadata().ok()).any(|it| !it.is_dir())
}

pub fn metadata(top: &Path, path: &str) -> Option<Metadata> {
    top.join(path).symlink_metadata().ok().filter(|_| !is_obstructed(top, path))
}

pub fn read(top: &Path, path: &str) -> (Content, Vec<u8>) {
    let Some(metadata) = metadata(top, path) else { return (Content::Absent, Vec::new()) };
    let (file, mut bytes) = (top.join(path), Vec::new());
    if metadata.is_symlink() {
        let target = fs::read_link(file).ok().and_then(|it| it.into_os_string().into_string().ok());
        return (target.map_or(Content::Skipped, Content::Link), bytes);
    }
    // The flags keep this from blocking if the file has just been replaced by a pipe or a link.
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let is_read = metadata.is_file()
        && metadata.len() <= MAX_FILE_BYTES
        && rustix::fs::open(&file, flags, Mode::empty()).is_ok_and(|it| {
            File::from(it)
                .take(MAX_FILE_BYTES + 1)
                .read_to_end(&mut bytes)
                .is_ok_and(|read| read as u64 <= MAX_FILE_BYTES)
        });
    match is_read {
        true => (Content::File { hash: hash_of(&bytes), mode: metadata.mode() & 0o777 }, bytes),
        false => (Content::Skipped, Vec::new()),
    }
}

/// When a file was last written, or at the latest when it was deleted.
pub fn changed_at_ms(top: &Path, path: &str) -> i64 {
    let nearest = top.join(path).ancestors().find_map(|it| it.symlink_metadata().ok());
    nearest.map_or(0, |it| it.ctime() * 1000 + it.ctime_nsec() / 1_000_000)
}
