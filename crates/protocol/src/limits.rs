//! The stated limits. Past one, the refusal is quick and names it.

use std::time::Duration;

/// A message body, in bytes of UTF-8.
pub const BODY_BYTES: usize = 1 << 20;
/// One encoded call or result, which has room for any one body: JSON can spell a byte with six.
pub const CALL_BYTES: usize = 6 * BODY_BYTES + (64 << 10);
/// What a model is shown in one result, unless its client cuts results shorter.
pub const PAGE_BYTES: usize = 16 << 10;
/// The messages in one result.
pub const RESULT_MESSAGES: u32 = 1000;
/// A name or a role, in characters.
pub const NAME_CHARS: usize = 64;
/// A remark, a retry key, a report's summary or a task's title, in characters.
pub const NOTE_CHARS: usize = 200;
/// What `list` keeps of the last thing that a seat was asked, in characters.
pub const ASKED_CHARS: usize = 80;
/// A message's origin, as it is shown.
pub const ORIGIN_BYTES: usize = 5000;
/// A preamble, in bytes. It shares a page with its message.
pub const PREAMBLE_BYTES: usize = 2000;
/// A message that is typed into a pane, in bytes. For a longer one a notice is.
pub const TYPED_BYTES: usize = 128 << 10;
/// The lines that are taken from a pane unless a number is given,
pub const USUAL_LINES: u32 = 100;
/// and the most.
pub const LINES: u32 = 10_000;
/// The entries of one `attach`.
pub const ATTACHMENTS: usize = 100;
/// The text to search for, in characters.
pub const SEARCH_CHARS: usize = 500;
/// Unread mail for one agent.
pub const UNREAD: i64 = 100_000;
/// Past this much, an agent takes no more from other owners. The rest is kept for its own.
pub const UNREAD_FOREIGN: i64 = 10_000;
/// A report's message or a task's detail, in bytes.
pub const DETAIL_BYTES: usize = 64 << 10;
/// The workers of one channel.
pub const WORKERS: usize = 100;
/// A task's note, in bytes. One always fits a model's page.
pub const TASK_NOTE_BYTES: usize = 4000;
/// The notes of one task.
pub const TASK_NOTES: i64 = 1000;
/// The tasks that one depends on.
pub const DEPENDENCIES: usize = 100;
/// The mail in one headless turn's prompt, in bytes. A longer message is read on with `get_inbox`.
pub const PROMPT_BYTES: usize = 128 << 10;
/// What is kept of a headless turn's output, in bytes.
pub const OUTPUT_BYTES: usize = 64 << 10;
/// The rows of one report of usage.
pub const USAGE_ROWS: i64 = 10_000;
/// A file of certificates, a key or a token, in bytes. A system's whole bundle is a quarter of it.
pub const CREDENTIAL_FILE_BYTES: usize = 1 << 20;
/// How long `talk` and `wait_worker_event` wait unless they are told.
pub const DEFAULT_WAIT: Duration = Duration::from_secs(45);
/// The longest that any call waits.
pub const MAX_WAIT: Duration = Duration::from_secs(24 * 60 * 60);

/// As much of the start of `text` as fits, in whole characters.
pub fn start_of(text: &str, most_bytes: usize) -> &str {
    &text[..(0..=most_bytes.min(text.len())).rfind(|at| text.is_char_boundary(*at)).unwrap_or(0)]
}
