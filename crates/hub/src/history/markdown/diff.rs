//! Detects a diff that is not inside a code fence.

const HEADERS: [&str; 11] = [
    "diff --git ",
    "index ",
    "@@ ",
    "new file ",
    "deleted file ",
    "old mode ",
    "new mode ",
    "similarity ",
    "rename ",
    "copy ",
    "Binary files ",
];

/// Returns the length of the diff that starts at the first line, if there is one.
pub fn length(lines: &[&str]) -> Option<usize> {
    let names_files =
        lines[0].starts_with("--- ") && lines.get(1).is_some_and(|it| it.starts_with("+++ "));
    if !names_files && !lines[0].starts_with("diff --git ") && !lines[0].starts_with("@@ -") {
        return None;
    }
    let (mut length, mut lines_left) = (0, 0_usize);
    for (index, line) in lines.iter().enumerate() {
        match line.chars().next() {
            // Editors strip the space from blank context lines. Outside a hunk, a blank line ends
            // the diff.
            None if lines_left > 0 => {}
            Some(' ' | '+' | '-' | '\\') => length = index + 1,
            _ if HEADERS.iter().any(|header| line.starts_with(header)) => length = index + 1,
            _ => break,
        }
        let is_counted = !line.starts_with(['-', '\\']);
        lines_left = new_length(line).unwrap_or(lines_left.saturating_sub(is_counted.into()));
    }
    Some(length)
}

/// Returns the number of lines on the new side of a hunk, according to its header.
fn new_length(header: &str) -> Option<usize> {
    let range = header.strip_prefix("@@ -")?.split(' ').nth(1)?;
    range.split_once(',').map_or(Some(1), |(_, length)| length.parse().ok())
}
