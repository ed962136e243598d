//! AEGIS-256, with a 128-bit tag and eight bytes of associated data.
//!
//! Its authors' crate picks its AES round when it is compiled, or else needs a C compiler, and one runtime must
//! serve every CPU. So the mode is here, and a test holds it to that crate. The AES round is the CPU's, or `aes`'s.

use core::arch::x86_64::{__m128i, _mm_aesenc_si128, _mm_and_si128, _mm_xor_si128};
use core::ops::{BitAnd, BitXor};
use zerocopy::{FromBytes, IntoBytes, transmute};

/// The Fibonacci numbers, modulo 256.
const CONSTANTS: [u8; 32] = {
    let (mut numbers, mut index) = ([0u8; 32], 2);
    numbers[1] = 1;
    while index < numbers.len() {
        numbers[index] = numbers[index - 1].wrapping_add(numbers[index - 2]);
        index += 1;
    }
    numbers
};

cpufeatures::new!(aes_instructions, "aes");

/// What one message is sealed under.
#[derive(Clone, Copy)]
pub struct Aegis<'a> {
    pub key: &'a [u8; 32],
    pub nonce: [u8; 32],
    pub associated: [u8; 8],
}

/// What to do with a message.
pub enum Work<'a> {
    Encrypt(&'a mut [u8]),
    /// From the first to the second, which is as long. Each byte of the first is read only once.
    Decrypt(&'a [u8], &'a mut [u8]),
}

impl Aegis<'_> {
    /// Returns the tag. After decrypting, the caller must compare that before any use.
    pub fn apply(self, work: Work<'_>) -> [u8; 16] {
        if !aes_instructions::get() {
            return self.apply_in_software(work);
        }
        // SAFETY: the CPU has the instructions.
        unsafe { self.apply_in_hardware(work) }
    }

    /// In constant time, and many times slower.
    pub fn apply_in_software(self, work: Work<'_>) -> [u8; 16] {
        self.run(work, |inputs, keys| {
            let padded = |words: [Word; 6]| {
                aes::hazmat::Block8::from_fn(|index| {
                    words.get(index).map(|word| word.bytes().into()).unwrap_or_default()
                })
            };
            let mut blocks = padded(inputs);
            aes::hazmat::cipher_round_par(&mut blocks, &padded(keys));
            core::array::from_fn(|index| Word::new(blocks[index].into()))
        })
    }

    #[target_feature(enable = "aes")]
    fn apply_in_hardware(self, work: Work<'_>) -> [u8; 16] {
        self.run(work, |inputs, keys| {
            let round = |index: usize| Word(_mm_aesenc_si128(inputs[index].0, keys[index].0));
            [round(0), round(1), round(2), round(3), round(4), round(5)]
        })
    }

    /// `rounds` does one AES round on each input, with the key at the same place.
    #[inline(always)]
    fn run(self, work: Work<'_>, rounds: impl Fn([Word; 6], [Word; 6]) -> [Word; 6]) -> [u8; 16] {
        let [[k0, k1], [n0, n1], [c0, c1]]: [[Word; 2]; 3] = transmute!([*self.key, self.nonce, CONSTANTS]);
        let mut state = State { words: [k0 ^ n0, k1 ^ n1, c1, c0, k0 ^ c0, k1 ^ c1], rounds };
        for word in [[k0, k1, k0 ^ n0, k1 ^ n1]; 4].as_flattened() {
            state.absorb(*word);
        }
        state.absorb(Word::padded(&self.associated));
        let length = match work {
            Work::Encrypt(message) => state.encrypt(message),
            Work::Decrypt(sealed, out) => state.decrypt(sealed, out),
        };
        let last = state.words[3]
            ^ transmute!([self.associated.len(), length].map(|bytes| (8 * bytes as u64).to_le_bytes()));
        for _ in 0..7 {
            state.absorb(last);
        }
        state.words.into_iter().fold(Word::new([0; 16]), Word::bitxor).bytes()
    }
}

struct State<R> {
    words: [Word; 6],
    rounds: R,
}

impl<R: Fn([Word; 6], [Word; 6]) -> [Word; 6]> State<R> {
    /// Returns the length, as `decrypt` does.
    #[inline(always)]
    fn encrypt(&mut self, message: &mut [u8]) -> usize {
        let (whole, rest) = message.as_chunks_mut();
        for piece in whole {
            let plain = Word::new(*piece);
            *piece = (plain ^ self.keystream()).bytes();
            self.absorb(plain);
        }
        if !rest.is_empty() {
            let plain = Word::padded(rest);
            rest.copy_from_slice(&(plain ^ self.keystream()).bytes()[..rest.len()]);
            self.absorb(plain);
        }
        message.len()
    }

    #[inline(always)]
    fn decrypt(&mut self, sealed: &[u8], out: &mut [u8]) -> usize {
        let ((whole, rest), (whole_out, rest_out)) = (sealed.as_chunks::<16>(), out.as_chunks_mut());
        for (piece, place) in whole.iter().zip(whole_out) {
            let plain = Word::new(*piece) ^ self.keystream();
            *place = plain.bytes();
            self.absorb(plain);
        }
        if !rest.is_empty() {
            rest_out.copy_from_slice(&(Word::padded(rest) ^ self.keystream()).bytes()[..rest.len()]);
            self.absorb(Word::padded(rest_out));
        }
        sealed.len()
    }

    #[inline(always)]
    fn absorb(&mut self, word: Word) {
        let [s0, s1, s2, s3, s4, s5] = self.words;
        self.words = (self.rounds)([s5, s0, s1, s2, s3, s4], [s0 ^ word, s1, s2, s3, s4, s5]);
    }

    #[inline(always)]
    fn keystream(&self) -> Word {
        let [_, s1, s2, s3, s4, s5] = self.words;
        s1 ^ s4 ^ s5 ^ (s2 & s3)
    }
}

#[derive(Clone, Copy, FromBytes, IntoBytes)]
#[repr(transparent)]
struct Word(__m128i);

impl Word {
    fn new(bytes: [u8; 16]) -> Self {
        transmute!(bytes)
    }

    fn padded(start: &[u8]) -> Self {
        let mut bytes = [0; 16];
        bytes[..start.len()].copy_from_slice(start);
        Self::new(bytes)
    }

    fn bytes(self) -> [u8; 16] {
        transmute!(self)
    }
}

impl BitXor for Word {
    type Output = Self;

    fn bitxor(self, other: Self) -> Self {
        // SAFETY: every x86-64 CPU has SSE2.
        Self(unsafe { _mm_xor_si128(self.0, other.0) })
    }
}

impl BitAnd for Word {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        // SAFETY: every x86-64 CPU has SSE2.
        Self(unsafe { _mm_and_si128(self.0, other.0) })
    }
}
