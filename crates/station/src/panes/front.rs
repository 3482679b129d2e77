//! A pane's foreground programs, which would receive anything that is typed there.

use crewline_protocol::ClientId;

use crate::clients;
use crate::sys::process::{self, Info, Process};
use crate::sys::terminal::Terminal;
use crate::tmux::Pane;

const SHELLS: &[&str] = &[
    "ash", "bash", "busybox", "csh", "dash", "elvish", "fish", "ksh", "mksh", "nu", "oil", "osh",
    "pwsh", "sh", "tcsh", "xonsh", "yash", "zsh",
];

/// Interpreters that execute typed input when they are given no script.
const INTERPRETERS: &[&str] = &[
    "bun", "deno", "erl", "guile", "julia", "lua", "node", "perl", "php", "python", "R", "ruby",
    "tclsh",
];

/// Programs that are not agents: they lead to a shell, execute input, or take keys as commands.
const NON_AGENTS: &[&str] = &[
    "crewline",
    "doas",
    "docker",
    "duckdb",
    "emacs",
    "et",
    "ftp",
    "fzf",
    "gdb",
    "ghci",
    "git",
    "htop",
    "hx",
    "iex",
    "ipython",
    "irb",
    "kubectl",
    "less",
    "lldb",
    "login",
    "man",
    "mariadb",
    "mongosh",
    "more",
    "mosh",
    "mosh-client",
    "mysql",
    "nano",
    "nc",
    "nvim",
    "podman",
    "psql",
    "redis-cli",
    "screen",
    "script",
    "sftp",
    "sqlite",
    "ssh",
    "su",
    "sudo",
    "telnet",
    "tmux",
    "top",
    "vi",
    "vim",
    "zellij",
];

/// Programs that pass input on to a file or another program, and show no prompt.
const COPIERS: &[&str] = &[
    "awk", "base", "cat", "cut", "dd", "gpg", "grep", "gzip", "head", "jq", "mail", "pbcopy",
    "sed", "sort", "sponge", "tail", "tee", "tr", "uniq", "wc", "wl-copy", "xargs", "xclip",
    "xsel",
];

pub struct Front {
    leader: Process,
    /// The foreground programs that have the terminal as their input, outermost first.
    programs: Vec<Program>,
    pub client: ClientId,
}

struct Program {
    process: Process,
    name: String,
    args: Vec<String>,
}

impl Front {
    /// Inspects a pane's foreground. The error says why nothing may be typed there. `allowed` lists
    /// the programs that the owner has allowed with `paneAllow`.
    pub fn of(pane: &Pane, allowed: &[String]) -> Result<Self, String> {
        let root = process::info(pane.root.pid).filter(|info| info.process == pane.root);
        let group = root.ok_or("its pane has closed")?.front;
        let leader = group.and_then(process::info).ok_or("nothing is running in its pane")?;
        // Check the leader first, so that the usual refusal needs no scan of all processes.
        Program::of(&leader).check(allowed)?;

        let all = process::all();
        let members: Vec<_> = all.iter().filter(|info| info.group == leader.group).collect();
        let is_outermost = |info: &&&Info| members.iter().all(|it| it.process.pid != info.parent);
        let mut programs: Vec<_> =
            members.iter().filter(is_outermost).map(|it| Program::of(it)).collect();
        let (outermost, mut next) = (programs.len(), 0);
        while let Some(parent) = programs.get(next).map(|program| program.process.pid) {
            let children = members.iter().filter(|info| info.parent == parent);
            let children = children.filter(|it| it.process.input().as_ref() == Some(&pane.tty));
            programs.extend(children.map(|it| Program::of(it)));
            next += 1;
        }

        let known = programs.iter().find_map(|it| clients::of_command(&it.name, &it.args));
        if known.is_none() && !programs.iter().any(|it| allowed.contains(&it.name)) {
            // An agent may itself be running Crewline, as a bridge or a command.
            let is_its_own =
                |(index, it): &(usize, &Program)| *index >= outermost && it.name == "crewline";
            programs
                .iter()
                .enumerate()
                .filter(|it| !is_its_own(it))
                .try_for_each(|it| it.1.check(&[]))?;
            check_no_nested_shell(&programs, &all, &leader)?;
        }
        Ok(Self { leader: leader.process, programs, client: known.unwrap_or(ClientId::CUSTOM) })
    }

    /// Returns the main process, whose exit means that the pane's program has ended.
    ///
    /// A script that starts an agent can outlast the agent. But a script can also be the agent and
    /// start other programs, so the answer is certain only at a prompt.
    pub fn main(&self) -> Process {
        let main = self.programs.iter().find(|it| !SHELLS.contains(&it.name.as_str()));
        main.map_or(self.leader, |program| program.process)
    }

