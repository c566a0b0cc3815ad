//! The modules, communicators, files and names that a rank's events refer to by number.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// What the numbers in one rank's events stand for. Later records add to earlier ones.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Definitions {
    pub modules: Vec<Module>,
    pub communicators: BTreeMap<u32, Communicator>,
    pub files: BTreeMap<u32, String>,
    /// Of regions and values.
    pub names: BTreeMap<u32, String>,
}

/// An executable, a shared library or a Python function.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Module {
    /// What [`Site::module`](rankfold_reducer::calls::Site::module) holds; the same on every rank.
    pub key: u32,
    pub path: String,
    /// Empty if the file has none. Then `size` and `modified_unix_nanos` tell a rebuilt file.
    #[serde(with = "serde_bytes")]
    pub build_id: Vec<u8>,
    pub size: u64,
    pub modified_unix_nanos: i64,
}

impl Module {
    /// In place of a build id, before the function's name.
    const PYTHON: &[u8] = b"python:";

    /// The offsets of its sites are lines of `file`.
    pub fn of_python(file: String, function: &str) -> Self {
        let key = crc32fast::hash(format!("{file}\0{function}").as_bytes()).max(1);
        Self { key, path: file, build_id: [Self::PYTHON, function.as_bytes()].concat(), ..Self::default() }
    }

    pub fn python_function(&self) -> Option<&str> {
        str::from_utf8(self.build_id.strip_prefix(Self::PYTHON)?).ok()
    }
}

/// An equal [`Communicator::identity`] on two ranks means the same communicator (with the groups swapped, for
/// the two sides of an inter-communicator). `MPI_COMM_WORLD` is number 1 on every rank; 0 is none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Communicator {
    pub members: Vec<RankRun>,
    /// Empty unless it is an inter-communicator.
    pub remote: Vec<RankRun>,
    /// Tells apart communicators with the same members that exist at the same time.
    pub ordinal: u32,
    /// If it is present, `members` and `remote` list only the ranks at [`Sample::positions`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sample: Option<Sample>,
}

impl Communicator {
    /// The part on which all members agree.
    pub fn identity(&self) -> Self {
        Self { sample: self.sample.map(|sample| Sample { own_rank: 0, ..sample }), ..self.clone() }
    }
}

/// What else is known of a communicator that is too large to list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Sample {
    pub size: u32,
    pub remote_size: u32,
    /// In the communicator, of the rank whose definition this is.
    pub own_rank: u32,
}

impl Sample {
    pub const MOST: u32 = 8;

    /// The ranks that are listed of a group: all, or [`Sample::MOST`] that are spread from the first to the last.
    pub fn positions(size: u32) -> impl Iterator<Item = u32> {
        let count = u64::from(size.min(Self::MOST));
        (0..count).map(move |nth| (nth * u64::from(size - 1) / (count - 1).max(1)) as u32)
    }
}

/// `count` world ranks: `first`, `first + stride`, and so on. A negative one is outside this world.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RankRun {
    pub first: i32,
    pub stride: i32,
    pub count: u32,
}
