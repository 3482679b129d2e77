//! Arguments that several commands share: a message, and a length of time.

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crewline_protocol::{Body, Code, Error, Result, limits, parse_duration};

#[derive(clap::Args)]
pub struct Message {
    #[command(flatten)]
    text: Text,
    /// Add `diff` (uncommitted work), `diff:REF` (all work since REF) or a file in the checkout
    #[arg(long, value_name = "WHAT")]
    attach: Vec<String>,
}

impl Message {
    /// Returns the message's body and its attachments.
    pub fn read(self) -> Result<(String, Option<Vec<String>>)> {
        Ok((self.text.read()?, Some(self.attach).filter(|attach| !attach.is_empty())))
    }
}

/// Reads optional text in the same ways as a message: from an argument, standard input or a file.
pub fn read_optional_text(text: Option<String>, file: Option<PathBuf>) -> Result<Option<String>> {
    let is_given = text.is_some() || file.is_some();
    is_given.then(|| Text { message: text.map(Into::into), file }.read()).transpose()
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct Text {
    /// The text, or - to read standard input
    // Leading hyphens are allowed because a Markdown list begins with one.
    #[arg(allow_hyphen_values = true)]
    message: Option<OsString>,
    /// Read the text from a file
    #[arg(long, value_name = "PATH")]
    file: Option<PathBuf>,
}

impl Text {
    /// Reads the text exactly as given, with no trimming.
    fn read(self) -> Result<String> {
        let (bytes, source) = match (self.file, self.message.unwrap_or_default()) {
            (Some(path), _) => {
                let file = File::open(&path).map_err(|cause| Error::file("read", &path, cause))?;
                (read_limited(file, &path)?, path.display().to_string())
            }
            (None, text) if text == "-" => {
                let source = "standard input";
                (read_limited(std::io::stdin().lock(), source.as_ref())?, source.to_owned())
            }
            (None, text) => (refuse_stray_flag(text)?.into_vec(), "the message".to_owned()),
        };
        if bytes.len() > limits::BODY_BYTES {
            return Err(Body::too_large());
        }
        String::from_utf8(bytes).map_err(|cause| {
            Error::new(Code::InvalidUtf8, format!("{source} is not UTF-8: {cause}"))
        })
    }
}

fn read_limited(source: impl Read, name: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = source.take(limits::BODY_BYTES as u64 + 1).read_to_end(&mut bytes);
    read.map(|_| bytes).map_err(|cause| Error::file("read", name, cause))
}

/// Rejects text that looks like a long flag. A message may begin with a hyphen, so a mistyped flag
/// would otherwise be sent as the message.
fn refuse_stray_flag(text: OsString) -> Result<OsString> {
    let name = text.to_str().and_then(|text| text.strip_prefix("--")).unwrap_or_default();
    let is_flag = name.starts_with(char::is_alphabetic) && !name.contains(char::is_whitespace);
    if is_flag && !std::env::args_os().any(|arg| arg == "--") {
        return Err(Error::new(Code::Usage, format!("there is no option --{name:.60}"))
            .hint("To send it as the message, put -- before it."));
    }
    Ok(text)
}

/// Parses a time to wait, in the format of [`lifetime`] and up to 24 hours.
pub fn duration(text: &str) -> Result<Duration, String> {
    Some(lifetime(text)?)
        .filter(|it| *it <= limits::MAX_WAIT)
        .ok_or("the longest wait is 24h".into())
}

/// Parses the timeout of a turn.
pub fn turn_timeout(text: &str) -> Result<Duration, String> {
    Some(duration(text)?).filter(|limit| !limit.is_zero()).ok_or("it must be more than 0".into())
}

pub fn lifetime(text: &str) -> Result<Duration, String> {
    parse_duration(text).ok_or("give seconds, or a time such as 500ms, 5m or 2h".into())
}

/// Returns the time that was `duration` ago.
pub fn time_ago(duration: Duration) -> jiff::Timestamp {
    jiff::Timestamp::now().checked_sub(duration).unwrap_or(jiff::Timestamp::MIN)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_durations() {
        let millis = |text| duration(text).map(|it| it.as_millis()).ok();
        let read = ["180", "0.5", "500ms", "5m", "2H", " 3 s"].map(millis);
        assert_eq!(read, [180_000, 500, 500, 300_000, 7_200_000, 3000].map(Some));
        assert_eq!(["", "-1", "5 days", "inf", "1,5", "25h"].map(millis), [None; 6]);
    }
}
