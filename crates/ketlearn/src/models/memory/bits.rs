//! Rows of bits, packed 64 units to a word. A set bit is the spin -1, and the qubit `|1>`.

/// Unit `i` is bit `i % 64` of word `i / 64`. The bits after the last unit are clear.
pub type Bits = Vec<u64>;

pub fn is_set(bits: &[u64], unit: usize) -> bool {
    bits[unit / 64] >> (unit % 64) & 1 == 1
}

pub fn spin(bits: &[u64], unit: usize) -> f64 {
    if is_set(bits, unit) { -1.0 } else { 1.0 }
}

pub fn flip(bits: &mut [u64], unit: usize) {
    bits[unit / 64] ^= 1 << (unit % 64);
}

/// The units whose bits are set in `word`, which is at `word_index` in its row.
#[inline(always)]
pub fn units_of(word_index: usize, mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros() as usize)?;
        word &= word - 1;
        Some(64 * word_index + bit)
    })
}

/// The units in which two rows differ.
#[inline(always)]
pub fn differences(a: &[u64], b: &[u64]) -> impl Iterator<Item = usize> {
    a.iter().zip(b).enumerate().flat_map(|(word_index, (a, b))| units_of(word_index, a ^ b))
}

#[inline(always)]
pub fn distance(a: &[u64], b: &[u64]) -> usize {
    a.iter().zip(b).map(|(a, b)| (a ^ b).count_ones() as usize).sum()
}

/// Packs up to 64 flags into a word. They are staged as bytes, so that the loop is vectorized.
#[inline(always)]
pub fn word(flags: impl Iterator<Item = bool>) -> u64 {
    let (mut bytes, mut word) = ([0; 64], 0);
    for (byte, flag) in bytes.iter_mut().zip(flags) {
        *byte = u8::from(flag);
    }
    for (word_index, &byte_group) in bytes.as_chunks().0.iter().enumerate() {
        // The product gathers the lowest bit of each byte in its highest byte.
        word |=
            (u64::from_le_bytes(byte_group).wrapping_mul(0x0102_0408_1020_4080) >> 56) << (8 * word_index);
    }
    word
}

pub fn pack(unit_count: usize, is_set: impl Fn(usize) -> bool) -> Bits {
    (0..unit_count).step_by(64).map(|first| word((first..unit_count).map(&is_set))).collect()
}
