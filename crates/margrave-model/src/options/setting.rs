//! From a learner's settings back to options, as text and as JSON.

use margrave::internal::{KernelName, LearnerName, Named, Spelling};
use margrave::{ErrorsMode, LinearSvm, Perceptron, QualityMode, Svm};
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::option::{Configurable, Shown};
use super::table::Setting;
use super::value::OptionValue;

impl Setting {
    fn of<L: Configurable>(learner: LearnerName, settings: &L) -> Self {
        let (mut setting, mut settings) = (Self { learner, ..Self::default() }, settings.clone());
        for (option, own) in setting.fields_mut().filter(|own| own.0.learners.contains(&learner)) {
            settings.field(option).and_then(|field| own.put(&field.values().pop()?));
        }
        setting.errors_mode.take_if(|mode| *mode == ErrorsMode::None);
        setting
    }

    /// The name and the value of each option that has one.
    pub fn values(&self) -> impl Iterator<Item = (&'static str, OptionValue)> {
        self.fields().filter_map(|(option, field)| Some((option.name, field.values().pop()?)))
    }

    /// The value of the option of this name.
    pub fn value(&self, name: &str) -> Option<OptionValue> {
        self.fields().find(|own| own.0.name == name)?.1.values().pop()
    }

    /// What every output says of a model that is not exact.
    pub fn approximation(&self) -> Option<String> {
        self.basis
            .map(|size| format!("on a reduced basis of at most {size} rows, with the squared loss"))
    }

    /// The options that give this setting.
    pub fn spelled(&self, spelling: Spelling) -> String {
        let learner = (self.learner != LearnerName::default())
            .then(|| spelling.of("learner", Some(self.learner.name())));
        let options = self.fields().filter_map(|(option, field)| {
            let value = field.values().pop().filter(|_| option.learners.contains(&self.learner))?;
            let text = value.to_string();
            let is_shown = match option.shown {
                Shown::Always | Shown::IfSet => true,
                Shown::IfChanged => {
                    option.default_for(self.learner).is_none_or(|own| own.to_string() != text)
                }
                Shown::Never => false,
            };
            is_shown.then(|| spelling.of(option.name, Some(&text)))
        });
        Vec::from_iter(learner.into_iter().chain(options)).join(spelling.separator)
    }
}

impl Serialize for Setting {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("learner", self.learner.name())?;
        for (option, field) in self.fields() {
            let value = field.values().pop();
            if option.shown == Shown::Always || value.is_some() && option.shown != Shown::Never {
                let off = option.is_switch().then_some(OptionValue::Flag(false));
                map.serialize_entry(option.name, &value.or(off))?;
            }
        }
        map.end()
    }
}

impl From<&Svm> for Setting {
    fn from(svm: &Svm) -> Self {
        let mut setting = Self::of(LearnerName::of(svm.formulation), svm);
        setting.quality_strength.take_if(|_| svm.quality_mode == QualityMode::None);
        if svm.blend.share == 0.0 {
            (setting.blend, setting.blend_c, setting.blend_gamma) = (None, None, None);
        }
        setting
    }
}

impl From<&LinearSvm> for Setting {
    fn from(linear: &LinearSvm) -> Self {
        let is_weighted = linear.quality_strength != 0.0;
        Self {
            kernel: Some(KernelName::Linear),
            quality_mode: Some(if is_weighted { QualityMode::Weight } else { QualityMode::None }),
            quality_strength: is_weighted.then_some(linear.quality_strength),
            ..Self::of(LearnerName::of_loss(linear.loss), linear)
        }
    }
}

impl From<&Perceptron> for Setting {
    fn from(perceptron: &Perceptron) -> Self {
        Self {
            no_threshold: !perceptron.threshold,
            ..Self::of(LearnerName::Perceptron, perceptron)
        }
    }
}
