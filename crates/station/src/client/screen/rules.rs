//! Reading the screen of a known client, by the rules that its module gives.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::input_box::{BareBox, FramedBox, InputBox};
use super::seen::{Seen, pattern, squeezed};
use crate::tmux::Screen;

/// How a client's screen looks. Each text is a regular expression for one row.
pub struct ScreenRules {
    pub framed: FramedBox,
    pub bare: Option<BareBox>,
    /// If a side bar can stand to the right of the box and the conversation: the gap before it.
    pub side_bar_gap: Option<usize>,
    /// All that an empty box shows, apart from what is faint, with its rows joined.
    pub empty: &'static str,
    /// What stands for a long paste, without its spaces.
    pub pasted: &'static str,
    pub busy_title: Option<&'static str>,
    /// This is looked for below the box and in `rows_above` it, and may span rows.
    pub busy: &'static str,
    pub rows_above: usize,
    /// Shows, in the title, the box or below it, that a prompt would not go to the main conversation.
    pub other_mode: Option<&'static str>,
    /// Shows, in the box or below it, that approvals are off.
    pub unrestricted: Option<&'static str>,
    /// Tells a dialog, anywhere on the screen, from anything else that hides the box.
    pub dialog: &'static str,
    /// The fewest columns and rows in which a paste, and whether the client is busy, can be seen.
    pub min_size: fn(&Screen) -> (usize, usize),
    pub enter_delay_ms: u64,
}

impl ScreenRules {
    /// `typed` is what has been pasted, if anything has.
    pub fn judge(&self, screen: &Screen, typed: Option<&str>) -> Seen {
        let has_busy_title = self.busy_title.is_some_and(|it| pattern(it).is_match(&screen.title));
        match self.judge_between_turns(screen, typed) {
            seen @ (Seen::Dialog | Seen::Unrecognised) => seen,
            _ if has_busy_title => Seen::Busy,
            seen => seen,
        }
    }

    /// The same for a client that has itself reported that no turn is running.
    ///
    /// A busy title is then ignored: Gemini CLI's stays so if its pane is resized as a turn ends.
    pub fn judge_between_turns(&self, screen: &Screen, typed: Option<&str>) -> Seen {
        let (columns, rows) = (self.min_size)(screen);
        let is_too_small = typed.is_none() && (screen.width < columns || screen.height() < rows);
        match self.judge_at_any_size(screen, typed) {
            Seen::Empty { .. } | Seen::Draft | Seen::Unrecognised if is_too_small => Seen::TooSmall,
            seen => seen,
        }
    }

    fn judge_at_any_size(&self, screen: &Screen, typed: Option<&str>) -> Seen {
        let Some(input) = self.input_box(screen) else {
            return if self.shows_dialog(screen) { Seen::Dialog } else { Seen::Unrecognised };
        };
        let (top, bottom) = input.edges;
        let above = screen.rows(top.saturating_sub(self.rows_above)..top);
        let (inside, below) = (screen.rows(top..bottom), screen.rows(bottom..screen.height()));
        let shows = |rule: &str, texts: &[&str]| {
            let rule = pattern(&format!("(?m){rule}"));
            texts.iter().any(|text| rule.is_match(text))
        };
        if self.other_mode.is_some_and(|rule| shows(rule, &[&screen.title, &inside, &below])) {
            return Seen::Unrecognised;
        }
        if shows(self.busy, &[&above, &below]) {
            return Seen::Busy;
        }

        let solid = text_in(&input, |row, left| screen.solid_text(row, left..input.right));
        // Some themes draw a placeholder faint, and a narrow pane wraps it.
        let whole = text_in(&input, |row, left| screen.text(row, left..input.right));
        let (empty, (row, left)) = (pattern(self.empty), input.rows[0]);
        let shows_placeholder = !whole.is_empty() && empty.is_match(&whole);
        let is_blank = input.rows.len() == 1 && input.has_cursor && empty.is_match(&solid);
        let is_at_start = !input.has_cursor || screen.cursor == (left, row);
        if is_at_start && !input.is_scrolled && (shows_placeholder || is_blank) {
            return Seen::Empty { is_bare: false };
        }
        // A box that scrolls shows only the end, and may mark that with an arrow.
        let shown = squeezed(&solid).replace('↑', "");
        let is_ours = |typed: &str| {
            !shown.is_empty()
                && (squeezed(typed).replace('↑', "").ends_with(&shown)
                    || pattern(self.pasted).is_match(&shown))
        };
        if typed.is_some_and(is_ours) { Seen::Ours } else { Seen::Draft }
    }

    fn shows_dialog(&self, screen: &Screen) -> bool {
        let rule = pattern(self.dialog);
        rule.is_match(&screen.title)
            || (0..screen.height()).any(|it| rule.is_match(&screen.row(it)))
    }

    fn input_box(&self, screen: &Screen) -> Option<InputBox> {
        self.framed.around_cursor(screen).or_else(|| {
            let bare = || self.bare.as_ref()?.at_cursor(screen);
            let found = self.framed.above_footer(screen).or_else(bare)?;
            // With no cursor in the box, only the screen can say that the keys would go elsewhere.
            (found.has_cursor || !self.shows_dialog(screen)).then_some(found)
        })
    }

    /// `None` while the screen does not say.
    pub fn is_unrestricted(&self, screen: &Screen) -> Option<bool> {
        let (rule, input) = (pattern(self.unrestricted?), self.input_box(screen)?);
        Some((input.edges.0..screen.height()).any(|row| rule.is_match(&screen.row(row))))
    }

    /// Cuts each line off where the input box ends, and gives the width that is left for the
    /// conversation. Gives `None` for a client that has no side bar, or that shows no box.
    pub fn cut_side_bar(&self, lines: &mut [String]) -> Option<usize> {
        let (gap, bottom) = (self.side_bar_gap?, pattern(self.framed.bottom));
        let right =
            lines.iter().rev().find_map(|line| Some(bottom.find(line)?.as_str().width()))?;
        for line in lines {
            let mut column = 0;
            let end = line.find(|c: char| {
                column += c.width().unwrap_or_default();
                column > right
            });
            line.truncate(line[..end.unwrap_or(line.len())].trim_end().len());
        }
        Some(right + gap)
    }
}

/// The words of a box's rows, with one space between them.
fn text_in(input: &InputBox, text_of: impl Fn(usize, usize) -> String) -> String {
    let rows: Vec<_> = input.rows.iter().map(|&(row, left)| text_of(row, left)).collect();
    rows.iter().flat_map(|row| row.split_whitespace()).collect::<Vec<_>>().join(" ")
}
