//! Drawing the live view.

use anstyle::{AnsiColor, Effects};
use ratatui::Frame;
use ratatui::style::{Color, Modifier, Style};
use ratatui::text::{Span, Text};

use super::line::Line;
use super::rows::Kind;
use super::view::{Page, View};
use crate::output::{BOLD, DIM, PLAIN};

/// The most lines that a prompt or a status takes.
const MAX_STATUS_LINES: usize = 3;

pub fn draw(frame: &mut Frame, view: &mut View, has_colour: bool) {
    let area = frame.area();
    let (width, height) = (usize::from(area.width), usize::from(area.height));
    let footer = footer(view, width);
    view.height = height.saturating_sub(footer.len());
    let mut lines = match &mut view.page {
        Some(page) => page_lines(page, width, view.height),
        None => list_lines(view),
    };
    lines.resize(view.height, Line::default());
    lines.extend(footer);
    let convert = |line: &Line| {
        let spans =
            line.fitted(width).map(|(style, text)| Span::styled(text, convert(style, has_colour)));
        ratatui::text::Line::from_iter(spans)
    };
    frame.render_widget(Text::from_iter(lines.iter().map(convert)), area);
}

fn page_lines(page: &mut Page, width: usize, height: usize) -> Vec<Line> {
    if page.wrapped.0 != width {
        let wrap =
            |lines: &[Line]| Vec::from_iter(lines.iter().flat_map(|line| line.wrapped(width)));
        let (before, after) = page.lines.split_at(page.first_line.min(page.lines.len()));
        let before = wrap(before);
        (page.scroll, page.shown) = (before.len(), 0);
        page.wrapped = (width, [before, wrap(after)].concat());
    }
    let lines = &page.wrapped.1;
    page.scroll = page.scroll.min(lines.len().saturating_sub(height));
    if page.is_request {
        page.scroll = page.scroll.min(page.shown);
        page.shown = page.shown.max(page.scroll + height);
    }
    lines.iter().skip(page.scroll).take(height).cloned().collect()
}

/// Returns the part of the list that fits, scrolled to show the selected row.
fn list_lines(view: &mut View) -> Vec<Line> {
    let (mut lines, mut selected, mut first_item) = (Vec::new(), None, None);
    for row in &view.rows {
        if row.item.is_none() {
            lines.extend(row.lines.iter().cloned());
            continue;
        }
        first_item.get_or_insert(lines.len());
        let is_selected = view.is_selected(row);
        selected = selected.or(is_selected.then(|| lines.len()..lines.len() + row.lines.len()));
        for (index, line) in row.lines.iter().enumerate() {
            lines.push(line.after(BOLD, if is_selected && index == 0 { "> " } else { "  " }));
        }
    }
    view.scroll = match selected {
        Some(row) => {
            let top = if first_item == Some(row.start) { 0 } else { row.start };
            view.scroll.min(top).max(row.end.saturating_sub(view.height))
        }
        // Whatever needs the person is at the top.
        None => 0,
    };
    view.scroll = view.scroll.min(lines.len().saturating_sub(view.height));
    lines.into_iter().skip(view.scroll).take(view.height).collect()
}

/// Returns the prompt or the status, and under it the keys.
fn footer(view: &View, width: usize) -> Vec<Line> {
    let mut lines =
        Vec::from_iter(view.failure.iter().chain([&view.status]).flat_map(|it| it.wrapped(width)));
    lines.truncate(MAX_STATUS_LINES);
    if let Some(agent) = view.page.as_ref().and_then(|page| page.item.agent.as_ref()) {
        lines.push(Line::new(BOLD, format!("── {agent}")));
    }
    let mut keys = Vec::new();
    if let Some(prompt) = &view.prompt {
        let typed = Line::new(BOLD, prompt.question())
            .and(PLAIN, &prompt.text)
            .and(BOLD, "_")
            .wrapped(width);
        lines.extend(typed.iter().skip(typed.len().saturating_sub(MAX_STATUS_LINES)).cloned());
        keys.push(("Esc".to_owned(), "cancel"));
    } else {
        let is_request = view.target().is_some_and(|it| matches!(it.kind, Kind::Approval(_)));
        keys.push(("↑↓".into(), if view.page.is_some() { "scroll" } else { "select" }));
        let can_open = view.page.is_none() && view.target().is_some();
        keys.extend(
            can_open
                .then(|| ("Enter".into(), if is_request { "read and approve" } else { "open" })),
        );
        keys.extend(view.keys().into_iter().map(|(key, label, _)| (key.into(), label)));
        keys.push(("q".into(), if view.page.is_some() { "back" } else { "quit" }));
    }
    let (mut line, mut used) = (Line::default(), 0);
    for (key, label) in keys {
        let columns = key.chars().count() + 1 + label.len();
        if used > 0 && used + columns > width {
            lines.push(std::mem::take(&mut line));
            used = 0;
        }
        line = line
            .and(PLAIN, if used > 0 { "  " } else { "" })
            .and(BOLD, key)
            .and(DIM, format!(" {label}"));
        used += columns + 2;
    }
    lines.push(line);
    lines
}

fn convert(style: anstyle::Style, has_colour: bool) -> Style {
    let mut converted = Style::new();
    for (effect, modifier) in [(Effects::BOLD, Modifier::BOLD), (Effects::DIMMED, Modifier::DIM)] {
        if has_colour && style.get_effects().contains(effect) {
            converted = converted.add_modifier(modifier);
        }
    }
    match style.get_fg_color().filter(|_| has_colour) {
        Some(anstyle::Color::Ansi(AnsiColor::Red)) => converted.fg(Color::Red),
        Some(anstyle::Color::Ansi(AnsiColor::Green)) => converted.fg(Color::Green),
        Some(anstyle::Color::Ansi(AnsiColor::Yellow)) => converted.fg(Color::Yellow),
        Some(anstyle::Color::Ansi(AnsiColor::Cyan)) => converted.fg(Color::Cyan),
        _ => converted,
    }
}
