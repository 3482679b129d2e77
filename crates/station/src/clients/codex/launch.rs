//! Classifying a `codex` process by its arguments. The same program is window, daemon and sandbox.

use std::path::PathBuf;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Launch {
    /// A terminal window on the shared daemon.
    Window {
        folder: Option<PathBuf>,
        resumes: Resumes,
        unrestricted: bool,
    },
    /// A terminal window that runs its threads in its own process.
    StandaloneWindow,
    /// A terminal window on an app-server that it was pointed at.
    RemoteWindow,
    SharedDaemon,
    /// An app-server that someone else started, such as an editor.
    OwnServer,
    /// A run with no window, such as `codex exec`.
    Run,
    /// Part of another Codex process, such as its sandbox.
    Helper,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Resumes {
    /// No thread, or one that the user picks later.
    Unknown,
    Last,
    Thread(String),
}

/// Flags whose value is the next argument, which must not be taken for a subcommand.
const WITH_VALUE: &[&str] = &[
    "-a",
    "--ask-for-approval",
    "-c",
    "--config",
    "-C",
    "--cd",
    "-i",
    "--image",
    "-m",
    "--model",
    "-p",
    "--profile",
    "-s",
    "--sandbox",
    "--add-dir",
    "--disable",
    "--enable",
    "--env",
    "--local-provider",
    "--remote",
    "--remote-auth-token-env",
];

const STANDALONE_FLAGS: &[&str] = &["--no-daemon", "-c", "--config", "-p", "--profile"];

/// The subcommands that open no thread in a window. Any other first word is a prompt.
const NO_WINDOW: &[&str] = &[
    "agents",
    "archive",
    "completion",
    "debug",
    "delete",
    "doctor",
    "e",
    "exec",
    "exec-server",
    "features",
    "help",
    "login",
    "logout",
    "mcp",
    "mcp-server",
    "migrate-nfs-db",
    "migrate-rollouts",
    "plugin",
    "queue",
    "remote-control",
    "review",
    "sandbox",
    "unarchive",
    "update",
];

/// A command line, as its flags with their values and its other words.
pub struct Args<'a> {
    flags: Vec<(&'a str, &'a str)>,
    words: Vec<&'a str>,
}

impl<'a> Args<'a> {
    pub fn parse(args: &'a [String]) -> Self {
        let (mut flags, mut words) = (Vec::new(), Vec::new());
        let mut rest = args.iter().skip(1).map(String::as_str);
        while let Some(arg) = rest.next() {
            match arg.split_once('=') {
                _ if arg == "--" => break,
                _ if !arg.starts_with('-') => words.push(arg),
                Some(flag) if arg.starts_with("--") => flags.push(flag),
                _ if WITH_VALUE.contains(&arg) => {
                    flags.push((arg, rest.next().unwrap_or_default()))
                }
                _ if arg.starts_with("--") => flags.push((arg, "")),
                _ => flags.extend(arg.split_at_checked(2)),
            }
        }
        Self { flags, words }
    }

    /// The value of each use of a flag that has these names.
    pub fn values(&self, names: &[&str]) -> impl Iterator<Item = &'a str> {
        self.flags.iter().filter(|it| names.contains(&it.0)).map(|it| it.1)
    }

    pub fn profile(&self) -> Option<&'a str> {
        self.values(&["-p", "--profile"]).next()
    }

    /// Whether the flags turn the sandbox off. `None` if no flag sets the sandbox.
    pub fn unrestricted(&self) -> Option<bool> {
        let bypass = self.values(&["--yolo", "--dangerously-bypass-approvals-and-sandbox"]).next();
        let sandbox = self.values(&["-s", "--sandbox"]).next();
        bypass.map(|_| true).or(sandbox.map(|mode| mode == "danger-full-access"))
    }
}

impl Launch {
    pub fn of(args: &[String]) -> Self {
        let parsed = Args::parse(args);
        let (flag, words) = (|names: &[&str]| parsed.values(names).next(), &parsed.words);
        if args.first().is_none_or(|program| program.ends_with("-sandbox")) {
            return Self::Helper;
        }
        match words[..] {
            ["app-server", "daemon", ..] => Self::Helper,
            ["app-server", ..] if flag(&["--managed-daemon"]).is_some() => Self::SharedDaemon,
            ["app-server", ..] => Self::OwnServer,
            [word, ..] if NO_WINDOW.contains(&word) => Self::Run,
            _ if flag(&["--remote"]).is_some() => Self::RemoteWindow,
            _ if flag(STANDALONE_FLAGS).is_some() => Self::StandaloneWindow,
            _ => Self::Window {
                folder: flag(&["-C", "--cd"]).map(PathBuf::from),
                resumes: match words[..] {
                    ["resume", ..] if flag(&["--last"]).is_some() => Resumes::Last,
                    ["resume", thread, ..] => Resumes::Thread(thread.to_owned()),
                    _ => Resumes::Unknown,
                },
                unrestricted: parsed.unrestricted() == Some(true),
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn launch(line: &str) -> Launch {
        Launch::of(&line.split(' ').map(str::to_owned).collect::<Vec<_>>())
    }

    #[test]
    fn processes_are_classified_by_arguments() {
        let window = |resumes, unrestricted| Launch::Window { folder: None, resumes, unrestricted };
        for (line, expected) in [
            ("codex", window(Resumes::Unknown, false)),
            ("codex -m exec fix", window(Resumes::Unknown, false)),
            ("codex resume --last --yolo", window(Resumes::Last, true)),
            (
                "codex --sandbox=danger-full-access resume t1",
                window(Resumes::Thread("t1".into()), true),
            ),
            ("codex -ca=b", Launch::StandaloneWindow),
            ("codex --profile work", Launch::StandaloneWindow),
            ("codex -p work --remote ws://127.0.0.1:1", Launch::RemoteWindow),
            ("codex -p work exec hi", Launch::Run),
            ("codex -s read-only exec hi", Launch::Run),
            ("codex app-server --listen unix:// --managed-daemon", Launch::SharedDaemon),
            ("codex app-server --listen ws://127.0.0.1:1", Launch::OwnServer),
            ("codex app-server daemon pid-update-loop", Launch::Helper),
            ("/x/codex-linux-sandbox --sandbox-policy-cwd /", Launch::Helper),
        ] {
            assert_eq!(launch(line), expected, "{line}");
        }
    }
}
