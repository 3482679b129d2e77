//! tmux: finding servers and panes, and reading and writing panes. All pane writes are here.

mod lingering;
mod pane;
mod screen;

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use crewline_protocol::{Code, Error, Result};
use serde::{Deserialize, Serialize};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

pub use self::pane::Pane;
pub use self::screen::Screen;
use crate::link::wire::Context;
use crate::sys::process::{self, Info};

const SERVER_VAR: &str = "TMUX";
const FOLDER_VAR: &str = "TMUX_TMPDIR";
pub const VARS: &[&str] = &[SERVER_VAR, FOLDER_VAR];

const TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Server {
    program: PathBuf,
    pub socket: PathBuf,
}

/// A pane as tmux lists it.
#[derive(Debug, Clone)]
pub struct Listed {
    pub id: String,
    /// `None` if the pane is dead.
    pub pane: Option<Pane>,
    pub target: String,
    pub cwd: String,
    pub command: String,
    /// The value of tmux-team's option.
    pub tmux_team: String,
}

const FIELDS: [&str; 9] = [
    "#{pane_id}",
    "#{pid}",
    "#{pane_pid}",
    "#{pane_dead}",
    "#{pane_tty}",
    "#{session_name}:#{window_index}.#{pane_index}",
    "#{pane_current_path}",
    "#{pane_current_command}",
    "#{@tmux-team.agent}",
];

impl Server {
    /// Returns the server that `tmux` would reach if the caller ran it.
    pub fn of(context: &Context) -> Self {
        let socket = context.var(SERVER_VAR).and_then(socket_in).unwrap_or_else(|| {
            let folder = context.var(FOLDER_VAR).map(PathBuf::from);
            let folder = folder.or_else(|| Some(std::env::var_os(FOLDER_VAR)?.into()));
            let user = crate::sys::user_id();
            folder.unwrap_or("/tmp".into()).join(format!("tmux-{user}/default"))
        });
        Self { program: "tmux".into(), socket }
    }

    pub async fn panes(&self) -> Result<Vec<Listed>> {
        self.list(&["list-panes", "-a", "-F"], None).await
    }

    /// Resolves a tmux `target` to a pane, relative to the pane `here`.
    pub async fn find(&self, target: &str, here: Option<&Pane>) -> Result<Listed> {
        let unknown = || Error::new(Code::UnknownPane, format!("tmux has no pane {target:.80?}"));
        let target = normalize_target(target).ok_or_else(unknown)?;
        // Check with `has-session` first, since `display-message` falls back to another pane.
        let args = ["has-session", "-t", &target, ";", "display-message", "-p", "-t", &target];
        match self.list(&args, here.filter(|it| it.server.socket == self.socket)).await {
            Ok(mut found) => found.pop().ok_or_else(unknown),
            Err(error) if error.message.contains("can't find") => Err(unknown()),
            Err(error) => Err(error),
        }
    }

    /// Runs a shell script in a new pane, beside `beside` if there is room, without moving the
    /// focus.
    pub async fn open_pane(&self, script: &str, beside: Option<&Pane>) -> Result<Pane> {
        let (shown, command) = (["-d", "-P", "-F"], ["--", "/bin/sh", script]);
        let mut opened = Err(Error::internal("no pane to split"));
        if let Some(pane) = beside {
            let split = [&["split-window", "-h", "-t", &pane.id], &shown[..]].concat();
            opened = self.list_around(&split, &command, beside).await;
        }
        if opened.is_err() {
            opened =
                self.list_around(&[&["new-window"], &shown[..]].concat(), &command, beside).await;
        }
        opened?.pop().ok_or_else(|| Error::internal("tmux named no new pane"))?.live()
    }

    /// Runs a command with the pane format as its last argument, and parses the panes it prints.
    async fn list(&self, args: &[&str], here: Option<&Pane>) -> Result<Vec<Listed>> {
        self.list_around(args, &[], here).await
    }

    async fn list_around(
        &self,
        args: &[&str],
        after: &[&str],
        here: Option<&Pane>,
    ) -> Result<Vec<Listed>> {
        // Use a random separator: folder names can hold anything, and some tmux versions escape
        // control characters.
        let mark = format!("<{:x}>", fastrand::u64(..));
        let format = FIELDS.map(|field| format!("{field}{mark}")).concat();
        let mut command = self.command(&[args, &[&format], after].concat());
        command.envs(here.map(|pane| ("TMUX_PANE", &pane.id)));
        let printed = self.finish(command, "").await?;
        let fields: Vec<_> = printed.split(&mark).collect();
        Ok(fields.as_chunks().0.iter().map(|fields| self.listed(*fields)).collect())
    }

