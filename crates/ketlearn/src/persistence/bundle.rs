//! A model file of opaque parts, which the caller assembles.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use super::{Reader, Writer};
use crate::Result;

/// The `kind` of a model that is stored as a bundle.
pub(crate) const KIND: &str = "TransferClassifier";

/// Settings, and named parts as bytes, each of which is a safetensors file of its own.
#[derive(Debug, Clone, PartialEq)]
pub struct Bundle {
    /// The settings.
    pub settings: Value,
    /// The parts.
    pub parts: BTreeMap<String, Vec<u8>>,
}

impl Bundle {
    /// Writes the bundle to `path`, [atomically](super::write_atomically).
    pub fn save(self, path: &Path) -> Result<()> {
        let mut file = Writer::default();
        file.write_field("kind", &KIND)?;
        file.write_field("settings", &self.settings)?;
        file.write_field("parts", &Vec::from_iter(self.parts.keys()))?;
        self.parts.into_iter().for_each(|(name, bytes)| file.write_bytes(name, bytes));
        super::write_atomically(path, &file.finish()?)
    }

    /// Reads the bundle at `path`. Returns `None` if the file holds a [`Model`](crate::Model).
    pub fn load(path: &Path) -> Result<Option<Self>> {
        let bytes = super::read_file_checked(path, 4.0)?;
        let file = Reader::new(&bytes)?;
        if file.read_field::<String>("kind")? != KIND {
            return Ok(None);
        }
        let read_part = |name: String| Ok((name.clone(), file.read_bytes(&name)?.into()));
        let parts =
            file.read_field::<Vec<String>>("parts")?.into_iter().map(read_part).collect::<Result<_>>()?;
        Ok(Some(Self { settings: file.read_field("settings")?, parts }))
    }
}
