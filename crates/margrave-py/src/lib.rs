//! `margrave._core`: arrays in, arrays out. Conventions and checks of arguments are Python's.

mod arguments;
mod error;
mod fit;
mod folds;
mod in_parts;
mod input;
mod model;
mod options;
mod parts;
mod run;
mod table;
mod tune;
mod validate;

use pyo3::prelude::*;

#[pymodule]
mod _core {
    use margrave::internal::Named;
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::error::NoSolutionError;
    #[pymodule_export]
    use crate::fit::{fit_linear, fit_perceptron, fit_svm, sweep_svm};
    #[pymodule_export]
    use crate::folds::{Splitter, forward_splits};
    #[pymodule_export]
    use crate::in_parts::{
        linear_template, partition_sums, pilot_rows, solve_template, svm_template,
    };
    #[pymodule_export]
    use crate::input::Schema;
    #[pymodule_export]
    use crate::model::Model;
    #[pymodule_export]
    use crate::options::PyModelOption;
    #[pymodule_export]
    use crate::parts::{FitReport, PerceptronParts, SvmParts};
    #[pymodule_export]
    use crate::table::{prepare, soft_labels};
    #[pymodule_export]
    use crate::tune::{Found, tune, write_page};
    #[pymodule_export]
    use crate::validate::validate;

    /// The command line. Returns its exit status.
    #[pyfunction]
    fn command(py: Python, arguments: Vec<std::ffi::OsString>) -> u8 {
        py.detach(|| margrave_cli::run(arguments))
    }

    /// For the benchmark: f32 multiply-adds a second on one core.
    #[pyfunction]
    fn multiply_add_peak() -> f64 {
        margrave::internal::multiply_add_peak()
    }

    #[pymodule_init]
    fn init(module: &Bound<PyModule>) -> PyResult<()> {
        module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
        module.add(
            "METRICS",
            Vec::from_iter(margrave_study::internal::MetricName::NAMES.iter().map(|entry| entry.0)),
        )?;
        module.add("OPTIONS", PyModelOption::all())?;
        module.add("INSTRUCTION_SET", margrave::internal::instruction_set())
    }
}
