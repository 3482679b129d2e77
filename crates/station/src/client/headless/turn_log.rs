//! The record of a turn's output and outcome, in the same form for every client.

use std::collections::VecDeque;

use crewline_protocol::ops::{Blocker, TurnEnding};
use crewline_protocol::{first_words, limits};
use serde_json::Value;

const MAX_CAUSE_CHARS: usize = 300;
/// The longest failure message. It fits a cause and a hint.
const MAX_FAILURE_CHARS: usize = 400;

#[derive(Debug, Default)]
pub struct TurnLog {
    /// The conversation's id, set once the client has accepted the prompt.
    pub conversation: Option<String>,
    pub last_message: Option<String>,
    /// Whether the client's result message reported success. The exit code is not used.
    pub has_succeeded: bool,
    pub failure: Option<String>,
    /// The cause of the failure, if an immediate retry would not help.
    pub blocker: Option<Blocker>,
    /// Whether the client could not find the conversation that it was asked to resume.
    pub is_lost: bool,
    /// Whether the conversation has been archived, to keep it apart from the user's own.
    pub is_archived: bool,
    pub usage: Vec<TokenUsage>,
    /// Each request that the owner denied with a reason, and that reason.
    pub denial_reasons: Vec<(String, String)>,
    denial: Option<String>,
    has_used_a_tool: bool,
    last_diagnostic: Option<String>,
    output: VecDeque<u8>,
}

/// The token usage and cost that a client reports for one model. Unreported values are `None`.
#[derive(Debug, Default, Clone, PartialEq)]
pub struct TokenUsage {
    pub model: Option<String>,
    /// Input tokens, including cached ones.
    pub input: Option<i64>,
    pub output: Option<i64>,
    pub cached: Option<i64>,
    pub cost: Option<f64>,
    /// Whether the numbers cover the whole conversation so far, and not only this turn.
    pub is_cumulative: bool,
}

impl TurnLog {
    /// Appends a line to the output that `check` shows. Only the end of the output is kept.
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

    /// Records a message from the model. It is the final message unless more follows.
    pub fn said(&mut self, text: &str) {
        if !text.trim().is_empty() {
            self.show(text);
            self.last_message = Some(text.to_owned());
        }
    }

    /// Adds one model request to the turn's usage.
    pub fn add_usage(&mut self, request: TokenUsage) {
        let Some(total) = self.usage.iter_mut().find(|it| it.model == request.model) else {
            return self.usage.push(request);
        };
        let add = |total: Option<i64>, more: Option<i64>| {
            total.into_iter().chain(more).reduce(i64::saturating_add)
        };
        (total.input, total.output) =
            (add(total.input, request.input), add(total.output, request.output));
        total.cached = add(total.cached, request.cached);
        total.cost = total.cost.into_iter().chain(request.cost).reduce(|total, more| total + more);
    }

    pub fn called(&mut self, tool: &str, input: &Value) {
        self.last_message = None;
        let input = input.as_str().map_or_else(|| input.to_string(), str::to_owned);
        self.show(&format!("→ {tool} {}", first_words(&input, MAX_CAUSE_CHARS)));
    }

    pub fn tool_worked(&mut self) {
        self.has_used_a_tool = true;
    }

    pub fn tool_failed(&mut self, why: &str) {
        self.show(&format!("  failed: {}", first_words(why, MAX_CAUSE_CHARS)));
    }

    pub fn denied(&mut self, what: &str) {
        let what = first_words(what, MAX_CAUSE_CHARS);
        self.show(&format!("  denied: {what}"));
        self.denial.get_or_insert(what);
    }

    pub fn failed(&mut self, why: &str) {
        self.show(&format!("error: {why}"));
        self.blocker = self.blocker.or_else(|| crate::client::blockers::in_error(why));
        self.failure.get_or_insert_with(|| first_words(why, MAX_FAILURE_CHARS));
    }

    /// Records a line of diagnostic output, which may be the only explanation of a failure.
    pub fn diagnostic(&mut self, line: &str) {
        if !line.trim().is_empty() {
            self.show(line);
            // Indented lines are usually a stack trace, which says less than the crash's first
            // line.
            let is_an_error = |line: &str| line.to_lowercase().starts_with("error");
            // Usage advice also says less than the error before it.
            let says_more = !line.starts_with(char::is_whitespace)
                && (is_an_error(line) || !self.last_diagnostic.as_deref().is_some_and(is_an_error));
            if says_more || self.last_diagnostic.is_none() {
                self.last_diagnostic = Some(first_words(line, MAX_CAUSE_CHARS));
            }
        }
    }

    /// Returns `what`, followed by the most useful recent diagnostic line.
    pub fn with_diagnostic(&self, what: &str) -> String {
        self.last_diagnostic.as_ref().map_or(what.to_owned(), |line| format!("{what}: {line}"))
    }

    /// How the turn ended, and why if it did not simply complete.
    pub fn verdict(&self) -> (TurnEnding, Option<String>) {
        let ending = match &self.denial {
            _ if self.is_lost => TurnEnding::Lost,
            _ if self.failure.is_some() || !self.has_succeeded => TurnEnding::Failed,
            Some(_) if !self.has_used_a_tool => return (TurnEnding::Denied, self.denial.clone()),
            _ => return (TurnEnding::Completed, self.denial.clone()),
        };
        let no_result = || self.with_diagnostic("the client gave no result");
        (ending, Some(self.failure.clone().unwrap_or_else(no_result)))
    }
}

/// Sums the given fields, skipping missing ones. Returns `None` if all are missing.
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
    fn output_is_truncated_at_a_char_boundary() {
        let mut log = TurnLog::default();
        log.show(&"字".repeat(limits::OUTPUT_BYTES));
        log.show("end");
        let output = log.output();
        assert!((limits::OUTPUT_BYTES - 3..=limits::OUTPUT_BYTES).contains(&output.len()));
        assert!(output.starts_with('字') && output.ends_with("字\nend\n"));
    }

    #[test]
    fn a_denial_ends_a_turn_only_if_no_tool_worked() {
        let mut log = TurnLog { has_succeeded: true, ..TurnLog::default() };
        log.denied("Bash");
        assert_eq!(log.verdict().0, TurnEnding::Denied);
        log.tool_worked();
        assert_eq!(log.verdict(), (TurnEnding::Completed, Some("Bash".into())));
    }

    #[test]
    fn a_denial_does_not_hide_a_crash() {
        let mut log = TurnLog::default();
        log.denied("Bash");
        assert_eq!(log.verdict().0, TurnEnding::Failed);
    }
}
