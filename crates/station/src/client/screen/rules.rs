//! Reading the screen of a known client, by the rules that its module gives.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::input_box::{BareBox, FramedBox, InputBox};
use super::seen::{ScreenState, pattern, without_layout};
use crate::tmux::Screen;

/// How a client's screen looks. Each text is a regular expression for one row.
pub struct ScreenRules {
    pub framed: FramedBox,
    pub bare: Option<BareBox>,
    /// The gap between the box and a side bar to its right, for a client that can show one.
    pub side_bar_gap: Option<usize>,
    /// Whether a scroll bar can take the last columns of the conversation.
    pub has_scroll_bar: bool,
    /// Matches the text of an empty box, with faint text removed and rows joined.
    pub empty: &'static str,
    /// Matches the placeholder for a long paste, with spaces removed.
    pub pasted: &'static str,
    pub busy_title: Option<&'static str>,
    /// Matches a busy indicator below the box, or within `rows_above` rows above it. It may span
    /// rows.
    pub busy: &'static str,
    pub rows_above: usize,
    /// Matches a sign, in the title, the box or below it, that a prompt would not go to the main
    /// conversation.
    pub other_mode: Option<&'static str>,
    /// Matches a sign, in the box or below it, that approvals are off.
    pub unrestricted: Option<&'static str>,
    /// Matches a dialog anywhere on the screen, as opposed to anything else that hides the box.
    pub dialog: &'static str,
    /// The fewest columns and rows in which a paste and the busy indicator are visible.
    pub min_size: fn(&Screen) -> (usize, usize),
    pub enter_delay_ms: u64,
}

impl ScreenRules {
    /// Classifies a screen. `typed` is the text that Crewline has pasted, if any.
    pub fn judge(&self, screen: &Screen, typed: Option<&str>) -> ScreenState {
        let has_busy_title = self.busy_title.is_some_and(|it| pattern(it).is_match(&screen.title));
        match self.judge_between_turns(screen, typed) {
            seen @ (ScreenState::Dialog | ScreenState::Unrecognised) => seen,
            _ if has_busy_title => ScreenState::Busy,
            seen => seen,
        }
    }

    /// Like [`Self::judge`], for a client that has itself reported that no turn is running.
    ///
    /// A busy title is ignored, because Gemini CLI's gets stuck if its pane is resized as a turn
    /// ends.
    pub fn judge_between_turns(&self, screen: &Screen, typed: Option<&str>) -> ScreenState {
        let (columns, rows) = (self.min_size)(screen);
        let is_too_small = typed.is_none() && (screen.width < columns || screen.height() < rows);
        match self.judge_at_any_size(screen, typed) {
            ScreenState::Empty { .. } | ScreenState::Draft | ScreenState::Unrecognised
                if is_too_small =>
            {
                ScreenState::TooSmall
            }
            seen => seen,
        }
    }

    fn judge_at_any_size(&self, screen: &Screen, typed: Option<&str>) -> ScreenState {
        let Some(input) = self.input_box(screen) else {
            return if self.shows_dialog(screen) {
                ScreenState::Dialog
            } else {
                ScreenState::Unrecognised
            };
        };
        let (top, bottom) = input.edges;
        let above = screen.rows(top.saturating_sub(self.rows_above)..top);
        let (inside, below) = (screen.rows(top..bottom), screen.rows(bottom..screen.height()));
        let shows = |rule: &str, texts: &[&str]| {
            let rule = pattern(&format!("(?m){rule}"));
            texts.iter().any(|text| rule.is_match(text))
        };
        if self.other_mode.is_some_and(|rule| shows(rule, &[&screen.title, &inside, &below])) {
            return ScreenState::Unrecognised;
        }
        if shows(self.busy, &[&above, &below]) {
            return ScreenState::Busy;
        }

        let solid = text_in(&input, |row, left| screen.solid_text(row, left..input.right));
        // Some themes draw a placeholder faint, and a narrow pane wraps it.
        let whole = text_in(&input, |row, left| screen.text(row, left..input.right));
        let (empty, (row, left)) = (pattern(self.empty), input.rows[0]);
        let shows_placeholder = !whole.is_empty() && empty.is_match(&whole);
        let is_blank = input.rows.len() == 1 && input.has_cursor && empty.is_match(&solid);
        let is_at_start = !input.has_cursor || screen.cursor == (left, row);
        if is_at_start && !input.is_scrolled && (shows_placeholder || is_blank) {
            return ScreenState::Empty { is_bare: false };
        }
        // A box that scrolls shows only the end, and may mark that with an arrow.
        let shown = without_layout(&solid).replace('↑', "");
        let is_ours = |typed: &str| {
            !shown.is_empty()
                && (without_layout(typed).replace('↑', "").ends_with(&shown)
                    || pattern(self.pasted).is_match(&shown))
        };
        if typed.is_some_and(is_ours) { ScreenState::Ours } else { ScreenState::Draft }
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
            // With no cursor in the box, only a visible dialog shows that keys would go elsewhere.
            (found.has_cursor || !self.shows_dialog(screen)).then_some(found)
        })
    }

    /// Whether the screen shows that approvals are off. `None` if it cannot show that now.
    pub fn is_unrestricted(&self, screen: &Screen) -> Option<bool> {
        let (rule, input) = (pattern(self.unrestricted?), self.input_box(screen)?);
        Some((input.edges.0..screen.height()).any(|row| rule.is_match(&screen.row(row))))
    }

    /// Removes the scroll bar from the lines of a pane that is `width` wide, and returns the width of the text.
    pub fn cut_scroll_bar(&self, lines: &mut [String], mut width: usize) -> usize {
        let full_width = width;
        for line in
            lines.iter_mut().filter(|line| self.has_scroll_bar && line.width() + 1 >= full_width)
        {
            if let Some(text) = line.strip_suffix(['│', '┃', '█']) {
                width = width.min(text.width());
                line.truncate(text.trim_end().len());
            }
        }
        width
    }

    /// Cuts each line off where the input box ends, and returns the width of the conversation area.
    /// Returns `None` for a client that has no side bar, or that shows no box.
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
