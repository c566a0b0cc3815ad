//! A damaged file gives every frame that is intact, no other, and names the place.

use crate::written::{END, Part, Written, call, chunk, totals};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rankfold_archive::paths::NodeFile;
use rankfold_archive::{Damage, FORMAT, Fault, OpenError, Run};
use rankfold_reducer::units::Rank;
use std::fs;
use std::ops::Range;
use std::path::PathBuf;

const FRAMES: usize = 4;

/// A complete run, and one of its files, whose first frames after the manifest are numbered from 0.
struct Victim {
    written: Written,
    path: PathBuf,
    bytes: Vec<u8>,
    numbered: Vec<Range<usize>>,
    numbers_in: fn(&Run) -> Vec<usize>,
}

impl Victim {
    fn all() -> impl Iterator<Item = Self> {
        (1..=FORMAT).flat_map(|format| [Self::timeline(format), Self::trace(format)])
    }

    fn timeline(format: u32) -> Self {
        Self::new(format, false, |run| run.windows().map(|found| found.window.first.0 as usize).collect())
    }

    fn trace(format: u32) -> Self {
        Self::new(format, true, |run| run.events(Rank(0)).map(|event| event.tag.unwrap() as usize).collect())
    }

    fn new(format: u32, is_trace: bool, numbers_in: fn(&Run) -> Vec<usize>) -> Self {
        let written = Written::of_format(format, 1);
        let numbers = 0..FRAMES as u64;
        let chunks: Vec<_> = numbers.clone().map(|at| chunk(0, at, at as i64, &[(call(at as i32), 0, 1)])).collect();
        let windows: Vec<_> = numbers.map(|number| written.window(number, 0)).collect();
        let trace = written.trace(0, chunks.clone());
        // In format 2 the preamble is the node's, so the rank does not count it.
        let uncounted = if format == 1 { 0 } else { written.preamble().len() as u64 };
        let totals = totals(0, |totals| totals.trace.bytes = fs::metadata(&trace).unwrap().len() - uncounted);
        let timeline = written.timeline(windows.iter().cloned().chain([totals, written.manifest_part(), END]));

        let (path, parts) = if is_trace { (trace, chunks) } else { (timeline, windows) };
        let mut end = written.preamble().len();
        let span = |part: &Part| {
            let start = end;
            end += written.frames(0, [part.clone()]).len();
            start..end
        };
        let numbered = parts.iter().map(span).collect();
        Self { bytes: fs::read(&path).unwrap(), written, path, numbered, numbers_in }
    }

    /// With `bytes` in the file's place: the numbers that are read, the damage, and whether the run is complete.
    fn read(&self, bytes: &[u8]) -> (Vec<usize>, Vec<Damage>, bool) {
        fs::write(&self.path, bytes).unwrap();
        let run = self.written.open();
        let numbers = (self.numbers_in)(&run);
        let damage = run.damage();
        assert!(damage.iter().all(|damage| self.path.ends_with(&damage.file)));
        (numbers, damage, run.is_complete())
    }

    fn numbers_outside(&self, harmed: &Range<usize>) -> Vec<usize> {
        let is_spared = |frame: &Range<usize>| frame.end <= harmed.start || harmed.end <= frame.start;
        (0..FRAMES).filter(|number| is_spared(&self.numbered[*number])).collect()
    }
}

/// A frame's header with a true checksum of its own.
fn frame_header(format: u32, stored: u32, plain: u32) -> Vec<u8> {
    let (mark, checksum_and_rank) = if format == 1 { (b"\xF0rk\x01", 4) } else { (b"\xF0rn\x01", 8) };
    let mut header = [&mark[..], &stored.to_le_bytes(), &plain.to_le_bytes(), &[0; 8][..checksum_and_rank]].concat();
    header.extend(crc32fast::hash(&header).to_le_bytes());
    header
}

#[test]
fn a_file_cut_at_any_byte_gives_the_frames_before_the_cut() {
    for victim in Victim::all() {
        assert_eq!(victim.read(&victim.bytes), ((0..FRAMES).collect(), vec![], true));
        for length in 0..victim.bytes.len() {
            let (numbers, damage, is_complete) = victim.read(&victim.bytes[..length]);
            assert_eq!(numbers, victim.numbers_outside(&(length..usize::MAX)), "cut at {length}");
            assert!(damage.iter().all(|damage| damage.fault == Fault::EndsEarly && damage.offset <= length as u64));
            // A timeline cut between frames is what a killed job leaves.
            assert!(damage.len() == 1 || damage.is_empty() && !is_complete, "cut at {length}: {damage:?}");
        }
    }
}

