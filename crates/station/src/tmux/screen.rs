//! A snapshot of a pane's screen, with the styling that distinguishes a suggestion from a draft.

use std::ops::Range;

use unicode_width::UnicodeWidthChar;

#[derive(Debug, Clone)]
pub struct Screen {
    rows: Vec<Vec<Cell>>,
    /// The pane's columns, or `usize::MAX` if they are not known.
    pub width: usize,
    /// Column and row, from zero.
    pub cursor: (usize, usize),
    pub shows_cursor: bool,
    /// Whether the pane is in copy mode or a similar mode, or its input is off.
    pub ignores_input: bool,
    pub title: String,
}

#[derive(Debug, Clone, Copy)]
struct Cell {
    character: char,
    column: usize,
    is_faint: bool,
}

#[derive(Default)]
struct Style {
    is_dim: bool,
    is_grey: bool,
}

impl Screen {
    /// The tmux format of the status that [`Self::parse`] reads.
    pub const STATUS: &str = "#{cursor_x} #{cursor_y} #{cursor_flag} #{alternate_on} \
        #{||:#{pane_in_mode},#{pane_input_off}} #{pane_title}";

    /// Parses a [`Self::STATUS`] line and the `rows` that `capture-pane -e` prints.
    pub fn parse(status: &str, rows: &str) -> Option<Self> {
        let [x, y, shows, _alternate, input_off, title] =
            status.splitn(6, ' ').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        // A style runs on from one row into the next.
        let mut style = Style::default();
        Some(Self {
            rows: rows.lines().map(|row| cells(row, &mut style)).collect(),
            width: usize::MAX,
            cursor: (x.parse().ok()?, y.parse().ok()?),
            shows_cursor: shows == "1",
            ignores_input: input_off != "0",
            title: title.to_owned(),
        })
    }

    pub fn with_width(self, width: usize) -> Self {
        Self { width, ..self }
    }

    pub fn height(&self) -> usize {
        self.rows.len()
    }

    fn cells(&self, row: usize, columns: Range<usize>) -> impl Iterator<Item = &Cell> {
        self.rows.get(row).into_iter().flatten().filter(move |it| columns.contains(&it.column))
    }

    pub fn row(&self, row: usize) -> String {
        self.text(row, 0..usize::MAX)
    }

    /// Returns several rows, joined with newlines.
    pub fn rows(&self, rows: Range<usize>) -> String {
        rows.map(|row| self.row(row)).collect::<Vec<_>>().join("\n")
    }

    pub fn text(&self, row: usize, columns: Range<usize>) -> String {
        let text: String = self.cells(row, columns).map(|cell| cell.character).collect();
        text.trim_end().to_owned()
    }

    /// Like [`Self::text`], but without faint text such as placeholders and suggestions.
    pub fn solid_text(&self, row: usize, columns: Range<usize>) -> String {
        let cells: Vec<_> = self.cells(row, columns).collect();
        // A program that draws its own cursor draws it on the suggestion's first letter.
        let leads_a_suggestion = |index: usize| {
            (cells[index].column, row) == self.cursor
                && cells.get(index + 1).is_some_and(|it| it.is_faint)
        };
        let solid = (0..cells.len()).filter(|&it| !cells[it].is_faint && !leads_a_suggestion(it));
        solid.map(|index| cells[index].character).collect::<String>().trim_end().to_owned()
    }
}

fn cells(row: &str, style: &mut Style) -> Vec<Cell> {
    let (mut cells, mut column, mut rest) = (Vec::new(), 0, row);
    while let Some(character) = rest.chars().next() {
        if let Some((codes, after)) = rest.strip_prefix("\x1b[").and_then(|it| it.split_once('m')) {
            style.apply(codes);
            rest = after;
        } else if let Some((_, after)) =
            rest.strip_prefix("\x1b]").and_then(|it| it.split_once("\x1b\\"))
        {
            // A hyperlink's address.
            rest = after;
        } else {
            rest = &rest[character.len_utf8()..];
            if let Some(width) = character.width() {
                cells.push(Cell { character, column, is_faint: style.is_dim || style.is_grey });
                column += width;
            }
        }
    }
    cells
}

impl Style {
    /// Applies SGR codes. Only "bright black" counts as grey, since some themes use other greys for
    /// ordinary text.
    fn apply(&mut self, codes: &str) {
        let mut codes = codes.split(';').map(|code| code.parse::<u16>().ok());
        while let Some(code) = codes.next() {
            match code {
                Some(0) => *self = Self::default(),
                Some(2) => self.is_dim = true,
                Some(22) => self.is_dim = false,
                Some(30..=37 | 39 | 90..=97) => self.is_grey = code == Some(90),
                Some(38 | 48 | 58) => {
                    let count = if codes.next() == Some(Some(5)) { 1 } else { 3 };
                    let colour: Vec<_> = codes.by_ref().take(count).collect();
                    if code == Some(38) {
                        self.is_grey = colour == [Some(8)];
                    }
                }
                _ => {}
            }
        }
    }
}
