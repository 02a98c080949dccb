//! Folds and hold-out parts.

use margrave::Stratum;
use margrave_table::internal::{Numbers, TimeUnit};
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use crate::error::{Result, invalid, named};
use crate::input::{Array, slice};
use crate::table::PyCells;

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

fn arrays(py: Python, lists: Vec<Vec<usize>>) -> Lists {
    lists.into_iter().map(|list| list.into_pyarray(py)).collect()
}
