//! Folds and hold-out parts.

use margrave::{Split, Stratum};
use margrave_study::internal::times;
use margrave_table::internal::{Numbers, TimeUnit};
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use crate::error::{Result, invalid, named};
use crate::input::{Array, slice};
use crate::table::{PyCells, PyTable};

type Lists<'py> = Vec<Bound<'py, PyArray1<usize>>>;

#[pyclass(frozen, module = "margrave._core")]
pub struct Splitter(margrave::Splitter);

#[pymethods]
impl Splitter {
    #[new]
    fn new(
        folds: usize,
        allocation: &str,
        seed: Option<u64>,
        repeats: usize,
        columns: (Vec<PyCells>, Vec<PyCells>),
        groups: Option<Array<usize>>,
    ) -> Result<Self> {
        let splitter = margrave::Splitter::new(folds).allocation(named("allocation", allocation)?);
        let mut splitter =
            seed.into_iter().fold(splitter.repeats(repeats), margrave::Splitter::shuffle);
        let (targets, strata) = columns;
        for (at, cells) in targets.iter().chain(&strata).enumerate() {
            splitter = splitter.stratify(match cells {
                PyCells::Numbers(values) if at < targets.len() => {
                    Stratum::of_target(slice(values)?)
                }
                PyCells::Numbers(values) => Stratum::numeric(slice(values)?),
                PyCells::Vectors(..) => {
                    return Err(invalid(
                        "a column of vectors cannot be a stratum; give its classes or a number"
                            .into(),
                    ));
                }
                PyCells::Texts(_, codes) | PyCells::Categories(_, codes, _) => {
                    Stratum::categorical(slice(codes)?)
                }
                PyCells::Durations(counts, unit) => {
                    let days =
                        Numbers::of_times(TimeUnit::Duration(*unit), slice(counts)?.to_vec());
                    Stratum::numeric(Vec::from_iter(days.iter()))
                }
            });
        }
        if let Some(groups) = groups {
            splitter = splitter.groups(slice(&groups)?);
        }
        Ok(Self(splitter))
    }

    fn assign<'py>(&self, py: Python<'py>, rows: usize) -> Result<Lists<'py>> {
        Ok(arrays(py, py.detach(|| self.0.assign(rows))?))
    }

    fn hold_out<'py>(
        &self,
        py: Python<'py>,
        rows: usize,
        proportions: Vec<f64>,
    ) -> Result<Lists<'py>> {
        Ok(arrays(py, py.detach(|| self.0.hold_out(rows, &proportions))?))
    }
}

/// The training and the test rows of each split, one list after another. The table has the column `time`.
#[pyfunction]
pub fn forward_splits<'py>(
    py: Python<'py>,
    table: PyTable,
    folds: usize,
    groups: Option<Array<usize>>,
) -> Result<Lists<'py>> {
    let (groups, mut lists) = (groups.as_ref().map(slice).transpose()?, Vec::new());
    for split in Split::forward(&times(&table.table()?, "time")?, folds)? {
        let split = groups.into_iter().try_fold(split, Split::apart_by)?;
        lists.extend([split.train, split.test]);
    }
    Ok(arrays(py, lists))
}

fn arrays(py: Python, lists: Vec<Vec<usize>>) -> Lists {
    lists.into_iter().map(|list| list.into_pyarray(py)).collect()
}
