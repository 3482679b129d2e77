//! Taking the terminal over, and handing it back or on to tmux.

use std::io::{Stdout, stdout};
use std::path::Path;

use crewline_protocol::{Code, Error, Result};
use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste, EventStream};
use crossterm::terminal::{EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{execute, terminal};
use ratatui::backend::CrosstermBackend;
use tokio::process::Command;

/// The terminal in raw mode, on its alternate screen. Dropping this restores it and its cursor, also in a panic.
pub struct Terminal {
    pub screen: ratatui::Terminal<CrosstermBackend<Stdout>>,
    pub events: EventStream,
    _restore: Restore,
}

struct Restore;

impl Terminal {
    pub fn open() -> Result<Self> {
        let restore = Restore;
        terminal::enable_raw_mode().map_err(failed)?;
        execute!(stdout(), EnterAlternateScreen, EnableBracketedPaste).map_err(failed)?;
        let screen = ratatui::Terminal::new(CrosstermBackend::new(stdout())).map_err(failed)?;
        Ok(Self { screen, events: EventStream::new(), _restore: restore })
    }
}

impl Drop for Restore {
    fn drop(&mut self) {
        // The terminal may be gone, and then there is nothing to restore.
        let _ = execute!(stdout(), DisableBracketedPaste, LeaveAlternateScreen);
        let _ = terminal::disable_raw_mode();
    }
}

pub fn failed(cause: std::io::Error) -> Error {
    Error::file("use", "the terminal".as_ref(), cause).hint("`crewline top --once` needs none.")
}

/// Whether this process is in a pane of the tmux server at `socket`.
fn is_inside(socket: &str) -> bool {
    // The variable holds the socket, the server's process and the session.
    std::env::var("TMUX")
        .is_ok_and(|var| var.rsplitn(3, ',').last().map(Path::new) == Some(socket.as_ref()))
}

/// Shows `pane`. From outside its server this attaches to it, and returns when the person detaches.
pub async fn show_pane(socket: &str, pane: &str) -> Result<()> {
    let mut tmux = Command::new("tmux");
    tmux.args(["-S", socket, "select-window", "-t", pane, ";", "select-pane", "-t", pane, ";"]);
    match is_inside(socket) {
        true => tmux.args(["switch-client", "-t", pane]),
        false => tmux.args(["attach-session", "-t", pane]).env_remove("TMUX"),
    };
    let failed = |cause: &str| Error::new(Code::TmuxUnavailable, format!("tmux: {}", cause.trim()));
    let ended =
        async { tmux.stderr(std::process::Stdio::piped()).spawn()?.wait_with_output().await };
    let ended = ended.await.map_err(|cause| failed(&format!("it cannot be run: {cause}")))?;
    if ended.status.success() {
        Ok(())
    } else {
        Err(failed(&String::from_utf8_lossy(&ended.stderr)))
    }
}
