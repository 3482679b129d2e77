//! What commands print.
//!
//! On a terminal there is colour and alignment. Piped, it is plain and quiet. Either way, text that
//! someone else wrote goes through [`inert`] before it can reach a terminal.

mod mail;
mod status_line;
mod table;

use std::fmt::Display;
use std::io::{ErrorKind, IsTerminal, Write};
use std::os::fd::AsFd;
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use crewline_protocol::ops::to_json;
use crewline_protocol::{Error, Result};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use serde::Serialize;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub use self::status_line::StatusLine;
pub use self::table::Cell;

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
    wants_colour: bool,
}

impl Output {
    pub fn new(json: bool) -> Self {
        let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        let wants_colour =
            !is_set("NO_COLOR") && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        Self { json, is_terminal: std::io::stdout().is_terminal(), wants_colour }
    }

    /// `text` in `style`, for standard output.
    pub fn paint(&self, style: Style, text: impl Display) -> String {
        painted(self.is_terminal && self.wants_colour, style, text)
    }

    /// Prints and flushes. Once this has succeeded, mail in it can be acknowledged.
    pub fn print(&self, text: impl Display) -> Result<()> {
        let mut stdout = std::io::stdout().lock();
        match writeln!(stdout, "{text}").and_then(|()| stdout.flush()) {
            Ok(()) => Ok(()),
            // The reader has seen enough. End quietly, with the status that the signal would give.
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

    /// Prints JSON on one line, as one of many.
    pub fn json_line(&self, json: impl Serialize) -> Result<()> {
        self.print(json_text(json, false))
    }

    /// Prints what only a person at a terminal needs.
    pub fn chat(&self, text: impl Display) -> Result<()> {
        if self.is_terminal { self.print(text) } else { Ok(()) }
    }

    /// Prints on standard error what should be known and is not the result.
    pub fn note(&self, text: impl Display) {
        if !self.json {
            self.to_stderr(&painted(self.stderr_has_colour(), WARNING, inert(&text.to_string())));
        }
    }

    /// Prints on standard error how a command that runs for long is getting on.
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

    /// Asks a yes-or-no question. `None` if no person is there to answer.
    pub fn ask(&self, question: &str, default: bool) -> Option<bool> {
        if self.json || !self.is_terminal || !std::io::stdin().is_terminal() {
            return None;
        }
        write!(std::io::stderr(), "{question} [{}] ", if default { "Y/n" } else { "y/N" }).ok()?;
        let mut answer = String::new();
        let has_answered = std::io::stdin().read_line(&mut answer).ok()? > 0;
        Some(match answer.trim().to_lowercase().as_str() {
            "" => default && has_answered,
            answer => matches!(answer, "y" | "yes"),
        })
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

fn acts_on_a_terminal(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escaped(text: &str, escape: impl Fn(char) -> String) -> String {
    text.chars().fold(String::with_capacity(text.len()), |mut safe, c| {
        match acts_on_a_terminal(c) {
            true => safe.push_str(&escape(c)),
            false => safe.push(c),
        }
        safe
    })
}

/// `text` with whatever a terminal would obey spelled out instead.
pub fn inert(text: &str) -> String {
    escaped(&text.replace("\r\n", "\n"), |c| c.escape_default().to_string())
}

/// JSON leaves some such characters as they are, though it allows them to be escaped.
fn json_text(value: impl Serialize, pretty: bool) -> String {
    let value = to_json(value);
    let text = if pretty { format!("{value:#}") } else { value.to_string() };
    escaped(&text, |c| format!("\\u{:04x}", u32::from(c)))
}

/// How wide a terminal is.
fn columns_of(terminal: impl AsFd) -> usize {
    let columns = rustix::termios::tcgetwinsize(terminal).map_or(0, |size| size.ws_col);
    if columns == 0 { 80 } else { columns.into() }
}

/// As much of `text` as fits in `columns`.
fn cut_to(columns: usize, text: &str) -> String {
    if text.width() <= columns {
        return text.to_owned();
    }
    let mut taken = 0;
    let fits = |c: &char| {
        taken += c.width().unwrap_or(0);
        taken < columns
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

/// `1 message`, `2 messages`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `a, b, c`.
pub fn listed(items: &[impl ToString]) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

pub fn ago(millis: i64) -> String {
    match millis.max(0) / 1000 {
        seconds @ ..120 => format!("{seconds} s ago"),
        seconds @ ..7200 => format!("{} min ago", seconds / 60),
        seconds @ ..172_800 => format!("{} h ago", seconds / 3600),
        seconds => format!("{} days ago", seconds / 86_400),
    }
}

/// A time on this machine's clock, with its date unless that is today.
pub fn local_time(at: Timestamp) -> String {
    let at = at.to_zoned_datetime(TimeZone::system());
    let is_today = at.date() == ZonedDateTime::now().date();
    at.strftime(if is_today { "%H:%M:%S" } else { "%Y-%m-%d %H:%M" }).to_string()
}

/// A path as people write it, with `~` for their home.
pub fn short_path(path: impl AsRef<std::path::Path>) -> String {
    let path = path.as_ref();
    let inside =
        std::env::home_dir().and_then(|home| Some(path.strip_prefix(home).ok()?.to_owned()));
    inert(&inside.map_or(path.display().to_string(), |inside| format!("~/{}", inside.display())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_are_spelled_out_and_json_still_means_the_same() {
        let hostile = "a\u{1b}[2J\u{9b}\rb\u{202e}\n\t字";
        assert_eq!(inert(hostile), "a\\u{1b}[2J\\u{9b}\\rb\\u{202e}\n\t字");
        let json = json_text(hostile, false);
        assert!(!json.contains(acts_on_a_terminal));
        assert_eq!(serde_json::from_str::<String>(&json).unwrap(), hostile);
    }
}
