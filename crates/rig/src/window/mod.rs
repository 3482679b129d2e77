//! A program on a terminal, used as a person would use it.

mod builder;
mod gemini;

use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

pub use builder::WindowBuilder;

use crate::client::{self, Client, claude, codex, opencode};
use crate::tmux::{Pane, View};
use crate::{Command, Model, Signal, alive, eventually, lock, process, signal};

/// A client's terminal interface, or any command on a terminal. Dropping this leaves it running.
pub struct Window {
    pane: Pane,
    pid: u32,
    home: PathBuf,
    client: Option<(Client, Model)>,
    /// The model's request count when text was last submitted, and that text's first line.
    submitted: Mutex<Option<(usize, String)>>,
}

impl Window {
    pub(crate) fn terminal(command: &Command<'_>) -> Self {
        Self::new(command, Pane::open(command))
    }

    #[track_caller]
    pub(crate) fn shell(command: &Command<'_>) -> Self {
        let window = Self::new(command, Pane::open_directly(command));
        window.until("the shell's prompt", |view| view.text.starts_with('$'));
        window
    }

    fn new(command: &Command<'_>, (pane, pid): (Pane, u32)) -> Self {
        Self { pane, pid, home: command.world.home(), client: None, submitted: Mutex::default() }
    }

    #[track_caller]
    fn client(command: &Command<'_>, client: Client) -> Self {
        let mut window = Self::terminal(command);
        window.client = Some((client, command.world.model(client)));
        window.until("the client to start", |view| {
            assert_eq!(view.exit_code(), None, "the client exited as it started");
            window.is_ready(view)
        });
        match client {
            Client::Codex => window.pid = codex::native_pid(window.pid),
            Client::Gemini => {
                window.pid = client::gemini::relaunched_pid(window.pid);
                window.wait_for_gemini_history(command);
            }
            Client::Qwen => {
                while let Some(child) =
                    process::children(window.pid).into_iter().find(|it| process::is_node(*it))
                {
                    window.pid = child;
                }
            }
            _ => {}
        }
        window
    }

    /// The client's own process, not that of a launcher.
    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// The pane's id in tmux, such as `%3`.
    pub fn pane(&self) -> String {
        self.pane.id().to_owned()
    }

    /// Pastes `text` after any draft, presses Enter, and waits until the client has taken it.
    ///
    /// After `/clear` or `/new`, the new conversation exists when this returns. opencode
    /// goes to its home screen, and starts one with the next prompt.
    #[track_caller]
    pub fn submit(&self, text: &str) {
        let Some((client, model)) = &self.client else {
            self.pane.paste(text);
            return self.press("Enter");
        };
        let line = text.trim().lines().next().expect("there is text to submit").trim();
        *lock(&self.submitted) = Some((model.count(), line.to_owned()));
        self.type_draft(text);
        match (client, line) {
            (Client::Claude, "/clear" | "/new") => self.start_claude_session(),
            (Client::Codex, "/clear" | "/new") => self.start_codex_thread(),
            (Client::Gemini, _) => self.submit_in_gemini(line),
            (Client::Opencode | Client::Kilo, "/clear" | "/new") => {
                self.press("Enter");
                self.until("the home screen", |view| view.text.contains("Ask anything"));
            }
            (Client::Qwen | Client::Copilot, _) => self.press_enter_until_taken(*client),
            _ => self.press("Enter"),
        }
        self.until("the text to be taken", |view| {
            client.composer_is_empty(view)
                || !client.has_composer(view)
                || view.exit_code().is_some()
        });
    }

    /// Leaves `text` in the composer, unsent.
    #[track_caller]
    pub fn type_draft(&self, text: &str) {
        let before = self.pane.view().cursor;
        self.pane.paste(text);
        let client = self.client.as_ref().map(|(client, _)| client);
        self.until("the draft to appear", |view| match client {
            // Gemini's cursor also moves while the screen is redrawn.
            Some(Client::Gemini) => client::gemini::shows_draft(view, text),
            _ => view.cursor != before && !client.is_some_and(|it| it.composer_is_empty(view)),
        });
    }

    /// Presses a key by its tmux name, such as `Escape` or `C-c`.
    pub fn press(&self, key: &str) {
        self.pane.press(key);
    }

    /// The screen and what has scrolled off it, with wrapped lines joined.
    pub fn screen(&self) -> String {
        self.pane.capture(false)
    }

    /// Like [`Self::screen`], with the escape sequences for colour and style.
    pub fn screen_with_colour(&self) -> String {
        self.pane.capture(true)
    }

    /// Waits until the screen shows `text`, and returns that screen.
    #[track_caller]
    pub fn wait_for(&self, text: &str) -> String {
        let shown = || Some(self.screen()).filter(|screen| screen.contains(text));
        eventually(&format!("{text:?} on the screen"), shown)
    }

    pub fn has_dialog(&self) -> bool {
        self.dialog().is_some()
    }

    #[track_caller]
    pub fn wait_for_dialog(&self) {
        eventually("a dialog", || self.has_dialog());
    }

