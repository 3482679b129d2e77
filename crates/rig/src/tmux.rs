//! Panes in the world's private tmux server.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::{fs, process};

use rustix::process::getuid;

use crate::{Command, World, eventually, installed};

/// The only pane of a tmux session of its own.
#[derive(Clone)]
pub(crate) struct Pane {
    socket: PathBuf,
    id: String,
    label: String,
    /// A file for pasted text, which can be too long for an argument.
    clipboard: PathBuf,
}

/// A pane at one instant, row for row.
pub(crate) struct View {
    pub(crate) text: String,
    pub(crate) title: String,
    /// Column and row, from zero.
    pub(crate) cursor: (usize, usize),
}

const EXITED: &str = "exited with ";

/// The world's `TMUX_TMPDIR`. The server has the default socket there, so plain `tmux` finds it.
pub(crate) fn folder(world: &World) -> PathBuf {
    world.root().join("tmux")
}

/// Returns the world's `tmux` wrapper script. Without it, a program that filters its environment
/// would reach the server of the user who runs the tests.
pub(crate) fn launcher(world: &World) -> String {
    let (folder, tmux) = (quote(folder(world)), quote(installed::program("tmux")));
    format!("export TMUX_TMPDIR=${{TMUX_TMPDIR:-{folder}}}\nexec {tmux} \"$@\"")
}

impl Pane {
    /// Starts the command in a new pane, and also returns its process id.
    pub(crate) fn open(command: &Command<'_>) -> (Self, u32) {
        let world = command.world;
        let pid_file = world.scratch_path();
        // The shell outlives the command as a user's would, which also keeps the screen readable.
        // The exit code travels in the title, so it cannot be seen before the last of the output.
        let restart = match command.hides_tmux {
            true => r#"[ -z "$TMUX" ] || exec env -u TMUX -u TMUX_PANE /bin/sh "$0""#,
            false => "",
        };
        let source = format!(
            "{restart}\n\
             trap : INT\n\
             (read -r pid _ </proc/self/stat; echo $pid >{}; {})\n\
             printf '\\033]2;{EXITED}%s\\007' $?\n\
             trap '' INT\n\
             exec sleep infinity\n",
            quote(&pid_file),
            exec(command),
        );
        let pane = Self::start(command, &source);
        let read_pid = || fs::read_to_string(&pid_file).ok()?.strip_suffix('\n')?.parse().ok();
        (pane, eventually("the pane's command to start", read_pid))
    }

    /// Like [`Self::open`], but the command is the pane's own process.
    pub(crate) fn open_directly(command: &Command<'_>) -> (Self, u32) {
        let pane = Self::start(command, &exec(command));
        let pid = pane.tmux(&["display", "-pt", &pane.id, "#{pane_pid}"]);
        (pane, pid.trim().parse().expect("a pid is a number"))
    }

    fn start(command: &Command<'_>, source: &str) -> Self {
        let world = command.world;
        let script = world.scratch_path();
        fs::write(&script, source).expect("write the pane's script");
        // This may start the server, so it goes through the world to be detached.
        let session = ["new-session", "-d", "-x200", "-y100", "-P", "-F#{pane_id}", "/bin/sh"];
        let id = world.tmux(session.map(OsStr::new).into_iter().chain([script.as_os_str()]));
        let pane = Self {
            socket: folder(world).join(format!("tmux-{}/default", getuid().as_raw())),
            id: id.trim().to_owned(),
            label: command.label(),
            clipboard: world.scratch_path(),
        };
        world.show_on_failure(pane.clone());
        pane
    }

    pub(crate) fn id(&self) -> &str {
        &self.id
    }

    pub(crate) fn view(&self) -> View {
        let status = "#{cursor_x} #{cursor_y} #{pane_title}";
        let id = &self.id;
        let output = self.tmux(&["display", "-pt", id, status, ";", "capture-pane", "-pt", id]);
        let (status, text) = output.split_once('\n').expect("tmux prints the status first");
        let mut fields = status.splitn(3, ' ');
        let mut number = || fields.next().and_then(|it| it.parse().ok()).expect("a position");
        let cursor = (number(), number());
        View { text: text.to_owned(), title: fields.collect(), cursor }
    }

    /// The screen and what has scrolled off it, with wrapped lines joined.
    pub(crate) fn capture(&self, colour: bool) -> String {
        let flags = if colour { "-epJ" } else { "-pJ" };
        let output = self.tmux(&["capture-pane", flags, "-S-", "-t", &self.id]);
        output.trim_end().lines().map(|line| format!("{}\n", line.trim_end())).collect()
    }

    pub(crate) fn paste(&self, text: &str) {
        fs::write(&self.clipboard, text).expect("write the text to paste");
        let (id, file) = (&self.id, self.clipboard.to_string_lossy());
        self.tmux(&["load-buffer", "-b", id, &file, ";", "paste-buffer", "-dpb", id, "-t", id]);
    }

    pub(crate) fn press(&self, key: &str) {
        self.tmux(&["send-keys", "-t", &self.id, key]);
    }

    /// Describes the pane for the report on a failed test. It must not panic, because a second
    /// panic would abort the process.
    pub(crate) fn describe(&self) -> String {
        let screen = self.try_tmux(&["capture-pane", "-pJ", "-t", &self.id]);
        let screen = screen.unwrap_or_else(|problem| problem);
        let rows: Vec<&str> =
            screen.lines().map(str::trim_end).filter(|it| !it.is_empty()).collect();
        format!("window {}: {}\n{}", self.id, self.label, rows.join("\n"))
    }

    fn tmux(&self, args: &[&str]) -> String {
        self.try_tmux(args).unwrap_or_else(|problem| panic!("tmux {args:?}: {problem}"))
    }

    fn try_tmux(&self, args: &[&str]) -> Result<String, String> {
        let mut tmux = process::Command::new(installed::program("tmux"));
        tmux.env_clear().args(["-u", "-S"]).arg(&self.socket).args(args);
        let output = tmux.output().map_err(|error| error.to_string())?;
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
    }
}

impl View {
    pub(crate) fn exit_code(&self) -> Option<i32> {
        self.title.strip_prefix(EXITED)?.parse().ok()
    }
}

/// Shell code that becomes the command. What tmux sets, such as `TMUX_PANE`, is kept.
fn exec(command: &Command<'_>) -> String {
    let env = command.whole_env();
    let env = env.iter().map(|(key, value)| format!("{}={}", quote(key), quote(value)));
    let words: Vec<String> = env.chain(command.words.iter().map(quote)).collect();
    format!("cd {} && exec env {}", quote(&command.cwd), words.join(" "))
}

fn quote(word: impl AsRef<OsStr>) -> String {
    format!("'{}'", word.as_ref().to_string_lossy().replace('\'', r"'\''"))
}
