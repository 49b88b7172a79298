//! Mutations of the JSON and the tensors of model files.

use std::collections::HashMap;
use std::num::NonZero;
use std::path::PathBuf;

use ketlearn::data::table::csv;
use ketlearn::sim::support::random::Stream;
use ketlearn::{ExecutionContext, Model, Predict, PredictProba, Table};
use rand::RngExt;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde_json::{Value, json};

use crate::{Target, choose, read_files, run_with_timeout};

const KEY: &str = "ketlearn";
const COUNTS: [u64; 14] = [0, 1, 2, 3, 7, 31, 64, 65, 1000, 100_000, 1 << 31, 1 << 32, 1 << 63, u64::MAX];
const REALS: [f64; 9] = [0.0, -0.0, -1.0, 0.5, 5e-324, 1e-300, 1e18, f64::MAX, f64::MIN];

type Tensor = (String, Dtype, Vec<usize>, Vec<u8>);

/// A directory of model files, and the tables in it, on which every loaded model must predict or return an error.
pub struct Models {
    directory: PathBuf,
    tables: Vec<Table>,
}

impl Models {
    pub fn new(directory: PathBuf) -> Self {
        let table = |bytes: Vec<u8>| csv::parse(&bytes, csv::Header::Auto).expect("each table can be read");
        Self { tables: read_files(&directory, "csv").into_iter().map(table).collect(), directory }
    }
}

fn unpack_archive(bytes: &[u8]) -> Option<(Value, Vec<Tensor>)> {
    let (_, header) = SafeTensors::read_metadata(bytes).ok()?;
    let fields = serde_json::from_str(header.metadata().as_ref()?.get(KEY)?).ok()?;
    let to_owned = |(name, view): (String, TensorView<'_>)| {
        (name, view.dtype(), view.shape().into(), view.data().into())
    };
    let mut tensors: Vec<Tensor> =
        SafeTensors::deserialize(bytes).ok()?.tensors().into_iter().map(to_owned).collect();
    tensors.sort_by(|a, b| a.0.cmp(&b.0));
    Some((fields, tensors))
}

fn pack_archive(fields: &Value, tensors: &[Tensor]) -> Option<Vec<u8>> {
    let views = (tensors.iter())
        .map(|(name, dtype, shape, data)| Some((name, TensorView::new(*dtype, shape.clone(), data).ok()?)));
    let metadata = HashMap::from([(KEY.into(), fields.to_string())]);
    safetensors::serialize(views.collect::<Option<Vec<_>>>()?, Some(metadata)).ok()
}

/// Selects a nested value by a random descent from `value`.
fn select_nested_value<'a>(rng: &mut Stream, value: &'a mut Value) -> &'a mut Value {
    let length = value.as_array().map(Vec::len).or(value.as_object().map(|map| map.len())).unwrap_or(0);
    if length == 0 || rng.random_bool(0.1) {
        return value;
    }
    let index = rng.random_range(0..length);
    let child = match value {
        Value::Array(items) => items.get_mut(index),
        other => other.as_object_mut().and_then(|map| map.values_mut().nth(index)),
    };
    select_nested_value(rng, child.expect("the index is below the length"))
}

fn mutate_fields(rng: &mut Stream, fields: &mut Value, donor: &mut Value) {
    let selected = select_nested_value(rng, fields);
    match (rng.random_range(0..10), &mut *selected) {
        (0, _) => *selected = select_nested_value(rng, donor).clone(),
        (1, _) => {
            *selected = choose(rng, &[json!(null), json!([]), json!({}), json!(""), json!(true)]).clone()
        }
        (_, Value::Array(items)) if !items.is_empty() => {
            let index = rng.random_range(0..items.len());
            match rng.random_range(0..3) {
                0 => items.truncate(index),
                1 => items.swap(0, index),
                _ => items.extend(vec![items[index].clone(); *choose(rng, &[1, 1, 40])]),
            }
        }
        (_, Value::Object(map)) => map.retain(|_, _| rng.random_bool(0.8)),
        (_, Value::Bool(flag)) => *flag ^= true,
        (2..5, Value::Number(number)) if number.is_u64() => {
            *selected = json!(number.as_u64().map(|count| count.wrapping_add_signed(*choose(rng, &[-1, 1]))));
        }
        (_, Value::Number(number)) if number.is_f64() => *selected = json!(choose(rng, &REALS)),
        (_, Value::String(_)) => *selected = select_nested_value(rng, donor).clone(),
        _ => *selected = json!(choose(rng, &COUNTS)),
    }
}

