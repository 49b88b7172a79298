//! The container of a model file: safetensors, with float64 tensors and one metadata entry of JSON.
//!
//! There is one entry because safetensors writes several in no fixed order, and equal models should give equal
//! bytes.

use std::collections::HashMap;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::checksum;
use crate::{Error, Result, sim};

/// The version of the model file that this release writes, and the newest that it reads.
pub const FORMAT_VERSION: u64 = 2;

const METADATA_KEY: &str = "ketlearn";
const VERSION_KEY: &str = "format_version";

/// Collects the fields and tensors of a model.
#[derive(Default)]
pub(crate) struct Writer {
    fields: Map<String, Value>,
    tensors: Vec<(String, Dtype, Vec<usize>, Vec<u8>)>,
}

impl Writer {
    pub fn write_field(&mut self, name: &str, value: &impl Serialize) -> Result<()> {
        self.fields.insert(name.into(), serde_json::to_value(value).map_err(Error::model_file)?);
        Ok(())
    }

    /// Adds a tensor from its values in row-major order.
    pub fn write_tensor<'a>(
        &mut self,
        name: &str,
        shape: &[usize],
        values: impl IntoIterator<Item = &'a f64>,
    ) {
        let bytes = values.into_iter().flat_map(|value| value.to_le_bytes()).collect();
        self.tensors.push((name.into(), Dtype::F64, shape.into(), bytes));
    }

    pub fn write_bytes(&mut self, name: String, bytes: Vec<u8>) {
        self.tensors.push((name, Dtype::U8, vec![bytes.len()], bytes));
    }

    pub fn finish(mut self) -> Result<Vec<u8>> {
        self.write_field(VERSION_KEY, &FORMAT_VERSION)?;
        self.write_bytes(checksum::TENSOR_NAME.into(), vec![0; checksum::SIZE]);
        let metadata = HashMap::from([(METADATA_KEY.into(), Value::Object(self.fields).to_string())]);
        let views = (self.tensors.iter())
            .map(|(name, dtype, shape, bytes)| Ok((name, TensorView::new(*dtype, shape.clone(), bytes)?)));
        let views = views.collect::<Result<Vec<_>, safetensors::SafeTensorError>>();
        let serialized = views.and_then(|views| safetensors::serialize(views, Some(metadata)));
        let mut bytes = serialized.map_err(Error::model_file)?;
        checksum::update_checksum(&mut bytes)?;
        Ok(bytes)
    }
}

/// Reads the fields and tensors of a model, and validates each against the expected type and shape.
pub(crate) struct Reader<'a> {
    fields: Map<String, Value>,
    tensors: SafeTensors<'a>,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Result<Self> {
        let invalid_container =
            |error| Error::model_file(format!("it is truncated, damaged or not safetensors ({error})"));
        let (_, header) = SafeTensors::read_metadata(bytes).map_err(invalid_container)?;
        let json = header.metadata().as_ref().and_then(|metadata| metadata.get(METADATA_KEY));
        let json =
            json.ok_or_else(|| Error::model_file("it is safetensors, but ketlearn did not write it"))?;
        let fields =
            serde_json::from_str(json).map_err(|e| Error::model_file(format!("its metadata: {e}")))?;
        let reader = Self { fields, tensors: SafeTensors::deserialize(bytes).map_err(invalid_container)? };
        match reader.read_field(VERSION_KEY)? {
            // Format 1 has no checksum. If there is one, the version may be what is damaged.
            1 if reader.view(checksum::TENSOR_NAME).is_err() => Ok(reader),
            1..=FORMAT_VERSION => checksum::verify_checksum(bytes).map(|()| reader),
            version => Err(Error::model_file(format!(
                "it has format version {version}, and this release reads up to {FORMAT_VERSION}; upgrade ketlearn"
            ))),
        }
    }

    pub fn read_field<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let value =
            self.fields.get(name).ok_or_else(|| Error::model_file(format!("it has no field {name:?}")))?;
        T::deserialize(value).map_err(|error| Error::model_file(format!("its field {name:?}: {error}")))
    }

    fn view(&self, name: &str) -> Result<TensorView<'a>> {
        self.tensors.tensor(name).map_err(|_| Error::model_file(format!("it has no tensor {name:?}")))
    }

    pub fn read_bytes(&self, name: &str) -> Result<&'a [u8]> {
        Ok(self.view(name)?.data())
    }

    /// Like [`read_tensor`](Self::read_tensor), for a tensor with two axes.
    pub fn read_matrix(&self, name: &str, shape: [usize; 2]) -> Result<ndarray::Array2<f64>> {
        ndarray::Array2::from_shape_vec(shape, self.read_tensor(name, &shape)?).map_err(Error::model_file)
    }

    /// The values, all finite and in row-major order, of a tensor that must have this shape.
    pub fn read_tensor(&self, name: &str, shape: &[usize]) -> Result<Vec<f64>> {
        let tensor = self.view(name)?;
        let description = format!("tensor {name:?}");
        if tensor.dtype() != Dtype::F64 {
            return Err(Error::model_file(format!("{description} must be F64; got {:?}", tensor.dtype())));
        }
        sim::Error::check_shape(&description, shape, tensor.shape()).map_err(Error::model_file)?;
        let values: Vec<_> =
            tensor.data().as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes)).collect();
        sim::Error::check_finite(values.iter().copied(), |index| format!("entry {index} of {description}"))
            .map_err(Error::model_file)?;
        Ok(values)
    }
}
