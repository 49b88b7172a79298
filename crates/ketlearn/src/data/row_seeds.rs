//! Hashes of row contents, which seed a row's shots so that its prediction is independent of the other rows.

use ndarray::ArrayView2;

/// Hashes the content of a row.
pub(crate) fn hash_row(row: impl IntoIterator<Item = f64>) -> u64 {
    // SplitMix64's output at each index, offset by the entry. Adding 0 maps -0.0 to 0.0.
    let mix = |z: u64| {
        let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ (z >> 31)
    };
    let entry = |(x, position): (f64, u64)| {
        mix((x + 0.0).to_bits().wrapping_add(position.wrapping_mul(0x9e37_79b9_7f4a_7c15)))
    };
    row.into_iter().zip(1..).map(entry).fold(0, u64::wrapping_add)
}

/// The [`hash_row`] of each row.
pub(crate) fn hash_rows(x: ArrayView2<'_, f64>) -> Vec<u64> {
    x.outer_iter().map(|row| hash_row(row.iter().copied())).collect()
}
