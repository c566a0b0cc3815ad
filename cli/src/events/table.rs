//! Writes events as CSV.

use super::batch_channel::{self, BatchSender, Stopped};
use super::join::{Join, Joined};
use super::source::Source;
use rankfold_archive::chunk::Kind;
use rankfold_archive::records::Definitions;
use rankfold_reducer::calls::{CallInfo, Site};
use rankfold_report::text::printable;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::io::{self, Write};

const COLUMNS: &str = "rank,thread,start_ns,duration_ns,call,peer,bytes,repeat,site";
const DETAILED_COLUMNS: &str = ",kind,tag,communicator,file,bytes_out,bytes_in,value";

/// Users' text as a quoted field that neither a spreadsheet nor a terminal acts on.
pub fn cell(text: &str) -> Vec<u8> {
    let text = printable(text);
    let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    // Spreadsheets in some locales split at semicolons, which would start a new formula.
    if text.contains([',', '"', ';']) {
        format!("\"{guard}{}\"", text.replace('"', "\"\""))
    } else {
        format!("{guard}{text}")
    }
    .into_bytes()
}

/// Appends fields. Each is followed by a comma, and the last becomes the line end.
struct Row<'out>(&'out mut Vec<u8>);

impl Row<'_> {
    #[inline]
    fn text(&mut self, cell: &[u8]) {
        self.0.extend_from_slice(cell);
        self.0.push(b',');
    }

    #[inline]
    fn number(&mut self, number: impl itoa::Integer + TryInto<u8>) {
        match number.try_into() {
            Ok(digit @ 0..=9) => self.0.extend_from_slice(&[b'0' + digit, b',']),
            _ => self.text(itoa::Buffer::new().format(number).as_bytes()),
        }
    }

    #[inline]
    fn optional(&mut self, number: Option<impl itoa::Integer + TryInto<u8>>) {
        match number {
            Some(number) => self.number(number),
            None => self.text(b""),
        }
    }

    #[inline]
    fn end(self) {
        self.0.pop();
        self.0.push(b'\n');
    }
}

/// One rank's names as fields.
struct Names {
    files: FxHashMap<u32, Vec<u8>>,
    regions: FxHashMap<u32, Vec<u8>>,
}

impl Names {
    fn new(definitions: &Definitions) -> Self {
        let cells = |names: &BTreeMap<u32, String>| names.iter().map(|(key, name)| (*key, cell(name))).collect();
        Self { files: cells(&definitions.files), regions: cells(&definitions.names) }
    }
}

pub fn write(source: &mut Source<'_>, detailed: bool, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{COLUMNS}{}", if detailed { DETAILED_COLUMNS } else { "" })?;
    batch_channel::run(|sender| make_rows(source, detailed, sender), |rows| out.write_all(rows))?;
    out.flush()
}

fn make_rows(source: &mut Source<'_>, detailed: bool, sender: &mut BatchSender<u8>) -> Result<(), Stopped> {
    let calls = &source.run.manifest().calls;
    let call_cells: Vec<_> = calls.iter().map(|call| cell(&call.name)).collect();
    for rank in source.ranks() {
        let events = source.events(rank);
        let names = Names::new(events.definitions());
        let mut sites = FxHashMap::default();
        let mut join = Join::new(source.run, rank, events);
        while let Some(joined) = join.next() {
            let event = &joined.event;
            source.progress.pass(event);
            let is_call = event.kind.is_call();
            if !is_call && !detailed {
                continue;
            }
            let mut row = Row(&mut sender.batch);
            row.number(rank.0);
            row.number(event.thread);
            row.number(event.start.0);
            row.number(event.duration.0);
            row.text(if is_call { &call_cells[event.call.index()] } else { lookup(&names.regions, event.object) });
            row.optional(event.peer.filter(|_| is_call).map(|peer| peer.0));
            row.optional(joined.bytes().filter(|_| is_call));
            row.optional(is_call.then_some(event.repeat));
            let site = if is_call { event.site } else { Site::UNKNOWN };
            row.text(sites.entry(u64::from(site)).or_insert_with(|| cell(&source.symbols.resolve(site).label)));
            if detailed {
                add_details(&mut row, joined, calls, &names);
            }
            row.end();
            sender.advance()?;
        }
    }
    Ok(())
}

fn lookup(cells: &FxHashMap<u32, Vec<u8>>, key: u32) -> &[u8] {
    cells.get(&key).map_or(&[], Vec::as_slice)
}

fn add_details(row: &mut Row<'_>, joined: &Joined, calls: &[CallInfo], names: &Names) {
    let event = &joined.event;
    row.text(match event.kind {
        Kind::FailedPolls => b"failed_polls",
        Kind::Nested => b"nested",
        Kind::RegionBegin => b"region_begin",
        Kind::RegionEnd => b"region_end",
        Kind::Value => b"value",
        _ => b"call",
    });
    let is_call = event.kind.is_call();
    let is_io = is_call && calls[event.call.index()].activity.is_io();
    row.optional(event.tag.filter(|_| is_call));
    row.optional((is_call && !is_io && event.object != 0).then_some(event.object));
    row.text(if is_io { lookup(&names.files, event.object) } else { b"" });
    row.optional(is_call.then_some(event.bytes_out));
    row.optional(joined.bytes_in().filter(|_| is_call));
    row.text(if event.kind == Kind::Value { event.value().to_string() } else { String::new() }.as_bytes());
}

#[cfg(test)]
mod tests {
    use super::cell;

    #[test]
    fn users_text_stays_one_inert_field() {
        for (text, expected) in [
            ("app.c:42", "app.c:42"),
            ("=cmd|'/c calc'!A1", "'=cmd|'/c calc'!A1"),
            (" @SUM(A1)", "' @SUM(A1)"),
            ("-1+1,\"x\"", "\"'-1+1,\"\"x\"\"\""),
            ("a;=1", "\"a;=1\""),
            ("two\nlines\x1b[2J", "two\\nlines\\u{1b}[2J"),
        ] {
            assert_eq!(String::from_utf8(cell(text)).unwrap(), expected);
        }
    }
}
