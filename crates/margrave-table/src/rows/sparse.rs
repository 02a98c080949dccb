//! The rows of a LIBSVM file, and how their indices become columns.

use std::mem::take;

use margrave::Matrix;

use crate::column::Column;
use crate::error::Result;
use crate::origin::Origin;

/// Rows of `index:value` pairs, with the indices as the file has them.
#[derive(Clone, Debug)]
pub struct SparseRows {
    pub origin: Origin,
    /// `None` if the lines have no labels.
    pub labels: Option<Column>,
    pub row_starts: Vec<usize>,
    pub indices: Vec<u32>,
    pub values: Vec<f64>,
}

impl SparseRows {
    /// Leaves room for one more column, which index 0 may need.
    pub const HIGHEST_INDEX: u32 = u32::MAX - 1;

    pub fn new(origin: Origin) -> Self {
        Self { origin, labels: None, row_starts: vec![0], indices: Vec::new(), values: Vec::new() }
    }

    pub fn rows(&self) -> usize {
        self.origin.lines.len()
    }

    /// The index of the first column: 0 if it occurs, else 1.
    pub fn first_index(&self) -> u32 {
        u32::from(!self.indices.contains(&0))
    }

    pub fn last_index(&self) -> usize {
        self.indices.iter().max().map_or(0, |&index| index as usize)
    }

    /// In LIBSVM's layout for a precomputed kernel, index 0 holds the row's serial number.
    pub fn check_serial_numbers(&self) -> Result<()> {
        for (row, span) in self.row_starts.windows(2).enumerate() {
            let entry = (span[0]..span[1]).find(|&entry| self.indices[entry] == 0);
            let serial = entry.map(|entry| self.values[entry]);
            if let Some(serial) =
                serial.filter(|&serial| !serial.is_nan() && serial != (row + 1) as f64)
            {
                let fault = format!(
                    "the serial number is 0:{serial}, not 0:{}; give the rows of a precomputed \
                     kernel in the order of its columns",
                    row + 1
                );
                return Err(self.origin.row_error(row, fault));
            }
        }
        Ok(())
    }

    pub fn drop_serial_numbers(&mut self) {
        let (mut kept, mut start) = (0, 0);
        for end in &mut self.row_starts[1..] {
            for entry in start..*end {
                if self.indices[entry] != 0 {
                    self.indices[kept] = self.indices[entry];
                    self.values[kept] = self.values[entry];
                    kept += 1;
                }
            }
            start = std::mem::replace(end, kept);
        }
        self.indices.truncate(kept);
        self.values.truncate(kept);
    }

    /// A matrix of at least `width` columns, the first of which is `first_index`. An index below
    /// that is a feature like any other that training did not see: it gets a column at the end.
    pub fn take_matrix(&mut self, first_index: u32, width: usize) -> Result<Matrix<'static>> {
        let highest = self.indices.iter().max();
        let used = highest.map_or(0, |&index| (index + 1).saturating_sub(first_index) as usize);
        let spare = used.max(width);
        let mut columns = spare;
        for index in &mut self.indices {
            *index = index.checked_sub(first_index).unwrap_or_else(|| {
                columns = spare + 1;
                spare as u32
            });
        }
        Matrix::sparse(
            take(&mut self.row_starts),
            take(&mut self.indices),
            take(&mut self.values),
            columns,
        )
        .map_err(|error| self.origin.locate(error))
    }
}
