//! Reading the screen of a known client, by the rules that its module gives.

use regex_lite::Regex;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::seen::{Seen, pattern, squeezed};
use crate::tmux::Screen;

/// How a client's input box looks. Each text is a regular expression for one row.
///
/// The box is looked for around the cursor, since a menu that lies over it would have that.
pub struct ScreenRules {
    /// The row above the box. Without one, the box begins where `row` stops matching.
    pub top: Option<&'static str>,
    /// The row below it. Whatever is to the right of the match is no part of the box.
    pub bottom: &'static str,
    /// If a side bar can stand to the right of the box and the conversation: the gap before it.
    pub side_bar_gap: Option<usize>,
    /// What leads each of its rows, and what leads the first, which tells it from a shell mode's.
    pub row: &'static str,
    pub first_row: &'static str,
    /// How many of its rows, at the top and at the bottom, are not for text.
    pub margins: (usize, usize),
    /// All that an empty box shows, apart from what is faint.
    pub empty: &'static str,
    /// What stands for a long paste, without its spaces.
    pub pasted: &'static str,
    /// These two are looked for in the title, below the box, and in `rows_above` it.
    pub busy: &'static str,
    pub other_mode: Option<&'static str>,
    pub rows_above: usize,
    /// Shows, in the box or below it, that approvals are off.
    pub unrestricted: Option<&'static str>,
    /// Tells a dialog, anywhere on the screen, from anything else that hides the box.
    pub dialog: &'static str,
    pub enter_delay_ms: u64,
}

struct InputBox {
    /// The rows for text, each with the column where its text starts.
    rows: Vec<(usize, usize)>,
    right: usize,
    /// The rows above and below.
    edges: (usize, usize),
}

impl ScreenRules {
    /// `typed` is what has been pasted, if anything has.
    pub fn judge(&self, screen: &Screen, typed: Option<&str>) -> Seen {
        let shows = |rule: &str, rows: &mut dyn Iterator<Item = usize>| {
            let rule = pattern(rule);
            rule.is_match(&screen.title)
                || rows.map(|row| screen.row(row)).any(|it| rule.is_match(&it))
        };
        let Some(input) = self.input_box(screen) else {
            let is_dialog = shows(self.dialog, &mut (0..screen.height()));
            return if is_dialog { Seen::Dialog } else { Seen::Unrecognised };
        };
        let (top, bottom) = input.edges;
        let near = (top.saturating_sub(self.rows_above)..top).chain(bottom..screen.height());
        if self.other_mode.is_some_and(|rule| shows(rule, &mut near.clone())) {
            return Seen::Unrecognised;
        }
        if shows(self.busy, &mut near.clone()) {
            return Seen::Busy;
        }

        let text_of = |&(row, left): &(usize, usize)| screen.solid_text(row, left..input.right);
        let text = input.rows.iter().map(text_of).collect::<Vec<_>>().join("\n");
        let is_at_start = matches!(input.rows[..], [(row, left)] if screen.cursor == (left, row));
        if is_at_start && pattern(self.empty).is_match(text.trim()) {
            return Seen::Empty { is_bare: false };
        }
        // A box that scrolls shows only the end.
        let shown = squeezed(&text);
        let is_ours = |typed: &str| {
            !shown.is_empty()
                && (squeezed(typed).ends_with(&shown) || pattern(self.pasted).is_match(&shown))
        };
        if typed.is_some_and(is_ours) { Seen::Ours } else { Seen::Draft }
    }

    /// `None` while the screen does not say.
    pub fn is_unrestricted(&self, screen: &Screen) -> Option<bool> {
        let (rule, input) = (pattern(self.unrestricted?), self.input_box(screen)?);
        Some((input.edges.0..screen.height()).any(|row| rule.is_match(&screen.row(row))))
    }

    /// Cuts each line off where the input box ends, and gives the width that is left for the
    /// conversation. Gives `None` for a client that has no side bar, or that shows no box.
    pub fn cut_side_bar(&self, lines: &mut [String]) -> Option<usize> {
        let (gap, bottom) = (self.side_bar_gap?, pattern(self.bottom));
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

    fn input_box(&self, screen: &Screen) -> Option<InputBox> {
        let (bottom, lead) = (pattern(self.bottom), pattern(self.row));
        let (top, first_lead) = (self.top.map(pattern), pattern(self.first_row));
        let lead_of =
            |rule: &Regex, row| Some(rule.find(&(screen.row(row) + "   "))?.as_str().width());
        let edge = |row| Some((row, bottom.find(&screen.row(row))?.as_str().width()));
        let (below, right) = (screen.cursor.1 + 1..screen.height()).find_map(edge)?;
        // Where a blank row is an edge, the cursor can be on one that is not.
        let is_top = |row| {
            row != screen.cursor.1 && top.as_ref().is_some_and(|top| top.is_match(&screen.row(row)))
        };
        let first = (0..below)
            .rev()
            .take_while(|row| !is_top(*row) && lead_of(&lead, *row).is_some())
            .last()?;
        let rows = first + self.margins.0..below.checked_sub(self.margins.1)?;
        let is_whole = top.is_none() || is_top(first.checked_sub(1)?);
        if !is_whole || !rows.contains(&screen.cursor.1) {
            return None;
        }
        lead_of(&first_lead, rows.start)?;
        let rows = rows.map(|row| Some((row, lead_of(&lead, row)?))).collect::<Option<_>>()?;
        Some(InputBox {
            rows,
            right: if right == 0 { usize::MAX } else { right },
            edges: (first, below),
        })
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// Each file is a real client's screen: a line of [`Screen::STATUS`], then `capture-pane -e`.
    #[test]
    fn only_an_idle_clients_empty_box_is_a_prompt() {
        let notice = "Crewline: 1 unread message from claude-api. Call the crewline inbox tool to \
            read it, then act on it and reply if it asks for one.";
        let long =
            (1..=30).map(|n| format!("line {n} of a long paste")).collect::<Vec<_>>().join("\n");
        let mut judged = 0;
        for client in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/screens")).unwrap() {
            let client = client.unwrap();
            let name = client.file_name().into_string().unwrap();
            let kind = crewline_protocol::ClientKind::parse(name.split('-').next().unwrap());
            let rules = crate::clients::screen_rules(kind.unwrap()).unwrap();
            for file in fs::read_dir(client.path()).unwrap().map(|file| file.unwrap().path()) {
                let text = fs::read_to_string(&file).unwrap();
                let (status, rows) = text.split_once('\n').unwrap();
                let screen = Screen::parse(status, rows).unwrap();
                let state = file.file_stem().unwrap().to_str().unwrap();
                let typed = if state == "pasted-long" { &long } else { notice };
                let (before, after) =
                    (rules.judge(&screen, None), rules.judge(&screen, Some(typed)));
                let is_right = match state {
                    "idle-fresh" | "idle-after-turn" => matches!(before, Seen::Empty { .. }),
                    "pasted" | "pasted-long" => (before, after) == (Seen::Draft, Seen::Ours),
                    "busy" => before == Seen::Busy,
                    "dialog" => (before, after) == (Seen::Dialog, Seen::Dialog),
                    draft if draft.starts_with("draft") => after == Seen::Draft,
                    _ => !matches!(after, Seen::Empty { .. } | Seen::Ours),
                };
                assert!(is_right, "{}: {before:?}, then {after:?}", file.display());
                judged += 1;
            }
        }
        assert_eq!(judged, 60);
    }
}
