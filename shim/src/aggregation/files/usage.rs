//! One file's totals in a few bytes: the figures that are not zero, each as a key and a variable-length number.

use integer_encoding::VarInt;
use rankfold_archive::totals::{FileTotals, LayerTotals};
use rankfold_reducer::units::Nanos;

/// A layer has a key for each of its counters, and then one for each bucket of sizes.
const COUNTERS: u8 = 7;
const KEYS_A_LAYER: u8 = COUNTERS + 65;

#[derive(Clone, Copy)]
pub enum Layer {
    Direct,
    MpiIo,
    BeneathMpi,
}

/// In order of key.
#[derive(Default)]
pub(super) struct Usage(Box<[u8]>);

impl Usage {
    pub fn bytes(&self) -> usize {
        self.0.len()
    }

    fn figures(&self) -> impl Iterator<Item = (u8, u64)> {
        let mut rest = &self.0[..];
        std::iter::from_fn(move || {
            let (key, after_key) = rest.split_first()?;
            let (figure, length) = u64::decode_var(after_key)?;
            rest = &after_key[length..];
            Some((*key, figure))
        })
    }

    pub fn add(&mut self, layer: Layer, more: &LayerTotals) {
        let LayerTotals { reads, writes, others, bytes_read, bytes_written, time, sequential, sizes } = more;
        let counters = [*reads, *writes, *others, *bytes_read, *bytes_written, time.0 as u64, *sequential];
        let more = (0..).zip(counters).chain(sizes.0.iter().map(|(bucket, count)| (COUNTERS + bucket, *count)));

        let mut bytes = Vec::with_capacity(self.0.len() + 32);
        let mut put = |(key, figure): (u8, u64)| {
            let mut pair = [key; 11];
            let length = 1 + figure.encode_var(&mut pair[1..]);
            bytes.extend_from_slice(&pair[..length]);
        };
        let mut known = self.figures().peekable();
        for (key, figure) in more.filter(|(_, figure)| *figure != 0) {
            let key = layer as u8 * KEYS_A_LAYER + key;
            std::iter::from_fn(|| known.next_if(|(known, _)| *known < key)).for_each(&mut put);
            let before = known.next_if(|(known, _)| *known == key).map_or(0, |(_, before)| before);
            put((key, before.wrapping_add(figure)));
        }
        known.for_each(put);
        self.0 = bytes[..].into();
    }

    pub fn totals(&self, path: String) -> FileTotals {
        let mut layers: [LayerTotals; 3] = Default::default();
        for (key, figure) in self.figures() {
            let layer = &mut layers[usize::from(key / KEYS_A_LAYER)];
            match key % KEYS_A_LAYER {
                0 => layer.reads = figure,
                1 => layer.writes = figure,
                2 => layer.others = figure,
                3 => layer.bytes_read = figure,
                4 => layer.bytes_written = figure,
                5 => layer.time = Nanos(figure as i64),
                6 => layer.sequential = figure,
                key => layer.sizes.add_to_bucket(key - COUNTERS, figure),
            }
        }
        let [direct, mpi_io, beneath_mpi] = layers;
        FileTotals { path, direct, mpi_io, beneath_mpi, file_system: None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_encoded_totals_are_the_plain_sums() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut usage, mut sums) = (Usage::default(), FileTotals::default());
        for _ in 0..300 {
            let [reads, writes, others, bytes_read, bytes_written, time, sequential] =
                [(); 7].map(|()| random.u64(..1 << 50) >> random.u32(..64));
            let (time, sizes) = (Nanos(time as i64), Default::default());
            let mut more = LayerTotals { reads, writes, others, bytes_read, bytes_written, time, sequential, sizes };
            more.sizes.add_to_bucket(random.u8(..=64), 3);
            let (layer, sum) = match random.u8(..3) {
                0 => (Layer::Direct, &mut sums.direct),
                1 => (Layer::MpiIo, &mut sums.mpi_io),
                _ => (Layer::BeneathMpi, &mut sums.beneath_mpi),
            };
            usage.add(layer, &more);
            sum.absorb(&more);
            assert_eq!(usage.totals(String::new()), sums);
        }
    }
}
