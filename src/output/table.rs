//! Tables: aligned under a header on a terminal, and separated by tabs when piped.

use anstyle::Style;
use crewline_protocol::Result;
use unicode_width::UnicodeWidthStr;

use super::{DIM, Output, PLAIN, inert, terminal_width, truncate};

const MIN_LAST_COLUMN_WIDTH: usize = 12;

pub struct Cell {
    text: String,
    style: Style,
}

impl Cell {
    pub fn new(style: Style, text: impl ToString) -> Self {
        Self { text: inert(&text.to_string()).replace(['\n', '\t'], " "), style }
    }

    pub fn optional(text: Option<impl ToString>) -> Self {
        Self::new(PLAIN, text.map(|text| text.to_string()).unwrap_or_default())
    }
}

impl Output {
    /// Prints a table with its header even when piped, for output that holds several tables.
    pub fn headed_table<const N: usize>(
        &self,
        header: [&str; N],
        rows: Vec<[Cell; N]>,
    ) -> Result<()> {
        if !self.is_terminal {
            self.print(header.join("\t"))?;
        }
        self.table(header, rows)
    }

    pub fn table<const N: usize>(&self, header: [&str; N], rows: Vec<[Cell; N]>) -> Result<()> {
        if !self.is_terminal {
            let line = |row: [Cell; N]| row.map(|cell| cell.text).join("\t");
            return rows.into_iter().try_for_each(|row| self.print(line(row)));
        }
        let widest =
            |column: usize| rows.iter().map(|row| row[column].text.width()).max().unwrap_or(0);
        // A column with nothing in it is left out.
        let columns = (0..N).filter(|&column| widest(column) > 0);
        let mut columns: Vec<_> =
            columns.map(|column| (column, widest(column).max(header[column].len()))).collect();
        // The last column is truncated to fit the window, provided that enough of it stays
        // readable.
        let taken: usize = columns.iter().rev().skip(1).map(|(_, width)| width + 2).sum();
        let left = terminal_width(std::io::stdout()).saturating_sub(taken);
        if let Some((_, width)) = columns.last_mut().filter(|_| left >= MIN_LAST_COLUMN_WIDTH) {
            *width = left.min(*width);
        }
        for row in std::iter::once(&header.map(|title| Cell::new(DIM, title))).chain(&rows) {
            let padded = |&(column, width): &(usize, usize)| {
                let Cell { text, style } = &row[column];
                let text = truncate(width, text);
                self.paint(*style, &text) + &" ".repeat((width + 2).saturating_sub(text.width()))
            };
            self.print(columns.iter().map(padded).collect::<String>().trim_end())?;
        }
        Ok(())
    }
}
