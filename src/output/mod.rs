//! Printing the output of commands.
//!
//! Output has colour and alignment on a terminal, and is plain and brief when piped. Either way,
//! text that someone else wrote goes through [`inert`] before it can reach a terminal.

mod landings;
mod mail;
mod status_line;
mod table;
mod text;

use std::fmt::Display;
use std::io::{ErrorKind, IsTerminal, Write};
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use crewline_protocol::{Error, Result};
use jiff::Timestamp;
use serde::Serialize;

pub use self::landings::{LandingProgress, activity};
pub use self::mail::fold_attachments;
pub use self::status_line::StatusLine;
pub use self::table::Cell;
use self::text::json_text;
pub use self::text::{ago, count, inert, listed, local_time, short_path, terminal_width, truncate};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const ACTIVE: Style = AnsiColor::Cyan.on_default();
pub const WARNING: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

pub struct Output {
    pub json: bool,
    /// Standard output is a terminal.
    pub is_terminal: bool,
    pub wants_colour: bool,
}

impl Output {
    pub fn new(json: bool) -> Self {
        let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        let wants_colour =
            !is_set("NO_COLOR") && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        Self { json, is_terminal: std::io::stdout().is_terminal(), wants_colour }
    }

    /// Returns an output whose text has no colour codes.
    pub fn plain() -> Self {
        Self { json: false, is_terminal: false, wants_colour: false }
    }

    /// Returns `text` in `style`, if standard output uses colour.
    pub fn paint(&self, style: Style, text: impl Display) -> String {
        painted(self.is_terminal && self.wants_colour, style, text)
    }

    /// Prints and flushes. Once this has succeeded, mail in it can be acknowledged.
    pub fn print(&self, text: impl Display) -> Result<()> {
        let mut stdout = std::io::stdout().lock();
        match writeln!(stdout, "{text}").and_then(|()| stdout.flush()) {
            Ok(()) => Ok(()),
            // The reader has closed the pipe. Exit quietly, with the status that SIGPIPE would
            // give.
            Err(cause) if cause.kind() == ErrorKind::BrokenPipe => std::process::exit(141),
            Err(cause) => Err(Error::file("write to", "standard output".as_ref(), cause)),
        }
    }

    /// Prints `json` with `--json`, and otherwise lets `for_people` print.
    pub fn show(
        &self,
        json: impl Serialize,
        for_people: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        if self.json { self.print(json_text(json, self.is_terminal)) } else { for_people() }
    }

    pub fn end_dry_run(&self) -> Result<()> {
        self.print("\nThis was a dry run. Nothing was changed.")
    }

    /// Prints JSON on one line, as one of many.
    pub fn json_line(&self, json: impl Serialize) -> Result<()> {
        self.print(json_text(json, false))
    }

    /// Prints `text` only if standard output is a terminal.
    pub fn print_if_terminal(&self, text: impl Display) -> Result<()> {
        if self.is_terminal { self.print(text) } else { Ok(()) }
    }

    /// Prints a warning or remark on standard error. Prints nothing with `--json`.
    pub fn note(&self, text: impl Display) {
        if !self.json {
            self.to_stderr(&painted(self.stderr_has_colour(), WARNING, inert(&text.to_string())));
        }
    }

    /// Prints a timestamped progress line on standard error, for a long-running command.
    pub fn progress(&self, text: impl Display) {
        let time = painted(self.stderr_has_colour(), DIM, local_time(Timestamp::now()));
        self.to_stderr(&format!("{time} {}", inert(&text.to_string())));
    }

    /// Prints a line of JSON on standard error.
    pub fn json_note(&self, json: impl Serialize) {
        self.to_stderr(&json_text(json, false));
    }

    pub fn fail(&self, error: &Error) -> ExitCode {
        let colour = self.stderr_has_colour();
        self.to_stderr(&match self.json {
            true => json_text(error, false),
            false => format!(
                "{} {} {}\n{}",
                painted(colour, BAD, "error:"),
                inert(&error.message),
                painted(colour, DIM, format_args!("[{}]", error.code.as_str())),
                inert(&error.hint),
            ),
        });
        ExitCode::from(error.code.class().exit_code())
    }

    /// Asks a yes-or-no question. Returns `None` with `--json`, or if there is no terminal to ask
    /// on.
    pub fn ask(&self, question: &str, default: bool) -> Option<bool> {
        let answer =
            self.read_answer(&format!("{question} [{}]", if default { "Y/n" } else { "y/N" }))?;
        Some(match answer.trim().to_lowercase().as_str() {
            // The answer is empty, without even a line break, at the end of input.
            "" => default && !answer.is_empty(),
            answer => matches!(answer, "y" | "yes"),
        })
    }

    /// Asks for one line of text. Returns `None` when [`Self::ask`] would.
    pub fn ask_for_text(&self, question: &str) -> Option<String> {
        self.read_answer(question).map(|answer| answer.trim().to_owned())
    }

    fn read_answer(&self, question: &str) -> Option<String> {
        if self.json || !self.is_terminal || !std::io::stdin().is_terminal() {
            return None;
        }
        write!(std::io::stderr(), "{question} ").ok()?;
        let mut answer = String::new();
        std::io::stdin().read_line(&mut answer).ok().map(|_| answer)
    }

    fn stderr_has_colour(&self) -> bool {
        self.wants_colour && std::io::stderr().is_terminal()
    }

    fn to_stderr(&self, text: &str) {
        // There is nowhere left to report a failure to.
        let _ = writeln!(std::io::stderr(), "{text}");
    }
}

fn painted(colour: bool, style: Style, text: impl Display) -> String {
    if colour { format!("{style}{text}{style:#}") } else { text.to_string() }
}
