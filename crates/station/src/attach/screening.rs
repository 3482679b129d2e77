//! Deciding which files are left out of a message because they look like credentials.
//!
//! Work that is not committed is judged by name or by content. Someone has chosen to commit the
//! rest, so that is kept out only if its name and its content both look like credentials.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use super::patch::{FilePatch, Kind};
use super::restrictions::Restrictions;
use crate::git::credentials::{Finding, check_name, check_text};

/// Checks a whole file. `committed` is its text in `HEAD`, if it is there.
pub fn check_file(path: &Path, text: &str, committed: Option<&str>) -> Option<Finding> {
    let Some(committed) = committed else {
        return check_name(path).or_else(|| check_text(path, text));
    };
    let old_lines: HashSet<_> = committed.lines().collect();
    let new_lines = Vec::from_iter(text.lines().filter(|line| !old_lines.contains(line)));
    check_text(path, &new_lines.join("\n")).or_else(|| check_committed(path, text))
}

/// Returns why each file of a diff may not be sent. The diff is of the checkout at `top`, and
/// `uncommitted` is its part since `HEAD`.
pub fn secrets_in(
    sent: &[FilePatch],
    uncommitted: &[FilePatch],
    restrictions: &Restrictions,
    top: &Path,
) -> BTreeMap<String, String> {
    let findings = check_diff(sent, uncommitted);
    let why_secret = |patch: &FilePatch| {
        let check = |path: &str| restrictions.check(&top.join(path));
        let by_rule = check(&patch.path).or_else(|| check(&patch.old_path));
        Some((patch.path.clone(), by_rule.or(findings.get(&patch.path).map(ToString::to_string))?))
    };
    sent.iter().filter_map(why_secret).collect()
}

fn check_diff(sent: &[FilePatch], uncommitted: &[FilePatch]) -> BTreeMap<String, Finding> {
    let has_content = |patch: &&FilePatch| matches!(patch.kind, Kind::Text | Kind::Binary);
    let mut found = BTreeMap::new();
    for patch in sent.iter().filter(has_content) {
        let shown = patch.shown_lines();
        let check = |path: &String| check_committed(path.as_ref(), &shown);
        let finding = check(&patch.path).or_else(|| check(&patch.old_path));
        found.extend(finding.map(|finding| (patch.path.clone(), finding)));
    }
    for patch in uncommitted.iter().filter(has_content) {
        let path = Path::new(&patch.path);
        // The diff of a deleted file shows all of it, as that of a new one does.
        let is_name_unreviewed = patch.is_new_or_deleted || patch.old_path != patch.path;
        let finding = check_name(path)
            .filter(|_| is_name_unreviewed)
            .or_else(|| check_text(path, &patch.added_lines()));
        found.extend(finding.map(|finding| (patch.path.clone(), finding)));
    }
    found
}

fn check_committed(path: &Path, text: &str) -> Option<Finding> {
    check_name(path).and_then(|_| check_text(path, text))
}
