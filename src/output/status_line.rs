//! The animated status line that is shown while a command waits.

use std::io::{IsTerminal, Write};
use std::time::{Duration, Instant};

use super::{DIM, Output, inert, painted, terminal_width, truncate};

const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
pub(super) const FRAME: Duration = Duration::from_millis(100);
const ERASE: &str = "\r\x1b[K";

/// A spinner and a line of text on standard error. Dropping it erases the line.
pub struct StatusLine {
    started: Instant,
    colour: bool,
}

impl Output {
    /// Starts a status line. Returns `None` with `--json`, or unless standard error is a terminal
    /// that can redraw a line.
    pub fn status_line(&self) -> Option<StatusLine> {
        self.can_redraw().then(|| StatusLine { started: Instant::now(), colour: self.wants_colour })
    }

    pub fn can_redraw(&self) -> bool {
        std::io::stderr().is_terminal()
            && std::env::var_os("TERM").is_none_or(|it| it != "dumb")
            && !self.json
    }

    /// Shows the text from `step` on a status line while `work` runs. Nothing is shown while `step`
    /// returns `None`.
    pub async fn with_progress<T>(
        &self,
        step: impl Fn() -> Option<String>,
        work: impl Future<Output = T>,
    ) -> T {
        let Some(line) = self.status_line() else { return work.await };
        line.following(step, work).await
    }
}

impl StatusLine {
    /// Shows `text` for as long as `work` takes.
    pub async fn during<T>(&self, text: &str, work: impl Future<Output = T>) -> T {
        self.following(|| Some(text.to_owned()), work).await
    }

    /// Like [`Self::during`], but calls `text` again for each frame.
    pub async fn following<T>(
        &self,
        text: impl Fn() -> Option<String>,
        work: impl Future<Output = T>,
    ) -> T {
        let mut work = std::pin::pin!(work);
        loop {
            text().iter().for_each(|text| self.draw(text));
            if let Ok(done) = tokio::time::timeout(FRAME, &mut work).await {
                return done;
            }
        }
    }

    /// Clears the line, so that something else can be printed there.
    pub fn erase(&self) {
        let _ = write!(std::io::stderr(), "{ERASE}");
    }

    fn draw(&self, text: &str) {
        let elapsed = self.started.elapsed();
        let line = format!(
            "{} {}s  {}",
            spinner(elapsed),
            elapsed.as_secs(),
            inert(text).replace('\n', " ")
        );
        // A line that wrapped could not be erased.
        let line = truncate(terminal_width(std::io::stderr()) - 1, &line);
        let _ = write!(std::io::stderr(), "{ERASE}{}", painted(self.colour, DIM, line));
    }
}

pub(super) fn spinner(elapsed: Duration) -> char {
    SPINNER[(elapsed.as_millis() / FRAME.as_millis()) as usize % SPINNER.len()]
}

impl Drop for StatusLine {
    fn drop(&mut self) {
        self.erase();
    }
}