fn mutate_tensor(rng: &mut Stream, (_, dtype, shape, data): &mut Tensor) {
    let special = if rng.random_bool(0.1) { &[f64::NAN, f64::INFINITY][..] } else { &REALS };
    let (number, fraction) = (choose(rng, special).to_le_bytes(), *choose(rng, &[0.05, 0.5, 1.0]));
    match rng.random_range(0..8) {
        0 => shape.reverse(),
        1 => (*dtype, *shape) = (Dtype::U8, vec![data.len()]),
        2 | 3 if !shape.is_empty() => {
            let axis = rng.random_range(0..shape.len());
            shape[axis] = *choose(rng, &[0, 1, shape[axis].saturating_sub(1), shape[axis].min(1000) + 1]);
            data.resize(shape.iter().product::<usize>() * dtype.bitsize() / 8, 0);
        }
        _ => data
            .as_chunks_mut()
            .0
            .iter_mut()
            .filter(|_| rng.random_bool(fraction))
            .for_each(|entry| *entry = number),
    }
}

impl Target for Models {
    fn seeds(&self) -> Vec<Vec<u8>> {
        // Each model is also a seed in the current format, whichever versions the directory holds.
        let mut seeds = read_files(&self.directory, "safetensors");
        let saved_again = seeds.iter().filter_map(|bytes| Model::from_bytes(bytes).ok()?.to_bytes().ok());
        seeds.extend(Vec::from_iter(saved_again.filter(|bytes| !seeds.contains(bytes))));
        seeds
    }

    fn mutate(&self, rng: &mut Stream, input: &[u8], other: &[u8]) -> Option<Vec<u8>> {
        let ((mut fields, mut tensors), (mut donor, _)) = (unpack_archive(input)?, unpack_archive(other)?);
        match (rng.random_range(0..20), tensors.len()) {
            (0, count @ 1..) => drop(tensors.remove(rng.random_range(0..count))),
            (1..6, count @ 1..) => {
                let index = rng.random_range(0..count);
                mutate_tensor(rng, &mut tensors[index]);
            }
            // A count and the axes that have it change together, so that the file stays consistent.
            (6..9, count @ 1..) => {
                let old = *tensors[rng.random_range(0..count)].2.first()?;
                let new = *choose(rng, &[0, 1, old + 1]);
                (0..30).for_each(|_| {
                    let selected = select_nested_value(rng, &mut fields);
                    match selected {
                        Value::Array(items) if items.len() == old && old > 0 => {
                            items.resize(new, items[0].clone())
                        }
                        _ if *selected == json!(old) => *selected = json!(new),
                        _ => {}
                    }
                });
                for (_, dtype, shape, data) in &mut tensors {
                    shape
                        .iter_mut()
                        .filter(|dimension| **dimension == old)
                        .for_each(|dimension| *dimension = new);
                    data.resize(shape.iter().product::<usize>() * dtype.bitsize() / 8, 0);
                }
            }
            _ => mutate_fields(rng, &mut fields, &mut donor),
        }
        pack_archive(&fields, &tensors)
    }

    fn repair_checksum(&self, input: &mut [u8]) {
        // An input without a checksum is tested as it is.
        let _ = ketlearn::persistence::update_checksum(input);
    }

    fn accepts(&self, input: &[u8]) -> bool {
        let Ok(model) = Model::from_bytes(input) else { return false };
        let context = &ExecutionContext::with_threads(NonZero::new(1));
        let reloaded = model.to_bytes().and_then(|bytes| Model::from_bytes(&bytes));
        assert!(reloaded.is_ok(), "a loaded model does not round-trip: {reloaded:?}");
        run_with_timeout(|| {
            let _ = (model.list_notes(), model.resources(), model.build_circuit());
            if let Model::Memory(memory) = &model {
                let (probes, memory) = (memory.patterns(), memory.retrieve(0, context));
                let _ = (
                    memory.recall(probes.view()),
                    memory.compute_recall_distribution(probes.view()),
                    memory.weights(),
                );
            }
            for table in &self.tables {
                let _ =
                    (model.encode(table), model.predict(table, context), model.predict_proba(table, context));
            }
        });
        true
    }
}