    fn listed(&self, fields: [&str; FIELDS.len()]) -> Listed {
        let [id, server_pid, pid, dead, tty, target, cwd, command, tmux_team] =
            fields.map(str::to_owned);
        let id = id.trim().to_owned();
        let live = || {
            let root = process::info(pid.parse().ok()?).filter(|_| dead != "1")?.process;
            let (server, id, server_pid) = (self.clone(), id.clone(), server_pid.parse().ok()?);
            Some(Pane { server, server_pid, id, root, tty: tty.into() })
        };
        Listed { pane: live(), id, target, cwd, command, tmux_team }
    }

    async fn run(&self, args: &[&str], input: &str) -> Result<String> {
        self.finish(self.command(args), input).await
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(&self.program);
        // None of the commands given here starts a server.
        command.arg("-u").arg("-S").arg(&self.socket).args(args);
        command.env_remove(SERVER_VAR).env_remove("TMUX_PANE").kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    async fn finish(&self, mut command: Command, input: &str) -> Result<String> {
        let failed =
            |cause: &str| Error::new(Code::TmuxUnavailable, format!("tmux: {}", cause.trim()));
        let run = async {
            let mut child = command.spawn()?;
            if let Some(mut stdin) = child.stdin.take() {
                // Ignore errors: if tmux has already exited, its own message says why.
                let _ = stdin.write_all(input.as_bytes()).await;
            }
            child.wait_with_output().await
        };
        match tokio::time::timeout(TIMEOUT, run).await {
            Ok(Ok(done)) if done.status.success() => {
                Ok(String::from_utf8_lossy(&done.stdout).into())
            }
            Ok(Ok(done)) => Err(failed(&String::from_utf8_lossy(&done.stderr))),
            Ok(Err(cause)) => Err(failed(&format!("it cannot be run: {cause}"))),
            Err(_) => Err(failed("its server does not answer")),
        }
    }
}

impl Listed {
    pub fn live(self) -> Result<Pane> {
        self.pane.ok_or_else(|| {
            Error::new(Code::UnknownPane, format!("the pane {} is dead", self.id))
                .hint("Start something in it with `tmux respawn-pane`, or name another.")
        })
    }
}

/// Finds the pane whose terminal a process is on, using its nearest ancestor that has a terminal.
///
/// Environment variables only locate the server. The server's own pane list decides.
pub async fn pane_of(pid: u32) -> Option<Pane> {
    let lineage: Vec<Info> = process::lineage(pid).collect();
    let depth = lineage.iter().position(|it| it.name == "tmux" || it.name.starts_with("tmux:"))?;
    let (inside, server) = (&lineage[..depth], lineage[depth].process);
    let root = inside.last()?;
    // A nested terminal, such as an editor's, does not count as the pane.
    inside
        .iter()
        .find_map(|it| it.terminal.as_ref())
        .filter(|it| Some(*it) == root.terminal.as_ref())?;
    let socket =
        inside.iter().rev().find_map(|it| socket_in(it.process.vars().get(SERVER_VAR)?))?;
    // Use the server's own binary, since a tmux client must match its server's version.
    let server = Server { program: server.program()?, socket };
    let panes = server.panes().await.ok()?;
    panes.into_iter().filter_map(|it| it.pane).find(|pane| pane.root == root.process)
}

/// Extracts the socket path from `TMUX`, which has the form `SOCKET,PID,SESSION`.
fn socket_in(var: &str) -> Option<PathBuf> {
    var.rsplitn(3, ',').last().filter(|path| path.starts_with('/')).map(PathBuf::from)
}

pub(crate) fn normalize_target(target: &str) -> Option<String> {
    let target = target.trim();
    // tmux reads an empty target as the current pane, and a final `;` as the end of a command.
    if target.is_empty() || target.ends_with(';') || target.contains(char::is_control) {
        return None;
    }
    Some(match target.split('.').collect::<Vec<_>>()[..] {
        [session, window, pane] if !target.contains(':') => format!("{session}:{window}.{pane}"),
        _ => target.to_owned(),
    })
}
