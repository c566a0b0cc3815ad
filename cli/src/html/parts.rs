//! How ranks spent their time, in the seven parts that the page has colours for.

use super::pack::rounded;
use rankfold_reducer::calls::Activity;
use rankfold_reducer::decided::RankProfile;
use rankfold_reducer::window::TimeSplit;

/// Computation, point-to-point, collectives, one-sided calls, the rest of MPI, MPI-IO and file I/O outside MPI.
pub const PARTS: usize = 7;
pub const COMPUTATION: usize = 0;

pub fn part_of(activity: Activity) -> usize {
    match activity {
        Activity::PointToPoint => 1,
        Activity::Collective => 2,
        Activity::OneSided => 3,
        Activity::OtherMpi => 4,
        Activity::MpiIo => 5,
        Activity::FileIo => 6,
    }
}

pub fn seconds_by_part(time: &TimeSplit) -> [f64; PARTS] {
    let mut parts = [0.0; PARTS];
    parts[COMPUTATION] = time.compute().seconds();
    Activity::ALL.into_iter().for_each(|activity| parts[part_of(activity)] += time.of(activity).seconds());
    parts
}

/// The profile of many ranks and windows, added up.
#[derive(Clone, Default)]
pub struct ProfileSum {
    wall_seconds: f64,
    /// The seconds in each part, then the calls and the bytes sent, received, read and written.
    amounts: [f64; PARTS + 5],
}

impl ProfileSum {
    pub fn add(&mut self, profile: &RankProfile, ranks: u64) {
        let ranks = ranks as f64;
        self.wall_seconds += ranks * profile.time.wall.seconds();
        for (amount, seconds) in self.amounts.iter_mut().zip(seconds_by_part(&profile.time)) {
            *amount += ranks * seconds;
        }
        let counts = [profile.calls, profile.sent, profile.received, profile.read, profile.written];
        for (amount, count) in self.amounts[PARTS..].iter_mut().zip(counts) {
            *amount += ranks * count as f64;
        }
    }

    /// Each amount for one second of one rank.
    pub fn rates(&self) -> [f64; PARTS + 5] {
        let mut rates = self.amounts.map(|amount| if amount > 0.0 { rounded(amount / self.wall_seconds) } else { 0.0 });
        rates[..PARTS].iter_mut().for_each(|share| *share = (*share * 1e4).round() / 1e4);
        rates
    }
}
