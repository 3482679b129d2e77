//! Showing messages to a person.

use crewline_protocol::Result;
use crewline_protocol::ops::{Message, Receipt};
use jiff::ZonedDateTime;
use jiff::tz::TimeZone;

use super::{BOLD, DIM, Output, WARNING, inert};

impl Output {
    /// A heading, and the body indented so that it cannot pass for another heading.
    pub fn message(&self, message: &Message, to: Option<&str>) -> Result<()> {
        let sent_at = message.sent_at.to_zoned_datetime(TimeZone::system());
        let format = if sent_at.date() == ZonedDateTime::now().date() {
            "%H:%M:%S"
        } else {
            "%Y-%m-%d %H:%M"
        };
        let who = match to {
            Some(to) => format!("{} → {}", message.from, inert(to)),
            None => format!("{} in {}", message.from, message.team),
        };
        let mut heading = vec![
            self.paint(DIM, message.id),
            self.paint(DIM, sent_at.strftime(format)),
            self.paint(BOLD, who),
        ];
        heading.extend(message.reply_to.map(|id| self.paint(DIM, format_args!("re {id}"))));
        let marks = [
            (message.needs_reply, "question"),
            (message.implicit, "implicit"),
            (message.redelivered, "redelivered"),
        ];
        heading.extend(marks.iter().filter(|mark| mark.0).map(|mark| self.paint(WARNING, mark.1)));
        self.print(heading.join("  "))?;
        self.indented(&message.body)
    }

    pub fn indented(&self, text: &str) -> Result<()> {
        self.print(
            inert(text).lines().map(|line| format!("  {line}")).collect::<Vec<_>>().join("\n"),
        )
    }

    pub fn receipts(&self, receipts: &[Receipt]) -> Result<()> {
        let one = |Receipt { to, state, transport_used, reason }: &Receipt| {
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
