//! Conversion between Python's weights, an array or a dict of arrays, and Rust's flat vector.

use std::ops::Range;

use ketlearn_sim::circuit::WeightGroup;
use ketlearn_sim::{Error, tuple};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays;
use crate::error::Result;

/// The structure of the `weights` argument. Gradients are returned in the same structure.
#[derive(Debug, Clone, Copy)]
pub enum Format {
    /// The argument was omitted.
    Absent,
    /// An array, for the only group.
    Array,
    /// A dict from group name to array.
    Dict,
}

/// Validates the shape of each group, and concatenates the weights.
pub fn flatten(groups: &[WeightGroup], argument: Option<&Bound<'_, PyAny>>) -> Result<(Vec<f64>, Format)> {
    let reject = |received: String| {
        let descriptions =
            groups.iter().map(|group| format!("{:?} of shape {}", group.name, tuple(&group.shape)));
        let allowed = match groups {
            [] => "omitted, since the circuit has no weights".into(),
            [group] => format!("an array of shape {}", tuple(&group.shape)),
            _ => format!("a dict with {}", descriptions.collect::<Vec<_>>().join(" and ")),
        };
        Err(Error::invalid("the weights", allowed, received).into())
    };
    let Some(argument) = argument else {
        let is_required = groups.iter().any(|group| group.size() > 0);
        return if is_required { reject("None".into()) } else { Ok((Vec::new(), Format::Absent)) };
    };
    let Ok(dict) = argument.cast::<PyDict>() else {
        return match groups {
            [] if argument.len().is_ok_and(|length| length == 0) => Ok((Vec::new(), Format::Array)),
            [group] => Ok((extract_group("the weights", group, argument)?, Format::Array)),
            _ => reject(format!("type {}", argument.get_type().name()?)),
        };
    };
    let mut weights = Vec::new();
    for group in groups {
        let Some(array) = dict.get_item(&group.name)? else {
            return reject(format!("the keys {}", dict.keys()));
        };
        weights.extend(extract_group(&format!("the weights {:?}", group.name), group, &array)?);
    }
    if dict.len() > groups.len() {
        return reject(format!("the keys {}", dict.keys()));
    }
    Ok((weights, Format::Dict))
}

fn extract_group(arg_name: &str, group: &WeightGroup, argument: &Bound<'_, PyAny>) -> Result<Vec<f64>> {
    let array = arrays::extract_real(arg_name, argument)?;
    Error::check_shape(arg_name, &group.shape, array.shape())?;
    Ok(array.into_raw_vec_and_offset().0)
}

/// Creates an array for each group, in the structure `format`. `make_array` receives the group's range in the
/// flat vector and its shape.
pub fn unflatten<'py>(
    py: Python<'py>,
    groups: &[WeightGroup],
    format: Format,
    make_array: impl Fn(Range<usize>, &[usize]) -> Result<Bound<'py, PyAny>>,
) -> Result<Bound<'py, PyAny>> {
    match (format, groups) {
        (Format::Absent, _) => Ok(py.None().into_bound(py)),
        (Format::Array, []) => make_array(0..0, &[0]),
        (Format::Array, [group, ..]) => make_array(0..group.size(), &group.shape),
        (Format::Dict, _) => {
            let (dict, mut start) = (PyDict::new(py), 0);
            for group in groups {
                dict.set_item(&group.name, make_array(start..start + group.size(), &group.shape)?)?;
                start += group.size();
            }
            Ok(dict.into_any())
        }
    }
}
