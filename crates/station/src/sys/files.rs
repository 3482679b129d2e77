//! Reading and writing small files.

use std::fs::{self, DirBuilder, Permissions};
use std::io::{ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use crewline_protocol::ops::to_json;
use crewline_protocol::{Error, Result, limits};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Finds a program in the folders of a `PATH` value.
pub fn on_path(path: &str, program: &str) -> Option<PathBuf> {
    std::env::split_paths(path).map(|dir| dir.join(program)).find(|path| path.is_file())
}

/// Expands a leading `~/`.
pub fn in_home(path: &str, vars: &super::process::Vars) -> PathBuf {
    let home = Path::new(super::process::var(vars, "HOME").unwrap_or("/"));
    path.strip_prefix("~/").map_or(path.into(), |rest| home.join(rest))
}

/// Resolves `.` and `..` without looking at the disk, where the file may not be.
pub fn without_dots(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            result.pop();
        } else {
            result.push(part);
        }
    }
    result
}

pub fn is_executable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|it| it.is_file() && it.len() > 0 && it.mode() & 0o100 != 0)
}

/// Reads a text file, or returns `None` if it does not exist.
pub fn read_optional(path: &Path) -> Result<Option<String>> {
    match fs::read_to_string(path) {
        Ok(text) => Ok(Some(text)),
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        Err(cause) if cause.kind() == ErrorKind::InvalidData => {
            Err(Error::file("read", path, cause).hint("Save the file as UTF-8."))
        }
        Err(cause) => Err(Error::file("read", path, cause)),
    }
}

/// Reads a token or certificate file. The size is capped, since a user can name any file.
pub fn read_credential(path: &Path) -> Result<String> {
    let (mut bytes, max) = (Vec::new(), limits::CREDENTIAL_FILE_BYTES);
    let read = fs::File::open(path).and_then(|it| it.take(max as u64 + 1).read_to_end(&mut bytes));
    read.map_err(|cause| Error::file("read", path, cause))?;
    if bytes.len() > max {
        return Err(Error::credential_file_too_large(path));
    }
    String::from_utf8(bytes)
        .map_err(|cause| Error::file("read", path, cause).hint("Save the file as UTF-8."))
}

/// Splits text into its byte order mark, which may be empty, and the rest.
pub fn split_mark(text: &str) -> (&str, &str) {
    text.split_at(text.len() - text.trim_start_matches('\u{feff}').len())
}

pub fn newline_of(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}

/// Reads one of Crewline's own JSON files, if it exists. `hint` is shown if the file is corrupt.
pub fn read_json<T: DeserializeOwned>(path: &Path, hint: &str) -> Result<Option<T>> {
    let parsed = read_optional(path)?.map(|text| serde_json::from_str(split_mark(&text).1));
    parsed.transpose().map_err(|cause| Error::file("read", path, cause).hint(hint))
}

/// Like [`read_json`], for a file that is safe to delete if it is corrupt.
pub fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    read_json(path, "Delete the file.")
}

pub fn save(path: &Path, value: &impl Serialize) -> Result<()> {
    write_private(path, &format!("{}\n", to_json(value)))
}

/// Reads a client's JSON settings, which may have comments. A missing file gives null.
pub fn settings_in(path: &Path) -> Result<Value> {
    let text = read_optional(path)?.unwrap_or_default();
    parse_settings(&text).map_err(|cause| Error::file("read", path, cause))
}

pub fn parse_settings(text: &str) -> Result<Value, String> {
    let parsed = jsonc_parser::parse_to_serde_value(split_mark(text).1, &Default::default());
    match parsed.map_err(|cause| cause.to_string())? {
        settings @ (Value::Object(_) | Value::Null) => Ok(settings),
        _ => Err("it holds no JSON object".into()),
    }
}

pub fn make_private(dir: &Path) -> Result<()> {
    (DirBuilder::new().recursive(true).mode(0o700).create(dir))
        .and_then(|()| fs::set_permissions(dir, Permissions::from_mode(0o700)))
        .map_err(|cause| Error::file("create", dir, cause))
}

/// Replaces a file in one step, so that no reader or crash sees it half written.
///
/// A new file is private. An existing one keeps its mode and owner, and a symlink stays one.
pub fn write_private(path: &Path, text: &str) -> Result<()> {
    let write = || {
        let target = follow_links(path);
        let old = fs::metadata(&target).ok();
        let mut file = tempfile::NamedTempFile::new_in(target.parent().unwrap_or(Path::new(".")))?;
        file.write_all(text.as_bytes())?;
        let mode = old.as_ref().map_or(Permissions::from_mode(0o600), |old| old.permissions());
        file.as_file().set_permissions(mode)?;
        if let Some(old) = old {
            // Only root can need this, and only root can do it.
            let _ = std::os::unix::fs::fchown(file.as_file(), Some(old.uid()), Some(old.gid()));
        }
        file.as_file().sync_all()?;
        file.persist(&target).map(drop).map_err(|failed| failed.error)
    };
    write().map_err(|cause| Error::file("write", path, cause))
}

/// Follows symlinks from `path`, even if the final target does not exist yet.
pub fn follow_links(path: &Path) -> PathBuf {
    let next = |path: &PathBuf| Some(path.parent()?.join(fs::read_link(path).ok()?));
    std::iter::successors(Some(path.to_owned()), next).take(40).last().unwrap_or_default()
}

/// A file's modification time, size and inode, for noticing that it has changed.
pub type Stamp = Option<(SystemTime, u64, u64)>;

pub fn stamp(path: &Path) -> Stamp {
    let metadata = fs::metadata(path).ok()?;
    Some((metadata.modified().ok()?, metadata.len(), metadata.ino()))
}

/// Deletes a file or a folder of Crewline's own, if it is there.
pub fn remove_all(path: &Path) -> Result<()> {
    match if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
        Err(cause) if cause.kind() != ErrorKind::NotFound => {
            Err(Error::file("delete", path, cause))
        }
        _ => Ok(()),
    }
}

/// Returns the last rows of a JSON lines file, oldest first, and skips rows that do not parse.
pub fn last_json_rows(path: &Path) -> Vec<Value> {
    use std::io::{Read, Seek, SeekFrom};
    const MAX_BYTES: u64 = 256 << 10;
    let mut end = Vec::new();
    let _ = fs::File::open(path).and_then(|mut file| {
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(MAX_BYTES)))?;
        file.take(MAX_BYTES).read_to_end(&mut end)
    });
    end.split(|byte| *byte == b'\n').flat_map(serde_json::from_slice).collect()
}
