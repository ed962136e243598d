//! A SIMD kernel for the benchmark. It imports only WASI, so that stock Wasmtime runs it too.

use core::arch::wasm32::{f32x4_add, f32x4_extract_lane, f32x4_mul, f32x4_splat, v128};

const SIDE: usize = 256;

fn main() {
    println!("{}", multiply());
}

/// Many products of two matrices, four columns at a time.
fn multiply() -> f32 {
    let left: Vec<f32> = (0..SIDE * SIDE).map(|index| (index % 7) as f32 / (3 * SIDE) as f32).collect();
    let mut right: Vec<v128> = (0..SIDE * SIDE / 4).map(|index| f32x4_splat((index % 5) as f32)).collect();
    for _ in 0..600 {
        let mut product = vec![f32x4_splat(0.0); right.len()];
        for (row, sums) in left.chunks(SIDE).zip(product.chunks_mut(SIDE / 4)) {
            for (&factor, terms) in row.iter().zip(right.chunks(SIDE / 4)) {
                sums.iter_mut()
                    .zip(terms)
                    .for_each(|(sum, &term)| *sum = f32x4_add(*sum, f32x4_mul(f32x4_splat(factor), term)));
            }
        }
        right = product;
    }
    right.iter().map(|&four| f32x4_extract_lane::<0>(four)).sum()
}
