//! From the options that a user gave to a learner's settings.

use margrave::internal::{LearnerName, Named};
use margrave::{LinearSvm, Perceptron, Svm};

use super::option::{Configurable, ModelOption};
use super::table::{OPTIONS, OptionValues};
use super::value::OptionValue;

impl ModelOption {
    /// The option of this name.
    pub fn named(name: &str) -> Option<&'static Self> {
        OPTIONS.iter().find(|option| option.name == name)
    }
}

impl OptionValues {
    /// The learner, or the default if none was given.
    pub fn learner(&self) -> LearnerName {
        self.learner.unwrap_or_default()
    }

    /// Whether the learner takes the option of this name.
    pub fn takes(&self, name: &str) -> bool {
        ModelOption::named(name).is_some_and(|option| option.learners.contains(&self.learner()))
    }

    /// Sets an option, or adds to its list. `None` if the value is of another type.
    pub fn put(&mut self, option: &ModelOption, value: &OptionValue) -> Option<()> {
        self.fields_mut().find(|own| std::ptr::eq(own.0, option))?.1.put(value)
    }

    /// The name of each option, and the number of its values.
    pub fn counts(&self) -> impl Iterator<Item = (&'static str, usize)> {
        self.fields().map(|(option, field)| (option.name, field.values().len()))
    }

    /// The first option that the learner does not take, as `name` or `name=value`.
    pub fn refused(&self) -> Option<String> {
        self.fields().find_map(|(option, field)| {
            let values = field.values();
            if !values.is_empty() && !option.learners.contains(&self.learner()) {
                return Some(option.name.into());
            }
            let (_, words) = option.only.iter().find(|only| only.0 == self.learner())?;
            let value = values.iter().find(|value| !words.contains(&&*value.to_string()))?;
            Some(format!("{}={value}", option.name))
        })
    }

    /// The same, with the learner's defaults for what was not given.
    pub fn with_defaults(&self) -> Self {
        let mut all = self.clone();
        for (option, field) in all.fields_mut().filter(|own| own.1.values().is_empty()) {
            option.default_for(self.learner()).and_then(|value| field.put(&value));
        }
        all
    }

    /// The settings of a learner with a kernel, from the first value of each option.
    pub fn to_svm(&self) -> Svm {
        self.settings()
    }

    /// Those of a linear one.
    pub fn to_linear(&self) -> LinearSvm {
        self.settings()
    }

    /// Those of a perceptron.
    pub fn to_perceptron(&self) -> Perceptron {
        self.settings::<Perceptron>().threshold(!self.no_threshold)
    }

    fn settings<L: Configurable>(&self) -> L {
        let mut settings = L::start(self.learner());
        for (option, given) in self.fields() {
            let Some(field) = settings.field(option) else { continue };
            let value = given.values().into_iter().next();
            if let Some(value) = value.or_else(|| option.default_for(self.learner())) {
                let fault = || panic!("{} has no `{}={value}`", self.learner().name(), option.name);
                field.put(&value).unwrap_or_else(fault);
            }
        }
        settings
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::options::Setting;

    #[test]
    fn the_defaults_are_valid_and_those_of_the_library() {
        for option in OPTIONS {
            assert!([0, 1, option.learners.len()].contains(&option.default.len()));
            assert!(option.default.iter().all(|text| option.accepts(&OptionValue::parse(text))));
        }
        assert_eq!(OptionValues::default().to_svm(), Svm::default());
        let linear = OptionValues { learner: Some(LearnerName::LinearSvc), ..Default::default() };
        assert_eq!(linear.to_linear(), LinearSvm::default());
    }

    #[test]
    fn ranges_come_from_the_learners() {
        for (name, inside, outside, range) in [
            ("C", "inf", "0", "a positive number, or inf for a hard margin"),
            ("nu", "1", "1.5", "a number that is above 0 and at most 1"),
            ("coef0", "-1", "inf", "a number that is finite"),
            ("degree", "0", "2.5", "a whole number"),
            ("basis", "1", "0", "a whole number that is from 1 to 20,000"),
            ("intercept_scaling", "0", "-1", "a number that is finite and not negative"),
            ("target_error", "0", "nan", "a number that is finite and not negative"),
        ] {
            let option = ModelOption::named(name).unwrap();
            let accepts = |text| option.accepts(&OptionValue::parse(text));
            assert!(accepts(inside) && !accepts(outside), "{name}");
            assert_eq!(option.range().unwrap(), range);
        }
    }

    #[test]
    fn a_setting_gives_back_the_options() {
        let mut options = OptionValues { learner: Some(LearnerName::NuSvr), ..Default::default() };
        let given = [("kernel", "poly"), ("C", "4"), ("nu", "0.25"), ("degree", "2")];
        for (name, text) in given {
            options.put(ModelOption::named(name).unwrap(), &OptionValue::parse(text)).unwrap();
        }
        let setting = Setting::from(&options.to_svm());
        let found = Vec::from_iter(setting.values().map(|(name, own)| (name, own.to_string())));
        assert!(given.iter().all(|&(name, text)| found.contains(&(name, text.into()))));
        assert_eq!((setting.learner, setting.epsilon), (LearnerName::NuSvr, None));
    }
}
