//! The cells of one column of a file, before they are converted.

/// The type that a file declares for a column.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum ColumnType {
    /// None, or text. The cells determine it.
    #[default]
    Inferred,
    /// Numbers with a decimal point.
    Numeric,
    Categorical,
}

/// Strings in one buffer.
#[derive(Clone, Default)]
pub(crate) struct StringColumn {
    pub declared_type: ColumnType,
    buffer: String,
    end_offsets: Vec<usize>,
}

impl StringColumn {
    pub fn new(declared_type: ColumnType) -> Self {
        Self { declared_type, ..Self::default() }
    }

    #[inline]
    pub fn push(&mut self, text: &str) {
        self.buffer.push_str(text);
        self.end_offsets.push(self.buffer.len());
    }

    pub fn push_front(&mut self, text: &str) {
        self.buffer.insert_str(0, text);
        self.end_offsets.insert(0, 0);
        self.end_offsets.iter_mut().for_each(|offset| *offset += text.len());
    }

    /// The last cell, or the empty string.
    pub fn last(&self) -> &str {
        &self.buffer[self.end_offsets.iter().nth_back(1).copied().unwrap_or(0)..]
    }

    pub fn pop(&mut self) {
        self.buffer.truncate(self.buffer.len() - self.last().len());
        self.end_offsets.pop();
    }

    /// Whether every cell is empty.
    pub fn is_blank(&self) -> bool {
        self.buffer.is_empty()
    }

    /// Whether any cell has a point or a comma.
    pub fn has_mark(&self) -> bool {
        memchr::memchr2(b'.', b',', self.buffer.as_bytes()).is_some()
    }

    pub fn cells(&self) -> impl ExactSizeIterator<Item = &str> {
        let mut start = 0;
        self.end_offsets.iter().map(move |&end| &self.buffer[std::mem::replace(&mut start, end)..end])
    }
}
