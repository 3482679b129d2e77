//! A line of styled text. All text enters through it, so none can act on the terminal.

use anstyle::Style;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::output::{DIM, inert, truncate};

/// Starts the rest of a line that was too long, so that the rest cannot pass for a line of its own.
const CONTINUATION: &str = "↪ ";

#[derive(Clone, Default)]
pub struct Line(Vec<(Style, String)>);

impl Line {
    pub fn new(style: Style, text: impl ToString) -> Self {
        Self::default().and(style, text)
    }

    pub fn and(mut self, style: Style, text: impl ToString) -> Self {
        self.0.push((style, inert(&text.to_string()).replace('\n', " ").replace('\t', "    ")));
        self
    }

    /// Returns this line with `text` before it.
    pub fn after(&self, style: Style, text: &str) -> Self {
        Self([Self::new(style, text).0, self.0.clone()].concat())
    }

    /// Adds text, and the spaces that fill a column of `width` and part it from the next.
    pub fn column(mut self, style: Style, text: impl ToString, width: usize) -> Self {
        if width > 0 {
            self = self.and(style, text);
            let (_, text) = self.0.pop().unwrap_or_default();
            let text = truncate(width, &text);
            let padding = " ".repeat((width + 2).saturating_sub(text.width()));
            self.0.push((style, text + &padding));
        }
        self
    }

    /// Returns the parts that fit in `width` columns.
    pub fn fitted(&self, mut width: usize) -> impl Iterator<Item = (Style, String)> {
        self.0.iter().map_while(move |(style, text)| {
            let text = (width > 0).then(|| truncate(width, text))?;
            width = width.saturating_sub(text.width());
            Some((*style, text))
        })
    }

    /// Breaks the line into lines of at most `width` columns, and leaves out nothing.
    pub fn wrapped(&self, width: usize) -> Vec<Self> {
        let (mut lines, mut line, mut used) = (Vec::new(), Self::default(), 0);
        for (style, text) in &self.0 {
            let mut part = String::new();
            for c in text.chars() {
                // Some characters of no width do take a column, and must not push text off the screen.
                let columns = c.width().unwrap_or(0).max(1);
                if used + columns > width && used > CONTINUATION.width() {
                    line.0.push((*style, std::mem::take(&mut part)));
                    lines.push(std::mem::replace(&mut line, Self::new(DIM, CONTINUATION)));
                    used = CONTINUATION.width();
                }
                part.push(c);
                used += columns;
            }
            line.0.push((*style, part));
        }
        lines.push(line);
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::output::PLAIN;

    fn text(line: &Line, width: usize) -> String {
        line.fitted(width).map(|span| span.1).collect()
    }

    #[test]
    fn wrapping_keeps_every_character_and_fitting_marks_a_cut() {
        let line = Line::new(PLAIN, "ab字字").and(DIM, "\u{1b}c\nd");
        let wrapped = Vec::from_iter(line.wrapped(5).iter().map(|it| text(it, 5)));
        assert_eq!(wrapped, ["ab字", "↪ 字\\", "↪ u{1", "↪ b}c", "↪  d"]);
        assert_eq!(Line::new(PLAIN, "a\u{ff9e}\u{ff9e}\u{ff9e}\u{ff9e}b").wrapped(5).len(), 2);
        assert_eq!(text(&line, 8), "ab字字\\…");
    }
}