    pub fn leader(&self) -> Process {
        self.leader
    }

    /// Whether `window` is among these programs, or was started by one.
    pub fn includes(&self, window: Process) -> bool {
        window.is_alive() && process::lineage(window.pid).any(|info| info.group == self.leader.pid)
    }

    /// Whether input would be read now, and not be left for the shell that comes next.
    pub fn is_reading(&self, pane: &Pane, terminal: &dyn Terminal) -> bool {
        !terminal.takes_lines()
            || terminal.has_a_reader()
            || self.programs.iter().any(|program| program.process.polls(&pane.tty))
    }

    /// Whether the terminal is read only by programs such as `cat`, apart from their shell.
    pub fn only_copies_input(&self, pane: &Pane) -> bool {
        let is_copier = |program: &Program| COPIERS.contains(&program.name.as_str());
        let is_other_reader = |program: &Program| {
            !is_copier(program)
                && !SHELLS.contains(&program.name.as_str())
                && program.process.input().is_none_or(|input| input == pane.tty)
        };
        let reads_terminal = |it: &Program| it.process.input().as_ref() == Some(&pane.tty);
        self.programs.iter().any(|it| is_copier(it) && reads_terminal(it))
            && !self.programs.iter().any(is_other_reader)
    }

    /// Whether the innermost program is waiting for input, possibly from its terminal.
    pub fn waits_for_input(&self) -> bool {
        self.programs.last().is_some_and(|program| program.process.is_selecting())
    }

    /// Whether the program's flags say that it bypasses approvals.
    pub fn is_unrestricted(&self) -> bool {
        self.programs.iter().any(|it| clients::starts_unrestricted(self.client, &it.args))
    }
}

/// Fails if a program only forwards keys to a shell on another terminal, as `poetry shell` does.
fn check_no_nested_shell(programs: &[Program], all: &[Info], leader: &Info) -> Result<(), String> {
    let is_within = |info: &&Info| {
        info.terminal.is_some()
            && info.terminal != leader.terminal
            && programs.iter().any(|it| it.process.pid == info.parent)
    };
    all.iter().filter(is_within).try_for_each(|info| Program::of(info).check(&[]))
}

/// Whether a process is a shell, interactive or not.
pub fn is_shell(info: &Info) -> bool {
    SHELLS.contains(&Program::of(info).name.as_str())
}

/// Whether a process has become, or always was, a shell that runs what is typed.
pub fn is_interactive_shell(process: Process) -> bool {
    process::info(process.pid).is_some_and(|info| Program::of(&info).is_interactive(SHELLS))
}

impl Program {
    fn of(info: &Info) -> Self {
        Self::new(info.process, &info.name, info.process.args())
    }

    fn new(process: Process, short_name: &str, args: Vec<String>) -> Self {
        // Prefer `argv[0]`: a script's short name is the script's own, not its interpreter's.
        let file = args.first().and_then(|path| path.rsplit('/').next()).unwrap_or(short_name);
        let name =
            file.trim_start_matches('-').trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        Self { process, name: name.to_owned(), args }
    }

    fn is_interactive(&self, kinds: &[&str]) -> bool {
        const WITH_VALUE: &[&str] =
            &["-o", "+o", "-O", "--rcfile", "--init-file", "-C", "-W", "-X", "-r"];
        if !kinds.contains(&self.name.as_str()) {
            return false;
        }
        let mut args = self.args.iter().skip(1).map(String::as_str);
        while let Some(arg) = args.next() {
            match arg.strip_prefix(['-', '+']) {
                _ if WITH_VALUE.contains(&arg) => drop(args.next()),
                Some(letters) if !letters.starts_with('-') && letters.contains('i') => {
                    return !letters.contains('c');
                }
                Some("s") if kinds == SHELLS => return true,
                Some(_) => {}
                // A script, or the text after `-c`.
                None => return false,
            }
        }
        true
    }

