//! What a turn's output has shown so far, in the same terms for every client.

use std::collections::VecDeque;

use crewline_protocol::ops::TurnEnding;
use crewline_protocol::{first_words, limits};
use serde_json::Value;

const CAUSE_CHARS: usize = 300;

#[derive(Debug, Default)]
pub struct Account {
    /// Its id, once the client has taken the prompt into it.
    pub conversation: Option<String>,
    pub last_message: Option<String>,
    /// The client's own result says so. An exit code does not.
    pub has_succeeded: bool,
    pub failure: Option<String>,
    /// The client no longer has the conversation that it was to resume.
    pub is_lost: bool,
    /// The client is to be ended now, as failed.
    pub must_end: bool,
    pub usage: Vec<Count>,
    /// Lines for a client that is in dialogue with the runner. `None` closes its input.
    pub to_say: Vec<Option<Value>>,
    denial: Option<String>,
    has_used_a_tool: bool,
    /// No tool has worked since the last denial.
    stands_denied: bool,
    last_complaint: Option<String>,
    output: VecDeque<u8>,
}

/// What a client reports of one model. What it leaves out stays unknown.
#[derive(Debug, Default, Clone, PartialEq)]
pub struct Count {
    pub model: Option<String>,
    /// Cached ones included.
    pub input: Option<i64>,
    pub output: Option<i64>,
    pub cached: Option<i64>,
    pub cost: Option<f64>,
    /// It is of the whole conversation so far.
    pub is_cumulative: bool,
}

impl Account {
    /// Adds a line for `check`, which keeps only the end.
    pub fn show(&mut self, text: &str) {
        let text = text.trim_end();
        let start = text.len().saturating_sub(limits::OUTPUT_BYTES);
        self.output.extend(text.as_bytes()[start..].iter().chain(b"\n"));
        self.output.drain(..self.output.len().saturating_sub(limits::OUTPUT_BYTES));
    }

    pub fn output(&self) -> String {
        let is_inside_a_character = |byte: &u8| byte & 0xc0 == 0x80;
        let bytes = self.output.iter().copied().skip_while(is_inside_a_character).collect();
        String::from_utf8(bytes).unwrap_or_default()
    }

    /// The model has said something, which is its final message unless more follows.
    pub fn said(&mut self, text: &str) {
        if !text.trim().is_empty() {
            self.show(text);
            self.last_message = Some(text.to_owned());
        }
    }

    pub fn called(&mut self, tool: &str, input: &Value) {
        self.last_message = None;
        let input = input.as_str().map_or_else(|| input.to_string(), str::to_owned);
        self.show(&format!("→ {tool} {}", first_words(&input, CAUSE_CHARS)));
    }

    pub fn tool_worked(&mut self) {
        (self.has_used_a_tool, self.stands_denied) = (true, false);
    }

    pub fn tool_failed(&mut self, why: &str) {
        self.show(&format!("  failed: {}", first_words(why, CAUSE_CHARS)));
    }

    pub fn denied(&mut self, what: &str) {
        let what = first_words(what, CAUSE_CHARS);
        self.show(&format!("  denied: {what}"));
        self.denial.get_or_insert(what);
        self.stands_denied = true;
    }

    pub fn failed(&mut self, why: &str) {
        self.show(&format!("error: {why}"));
        self.failure = Some(first_words(why, CAUSE_CHARS));
    }

    /// The client has printed something that is no result, and may be the only cause to be had.
    pub fn complained(&mut self, line: &str) {
        if !line.trim().is_empty() {
            self.show(line);
            // The last lines of a crash are its stack, which says less than its first.
            if !line.starts_with(char::is_whitespace) || self.last_complaint.is_none() {
                self.last_complaint = Some(first_words(line, CAUSE_CHARS));
            }
        }
    }

    /// `what`, and then the client's last complaint.
    pub fn with_complaint(&self, what: &str) -> String {
        self.last_complaint.as_ref().map_or(what.to_owned(), |line| format!("{what}: {line}"))
    }

    /// How a turn ended whose client exited by itself, as `exit` describes.
    pub fn verdict(&self, exit: &str, was_killed: bool) -> (TurnEnding, Option<String>) {
        let no_result = || self.with_complaint(&format!("the client {exit} and gave no result"));
        let is_denied = match self.has_succeeded {
            true => !self.has_used_a_tool,
            // Some clients end the turn at a denial, with no result.
            false => self.stands_denied && !was_killed,
        };
        match (&self.failure, &self.denial) {
            _ if self.is_lost => (TurnEnding::Lost, Some(no_result())),
            (Some(failure), _) => (TurnEnding::Failed, Some(failure.clone())),
            (None, Some(denial)) if is_denied => (TurnEnding::Denied, Some(denial.clone())),
            (None, denial) if self.has_succeeded => (TurnEnding::Completed, denial.clone()),
            (None, _) => (TurnEnding::Failed, Some(no_result())),
        }
    }
}

/// The sum of those of these fields that are there.
pub fn sum(counts: &Value, fields: &[&str]) -> Option<i64> {
    fields.iter().filter_map(|field| counts[field].as_i64()).reduce(i64::saturating_add)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_end_of_the_output_is_kept_and_it_is_whole_characters() {
        let mut account = Account::default();
        account.show(&"字".repeat(limits::OUTPUT_BYTES));
        account.show("end");
        let output = account.output();
        assert!((limits::OUTPUT_BYTES - 3..=limits::OUTPUT_BYTES).contains(&output.len()));
        assert!(output.starts_with('字') && output.ends_with("字\nend\n"));
    }

    #[test]
    fn a_denial_ends_a_turn_only_if_no_tool_worked() {
        let mut account = Account { has_succeeded: true, ..Account::default() };
        account.denied("Bash");
        assert_eq!(account.verdict("exited with 0", false).0, TurnEnding::Denied);
        account.tool_worked();
        assert_eq!(
            account.verdict("exited with 0", false),
            (TurnEnding::Completed, Some("Bash".into()))
        );
    }

    #[test]
    fn a_denial_does_not_hide_a_crash() {
        let mut account = Account::default();
        account.denied("Bash");
        assert_eq!(account.verdict("exited with 0", false).0, TurnEnding::Denied);
        assert_eq!(account.verdict("was killed", true).0, TurnEnding::Failed);
        account.tool_worked();
        assert_eq!(account.verdict("exited with 1", false).0, TurnEnding::Failed);
    }
}
