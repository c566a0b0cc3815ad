//! The counters of the closed windows that have no verdict yet. They are never dropped: past their
//! share of memory, pages of them go to the spill file and come back when the exchange nears them.

use super::chunk_store::Extent;
use rankfold_reducer::units::WindowNumber;
use rankfold_reducer::window::RankWindow;
use std::collections::VecDeque;
use std::ops::Range;

const PAGE_BYTES: usize = 16 << 10;
/// The root stores a window only once every rank has had its verdict, which a hang may prevent. So the
/// latest windows with a verdict stay, for the status.
const KEPT_AFTER_VERDICT: u64 = 4;

/// Windows in a row, encoded one after the other.
struct Page {
    windows: Range<WindowNumber>,
    bytes: Vec<u8>,
    /// Where each window's bytes end. Empty while the page is spilled.
    ends: Vec<u32>,
    spilled: Option<Extent>,
}

#[derive(Default)]
pub struct Backlog {
    pages: VecDeque<Page>,
    first_undecided: WindowNumber,
    first_unclosed: WindowNumber,
    /// The window that the exchange asked for last.
    reading: WindowNumber,
    /// The latest window in which the rank completed a call other than a poll in vain.
    last_busy: WindowNumber,
    bytes: usize,
}

impl Backlog {
    /// Adds the next window.
    pub fn push(&mut self, window: &RankWindow) {
        let encoded = rmp_serde::to_vec(window).expect("a window can be encoded");
        let number = self.first_unclosed;
        if self.pages.back().is_none_or(|page| page.bytes.len() >= PAGE_BYTES) {
            self.pages.push_back(Page { windows: number..number, bytes: Vec::new(), ends: Vec::new(), spilled: None });
        }
        let page = self.pages.back_mut().expect("a page was just ensured");
        page.bytes.reserve_exact(encoded.len());
        page.bytes.extend_from_slice(&encoded);
        page.ends.push(page.bytes.len() as u32);
        page.windows.end = number.next();
        self.first_unclosed = number.next();
        self.bytes += encoded.len();
        if window.calls.values().map(|counters| counters.count).sum::<u64>() > window.failed_polls {
            self.last_busy = number;
        }
    }

    /// The windows that are closed and have no verdict.
    pub fn undecided(&self) -> Range<WindowNumber> {
        self.first_undecided..self.first_unclosed
    }

    /// The windows that the run may lack.
    pub fn perhaps_unstored(&self) -> Range<WindowNumber> {
        WindowNumber(self.first_undecided.0.saturating_sub(KEPT_AFTER_VERDICT))..self.first_unclosed
    }

    pub fn last_busy(&self) -> WindowNumber {
        self.last_busy
    }

    fn page_of(&self, number: WindowNumber) -> usize {
        self.pages.partition_point(|page| page.windows.end <= number)
    }

    /// `None` if the window is not closed, had its verdict long ago, or is spilled.
    pub fn window(&self, number: WindowNumber) -> Option<RankWindow> {
        let page = self.pages.get(self.page_of(number))?;
        let index = number.0.checked_sub(page.windows.start.0)? as usize;
        let end = *page.ends.get(index)?;
        let start = index.checked_sub(1).map_or(0, |before| page.ends[before]);
        Some(
            rmp_serde::from_slice(&page.bytes[start as usize..end as usize])
                .expect("a window decodes as it was encoded"),
        )
    }

    pub(super) fn set_reading(&mut self, number: WindowNumber) {
        self.reading = number;
    }

    pub fn decided(&mut self, until: WindowNumber) {
        self.first_undecided = until;
        let first_kept = self.perhaps_unstored().start;
        while let Some(page) = self.pages.front().filter(|page| page.windows.end <= first_kept) {
            self.bytes -= page.bytes.len();
            self.pages.pop_front();
        }
    }

    /// The pages that the exchange is about to read stay in memory.
    fn near_reading(&self) -> Range<usize> {
        let current = self.page_of(self.reading);
        current.min(self.pages.len())..(current + 2).min(self.pages.len())
    }

    /// The first window and the bytes of a page that should leave memory. The newest stay, for the
    /// status file.
    pub fn next_to_spill(&self, share: usize) -> Option<(WindowNumber, Vec<u8>)> {
        if self.bytes <= share {
            return None;
        }
        let (near, last) = (self.near_reading(), self.pages.len().saturating_sub(1));
        let (_, page) = self
            .pages
            .range(..last)
            .enumerate()
            .find(|(index, page)| !near.contains(index) && page.spilled.is_none())?;
        Some((page.windows.start, rmp_serde::to_vec(&(&page.ends, serde_bytes::Bytes::new(&page.bytes))).ok()?))
    }

    pub fn next_to_recall(&self) -> Option<(WindowNumber, Extent)> {
        self.pages.range(self.near_reading()).find_map(|page| Some((page.windows.start, page.spilled?)))
    }

    fn page_starting(&mut self, first: WindowNumber) -> Option<&mut Page> {
        let index = self.page_of(first);
        self.pages.get_mut(index).filter(|page| page.windows.start == first)
    }

    pub fn mark_spilled(&mut self, first: WindowNumber, extent: Extent) {
        if let Some(page) = self.page_starting(first) {
            (page.spilled, page.ends) = (Some(extent), Vec::new());
            let freed = std::mem::take(&mut page.bytes).len();
            self.bytes -= freed;
        }
    }

    /// Takes back what [`Backlog::next_to_spill`] gave.
    pub fn recall(&mut self, first: WindowNumber, spilled: &[u8]) {
        let (ends, bytes): (Vec<u32>, &[u8]) = rmp_serde::from_slice(spilled).expect("a spilled page decodes");
        if let Some(page) = self.page_starting(first) {
            (page.spilled, page.ends, page.bytes) = (None, ends, bytes.to_vec());
            self.bytes += bytes.len();
        }
    }

    pub fn uses_spill_file(&self) -> bool {
        self.pages.iter().any(|page| page.spilled.is_some())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_outlasts_its_verdict_for_a_while_and_memory_stays_bounded() {
        let mut backlog = Backlog::default();
        for number in (0..5000).map(WindowNumber) {
            backlog.push(&RankWindow { failed_polls: number.0, ..RankWindow::default() });
            backlog.decided(number.next());
            let first = backlog.perhaps_unstored().start;
            assert_eq!(
                [first, number].map(|kept| backlog.window(kept).unwrap().failed_polls),
                [number.0.saturating_sub(3), number.0]
            );
        }
        assert!(backlog.undecided().is_empty() && backlog.bytes < 2 * PAGE_BYTES);
    }
}
