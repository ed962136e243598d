//! The state of the Mersenne Twister, MT19937, as GLib keeps it.

use crate::repeatable::SEED_LENGTH;

const WORDS: usize = 624;
const MIDDLE: usize = 397;

#[derive(Clone)]
pub struct Twister(pub [u32; WORDS]);

impl Twister {
    /// Spreads a seed over the state, by the algorithm's standard procedure for an array.
    pub fn seeded(seed: &[u8; SEED_LENGTH]) -> Self {
        let key: [u32; SEED_LENGTH / 4] = zerocopy::transmute!(*seed);
        let mut twister = Self([19_650_218; WORDS]);
        for index in 1..WORDS {
            twister.0[index] = twister.spread(index, 1_812_433_253).wrapping_add(index as u32);
        }
        let mut index = 1;
        for (place, word) in (0..).zip(key).cycle().take(WORDS) {
            let mixed = twister.0[index] ^ twister.spread(index, 1_664_525);
            twister.0[index] = mixed.wrapping_add(word).wrapping_add(place);
            index = twister.step(index);
        }
        for _ in 1..WORDS {
            let mixed = twister.0[index] ^ twister.spread(index, 1_566_083_941);
            twister.0[index] = mixed.wrapping_sub(index as u32);
            index = twister.step(index);
        }
        twister.0[0] = 1 << 31;
        twister
    }

    /// Makes the next 624 numbers.
    pub fn twist(&mut self) {
        let words = &mut self.0;
        for index in 0..WORDS {
            let joined = words[index] & 1 << 31 | words[(index + 1) % WORDS] & (u32::MAX >> 1);
            let feedback = if joined & 1 == 1 { 0x9908_b0df } else { 0 };
            words[index] = words[(index + MIDDLE) % WORDS] ^ joined >> 1 ^ feedback;
        }
    }

    /// Scrambles the word before `index`.
    fn spread(&self, index: usize, factor: u32) -> u32 {
        let before = self.0[index - 1];
        (before ^ before >> 30).wrapping_mul(factor)
    }

    /// Returns the next index. Going round, the last word stands in for the first.
    fn step(&mut self, index: usize) -> usize {
        if index + 1 < WORDS {
            return index + 1;
        }
        self.0[0] = self.0[WORDS - 1];
        1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn its_state_is_that_of_pythons_generator() {
        // `random.Random(0x456_00000345_00000234_00000123)`, after one number.
        let mut twister = Twister::seeded(&zerocopy::transmute!([0x123u32, 0x234, 0x345, 0x456]));
        twister.twist();
        assert_eq!([twister.0[0], twister.0[623]], [644_804_757, 2_856_863_422]);
    }
}
