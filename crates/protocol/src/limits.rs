//! The documented limits. A call that exceeds a limit fails quickly, with an error that names it.

use std::time::Duration;

/// The maximum size of a message body, in bytes of UTF-8.
pub const BODY_BYTES: usize = 1 << 20;
/// The maximum size of an encoded call or result. Any body fits, even if JSON escapes each of its
/// bytes as six.
pub const CALL_BYTES: usize = 6 * BODY_BYTES + (64 << 10);
/// The maximum size of a result that a model reads, unless its client has a lower limit.
pub const PAGE_BYTES: usize = 16 << 10;
/// The maximum number of messages in one result.
pub const RESULT_MESSAGES: u32 = 1000;
/// The maximum length of a name or a role.
pub const NAME_CHARS: usize = 64;
/// The maximum length of a remark, a retry key, a report's summary or a task's title.
pub const NOTE_CHARS: usize = 200;
/// The maximum length of a seat's latest prompt, as `list` shows it.
pub const ASKED_CHARS: usize = 80;
/// The maximum size of a message's origin, as displayed.
pub const ORIGIN_BYTES: usize = 5000;
/// The maximum size of a preamble, which has to share a page with its message.
pub const PREAMBLE_BYTES: usize = 2000;
/// The maximum size of a message that is typed into a pane. A longer one gets a notice instead.
pub const TYPED_BYTES: usize = 128 << 10;
/// The default number of lines captured from a pane.
pub const DEFAULT_LINES: u32 = 100;
/// The maximum number of lines captured from a pane.
pub const LINES: u32 = 10_000;
/// The maximum number of entries in one `attach`.
pub const ATTACHMENTS: usize = 100;
/// The maximum length of a search query.
pub const SEARCH_CHARS: usize = 500;
/// The maximum number of unread messages for one agent.
pub const UNREAD: i64 = 100_000;
/// The unread count at which an agent stops accepting mail from other owners. The rest of the
/// mailbox is reserved for its own owner's mail.
pub const UNREAD_FOREIGN: i64 = 10_000;
/// The maximum size of a report's message or a task's detail.
pub const DETAIL_BYTES: usize = 64 << 10;
/// The maximum number of workers in one channel.
pub const WORKERS: usize = 100;
/// The maximum size of a task's note, chosen so that one note always fits a model's page.
pub const TASK_NOTE_BYTES: usize = 4000;
/// The maximum number of notes on one task.
pub const TASK_NOTES: i64 = 1000;
/// The maximum number of dependencies of one task.
pub const DEPENDENCIES: usize = 100;
/// The maximum size of the mail in a headless turn's prompt. The model reads the rest of a longer
/// message with `get_inbox`.
pub const PROMPT_BYTES: usize = 128 << 10;
/// The maximum size of the output that is kept from a headless turn.
pub const OUTPUT_BYTES: usize = 64 << 10;
/// The maximum size of a request for a permission, as JSON. A larger one is denied, since it could
/// not be shown in full.
pub const APPROVAL_BYTES: usize = 64 << 10;
/// The maximum number of tasks or agents in one `work` or `land`.
pub const LANDINGS: usize = 200;
/// The maximum number of times that work can go back to its author.
pub const ROUNDS: u32 = 20;
/// The maximum size of a review's summary and findings together, which must fit a model's page.
pub const REVIEW_BYTES: usize = 10_000;
/// The maximum number of rows in a usage report.
pub const USAGE_ROWS: i64 = 10_000;
/// How many of an agent's changed files are listed, and how much of each path.
pub const CHANGED_FILES: usize = 10;
pub const CHANGED_PATH_CHARS: usize = 120;
/// The maximum size of a certificate, key or token file: about four times a system's CA bundle.
pub const CREDENTIAL_FILE_BYTES: usize = 1 << 20;
/// The default timeout of `talk` and `wait_worker_event`.
pub const DEFAULT_WAIT: Duration = Duration::from_secs(45);
/// The maximum timeout of any call.
pub const MAX_WAIT: Duration = Duration::from_secs(24 * 60 * 60);

/// The longest prefix of `text` that fits in `max_bytes` and ends on a character boundary.
pub fn start_of(text: &str, max_bytes: usize) -> &str {
    &text[..(0..=max_bytes.min(text.len())).rfind(|at| text.is_char_boundary(*at)).unwrap_or(0)]
}
