//! Splits the output of `git diff` into one part for each file.

const HEADER: &str = "diff --git ";

/// The part of a diff that is about one file.
pub struct FilePatch<'a> {
    /// The file's path from the top of the checkout.
    pub path: String,
    /// Differs from `path` for a rename or a copy.
    pub old_path: String,
    pub is_new_or_deleted: bool,
    pub kind: Kind,
    /// The whole part, with its header.
    pub text: &'a str,
    /// The part from its first `@@` line on.
    pub hunks: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Text,
    Binary,
    Symlink,
    Repository,
}

/// Splits a diff by file. `diff` must have been made with the prefixes `a/` and `b/`.
pub fn split(diff: &str) -> Vec<FilePatch<'_>> {
    // Every line of a file's content has a leading sign, so none can pass for a header.
    let headers = diff.match_indices(HEADER).map(|(at, _)| at);
    let starts = Vec::from_iter(headers.filter(|&at| at == 0 || diff[..at].ends_with('\n')));
    let ends = starts.iter().copied().skip(1).chain([diff.len()]);
    starts.iter().zip(ends).map(|(&start, end)| FilePatch::parse(&diff[start..end])).collect()
}

impl<'a> FilePatch<'a> {
    fn parse(text: &'a str) -> Self {
        let (header, hunks) = text.split_at(text.find("\n@@").unwrap_or(text.len()));
        let field = |names: &[&str]| {
            header.lines().find_map(|line| names.iter().find_map(|name| line.strip_prefix(name)))
        };
        let path = field(&["rename to ", "copy to "]).map_or_else(
            || {
                // Without a rename both halves name the same file, so split in the middle.
                let both = field(&[HEADER]).unwrap_or_default();
                let second = unquote(both.get(both.len() / 2 + 1..).unwrap_or(both));
                second.strip_prefix("b/").unwrap_or(&second).to_owned()
            },
            unquote,
        );
        let old_path = field(&["rename from ", "copy from "]).map_or(path.clone(), unquote);
        let whole_file_mode = field(&["new file mode ", "deleted file mode "]);
        let mode = whole_file_mode.or(field(&["index "])).unwrap_or_default();
        let kind = match mode.rsplit(' ').next() {
            Some("120000") => Kind::Symlink,
            Some("160000") => Kind::Repository,
            _ if field(&["Binary files "]).is_some() => Kind::Binary,
            _ => Kind::Text,
        };
        Self { path, old_path, is_new_or_deleted: whole_file_mode.is_some(), kind, text, hunks }
    }

    pub fn added_lines(&self) -> String {
        self.hunks.split_inclusive('\n').filter_map(|line| line.strip_prefix('+')).collect()
    }

    /// Added, removed and unchanged lines alike, without their signs.
    pub fn shown_lines(&self) -> String {
        let lines = self.hunks.split_inclusive('\n');
        lines.map(|line| line.strip_prefix(['+', '-', ' ']).unwrap_or(line)).collect()
    }
}

/// Decodes a file name. Git writes a name with a quote, backslash or control character as a C
/// string.
fn unquote(name: &str) -> String {
    let Some(quoted) = name.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else {
        return name.to_owned();
    };
    let (mut plain, mut chars) = (String::new(), quoted.chars());
    while let Some(c) = chars.next() {
        plain.push(match (c == '\\').then(|| chars.next()).flatten() {
            None => c,
            Some(first @ '0'..='7') => {
                let digits: String = [first].into_iter().chain(chars.by_ref().take(2)).collect();
                u8::from_str_radix(&digits, 8).map_or(char::REPLACEMENT_CHARACTER, char::from)
            }
            Some(letter) => {
                "abtnvfr".find(letter).map_or(letter, |offset| char::from(7 + offset as u8))
            }
        });
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn split_handles_unusual_names_and_content() {
        let diff = [
            "diff --git a/x b/y b/x b/y\nindex 1..2 100644\n--- a/x b/y\n+++ b/x b/y\n@@ -1 +1 @@\n",
            "-old\n+diff --git a/fake b/fake\n+new file mode 120000\n",
            "diff --git \"a/t\\t\\033\\\"新\" \"b/t\\t\\033\\\"新\"\nnew file mode 120000\n",
            "diff --git a/one b/two words\nsimilarity index 100%\nrename from one\nrename to two words\n",
            "diff --git a/lib b/lib\nindex 1..2 160000\n",
        ];
        let diff = diff.concat();
        let parts = split(&diff);
        let found = Vec::from_iter(parts.iter().map(|it| (&*it.old_path, &*it.path, it.kind)));
        let expected = [
            ("x b/y", "x b/y", Kind::Text),
            ("t\t\u{1b}\"新", "t\t\u{1b}\"新", Kind::Symlink),
            ("one", "two words", Kind::Text),
            ("lib", "lib", Kind::Repository),
        ];
        assert_eq!(found, expected);
        assert_eq!(parts[0].added_lines(), "diff --git a/fake b/fake\nnew file mode 120000\n");
        assert_eq!(parts.iter().map(|it| it.text).collect::<String>(), diff);
    }
}
