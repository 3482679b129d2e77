//! Committed files that must agree with the code: generated pages, and the lists of what released
//! programs rely on, which may only grow.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

/// Separates a subject from an argument that it requires, in a line of a promises file.
const NEEDS: &str = " needs ";

/// Checks `facts` against `tests/promises/NAME.txt`, and adds new ones when `UPDATE_DOCS` is set.
///
/// A fact may never be removed. The rule for `SUBJECT needs X` is the opposite: it may be removed,
/// but may not be added once `SUBJECT` is itself a line of the file.
#[track_caller]
pub fn assert_promises_kept(name: &str, facts: impl IntoIterator<Item = String>) {
    let file = format!("tests/promises/{name}.txt");
    let promised = fs::read_to_string(in_checkout(&file)).expect("read the promises");
    let facts: BTreeSet<_> = facts.into_iter().collect();
    let broken = broken(&promised, &facts);
    assert!(broken.is_empty(), "this breaks programs that rely on {file}:\n{}", broken.join("\n"));

    let text: String = facts.iter().map(|fact| format!("{fact}\n")).collect();
    assert_generated(&file, &text);
}

/// Compares a generated file with what is committed, or writes it when `UPDATE_DOCS` is set.
#[track_caller]
pub fn assert_generated(file: &str, text: &str) {
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(in_checkout(file), text).expect("write the generated file");
    }
    let committed = fs::read_to_string(in_checkout(file)).unwrap_or_default();
    assert!(committed == text, "{file} is stale: run this test with UPDATE_DOCS=1");
}

fn in_checkout(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(file)
}

fn broken(promised: &str, facts: &BTreeSet<String>) -> Vec<String> {
    let promised: BTreeSet<_> = promised.lines().collect();
    let gone = promised.iter().filter(|line| !line.contains(NEEDS) && !facts.contains(**line));
    let demanded = facts.iter().filter(|fact| {
        let is_known = |(subject, _)| promised.contains(subject);
        !promised.contains(fact.as_str()) && fact.split_once(NEEDS).is_some_and(is_known)
    });
    let gone = gone.map(|line| format!("gone: {line}"));
    gone.chain(demanded.map(|fact| format!("new: {fact}"))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_removals_and_new_requirements_break_promises() {
        let after = |facts: &[&str]| {
            broken("a\na --x\na needs y\n", &facts.iter().map(|it| it.to_string()).collect())
        };
        assert_eq!(after(&["a", "a --x", "a --z", "b", "b needs y"]), [""; 0]);
        assert_eq!(after(&["a", "a needs y", "a needs z"]), ["gone: a --x", "new: a needs z"]);
    }
}
