//! Perfetto exports, decoded by `prost` with the parts of `perfetto_trace.proto` that they use.

use crate::{MESSAGES, add_up, reduced, reported, whole};
use prost::Message;
use rankfold_tests::{Finished, Mpi, marked_site};
use std::collections::BTreeMap;
use std::fs;

macro_rules! messages {
    ($($message:ident { $($rule:ident $kind:ident $field:ident: $rust:ty = $number:tt;)* })*) => {$(
        #[derive(Message)]
        struct $message {
            $(#[prost($kind, $rule, tag = $number)] $field: $rust,)*
        }
    )*};
}

messages! {
    Trace { repeated message packet: Vec<TracePacket> = 1; }
    TracePacket {
        optional uint64 timestamp: Option<u64> = 8;
        optional message track_event: Option<TrackEvent> = 11;
        optional message interned_data: Option<InternedData> = 12;
        optional message track_descriptor: Option<TrackDescriptor> = 60;
    }
    TrackEvent {
        repeated message debug_annotations: Vec<DebugAnnotation> = 4;
        optional int32 kind: Option<i32> = 9;
        optional uint64 name_iid: Option<u64> = 10;
        optional uint64 track_uuid: Option<u64> = 11;
        optional string name: Option<String> = 23;
        optional double double_counter_value: Option<f64> = 44;
    }
    DebugAnnotation {
        optional uint64 name_iid: Option<u64> = 1;
        optional uint64 uint_value: Option<u64> = 3;
        optional uint64 string_value_iid: Option<u64> = 17;
    }
    InternedData {
        repeated message event_names: Vec<Interned> = 2;
        repeated message debug_annotation_names: Vec<Interned> = 3;
        repeated message debug_annotation_string_values: Vec<Interned> = 29;
    }
    Interned { optional uint64 iid: Option<u64> = 1; optional string name: Option<String> = 2; }
    TrackDescriptor {
        optional uint64 uuid: Option<u64> = 1;
        optional string name: Option<String> = 2;
        optional message thread: Option<ThreadDescriptor> = 4;
    }
    ThreadDescriptor { optional int32 pid: Option<i32> = 1; }
}

const SLICE_BEGIN: i32 = 1;
const SLICE_END: i32 = 2;

#[derive(Debug, Default)]
struct Item {
    /// `rank 3` for a thread's track.
    track: String,
    name: String,
    start: u64,
    duration: u64,
    arguments: BTreeMap<String, String>,
    value: Option<f64>,
}

impl Item {
    fn calls(&self) -> u64 {
        self.arguments.get("repeat").map_or(1, |repeat| repeat.parse().unwrap())
    }
}

/// The export's slices and counts. Every name must be defined first, and every slice must end.
fn export(job: &Finished) -> Vec<Item> {
    job.rankfold(&["export", "run", "--format", "perfetto", "-o", "run.pftrace"]);
    let trace = Trace::decode(&fs::read(job.directory().join("run.pftrace")).unwrap()[..]).unwrap();
    let [mut names, mut keys, mut texts] = [(); 3].map(|()| BTreeMap::new());
    let mut tracks = BTreeMap::<u64, (String, u64, Vec<Item>)>::new();
    let mut items = Vec::new();
    for packet in trace.packet {
        let (time, entry) = (packet.timestamp(), |one: Interned| (one.iid.unwrap(), one.name.unwrap()));
        if let Some(data) = packet.interned_data {
            names.extend(data.event_names.into_iter().map(entry));
            keys.extend(data.debug_annotation_names.into_iter().map(entry));
            texts.extend(data.debug_annotation_string_values.into_iter().map(entry));
        }
        if let Some(track) = packet.track_descriptor {
            let name = track.thread.as_ref().map_or(track.name().into(), |thread| format!("rank {}", thread.pid() - 1));
            assert!(tracks.insert(track.uuid(), (name, 0, Vec::new())).is_none());
        }
        let Some(event) = packet.track_event else { continue };
        let (track, latest, open) = tracks.get_mut(&event.track_uuid()).unwrap();
        assert!(std::mem::replace(latest, time) <= time);
        let argument = |one: &DebugAnnotation| {
            let value = one.string_value_iid.map_or(one.uint_value().to_string(), |text| texts[&text].clone());
            (keys[&one.name_iid()].clone(), value)
        };
        let item = Item {
            track: track.clone(),
            name: event.name_iid.map_or(event.name().into(), |name| names[&name].clone()),
            start: time,
            arguments: event.debug_annotations.iter().map(argument).collect(),
            value: event.double_counter_value,
            ..Item::default()
        };
        match event.kind() {
            SLICE_BEGIN => open.push(item),
            SLICE_END => items.push(open.pop().map(|begun| Item { duration: time - begun.start, ..begun }).unwrap()),
            _ => items.push(item),
        }
    }
    assert!(tracks.values().all(|(_, _, open)| open.is_empty()));
    items.sort_by_key(|item| (item.track.clone(), item.start));
    items
}

fn is_call(item: &&Item) -> bool {
    item.track.starts_with("rank ") && !["step", "inner", "=1+1", "(events not kept)"].contains(&item.name.as_str())
}

#[test]
fn each_event_is_a_slice_with_its_times_and_arguments() {
    let Some(mpi) = Mpi::any() else { return };
    let job = whole(mpi, 3, MESSAGES, &[]);
    let (items, events) = (export(&job), job.events());
    let calls: Vec<_> = items.iter().filter(is_call).collect();
    assert_eq!(add_up(calls.iter().map(|call| (call.name.clone(), call.calls()))), reported(&job.report(), &["count"]));
    let shift = calls[0].start as i64 - events[0].start_ns;
    let expected = events.iter().map(|event| (&event.call, event.start_ns + shift, event.duration_ns));
    assert!(calls.iter().map(|call| (&call.name, call.start as i64, call.duration as i64)).eq(expected));

    let site = marked_site(MESSAGES, "any");
    let receive = calls.iter().find(|call| call.arguments.get("site") == Some(&site)).unwrap();
    assert_eq!(["peer", "tag", "bytes_in"].map(|key| receive.arguments[key].as_str()), ["2", "1", "11"]);
    assert_eq!(items.iter().find(|item| item.track == "residual").unwrap().value, Some(2.5));
}

#[test]
fn a_reduced_trace_shows_whom_each_rank_stands_for() {
    let Some(mpi) = Mpi::open_mpi() else { return };
    let job = reduced(mpi);
    let (items, report) = (export(&job), job.report());
    assert_eq!(items.iter().filter(is_call).map(Item::calls).sum::<u64>(), report["trace"]["events_kept"]);
    let stand_ins: Vec<_> = items.iter().filter(|item| item.track == "stands for").map(|item| &item.name[..]).collect();
    assert!(["ranks 0-2", "rank 3"].iter().all(|members| stand_ins.contains(members)), "{stand_ins:?}");
    let counts = items.iter().filter(|item| item.track == "cluster count").map(|item| item.value.unwrap() as usize);
    assert!(
        counts.eq(report["windows"]
            .as_array()
            .unwrap()
            .iter()
            .map(|window| window["clusters"].as_array().unwrap().len()))
    );
}

#[test]
fn samples_are_nested_slices_on_a_track_of_their_own() {
    let Some(mpi) = Mpi::any() else { return };
    let items = export(&whole(mpi, 1, "samples/phases.c", &["even", "3"]));
    let seconds_in = |name: &str| {
        let slices = items.iter().filter(|item| item.track == "samples of the main thread" && item.name == name);
        slices.map(|slice| slice.duration as f64 / 1e9).sum::<f64>()
    };
    let [main, even, early] = ["main", "even", "early"].map(seconds_in);
    assert!(even > 0.25 && early > 0.08 && main >= 0.99 * (even + early), "{main} {even} {early}");
}