#[test]
fn a_flipped_bit_in_any_byte_costs_one_frame_and_is_named() {
    for victim in Victim::all() {
        // A checksum treats a byte's bits alike, so one of each is flipped, and its place goes round.
        for bit in (0..victim.bytes.len()).map(|at| 8 * at + at % 8) {
            let (mut bytes, at) = (victim.bytes.clone(), bit / 8);
            bytes[at] ^= 1 << (bit % 8);
            let (numbers, damage, _) = victim.read(&bytes);
            assert_eq!(numbers, victim.numbers_outside(&(at..at + 1)), "bit {bit}");
            let [Damage { offset, fault: Fault::Corrupt { end }, .. }] = damage[..] else {
                panic!("bit {bit}: {damage:?}");
            };
            assert!((offset..end).contains(&(at as u64)), "bit {bit}: {damage:?}");
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Default::default() })]

    /// As a short write, a hole of zeros or a bad copy would.
    #[test]
    fn replacing_any_stretch_spares_the_frames_outside_it(
        start in any::<prop::sample::Index>(),
        removed in 1..300_usize,
        added in prop_oneof![prop::collection::vec(any::<u8>(), 0..50), (0..40_000_usize).prop_map(|zeros| vec![0; zeros])],
    ) {
        for victim in Victim::all() {
            let first = victim.numbered[0].start;
            let start = first + start.index(victim.numbered[FRAMES - 1].end - first);
            let harmed = start..victim.bytes.len().min(start + removed);
            let mut bytes = victim.bytes.clone();
            bytes.splice(harmed.clone(), added.iter().copied());
            let (numbers, damage, _) = victim.read(&bytes);
            prop_assert!(numbers.is_sorted() && victim.numbers_outside(&harmed).iter().all(|spared| numbers.contains(spared)));
            // Taking out just as many bytes as a frame has can leave nothing but whole frames.
            let is_seamless = victim.numbered.iter().any(|frame| frame.len() + added.len() == harmed.len());
            prop_assert!(numbers.len() == FRAMES || is_seamless || !damage.is_empty());
        }
    }
}

#[test]
fn an_absurd_length_is_named_and_passed_over() {
    for victim in Victim::all() {
        for (stored, plain) in [(u32::MAX, 10), (10, u32::MAX)] {
            let (mut bytes, at) = (victim.bytes.clone(), victim.numbered[1].start);
            bytes.splice(at..at, frame_header(victim.written.format, stored, plain));
            let (numbers, damage, _) = victim.read(&bytes);
            assert_eq!((numbers.len(), damage.len()), (FRAMES, 1));
            let expected = format!("at byte {at}: a frame claims an absurd length of 4294967295 bytes");
            assert!(damage[0].to_string().ends_with(&expected), "{}", damage[0]);
        }
    }
}

#[test]
fn overlapping_frames_are_not_checked_without_end() {
    for victim in (1..=FORMAT).map(Victim::timeline) {
        let forged = frame_header(victim.written.format, 1 << 20, 1 << 20).repeat(100_000);
        let (numbers, damage, _) = victim.read(&[&victim.bytes[..], &forged].concat());
        assert_eq!(numbers.len(), FRAMES);
        assert!(damage.len() < 100, "{} places were checked", damage.len());
    }
}

#[test]
fn a_newer_format_is_refused() {
    let victim = Victim::timeline(FORMAT);
    let mut bytes = victim.bytes.clone();
    bytes[8..12].copy_from_slice(&(FORMAT + 1).to_le_bytes());
    let checksum = crc32fast::hash(&bytes[..12]);
    bytes[12..16].copy_from_slice(&checksum.to_le_bytes());
    fs::write(&victim.path, bytes).unwrap();
    let refusal = Run::open(victim.written.path()).err().unwrap();
    assert!(matches!(refusal, OpenError::NewerFormat { format, .. } if format == FORMAT + 1));
    assert!(refusal.to_string().ends_with("use a newer rankfold"));
}

#[test]
fn a_run_with_no_manifest_left_says_so() {
    let written = Written::new(1);
    let timeline = written.timeline([]);
    fs::write(&timeline, &fs::read(&timeline).unwrap()[..40]).unwrap();
    let refusal = Run::open(written.path()).err().unwrap().to_string();
    assert!(refusal.ends_with("has no intact description of its run: timeline.rkf ends early, after byte 16"));
}

#[test]
fn traces_are_checked_only_on_request() {
    for victim in (1..=FORMAT).map(Victim::trace) {
        fs::write(&victim.path, &victim.bytes[..victim.numbered[2].start]).unwrap();
        let run = victim.written.open();
        assert_eq!(run.damage(), []);
        run.check_traces();
        assert_eq!(
            run.damage()[0].to_string(),
            format!("{} ends early, after byte {}", victim.written.name(NodeFile::Trace, 0), victim.numbered[2].start)
        );
    }
}