    fn check(&self, allowed: &[String]) -> Result<(), String> {
        let name = &self.name;
        if self.is_interactive(SHELLS) {
            return Err("its pane is at a shell".into());
        }
        if (NON_AGENTS.contains(&name.as_str()) || self.is_interactive(INTERPRETERS))
            && !allowed.contains(name)
        {
            return Err(format!("its pane is running {name}, which `paneAllow` does not list"));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sys::fake::{FakeProcess, FakeSystem, FakeTerminal};
    use crate::sys::terminal;

    fn shell() -> FakeProcess {
        FakeSystem::install().open_terminal_with(&["-bash"])
    }

    fn refusal(shell: FakeProcess, allowed: &[String]) -> Option<String> {
        Front::of(&Pane::around(shell), allowed).err()
    }

    #[test]
    fn interactive_programs_are_refused_but_scripts_are_not() {
        for (command, may_type) in [
            ("-bash", false),
            ("/bin/bash --norc --noprofile", false),
            ("bash --rcfile my.rc -i", false),
            ("bash -o vi", false),
            ("zsh -l", false),
            ("sh -s one two", false),
            ("python3.11", false),
            ("python3 -i agent.py", false),
            ("sqlite3 data.db", false),
            ("/usr/bin/ssh build", false),
            ("/bin/bash ./agent.sh", true),
            ("zsh -ic aider", true),
            ("python3 -u agent.py -i", true),
            ("python3 -m aider", true),
            ("node agent.js", true),
            ("aider", true),
        ] {
            let args = command.split(' ').map(str::to_owned).collect();
            let program = Program::new(Process { pid: 1, stamp: 1 }, "", args);
            assert_eq!(program.check(&[]).is_ok(), may_type, "{command}");
        }
    }

    #[test]
    fn pane_is_refused_once_its_agent_is_suspended_or_has_exited() {
        let shell = shell();
        let agent = shell.start_job(&["aider"]);
        assert_eq!(refusal(shell, &[]), None);
        agent.stop();
        shell.take_foreground();
        assert_eq!(refusal(shell, &[]).unwrap(), "its pane is at a shell");
        agent.resume();
        assert_eq!(refusal(shell, &[]), None);

        let pane = Pane::around(shell);
        shell.reuse_pid(&["aider"]).on_new_terminal();
        assert_eq!(Front::of(&pane, &[]).err().unwrap(), "its pane has closed");
    }

    #[test]
    fn program_that_leads_to_a_shell_is_refused_unless_allowed() {
        let shell = shell();
        shell.start_job(&["/bin/sh", "./connect.sh"]).start(&["ssh", "build"]);
        assert!(refusal(shell, &[]).unwrap().contains("running ssh"));
        assert_eq!(refusal(shell, &["ssh".into()]), None);
    }

    #[test]
    fn shell_on_a_nested_terminal_is_refused() {
        let shell = shell();
        shell.start_job(&["poetry", "shell"]).start(&["zsh", "-i"]).on_new_terminal();
        assert_eq!(refusal(shell, &[]).unwrap(), "its pane is at a shell");
    }

    #[test]
    fn agents_own_helpers_do_not_hold_its_pane() {
        let shell = shell();
        let agent = shell.start_job(&["/bin/sh", "./agent.sh"]).start(&["aider"]);
        agent.start(&["crewline", "inbox"]);
        agent.start(&["git", "status"]).with_piped_input();
        let front = Front::of(&Pane::around(shell), &[]).unwrap();
        assert_eq!((front.client, front.main()), (ClientId::CUSTOM, agent.process));
        assert!(front.includes(agent.process) && !front.includes(shell.process));
    }

    #[test]
    fn client_is_recognised_by_whole_arguments() {
        let node = "/Users/zoë/Library/Application Support/fnm/node";
        for (args, client, is_unrestricted) in [
            (&[node, "/opt/my tools/gemini", "--yolo"][..], "gemini", true),
            (&["codex", "review this"], "codex", false),
            (&["claude", "explain --dangerously-skip-permissions"], "claude", false),
        ] {
            let shell = shell();
            shell.start_job(args);
            let front = Front::of(&Pane::around(shell), &[]).unwrap();
            assert_eq!(front.client, clients::parse(client).unwrap());
            assert_eq!(front.is_unrestricted(), is_unrestricted, "{args:?}");
        }
    }

    #[test]
    fn cat_only_copies_input_unless_an_agent_runs_it() {
        for (parent, only_copies) in [(&["sh", "-c", "cat > notes"][..], true), (&["aider"], false)]
        {
            let shell = shell();
            shell.start_job(parent).start(&["cat"]);
            let pane = Pane::around(shell);
            assert_eq!(Front::of(&pane, &[]).unwrap().only_copies_input(&pane), only_copies);
        }
    }

    #[test]
    fn input_is_read_only_in_raw_mode_or_by_a_blocked_reader() {
        let shell = shell();
        shell.start_job(&["aider"]);
        let pane = Pane::around(shell);
        for (is_raw, has_a_reader) in [(false, false), (true, false), (false, true)] {
            shell.set_terminal(FakeTerminal { is_raw, has_a_reader });
            let (front, terminal) =
                (Front::of(&pane, &[]).unwrap(), terminal::open(&pane.tty).unwrap());
            assert_eq!(front.is_reading(&pane, &*terminal), is_raw || has_a_reader);
        }
    }
}
