//! The options of a model, to and from Python's values.

use margrave_model::internal::{ModelOption, OPTIONS, OptionValue, OptionValues, Setting};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyList, PyString};

use crate::error::{invalid, named};
use crate::input::PyLabel;

/// An entry of the table of options, from which Python makes the rule for its argument.
#[pyclass(frozen, name = "ModelOption", module = "margrave._core")]
pub struct PyModelOption(&'static ModelOption);

impl PyModelOption {
    pub fn all() -> Vec<Self> {
        OPTIONS.iter().map(Self).collect()
    }
}

#[pymethods]
impl PyModelOption {
    #[getter]
    fn name(&self) -> &'static str {
        self.0.name
    }

    #[getter]
    fn words(&self) -> Vec<&'static str> {
        (self.0.words)()
    }

    #[getter]
    fn range(&self) -> Option<String> {
        self.0.range()
    }

    #[getter]
    fn takes_list(&self) -> bool {
        self.0.takes_list
    }

    #[getter]
    fn is_switch(&self) -> bool {
        self.0.is_switch()
    }

    #[getter]
    fn has_default(&self) -> bool {
        !self.0.default.is_empty()
    }

    fn accepts(&self, value: &Bound<PyAny>) -> bool {
        option_value(value).is_some_and(|value| self.0.accepts(&value))
    }
}

fn option_value(object: &Bound<PyAny>) -> Option<OptionValue> {
    if object.is_instance_of::<PyString>() {
        return object.extract().ok().map(OptionValue::Word);
    }
    if object.is_instance_of::<PyFloat>() {
        return object.extract().ok().map(OptionValue::Number);
    }
    if object.is_instance_of::<PyList>() {
        let pairs: Vec<(PyLabel, f64)> = object.extract().ok()?;
        return Some(OptionValue::Weights(pairs.into_iter().map(|(c, w)| (c.into(), w)).collect()));
    }
    // An array of one number converts to a float, but it is none.
    if object.is_none() || object.len().is_ok() {
        return None;
    }
    (object.extract().map(OptionValue::Flag).ok())
        .or_else(|| object.extract().map(OptionValue::Count).ok())
        .or_else(|| object.extract().map(OptionValue::Number).ok())
}

/// `_core.Options`: a dict with the learner, and a value, a list or None for any of the options.
pub struct Options(pub OptionValues);

impl FromPyObject<'_, '_> for Options {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let mut options = OptionValues::default();
        for (name, given) in object.cast::<PyDict>()?.iter().filter(|own| !own.1.is_none()) {
            let name: &str = name.extract()?;
            let Some(option) = ModelOption::named(name) else {
                assert_eq!(name, "learner", "there is no such option");
                options.learner = Some(named(name, given.extract()?)?);
                continue;
            };
            let is_list = option.takes_list && given.is_instance_of::<PyList>();
            for each in if is_list { given.extract()? } else { vec![given] } {
                let put = option_value(&each).and_then(|value| options.put(option, &value));
                put.ok_or_else(|| invalid(format!("{name} cannot be {each:?}")))?;
            }
        }
        Ok(Self(options))
    }
}

/// The options that have a value.
pub fn setting_dict<'py>(py: Python<'py>, setting: &Setting) -> PyResult<Bound<'py, PyDict>> {
    let all = PyDict::new(py);
    for (name, value) in setting.values() {
        match value {
            OptionValue::Flag(flag) => all.set_item(name, flag),
            OptionValue::Count(count) => all.set_item(name, count),
            OptionValue::Number(number) => all.set_item(name, number),
            OptionValue::Word(word) => all.set_item(name, word),
            OptionValue::Weights(pairs) => {
                let weights = PyDict::new(py);
                pairs
                    .iter()
                    .try_for_each(|(class, w)| weights.set_item(PyLabel::from(class), w))?;
                all.set_item(name, weights)
            }
        }?;
    }
    Ok(all)
}
