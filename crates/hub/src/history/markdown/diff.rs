//! Finding a diff that no fence marks.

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

/// How many lines the diff takes that starts at the first, if one does.
pub fn length(lines: &[&str]) -> Option<usize> {
    let names_files =
        lines[0].starts_with("--- ") && lines.get(1).is_some_and(|it| it.starts_with("+++ "));
    if !names_files && !lines[0].starts_with("diff --git ") && !lines[0].starts_with("@@ -") {
        return None;
    }
    let (mut length, mut lines_left) = (0, 0_usize);
    for (index, line) in lines.iter().enumerate() {
        match line.chars().next() {
            // An editor strips the space from a blank line of context. Past the hunk it ends the diff.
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

/// How many lines a hunk's header says that its new side has.
fn new_length(header: &str) -> Option<usize> {
    let range = header.strip_prefix("@@ -")?.split(' ').nth(1)?;
    range.split_once(',').map_or(Some(1), |(_, length)| length.parse().ok())
}
