//! Parses the buffer that macOS returns for `sysctl(KERN_PROCARGS2)`.
//!
//! The buffer holds the argument count, the program's path, padding, the arguments, the
//! environment, an empty string, and then strings of the kernel's own. Each string ends in a NUL.

use crate::sys::process::Vars;

/// The kernel pads the program's path, with its NUL, to a multiple of this many bytes.
const PATH_ALIGNMENT: usize = 8;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct ProcArgs {
    /// The path that the program was started by, with its symlinks unresolved.
    pub path: String,
    pub args: Vec<String>,
    pub vars: Vars,
}

pub fn parse(buffer: &[u8]) -> Option<ProcArgs> {
    let (count, rest) = buffer.split_first_chunk()?;
    let count = usize::try_from(i32::from_ne_bytes(*count)).ok()?;
    let path_len = rest.iter().position(|byte| *byte == 0)? + 1;
    // An empty first argument looks like more padding, so the padding is counted, not skipped.
    let text = String::from_utf8_lossy(rest.get(path_len.next_multiple_of(PATH_ALIGNMENT)..)?);
    let mut strings = text.split_terminator('\0');
    let args = strings.by_ref().take(count).map(str::to_owned).collect();
    // A process that sets its title, as npm does, leaves NULs where its arguments were.
    let pairs = strings
        .skip_while(|entry| entry.is_empty())
        .take_while(|entry| !entry.is_empty())
        .filter_map(|it| it.split_once('='));
    let path = String::from_utf8_lossy(&rest[..path_len - 1]).into_owned();
    Some(ProcArgs {
        path,
        args,
        vars: pairs.map(|(name, value)| (name.into(), value.into())).collect(),
    })
}

/// These buffers are written by hand in the kernel's layout. On a Mac, the tests of
/// `sys::process` check the parser against the kernel itself.
#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(count: i32, strings: &str) -> Option<ProcArgs> {
        parse(&[&count.to_ne_bytes(), strings.as_bytes()].concat())
    }

    #[test]
    fn arguments_with_spaces_stay_whole() {
        let node = "/Users/zoë/Library/Application Support/node";
        let found = parsed(3, &format!("{node}\0\0\0\0{node}\0codex\0review this\0")).unwrap();
        assert_eq!(found.args, [node, "codex", "review this"]);
        assert_eq!(found.path, node);
    }

    #[test]
    fn environment_is_found_after_a_rewritten_title() {
        let found = parsed(3, "/b/node\0npm run dev\0\0\0\0\0\0A=1\0").unwrap();
        assert_eq!(found.vars["A"], "1");
    }

    #[test]
    fn only_the_environment_becomes_variables() {
        let strings = "/bin/crewline\0\0\0crewline\0say ANTHROPIC_BASE_URL=x\0A=1\0\
                       HOME=/Users/a b\0X=y=z\0\0\0ptr_munge=\0main_stack=\0";
        let found = parsed(3, strings).unwrap();
        assert_eq!(found.args, ["crewline", "say ANTHROPIC_BASE_URL=x", "A=1"]);
        assert_eq!(
            found.vars,
            Vars::from([("HOME".into(), "/Users/a b".into()), ("X".into(), "y=z".into())])
        );
    }

    #[test]
    fn empty_arguments_are_counted() {
        for (path, padding) in [("/bin/sh", ""), ("/bin/zsh", "\0\0\0\0\0\0\0")] {
            let found = parsed(3, &format!("{path}\0{padding}\0-c\0\0A=1\0")).unwrap();
            assert_eq!(found.args, ["", "-c", ""]);
            assert_eq!(Vec::from_iter(found.vars.keys()), ["A"]);
        }
    }

    #[test]
    fn malformed_buffers_are_refused() {
        assert_eq!(parse(&[1, 0]), None);
        assert_eq!(parsed(1, "/bin/sh"), None);
        assert_eq!(parsed(-1, "/bin/sh\0sh\0"), None);
    }
}