    /// Waits for a dialog and takes its first choice, which grants a permission once.
    #[track_caller]
    pub fn approve(&self) {
        let dialog = eventually("a dialog", || self.dialog());
        self.press("Enter");
        let mut pressed = Instant::now();
        eventually("the dialog to close", || {
            let open = self.dialog().is_some_and(|shown| shown == dialog);
            // Claude Code ignores keys just after a dialog opens, with no sign of when that ends.
            // Retries are slow, because one Enter too many would send a draft.
            if open && pressed.elapsed() > Duration::from_secs(1) {
                self.press("Enter");
                pressed = Instant::now();
            }
            !open
        });
    }

    /// Waits until the last submitted prompt has reached the model and no turn is running.
    ///
    /// For a turn that something else starts, first wait for its request at the model.
    #[track_caller]
    pub fn wait_idle(&self) {
        let submitted = lock(&self.submitted).take();
        if let (Some((count, line)), Some((_, model))) = (submitted, &self.client) {
            if line == "/compact" {
                self.wait_for(match self.kind() {
                    // The first letter is left out, because the clients capitalise the word
                    // differently.
                    Client::Gemini | Client::Qwen => "ompress",
                    Client::Opencode | Client::Kilo => "Compaction · scripted-model · ",
                    _ => "ompacted",
                });
            } else if !line.starts_with(['/', '!']) {
                eventually("the prompt to reach the model", || model.find(count, &line));
            }
        }
        self.until("the client to be idle", |view| self.is_ready(view) && !self.is_busy(view));
    }

    /// Waits until the program has ended and all its output is shown. Returns its exit code.
    #[track_caller]
    pub fn wait_exit(&self) -> i32 {
        eventually("the window's program to exit", || self.pane.view().exit_code())
    }

    /// Leaves as a user would, and waits for the process to end. The composer must be empty.
    #[track_caller]
    pub fn quit(&self) {
        match self.client {
            Some(_) => self.submit("/quit"),
            None => self.press("C-c"),
        }
        self.until("the window's program to exit", |view| {
            // Claude Code asks first if a background command is running.
            if view.text.contains("❯ 1. Exit and stop tasks") {
                self.press("Enter");
            }
            view.exit_code().is_some()
        });
    }

    /// Sends SIGKILL to [`Self::pid`] and waits until it is dead.
    pub fn kill(&self) {
        signal(self.pid, Signal::KILL);
        eventually("a killed window to die", || !alive(self.pid));
    }

    /// Submits in a client that takes an Enter just after a paste for a part of it, with no sign of
    /// when that ends.
    #[track_caller]
    fn press_enter_until_taken(&self, client: Client) {
        let mut pressed = Instant::now() - Duration::from_millis(700);
        self.until("the text to be taken", |view| {
            let is_taken = client.composer_is_empty(view) || !client.has_composer(view);
            if !is_taken && pressed.elapsed() > Duration::from_secs(1) {
                self.press("Enter");
                pressed = Instant::now();
            }
            is_taken
        });
    }

    #[track_caller]
    fn start_claude_session(&self) {
        let id = || claude::presence(&self.home, self.pid)["sessionId"].as_str().map(str::to_owned);
        let old = eventually("the session's id", id);
        self.press("Enter");
        eventually("a new session", || id().is_some_and(|id| id != old));
    }

    #[track_caller]
    fn start_codex_thread(&self) {
        let old = codex::loaded_threads(&self.home);
        let started = || !codex::loaded_threads(&self.home).is_subset(&old);
        // In a repository Codex asks where to run, with the current worktree selected.
        let asks = |view: &View| view.text.contains("› 1. Use current");
        self.press("Enter");
        self.until("a new thread or a question", |view| asks(view) || started());
        if asks(&self.pane.view()) {
            self.press("Enter");
        }
        self.until("a new thread", |view| started() && self.is_ready(view));
    }

    fn is_ready(&self, view: &View) -> bool {
        self.kind().has_composer(view)
            && match self.kind() {
                Client::Claude => claude::presence(&self.home, self.pid)["status"].is_string(),
                Client::Codex => codex::has_thread(view),
                // The title names the folder once the interface has been drawn.
                Client::Gemini => view.title.contains('('),
                Client::Opencode | Client::Kilo => view.text.contains(" · scripted-model"),
                _ => view.text.contains("scripted-model"),
            }
    }

    fn is_busy(&self, view: &View) -> bool {
        let hint = view.text.contains("esc to interrupt");
        match self.kind() {
            // Claude Code hides the hint while there is a draft, so its session file is checked
            // too.
            Client::Claude => {
                let presence = claude::presence(&self.home, self.pid);
                hint || !matches!(presence["status"].as_str(), Some("idle" | "shell"))
            }
            Client::Codex => hint,
            Client::Gemini => client::gemini::is_busy(view),
            Client::Opencode | Client::Kilo => opencode::is_busy(view, &self.home, self.pid),
            Client::Qwen => view.text.contains("esc to cancel"),
            Client::Pi => client::pi::is_busy(view, &self.home, self.pid),
            Client::Copilot | Client::Kimi => view.text.contains(" Working"),
        }
    }

    fn dialog(&self) -> Option<String> {
        self.kind().dialog(&self.pane.view())
    }

    fn kind(&self) -> Client {
        self.client.as_ref().expect("this window shows a coding client").0
    }

    #[track_caller]
    fn until(&self, what: &str, mut holds: impl FnMut(&View) -> bool) {
        eventually(what, || holds(&self.pane.view()));
    }
}
