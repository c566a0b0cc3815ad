//! Compiles the library's own ring and slot with `loom`'s atomics, and runs their two threads in every
//! order with a few preemptions, and with the stale reads that the memory model allows.
#![cfg(test)]

#[allow(dead_code)]
#[path = "../../src/record/mod.rs"]
mod record;

mod clock {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
    pub struct Ticks(pub u64);
}

use clock::Ticks;
use loom::sync::Arc;
use loom::thread;
use rankfold_archive::chunk::Kind;
use record::slot::{PollRun, Slot};
use record::{Head, Key, Record};

/// Every word tells which record it belongs to.
fn numbered(number: u64) -> Record {
    Record { start: Ticks(number), end: Ticks(number), key: Key([number; 5]) }
}

fn drain(slot: &Slot) -> Vec<Record> {
    let waiting = slot.ring.waiting();
    let records = waiting.clone().map(|position| slot.ring.get(position)).collect();
    slot.ring.release(waiting.end);
    records
}

fn check(capacity: usize, owner: fn(&Slot), reader: fn(&Slot)) {
    let mut model = loom::model::Builder::new();
    // Without a bound the check takes minutes. `LOOM_MAX_PREEMPTIONS` sets another.
    model.preemption_bound = model.preemption_bound.or(Some(3));
    model.check(move || {
        let slot = Arc::new(Slot::new(capacity));
        let shared = slot.clone();
        let reading = thread::spawn(move || reader(&shared));
        let shared = slot.clone();
        let owning = thread::spawn(move || owner(&shared));
        owning.join().unwrap();
        reading.join().unwrap();
    });
}

#[test]
fn records_cross_a_ring_that_wraps_whole_once_and_in_order() {
    let owner = |slot: &Slot| {
        for number in 1..=3 {
            if slot.ring.pushed() < slot.ring.full_at() {
                slot.ring.push(numbered(slot.ring.pushed() + 1));
            } else {
                assert_eq!(number, 3, "the ring was full too soon");
            }
        }
    };
    check(2, owner, |slot| {
        let records = [drain(slot), drain(slot)].concat();
        assert_eq!(records, (1..=records.len() as u64).map(numbered).collect::<Vec<_>>());
    });
}

#[test]
fn a_call_in_progress_is_never_torn_and_every_earlier_call_is_in_the_ring() {
    let owner = |slot: &Slot| {
        for number in 1..=2 {
            slot.begin_call(Head(number), Ticks(number));
            slot.ring.push(numbered(number));
            slot.end_call();
        }
    };
    check(2, owner, |slot| {
        if let Some(call) = slot.call() {
            assert_eq!(call.head.0, call.start.0);
            assert!(drain(slot).len() as u64 >= call.start.0 - 1);
        }
    });
}

#[test]
fn a_call_that_was_seen_in_progress_is_never_lost_from_sight() {
    let owner = |slot: &Slot| {
        slot.begin_call(Head(1), Ticks(1));
        slot.ring.push(numbered(1));
        slot.end_call();
        slot.begin_call(Head(2), Ticks(2));
    };
    check(2, owner, |slot| {
        let Some(seen) = slot.call() else { return };
        let is_still_shown = slot.call() == Some(seen);
        assert!(is_still_shown || drain(slot).contains(&numbered(seen.start.0)));
    });
}

#[test]
fn an_open_run_of_polls_is_never_mixed_with_the_next_or_counted_beside_its_record() {
    let owner = |slot: &Slot| {
        slot.open_polls(Head(1), Ticks(1), 10);
        slot.add_poll(10);
        slot.close_polls();
        slot.open_polls(Head(2), Ticks(2), 200);
    };
    check(2, owner, |slot| {
        let position = slot.ring.pushed();
        let Some(PollRun { head, start, polls, ticks }) = slot.open_run(position) else { return };
        assert_eq!((head.0, start.0), (position + 1, position + 1));
        match position {
            0 => assert!([(1, 10), (1, 20), (2, 20)].contains(&(polls, ticks)), "{polls} polls in {ticks} ticks"),
            _ => {
                assert_eq!((polls, ticks), (1, 200));
                let closed =
                    PollRun { head: Head(1).with_kind(Kind::FailedPolls), start: Ticks(1), polls: 2, ticks: 20 };
                assert_eq!(PollRun::from_record(&slot.ring.get(0)), closed);
            }
        }
    });
}
