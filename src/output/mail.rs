//! Showing messages to a person.

use std::path::Path;

use crewline_protocol::ops::{Attached, LeftOut, Match, Message, Receipt};
use crewline_protocol::{MessageId, Origin, Result};
use jiff::Timestamp;

use super::{BOLD, DIM, Output, WARNING, count, inert, local_time, short_path};

impl Output {
    pub fn full_mailboxes(&self, group: &crewline_protocol::ops::GroupNotes) {
        for name in &group.mailbox_full {
            self.note(format_args!("It was not sent to {name}, whose mailbox is full."));
        }
    }

    /// Tells the sender, on standard error, which files went with a message and which did not.
    pub fn attached(&self, attached: Option<&Attached>) {
        let Some(Attached { files, left_out, sources, .. }) = attached.filter(|_| !self.json)
        else {
            return;
        };
        if !files.is_empty() {
            self.to_stderr(&inert(&format!("Attached: {}", files.join(", "))));
        }
        sources.iter().for_each(|source| self.to_stderr(&inert(source)));
        for LeftOut { path, reason } in left_out {
            self.note(format_args!("Left out {path}: {reason}."));
        }
    }

    /// Prints a message's heading and body. The body is indented so that it cannot imitate a
    /// heading.
    pub fn message(&self, message: &Message, to: Option<&str>) -> Result<()> {
        let who = match to {
            Some(to) => format!("{} → {}", message.from, inert(to)),
            None if message.from.as_str().contains('/') => message.from.to_string(),
            None => format!("{} in {}", message.from, message.team),
        };
        let mut heading = self.heading(message.id, message.sent_at, who);
        heading.extend(message.reply_to.map(|id| self.paint(DIM, format_args!("re {id}"))));
        let marks = [
            (message.needs_reply, "question"),
            (message.foreign, "foreign"),
            (message.implicit, "implicit"),
            (message.redelivered, "redelivered"),
            (message.truncated, "truncated"),
        ];
        heading.extend(marks.iter().filter(|mark| mark.0).map(|mark| self.paint(WARNING, mark.1)));
        heading.extend(message.origin.as_ref().and_then(elsewhere).map(|it| self.paint(DIM, it)));
        self.print(heading.join("  "))?;
        // The preamble is not indented, so that no body can imitate a preamble.
        message.preamble.iter().try_for_each(|preamble| self.print(inert(preamble)))?;
        self.indented(&message.body)
    }

    /// Prints a search result, with the matching text in colour.
    pub fn found(&self, found: &Match) -> Result<()> {
        let who = format!("{} → {}", found.from, inert(&found.to));
        let mut heading = self.heading(found.id, found.sent_at, who);
        heading.extend(
            (found.thread != found.id)
                .then(|| self.paint(DIM, format_args!("thread {}", found.thread))),
        );
        heading.extend(found.foreign.then(|| self.paint(WARNING, "foreign")));
        self.print(heading.join("  "))?;
        let part = |from, to| inert(found.excerpt.get(from..to).unwrap_or_default());
        let (mut text, mut at) = (String::new(), 0);
        for &[from, to] in &found.highlights {
            text += &(part(at, from) + &self.paint(WARNING.bold(), part(from, to)));
            at = to;
        }
        self.print(indent(&(text + &part(at, found.excerpt.len()))))
    }

    fn heading(&self, id: MessageId, sent_at: Timestamp, who: String) -> Vec<String> {
        vec![self.paint(DIM, id), self.paint(DIM, local_time(sent_at)), self.paint(BOLD, who)]
    }

    pub fn indented(&self, text: &str) -> Result<()> {
        self.print(indent(&inert(text)))
    }

    pub fn receipts(&self, receipts: &[Receipt]) -> Result<()> {
        let one = |Receipt { to, state, transport_used, reason, .. }: &Receipt| {
            let route = transport_used.map(|route| format!(" by {route}")).unwrap_or_default();
            let reason =
                reason.as_ref().map(|reason| format!(" ({})", inert(reason))).unwrap_or_default();
            format!("{to}: {state}{route}{reason}")
        };
        self.print(self.paint(
            DIM,
            format_args!("↳ {}", receipts.iter().map(one).collect::<Vec<_>>().join("; ")),
        ))
    }
}

/// Replaces each attachment in a message's body with a line that gives its size.
pub fn fold_attachments(body: &str) -> String {
    const START: &str = "\n\nAttached ";
    /// Splits what follows `START` into the title, the attached text and the rest of the body.
    fn split(text: &str) -> Option<(&str, &str, &str)> {
        let (title, block) = text.split_once('\n')?;
        let fence = &block[..block.find(|c| c != '`').filter(|length| *length >= 3)?];
        let (attached, rest) = block.split_once(&format!("\n{fence}"))?;
        Some((title.strip_suffix(':')?, attached, rest))
    }
    let (mut folded, mut rest) = (String::new(), body);
    while let Some((before, after)) = rest.split_once(START)
        && let Some((title, attached, after)) = split(after)
    {
        let size = count(attached.matches('\n').count(), "line");
        folded += &format!("{before}\n[Attached {title}: {size}, which --full shows]");
        rest = after;
    }
    folded + rest
}

fn indent(text: &str) -> String {
    text.lines().map(|line| format!("  {line}")).collect::<Vec<_>>().join("\n")
}

/// Describes where a message was written, or returns `None` for the current folder.
fn elsewhere(Origin { cwd, branch, commit }: &Origin) -> Option<String> {
    if std::env::current_dir().is_ok_and(|here| here == Path::new(cwd)) {
        return None;
    }
    let checked_out =
        [branch, commit].into_iter().flatten().map(|part| format!(" {}", inert(part)));
    Some(
        format!("from {}{}", short_path(cwd), checked_out.collect::<String>()).replace('\n', "\\n"),
    )
}

#[cfg(test)]
mod tests {
    use crewline_station::attach::fence;

    use super::*;

    #[test]
    fn attachments_are_folded_and_other_text_is_kept() {
        let (diff, file) = (fence("diff", "+a\n```\n+b\n"), fence("", "text"));
        let body =
            format!("Look\n\nAttached diff (x):\n{diff}\nLeft out: y\n\nAttached file:\n{file}");
        assert_eq!(
            fold_attachments(&body),
            "Look\n[Attached diff (x): 3 lines, which --full shows]\nLeft out: y\n\
             [Attached file: 1 line, which --full shows]"
        );
        for body in ["a\n\nAttached is this:\nb", "a\n\nAttached file:\n```\nnever closed"] {
            assert_eq!(fold_attachments(body), body);
        }
    }
}
