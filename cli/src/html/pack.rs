//! Turns a part of the page's data into text that is small, and inert wherever it stands in HTML.

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::ZlibEncoder;
use rankfold_reducer::names;
use rankfold_report::text::printable;
use serde::Serialize;
use std::borrow::Cow;
use std::io::BufWriter;

/// The most bytes that each part may take in the page.
pub mod budget {
    pub const SUMMARY: usize = 1_200_000;
    pub const CLUSTERS: usize = 1_250_000;
    pub const METRICS: usize = 700_000;
    pub const PEERS: usize = 500_000;
    pub const WAITS: usize = 150_000;
    pub const FLAMES: usize = 400_000;
    pub const BINS: usize = 1_300_000;
    pub const EXCERPTS: usize = 2_000_000;
    pub const UNFINISHED: usize = 100_000;
    /// These two are bounded by their numbers of cells.
    #[cfg(test)]
    pub const LOAD_AND_MAP: usize = 2_200_000;
}

const MAX_TEXT_BYTES: usize = 1500;

/// JSON, deflated, in Base64.
pub fn packed(part: &impl Serialize) -> String {
    let mut writer = BufWriter::new(ZlibEncoder::new(Vec::new(), Compression::default()));
    serde_json::to_writer(&mut writer, part).expect("the parts have only strings for keys");
    let deflated = writer.into_inner().ok().and_then(|encoder| encoder.finish().ok());
    BASE64_STANDARD.encode(deflated.expect("writing to memory cannot fail"))
}

/// Packs `part(items)`, with fewer items each time until it fits or one is left.
pub fn packed_within<T: Serialize>(budget: usize, mut items: usize, mut part: impl FnMut(usize) -> T) -> String {
    loop {
        let text = packed(&part(items.max(1)));
        if text.len() <= budget || items <= 1 {
            return text;
        }
        items = (items as f64 * (budget as f64 / text.len() as f64).min(0.9) * 0.95) as usize;
    }
}

/// Users' text, cut after a word or a listed item if it is very long.
pub fn shown(text: &str) -> String {
    let text = printable(text);
    let Some((limit, _)) = text.char_indices().find(|(position, _)| *position >= MAX_TEXT_BYTES) else {
        return text.into_owned();
    };
    let end = text[..limit].rfind([',', ' ', '/']).filter(|end| *end > limit / 2).map_or(limit, |end| end + 1);
    format!("{}…", &text[..end])
}

/// As [`shown`], for a name that must not look like another's.
pub fn shown_name(name: &str) -> Cow<'_, str> {
    names::within(printable(name), MAX_TEXT_BYTES)
}

/// Five significant digits, which take a third of the room of all of them.
pub fn rounded(value: f64) -> f64 {
    format!("{value:.4e}").parse().unwrap_or(value)
}

#[cfg(test)]
pub fn unpacked(text: &str) -> serde_json::Value {
    let deflated = BASE64_STANDARD.decode(text).unwrap();
    serde_json::from_reader(flate2::read::ZlibDecoder::new(&deflated[..])).unwrap()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_is_thinned_until_it_fits_and_not_much_further() {
        let noise = |items| (0..items as u64).map(|item| item.wrapping_mul(0x9e37_79b9_7f4a_7c15)).collect::<Vec<_>>();
        let text = packed_within(10_000, 20_000, noise);
        assert!((7000..=10_000).contains(&text.len()), "{}", text.len());
        assert_eq!(unpacked(&text)[1], 0x9e37_79b9_7f4a_7c15_u64);
    }

    #[test]
    fn a_long_list_of_ranks_is_not_cut_inside_a_number() {
        assert!(shown(&"123456,".repeat(1000)).ends_with(",123456,…"));
        assert_eq!(shown(&"é".repeat(1000)), "é".repeat(750) + "…");
    }
}
