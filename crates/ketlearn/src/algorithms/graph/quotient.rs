//! A chain's quotient by an equitable partition, which merges the nodes that the walk cannot distinguish.
//!
//! `G` and `D` map a vector that is constant on each class to another such vector, and the walk starts from
//! one. So one entry for each class represents it exactly. The many leaves of a scale-free graph fall into few classes.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;
use ndarray::Array1;

use super::chain::{Chain, RankOnePlusSparse};
use crate::{Result, interrupt};

/// The maximum number of rounds of color refinement. A path needs one for every two nodes.
const MAX_ROUNDS: usize = 64;

pub struct Quotient {
    /// The action of `G` and `D` on vectors with one entry for each class.
    pub chain: Chain,
    /// The class of each node.
    classes: Vec<usize>,
    pub class_sizes: Array1<f64>,
}

impl Quotient {
    /// The quotient, unless it has more than `max_classes` classes.
    pub fn new(chain: &Chain, max_classes: usize) -> Result<Option<Self>> {
        let classes = refine_colors(chain, max_classes)?.unwrap_or_else(|| (0..chain.node_count()).collect());
        let mut representatives = Vec::new();
        for (node, &class) in classes.iter().enumerate() {
            representatives.extend((class == representatives.len()).then_some(node));
        }
        if representatives.len() > max_classes {
            return Ok(None);
        }
        let sum_by_class = |values: &Array1<f64>| {
            let mut sums = Array1::zeros(representatives.len());
            classes.iter().zip(values).for_each(|(&class, value)| sums[class] += value);
            sums
        };
        let classes_of = &classes;
        let [google, discriminant] = [&chain.google, &chain.discriminant].map(|matrix| {
            let entries = representatives.iter().zip(0..).flat_map(|(&node, row)| {
                matrix.row_entries(node).map(move |(column, value)| ([row, classes_of[column] as u32], value))
            });
            let left = representatives.iter().map(|&node| matrix.left[node]).collect();
            RankOnePlusSparse::new(left, sum_by_class(&matrix.right), entries)
        });
        let class_sizes = sum_by_class(&Array1::ones(classes.len()));
        Ok(Some(Self { chain: Chain { google, discriminant }, classes, class_sizes }))
    }

    /// The value of each node, from the value of each class.
    pub fn lift_to_nodes(&self, values: &Array1<f64>) -> Array1<f64> {
        self.classes.iter().map(|&class| values[class]).collect()
    }
}

/// The class of each node in the coarsest equitable partition, numbered in order of first appearance.
/// It is `None` past `max_classes` classes or [`MAX_ROUNDS`] rounds.
fn refine_colors(chain: &Chain, max_classes: usize) -> Result<Option<Vec<usize>>> {
    let (mut colors, mut color_count) = (vec![0; chain.node_count()], 0);
    for _ in 0..MAX_ROUNDS {
        interrupt::check()?;
        // The sum of the hashes identifies the multiset of a row's entries.
        let hash_row = |matrix: &RankOnePlusSparse, node| {
            let hash = |(column, value): (usize, f64)| {
                FixedState::default().hash_one((colors[column], value.to_bits()))
            };
            matrix.row_entries(node).map(hash).fold(0, u64::wrapping_add)
        };
        let (mut indices, mut refined) = (HashMap::default(), Vec::with_capacity(colors.len()));
        for (node, (&color, teleport)) in colors.iter().zip(&chain.google.right).enumerate() {
            let rows = [&chain.google, &chain.discriminant].map(|matrix| hash_row(matrix, node));
            let next_index = indices.len();
            refined.push(*indices.entry((color, teleport.to_bits(), rows)).or_insert(next_index));
            if indices.len() > max_classes {
                return Ok(None);
            }
        }
        if indices.len() == color_count {
            return Ok(Some(refined));
        }
        (colors, color_count) = (refined, indices.len());
    }
    Ok(None)
}
