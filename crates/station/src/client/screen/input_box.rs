//! Finding a known client's input box on its screen. Every string field is a regular expression.

use regex_lite::Regex;
use unicode_width::UnicodeWidthStr;

use super::seen::pattern;
use crate::tmux::Screen;

/// How many rows can lie between a box's text and the end of the screen's text.
const MAX_FOOTER_ROWS: usize = 5;

/// An input box with edges, as a client usually draws it.
///
/// The box is searched for around the cursor, since a menu that covered the box would have the
/// cursor.
pub struct FramedBox {
    /// The row above the box. Without one, the box begins where `row` stops matching.
    pub top: Option<&'static str>,
    /// The row below the box. Anything to the right of the match is outside the box.
    pub bottom: &'static str,
    /// The prefix of every row. `first_row` is the first row's prefix, which distinguishes the box
    /// from a shell mode's.
    pub row: &'static str,
    pub first_row: &'static str,
    /// Whether the box has a blank row above the text, and a blank row and a caption below it.
    pub has_caption: bool,
    /// Matches a row that cannot be in the footer. It is needed for a client that moves the cursor
    /// out of the box while its pane lacks focus: past prompts look like the box, but have such
    /// rows below them.
    pub not_footer: Option<&'static str>,
}

/// An input with no edges, as a client draws it for a screen reader or in a minimal mode.
pub struct BareBox {
    /// The prefix of the first row.
    pub prefix: &'static str,
    /// The two rows above the input, joined by a newline.
    pub above: &'static str,
    /// All that is below the cursor's row, without blank rows at either end.
    pub below: &'static str,
    /// Whether the cursor stays at the end of the row, even after a placeholder.
    pub has_trailing_cursor: bool,
}

pub struct InputBox {
    /// The rows for text, each with the column where its text starts.
    pub rows: Vec<(usize, usize)>,
    pub right: usize,
    /// The box's first row, and the row below its last.
    pub edges: (usize, usize),
    /// Whether the start of the text has scrolled out of view.
    pub is_scrolled: bool,
    /// Whether the cursor shows where the next key would go.
    pub has_cursor: bool,
}

impl FramedBox {
    pub(super) fn around_cursor(&self, screen: &Screen) -> Option<InputBox> {
        let found = self.around(screen, screen.cursor.1)?;
        (screen.cursor.0 >= found.rows[0].1).then_some(found)
    }

    /// The box at the foot of the screen, while the cursor is parked in the first column.
    pub(super) fn above_footer(&self, screen: &Screen) -> Option<InputBox> {
        let not_footer = pattern(self.not_footer.filter(|_| screen.cursor.0 == 0)?);
        let last_drawn = (0..screen.height()).rfind(|row| !screen.row(*row).is_empty())?;
        let rows = (last_drawn.saturating_sub(MAX_FOOTER_ROWS)..=last_drawn).rev();
        let mut with_text = rows.filter(|row| !screen.row(*row).is_empty());
        let found = with_text.find_map(|row| self.around(screen, row))?;
        let mut footer = found.edges.1 + 1..=last_drawn;
        let is_last = !footer.any(|row| not_footer.is_match(&screen.row(row)));
        is_last.then_some(InputBox { has_cursor: false, ..found })
    }

    fn around(&self, screen: &Screen, inside: usize) -> Option<InputBox> {
        let (bottom, prefix, top) =
            (pattern(self.bottom), pattern(self.row), self.top.map(pattern));
        let edge = |row| Some((row, bottom.find(&screen.row(row))?.as_str().width()));
        let (below, right) = (inside + 1..screen.height()).find_map(edge)?;
        let right = if right == 0 { usize::MAX } else { right };
        // When a blank row marks the top edge, blank rows at the end of a draft must not count as
        // it.
        let last_text = (0..=inside).rfind(|row| !screen.row(*row).is_empty())?;
        let is_top = |row| {
            row <= last_text && top.as_ref().is_some_and(|top| top.is_match(&screen.row(row)))
        };
        let first = (0..below)
            .rev()
            .take_while(|row| !is_top(*row) && prefix_width(&prefix, screen, *row).is_some())
            .last()?;
        // In a short pane the top edge can be off the screen.
        if top.is_some() && first > 0 && !is_top(first - 1) {
            return None;
        }
        let mut rows: Vec<_> = (first..below)
            .map(|row| Some((row, prefix_width(&prefix, screen, row)?)))
            .collect::<Option<_>>()?;
        if self.has_caption {
            // The caption wraps in a narrow pane, and may leave blank rows below it.
            let has_text =
                |&(row, left): &(usize, usize)| !screen.text(row, left..right).is_empty();
            let caption_end = rows.iter().rposition(has_text)?;
            let gap = rows[..caption_end].iter().rposition(|row| !has_text(row))?;
            rows = rows.get(1..gap)?.to_vec();
        }
        let is_scrolled = prefix_width(&pattern(self.first_row), screen, rows.first()?.0).is_none();
        let may_scroll = first == 0 || screen.row(first - 1).contains('↑');
        (rows.iter().any(|it| it.0 == inside) && (!is_scrolled || may_scroll)).then_some(InputBox {
            rows,
            right,
            edges: (first, below),
            is_scrolled,
            has_cursor: true,
        })
    }
}

impl BareBox {
    pub(super) fn at_cursor(&self, screen: &Screen) -> Option<InputBox> {
        let (prefix, above, last) = (pattern(self.prefix), pattern(self.above), screen.cursor.1);
        if !pattern(self.below).is_match(screen.rows(last + 1..screen.height()).trim_matches('\n'))
        {
            return None;
        }
        // A frame means that the client is in its usual display, where a past prompt can have the
        // same prefix.
        let is_unframed = |row: &usize| !screen.row(*row).starts_with(['│', '─', '╭', '╰']);
        let (first, left) = (0..=last).rev().take_while(is_unframed).find_map(|row| {
            let left = prefix_width(&prefix, screen, row)?;
            above.is_match(&screen.rows(row.saturating_sub(2)..row)).then_some((row, left))
        })?;
        Some(InputBox {
            rows: (first..=last).map(|row| (row, if row == first { left } else { 0 })).collect(),
            right: usize::MAX,
            edges: (first, last + 1),
            is_scrolled: false,
            has_cursor: !self.has_trailing_cursor,
        })
    }
}

/// Returns the width of `rule`'s match in a row. The row is padded, since tmux drops trailing
/// spaces.
fn prefix_width(rule: &Regex, screen: &Screen, row: usize) -> Option<usize> {
    Some(rule.find(&(screen.row(row) + "   "))?.as_str().width())
}
