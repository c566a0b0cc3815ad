//! Lays out lines, paragraphs and tables. All text passes through here, and is made printable.

use super::words::{count, printable};

const WIDTH: usize = 100;

/// A table's headings. One that starts with `<` is set flush left, and the rest flush right.
pub(super) type Headings<'a> = &'a [&'a str];

#[derive(Default)]
pub struct Page {
    /// Of paragraphs, if it is not the usual.
    width: Option<usize>,
    lines: Vec<String>,
}

impl Page {
    pub fn of_width(width: usize) -> Self {
        Self { width: Some(width), ..Self::default() }
    }

    pub fn height(&self) -> usize {
        self.lines.len()
    }

    pub fn append(&mut self, other: Self) {
        self.lines.extend(other.lines);
    }

    pub fn line(&mut self, text: impl AsRef<str>) {
        self.lines.push(printable(text.as_ref().trim_end_matches(' ')).into_owned());
    }

    pub fn heading(&mut self, text: &str) {
        self.line("");
        self.line(text);
    }

    /// Wraps `text`, indented to stand beside `lead`. A number stays with its unit.
    pub fn paragraph(&mut self, lead: &str, text: &str) {
        let text = printable(text);
        let mut line = lead.to_owned();
        let mut words = text.split(' ').peekable();
        while let Some(word) = words.next() {
            let is_unit = |next: &&str| {
                ["s", "ms", "us", "ns", "B", "KiB", "MiB", "GiB"].contains(&next.trim_end_matches([',', '.', ':']))
            };
            let word = words.next_if(is_unit).map_or_else(|| word.to_owned(), |unit| format!("{word} {unit}"));
            if line.len() > lead.len() && line.chars().count() + word.chars().count() > self.width.unwrap_or(WIDTH) {
                self.line(std::mem::replace(&mut line, " ".repeat(lead.len())));
            }
            line.push_str(&word);
            line.push(' ');
        }
        self.line(line);
    }

    /// Shows up to `limit` rows beside `lead`, and counts the rest. A column without any text is left out.
    pub fn table(
        &mut self,
        lead: &str,
        headings: Headings,
        rows: impl ExactSizeIterator<Item = Vec<String>>,
        limit: usize,
    ) {
        let left_out = rows.len().saturating_sub(limit);
        let mut cells: Vec<Vec<String>> =
            vec![headings.iter().map(|heading| heading.trim_start_matches('<').to_owned()).collect()];
        cells.extend(rows.take(limit));
        cells.iter_mut().flatten().for_each(|cell| *cell = printable(cell).into_owned());
        let is_used = |column: &usize| cells[1..].iter().any(|row| !row[*column].is_empty());
        let width_of = |column: usize| cells.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let columns: Vec<_> = (0..headings.len()).filter(is_used).map(|column| (column, width_of(column))).collect();
        let indent = " ".repeat(lead.len());
        for (position, row) in cells.iter().enumerate() {
            let set = |&(column, width): &(usize, usize)| {
                let padding = " ".repeat(width - row[column].chars().count());
                if headings[column].starts_with('<') { row[column].clone() + &padding } else { padding + &row[column] }
            };
            let row: Vec<_> = columns.iter().map(set).collect();
            self.line(format!("{}{}", if position == 0 { lead } else { &indent }, row.join("  ")));
        }
        if left_out > 0 {
            self.line(format!("{indent}and {} more", count(left_out as u64)));
        }
    }

    pub fn finish(self) -> String {
        self.lines.into_iter().map(|line| line + "\n").collect()
    }
}
