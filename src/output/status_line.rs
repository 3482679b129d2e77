//! The one line that moves while a command waits.

use std::io::{IsTerminal, Write};
use std::time::{Duration, Instant};

use super::{DIM, Output, columns_of, cut_to, inert, painted};

const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
const FRAME: Duration = Duration::from_millis(100);
const ERASE: &str = "\r\x1b[K";

/// Erased when it is dropped.
pub struct StatusLine {
    started: Instant,
    colour: bool,
}

impl Output {
    /// `None` unless a person is watching standard error.
    pub fn status_line(&self) -> Option<StatusLine> {
        let can_move = std::io::stderr().is_terminal()
            && std::env::var_os("TERM").is_none_or(|it| it != "dumb");
        (can_move && !self.json)
            .then(|| StatusLine { started: Instant::now(), colour: self.wants_colour })
    }

    /// While `work` runs, shows a person whatever `step` gives. Quick work shows nothing.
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

    /// The same, for a text that changes.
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
        let spinner = SPINNER[(elapsed.as_millis() / FRAME.as_millis()) as usize % SPINNER.len()];
        let line = format!("{spinner} {}s  {}", elapsed.as_secs(), inert(text).replace('\n', " "));
        // A line that wrapped could not be erased.
        let line = cut_to(columns_of(std::io::stderr()) - 1, &line);
        let _ = write!(std::io::stderr(), "{ERASE}{}", painted(self.colour, DIM, line));
    }
}

impl Drop for StatusLine {
    fn drop(&mut self) {
        self.erase();
    }
}
