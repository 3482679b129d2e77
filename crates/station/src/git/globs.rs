//! Path patterns in the style of `.gitignore`. The last matching pattern wins.

use std::path::Path;

use regex_lite::{Regex, escape};

#[derive(Default)]
pub struct Globs(Vec<(Regex, bool)>);

impl Globs {
    /// Adds a pattern relative to the folder `base`. It also covers everything inside a match.
    pub fn add(&mut self, base: &Path, pattern: &str, is_denied: bool) {
        let base = escape(base.to_string_lossy().trim_end_matches('/'));
        let parts = pattern.split('/').filter(|part| !["", "."].contains(part));
        let parts = parts.map(|part| match part {
            "**" => "(/.*)?".to_owned(),
            _ => format!("/{}", translate(part, "[^/]")),
        });
        self.push(&format!("{base}{}(/.*)?", parts.collect::<String>()), is_denied);
    }

    /// Like [`Self::add`], but a pattern with no inner or leading slash matches at any depth.
    pub fn add_like_git(&mut self, base: &Path, pattern: &str, is_denied: bool) {
        let depth = if pattern.trim_end_matches('/').contains('/') { "" } else { "**/" };
        self.add(base, &format!("{depth}{pattern}"), is_denied);
    }

    /// Adds a pattern whose wildcards match slashes too. It may be absolute, or start at `base`.
    pub fn add_wildcard(&mut self, base: &Path, pattern: &str, is_denied: bool) {
        let base = escape(&base.to_string_lossy());
        self.push(&format!("({base}/)?{}", translate(pattern, ".")), is_denied);
    }

    /// Whether the absolute `path` is denied.
    pub fn denies(&self, path: &Path) -> bool {
        let path = path.to_string_lossy();
        self.0.iter().rev().find(|(regex, _)| regex.is_match(&path)).is_some_and(|rule| rule.1)
    }

    fn push(&mut self, regex: &str, is_denied: bool) {
        // A pattern with a range such as `[z-a]` matches nothing.
        self.0.extend(Regex::new(&format!("(?s)^{regex}$")).map(|regex| (regex, is_denied)));
    }
}

/// Translates a glob to a regular expression. `any` matches one character of a wildcard.
fn translate(pattern: &str, any: &str) -> String {
    let (mut regex, mut chars) = (String::new(), pattern.chars());
    while let Some(c) = chars.next() {
        match (c, chars.as_str().split_once(']')) {
            ('*', _) => regex.extend([any, "*"]),
            ('?', _) => regex.push_str(any),
            ('[', Some((class, rest))) if !class.is_empty() => {
                let class = class.strip_prefix('!').map_or(class.to_owned(), |it| format!("^{it}"));
                regex.extend(["[", &class, "]"]);
                chars = rest.chars();
            }
            ('\\', _) => regex.extend(chars.next().map(|next| escape(&next.to_string()))),
            _ => regex.push_str(&escape(&c.to_string())),
        }
    }
    regex
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_as_in_a_gitignore_file() {
        for (pattern, path, expected) in [
            ("private", "a/private/b", true),
            ("private/", "a/private/b", true),
            ("./private", "a/private/b", false),
            ("/private/**", "private/a/b", true),
            ("private", "privateer", false),
            ("a/*.sql", "a/b/c.sql", false),
            ("a/**/*.sql", "a/c.sql", true),
            ("*.s[!x]l", "a/b/c.sql", true),
            ("a+(b)\\[1].?", "a+(b)[1].c", true),
        ] {
            let mut globs = Globs::default();
            globs.add_like_git("/src/c++".as_ref(), pattern, true);
            assert_eq!(globs.denies(&Path::new("/src/c++").join(path)), expected, "{pattern}");
        }
    }

    #[test]
    fn the_last_match_decides() {
        let mut globs = Globs::default();
        globs.add_wildcard("/src".as_ref(), "data/*", true);
        globs.add_wildcard("/src".as_ref(), "*.md", false);
        let denies = |path| globs.denies(Path::new(path));
        assert_eq!(["/src/data/a/b", "/src/data/a.md", "/src/b"].map(denies), [true, false, false]);
    }
}
