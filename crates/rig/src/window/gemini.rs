//! Typing into Gemini CLI, which misreads input that arrives too soon.

use super::Window;
use crate::client::{Client, gemini};
use crate::tmux::View;
use crate::{Command, eventually};

impl Window {
    /// Waits for a resumed session to load. A prompt that is submitted sooner is sent without its
    /// history.
    #[track_caller]
    pub(super) fn wait_for_gemini_history(&self, command: &Command<'_>) {
        let mut words = command.words.iter().filter_map(|word| word.to_str());
        if words.any(|word| word == "-r" || word.starts_with("--resume")) {
            self.until("the session to be resumed", gemini::shows_history);
        }
    }

    /// Submits the draft, whose first line is `line`.
    #[track_caller]
    pub(super) fn submit_in_gemini(&self, line: &str) {
        // Enter runs the selected suggestion, and at first the list holds every command.
        if let Some(command) = line.strip_prefix('/').filter(|rest| !rest.contains(' ')) {
            self.until("the command to be suggested", |view| gemini::suggests(view, command));
        }
        let old = gemini::sessions(&self.home);
        eventually("Enter to submit", || self.try_enter());
        if matches!(line, "/clear" | "/new") {
            // The screen is cleared last, after the hooks for the new session.
            eventually("a new session", || !gemini::sessions(&self.home).is_subset(&old));
            // Until the command has ended there is no composer, and a paste is lost.
            self.until("the screen to clear", |view| {
                !view.text.contains(&format!("> {line}")) && shows_placeholder(view)
            });
        }
    }

    /// Presses Enter and returns whether the draft was submitted. For 40 ms after a paste, with no
    /// sign of when that ends, Enter completes a word or adds a line instead. An added line is
    /// deleted, so that the text arrives unchanged.
    #[track_caller]
    fn try_enter(&self) -> bool {
        let before = eventually("the cursor to rest", || gemini::cursor(&self.pane.view()));
        let taken = |view: &View| {
            shows_placeholder(view)
                || gemini::shows_box(view) && gemini::shows_box(&self.pane.view())
                || view.exit_code().is_some()
        };
        let moved = |view: &View| gemini::cursor(view).is_some_and(|now| now != before);
        self.press("Enter");
        let view = eventually("Enter to have an effect", || {
            Some(self.pane.view()).filter(|view| taken(view) || moved(view))
        });
        if !taken(&view) && gemini::cursor(&view).is_some_and(|(_, line)| line > before.1) {
            self.press("BSpace");
            self.until("the new line to go", |view| gemini::cursor(view) == Some(before));
        }
        taken(&view)
    }
}

/// Whether the composer is empty and shows its placeholder. A partial redraw can look like an empty
/// composer, but has no placeholder.
fn shows_placeholder(view: &View) -> bool {
    Client::Gemini.composer_is_empty(view) && view.text.contains("Type your")
}
