//! Classifying an `opencode` process by its arguments.

use super::Flavor;

/// The subcommands, none of which is a window with its own server. Any other word is a folder.
const SUBCOMMANDS: &str = "acp agent attach auth completion db debug export github import mcp \
    models plug plugin pr providers run serve session stats uninstall upgrade web";

/// Flags whose value is the next argument, which must not be taken for a subcommand.
const WITH_VALUE: &str = "-m --model -s --session --agent --cors --hostname --log-level \
    --mdns-domain --port --prompt --replay-limit";

const MINI: &str = "with `--mini` it loads no window plugin, so it can be woken only in tmux";

pub fn opens_a_window(flavor: &Flavor, args: &[String]) -> bool {
    let mut rest = args.iter().skip(1);
    while let Some(arg) = rest.next().filter(|arg| *arg != "--") {
        if WITH_VALUE.split(' ').any(|flag| flag == arg) {
            rest.next();
        } else if !arg.starts_with('-') {
            return SUBCOMMANDS
                .split(' ')
                .chain(flavor.more_subcommands.split(' '))
                .all(|name| name != arg);
        }
    }
    true
}

pub fn starts_unrestricted(args: &[String]) -> bool {
    ["--auto", "--yolo", "--dangerously-skip-permissions"].iter().any(|flag| is_on(args, flag))
}

/// Why a window that was started with these arguments has no plugin connected.
pub fn why_no_plugin(flavor: &Flavor, args: &[String]) -> &'static str {
    if is_on(args, "--mini") { MINI } else { flavor.no_plugin }
}

fn is_on(args: &[String], flag: &str) -> bool {
    args.iter().any(|arg| matches!(arg.strip_prefix(flag), Some("" | "=true")))
}

#[cfg(test)]
mod tests {
    use super::super::{Fork, Opencode};
    use super::*;

    fn args(line: &str) -> Vec<String> {
        line.split(' ').map(str::to_owned).collect()
    }

    #[test]
    fn subcommand_is_first_positional_argument() {
        for (line, is_window) in [
            ("opencode", true),
            ("opencode --agent debug", true),
            ("opencode --agent=debug --prompt run -m web", true),
            ("opencode ./web -c", true),
            ("opencode -- run", true),
            ("opencode run hello", false),
            ("opencode --log-level DEBUG --print-logs serve", false),
            ("opencode --agent debug run hello", false),
            ("opencode session list", false),
        ] {
            assert_eq!(opens_a_window(Opencode::FLAVOR, &args(line)), is_window, "{line}");
        }
    }

    #[test]
    fn approvals_are_off_with_either_spelling_of_the_flag() {
        let lines = ["opencode --auto", "opencode --auto=true", "opencode --auto=false"];
        assert_eq!(lines.map(|line| starts_unrestricted(&args(line))), [true, true, false]);
    }
}
